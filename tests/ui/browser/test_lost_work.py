import errno
import os
from pathlib import Path

import pytest

from vocus.io.images import write_image

BOX, OTHER = (20, 20, 60, 60), (200, 150, 240, 190)


def test_a_tab_undoes_its_own_box_and_erases_no_name(visit, start, folder):
    session = start(folder)
    mine, other = visit(session, "0.png"), visit(session, "0.png")
    mine.drag(*BOX)
    mine.saved()
    other.drag(*OTHER)
    other.saved()
    mine.page.route("**/api/state*", lambda route: None)  # from here on it is behind
    other.page.locator("#class-name").press_sequentially("cup\n")
    other.saved()
    mine.press("u", "r")
    mine.page.uncheck("#mirror")
    mine.saved()
    lesson = session.standing.lesson
    assert (session.boxes("0.png"), lesson.classes, lesson.mirror) == (
        [pytest.approx(OTHER, abs=0.6)],
        {1: "cup"},
        False,
    )


def test_two_runs_on_one_file_keep_both_boxes(visit, start, folder):
    first, second = visit(start(folder), "0.png"), visit(start(folder), "0.png")
    second.page.route("**/api/state*", lambda route: None)  # so its run has no cause to look at the file
    for tab, box in [(first, BOX), (second, OTHER)]:
        tab.drag(*box)
        tab.saved()
    first("#shapes .own").to_have_count(2)
    assert start(folder).boxes("0.png") == [pytest.approx(box, abs=0.6) for box in (BOX, OTHER)]


def test_a_name_without_enter_is_kept(visit, start, folder):
    session = start(folder)
    tab = visit(session)
    tab.page.locator("#class-name").press_sequentially("cup")
    tab.drag(*BOX)
    tab.answer("d")
    tab.saved()
    assert (session.standing.lesson.classes, session.marks("0.png").complete) == ({1: "cup"}, True)
    tab.page.click("#rename-class")
    tab.page.keyboard.type("mug")
    tab.page.reload()
    tab(".chip bdi").to_have_text("mug")


def test_a_box_outlasts_a_stopped_server(visit, start, folder):
    tab = visit(start(folder))
    tab.server.end()
    tab("#problem").to_contain_text("All your changes are saved")
    tab.drag(*OTHER)
    tab("#problem").to_contain_text("1 change is not saved")
    tab("#shapes .own").to_have_count(1)
    later = start(folder)
    tab.page.fill("#new-address", visit(later).server.address)
    tab("#status").to_contain_text("1 box")
    assert later.boxes("0.png") == [pytest.approx(OTHER, abs=0.6)]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS], ids=["full disk", "read-only folder"])
def test_a_box_waits_until_the_disk_takes_it(visit, start, folder, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    session = start(folder)
    tab = visit(session)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", refuse)
        tab.drag(*BOX)
        tab("#problem").to_contain_text(f"({os.strerror(code)}). 1 change is not saved")
        tab("#shapes .own").to_have_count(1)
        assert not session.store.file.path.exists()
    tab("#problem").to_be_hidden()
    assert start(folder).boxes("0.png") == [pytest.approx(BOX, abs=0.6)]


def test_renamed_removed_and_changed_photos(visit, taught, folder, desks, balls, tmp_path):
    tab = visit(taught, "1.png")
    (folder / "0.png").rename(folder / "first.png")
    tab("[title='first.png'] .badge").to_have_text("1 ✓")
    (folder / "first.png").rename(tmp_path / "away.png")
    tab("#notices").to_contain_text("no longer in the folder: first.png")
    (tmp_path / "away.png").rename(folder / "first.png")
    tab("#notices").to_be_empty()
    tab.settled("1 box")

    tab.open("first.png")
    address = tab.page.get_attribute("#photo", "src")
    write_image(folder / "first.png", desks[1].image)
    tab("#question").to_have_text("This file has changed since it was marked")
    tab("#status").to_contain_text("no boxes yet")
    assert tab.page.get_attribute("#photo", "src") != address
    tab.page.click("#keep")
    tab.settled("1 box")
