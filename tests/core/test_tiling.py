import numpy as np
import pytest

from vocus.core.tiling import tile_grid


@pytest.mark.parametrize("seed", range(30))
def test_parts_cover_the_image_once_and_their_tiles_hold_whole_objects(seed):
    random = np.random.default_rng(seed)
    shape, size = tuple(random.integers(1, 90, 2)), tuple(random.integers(12, 50, 2))
    overlap = 2 * int(random.integers(0, 5))
    tiles, parts = tile_grid(shape, size, overlap)
    covered = np.zeros(shape, int)
    for left, top, right, bottom in parts:
        covered[top:bottom, left:right] += 1
    assert (covered == 1).all()
    assert (tiles[:, 2:] - tiles[:, :2] == np.minimum(size, shape)[::-1]).all()
    reach = (parts + np.array([-1, -1, 1, 1]) * overlap // 2).clip(0, np.tile(shape[::-1], 2))
    assert (tiles[:, :2] <= reach[:, :2]).all()
    assert (reach[:, 2:] <= tiles[:, 2:]).all()
