import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import globox
import pytest

import vocus
from vocus.errors import FileError, InputError
from vocus.ui.catalog import Shot

BOX, OTHER = (10.25, 20, 50, 60.5), (100, 100, 140, 150)


def test_marks_survive_a_restart(start, folder):
    session = start(folder)
    assert not list(folder.glob("*vocus*"))
    session.change(lambda lesson: replace(lesson.with_name(4, " red  ball "), mirror=False, min_score=0.7))
    session.mark("0.png", BOX, class_id=4, complete=True)
    session.mark("1.png", reject=(OTHER,))
    again = start(folder)
    assert again.standing.lesson == session.standing.lesson
    assert (again.standing.lesson.classes[4], again.boxes("0.png")) == ("red ball", [BOX])


def test_a_file_of_version_1_is_carried_on(start, tmp_path):
    for name in ("desk.jpg", "vocus-boxes.json"):
        shutil.copy(Path(__file__).parents[1] / "stored" / "v1" / name, tmp_path)
    start(tmp_path).mark("desk.jpg", OTHER)
    again = start(tmp_path)
    assert again.boxes("desk.jpg") == [(209, 111, 239, 141), OTHER]
    assert (again.marks("desk.jpg").rejected, again.marks("desk.jpg").complete) == (((10, 10, 40, 40),), True)
    assert (again.taught().target.labels, again.standing.lesson.mirror) == (("ball",), False)


def test_another_reader_takes_it_as_coco(start, folder):
    start(folder).mark("0.png", BOX, complete=True)
    (image,) = globox.AnnotationSet.from_coco(folder / "vocus-boxes.json")
    assert (image.image_id, image.image_size) == ("0.png", (320, 240))
    assert [box.ltrb for box in image.boxes] == [BOX]


def test_undo_and_redo_reach_the_file(start, folder):
    session = start(folder)
    undone, shot = session.revert(session.mark("1.png", OTHER))
    assert (shot, start(folder).boxes("1.png")) == (Shot("1.png"), [])
    session.revert(undone)
    assert start(folder).boxes("1.png") == [OTHER]


def test_two_runs_at_once_keep_each_others_marks(start, folder):
    def reject_row(row):
        session = start(folder)
        for x in range(0, 300, 10):
            session.mark("0.png", reject=((x, 20 * row, x + 8, 20 * row + 8),))

    with ThreadPoolExecutor() as pool:
        list(pool.map(reject_row, range(2)))
    assert len(start(folder).marks("0.png").rejected) == 60


def test_marks_follow_a_photo_that_was_renamed_between_runs(start, folder):
    session = start(folder)
    session.mark("0.png", BOX)
    session.mark("1.png", OTHER)
    session.worker.wait()
    (folder / "sub").mkdir()
    (folder / "0.png").rename(folder / "sub" / "new.png")
    (folder / "1.png").unlink()
    later = start(folder)
    assert (later.boxes("sub/new.png"), later.standing.missing) == ([BOX], [Shot("1.png")])
    assert list(later.taught().marks) == [Shot("sub/new.png")]
    assert len(json.loads((folder / "vocus-boxes.json").read_text())["images"]) == 2
    with pytest.warns(UserWarning, match="missing"):
        assert [one.name for one in vocus.read_examples(folder / "vocus-boxes.json")] == ["sub/new.png"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"images": [], "annotations": []}', "not a file of boxes"),
        ('{"format": "vocus-boxes", "version": 1, "ima', "damaged"),
        ('{"format": "vocus-boxes", "version": 9}', "version 9"),
    ],
)
def test_a_foreign_file_is_left_alone(start, folder, content, cause):
    session = start(folder)
    (folder / "vocus-boxes.json").write_text(content)
    with pytest.raises(FileError, match=cause):
        session.mark("0.png", BOX)
    with pytest.raises(FileError, match="--boxes"):
        start(folder)
    assert (folder / "vocus-boxes.json").read_text() == content


def test_boxes_of_another_folder_are_refused(start, folder, tmp_path):
    start(folder, tmp_path / "boxes.json").mark("0.png", reject=(BOX,))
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


def test_a_name_that_labels_cannot_hold(start, folder):
    (folder / "0.png").rename(folder / "a\\b.png")
    with pytest.raises(InputError, match="Rename it"):
        start(folder).mark("a\\b.png", BOX)


def test_the_crowds_of_version_1_were_not_the_users(start, tmp_path):
    stored = Path(__file__).parents[1] / "stored" / "v1"
    shutil.copy(stored / "desk.jpg", tmp_path)
    content = json.loads((stored / "vocus-boxes.json").read_text())
    content["annotations"].append(
        content["annotations"][0] | {"id": 2, "bbox": [0, 0, 320, 99], "iscrowd": 1}
    )
    (tmp_path / "vocus-boxes.json").write_text(json.dumps(content))
    marks = start(tmp_path).marks("desk.jpg")
    assert (len(marks.boxes), marks.ignored) == (1, ())


def test_other_commands_know_what_is_unanswered(start, folder):
    session = start(folder)
    session.mark("0.png", BOX, reject=(OTHER,))
    session.mark("1.png", complete=True)
    examples = vocus.read_examples(folder / "vocus-boxes.json")
    assert [(one.partial, one.rejected.tolist()) for one in examples] == [(True, [list(OTHER)]), (False, [])]


def test_a_file_of_version_2_opens_whole(start, tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    shutil.copy(stored / "v1" / "desk.jpg", tmp_path / "renamed.jpg")  # found by its fingerprint
    shutil.copy(stored / "v2" / "vocus-boxes.json", tmp_path)
    session = start(tmp_path)
    lesson, marks = session.standing.lesson, session.marks("renamed.jpg")
    assert (lesson.classes, lesson.rotate, lesson.mirror) == ({1: "ball", 3: "toy"}, False, False)
    assert (lesson.min_score, marks.complete) == (0.75, False)
    assert marks.boxes == (((209, 111, 239, 141), 1), ((100, 150, 130, 180.5), 3))
    assert (marks.rejected, marks.ignored) == (((10, 10, 40, 40),), ((280, 0, 320, 50),))
