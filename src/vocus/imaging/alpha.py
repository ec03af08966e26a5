"""Removes a fourth channel: true transparency is blended with white, and mere padding is dropped."""

import numpy as np

from vocus.imaging.levels import SENSOR_WHITES, Levels, as_bytes
from vocus.kernels.arrays import Array, Pixels

SAMPLE_SIDE = 64  # rows and columns that are enough for `is_alpha_unused`

_MOST_STRAYS = 0.001  # the share of pixels whose unused alpha may hold leftovers


def without_alpha(rgba: Array, levels: Levels | None = None) -> Pixels:
    """Convert (H, W, 4) of any number type to 8-bit (H, W, 3)."""
    from vocus.imaging.rearrange import over_white  # loads Numba

    if rgba.dtype != np.uint8:  # scaled apart, since 12-bit color often comes with 16-bit alpha
        alpha = np.nan_to_num(rgba[..., 3].astype(np.float32))
        top = float(alpha.max())
        opaque = next((white for white in (1, *SENSOR_WHITES) if top <= white), top)
        opacity = alpha.clip(0) * (255 / opaque) + 0.5
        rgba = np.dstack([as_bytes(rgba[..., :3], levels), opacity.astype(np.uint8)])
    if is_alpha_unused(alpha_sample(rgba)):
        return np.ascontiguousarray(rgba[..., :3])
    return over_white(rgba)


def alpha_sample(rgba: Pixels) -> Pixels:
    """Enough of the pixels for `is_alpha_unused`."""
    return rgba[:: -(-len(rgba) // SAMPLE_SIDE), :: -(-rgba.shape[1] // SAMPLE_SIDE)]


def is_alpha_unused(sample: Pixels) -> bool:
    """Whether alpha would hide practically all of a picture, as where a camera never fills it in.

    A small drawing on a transparent canvas is different: there, the hidden pixels have one color.
    """
    hidden = sample[..., 3] <= 1
    if hidden.size - np.count_nonzero(hidden) > _MOST_STRAYS * hidden.size:
        return False
    colors = sample[hidden][:, :3]
    return bool((colors != np.median(colors, axis=0)).any(1).mean() > 10 * _MOST_STRAYS)
