"""The sizes at which a target was taught, and so is expected. A size is the root of a box's area."""

from __future__ import annotations

import math
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from vocus.core.scene import Scene
from vocus.imaging.distance import farthest_in_rows
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.top_down.appearance.descriptor import SPAN
from vocus.top_down.appearance.pyramids import Pyramids

_Positive = Annotated[float, msgspec.Meta(ge=1e-9, le=1e9)]
Range = tuple[_Positive, _Positive]

_BELOW, _ABOVE = 0.35, 2.5  # how far the search reaches past the taught sizes
_SMALLEST = 6.5  # pixels
_DETAILED = 10.0  # pixels that need no enlarged image
_UNUSUAL_COST, _WRONG_HEIGHT_COST = 0.05, 1.0  # per squared octave
_UNKNOWN_HEIGHT_COST = 0.25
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

    def searched(self, shape: tuple[int, int]) -> tuple[float, float]:
        """The taught sizes and those that the search reaches past them."""
        least, most = self.usual(shape)
        return max(least * _BELOW, _SMALLEST), max(most * _ABOVE, _SMALLEST)

    def expected(
        self, scene: Scene | Pyramids, aspect: float, size: tuple[float, float] | None
    ) -> Expectation:
        """What to search in a scene. `size` is the user's range of the longer side."""
        elongation = max(aspect, 1 / aspect) ** 0.5
        if size is not None:
            least, most = size[0] / elongation, size[1] / elongation
            return Expectation(least, most, elongation, (least, most), None)
        usual, meters = self.usual(scene.shape), None
        least, most = self.searched(scene.shape)
        scales = scene.pixels_per_meter
        if self.meters is not None and scales is not None and (nearest := float(scales.max())) > 0:
            farthest = float(farthest_in_rows(scales).min())
            least = self.meters[0] * farthest * aspect**0.5 / _METRIC_SLACK
            most = self.meters[1] * nearest * aspect**0.5 * _METRIC_SLACK
            least, usual, meters = max(least, _DETAILED), (_DETAILED, math.inf), self.meters
        return Expectation(max(least, _SMALLEST), max(most, _SMALLEST), elongation, usual, meters)

    def describe(self) -> list[tuple[str, str]]:
        """Rows for a target's table."""
        rows = [
            ("size taught", "{:.0f} to {:.0f} px".format(*self.pixels)),
            ("share of the image's side", "{:.1%} to {:.1%}".format(*self.share)),
        ]
        return rows + ([("height", "{:.2f} to {:.2f} m".format(*self.meters))] if self.meters else [])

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
    elongation: float  # the longer side over the size
    usual: tuple[float, float]
    meters: tuple[float, float] | None

    def within(self, other: Expectation) -> Expectation:
        """Another expectation, with no sizes beyond these."""
        least, most = (min(max(size, self.least), self.most) for size in (other.least, other.most))
        return other._replace(least=least, most=most)

    def bonus(self, sizes: Array) -> Array:
        """What being an unusual size costs."""
        return _penalties(sizes, self.usual, _UNUSUAL_COST, math.nan)

    def metric_bonus(self, pyramids: Pyramids, poses: Floats) -> Array | float:
        """What being the wrong height in meters costs."""
        if self.meters is None:
            return 0.0
        return _penalties(pyramids.meters(poses), self.meters, _WRONG_HEIGHT_COST, _UNKNOWN_HEIGHT_COST)

    def limited(self, poses: Floats) -> Floats:
        """The poses, scaled in place until their longer side fits the sizes searched."""
        _limit(poses, np.float32(self.elongation), np.float32(self.least), np.float32(self.most))
        return poses


def first_octave(least: float) -> int:
    """The coarsest octave that still shows the detail of an object of this size."""
    return max(int(math.log2(least / (0.7 * SPAN))), 0)


def _penalties(values: Array, limits: tuple[float, float], cost: float, unknown: float) -> Array:
    """Minus `cost` for each squared octave outside the limits, and minus `unknown` for NaN."""
    result = np.array(values, np.float64, order="C")
    _penalize(result.reshape(-1), float(limits[0]), float(limits[1]), float(cost), unknown)
    return result


@kernel(brief=True, allocates=False)
def _penalize(values: Array, least: float, most: float, cost: float, unknown: float) -> None:
    for index in range(len(values)):
        factor = max(least / values[index], values[index] / most)
        octaves = math.log2(factor) if factor > 1 else 0.0
        values[index] = -unknown if math.isnan(factor) else -cost * octaves * octaves


@kernel(brief=True, allocates=False)
def _limit(poses: Floats, elongation: np.float32, least: np.float32, most: np.float32) -> None:
    for index in range(len(poses)):
        width, height = poses[index, 2], poses[index, 3]
        size = max(abs(width), height) / elongation
        factor = min(max(size, least), most) / size
        poses[index, 2], poses[index, 3] = width * factor, height * factor
