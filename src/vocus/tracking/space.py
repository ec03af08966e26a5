"""Tracks on scans and depth images: their positions and velocities in meters."""

from collections import OrderedDict, deque
from collections.abc import Callable
from typing import Any

import numpy as np

from vocus.core.regions import Regions
from vocus.kernels.arrays import Array

Remap = Callable[[Array], Array]  # from x y in the last picture to x y in this one

_SECONDS = 0.5  # over which a velocity is fitted
_FEWEST, _MOST = 3, 16  # positions in that fit
_FORGOTTEN = 60.0  # seconds
_FAR = 10.0  # meters; any distance would do, since the scanner is the center of both pictures


class Space:
    """Remembers the last scan's camera, and where each track has lately been."""

    def __init__(self) -> None:
        self._camera: Any = None
        self._paths: OrderedDict[int, deque[Array]] = OrderedDict()  # rows of time x y z, by last sight

    def remap(self, camera: Any) -> Remap | None:
        """Go on to a scan's camera. Its picture may be framed anew, and a full turn be cut elsewhere."""
        last, self._camera = self._camera, camera
        if last is None or camera is None or _same_view(last, camera):
            return None

        def moved(points: Array) -> Array:
            places = last.unproject(points[:, 0], points[:, 1], np.full(len(points), _FAR))
            projected = camera.project(np.ascontiguousarray(places, np.float64))
            return np.where(projected[2] > 0, projected[:2], points.T).T

        return moved

    def located(self, scan: Any, tracks: Regions, time: float | None) -> Regions:
        """The tracks with positions, and with velocities once two timed scans have shown them."""
        positions = scan.locate(tracks).position * self._camera.meters_per_unit
        velocities = np.full_like(positions, np.nan)
        if time is not None and tracks.id is not None:
            for row in np.flatnonzero(np.isfinite(positions).all(1)):
                velocities[row] = self._velocity(int(tracks.id[row]), np.append(time, positions[row]))
            while self._paths and abs(time - next(iter(self._paths.values()))[-1][0]) > _FORGOTTEN:
                self._paths.popitem(last=False)
        return tracks.replace(position=positions, velocity=velocities)

    def _velocity(self, track: int, sample: Array) -> Array | float:
        """The median slope between recent positions (Theil-Sen), which one wrong distance cannot upset."""
        path = self._paths.setdefault(track, deque(maxlen=_MOST))
        self._paths.move_to_end(track)
        if path and sample[0] <= path[-1][0]:
            path.clear()
        path.append(sample)
        while len(path) > _FEWEST and path[0][0] < sample[0] - _SECONDS:
            path.popleft()
        if len(path) < 2:
            return np.nan
        earlier, later = np.triu_indices(len(path), 1)
        steps = np.array(path)[later] - np.array(path)[earlier]
        return np.asarray(np.median(steps[:, 1:] / steps[:, :1], 0))


def _same_view(first: Any, second: Any) -> bool:
    return (first.focal, first.center) == (second.focal, second.center) and np.array_equal(
        first.matrix, second.matrix
    )
