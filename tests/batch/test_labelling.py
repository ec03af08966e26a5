"""Written data sets, as vocus, supervision and pycocotools read them."""

from contextlib import closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import supervision as sv
from PIL import Image
from pycocotools.coco import COCO

import vocus
from tests.io.media import write_video
from vocus.batch.labelling import Labelling, save_still
from vocus.batch.run import Batch
from vocus.cli.main import run
from vocus.demo.rooms import room
from vocus.demo.scenes import scenes
from vocus.errors import FileError
from vocus.io.frames import Decoded, Frame
from vocus.labels.writing import DataSet

DESKS = scenes(8, shape=(240, 320), size=(30, 40), clutter=15)
LABEL = 'ボール <&> "no": #1'
NAMES = ["день 1/a.jpg", "day 2/a.jpg", "day 2/a.tif", "写真 & <1>.PNG", "classes.jpg"]


@pytest.fixture(scope="module")
def target():
    return replace(vocus.learn(DESKS[:3], method="appearance"), labels=(LABEL,))


@pytest.fixture
def photos(tmp_path, monkeypatch):
    """Five desks, of which the first two are stored turned, and an empty picture."""
    monkeypatch.chdir(tmp_path)
    for name, desk, turns in zip(NAMES, DESKS[3:], (1, 2, 0, 0, 0), strict=True):
        exif, path = Image.Exif(), Path("photos", name)
        exif[0x0112] = (1, 6, 3)[turns]
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.rot90(desk.image, turns)).save(path, exif=exif)
    Image.new("RGB", (320, 240), "gray").save("photos/empty.png")
    return Path("photos")


def by_supervision(format):
    if format == "yolo":
        return sv.DetectionDataset.from_yolo("set/images", "set/labels", "set/data.yaml")
    if format == "coco":
        return sv.DetectionDataset.from_coco("set/images", "set/annotations.json")
    return sv.DetectionDataset.from_pascal_voc("set/JPEGImages", "set/Annotations")


@pytest.mark.parametrize("format", ["yolo", "coco", "voc"])
def test_every_reader_gets_the_boxes_that_were_found(photos, target, format):
    written = vocus.label_all(photos, target, "set", format=format)
    assert (written.images, written.totals) == (6, {LABEL: 5})
    notes = []
    examples, peer = vocus.read_examples("set", warn=notes.append), by_supervision(format)
    assert (len(examples), len(peer), peer.classes, notes) == (6, 6, [LABEL], [])
    by_name = {Path(file).name: found.xyxy for file, found in peer.annotations.items()}
    originals = [vocus.read_image(file) for file in photos.rglob("*.*")]
    for example in examples:
        stored = np.asarray(Image.open(Path("set", example.name)), int)  # as a tool that ignores EXIF sees it
        original = min(originals, key=lambda image: abs(image - stored).mean())
        assert abs(original - stored).mean() < 3
        found = vocus.Finder(target, min_score="auto").find(original).xyxy.clip(0, [320, 240] * 2)
        np.testing.assert_allclose(example.boxes, found, atol=0.505)
        np.testing.assert_allclose(by_name[Path(example.name).name], found, atol=0.505)
        assert example.label == LABEL
    marked = {"yolo": "data.yaml", "coco": "annotations.json", "voc": "Annotations/empty.xml"}[format]
    assert b"Model-labelled" in Path("set", marked).read_bytes()
    assert run(["learn", "set", "--method", "appearance", "-o", "again.json"]) == 0


def test_a_stopped_run_leaves_a_valid_data_set(photos, target):
    labelling = Labelling([photos], vocus.Finder(target, min_score="auto"), Batch(), "set", "coco", 0)
    with closing(labelling.results()) as results:
        first = next(results)
    loaded = COCO("set/annotations.json")
    x, y, width, height = loaded.anns[1]["bbox"]
    np.testing.assert_allclose([[x, y, x + width, y + height]], first.regions.xyxy, atol=0.02)
    assert (len(loaded.imgs), loaded.cats[1]["name"]) == (1, LABEL)


@pytest.mark.parametrize(("every", "frames"), [(0, [0, 5, 6, 30]), (0.5, [0, 13, 30])])
def test_frames_are_thinned_so_that_they_differ(target, tmp_path, every, frames):
    pytest.importorskip("av")
    shown = [3] * 5 + [4] + [5] * 24 + [6] * 20
    noise = np.random.default_rng(0).integers(-4, 5, (len(shown), 240, 320, 1))
    pictures = [
        (DESKS[at].image + grain).clip(0, 255).astype(np.uint8)
        for at, grain in zip(shown, noise, strict=True)
    ]
    vocus.label_all(write_video(str(tmp_path / "a.mp4"), pictures), target, tmp_path / "set", every=every)
    examples = vocus.read_examples(tmp_path / "set")
    assert [one.name for one in examples] == [f"images/a_frame{frame:06}.jpg" for frame in frames]
    for example, frame in zip(examples, frames, strict=True):
        np.testing.assert_allclose(example.boxes, DESKS[shown[frame]].boxes, atol=5)


