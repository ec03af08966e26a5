import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vocus.imaging.bilinear import resize

sides = st.integers(1, 150)


@settings(max_examples=200)
@given(sides, sides, sides, sides)
def test_resizing_is_opencvs(rows, columns, width, height):
    image = np.random.default_rng(rows).integers(0, 256, (rows, columns), np.uint8)
    expected = cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
    np.testing.assert_array_equal(resize(image, width, height), expected)
