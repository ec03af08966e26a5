"""Remembers where each track has lately been, for `draw_regions`."""

from collections import deque

import numpy as np

from vocus.core.boxes import centers
from vocus.core.regions import Regions
from vocus.errors import InputError
from vocus.kernels.arrays import Array

_UNTIMED_STEP = 1 / 30  # seconds from one frame without a time to the next
_MOST_POINTS = 1024  # of one trail, in case a source's clock stands still


class Trails:
    """The paths of one source's tracks over the last `seconds`."""

    def __init__(self, seconds: float = 2.0) -> None:
        self.seconds, self._time = seconds, 0.0
        self._points: dict[int, deque[tuple[float, float, float]]] = {}  # time, x, y

    def update(self, tracks: Regions, time: float | None = None) -> dict[int, Array]:
        """Add a frame's tracks. Return each one's path by its id, as (n, 2) centers, oldest first."""
        if tracks.id is None and len(tracks):
            raise InputError("trails need regions with an id. Pass what a Tracker returns.")
        time = self._time + _UNTIMED_STEP if time is None else time
        if time < self._time:  # another recording has begun
            self._points.clear()
        self._time = time
        ids: list[int] = [] if tracks.id is None else tracks.id.tolist()
        for track, (x, y) in zip(ids, centers(tracks.xyxy).tolist(), strict=True):
            self._points.setdefault(track, deque(maxlen=_MOST_POINTS)).append((time, x, y))
        for track, points in list(self._points.items()):
            while points and points[0][0] < time - self.seconds:
                points.popleft()
            if not points or track < 0:  # -1 stands for no id
                del self._points[track]
        return {track: np.array(self._points[track])[:, 1:] for track in ids if track in self._points}
