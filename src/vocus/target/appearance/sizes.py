"""The sizes at which a target was taught, and so is expected. A size is the root of a box's area."""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from vocus.arrays import Array, Floats
from vocus.attention.scene import Scene
from vocus.target.appearance.descriptor import SPAN
from vocus.target.appearance.poses import sizes_of
from vocus.target.appearance.view import View

_Positive = Annotated[float, msgspec.Meta(ge=1e-9, le=1e9)]
Range = tuple[_Positive, _Positive]

_BELOW, _ABOVE = 0.35, 2.5  # how far the search reaches past the taught sizes
_SMALLEST = 5.0  # pixels
_METRIC_SLACK = 1.3


class Sizes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The least and most size in `pixels` and as a `share` of the image's, and height in `meters`.

    Pixels carry over from a crop to its full image, and shares from one resolution to another.
    """

    pixels: Range
    share: Range
    meters: Range | None = None

    def usual(self, shape: tuple[int, int]) -> tuple[float, float]:
        """The taught sizes, in the pixels of an image of this shape."""
        side = math.sqrt(shape[0] * shape[1])
        return min(self.pixels[0], self.share[0] * side), max(self.pixels[1], self.share[1] * side)

    def expected(self, scene: Scene | View, aspect: float, size: tuple[float, float] | None) -> Expectation:
        """What to search in a scene. `size` is the user's range of the longer side."""
        if size is not None:
            least, most = (side / max(aspect, 1 / aspect) ** 0.5 for side in size)
            return Expectation(least, most, (least, most), None)
        least, most = usual = self.usual(scene.shape)
        scales = scene.pixels_per_meter
        if self.meters is not None and scales is not None and (nearest := float(scales.max())) > 0:
            farthest = float(scales.min(where=scales > 0, initial=nearest))
            least = self.meters[0] * farthest * aspect**0.5 / _METRIC_SLACK
            most = self.meters[1] * nearest * aspect**0.5 * _METRIC_SLACK
            return Expectation(
                max(least, _SMALLEST), max(most, _SMALLEST), (_SMALLEST, math.inf), self.meters
            )
        return Expectation(max(least * _BELOW, _SMALLEST), max(most * _ABOVE, _SMALLEST), usual, None)

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what power of two an image may shrink and keep its sizes and their detail."""
        least = self.share[0] * math.sqrt(shape[0] * shape[1])
        if self.pixels[0] < 0.9 * least:  # a shrunken image would no longer say what these pixels mean
            return 1
        return 1 << first_octave(self.usual(shape)[0] * _BELOW)


class Expectation(NamedTuple):
    """The `least` and `most` size to search, the `usual` ones among them, and heights in meters."""

    least: float
    most: float
    usual: tuple[float, float]
    meters: tuple[float, float] | None

    def bonus(self, sizes: Array) -> Array:
        """What a size adds to a score: less if it is unusual, or so small that chance matches abound."""
        octaves = np.log2(sizes)
        return np.asarray(0.04 * np.minimum(octaves - 5, 0) - 0.05 * _beyond(octaves, self.usual) ** 2)

    def metric_bonus(self, view: View, poses: Floats) -> Array | float:
        """What being the wrong height in meters costs."""
        if self.meters is None:
            return 0.0
        heights = view.meters(poses)
        wrong = _beyond(np.log2(heights.clip(1e-9)), self.meters)
        return np.where(heights > 0, -(wrong**2), -0.25)

    def limited(self, poses: Floats) -> Floats:
        """The poses, scaled to lie among the sizes searched."""
        sizes = sizes_of(poses)
        poses[:, 2:4] *= (np.minimum(np.maximum(sizes, self.least), self.most) / sizes)[:, None]
        return poses


def first_octave(least: float) -> int:
    """The coarsest octave that still shows the detail of an object of this size."""
    return max(int(math.log2(least / (0.7 * SPAN))), 0)


def _beyond(octaves: Array, limits: tuple[float, float]) -> Array:
    return np.maximum(np.maximum(math.log2(limits[0]) - octaves, octaves - math.log2(limits[1])), 0)
