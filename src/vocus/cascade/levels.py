"""The image pyramid of a scan: its scales, and the grid of window positions at each, exactly as in OpenCV."""

from functools import lru_cache

import numpy as np

from vocus.kernels.arrays import Array, Floats, frozen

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
    levels["scale"] = scales = np.asarray(scales, np.float32)
    levels["width"], levels["height"] = (np.rint(np.float32(side) / scales) for side in shape[1::-1])
    levels["box_width"], levels["box_height"] = (np.rint(np.float32(side) * scales) for side in window)
    levels["step"] = step = np.where(scales < 2, 2, 1)
    across = np.maximum(levels["width"] - window[0] + 1, 0)
    down = np.maximum(levels["height"] - window[1] + 1, 0)
    # OpenCV deals rows out to as many stripes as the first level has 32 columns, and can miss the last.
    stripes = max(-(-int(across[:1].sum()) // 32), 1)
    down = np.minimum(down, stripes * step * np.maximum(-(-(down // step) // stripes), 1))
    levels["columns"], levels["rows"] = -(-across // step), -(-down // step)
    return frozen(levels)


@lru_cache(maxsize=64)
def levels_for(
    window: Size, shape: tuple[int, ...], scale_factor: float, min_size: Size | None, max_size: Size | None
) -> Array:
    """The levels of an exhaustive scan."""
    return levels_at(window, shape, scales_for(window, shape, scale_factor, min_size, max_size))
