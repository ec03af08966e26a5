import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus import Regions
from vocus.attentive.tiles import all_tiles, choose_tiles


def inside(boxes, tiles):
    return ((tiles[:, :2] <= boxes[:, None, :2]) & (boxes[:, None, 2:] <= tiles[:, 2:])).all(2)


def scattered(seed, count, shape=(700, 900)):
    corners = np.random.default_rng(seed).uniform(0, np.array(shape[::-1]) - 40, (count, 2))
    return Regions(np.hstack([corners, corners + 40]))


@given(st.integers(1, 400), st.integers(1, 400), st.integers(16, 300))
def test_all_tiles_cover_the_image_and_stay_inside(height, width, side):
    covered = np.zeros((height, width), bool)
    for x1, y1, x2, y2 in all_tiles((height, width), side).astype(int):
        assert covered[y1:y2, x1:x2].shape == (min(side, height), min(side, width))
        covered[y1:y2, x1:x2] = True
    assert covered.all()


@pytest.mark.parametrize("shape", [(2560, 2560), (900, 1300)])
def test_all_tiles_are_those_of_sahi(shape):
    slicing = pytest.importorskip("sahi.slicing")
    assert all_tiles(shape, 320).tolist() == slicing.get_slice_bboxes(*shape, 320, 320)


@given(st.integers(0, 1000), st.integers(0, 30))
def test_enough_tiles_hold_every_focus_and_each_adds_one(seed, count):
    foci = scattered(seed, count)
    tiles = choose_tiles(foci, (700, 900), 200, 99)
    held = inside(foci.xyxy, tiles.xyxy)
    assert held.any(1).all()
    assert len(tiles) <= count
    assert inside(tiles.xyxy, np.array([[0, 0, 900, 700]])).all()
    assert (tiles.xyxy[:, 2:] - tiles.xyxy[:, :2] == 200).all()
    assert (np.diff(tiles.score) <= 1e-12).all()


def test_a_cluster_shares_one_tile():
    foci = Regions([[500, 500, 540, 540], [640, 620, 680, 660], [100, 100, 140, 140], [560, 530, 600, 570]])
    held = inside(foci.xyxy, choose_tiles(foci, (1000, 1000), 200, 2).xyxy)
    assert held.tolist() == [[True, False], [True, False], [False, True], [True, False]]


def test_a_focus_larger_than_a_tile_counts_by_its_middle():
    assert choose_tiles(Regions([0, 0, 600, 600]), (800, 800), 100, 3).xyxy.tolist() == [[250, 250, 350, 350]]
