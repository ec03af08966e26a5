"""Whatever users hold as an image, to the one layout that kernels take."""

from typing import Any

import numpy as np

from vocus.arrays import Pixels, frozen
from vocus.errors import InputError


def as_pixels(image: Any, layout: str = "rgb") -> Pixels:
    """Return read-only contiguous uint8 pixels, (H, W) or (H, W, 3) RGB, copying only if needed."""
    array = np.asarray(image)
    if array.dtype != np.uint8 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] == 3)):
        raise InputError(f"image must be uint8 (H, W) or (H, W, 3), not {array.dtype} {array.shape}.")
    return frozen(array[..., ::-1] if layout == "bgr" and array.ndim == 3 else array)
