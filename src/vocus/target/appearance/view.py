"""A scene as this method reads it: pyramids, and the channels of the levels used so far."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vocus.arrays import Array, Floats, Mask
from vocus.attention.scene import Scene
from vocus.imaging.octaves import Octaves
from vocus.target.appearance.channels import Channels, channels_of

_NEAR_CENTER = np.array([(x, y) for x in (-0.2, 0, 0.2) for y in (-0.2, 0, 0.2)], np.float32)


class View:
    """The named modes of a scene, from octave `first` up. It does not keep the scene's pixels."""

    def __init__(self, scene: Scene, modes: Sequence[str], first: int) -> None:
        self.shape, self.mask, self.pixels_per_meter = scene.shape, scene.mask, scene.pixels_per_meter
        self.octaves = [Octaves(scene.planes[mode], first) for mode in modes]
        self._channels: dict[int, list[Channels]] = {}

    @classmethod
    def of(cls, scene: Scene, modes: tuple[str, ...], first: int) -> View:
        """A view that the scene's other targets share. A finer one serves as well."""
        views: dict[int, View] = scene.cached(("views", modes), dict)
        finer = [octave for octave in list(views) if octave <= first]
        return views[max(finer)] if finer else views.setdefault(first, cls(scene, modes, first))

    def channels(self, level: int) -> list[Channels]:
        """Each mode's channels at a level."""
        if level not in self._channels:
            self._channels[level] = [channels_of(octaves, level) for octaves in self.octaves]
        return self._channels[level]

    def allows(self, poses: Floats) -> Mask:
        """Which poses have their center in the image and under its mask."""
        x, y = poses[:, 0], poses[:, 1]
        inside = (x >= 0) & (y >= 0) & (x < self.shape[1]) & (y < self.shape[0])
        return inside if self.mask is None else inside & self._at(self.mask, poses[:, :2])

    def meters(self, poses: Floats) -> Floats:
        """Each pose's height in meters, by the surface near its center; 0 where that is unknown."""
        if self.pixels_per_meter is None:
            return np.zeros(len(poses), np.float32)
        seen = np.sort(
            self._at(self.pixels_per_meter, poses[:, None, :2] + poses[:, None, 2:4] * _NEAR_CENTER)
        )
        middle = np.minimum(len(_NEAR_CENTER) - 1 - (seen > 0).sum(1) // 2, len(_NEAR_CENTER) - 1)
        scale = seen[np.arange(len(poses)), middle]
        return np.divide(poses[:, 3], scale, out=np.zeros(len(poses), np.float32), where=scale > 0)

    def _at(self, plane: Array, points: Floats) -> Array:
        x, y = np.moveaxis(points.astype(np.intp), -1, 0)
        return plane[y.clip(0, self.shape[0] - 1), x.clip(0, self.shape[1] - 1)]
