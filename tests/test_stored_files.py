"""Files that earlier versions wrote must keep loading and working.

They were made from `vocus.demo`'s scenes and rooms. Never make them again: if a test here fails, users'
files have broken too. A changed format gets a new version, a migration, and a new folder beside v1.
"""

import json
import shutil
from pathlib import Path

import pytest

import vocus
from vocus.core.boxes import contains, iou
from vocus.demo.rooms import room
from vocus.io.clouds import read_labelled
from vocus.io.journal import results_file
from vocus.io.results import JsonLines, Result
from vocus.ui.boxes_file import BoxesFile, Options

V1 = Path(__file__).parent / "stored" / "v1"
BALL = vocus.Regions([209, 111, 239, 141]).xyxy  # in desk.jpg, which taught none of the models


@pytest.fixture(scope="module")
def desk():
    return vocus.read_image(V1 / "desk.jpg")


@pytest.mark.parametrize("name", ["target-appearance.json", "target-rotating.json"])
def test_an_appearance_target_finds_the_ball_alone(name, desk):
    target = vocus.Target.load(V1 / name)
    found = vocus.search(desk, target, foci=None, min_score=target.min_score)
    assert found.label.tolist() == ["ball"]
    assert iou(found.xyxy, BALL) > 0.7
    assert found.score[0] == pytest.approx(1, abs=0.2)


def test_a_paper_target_points_at_the_ball(desk):
    target = vocus.Target.load(V1 / "target-paper.json")
    assert (target.method_name, len(target.method.weights), target.steps[0].kept) == ("paper", 13, True)
    assert contains(BALL, vocus.search(desk, target, foci=1).peak).tolist() == [[True]]


def test_a_cascade_keeps_its_additions_and_finds_the_ball(desk):
    cascade = vocus.load_classifier(V1 / "cascade.xml")
    assert (cascade.label, cascade.edge_threshold) == ("ball", 100)
    assert (cascade.settings.min_neighbors, cascade.settings.min_size) == (4, (20, 20))
    assert iou(cascade.detect(desk).xyxy[0:1], BALL) > 0.6


def test_cascades_for_scans_find_the_chair():
    chairs, new = vocus.load_classifier(V1 / "agreement.json"), room(20, crates=2)
    assert chairs.meters == pytest.approx((0.62, 1.06), abs=0.01)
    found = chairs.detect(new.scan)[:1]
    assert found.label.tolist() == ["chair"]
    assert iou(found.xyxy, new.example("chair").boxes) > 0.5


def test_a_verifier_tells_the_ball_from_the_desk(desk):
    verifier = vocus.load_classifier(V1 / "verifier.json")
    assert verifier.target == vocus.Target.load(V1 / "target-paper.json")
    pytest.importorskip("transformers")
    places = vocus.Regions([[10, 10, 40, 40], *BALL, [100, 150, 130, 180]])
    assert verifier.classify(vocus.Scene(desk), places).xyxy.tolist() == BALL.tolist()


def test_a_rendered_picture_gives_its_scan_in_the_same_view():
    scan = read_labelled(V1 / "room.range.png")
    assert scan.options.max_range == 30
    stored = vocus.read_image(V1 / "room.range.png")[..., 0]
    assert abs(scan.to_scene().planes["range"] - stored.astype(int)).mean() < 1


def test_the_pages_boxes_open_in_the_page_and_as_labels():
    path = V1 / "vocus-boxes.json"
    lesson = BoxesFile(path, str(V1)).decode(path.read_bytes())
    (marks,) = lesson.marks.values()
    assert lesson.options == Options("ball", rotate=False, mirror=False)
    assert (marks.rejected, marks.complete) == (((10, 10, 40, 40),), True)
    (example,) = vocus.read_examples(path)
    assert example.boxes.tolist() == list(map(list, marks.boxes)) == BALL.tolist()


def test_results_resume_from_their_journal(tmp_path, monkeypatch):
    for name in ("results.jsonl", ".results.jsonl.journal"):
        shutil.copy(V1 / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    path = Path("results.jsonl")
    with results_file(path, JsonLines(), options="digest", resume=True) as results:
        assert results.next_frame("desk.jpg") == 1
        results.write(Result("desk.jpg", 1, vocus.Regions(BALL, label="ball")))
    old, new = map(json.loads, path.read_text().splitlines())
    assert new == old | {"frame": 1}
