"""Names for the array types that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[np.uint8]  # (H, W) gray or (H, W, 3) RGB
Floats = NDArray[np.float32]
Boxes = NDArray[np.float64]  # (n, 4) as x1 y1 x2 y2
Mask = NDArray[np.bool_]


def frozen(array: Array) -> Array:
    """Return a contiguous read-only view, so that each kernel compiles for one layout only."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
