"""The time from one frame to the next, for sources that have times, lack them, or skip frames."""

import sys
from collections import deque
from statistics import median_low

from vocus.errors import number

_UNTIMED = 1 / 30  # seconds


class Clock:
    """`step` is the seconds since the last frame, and `interval` those that usually lie between two."""

    def __init__(self) -> None:
        self.step = self.interval = _UNTIMED
        self.frames = 0
        self._last: float | None = None
        self._steps: deque[float] = deque(maxlen=15)

    def tick(self, time: float | None) -> None:
        """Go on to a frame. If its time is unknown, stands still or goes back, one interval passes."""
        if time is not None:
            time = number("time", time, -sys.float_info.max, sys.float_info.max)
        self.step = self.interval
        if time is not None and self._last is not None and time > self._last:
            self.step = min(max(time - self._last, 1e-6), 1e9)
            self._steps.append(self.step)
            self.interval = median_low(self._steps)
        self._last, self.frames = time, self.frames + 1
