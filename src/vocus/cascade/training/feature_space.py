"""Every Haar-like feature of a window, numbered so that any can be built without listing them all.

The set is that of Lienhart and Maydt: edges, lines and centers, upright and at 45°, and the upright
checkerboard. Each feature sums to zero on a flat window, so brightness does not move it.
"""

from typing import NamedTuple

import numpy as np

from vocus.kernels.arrays import Array, Mask

_NONE = (0, 0, 0, 0)
# In cells, as x y w h: the whole pattern, then up to two parts that count against it.
_PATTERNS = np.array(
    [
        [(0, 0, 2, 1), (1, 0, 1, 1), _NONE],  # edges
        [(0, 0, 1, 2), (0, 1, 1, 1), _NONE],
        [(0, 0, 3, 1), (1, 0, 1, 1), _NONE],  # lines
        [(0, 0, 1, 3), (0, 1, 1, 1), _NONE],
        [(0, 0, 4, 1), (1, 0, 2, 1), _NONE],  # wide lines
        [(0, 0, 1, 4), (0, 1, 1, 2), _NONE],
        [(0, 0, 3, 3), (1, 1, 1, 1), _NONE],  # center
        [(0, 0, 2, 2), (0, 0, 1, 1), (1, 1, 1, 1)],  # checkerboard
    ]
)
_CHECKERBOARD = len(_PATTERNS) - 1


class Features(NamedTuple):
    """`rects` is (n, 3, 4) as x y w h, `weights` (n, 3) with 0 for an absent rectangle, `tilted` (n,)."""

    rects: Array
    weights: Array
    tilted: Mask

    def take(self, rows: Array) -> "Features":
        """The features at these positions."""
        return Features(self.rects[rows], self.weights[rows], self.tilted[rows])


class FeatureSpace:
    """The features that fit a (width, height) window, in a fixed order."""

    def __init__(self, window: tuple[int, int], tilted: bool = True) -> None:
        width, height = window
        shapes = np.indices((len(_PATTERNS), 1 + tilted, width, height)).reshape(4, -1)
        pattern, is_tilted, cell = shapes[0], shapes[1] == 1, shapes[2:].T + 1
        size = _PATTERNS[pattern, 0, 2:] * cell
        extent = np.where(is_tilted[:, None], size.sum(1, keepdims=True), size)
        places = np.array(window) - extent + 1
        fits = (places > 0).all(1) & ~(is_tilted & (pattern == _CHECKERBOARD))
        self._pattern, self._tilted, self._cell = pattern[fits], is_tilted[fits], cell[fits]
        self._columns = places[fits, 0]
        self._first = np.concatenate([[0], np.cumsum(places[fits].prod(1))])

    def __len__(self) -> int:
        return int(self._first[-1])

    def take(self, numbers: Array) -> Features:
        """Build the features with these numbers."""
        shape = np.searchsorted(self._first, numbers, side="right") - 1
        top, left = np.divmod(numbers - self._first[shape], self._columns[shape])
        cells, tilted = _PATTERNS[self._pattern[shape]], self._tilted[shape]
        rects = cells * np.tile(self._cell[shape], 2)[:, None]
        across, down, slant = rects[..., 0].copy(), rects[..., 1].copy(), tilted[:, None]
        # A tilted rectangle hangs from its top corner: its width runs down-right, its height down-left.
        rects[..., 0] = left[:, None] + across + slant * (rects[:, :1, 3] - down)
        rects[..., 1] = top[:, None] + down + slant * across
        areas = cells[..., 2] * cells[..., 3]
        weights = (areas > 0) * (areas[:, :1] / areas[:, 1:].sum(1, keepdims=True))
        weights[:, 0] = -1
        rects[areas == 0] = 0
        return Features(rects.astype(np.int32), weights.astype(np.float32), tilted)

    def draw(self, count: int, rng: np.random.Generator) -> Features:
        """`count` different features in random order, or all if there are fewer."""
        return self.take(rng.choice(len(self), min(count, len(self)), replace=False))
