"""The time from one frame to the next, for sources that have times, lack them, or skip frames.

Frames that are timed as they arrive come late, and then in bursts. Those times say little about the motion
between two frames, so while there are bursts, the frames are taken to be evenly spaced.
"""

import sys
from collections import deque
from statistics import fmean, median_low

from vocus.errors import number

_UNTIMED = 1 / 30  # seconds
_BURST, _BURST_SHARE = 0.015, 0.4  # a step in a burst is shorter than this, and than this share of the mean
_STALL = 1.0  # a longer step is no delay, but a gap in the recording
_REMEMBERED = 64  # steps


class Clock:
    """`step` is the seconds since the last frame, and `interval` those that usually lie between two.

    `tempo` is the factor for velocities so far, if this frame has shown that the frame rate was misjudged.
    """

    def __init__(self) -> None:
        self.step = self.interval = _UNTIMED
        self.frames, self.tempo = 0, 1.0
        self._last: float | None = None
        self._steps: deque[float] = deque(maxlen=_REMEMBERED)

    def tick(self, time: float | None) -> None:
        """Go on to a frame. If its time is unknown, stands still or goes back, one interval passes."""
        if time is not None:
            time = number("time", time, -sys.float_info.max, sys.float_info.max)
        self.step, self.tempo = self.interval, 1.0
        if time is not None and self._last is not None and time > self._last:
            self.step = min(max(time - self._last, 1e-6), 1e9)
            self._steps.append(self.step)
            brief = [step for step in self._steps if step < _STALL]
            mean = fmean(brief or [0])
            if self.step < _STALL and min(brief) < min(_BURST, _BURST_SHARE * mean):
                self.step, self.interval, self.tempo = mean, mean, self.interval / mean
            else:
                self.interval = max(median_low(self._steps), mean)
        self._last, self.frames = time, self.frames + 1
