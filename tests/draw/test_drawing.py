import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vocus.core.regions import Regions
from vocus.draw import Trails, draw_heat, draw_plot, draw_regions, draw_sheet
from vocus.draw.canvas import BRIGHT, DEEP
from vocus.draw.regions import class_colors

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


@pytest.mark.filterwarnings("ignore:no installed font")
@settings(deadline=None, max_examples=40)
@given(st.lists(st.floats(-500, 500), min_size=4, max_size=4), st.text(max_size=5))
def test_any_box_and_label_can_be_drawn(box, label):
    assert draw_regions(GRAY[:9, :7], Regions(box, label=label)).shape == (9, 7, 3)


def test_unlisted_classes_keep_their_colors_and_many_classes_differ():
    both = draw_regions(GRAY, Regions([[20, 50, 30, 60], [100, 50, 110, 60]], label=["cone", "cube"]))
    alone = draw_regions(GRAY, Regions([100, 50, 110, 60], label="cube"))
    assert tuple(both[55, 19]) != tuple(both[55, 99]) == tuple(alone[55, 99])
    assert len(set(class_colors(map(str, range(80))).values())) == 80


def test_a_track_shows_its_id_whatever_its_rank():
    def drawn(ids, order):
        return draw_regions(GRAY, Regions([[20, 50, 30, 60], [100, 50, 110, 60]], id=ids)[order])

    np.testing.assert_array_equal(drawn([3, 4], [0, 1]), drawn([3, 4], [1, 0]))
    assert (drawn([3, 4], [0, 1]) != drawn([3, 4 + len(BRIGHT)], [0, 1])).any()  # one color, two captions


@pytest.mark.parametrize(("angle", "on", "off"), [(0, (45, 80), (75, 80)), (90, (60, 95), (60, 65))])
def test_an_angle_is_a_needle_that_turns_clockwise(angle, on, off):
    picture = draw_regions(GRAY, Regions([60, 40, 100, 80], angle=angle))
    assert (tuple(picture[on]), tuple(picture[off])) == (BRIGHT[0], (100, 100, 100))


def test_captions_do_not_bury_a_crowd():
    corners = np.mgrid[30:400:20, 30:400:20].reshape(2, -1).T
    picture = draw_regions(np.full((420, 420), 100, np.uint8), Regions(np.c_[corners, corners + 12]))
    assert (picture[corners[:, 1] + 6, corners[:, 0] + 6] == 100).all()


def test_a_trail_follows_its_track_and_fades_with_time():
    trails = Trails(seconds=1)
    for step in range(9):
        tracks = Regions([15 * step, 70, 15 * step + 10, 80], id=0)
        paths = trails.update(tracks, step / 4)
    assert paths[0].tolist() == [[15 * step + 5, 75] for step in range(4, 9)]
    picture = draw_regions(GRAY, tracks, trails=paths)
    assert (tuple(picture[75, 90]), tuple(picture[75, 40])) == (BRIGHT[0], (100, 100, 100))
    assert trails.update(Regions(), 10) == {}
    assert len(trails.update(tracks, 10.5)[0]) == 1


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
