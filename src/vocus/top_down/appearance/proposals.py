"""The first stage: a coarse template slides over every level of an image pyramid, and proposes its peaks."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vocus.core.suppression import NEVER, suppress
from vocus.imaging.octaves import FINEST, shrinkage
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.top_down.appearance.channels import CELL, MARGIN, Channels, Runs
from vocus.top_down.appearance.correlation import peaks_of, refine
from vocus.top_down.appearance.poses import boxes_of
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import Expectation, Sizes

TURNS = 8  # templates of a target that rotates
MOST_ASPECT = 16.0

_CELLS = 5.0  # the object's size under the template
_CHEAP_PIXELS = 2**17  # an image this small may be enlarged on the off chance
_USUAL_CELLS = 2**17  # of a level; more of them get more proposals
_LEVEL_REACH = 1.23  # a level finds sizes within this factor of its own
_FAR_TOO_LOW = 0.45  # of the least taught height in meters: that costs more than any score
_CELL_SIZES = shrinkage(np.arange(FINEST, 64)) * CELL  # in the image's pixels


class Window(NamedTuple):
    """A template's `rows` and `columns` of cells, and the `width` and `height` of the object in it."""

    rows: int
    columns: int
    width: float
    height: float

    @classmethod
    def around(cls, aspect: float) -> Window:
        """The window for objects of this width over height, with a cell of surroundings."""
        width, height = _CELLS * aspect**0.5, _CELLS / aspect**0.5
        return cls(round(height + 1.75), round(width + 1.75), width, height)

    def levels(self, pyramids: Pyramids, expected: Expectation) -> list[int]:
        """The levels that cover the expected sizes, coarsest first."""
        return list(_bonuses(self, pyramids.shape, pyramids.octaves[0].levels, expected))

    def runs(self, pyramids: Pyramids, levels: list[int], least_meters: float) -> dict[int, Runs]:
        """The rows of cells that each level of a scan needs. Small objects can only be far away."""
        most = self.height / (least_meters * _FAR_TOO_LOW)
        # All of a window whose object touches the rows, and a neighbor.
        reach = (self.height + self.rows) / 2 + 1
        found = np.empty((len(pyramids.farthest) + 1, 2), np.int64)
        runs: dict[int, Runs] = {}
        for level in levels:
            count = _far_rows(pyramids.farthest, _CELL_SIZES.item(level - FINEST), most, reach, found)
            runs[level] = tuple(map(tuple, found[:count].tolist()))
        return runs

    def poses(self, x: Array, y: Array, level: Array | int) -> Floats:
        """The poses of the windows with these top left cells."""
        peaks = np.zeros((len(x), 6), np.float32)
        peaks[:, 0], peaks[:, 1], peaks[:, 4] = x, y, level
        return self.poses_at(peaks, 1)

    def poses_at(self, peaks: Floats, turns: int) -> Floats:
        """The poses of rows that `peaks_of` gave for this many turned templates."""
        poses = np.empty((len(peaks), 5), np.float32)
        left, top = self.columns / 2 - MARGIN, self.rows / 2 - MARGIN
        _place(peaks, left, top, self.width, self.height, 2 * math.pi / turns, poses)
        return poses


class Proposals(NamedTuple):
    """The places that the second stage will score, best first."""

    poses: Floats
    scores: Floats  # without the bonus for size
    cells: Array  # (n, 3): x y of the window's top left cell, and its level


