"""The image pyramids of a scene's modes, with the channel features of the levels searched so far."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from vocus.core.boxes import in_view
from vocus.core.scene import Scene
from vocus.imaging.distance import farthest_in_rows, scales_at
from vocus.imaging.octaves import Octaves
from vocus.kernels.arrays import Array, Floats, Mask
from vocus.top_down.appearance.channels import Channels
from vocus.top_down.appearance.poses import boxes_of


class Pyramids:
    """The named modes of a scene, from octave `first` up. It does not keep the scene's pixels."""

    def __init__(self, scene: Scene, modes: Sequence[str], first: int) -> None:
        self.shape, self.mask, self.pixels_per_meter = scene.shape, scene.mask, scene.pixels_per_meter
        self.octaves = [Octaves(scene.planes[mode], first) for mode in modes]
        self._has_photo = "color" in modes
        self._channels: dict[int, Channels] = {}

    @classmethod
    def of(cls, scene: Scene, modes: tuple[str, ...], first: int) -> Pyramids:
        """Pyramids that the scene's other targets share. Finer ones serve as well."""
        known: dict[int, Pyramids] = scene.cached(("pyramids", modes), dict)
        finer = [octave for octave in list(known) if octave <= first]
        return known[max(finer)] if finer else known.setdefault(first, cls(scene, modes, first))

    def channels(self, levels: Sequence[int]) -> list[Channels]:
        """For each level, the channels that hold it. Those not yet known are computed together."""
        if missing := [level for level in levels if level not in self._channels]:
            self._channels.update(dict.fromkeys(missing, Channels(self.octaves, missing)))
        return [self._channels[level] for level in levels]

    def allows(self, poses: Floats) -> Mask:
        """Which poses have their center in the image and under its mask."""
        return in_view(poses, self.shape, self.mask)

    @cached_property
    def farthest(self) -> Floats:
        """For each row, the least pixels per meter that it shows. Where that is unknown, it is 0."""
        if self.pixels_per_meter is None:
            return np.zeros(self.shape[0], np.float32)
        if self._has_photo:  # it may show an object where the scanner got no return
            return np.asarray(np.nan_to_num(self.pixels_per_meter.min(1)))
        return farthest_in_rows(self.pixels_per_meter)

    def meters(self, poses: Floats) -> Array:
        """Each pose's height in meters, or NaN where that is unknown."""
        if self.pixels_per_meter is None:
            return np.full(len(poses), np.nan)
        return np.asarray(poses[:, 3] / scales_at(boxes_of(poses), self.pixels_per_meter))
