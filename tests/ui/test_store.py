import json

import globox
import pytest

from vocus.errors import FileError, InputError
from vocus.ui.boxes_file import Options
from vocus.ui.catalog import Shot

FIRST, SECOND = Shot("0.png"), Shot("1.png")
BOX, OTHER = (10.25, 20, 50, 60.5), (100, 100, 140, 150)


def test_marks_survive_a_restart(start, folder):
    session = start(folder)
    assert not (folder / "vocus-boxes.json").exists()
    session.edit(FIRST, add=BOX, complete=True)
    session.edit(SECOND, reject=OTHER)
    session.configure(Options(" red  ball ", mirror=False))
    again = start(folder).store.lesson
    assert again == session.store.lesson
    assert (again.options.label, again.marks[FIRST].boxes, again.marks[SECOND].rejected) == (
        "red ball",
        (BOX,),
        (OTHER,),
    )


def test_another_reader_takes_it_as_coco(start, folder):
    start(folder).edit(FIRST, add=BOX, complete=True)
    (image,) = globox.AnnotationSet.from_coco(folder / "vocus-boxes.json")
    assert (image.image_id, image.image_size, [box.ltrb for box in image.boxes]) == (
        "0.png",
        (320, 240),
        [BOX],
    )


def test_undo_and_redo_reach_the_file(start, folder):
    session = start(folder)
    session.edit(FIRST, add=BOX)
    session.edit(SECOND, add=OTHER)
    assert session.step(back=True) == SECOND
    assert list(start(folder).marked()) == [FIRST]
    assert session.step(back=False) == SECOND
    assert session.step(back=False) is None
    assert list(start(folder).marked()) == [FIRST, SECOND]


def test_two_sessions_keep_each_others_boxes(start, folder):
    one, other = start(folder), start(folder)
    one.edit(FIRST, add=BOX)
    one.survey.wait()
    other.edit(FIRST, add=OTHER)
    one.refresh()
    assert one.marked()[FIRST].boxes == other.marked()[FIRST].boxes == (BOX, OTHER)


def test_marks_of_a_missing_photo_are_kept(start, folder):
    session = start(folder)
    session.edit(FIRST, add=BOX)
    session.survey.wait()
    (folder / "0.png").unlink()
    session = start(folder)
    session.edit(SECOND, add=OTHER)
    assert len(session.taught().examples) == 1
    assert len(json.loads((folder / "vocus-boxes.json").read_text())["images"]) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"images": [], "annotations": []}', "not a file of boxes"),
        ('{"format": "vocus-boxes", "version": 1, "ima', "damaged"),
        ('{"format": "vocus-boxes", "version": 2}', "version 2"),
    ],
)
def test_a_foreign_file_is_left_alone(start, folder, content, cause):
    session = start(folder)
    (folder / "vocus-boxes.json").write_text(content)
    with pytest.raises(FileError, match=cause):
        session.edit(FIRST, add=BOX)
    with pytest.raises(FileError, match="--boxes"):
        start(folder)
    assert (folder / "vocus-boxes.json").read_text() == content


def test_boxes_of_another_folder_are_refused(start, folder, tmp_path):
    start(folder, tmp_path / "boxes.json").edit(FIRST, add=BOX)
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "0.png").touch()
    with pytest.raises(FileError, match="another folder"):
        start(tmp_path / "other", tmp_path / "boxes.json")


def test_the_boxes_need_a_name_that_learn_reads(start, folder, tmp_path):
    with pytest.raises(InputError, match=r"ends in \.json"):
        start(folder, tmp_path / "boxes")


def test_nothing_is_written_through_a_link(start, folder, tmp_path):
    (folder / "vocus-boxes.json").symlink_to(tmp_path / "elsewhere.json")
    with pytest.raises(FileError, match="link"):
        start(folder)


def test_a_failed_write_changes_nothing(start, folder, monkeypatch):
    def full(path, content):
        raise FileError("no space left")

    session = start(folder)
    monkeypatch.setattr("vocus.ui.store.write_atomically", full)
    with pytest.raises(FileError, match="no space"):
        session.edit(FIRST, add=BOX)
    assert not session.marked()
    assert not session.store.undoable


def test_a_name_that_labels_cannot_hold(start, folder):
    (folder / "0.png").rename(folder / "a\\b.png")
    with pytest.raises(InputError, match="Rename it"):
        start(folder).edit(Shot("a\\b.png"), add=BOX)
