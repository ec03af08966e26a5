import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cascade.training.made import plain_value
from vocus.cascade.feature_values import corners
from vocus.cascade.training.feature_space import FeatureSpace
from vocus.cascade.training.samples import FeatureRows, Samples, feature_values


def everything(window, tilted=True):
    space = FeatureSpace(window, tilted)
    return space.take(np.arange(len(space)))


def test_a_24_pixel_window_has_the_published_numbers_of_features():
    features = everything((24, 24))
    cells = features.rects[:, 0, 2:].prod(1) // features.rects[:, 1, 2:].prod(1)
    tilted_centers = features.tilted & (cells == 9)
    assert (~tilted_centers).sum() == 261_600  # opencv_traincascade -mode ALL, which lacks those
    ends = features.rects[..., :2] + features.rects[..., 2:]
    wide_lines = (cells == 2) & (ends[:, 1] < ends[:, 0]).any(1)
    assert (~features.tilted & (cells != 9) & ~wide_lines).sum() == 162_336  # Viola and Jones's five kinds


@given(st.integers(4, 14), st.integers(4, 14))
def test_features_are_distinct_balanced_and_inside_the_window(width, height):
    rects, weights, tilted = everything((width, height))
    points = corners(rects, tilted[:, None])
    assert points.min() == 0
    assert points.max(axis=(0, 1, 2)).tolist() == [width, height]
    assert not (weights * rects[..., 2:].prod(2)).sum(1).any()
    assert len(np.unique(np.column_stack([rects.reshape(-1, 12), tilted]), axis=0)) == len(rects)


def test_tilted_features_can_be_left_out():
    assert not everything((10, 8), tilted=False).tilted.any()


@pytest.mark.parametrize(("window", "count"), [((9, 7), 3), ((16, 12), 70), ((5, 33), 17)])
def test_values_equal_sums_over_the_pixels(window, count):
    rng = np.random.default_rng(count)
    patches = rng.integers(0, 256, (count, *window[::-1]), np.uint8)
    features = FeatureSpace(window).draw(60, rng)
    values = feature_values(Samples(patches, 0).table(), FeatureRows.of(features, window))
    expected = [[plain_value(patch, *one) for patch in patches] for one in zip(*features, strict=True)]
    np.testing.assert_allclose(values[:, :count], expected, rtol=1e-5, atol=1e-6)
