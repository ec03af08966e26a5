"""Names for the array types that the package passes around."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pixels = NDArray[np.uint8]  # (H, W) gray or (H, W, 3) RGB
Floats = NDArray[np.float32]
Boxes = NDArray[np.float64]  # (n, 4) as x1 y1 x2 y2
Mask = NDArray[np.bool_]

# For kernels: an argument of another width would compile its callee again.
as_int64 = cast(Callable[[Any], int], np.int64)


def frozen(array: Array) -> Array:
    """Return a contiguous read-only view, so that each kernel compiles for one layout only."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
