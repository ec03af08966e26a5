import numpy as np
import pytest


def test_a_box_drawn_from_a_corner_of_the_focus_is_the_box_that_was_drawn(visit, taught, balls):
    tab = visit(taught, "1.png")
    focus = tab.shape(".asked")
    box = focus - [0, 0, *(0.35 * (focus[2:] - focus[:2]))]  # too small to pass for drawing the focus again
    tab.click(balls[1])  # picking the focus gives it no handles either
    tab.drag(*box)
    tab.saved()
    assert taught.boxes("1.png") == [pytest.approx(box, abs=0.6)]

    tab.click(balls[1])
    tab("#question").to_contain_text("Your box")
    again = np.add(taught.boxes("1.png")[0], [-1, -1, 2, 2])
    tab.drag(*again)
    tab.saved()
    assert taught.boxes("1.png") == [pytest.approx(again, abs=0.6)]


def test_a_slip_saves_nothing_and_a_box_replaces_a_no(visit, taught, balls):
    tab = visit(taught, "1.png")
    for slip in [(1, 1), (4, 3), (30, 1)]:
        tab.drag(150, 5, 150 + slip[0], 5 + slip[1])
    tab("#toast").to_contain_text("too small")
    tab.answer("n")
    tab.saved()
    assert (taught.boxes("1.png"), len(taught.marks("1.png").rejected)) == ([], 1)
    tab.drag(*balls[1])
    tab.saved()
    assert (taught.boxes("1.png"), taught.marks("1.png").rejected) == ([pytest.approx(balls[1], abs=0.6)], ())


def test_a_moved_box_stays_selected_and_keeps_its_size_at_the_edge(visit, start, folder):
    session = start(folder)
    session.mark("0.png", (100, 100, 140, 130))
    tab = visit(session, "0.png")
    tab.click((120, 115))
    tab.drag(120, 115, 318, 115)
    tab.saved()
    assert session.boxes("0.png") == [(280, 100, 320, 130)]
    tab.drag(280, 130, 270, 150)
    tab.saved()
    assert session.boxes("0.png") == [pytest.approx((270, 100, 320, 150), abs=0.6)]
    tab.press("Delete")
    tab("#status").to_contain_text("no boxes yet")


def test_two_fingers_zoom_and_pan_and_one_draws(visit, start, folder):
    session = start(folder)
    tab = visit(session)
    width, [(x, y)] = tab.place()["width"], tab.on_screen(160, 120)
    first, pair = [(x - 90, y - 40)], [(x - 50, y), (x + 50, y)]
    tab.touch([first, pair[:1], pair, [(x - 80, y + 30), (x + 120, y + 30)]])
    assert tab.place()["width"] == pytest.approx(2 * width, abs=1)
    assert tab.on_screen(160, 120) == [pytest.approx([x + 20, y + 30], abs=1)]
    begin, end = tab.on_screen(150, 110, 190, 140)
    tab.touch([[begin], [end]])
    tab.saved()
    assert session.boxes("0.png") == [pytest.approx((150, 110, 190, 140), abs=0.6)]


def test_a_finger_picks_a_tiny_box_and_a_click_the_box_around_its_center(visit, start, folder):
    tiny, inner, outer = (20, 20, 23, 25), (125, 100, 165, 140), (100, 90, 160, 150)
    session = start(folder)
    session.mark("0.png", tiny, inner, outer)
    tab = visit(session, "0.png")
    tab.page.touchscreen.tap(*tab.on_screen(25, 23)[0])
    assert tab.shape(".selected") == pytest.approx(tiny, abs=0.1)
    for point, box in [((130, 120), outer), ((155, 130), inner)]:
        tab.click(point)
        assert tab.shape(".selected") == pytest.approx(box, abs=0.1)
