import numpy as np

from vocus.imaging.distance import least_positive, scales_at
from vocus.kernels.arrays import frozen


def test_a_box_takes_the_scale_of_what_is_near_in_it():
    scale = np.zeros((40, 120), np.float32)
    scale[:, :80] = 10
    scale[:, 40:62] = 50  # a thing before the wall
    boxes = np.array([[0, 0, 40, 40], [40, 0, 80, 40], [80, 0, 200, 40.0]])
    np.testing.assert_array_equal(scales_at(boxes, frozen(scale)), [10, 50, np.nan])


def test_the_least_positive_value_ignores_zeros_and_negatives():
    values = np.random.default_rng(0).normal(size=(37, 41)).astype(np.float32).round(2)
    assert least_positive(values) == values[values > 0].min()
