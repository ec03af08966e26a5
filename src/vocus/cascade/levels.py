"""The image pyramid of a scan: its scales, and the grid of window positions at each, exactly as in OpenCV."""

from functools import lru_cache

import numpy as np

from vocus.kernels.arrays import Array, Floats, frozen
from vocus.kernels.jit import kernel

Size = tuple[int, int]  # width, height

# One row per scale: the resized image, the grid of window positions on it, and a hit's size.
LEVEL = np.dtype(
    [("scale", np.float32)]
    + [
        (name, np.int64) for name in ("width", "height", "step", "columns", "rows", "box_width", "box_height")
    ],
    align=True,
)


def scales_for(
    window: Size,
    shape: tuple[int, ...],
    scale_factor: float = 1.1,
    min_size: Size | None = None,
    max_size: Size | None = None,
) -> Floats:
    """The scales that are scanned on an image of `shape`, rising from 1."""
    image, least = (shape[1], shape[0]), min_size or (0, 0)
    factors, factor = [], 1.0
    while round(window[0] * factor) <= image[0] and round(window[1] * factor) <= image[1]:
        factors.append(factor)
        factor *= scale_factor
    if not factors or least[0] > image[0] or least[1] > image[1]:
        return np.empty(0, np.float32)
    scales = np.array(factors, np.float32)
    sizes = np.rint(scales[:, None] * np.array(window, np.float32)).astype(np.int64)
    allowed = ((sizes >= least) & (sizes <= (max_size or image))).all(axis=1)
    return np.asarray(
        scales[allowed] if allowed.any() else scales[[((sizes - least) ** 2).sum(axis=1).argmin()]]
    )


def levels_at(window: Size, shape: tuple[int, ...], scales: Floats) -> Array:
    """A `LEVEL` for each scale."""
    levels = np.zeros(len(scales), LEVEL)
    levels["scale"] = scales
    _fill_levels(*window, shape[1], shape[0], levels)
    return frozen(levels)


@kernel(brief=True, allocates=False)
def _fill_levels(window_width: int, window_height: int, width: int, height: int, levels: Array) -> None:
    stripes = 0
    for level in levels:
        level.width = np.rint(np.float32(width) / level.scale)
        level.height = np.rint(np.float32(height) / level.scale)
        level.box_width = np.rint(np.float32(window_width) * level.scale)
        level.box_height = np.rint(np.float32(window_height) * level.scale)
        level.step = step = 2 if level.scale < 2 else 1
        across, down = max(level.width - window_width + 1, 0), max(level.height - window_height + 1, 0)
        # OpenCV deals rows out to as many stripes as the first level has 32 columns, and can miss the last.
        stripes = stripes or max(-(-across // 32), 1)
        down = min(down, stripes * step * max(-(-(down // step) // stripes), 1))
        level.columns, level.rows = -(-across // step), -(-down // step)


@lru_cache(maxsize=64)
def levels_for(
    window: Size, shape: tuple[int, ...], scale_factor: float, min_size: Size | None, max_size: Size | None
) -> Array:
    """The levels of an exhaustive scan."""
    return levels_at(window, shape, scales_for(window, shape, scale_factor, min_size, max_size))
