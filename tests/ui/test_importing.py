import json
import zipfile

import numpy as np
import pytest

from vocus.errors import FileError

pytest.importorskip("filelock")

from vocus.ui.exporting import zipped_labels
from vocus.ui.importing import import_labels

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
        assert import_labels(session, labels) == 3
        assert session.standing.lesson.classes == {1: "cup", 2: "pen"}
        assert session.marks("0.png").boxes == ((BOX, 1), (OTHER, 2))
        assert (session.marks("1.png").ignored, session.marks("2.png").complete) == (((0, 0, 90, 90),), True)
        assert "gone.png" in session.notes[0]

        session.mark("0.png", remove=(OTHER,))
        assert import_labels(session, labels) == 0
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
    assert import_labels(again, tmp_path / "set") == 2
    first = again.standing.shots[0].file
    assert np.array(again.boxes(first)) == pytest.approx(np.array([BOX, OTHER]), abs=0.25)
    assert list(again.standing.lesson.classes.values()) == ["cup", "pen"]


def test_labels_of_video_frames(start, tmp_path, film):
    film(tmp_path / "clip.mp4", 6)
    (tmp_path / "clip.txt").write_text("1,1,11,21,40,40,1,-1,-1,-1\n4,1,101,101,40,50,1,-1,-1,-1\n")
    session = start(tmp_path)
    import_labels(session, tmp_path / "clip.txt")
    assert session.boxes("clip.mp4", 3) == [pytest.approx(OTHER, abs=1)]
