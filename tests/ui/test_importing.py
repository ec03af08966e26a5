import json
import zipfile

import numpy as np
import pytest

from vocus.core.regions import Regions
from vocus.errors import FileError, VocusError
from vocus.labels.writing import DataSet

pytest.importorskip("filelock")

from vocus.ui.exporting import zipped_labels
from vocus.ui.importing import import_labels, import_sent

BOX, OTHER = (10, 20, 50, 60), (100, 100, 140, 150)


def coco(path, *files):
    images = [{"id": n, "file_name": file, "width": 320, "height": 240} for n, file in enumerate(files)]
    objects = [
        {"id": 1, "image_id": 0, "category_id": 5, "bbox": [10, 20, 40, 40]},
        {"id": 2, "image_id": 0, "category_id": 9, "bbox": [100, 100, 40, 50]},
        {"id": 3, "image_id": 1, "category_id": 9, "bbox": [0, 0, 90, 90], "iscrowd": 1},
    ]
    categories = [{"id": 5, "name": "cup"}, {"id": 9, "name": "pen"}]
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"images": images, "annotations": objects, "categories": categories}))
    return path


def test_classes_crowds_and_empty_pictures_come_along(start, folder, tmp_path):
    session, labels = start(folder), coco(tmp_path / "far" / "a.json", "0.png", "1.png", "2.png", "gone.png")
    with session.learning_held():
        assert import_labels(session, labels)[:2] == (3, 0)
        assert session.standing.lesson.classes == {1: "cup", 2: "pen"}
        assert session.marks("0.png").boxes == ((BOX, 1), (OTHER, 2))
        assert (session.marks("1.png").ignored, session.marks("2.png").complete) == (((0, 0, 90, 90),), True)
        assert "gone.png" in session.notes[0]

        session.mark("0.png", remove=(OTHER,))
        assert import_labels(session, labels) == (0, 3, None)
        assert session.boxes("0.png") == [BOX]


def test_labels_of_other_pictures_are_refused(start, folder, tmp_path):
    with pytest.raises(FileError, match="none of its"):
        import_labels(start(folder), coco(tmp_path / "a.json", "x.png", "y.png"))


@pytest.mark.parametrize("format", ["yolo", "coco", "voc"])
def test_a_downloaded_set_opens_again(start, folder, tmp_path, format):
    session = start(folder)
    import_labels(session, coco(folder / "a.json", "0.png", "1.png"))
    (tmp_path / "draft").mkdir()
    zipfile.ZipFile(zipped_labels(session, format, True, tmp_path / "draft")).extractall(tmp_path / "set")
    again = start(tmp_path / "set")
    assert import_labels(again, tmp_path / "set").taken == 2
    first = again.standing.shots[0].file
    assert np.array(again.boxes(first)) == pytest.approx(np.array([BOX, OTHER]), abs=0.25)
    assert list(again.standing.lesson.classes.values()) == ["cup", "pen"]


def test_labels_of_video_frames(start, tmp_path, film):
    film(tmp_path / "clip.mp4", 6)
    (tmp_path / "clip.txt").write_text("1,1,11,21,40,40,1,-1,-1,-1\n4,1,101,101,40,50,1,-1,-1,-1\n")
    session = start(tmp_path)
    import_labels(session, tmp_path / "clip.txt")
    assert session.boxes("clip.mp4", 3) == [pytest.approx(OTHER, abs=1)]


@pytest.mark.parametrize("format", ["yolo", "coco", "voc"])
def test_a_set_from_the_browser_needs_none_of_its_pictures(format, start, folder, tmp_path):
    with DataSet(tmp_path / "set", format, ["cup", "pen"]) as data:
        data.begin([data.new_stem("3")])
        (data.image_folder / "3.png").write_bytes((folder / "3.png").read_bytes())
        data.add("3.png", (240, 320), Regions([BOX, OTHER], label=["pen", "cup"]))
    paths = [path for path in data.folder.rglob("*.*") if path.suffix != ".png"]
    session = start(folder)
    with session.learning_held():
        sent = import_sent(session, {one.relative_to(tmp_path).as_posix(): one.read_bytes() for one in paths})
        names, marks = session.standing.lesson.classes, session.marks("3.png")
        assert {names[one.class_id]: one.box for one in marks.boxes} == {"pen": BOX, "cup": OTHER}
        session.revert(sent.change)
        assert (session.standing.lesson.marks, session.notes) == ({}, [])


@pytest.mark.parametrize(
    "name", ["../a.json", "b/../../a.json", "/a.json", "c:a.json", "..\\a.json", "", "."]
)
def test_a_sent_name_leads_nowhere_else(name, start, folder):
    with pytest.raises(VocusError, match="name that cannot be used"):
        import_sent(start(folder), {name: b"{}"})


def test_messages_name_a_sent_file_as_the_user_knows_it(start, folder, tmp_path):
    session = start(folder)
    with pytest.raises(VocusError, match=r"^bad\.json, line 1"):
        import_sent(session, {"bad.json": b"{"})
    with session.learning_held():
        import_sent(session, {"a.json": coco(tmp_path / "a.json", "0.png", "1.png", "gone.png").read_bytes()})
    assert session.notes[0].startswith("a.json: ")
