import numpy as np
from skimage.color import rgb2lab

from tests.bottom_up import reference
from vocus.imaging.color import rgb_to_gray_a_b
from vocus.imaging.planes import as_planes


def converted(colors):
    planes = as_planes(colors.T[:, None])
    rgb_to_gray_a_b(planes)
    return planes[:, 0, : len(colors)]


def test_the_color_cube_matches_numpy_and_scikit_image():
    colors = np.mgrid[0:256:5, 0:256:5, 0:256:5].reshape(3, -1).T.astype(float)
    found = converted(colors)
    np.testing.assert_allclose(found, reference.gray_a_b(colors), atol=0.1)
    np.testing.assert_allclose(found[1:] - 128, rgb2lab(colors / 255).T[1:], atol=0.1)


def test_gray_has_exactly_no_color():
    assert (converted(np.arange(256).repeat(3).reshape(-1, 3))[1:] == 128).all()
