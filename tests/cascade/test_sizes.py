import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.cascade.sizes import narrowed, sizes_in_meters, split_into_cells, usual_range
from vocus.cascade.tiles import areas_within
from vocus.core.boxes import areas, intersections
from vocus.demo.rooms import room


@pytest.mark.parametrize("seed", range(3))
def test_a_sign_measures_what_it_is(seed):
    made = room(seed, chairs=0)
    (size,) = sizes_in_meters(made.example("sign").boxes, made.scan.to_scene().pixels_per_meter)
    assert size == pytest.approx(0.6, abs=0.06)


def test_an_open_object_is_measured_at_its_own_distance_and_a_hole_not_at_all():
    scale = np.full((40, 80), 5, np.float32)
    scale[:, 8:16], scale[:, 40:] = 20, 0
    sizes = sizes_in_meters(np.array([[0, 0, 40, 40], [45, 0, 80, 40.0]]), scale)
    np.testing.assert_equal(sizes, [2, np.nan])


def test_the_usual_range_holds_the_examples_and_narrows_with_more():
    few, many = usual_range(np.array([2, np.nan])), usual_range(np.full(50, 2.0))
    assert few[0] < many[0] < 2 < many[1] < few[1]
    assert usual_range(np.array([np.nan])) is None


@given(st.integers(0, 90), st.integers(0, 50), st.integers(1, 200), st.integers(1, 200))
def test_tiles_cover_a_rectangle_once(left, top, width, height):
    box = np.array([[left, top, left + width, top + height]], float)
    tiles = split_into_cells(box, (120, 150))
    assert areas(tiles).sum() == intersections(tiles, tiles).sum() == areas(box.clip(0, [150, 120] * 2))[0]


def test_areas_allow_only_the_sizes_that_their_distance_gives():
    scale = np.tile(np.repeat(np.float32([10, 40, 0]), 100), (50, 1))
    boxes = np.array([[left, 0, left + 50, 50] for left in (20, 120, 220)], float)
    (far, near, empty) = np.sqrt(narrowed(areas_within(boxes), scale, (1.0, 2.0))[:, 5:])
    assert 8 < far[0] < 10 < 20 < far[1] < 25
    np.testing.assert_allclose(near, 4 * far)
    assert empty[0] > empty[1]
