import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vocus.imaging.octaves import Octaves
from vocus.imaging.patches import as_pictures, sample_patches
from vocus.kernels.arrays import frozen

IMAGE = frozen(cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8), (160, 120)))


def patch(pose, first=0):
    patches = sample_patches(Octaves(IMAGE, first), np.array([pose], np.float32), (20, 10), (12, 24))
    return as_pictures(patches, 1)[0].astype(int)


def warped(x, y, width, height, angle):
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (
        width / 20,
        height / 10,
    )
    matrix = np.column_stack([linear, np.array([x, y]) - 0.5 - linear @ (11.5, 5.5)])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(IMAGE, matrix, (24, 12), flags=flags, borderMode=cv2.BORDER_REPLICATE)


@given(
    st.floats(-20, 180),
    st.floats(-20, 140),
    st.sampled_from([-30, 9, 30]),
    st.floats(5, 18),
    st.floats(-4, 4),
)
def test_patches_match_warp_affine(x, y, width, height, angle):
    assert abs(patch((x, y, width, height, angle)) - warped(x, y, width, height, angle)).max() <= 2


def test_large_poses_read_a_coarser_octave_at_the_same_place():
    pose = (80, 60, 60, 30, 0.3)
    assert abs(patch(pose) - warped(*pose)).mean() < 2
    assert np.array_equal(patch(pose, first=1), patch(pose))


def test_poses_that_are_not_numbers_stay_inside_the_image():
    assert (patch((np.nan, np.nan, 5, 5, 0)) == IMAGE[0, 0]).all()


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40), st.integers(0, 2))
def test_upright_patches_are_the_same_beside_a_turned_one(seed, rows, columns, first):
    """A turned pose sends all of them through the general kernel."""
    random, octaves = np.random.default_rng(seed), Octaves(IMAGE, first)
    places, sides = random.uniform(-50, 200, (20, 2)), 2 ** random.uniform(-2, 10, (20, 2))
    poses = np.column_stack([places, sides * random.choice([-1, 1, 1], (20, 2)), np.zeros(20)])
    upright, mixed = (
        as_pictures(sample_patches(octaves, some, (20, 10), (rows, columns)), 20)
        for some in (poses, np.vstack([poses, (5, 5, 5, 5, 1)]))
    )
    np.testing.assert_array_equal(upright, mixed)
