"""Linear discriminant analysis that follows a stream of samples, at a small fixed cost for each frame.

It solves (SᵀS + λI) w = d by coordinate descent on the dual (Gauss-Seidel). The rows of S are a memory of
samples. When a few rows or d change, one pass over the memory repairs the solution.
"""

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_STEP = 2 * LANES
_FIRST_PASSES = 12

_FIRST, _LASTING = 0.55, 0.3  # the usual shares of the first frame and the long past; the rest is recent
_RECENT_RATE, _LASTING_RATE, _BACKGROUND_RATE, _UNLEARNING_RATE = 0.2, 0.02, 0.02, 0.05
_VARIATION = 0.6  # the weight of a view of the object in the memory, against one of the background


class RunningTemplate:
    """A linear template that adapts. `means` are the object's features, followed by any of their slopes.

    `first_share` is the first frame's part in the score, which the owner may lower. The regression keeps
    the usual part, so that the box stays framed as it was drawn. There, `emphasis` weighs the first
    frame's features.
    """

    def __init__(
        self, means: Floats, backgrounds: Floats, shrinkage: float, emphasis: Floats | float = 1
    ) -> None:
        self._first, self._lasting, self._recent, self._views = means, means.copy(), means.copy(), 3
        self._emphasized = _FIRST * means[1:] * (emphasis - 1)
        self.first_share = _FIRST
        self.zero: Floats = backgrounds.mean(0)
        self._whitening = Whitening(backgrounds - self.zero, self._goals(self._directions()), shrinkage)

    def direction(self) -> Floats:
        """What sets the object apart from the background."""
        return np.asarray(self._mixed(self.first_share, slice(1))[0] - self.zero)

    def add_object(self, means: Floats) -> None:
        """Take in a view of the object."""
        self._whitening.remember(_VARIATION * (means[:1] - self._lasting[:1]))
        self._views += 1
        self._lasting += max(_LASTING_RATE, 1 / self._views) * (means - self._lasting)
        self._recent += _RECENT_RATE * (means - self._recent)

    def add_backgrounds(self, features: Floats) -> None:
        """Take in rows that are not the object."""
        self.zero += _BACKGROUND_RATE * (features.mean(0) - self.zero)
        self._whitening.remember(features - self.zero)

    def unlearn(self) -> None:
        """Move back toward the first view."""
        self._lasting += _UNLEARNING_RATE * (self._first - self._lasting)
        self._recent += _RECENT_RATE * (self._first - self._recent)

    def weights(self, *, score_only: bool = False) -> Floats:
        """Rows that apply to features less `zero`. The first gives 1 for the object.

        The others give the distance along each slope, by generalized least squares.
        """
        directions = self.direction()[None] if score_only else self._directions()
        solved = self._whitening.solve(directions if score_only else self._goals(directions))
        products = np.einsum("id,jd->ij", solved, directions).astype(np.float64)
        products += np.diag(1e-3 * abs(products.diagonal()) + 1e-6)  # a blank object has no slopes
        mixture = np.zeros((max(len(directions) - 1, 1), len(directions)), np.float32)
        mixture[0, 0], mixture[1:, 1:] = 1 / products[0, 0], np.linalg.inv(products[1:, 1:])[1:]
        return np.asarray(np.einsum("ij,jd->id", mixture, solved))

    def _directions(self) -> Floats:
        """That of the score and, if there are slopes, the regression's own, followed by those."""
        if len(self._first) == 1:
            return self.direction()[None]
        steady = self._mixed(_FIRST, slice(None))
        steady[0] -= self.zero
        return np.concatenate([self.direction()[None], steady])

    def _goals(self, directions: Floats) -> Floats:
        return np.concatenate([directions[:2], directions[2:] + self._emphasized])

    def _mixed(self, first_share: float, rows: slice) -> Floats:
        older = first_share * self._first[rows] + _LASTING * self._lasting[rows]
        return np.asarray(older + (1 - first_share - _LASTING) * self._recent[rows])


class Whitening:
    """Whitens `directions` against the spread of `samples`, which are deviations from their mean.

    λ is `shrinkage` times the samples' mean variance. The first quarter of them is never forgotten.
    """

    def __init__(self, samples: Floats, directions: Floats, shrinkage: float) -> None:
        count, self._length = samples.shape
        width = -(-self._length // _STEP) * _STEP
        self._rows = np.zeros((count, width), np.float32)
        self._rows[:, : self._length] = samples
        self._squares = np.einsum("ij,ij->i", self._rows, self._rows)
        self._ridge = shrinkage * float(self._squares.sum()) / self._length + 1e-6
        self._duals = np.zeros((count, len(directions)), np.float32)
        self._solved = np.zeros((len(directions), width), np.float32)  # λw = d − Sᵀ duals
        self._directions = np.zeros_like(directions)
        self._kept, self._random = count // 4, np.random.default_rng(0)
        self.solve(directions, _FIRST_PASSES)

    def remember(self, samples: Floats) -> None:
        """Put samples in the place of random older ones, so that the memory fades exponentially."""
        places = self._random.integers(self._kept, len(self._rows), len(samples))
        for place, sample in zip(places.tolist(), samples, strict=True):
            self._solved += self._duals[place, :, None] * self._rows[place]
            self._rows[place, : self._length], self._duals[place] = sample, 0
            self._squares[place] = sample @ sample

    def solve(self, directions: Floats, passes: int = 1) -> Floats:
        """One row of weights for each direction, up to a common factor. The later ones may be left out."""
        solved = self._solved[: len(directions)]
        solved[:, : self._length] += directions - self._directions[: len(directions)]
        self._directions[: len(directions)] = directions
        for _ in range(passes):
            order = self._random.permutation(len(self._rows))
            _descend(self._rows, self._squares, self._ridge, order, self._duals, solved)
        return solved[:, : self._length].copy()


@kernel(allocates=False)
def _descend(
    rows: Floats, squares: Floats, ridge: float, order: Array, duals: Floats, solved: Floats
) -> None:
    for index in order:
        row = rows[index]
        for goal in range(len(solved)):
            line = solved[goal]
            products = simd.splat(np.float32(0), _STEP)
            for at in range(0, len(row), _STEP):
                products = simd.multiply_add(simd.load(row, at, _STEP), simd.load(line, at, _STEP), products)
            change = np.float32(
                (simd.total(products) - ridge * duals[index, goal]) / (squares[index] + ridge)
            )
            duals[index, goal] += change
            for at in range(0, len(row), _STEP):
                moved = simd.multiply_add(simd.load(row, at, _STEP), -change, simd.load(line, at, _STEP))
                simd.store(line, at, moved)
