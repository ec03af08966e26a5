"""Nothing moves under the user."""

import numpy as np
import pytest

from vocus.demo.scenes import scene
from vocus.io.images import write_image


def test_the_zoomed_view_stays_when_learning_ends(visit, start, tmp_path):
    desk = scene(3, count=5, shape=(240, 320), size=(24, 28), clutter=5)
    write_image(tmp_path / "desk.png", desk.image)
    session = start(tmp_path)
    tab = visit(session)
    with session.learning_held():
        tab.drag(*desk.boxes[0])
        tab.press("z")
        place = tab.place()
    tab("#question").to_contain_text("Is this another")
    assert tab.place() == place
    assert place["width"] > 1200


def test_a_question_stays_until_it_is_answered(visit, taught, balls):
    tab = visit(taught, "1.png")
    asked = tab.shape(".asked")
    taught.mark("0.png", (5, 5, 70, 60), remove=(balls[0],), complete=True)  # another tab teaches otherwise
    taught.mark("2.png", reject=(balls[2],))
    assert taught.verdict("1.png").questions.xyxy[0] != pytest.approx(asked, abs=5)
    tab.settled("1 box, 1 rejected")
    tab.answer("y")
    tab.saved()
    assert taught.boxes("1.png") == [pytest.approx(asked, abs=0.3)]


def test_yes_and_done_go_to_one_picture_and_the_next_question_waits_for_no_learning(visit, taught):
    tab = visit(taught, "1.png")
    with taught.learning_held():
        tab.answer("y")
        tab.saved()
        tab.answer("d")
        tab("#name").not_to_have_text("1.png")
        tab("#question").to_have_text("Is this the object?")
        tab("#status").to_contain_text("learning…")
        tab("#progress").to_be_visible()
    marks = taught.standing.lesson.marks
    assert [(shot.file, len(one.boxes), one.complete) for shot, one in marks.items()] == [
        ("0.png", 1, True),
        ("1.png", 1, True),
    ]


def test_quick_steps_through_a_video_all_count_and_a_reload_keeps_the_place(visit, start, tmp_path, film):
    film(tmp_path / "clip.mp4", 30)
    session = start(tmp_path)
    tab = visit(session)
    held = []
    tab.page.route("**/api/picture*side=2048*", lambda route: held.append(route))
    tab.press(*"." * 20)
    tab.drag(50, 50, 90, 90)  # onto frame 0, which is no longer the one asked for
    tab("#waiting").to_be_visible()
    tab("#frame-number").to_have_text("frame 0")
    tab.page.unroute("**/api/picture*side=2048*")
    tab("#frame-number").to_have_text("frame 20")
    tab.drag(100, 100, 140, 140)
    tab.saved()
    assert [shot.frame for shot in session.standing.lesson.marks] == [20]

    tab.page.select_option("#order", "name")
    tab.press(*"." * 15)
    tab("#frame-number").to_have_text("frame 29")
    tab.page.reload()
    tab("#frame-number").to_have_text("frame 29")
    tab("#order").to_have_value("name")
    tab.press("u")
    tab("#status").to_contain_text("no boxes yet")


def test_cards_keep_their_places_under_the_pointer(visit, start, folder, balls):
    session = start(folder)
    tab = visit(session)
    tab.page.locator(".card").first.hover()
    session.mark("0.png", np.array(balls[0]).tolist(), complete=True)
    tab.settled("1 box")
    assert tab.page.locator(".card .title").all_inner_texts() == [f"{n}.png" for n in range(6)]
    tab.page.mouse.move(5, 5)
    tab(".card:last-child .title").to_have_text("0.png")


def test_news_does_not_take_a_slider_from_under_a_finger(visit, start, tmp_path, film, desks):
    film(tmp_path / "clip.mp4", 30)
    tab = visit(start(tmp_path))
    place = tab.page.locator("#frame").bounding_box()
    x, y = place["x"] + 8, place["y"] + place["height"] / 2

    def steps():
        yield from ([(x + share * place["width"], y)] for share in (0, 0.3, 0.6, 1))
        write_image(tmp_path / "new.png", desks[1].image)
        tab("[title='new.png']").to_be_attached()

    tab.touch(steps())
    tab.page.wait_for_url("**-29&*", timeout=10_000)


def test_the_hint_follows_the_target_while_its_question_stays(visit, taught, balls):
    tab = visit(taught, "1.png")
    tab("#hint").to_contain_text("Likely")
    asked = tab.shape(".asked")
    taught.mark("0.png", (5, 5, 70, 60), remove=(balls[0],), complete=True)
    tab("#hint").to_contain_text("Probably not")
    assert tab.shape(".asked") == pytest.approx(asked)


def test_keys_count_that_come_before_the_server_has_answered(visit, start, folder, balls):
    session = start(folder)
    tab = visit(session)
    tab.page.route("**/api/edit", lambda route: None)
    tab.drag(*balls[0])
    tab.press("u", "Shift+U", "s")
    tab.page.unroute("**/api/edit")
    tab("#saved-title").to_have_text("Saved")
    assert session.boxes("0.png") == [pytest.approx(balls[0], abs=0.6)]
