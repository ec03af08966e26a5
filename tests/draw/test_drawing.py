import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.core.regions import Regions
from vocus.draw import draw_heat, draw_plot, draw_regions, draw_sheet
from vocus.draw.canvas import BRIGHT, DEEP

GRAY = np.full((120, 160), 100, np.uint8)


def where(picture, color):
    return np.argwhere((np.abs(picture.astype(int) - color) < 12).all(2))


def test_a_box_surrounds_its_object_without_covering_it():
    picture = draw_regions(GRAY, Regions([60, 50, 70, 60]))
    assert picture.shape == (120, 160, 3)
    assert (picture[51:60, 61:70] == 100).all()
    assert tuple(picture[55, 59]) == tuple(picture[55, 71]) == tuple(picture[61, 65]) == BRIGHT[0]
    assert (GRAY == 100).all()


def test_a_label_keeps_its_color_when_another_is_absent():
    picture = draw_regions(GRAY, Regions([60, 50, 70, 60], label="b"), labels=("a", "b"))
    assert tuple(picture[55, 59]) == BRIGHT[1]


@given(st.lists(st.floats(-500, 500), min_size=4, max_size=4), st.text(max_size=5))
def test_any_box_and_label_can_be_drawn(box, label):
    assert draw_regions(GRAY[:9, :7], Regions(box, label=label)).shape == (9, 7, 3)


def test_heat_glows_where_the_map_is_high():
    heat = np.zeros((12, 16), np.float32)
    heat[3, 10] = 0.02
    brightness = draw_heat(GRAY, heat).sum(2)
    assert np.abs(np.argwhere(brightness == brightness.max()).mean(0) - [34.5, 104.5]).max() < 1
    assert np.ptp(draw_heat(GRAY, heat * 0).sum(2)) == 0


def test_a_sheet_keeps_pictures_and_their_order():
    colors = [(200, 0, 0), (0, 200, 0), (0, 0, 200)]
    sheet = draw_sheet({str(c): np.full((30, 40, 3), c, np.uint8) for c in colors}, columns=2, width=80)
    red, green, blue = (where(sheet, color) for color in colors)
    assert len(red) == len(green) == len(blue) == 80 * 60
    assert green[:, 1].min() > red[:, 1].max()
    assert blue[:, 0].min() > red[:, 0].max()


@pytest.mark.parametrize(("log_x", "middle"), [(False, 50), (True, 10)])
def test_a_plot_places_points_in_proportion(log_x, middle):
    def dot(x, y):
        picture = draw_plot({"": ([x], [y])}, x_range=(int(log_x), 100), y_range=(0, 1), log_x=log_x)
        return where(picture, DEEP[0]).mean(0)

    low, high = dot(int(log_x), 0), dot(100, 1)
    assert high[0] < low[0]
    assert high[1] > low[1]
    assert dot(middle, 0.5) == pytest.approx((low + high) / 2, abs=1)


def test_an_empty_plot_has_only_its_frame():
    assert not len(where(draw_plot({"": ([], [])}), DEEP[0]))
