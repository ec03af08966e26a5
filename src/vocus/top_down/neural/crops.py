"""The second stage: the network looks at a crop around each proposal, and kernel regression judges it.

A crop's score for a class is a weighted sum of its likeness to the crops that were learned from. Likeness is
a Gaussian of the distance between feature vectors, so that a crop unlike all of them scores 0. The score
grows with the crop's objectness, and a linear head corrects the box that objectness suggests.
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
from vocus.top_down.neural.objectness import OUTLINE_LENGTH, Guess
from vocus.top_down.neural.regression import CHANGES
from vocus.top_down.neural.trunk import Network

EVENING = 0.7  # of a crop's contrast
BOX_LENGTH = CROP_LENGTH + OUTLINE_LENGTH + 1

_WARPING = 0.6  # how far a box of unusual proportions is stretched to the usual ones
_CONTEXT, _MARGIN = 1.05, 0.15  # a crop's side is this factor of the box's, plus this share of its size
_AT_ONCE = 96  # crops whose likeness to all samples fits the processor's cache
_TRUST = 0.5  # the share of objectness's changes that a box gets before its own are added
_OUTLINE_GAIN = 0.6  # of the outline, beside features of length 1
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
    """`samples` are int8 (n, CROP_LENGTH) features, and `weights` float32 (n, classes).

    `changes` are float32 (CHANGES, BOX_LENGTH) weights of `change_features`. `tightness` is the examples',
    and a crop's score grows by `gain` times what its tightness has above that.
    """

    cropping: Cropping
    classes: Annotated[int, msgspec.Meta(ge=1)]
    sharpness: Annotated[float, msgspec.Meta(gt=0, le=50)]  # of the Gaussian
    tightness: Annotated[float, msgspec.Meta(ge=0, le=1)]
    gain: Annotated[float, msgspec.Meta(ge=0, le=1)]
    samples: bytes
    weights: bytes
    changes: bytes

    def __post_init__(self) -> None:
        self.arrays()

    def arrays(self) -> tuple[Array, Floats, Floats]:
        """The samples, their weights, and the weights of the changes."""
        count = max(len(self.samples) // CROP_LENGTH, 1)
        samples = numbers_in("samples", self.samples, "i1", (count, CROP_LENGTH))
        weights = numbers_in("weights", self.weights, "<f4", (count, self.classes))
        return samples, weights, numbers_in("changes", self.changes, "<f4", (CHANGES, BOX_LENGTH))

    def outputs(self, network: Network, features: Array) -> Floats:
        """(n, classes + CHANGES)."""
        (likeness, weights, changes), guess = _prepared(self), network.objectness(features)
        starts = range(0, len(features) or 1, _AT_ONCE)
        scores = np.concatenate([likeness(features[start : start + _AT_ONCE]) @ weights for start in starts])
        return self.with_guess(scores, change_features(features, guess) @ changes.T, guess)

    def with_guess(self, scores: Floats, changes: Floats, guess: Guess) -> Floats:
        """`outputs`, from what the target's own weights give and what objectness adds."""
        factors = 1 + self.gain * (guess.tightness[:, None] - self.tightness)
        return np.hstack([scores * factors, changes + trusted_changes(guess)])


def trusted_changes(guess: Guess) -> Floats:
    """The changes that a box gets before the target's own."""
    return guess.changes * np.float32(_TRUST)


def change_features(features: Array, guess: Guess) -> Floats:
    """(n, BOX_LENGTH): what the changes of a box are learned from. The last one is constant."""
    ones = np.ones((len(features), 1), np.float32)
    return np.hstack([features * np.float32(1 / UNIT), guess.outline * np.float32(_OUTLINE_GAIN), ones])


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
def _prepared(head: CropHead) -> tuple[Likeness, Floats, Floats]:
    samples, weights, changes = head.arrays()
    return Likeness(samples, head.sharpness), weights, changes
