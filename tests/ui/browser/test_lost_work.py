import errno
import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from vocus.errors import FileError
from vocus.io.images import write_image

BOX, OTHER = (20, 20, 60, 60), (200, 150, 240, 190)
PIXELS = """async () => {
    const photo = document.getElementById("photo"), canvas = document.createElement("canvas");
    await photo.decode();
    canvas.getContext("2d").drawImage(photo, 0, 0);
    return canvas.toDataURL();
}"""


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


@contextmanager
def failing_disk(code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "write_bytes", refuse)
        yield


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS], ids=["full disk", "read-only folder"])
def test_a_box_waits_until_the_disk_takes_it(visit, start, folder, code):
    session = start(folder)
    tab = visit(session)
    with failing_disk(code):
        tab.drag(*BOX)
        tab("#problem").to_contain_text(f"({os.strerror(code)}). 1 change is not saved")
        tab("#shapes .own").to_have_count(1)
        assert not session.store.file.path.exists()
    tab("#problem").to_be_hidden()
    assert start(folder).boxes("0.png") == [pytest.approx(BOX, abs=0.6)]


def test_a_full_disk_leaves_the_saved_target_as_it_is(visit, taught, folder, balls):
    tab = visit(taught)
    tab.press("s")
    tab("#saved-title").to_have_text("Saved")
    tab.press("Escape")
    saved = (folder / "target.json").read_bytes()
    taught.mark("1.png", balls[1])
    tab.settled("2 boxes")
    with failing_disk(errno.ENOSPC):
        tab.press("s")
        tab("#toast").to_contain_text(os.strerror(errno.ENOSPC))
    tab("#save-words").to_have_text("Target out of date")
    assert (folder / "target.json").read_bytes() == saved


def test_a_read_only_folder_is_taught_with_its_boxes_elsewhere(visit, start, folder, tmp_path, monkeypatch):
    def access(path, mode, real=os.access, **options):  # permissions would not bind root
        return not (mode & os.W_OK and Path(path) == folder) and real(path, mode, **options)

    monkeypatch.setattr(os, "access", access)
    files = set(folder.iterdir())
    tab = visit(start(folder, tmp_path / "mine" / "boxes.json"))
    tab.drag(*BOX)
    tab.press("s")
    tab("#target-path").to_have_text(str(tmp_path / "mine" / "target.json"))
    assert set(folder.iterdir()) == files


def test_a_failure_is_not_shown_while_learning_tries_again(visit, start, folder, balls, monkeypatch):
    def fail(_):
        raise FileError("0.png is no longer in the folder. Put it back.")

    session = start(folder)
    with monkeypatch.context() as patch:
        patch.setattr(session.teacher, "teach", fail)
        session.mark("0.png", balls[0])
        tab = visit(session)
        tab("#problem").to_contain_text("Put it back")
    with session.learning_held():
        (folder / "0.png").rename(folder / "first.png")
        tab("#problem").to_be_hidden()
    tab.settled("1 box")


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
    shown = tab.page.evaluate(PIXELS)
    write_image(folder / "first.png", desks[1].image)
    tab("#question").to_have_text("This file has changed since it was marked")
    tab("#status").to_contain_text("no boxes yet")
    assert tab.page.evaluate(PIXELS) != shown
    tab.page.click("#keep")
    tab.settled("1 box")
