import cv2
import numpy as np
import pytest

from vocus.imaging.gray import LazyGray, to_gray

IMAGE = np.random.default_rng(0).integers(0, 256, (61, 83, 3), np.uint8)


def test_gray_is_opencvs():
    np.testing.assert_array_equal(to_gray(IMAGE), cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY))


@pytest.mark.parametrize("image", [IMAGE, IMAGE[..., 0], IMAGE[:1], IMAGE[:, :1], IMAGE[:2, :2, 0]])
@pytest.mark.parametrize("threshold", [0, 300.5, 500, 2000])
def test_edges_are_any_channels_sobel_gradient_above_the_threshold(image, threshold):
    across, down = (
        cv2.Sobel(image, cv2.CV_64F, dx, 1 - dx, borderType=cv2.BORDER_REPLICATE) for dx in (1, 0)
    )
    steep = np.atleast_3d(across**2 + down**2 > threshold**2).any(axis=2)
    np.testing.assert_array_equal(to_gray(image, threshold), 255 * steep)


@pytest.mark.parametrize("threshold", [None, 400])
def test_rows_can_be_asked_for_bit_by_bit(threshold):
    lazy, rows = LazyGray(IMAGE, threshold), np.arange(len(IMAGE)) % 3 == 0
    np.testing.assert_array_equal(lazy.with_rows(rows)[rows], to_gray(IMAGE, threshold)[rows])
    np.testing.assert_array_equal(lazy.with_rows(~rows), to_gray(IMAGE, threshold))
