"""A scene as this method reads it: pyramids, and the channels of the levels used so far."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vocus.core.scene import Scene
from vocus.imaging.distance import scales_at
from vocus.imaging.octaves import Octaves
from vocus.kernels.arrays import Array, Floats, Mask
from vocus.top_down.appearance.channels import Channels
from vocus.top_down.appearance.poses import boxes_of


class View:
    """The named modes of a scene, from octave `first` up. It does not keep the scene's pixels."""

    def __init__(self, scene: Scene, modes: Sequence[str], first: int) -> None:
        self.shape, self.mask, self.pixels_per_meter = scene.shape, scene.mask, scene.pixels_per_meter
        self.octaves = [Octaves(scene.planes[mode], first) for mode in modes]
        self._channels: dict[int, Channels] = {}

    @classmethod
    def of(cls, scene: Scene, modes: tuple[str, ...], first: int) -> View:
        """A view that the scene's other targets share. A finer one serves as well."""
        views: dict[int, View] = scene.cached(("views", modes), dict)
        finer = [octave for octave in list(views) if octave <= first]
        return views[max(finer)] if finer else views.setdefault(first, cls(scene, modes, first))

    def channels(self, levels: Sequence[int]) -> list[Channels]:
        """For each level, the channels that hold it. Those not yet known are computed together."""
        if missing := [level for level in levels if level not in self._channels]:
            self._channels.update(dict.fromkeys(missing, Channels(self.octaves, missing)))
        return [self._channels[level] for level in levels]

    def allows(self, poses: Floats) -> Mask:
        """Which poses have their center in the image and under its mask."""
        x, y = poses[:, 0], poses[:, 1]
        inside = (x >= 0) & (y >= 0) & (x < self.shape[1]) & (y < self.shape[0])
        if self.mask is not None:
            inside[inside] = self.mask[y[inside].astype(np.intp), x[inside].astype(np.intp)]
        return np.asarray(inside)

    def meters(self, poses: Floats) -> Array:
        """Each pose's height in meters, or NaN where that is unknown."""
        if self.pixels_per_meter is None:
            return np.full(len(poses), np.nan)
        return np.asarray(poses[:, 3] / scales_at(boxes_of(poses), self.pixels_per_meter))
