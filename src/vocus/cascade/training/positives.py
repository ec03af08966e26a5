"""The positive samples: a pool of augmented copies of the boxes, from which each stage draws its own."""

import numpy as np

from vocus.cascade.feature_values import OPENCV_MIN_CONTRAST, gains
from vocus.cascade.model import Cascade
from vocus.cascade.training.boosting import Patches
from vocus.cascade.training.predictor import accepts
from vocus.cascade.training.settings import HELD_BACK
from vocus.core.boxes import around, centers, sides
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes, Pixels

_FOLDS = 5
_RUNS = 4  # stretches of neighboring boxes in a fold: the frames of a video are held back together
_SPARE = 4  # copies in the pool for each that a stage draws


def fit_to_window(boxes: Boxes, window: tuple[int, int]) -> Boxes:
    """Boxes of the window's shape, with the same centers and areas: the scan never stretches."""
    return around(centers(boxes), np.sqrt(sides(boxes).prod(1, keepdims=True) / np.prod(window)) * window)


def copies_per_box(positives: int, boxes: int) -> int:
    """An even number, so that half are mirrored."""
    return 2 * -(-_SPARE * positives // (2 * boxes))


def contrast_floor(patches: Pixels) -> float:
    """OpenCV's floor, or one well below the standard deviation of the faintest objects."""
    gain = gains(patches, 0)
    if not gain.any():
        raise InputError(
            "every box holds one flat value, so there is nothing to learn. "
            "Check the boxes and the mode; with edges, lower the threshold."
        )
    deviations = 1 / (gain[gain > 0] * np.prod(np.subtract(patches.shape[1:], 2)))
    return min(OPENCV_MIN_CONTRAST, float(f"{0.6 * np.quantile(deviations, 0.01):.2g}"))


class Positives:
    """(boxes, copies, height, width) patches. Each stage holds back another fifth of the boxes."""

    def __init__(self, copies: Pixels) -> None:
        self.patches = copies.reshape(-1, *copies.shape[2:])
        self._alive = np.ones(len(self.patches), np.bool_)
        rows = np.arange(len(self.patches))
        # Too few boxes cannot be spared, and then only their copies are held back.
        runs = rows // copies.shape[1] * min(_FOLDS * _RUNS, len(copies)) // len(copies)
        self._folds = (runs if len(copies) >= 2 * _FOLDS else rows // 2) % _FOLDS

    def draw(self, cascade: Cascade, count: int, rng: np.random.Generator) -> Patches:
        """About `count` patches that pass `cascade` to learn its next stage from, and others to judge it."""
        held_back = self._folds == len(cascade.stages) % _FOLDS
        return Patches(
            self._passing(cascade, np.flatnonzero(self._alive & ~held_back), count, rng),
            self._passing(cascade, np.flatnonzero(self._alive & held_back), round(count * HELD_BACK), rng),
        )

    def _passing(self, cascade: Cascade, rows: Array, count: int, rng: np.random.Generator) -> Pixels:
        rows = np.sort(rng.permutation(rows)[:count])
        self._alive[rows] = accepts(cascade, self.patches[rows])
        patches: Pixels = self.patches[rows[self._alive[rows]]]
        return patches