class Proposer(NamedTuple):
    """Coarse `templates` (modes, turns, rows, channels, columns), and what they need."""

    window: Window
    typicality: Floats  # (modes, bins)
    templates: Floats
    biases: Floats

    def propose(self, pyramids: Pyramids, expected: Expectation, count: int) -> Proposals:
        """The best `count` places, or more in a large image."""
        bonuses = _bonuses(self.window, pyramids.shape, pyramids.octaves[0].levels, expected)
        if not bonuses:
            return Proposals(np.empty((0, 5), np.float32), np.empty(0, np.float32), np.empty((0, 3), np.intp))
        cells = pyramids.shape[0] * pyramids.shape[1] / (shrinkage(min(bonuses)) * CELL) ** 2
        count = int(count * max(cells / _USUAL_CELLS, 1) ** 0.5)
        groups: dict[Channels, dict[int, float]] = defaultdict(dict)
        if expected.meters is None:
            for channels, level in zip(pyramids.channels(list(bonuses)), bonuses, strict=True):
                groups[channels][level] = bonuses[level]
        else:
            runs = self.window.runs(pyramids, list(bonuses), expected.meters[0])
            groups[Channels(pyramids.octaves, list(bonuses), runs)] = dict(bonuses)
        rows = self._peaks(pyramids, expected, groups, 2 * count)  # about half repeat each other
        for channels in groups:
            refine(channels, *self[1:], rows)
        poses = self._poses(rows)
        kept = suppress(boxes_of(poses), rows[:, 5], 0.5, NEVER)[:count]
        rows = rows.take(kept, 0)
        return Proposals(poses.take(kept, 0), rows[:, 2], rows.take((6, 7, 4), 1).astype(np.intp))

    def _peaks(
        self,
        pyramids: Pyramids,
        expected: Expectation,
        groups: Mapping[Channels, Mapping[int, float]],
        count: int,
    ) -> Floats:
        """The best `count` rows of `peaks_of`, from these levels with their bonuses."""
        filtered = pyramids.mask is not None or expected.meters is not None
        parts = [peaks_of(*group, *self[1:], None if filtered else count) for group in groups.items()]
        rows = parts[0] if len(parts) == 1 else np.concatenate(parts)
        if filtered:
            rows = _best(rows.compress(pyramids.allows(self._poses(rows)), 0), 8 * count)
            rows[:, 5] += expected.metric_bonus(pyramids, self._poses(rows))
        return _best(rows, count)

    def _poses(self, rows: Floats) -> Floats:
        return self.window.poses_at(rows, len(self.biases))


@kernel(brief=True, allocates=False)
def _far_rows(farthest: Floats, cell: float, most: float, reach: float, runs: Array) -> int:
    """List the runs of cells within `reach` of a row that shows `most` cells per meter or fewer."""
    count = 0
    for y in range(len(farthest)):
        if farthest[y] <= cell * most:
            first = math.floor(y / cell + MARGIN - reach)
            if not count or first > runs[count - 1, 1]:
                runs[count, 0] = first
                count += 1
            runs[count - 1, 1] = math.ceil((y + 1) / cell + MARGIN + reach)
    return count


@kernel(brief=True, allocates=False)
def _place(
    peaks: Floats, left: float, top: float, width: float, height: float, turn: float, poses: Floats
) -> None:
    for index in range(len(peaks)):
        cell = _CELL_SIZES[int(peaks[index, 4]) - FINEST]
        poses[index, 0] = (peaks[index, 0] + np.float32(left)) * cell
        poses[index, 1] = (peaks[index, 1] + np.float32(top)) * cell
        poses[index, 2], poses[index, 3] = width * cell, height * cell
        poses[index, 4] = peaks[index, 3] * np.float32(turn)


@lru_cache(maxsize=256)
def _bonuses(
    window: Window, shape: tuple[int, int], levels: range, expected: Expectation
) -> Mapping[int, float]:
    """Those of the levels that cover the expected sizes, coarsest first, each with the bonus of its size."""
    fitting = min(shape[0] / window.height, shape[1] / window.width) * _CELLS * 1.2
    most = min(max(expected.most * _LEVEL_REACH, size_at(0)), fitting)
    least = expected.least
    if math.prod(shape) > _CHEAP_PIXELS:
        least = least_in_large_image(least, expected.usual[0])
    chosen = [level for level in reversed(levels) if least / _LEVEL_REACH <= size_at(level) <= most]
    return dict(zip(chosen, expected.bonus(size_at(np.array(chosen))).tolist(), strict=True))


def _best(rows: Floats, count: int) -> Floats:
    return rows.take(rows[:, 5].argpartition(-count)[-count:], 0) if len(rows) > count else rows


def size_at(level: Any) -> Any:
    """The size of object that fits the template at a level."""
    return shrinkage(level) * CELL * _CELLS


def least_in_large_image(least: float, least_usual: float) -> float:
    """The least size to search, where the image is enlarged only for sizes that are known to occur."""
    return max(least, min(least_usual, float(size_at(0))))


def longer_sides(sizes: Sizes, aspect: float, shape: tuple[int, int]) -> tuple[float, float]:
    """The least and most longer side that is searched in a large photo of this shape."""
    (least, most), elongation = sizes.searched(shape), max(aspect, 1 / aspect) ** 0.5
    return least_in_large_image(least, sizes.usual(shape)[0]) * elongation, most * elongation