def test_a_scan_becomes_a_picture_that_leads_back_to_it(tmp_path):
    made = room(0, step=0.8)
    np.column_stack([made.scan.points, made.scan.reflectance]).tofile(tmp_path / "room.bin")
    chair = vocus.learn(made.example("chair"), method="appearance")
    for force in (False, True):  # the second picture is written elsewhere, and moved
        vocus.label_all(tmp_path / "room.bin", chair, tmp_path / "set", min_score=-9, foci=1, force=force)
    (example,) = vocus.read_examples(tmp_path / "set")
    assert np.array_equal(example.image.points, made.scan.points)
    np.testing.assert_allclose(example.boxes, vocus.search(example.image, chair, foci=1).xyxy, atol=0.02)


def test_force_replaces_an_earlier_data_set_and_nothing_else(photos, target):
    vocus.label_all(photos, target, "photos/set")
    with pytest.raises(FileError, match="already exists"):
        vocus.label_all(photos, target, "photos/set")
    with pytest.raises(FileError, match="input"):
        vocus.label_all("photos/set/images", target, "photos/set", force=True)
    with pytest.raises(FileError, match="holds the input"):
        vocus.label_all("photos/set/images/*.jpg", target, "photos/set", force=True)
    assert vocus.label_all(photos, target, "photos/set", format="voc", force=True).images == 6
    assert not Path("photos/set/images").exists()
    Path("photos/set/JPEGImages/empty.json").write_text("corrections")
    for folder in ("photos/set", "photos/day 2"):
        with pytest.raises(FileError, match="did not write"):
            vocus.label_all(photos, target, folder, force=True)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.mark.parametrize("format", ["yolo", "coco", "voc"])
def test_a_forced_run_that_fails_or_is_stopped_keeps_the_earlier_set(photos, target, format, capsys):
    vocus.label_all(photos, target, "set")
    Path("set/labels/empty.txt").write_text("0 0.5 0.5 0.1 0.1\n")  # a correction
    earlier = contents("set")
    target.save("ball.json")
    Path("photos/zz.jpg").write_text("no picture")
    for source in ("photos/zz.jpg", "missing.jpg"):
        assert run(["label", source, "-t", "ball.json", "-o", "set", "--format", format, "--force"]) != 0
        assert contents("set") == earlier
    assert "is unchanged" in capsys.readouterr().err

    def stop(error):
        raise error

    with pytest.raises(FileError, match="zz"):
        vocus.label_all(photos, target, "set", format=format, force=True, on_error=stop)
    assert contents("set") == earlier
    labelling = Labelling([photos], vocus.Finder(target), Batch(force=True), "set", format, 0)
    with closing(labelling.results()) as results:
        next(results)
        assert earlier.items() < contents("set").items()  # so a killed run would lose nothing either
    assert contents("set") == earlier


def test_stopping_a_camera_keeps_its_frames_since_they_cannot_be_read_again(photos, target, monkeypatch):
    vocus.label_all(photos, target, "set")
    frames = (Frame("camera:0", index, index, lambda: Decoded(DESKS[3].image)) for index in count())
    monkeypatch.setattr("vocus.batch.job.read_frames", lambda *_, **__: frames)
    labelling = Labelling(["camera:0"], vocus.Finder(target), Batch(force=True, threads=1), "set", "yolo", 0)
    with closing(labelling.results()) as results:
        next(results)
    assert [one.name for one in vocus.read_examples("set")] == ["images/camera_frame000000.jpg"]


def test_a_finished_run_leaves_no_trace_of_the_earlier_set_or_of_a_killed_run(photos, target):
    vocus.label_all(photos, target, "set", format="voc")
    killed = DataSet("set", "coco", ["ball"], force=True)
    killed.begin(["a"])
    (killed.image_folder / "a.jpg").write_text("half a picture")
    vocus.label_all("photos/day 2", target, "set", force=True)
    replaced = contents("set")
    Path("set").rename("other")
    vocus.label_all("photos/day 2", target, "set")
    assert replaced == contents("set")


def test_a_photo_that_goes_after_its_search_is_skipped(photos, target, monkeypatch):
    def save_too_late(source, stem):
        if source.location.endswith("empty.png"):
            Path(source.location).unlink()
        return save_still(source, stem)

    monkeypatch.setattr("vocus.batch.labelling.save_still", save_too_late)
    with pytest.warns(UserWarning, match=r"skipped.*empty\.png"):
        assert vocus.label_all(photos, target, "set").images == 5
    assert len(vocus.read_examples("set")) == 5


def test_the_command_skips_a_damaged_photo(photos, target, capsys):
    target.save("ball.json")
    Path("photos/broken.jpg").write_text("no picture")
    assert run(["label", "photos/broken.jpg", "-t", "ball.json", "-o", "set"]) == 1
    assert run(["label", "photos", "-t", "ball.json", "-o", "set"]) == 3
    assert capsys.readouterr().out == f"{LABEL}: 5 boxes\n"
    assert len(vocus.read_examples("set")) == 6
