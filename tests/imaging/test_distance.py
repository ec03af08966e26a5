import numpy as np

from vocus.imaging.distance import farthest_in_rows, scales_at
from vocus.kernels.arrays import frozen


def test_a_box_takes_the_scale_of_what_is_near_in_it():
    scale = np.zeros((40, 120), np.float32)
    scale[:, :80] = 10
    scale[:, 40:62] = 50  # a thing before the wall
    boxes = np.array([[0, 0, 40, 40], [40, 0, 80, 40], [80, 0, 200, 40.0]])
    np.testing.assert_array_equal(scales_at(boxes, frozen(scale)), [10, 50, np.nan])


def test_a_rows_farthest_return_ignores_zeros_and_negatives():
    scales = np.random.default_rng(0).normal(-2, 1, (60, 41)).astype(np.float32).round(1)
    np.testing.assert_array_equal(farthest_in_rows(scales), scales.min(1, where=scales > 0, initial=np.inf))
