import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.bottom_up import reference
from vocus.imaging.planes import as_planes, empty_planes
from vocus.imaging.pyramid import block_means, double, halve, visible_block_means
from vocus.kernels.arrays import frozen

sides = st.integers(1, 70)


def noise(*shape):
    return frozen(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


@given(sides, sides, st.sampled_from([1, 2, 4, 8, 32]), st.sampled_from([(), (3,)]))
def test_block_means_match_numpy(extra_rows, extra_columns, block, channels):
    pixels = noise(block + extra_rows - 1, block + extra_columns - 1, *channels)
    shape = tuple(-(-side // block) for side in pixels.shape[:2])
    expected = np.atleast_3d(reference.block_means(pixels, block, shape)).transpose(2, 0, 1)
    np.testing.assert_allclose(block_means(pixels, block, shape)[..., : shape[1]], expected, rtol=1e-6)


def test_the_largest_white_blocks_do_not_overflow():
    white = frozen(np.full((256, 512, 3), 255, np.uint8))
    assert (block_means(white, 256, (1, 2))[..., :2] == 255).all()


def test_a_large_image_is_shared_among_threads_without_a_seam():
    pixels = noise(1600, 2048, 3)
    expected = pixels.reshape(100, 16, 2048, 3).sum(1, np.uint16).reshape(100, 128, 16, 3).sum(2) / 256
    np.testing.assert_allclose(block_means(pixels, 16, (100, 128)), expected.transpose(2, 0, 1))


@given(sides, sides)
def test_halve_matches_numpy(height, width):
    planes = noise(2, height, width).astype(float)
    half = halve(as_planes(planes), width)[..., : (width + 1) // 2]
    np.testing.assert_allclose(half, [reference.halve(plane) for plane in planes], rtol=1e-5)


@given(sides, sides)
def test_double_matches_numpy(height, width):
    planes = noise(2, (height + 1) // 2, (width + 1) // 2).astype(float)
    out = empty_planes(2, height, width)
    double(as_planes(planes), planes.shape[2], out)
    expected = [reference.double(plane, (height, width)) for plane in planes]
    np.testing.assert_allclose(out[..., :width], expected, rtol=1e-5)


@pytest.mark.parametrize("channels", [(), (3,)])
def test_hidden_pixels_count_for_nothing(channels):
    pixels, mask = noise(64, 80, *channels) // 4 + 100, noise(64, 80) > 60
    mask[:32, :40] = False
    means = visible_block_means(frozen(pixels), frozen(mask), 4, (16, 20))[..., :20]
    coverage = reference.block_means(mask, 4, (16, 20))
    seen = coverage >= 0.25
    for mean, plane in zip(means, np.atleast_3d(pixels).transpose(2, 0, 1), strict=True):
        expected = reference.block_means(plane * mask, 4, (16, 20))[seen] / coverage[seen]
        np.testing.assert_allclose(mean[seen], expected, rtol=1e-5)
        assert expected.min() <= mean[~seen].min() <= mean[~seen].max() <= expected.max()
