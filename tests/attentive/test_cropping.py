import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vocus.attentive.cropping import cut_crops, squares

IMAGE = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)


@given(st.integers(-19, 79), st.integers(-19, 59))
def test_a_window_at_its_own_size_is_a_slice_of_the_padded_image(x, y):
    padded = np.pad(IMAGE, [(20, 20), (20, 20), (0, 0)], "edge")
    crop = cut_crops(IMAGE, np.array([[x, y, x + 20, y + 20]], float), 20, 20)[0]
    np.testing.assert_array_equal(crop, padded[y + 20 : y + 40, x + 20 : x + 40])


@pytest.mark.parametrize("box", [(10.5, 7.25, 50.5, 47.25), (30, 30, 35, 34), (0, 0, 80, 60)])
def test_a_resized_window_equals_pillows_on_the_whole_image(box):
    expected = Image.fromarray(IMAGE).resize((16, 12), Image.Resampling.BILINEAR, box)
    crop = cut_crops(IMAGE, np.array([box], float), 16, 12)[0]
    np.testing.assert_allclose(crop, np.asarray(expected, int), atol=1)


@given(st.floats(-1e4, 1e4), st.floats(-1e4, 1e4), st.floats(1, 1e5))
def test_any_window_of_a_gray_image_gives_an_rgb_crop(x, y, side):
    crops = cut_crops(np.full((30, 40), 77, np.uint8), np.array([[x, y, x + side, y + side]]), 14, 14)
    np.testing.assert_array_equal(crops, np.full((1, 14, 14, 3), 77))


def test_squares_take_the_longer_side():
    assert squares(np.array([[10.0, 20, 30, 30]]), 2).tolist() == [[0, 5, 40, 45]]
