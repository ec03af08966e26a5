import cv2
import numpy as np
import pytest

from vocus.cascade.feature_values import corners
from vocus.imaging.integral import integrals


@pytest.mark.parametrize("shape", [(2, 2), (9, 15), (20, 16), (7, 33)])
@pytest.mark.parametrize("tilted", [0, 1])
def test_every_rectangles_sum_is_opencvs(shape, tilted):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    points = corners(np.indices([side + 1 for side in shape[::-1]] * 2).reshape(4, -1).T, tilted)
    x, y = points[((points >= 0) & (points <= shape[::-1])).all(axis=(1, 2))].T
    ours, theirs = integrals(image)[tilted], cv2.integral3(image)[2 * tilted]
    np.testing.assert_array_equal([1, -1, -1, 1] @ ours[y, x], [1, -1, -1, 1] @ theirs[y, x])


def test_a_tilted_rectangle_covers_twice_its_area():
    x, y = corners(np.array([4, 1, 3, 2]), True).T
    assert [1, -1, -1, 1] @ integrals(np.ones((9, 9), np.uint8))[1][y, x] == 2 * 3 * 2
