import shutil
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus.demo.scenes import scene
from vocus.io.images import write_image


def test_two_classes_give_one_target(visit, start, tmp_path):
    pairs = []
    for seed in range(2):
        halves = [scene(seed + 7 * side, target=name, shape=(240, 160), size=(30, 40), clutter=5)
                  for side, name in enumerate(["ball", "sign"])]  # fmt: skip
        write_image(tmp_path / f"{seed}.png", np.hstack([half.image for half in halves]))
        pairs.append((halves[0].boxes[0], halves[1].boxes[0] + [160, 0, 160, 0]))
    session = start(tmp_path)
    tab = visit(session)
    tab.page.locator("#class-name").press_sequentially("sunny ball\n")  # its letters are keys too
    tab.drag(*pairs[0][0])
    tab.page.click("#add-class")
    tab.page.keyboard.type("sing")
    tab.drag(*pairs[0][1])
    tab.page.click("#rename-class")
    tab.page.keyboard.type("Sunny  Ball\n")
    tab("#toast").to_contain_text("already")
    tab.page.click("#rename-class")
    tab.page.keyboard.type("sign\n")
    tab.saved()
    assert session.standing.lesson.classes == {1: "sunny ball", 2: "sign"}
    assert [one.class_id for one in session.marks("0.png").boxes] == [1, 2]

    tab.click(pairs[0][1])
    tab.press("1")
    tab("#shapes .own.class-0").to_have_count(2)
    tab.press("2", "Escape")
    tab.answer("d")
    tab.settled("2 boxes")
    tab.page.click("#remove-class")
    tab(".chip").to_have_count(1)
    tab.press("u")
    tab(".chip").to_have_count(2)
    tab.press("s")
    tab("#saved-title").to_have_text("Saved")
    target = vocus.Target.load(tmp_path / "sunny-ball-sign.json")
    found = vocus.search(vocus.read_image(tmp_path / "1.png"), target, foci=2)
    assert found.label[np.argsort(found.peak[:, 0])].tolist() == ["sunny ball", "sign"]


def test_names_in_any_script_and_as_text(visit, taught, folder):
    tab = visit(taught)
    tab.page.locator("#class-name").focus()
    for name, file in [
        ("गेंद", "गेंद"),
        ("ลูกบอลสีน้ำเงิน", "ลูกบอลสีน้ำเงิน"),
        ("\u200fگل\u200cفروش <b>", "گل\u200cفروش--b"),
    ]:
        tab.page.keyboard.insert_text(name)
        tab.press("Enter", "s")
        tab("#target-path").to_have_text(str(folder / f"{file}.json"))
        assert vocus.Target.load(folder / f"{file}.json").label == name.lstrip("\u200f")
        tab.press("Escape")
        tab.page.click("#rename-class")
    assert tab.page.locator(".chip b").count() == 0


def test_yes_to_all_takes_the_class_that_the_question_shows(visit, taught):
    taught.change(lambda lesson: lesson.with_name(1, "ball").with_name(2, "sign"))
    tab = visit(taught, "1.png")
    tab.press("2")
    tab("#question").to_have_text("Is this the sign?")
    tab.answer("a")
    tab.saved()
    assert [one.class_id for one in taught.marks("1.png").boxes] == [2]


def test_a_reload_keeps_the_chosen_class(visit, taught):
    taught.change(lambda lesson: lesson.with_name(1, "ball").with_name(2, "sign"))
    tab = visit(taught, "1.png")
    tab.press("2")
    tab.page.reload()
    tab(".chip[aria-pressed=true] bdi").to_have_text("sign")


def test_many_classes_scroll_and_the_chosen_one_stays_in_view(visit, start, folder):
    session = start(folder)
    for number in range(1, 13):
        session.change(lambda lesson, number=number: lesson.with_name(number, f"kind {number}"))
    tab = visit(session)
    tab.press("9")
    tab(".chip[aria-pressed=true]").to_be_in_viewport(ratio=0.98)
    neighbor = tab.page.locator(".chip").nth(7)
    place = neighbor.bounding_box()
    neighbor.click()
    assert neighbor.bounding_box() == place
    tab(".chip:last-child").not_to_be_in_viewport()
    tab.page.mouse.wheel(0, 2000)
    tab(".chip:last-child").to_be_in_viewport(ratio=0.98)
    tab("#remove-class").to_be_in_viewport(ratio=1)


def test_a_finger_changes_the_class_of_a_question_on_a_tablet(visit, taught):
    taught.change(lambda lesson: lesson.with_name(1, "ball").with_name(2, "sign"))
    tab = visit(taught, "0.png", window=(820, 900))
    for _ in ("another picture", "the open one"):
        tab.page.mouse.wheel(0, 2000)  # the cards lie below the picture
        tab("#classes").not_to_be_in_viewport()
        tab.page.locator("[title='1.png']").tap()
        tab("#classes").to_be_in_viewport(ratio=1)
    tab("#name").to_have_text("1.png")
    tab("#hint").to_contain_text("A tap at the top changes its class")
    tab.page.get_by_role("button", name="sign").tap()
    tab("#question").to_have_text("Is this the sign?")


def test_the_page_tells_the_class_of_a_box_that_is_drawn_over_a_question(visit, taught, balls):
    taught.change(lambda lesson: lesson.with_name(1, "ball").with_name(2, "sign"))
    tab = visit(taught, "0.png")
    tab.press("2")
    tab.open("1.png")
    tab("#hint").to_contain_text("If the box is off, choose ball and draw over it")
    tab.press("1")
    tab("#hint").to_contain_text("If the box is off, draw your own over it")
    begin, end = tab.on_screen(*balls[1])
    tab.page.mouse.move(*begin)
    tab.page.mouse.down()
    tab.page.mouse.move(*end)
    tab("#draft text").to_have_text("ball")


def test_captions_lie_above_all_outlines_and_within_the_stage(visit, start, folder):
    session = start(folder)
    session.change(lambda lesson: lesson.with_name(1, "a class with a rather long name").with_name(2, "b"))
    session.mark("0.png", (0, 100, 12, 120), (300, 0, 320, 240), complete=True)
    tab = visit(session, "0.png", window=(500, 800))
    tab("#shapes ~ * text").to_have_count(2)
    for place in range(2):
        tab(f"#overlay text >> nth={place}").to_be_in_viewport(ratio=1)


def test_a_box_file_of_the_first_version_opens_whole(visit, start, tmp_path):
    for name in ("desk.jpg", "vocus-boxes.json"):
        shutil.copy(Path(__file__).parents[2] / "stored" / "v1" / name, tmp_path)
    tab = visit(start(tmp_path))
    tab(".chip bdi").to_have_text(["ball"])
    tab("#question").to_have_text("1 box, and no others")
    tab("#mirror").not_to_be_checked()
    assert tab.shape(".own") == pytest.approx((209, 111, 239, 141), abs=0.1)
    assert tab.shape(".rejected") == pytest.approx((10, 10, 40, 40), abs=0.1)
