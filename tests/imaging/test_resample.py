import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vocus.imaging.resample import at_cell_centers, resize_map

shapes = st.tuples(st.integers(1, 50), st.integers(1, 50))


@given(shapes, shapes)
def test_resize_matches_opencv(source, goal):
    values = np.random.default_rng(0).random(source, np.float32)
    np.testing.assert_allclose(resize_map(values, goal), cv2.resize(values, goal[::-1]), atol=1e-5)


def test_a_mask_is_read_at_the_centers_of_the_cells():
    mask = np.random.default_rng(0).random((12, 20)) > 0.5
    assert (at_cell_centers(mask, (4, 5)) == mask[1::3, 2::4]).all()
