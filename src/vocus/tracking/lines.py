"""Counts the tracks that cross a line, with hysteresis: one that wavers on the line counts once."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from vocus.core.boxes import centers, sides
from vocus.core.regions import as_boxes
from vocus.errors import InputError

_EMERGING = 10  # boxes of a track that tell where it came from
_MOVED = 0.5  # of a box's reach; an object that stands on the line has not crossed it


class Line:
    """From x1 y1 to x2 y2. Its `directions` are right and left, or down and up if it lies flat."""

    def __init__(self, ends: ArrayLike) -> None:
        rows = as_boxes(ends, "a line")
        if len(rows) != 1 or (rows[0, :2] == rows[0, 2:]).all():
            raise InputError(f"a line needs two different ends, as x1,y1,x2,y2, not {ends!r}.")
        self.ends: tuple[float, ...] = tuple(rows[0].tolist())
        x1, y1, x2, y2 = self.ends
        self._length = math.hypot(x2 - x1, y2 - y1)
        self._along = (x2 - x1) / self._length, (y2 - y1) / self._length
        is_flat = abs(x2 - x1) > abs(y2 - y1)
        self.directions = ("down", "up") if is_flat else ("right", "left")
        sign = math.copysign(1, x2 - x1 if is_flat else y1 - y2)
        self._across = -self._along[1] * sign, self._along[0] * sign

    def place(self, box: Sequence[float]) -> tuple[float, float, float]:
        """A box's center along the line from 0 to 1, its signed distance, and the box's reach toward it."""
        x, y = (box[0] + box[2]) / 2 - self.ends[0], (box[1] + box[3]) / 2 - self.ends[1]
        reach = math.hypot((box[2] - box[0]) * self._across[0], (box[3] - box[1]) * self._across[1]) / 2
        along = (x * self._along[0] + y * self._along[1]) / self._length
        return along, x * self._across[0] + y * self._across[1], reach


class Crossings:
    """One track against some `lines`. Unless the recording begins with it, it `may_emerge` from hiding."""

    def __init__(self, lines: Sequence[Line], *, may_emerge: bool) -> None:
        self._lines, self._may_emerge = lines, may_emerge
        self._first: list[Sequence[float]] = []
        self._counters: list[_Counter] | None = None if lines else []

    def add(self, box: Sequence[float]) -> None:
        if self._counters is None:
            self._first.append(box)
            if len(self._first) == _EMERGING:
                self._counters, self._first = self._begun(), []
        else:
            for counter in self._counters:
                counter.add(box)

    @property
    def counts(self) -> list[tuple[int, int]]:
        """For each line, the crossings in each of its directions, if the track ended now."""
        counters = self._begun() if self._counters is None else self._counters
        return [counter.counts for counter in counters]

    def _begun(self) -> list["_Counter"]:
        origin = _origin(self._first) if self._may_emerge else self._first[0]
        counters = [_Counter(line, origin) for line in self._lines]
        for counter, box in product(counters, self._first):
            counter.add(box)
        return counters


def _origin(boxes: Sequence[Sequence[float]]) -> list[float]:
    """Where an object was in the frame before the first of its `boxes`.

    One that comes from behind a post or the border is found late, and its first box holds only its front.
    """
    rows = np.array(boxes, float)
    if len(rows) < 2:
        return list(boxes[0])
    middles, lengths = centers(rows), sides(rows)
    way = middles[-1] - middles[0]
    hidden = np.sign(way) * np.clip((lengths[-1] - lengths[0]) / 2, 0, abs(way))
    step = np.median(np.diff(middles, axis=0), axis=0)
    return list((rows[0] - np.tile(hidden + step, 2)).tolist())


class _Counter:
    """One track against one line. A crossing is settled once the box is clear of the line on the far side."""

    def __init__(self, line: Line, box: Sequence[float]) -> None:
        self._line = line
        self._along, self._distance, self._reach = line.place(box)
        self._side = self._distance >= 0  # where it was last settled
        self._furthest = abs(self._distance)  # on that side
        self._net = 0  # passes of its center between the line's ends since then
        self._settled = [0, 0]

    def add(self, box: Sequence[float]) -> None:
        """The track's next box. Between two boxes it is taken to have gone straight."""
        along, distance, self._reach = self._line.place(box)
        if not self._furthest:  # it was first seen right on the line, and so came from neither side
            self._side = distance >= 0
        elif (distance >= 0) != (self._distance >= 0):
            passed = self._along + (along - self._along) * self._distance / (self._distance - distance)
            self._net += (0 <= passed <= 1) * (1 if distance >= 0 else -1)
        self._along, self._distance = along, distance
        if abs(distance) > self._reach:
            self._settled, self._net = list(self.counts), 0
            self._side, self._furthest = distance >= 0, abs(distance)
        elif (distance >= 0) == self._side:
            self._furthest = max(self._furthest, abs(distance))

    @property
    def counts(self) -> tuple[int, int]:
        """The crossings in each of the line's directions, if the track ended now."""
        moved = self._furthest + abs(self._distance) > _MOVED * self._reach
        crossed = moved and (self._distance >= 0) != self._side
        forward, back = crossed and not self._side and self._net > 0, crossed and self._side and self._net < 0
        return self._settled[0] + forward, self._settled[1] + back
