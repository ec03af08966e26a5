"""The second stage: the network looks at a crop around each proposal, and kernel regression judges it.

A crop's score for a class, and the correction of its box, are weighted sums of its likeness to the crops
that were learned from. Likeness is a Gaussian of the distance between feature vectors, so that a crop
unlike all of them scores 0.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Annotated, Literal

import msgspec
import numpy as np

from vocus.core.boxes import centers, sides, sizes
from vocus.core.stored import numbers_in
from vocus.imaging.octaves import Octaves
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.simd import LANES
from vocus.kernels.threads import parallel_map
from vocus.top_down.neural.features import CROP_LENGTH, UNIT, crop_features
from vocus.top_down.neural.inputs import as_input, patches_of
from vocus.top_down.neural.layers import Matrix, Quantized
from vocus.top_down.neural.regression import CHANGES
from vocus.top_down.neural.trunk import Network

EVENING = 0.7  # of a crop's contrast

_WARPING = 0.6  # how far a box of unusual proportions is stretched to the usual ones
_CONTEXT, _MARGIN = 1.05, 0.15  # a crop's side is this factor of the box's, plus this share of its size
_AT_ONCE = 96  # crops whose likeness to all samples fits the processor's cache
_BYTE_UNIT = 512  # the length of a stored feature vector


class Cropping(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `side` of crops in pixels, and the objects' usual width over height."""

    side: Literal[64, 96]
    aspect: Annotated[float, msgspec.Meta(ge=1e-3, le=1e3)]

    def poses(self, boxes: Boxes) -> Array:
        """The crop around each box, as x y width height angle."""
        lengths, size = sides(boxes), sizes(boxes)[:, None]
        usual = size * self.aspect ** np.array([0.5, -0.5])
        lengths = _CONTEXT * usual * (lengths / usual) ** _WARPING + _MARGIN * size
        return np.hstack([centers(boxes), lengths, 0 * size])

    def features(self, network: Network, octaves: Octaves, boxes: Boxes) -> Array:
        """int16 (n, CROP_LENGTH)."""
        poses = self.poses(boxes)

        def some(start: int) -> Array:
            own = poses[start : start + LANES]
            patches = patches_of(octaves, own, (self.side, self.side))
            return crop_features(network(as_input(patches, len(own), evening=EVENING)))

        parts = parallel_map(some, range(0, len(poses), LANES))
        return np.concatenate(parts or [np.empty((0, CROP_LENGTH), np.int16)])


class CropHead(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`samples` are int8 (n, CROP_LENGTH) features, and `weights` float32 (n, classes + CHANGES)."""

    cropping: Cropping
    classes: Annotated[int, msgspec.Meta(ge=1)]
    sharpness: Annotated[float, msgspec.Meta(gt=0, le=50)]  # of the Gaussian
    samples: bytes
    weights: bytes

    def __post_init__(self) -> None:
        self.arrays()

    def arrays(self) -> tuple[Array, Floats]:
        """The samples and the weights."""
        count = max(len(self.samples) // CROP_LENGTH, 1)
        samples = numbers_in("samples", self.samples, "i1", (count, CROP_LENGTH))
        return samples, numbers_in("weights", self.weights, "<f4", (count, self.classes + CHANGES))

    def outputs(self, features: Array) -> Floats:
        """(n, classes + CHANGES)."""
        likeness, weights = _prepared(self)
        starts = range(0, len(features) or 1, _AT_ONCE)
        return np.concatenate([likeness(features[start : start + _AT_ONCE]) @ weights for start in starts])


class Likeness:
    """The Gaussian kernel between any features and these int8 `samples`."""

    def __init__(self, samples: Array, sharpness: float) -> None:
        self._sharpness = np.float32(sharpness)
        factors = np.outer(1 / _lengths(samples), [1, 0]).astype(np.float32)
        self._cosines = Matrix(Quantized(samples, factors))

    def __call__(self, features: Array) -> Floats:
        exponents = self._cosines(features) * (self._sharpness / np.float32(UNIT))
        exponents -= self._sharpness
        return np.asarray(np.exp(exponents, out=exponents))


def as_samples(features: Array) -> Array:
    """Features as they are stored, in a byte each."""
    return np.asarray(np.round(features * np.float32(_BYTE_UNIT / UNIT)).clip(-127, 127), np.int8)


def as_features(samples: Array) -> Array:
    """The inverse of `as_samples`. Their length is restored, so that likeness stays a proper kernel."""
    return np.asarray(np.round(samples * (UNIT / _lengths(samples))[:, None]), np.int16)


def _lengths(samples: Array) -> Floats:
    return np.asarray(np.sqrt(np.einsum("nd,nd->n", samples, samples, dtype=np.int32) + 1), np.float32)


@lru_cache(maxsize=32)
def _prepared(head: CropHead) -> tuple[Likeness, Floats]:
    samples, weights = head.arrays()
    return Likeness(samples, head.sharpness), weights
