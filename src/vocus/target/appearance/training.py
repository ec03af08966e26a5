"""Learn both looks from some of the examples, in a few passes whose samples have a fixed budget."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from vocus.arrays import Array, Boxes, Floats
from vocus.progress import Progress
from vocus.target.appearance import samples
from vocus.target.appearance.alignment import ANGLES, best_turns, stretch_of
from vocus.target.appearance.colors import BINS, typicality
from vocus.target.appearance.glance import MOST_ASPECT, TURNS, Window
from vocus.target.appearance.linear import by_mode, deviations, regression, scaled, whitened
from vocus.target.appearance.model import Appearance, Templates, glance_from, packed
from vocus.target.appearance.photos import CLUTTER, Photo, Photos
from vocus.target.appearance.poses import away_from, correction, poses_of, sizes_of, with_mirror_images
from vocus.target.appearance.sizes import Expectation, Sizes
from vocus.threads import parallel_map, thread_count

Result = TypeVar("Result")

_MOST_OBJECTS = 500
_MOST_ALIGNED = 200  # objects of a target that rotates
_MOST_BACKGROUNDS = 250
_MOST_THREADS = 4  # each may hold a decoded photo

# Samples in all, shared among the objects or the images.
_POSITIVES, _MISPLACED = 1000, 800
_RANDOM_WINDOWS, _RANDOM_BOXES, _MISTAKES = 4000, 300, 700
_FEWEST = 10
_COARSE_SHRINKAGE, _FINE_SHRINKAGE, _MOVE_SHRINKAGE = 0.5, 1.5, 0.5
_VARIATION = 0.1

# The largest shifts, log size, log aspect and angle: as the glance's grid leaves them, as
# labelling and viewpoint do, and as far as a correction should reach.
_GRID_ERROR = (0.08, 0.08, 0.17, 0.0, 0.0)
_VIEW_ERROR = (0.07, 0.07, 0.1, 0.1, 0.12)
_REACH = (0.15, 0.15, 0.25, 0.15, 0.12)


class _Survey(NamedTuple):
    """What one pass over a photo tells before any template exists."""

    boxes: Boxes
    poses: Floats
    share: Floats
    meters: Floats
    object_colors: Array
    image_colors: Array


class Training:
    """One run over the `chosen` examples. The seed fixes the result, whatever the threads."""

    def __init__(
        self,
        photos: Photos,
        chosen: Sequence[int],
        *,
        rotate: bool,
        mirror: bool,
        seed: int,
        progress: Progress,
    ) -> None:
        self._photos, self._rotate, self._mirror, self._progress = photos, rotate, mirror, progress
        self._seed, self._passes = seed % 2**63, 0
        random = np.random.default_rng(self._seed)
        objects = [(index, row) for index in chosen for row in range(len(photos.examples[index].boxes))]
        self._rows: dict[int, list[int]] = {}
        for place in sorted(random.permutation(len(objects))[: _MOST_ALIGNED if rotate else _MOST_OBJECTS]):
            self._rows.setdefault(objects[place][0], []).append(objects[place][1])
        shuffled = [chosen[place] for place in random.permutation(len(chosen))]
        empty_first = sorted(shuffled, key=lambda index: len(photos.examples[index].boxes) > 0)
        self._backgrounds = [*sorted(empty_first[:_MOST_BACKGROUNDS]), CLUTTER]

    def run(self) -> tuple[Appearance, float]:
        """The method, and the score that best tells its objects from background."""
        self._survey()
        stretch = self._align() if self._rotate else None
        coarse, mistakes = self._learn_glance()
        fine, min_score = self._learn_inspection(coarse)
        stored = zip(self._photos.modes, self._colors, coarse, fine, strict=True)
        templates = tuple(Templates(mode, *map(packed, arrays)) for mode, *arrays in stored)
        return Appearance(self._sizes, self._aspect, stretch, self._mirror, templates), min_score

    def _visit(
        self, what: str, indices: Sequence[int], look: Callable[[int, Photo, Generator], Result]
    ) -> list[Result]:
        self._passes += 1

        def visit(index: int) -> Result:
            return look(
                index, self._photos[index], np.random.default_rng([self._seed, self._passes, index + 1])
            )

        results: list[Result] = []
        for start in range(0, len(indices), 16):
            results += parallel_map(visit, indices[start : start + 16], min(thread_count(), _MOST_THREADS))
            self._progress(what, len(results), len(indices))
        return results

    def _survey(self) -> None:
        def survey(index: int, photo: Photo, random: Generator) -> _Survey:
            view, boxes = photo.view, photo.boxes[self._rows.get(index, [])]
            poses = poses_of(boxes, self._rotate)
            colors = (
                samples.object_colors(view, poses, random)
                if len(poses)
                else np.zeros((len(view.octaves), BINS))
            )
            share = sizes_of(poses) / math.sqrt(view.shape[0] * view.shape[1])
            return _Survey(boxes, poses, share, view.meters(poses), colors, samples.image_colors(view))

        indices = sorted({*self._rows, *self._backgrounds})
        surveys = self._visit("reading examples", indices, survey)
        _, poses, shares, meters, on, off = zip(*surveys, strict=True)
        self._colors = np.array([typicality(*mode) for mode in zip(sum(on), sum(off), strict=True)])
        self._boxes = {
            index: one.boxes for index, one in zip(indices, surveys, strict=True) if len(one.boxes)
        }
        every, heights = np.concatenate(poses), np.concatenate(meters)
        self._sizes = Sizes(
            _range(sizes_of(every)),
            _range(np.concatenate(shares)),
            _range(heights[heights > 0]) if heights.any() else None,
        )
        self._aspect = float(
            np.clip(np.exp(np.median(np.log(every[:, 2] / every[:, 3]))), 1 / MOST_ASPECT, MOST_ASPECT)
        )
        self._window, self._objects = Window.around(self._aspect), len(every)
        self._poses = {index: poses_of(boxes, self._rotate) for index, boxes in self._boxes.items()}
        if self._mirror:
            self._poses = {index: with_mirror_images(poses) for index, poses in self._poses.items()}

    def _align(self) -> tuple[float, float]:
        """Turn each pose so that all show the object alike, and return how boxes follow the angle."""

        def turned(index: int, photo: Photo, random: Generator) -> Floats:
            poses = self._poses[index].repeat(len(ANGLES), 0)
            poses[:, 4] = np.resize(ANGLES, len(poses))
            return samples.fine_features(photo.view, poses, self._colors)

        features = np.concatenate(self._visit("aligning examples", list(self._poses), turned))
        angles = iter(ANGLES[best_turns(features.reshape(-1, len(ANGLES), features.shape[1]))])
        for poses in self._poses.values():
            poses[:, 4] = [next(angles) for _ in poses]
        unmirrored = [self._poses[index][: len(boxes), 4] for index, boxes in self._boxes.items()]
        return stretch_of(np.concatenate(list(self._boxes.values())), np.concatenate(unmirrored))

    def _copies(self, budget: int, most: int) -> int:
        return min(max(budget // sum(map(len, self._poses.values())), 1), most // (1 + self._mirror))

    def _share(self, budget: int, most: int) -> int:
        return min(max(budget // len(self._backgrounds), _FEWEST), most)

    def _expected(self, photo: Photo) -> Expectation:
        return self._sizes.expected(photo.view, self._aspect, None)

    def _learn_glance(self) -> tuple[Floats, None]:
        window, colors, turns = self._window, self._colors, TURNS if self._rotate else 1
        spread = (*_GRID_ERROR[:4], np.pi / TURNS * self._rotate)

        def objects(index: int, photo: Photo, random: Generator) -> Floats:
            poses = self._poses[index].copy()
            poses[:, 2:4] = (
                np.sign(poses[:, 2:4]) * sizes_of(poses)[:, None] * self._aspect ** np.array([0.5, -0.5])
            )
            poses = np.tile(
                samples.jittered(poses, self._copies(_POSITIVES // turns, 16), spread, random), (turns, 1, 1)
            )
            poses[..., 4] -= np.sign(poses[..., 2]) * np.arange(turns)[:, None] * (2 * np.pi / turns)
            features = samples.coarse_features(photo.view, poses.reshape(-1, 5), window, colors)
            return features.reshape(turns, -1, features.shape[1])

        def anywhere(index: int, photo: Photo, random: Generator) -> list[Floats]:
            levels = window.levels(photo.view, self._expected(photo))
            cells = samples.random_cells(photo, window, levels, self._share(_RANDOM_WINDOWS, 1500), random)
            return samples.window_features(photo.view, cells, window, colors)

        def mistakes(index: int, photo: Photo, random: Generator) -> list[Floats]:
            found = first.candidates(photo.view, self._expected(photo), count + 4 * len(photo.avoided))
            cells = found.cells[away_from(found.poses, photo.avoided)][:count]
            return samples.window_features(photo.view, cells, window, colors)

        def fit(hard: Floats) -> Floats:
            against, spreads = zero, [deviations(usual, 0.5), variation]
            if len(hard):
                against = (zero + hard.mean(0)) / 2
                spreads.append(deviations(hard, 0.5))
            weights = whitened(np.concatenate(spreads), means - against, _COARSE_SHRINKAGE)
            return by_mode(scaled(weights, zero, means), zero, len(colors))

        positives = np.concatenate(self._visit("learning the outline", list(self._poses), objects), 1)
        means, variation = (
            positives.mean(1),
            np.concatenate([deviations(one, 0.3 / turns) for one in positives]),
        )
        nothing = np.empty((0, means.shape[1]), np.float32)
        usual = _joined(self._visit("learning the background", self._backgrounds, anywhere), nothing)
        usual = usual if len(usual) else np.zeros_like(means)
        zero, count = usual.mean(0), self._share(_MISTAKES, 250)
        first = glance_from(window, colors, fit(nothing))
        return fit(_joined(self._visit("learning from mistakes", self._backgrounds, mistakes), nothing)), None

    def _learn_inspection(self, coarse: Floats) -> tuple[Floats, float]:
        colors, glance = self._colors, glance_from(self._window, self._colors, coarse)
        reach = (*_REACH[:3], 0.0, 0.45) if self._rotate else _REACH
        copies, count = self._copies(_POSITIVES, 16), self._share(_MISTAKES, 250)

        def objects(index: int, photo: Photo, random: Generator) -> tuple[Floats, ...]:
            poses, tries = self._poses[index], self._copies(_MISPLACED, 32)
            near = samples.jittered(poses, copies, _VIEW_ERROR, random)
            off = samples.jittered(poses, tries, reach, random)
            features = (samples.fine_features(photo.view, some, colors) for some in (near, off))
            return *features, correction(off, poses.repeat(tries, 0))

        def background(index: int, photo: Photo, random: Generator) -> Floats:
            view, expected = photo.view, self._expected(photo)
            found = glance.candidates(view, expected, count + 4 * len(photo.avoided)).poses
            levels = self._window.levels(view, expected)
            cells = samples.random_cells(photo, self._window, levels, self._share(_RANDOM_BOXES, 150), random)
            poses = np.concatenate(
                [found[away_from(found, photo.avoided)][:count], self._window.poses(*cells.T)]
            )
            return samples.fine_features(view, poses, colors)

        seen = self._visit("learning the details", list(self._poses), objects)
        near, off, corrections = map(np.concatenate, zip(*seen, strict=True))
        others = np.concatenate(self._visit("learning what else is alike", self._backgrounds, background))
        others = others if len(others) else np.zeros_like(near)
        zero, mean = others.mean(0), near.mean(0)
        spread = np.concatenate([deviations(others), deviations(near, _VARIATION)])
        score = scaled(whitened(spread, (mean - zero)[None], _FINE_SHRINKAGE), zero, mean)
        moves = regression(off, corrections, _MOVE_SHRINKAGE)
        moves[4] *= self._rotate
        moves[3] *= not self._rotate
        modes = len(colors)
        return np.concatenate([by_mode(score, zero, modes), by_mode(moves, off.mean(0), modes)], 1), 0.6


def _joined(parts: list[list[Floats]], nothing: Floats) -> Floats:
    return np.concatenate([nothing, *(rows for part in parts for rows in part)])


def _range(values: Floats) -> tuple[float, float]:
    """The least and most, without the rare extremes of many values."""
    ordered, rare = np.sort(values).clip(1e-6), len(values) // 40
    return float(f"{ordered[rare]:.4g}"), float(f"{ordered[-1 - rare]:.4g}")
