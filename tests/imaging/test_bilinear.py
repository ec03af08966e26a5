import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vocus.imaging.bilinear import resize_part
from vocus.kernels.arrays import frozen
from vocus.kernels.simd import LANES

sides = st.integers(1, 150)


@settings(max_examples=200)
@given(sides, sides, sides, sides)
def test_resizing_is_opencvs(rows, columns, width, height):
    image = np.random.default_rng(rows).integers(0, 256, (rows, columns), np.uint8)
    expected = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
    out = np.empty(height * width + LANES, np.uint8)
    resize_part(frozen(image), (width, height), (0, 0, width, height), out, 0, width)
    np.testing.assert_array_equal(out[:-LANES].reshape(height, width), expected)
