"""Learning the dense head: ridge regression on the cells of augmented views, with hard negative mining."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vocus.core.boxes import centers, sides, sizes
from vocus.kernels.arrays import Array, Boxes, Floats, Mask
from vocus.top_down.neural.dense import TAPS, Anchor, DenseHead
from vocus.top_down.neural.features import CELL, CELL_LENGTH, UNIT, cell_features
from vocus.top_down.neural.inputs import as_input, patches_of
from vocus.top_down.neural.learning.augmentation import random_tones, turned
from vocus.top_down.neural.learning.ridge import linear_ridge
from vocus.top_down.neural.learning.sampling import Photo, Sampler
from vocus.top_down.neural.regression import CHANGES, changes_to, within

_VIEWS, _RANDOM_CELLS, _HARD_CELLS = 160, 700, 800  # in all
_NEAR_CELLS, _FAR_CELLS = 24, 10  # of a view
_FIRST_CELLS = 1200  # teach the head that mines hard negatives
_MOST_WINDOWS, _ENOUGH = 8, 1 << 20  # of a photo, and their pixels for random cells

_OFF_CENTER, _OFF_SIZE = 0.17, 0.35  # deviations of the score's Gaussian, in sides and in log size
_NEAR, _ON_OBJECT = 0.1, 0.2  # scores from which a cell counts as near an object, and learns its box
_RESIZING, _STRETCHING = 0.3, 0.15  # of views: deviations of the logarithm
_CUT_VIEWS = 0.15  # the share in which the border cuts the object
_LEAST_SHOWN = 0.6  # of an object's size
_RIDGE, _BOX_RIDGE = 0.002, 0.004


class _Cells(NamedTuple):
    """What the head reads at some cells, and what it should give there."""

    features: Array
    scores: Floats
    changes: Floats

    @classmethod
    def joined(cls, parts: Iterable[_Cells]) -> _Cells:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def part(self, rows: slice | Array) -> _Cells:
        return _Cells(*(column[rows] for column in self))

    def fitted(self, goals: Floats, ridge: float) -> Floats:
        return linear_ridge(self.features * np.float32(1 / UNIT), goals, ridge)


class _LabelledMap:
    """One level's or view's features, and the goals of its cells, given its boxes in its own pixels."""

    def __init__(
        self, sampler: Sampler, anchor: Anchor, features: Array, boxes: Boxes, classes: Array, unknown: Boxes
    ) -> None:
        self._anchor, self._features, (rows, columns) = anchor, features, features.shape[:2]
        self._boxes = shown = within(boxes, (rows * CELL, columns * CELL))
        fits = _bell(np.log(sizes(boxes) / anchor.size) / _OFF_SIZE)
        middles, spreads = centers(shown), _OFF_CENTER * np.maximum(sides(shown), 3 * CELL)
        scores, self._owners = (
            np.zeros((rows * columns, sampler.classes), np.float32),
            np.zeros(rows * columns, int),
        )
        self.best = np.zeros(rows * columns)
        for row in np.flatnonzero((sizes(shown) > _LEAST_SHOWN * sizes(boxes)) & (fits > 0.02)):
            across = _bell((np.arange(columns) * CELL + 0.5 - middles[row, 0]) / spreads[row, 0])
            down = _bell((np.arange(rows) * CELL + 0.5 - middles[row, 1]) / spreads[row, 1])
            own = np.outer(down * fits[row], across).ravel()
            scores[:, classes[row]] = np.maximum(scores[:, classes[row]], own)
            self._owners[own > self.best], self.best = row, np.maximum(self.best, own)
        known = np.ones((rows, columns), bool)
        for left, top, right, bottom in np.ceil(unknown.clip(0, 1e6) / CELL).astype(int).tolist():
            known[top:bottom, left:right] = False
        self.scores = scores
        self.near: Mask = self.best > _NEAR
        self.far: Mask = known.ravel() & ~self.near

    def cells(self, chosen: Array) -> _Cells:
        (rows, columns), taps = self._features.shape[:2], self._anchor.taps
        y, x = np.divmod(chosen[:, None], columns)
        x, y = x + taps[:, 0], y + taps[:, 1]
        inside = (x >= 0) & (y >= 0) & (x < columns) & (y < rows)
        features = self._features[y * inside, x * inside] * inside[..., None]
        changes, near = np.zeros((len(chosen), CHANGES), np.float32), self.near[chosen]
        changes[near] = changes_to(
            self._anchor.boxes(chosen[near], columns), self._boxes[self._owners[chosen[near]]]
        )
        return _Cells(features.reshape(len(chosen), TAPS * CELL_LENGTH), self.scores[chosen], changes)


def learn_dense(sampler: Sampler, anchor: Anchor) -> DenseHead | None:
    """The head for this anchor, or None if too few cells show an object."""

    def first_look(photo: Photo, random: Generator) -> list[_Cells]:
        views, count = _views(sampler, anchor, photo, random), sampler.share(_RANDOM_CELLS)
        is_background = photo.number in sampler.backgrounds
        return [*views, _background(sampler, anchor, photo, None, count, random)] if is_background else views

    photos = dict.fromkeys([*sampler.backgrounds, *sampler.boxed])
    cells = _Cells.joined(chain.from_iterable(sampler.visit("learning the objects", photos, first_look)))
    on_objects = cells.part(cells.scores.max(1) > _ON_OBJECT)
    if len(on_objects.scores) < 8:
        return None
    box_rows = on_objects.fitted(on_objects.changes, _BOX_RIDGE)

    def head_of(some: _Cells) -> DenseHead:
        rows = np.vstack([some.fitted(some.scores, _RIDGE), box_rows])
        return DenseHead(anchor, sampler.classes, rows.astype("<f4").tobytes())

    first = head_of(cells.part(slice(None, None, -(-len(cells.scores) // _FIRST_CELLS))))

    def hard_negatives(photo: Photo, random: Generator) -> _Cells:
        return _background(sampler, anchor, photo, first, sampler.share(_HARD_CELLS), random)

    mined = sampler.visit("learning what else there is", sampler.backgrounds, hard_negatives)
    return head_of(_Cells.joined([cells, *mined]))


def _views(sampler: Sampler, anchor: Anchor, photo: Photo, random: Generator) -> list[_Cells]:
    """Cells of small pictures around objects, at about the anchor's size, in other light and poses."""
    boxes = photo.boxes[sampler.draw_objects(photo, _VIEWS, random)]
    if not (count := len(boxes)):
        return []
    size = np.ceil(np.maximum(2.2 * anchor.sides, 96) / 32).astype(int) * 32
    steps = sizes(boxes)[:, None] / anchor.size * anchor.stretch * random.lognormal(0, _RESIZING, (count, 1))
    steps *= random.lognormal(0, _STRETCHING, (count, 1)) ** np.array([1, -1])
    steps[:, 0] *= sampler.random_mirrors(count, random)
    to_border = random.choice([-1, 1], (count, 1)) * (
        size / 2 - anchor.sides * random.uniform(0, 0.4, (count, 1))
    )
    cut = (random.random((count, 1)) < _CUT_VIEWS) & (random.integers(2, size=(count, 1)) == [0, 1])
    shifts = np.where(cut, to_border, random.uniform(-CELL, CELL, (count, 2))) * steps
    angles = sampler.random_angles(count, random)
    pivots = centers(boxes) + centers(turned(np.tile(shifts, 2), np.zeros(2), -angles))
    poses = np.column_stack([pivots, steps * size, angles])
    patches = patches_of(photo.pyramids.octaves[0], poses, (size[1], size[0]))
    features = cell_features(sampler.network(as_input(patches, count, random_tones(count, random))))

    def cells_of(view: int) -> _Cells:
        def seen(some: Boxes) -> Boxes:
            corners = turned(some, pivots[view], angles[view]).reshape(-1, 2, 2) / steps[view] + size / 2
            return np.sort(corners, 1).reshape(-1, 4)

        unknown = seen(photo.unknown)
        labelled = _LabelledMap(sampler, anchor, features[view], seen(photo.boxes), photo.classes, unknown)
        near, far = (random.permutation(np.flatnonzero(some)) for some in (labelled.near, labelled.far))
        return labelled.cells(np.append(near[:_NEAR_CELLS], far[:_FAR_CELLS]))

    return list(map(cells_of, range(count)))


