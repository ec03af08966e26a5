import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus.core.regions import Regions
from vocus.errors import FileError, VocusError
from vocus.io.images import write_image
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


@pytest.fixture
def download(tmp_path):
    """The folder of a session's unpacked label set."""

    def call(session, format, only_complete=False):
        place = Path(tempfile.mkdtemp(dir=tmp_path))
        zipfile.ZipFile(zipped_labels(session, format, only_complete, place)).extractall(place / "set")
        return place / "set"

    return call


def test_classes_crowds_and_empty_pictures_come_along(start, folder, tmp_path):
    session, labels = start(folder), coco(tmp_path / "far" / "a.json", "0.png", "1.png", "2.png", "gone.png")
    with session.learning_held():
        imported = import_labels(session, labels)
        assert imported[:2] == (3, 0)
        assert session.standing.lesson.classes == {1: "cup", 2: "pen"}
        assert session.marks("0.png").boxes == ((BOX, 1), (OTHER, 2))
        assert (session.marks("1.png").ignored, session.marks("2.png").complete) == (((0, 0, 90, 90),), True)
        assert "gone.png" in imported.notes[0]

        session.mark("0.png", remove=(OTHER,))
        assert import_labels(session, labels)[:3] == (0, 3, None)
        assert session.boxes("0.png") == [BOX]


def test_labels_of_other_pictures_are_refused(start, folder, tmp_path):
    with pytest.raises(FileError, match="none of its"):
        import_labels(start(folder), coco(tmp_path / "a.json", "x.png", "y.png"))


@pytest.mark.parametrize("format", ["yolo", "coco", "voc"])
def test_a_downloaded_set_opens_again(start, folder, download, format):
    session = start(folder)
    import_labels(session, coco(folder / "a.json", "0.png", "1.png"))
    place = download(start(folder), format, only_complete=True)  # after a restart
    again = start(place)
    assert import_labels(again, place).taken == 2
    first = again.standing.shots[0].file
    assert np.array(again.boxes(first)) == pytest.approx(np.array([BOX, OTHER]), abs=0.25)
    assert list(again.standing.lesson.classes.values()) == ["cup", "pen"]
    crowds = again.standing.lesson.marks[again.standing.shots[1]].classed_ignored([1, 2])
    assert crowds == ([] if format == "yolo" else [((0, 0, 90, 90), 2)])


def test_a_yolo_set_keeps_its_class_numbers_and_file_names(start, desks, tmp_path, download):
    write_image(tmp_path / "in" / "images" / "x.png", desks[0].image)
    (tmp_path / "in" / "labels").mkdir()
    (tmp_path / "in" / "labels" / "x.txt").write_text("3 0.25 0.25 0.125 0.25\n1 0.5 0.5 0.125 0.25\n")
    (tmp_path / "in" / "data.yaml").write_text("train: images\nnames: [unused, a, z, A]\n")
    session = start(tmp_path / "in")
    with session.learning_held():  # where all pictures are done, a download needs no target
        import_labels(session, tmp_path / "in")
        place = download(session, "yolo")
    assert np.array_equal(*(np.loadtxt(one / "labels" / "x.txt") for one in (place, tmp_path / "in")))
    assert vocus.read_examples(place, all_labels=True)[0].regions.label.tolist() == ["A", "a"]


@pytest.mark.parametrize("only_complete", [False, True])
def test_a_deleted_box_stays_deleted(start, folder, balls, tmp_path, download, only_complete):
    rows = (f"{n}.png,{','.join(map(str, box))}\n" for n, box in enumerate(balls[:3]))
    (labels := tmp_path / "a.csv").write_text("image,xmin,ymin,xmax,ymax\n" + "".join(rows))
    import_labels(start(folder), labels)
    session = start(folder)
    session.mark("1.png", remove=tuple(session.boxes("1.png")))
    assert import_labels(session, labels).taken == 0  # as a restart with --labels does
    examples = vocus.read_examples(download(session, "coco", only_complete))
    assert [len(one.boxes) for one in examples[:3]] == [1, 0, 1]


def test_a_large_raster_comes_and_goes_whole(start, tmp_path, desks, download, monkeypatch):
    pytest.importorskip("rasterio")
    monkeypatch.setattr("vocus.labels.chips.WHOLE_PIXELS", 100**2)
    monkeypatch.setattr("vocus.labels.chips._CHIP_SIDE", 100)
    for name in ("a.tif", "b.tif"):
        write_image(tmp_path / "in" / name, desks[0].image)
        (tmp_path / "in" / name).with_suffix(".tfw").write_text("1\n0\n0\n-1\n0\n0\n")  # puts it on a map
    labels, session = coco(tmp_path / "a.json", "a.tif", "b.tif"), start(tmp_path / "in")
    assert " at " in vocus.read_examples(labels, all_labels=True, images=tmp_path / "in")[0].name
    with session.learning_held():
        monkeypatch.setattr("vocus.ui.importing.MAX_PIXELS", 100**2)
        assert "megapixels are left out: a.tif, b.tif" in import_labels(session, labels).notes[0]
        monkeypatch.setattr("vocus.ui.importing.MAX_PIXELS", 1000**2)
        assert import_labels(session, labels).notes == []
        first, second = vocus.read_examples(download(session, "coco"), all_labels=True)
    assert (first.boxes.tolist(), second.ignore.tolist()) == ([list(BOX), list(OTHER)], [[0, 0, 90, 90]])


def test_labels_that_are_not_taken_over_are_named(start, folder, tmp_path):
    (labels := tmp_path / "a.csv").write_text(
        "image,xmin,ymin,xmax,ymax\n0.png,1,1,9,9\n1.png,319.5,1,330,9\n"
    )
    session = start(folder)
    with session.learning_held():
        session.mark("0.png", BOX)
        thin, marked = import_labels(session, labels).notes
    assert thin.endswith("less than a pixel lies in the picture are left out: 1.png.")
    assert marked.endswith("marked already are left out: 0.png.")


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