def _background(
    sampler: Sampler, anchor: Anchor, photo: Photo, head: DenseHead | None, count: int, random: Generator
) -> _Cells:
    """The cells of a photo's pyramid that `head` overrates most, or without one any."""
    windows, parts, ranks = anchor.windows(photo.pyramids.shape, sampler.expected(photo)), [], []
    windows = [windows[place] for place in random.permutation(len(windows))[:_MOST_WINDOWS]]
    if head is None:  # any cells will do, so a part of a large photo is enough
        pixels = np.cumsum([math.prod(one.shape) for one in windows])
        windows = windows[: np.searchsorted(pixels, _ENOUGH) + 1]
    for window in windows:
        features, boxes, unknown = (
            sampler.features(photo, window),
            *map(window.from_image, (photo.boxes, photo.unknown)),
        )
        labelled = _LabelledMap(sampler, anchor, features, boxes, photo.classes, unknown)
        rank = random.random(len(labelled.scores))
        if head is not None:
            rank = (head.outputs(features)[:, : sampler.classes] - 3 * labelled.scores).max(1)
        chosen = np.flatnonzero(labelled.near | labelled.far)
        chosen = chosen[np.argsort(-rank[chosen])[:count]]
        parts.append(labelled.cells(chosen))
        ranks.append(rank[chosen])
    return _Cells.joined(parts).part(np.argsort(-np.concatenate(ranks))[:count])


def _bell(deviations: Array) -> Array:
    return np.asarray(np.exp(-(deviations**2) / 2))
