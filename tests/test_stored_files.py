"""Files that earlier versions wrote must keep loading and working.

They were made from `vocus.demo`'s scenes and rooms. Never make them again: if a test here fails, users'
files have broken too. A changed format gets a new version, a migration, and a new folder beside v1.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus.core.boxes import contains, iou
from vocus.demo.rooms import room
from vocus.io.clouds import read_labelled
from vocus.io.journal import results_file
from vocus.io.results import JsonLines, Result
from vocus.ui.boxes_file import BoxesFile

V1 = Path(__file__).parent / "stored" / "v1"
BALL = vocus.Regions([209, 111, 239, 141]).xyxy  # in desk.jpg, which taught none of the models


@pytest.fixture(scope="module")
def desk():
    return vocus.read_image(V1 / "desk.jpg")


# The first foci as x1 y1 x2 y2 score, as the version that wrote each file gave them.
FOCI = {
    "v1/target-appearance.json": [
        [209.11, 110.69, 239.11, 140.69, 1.156],
        [88.78, 42.87, 118.78, 72.87, 0.1888],
        [264.99, 64.0, 284.99, 84.0, 0.1344],
    ],
    "v1/target-rotating.json": [
        [209.22, 111.62, 238.39, 140.8, 1.1418],
        [87.92, 45.16, 117.92, 75.16, 0.1915],
        [265.03, 64.15, 285.03, 84.15, 0.15],
    ],
    "v1/target-paper.json": [
        [218, 120, 230, 132, 68.6463],
        [226, 194, 232, 200, 45.1452],
        [88, 80, 134, 144, 35.0861],
    ],
    "v2/target-classes.json": [
        [208.93, 110.27, 238.93, 140.27, 1.1291],
        [214.23, 178.89, 251.66, 219.82, 0.2877],
    ],
}
BLENDED_SCORES = {
    "target-appearance.json": [0.9843, 0.3515, 0.301],
    "target-rotating.json": [0.9834, 0.3515, 0.3011],
    "target-paper.json": [1.0, 0.6803, 0.5563],
}


@pytest.mark.parametrize("name", FOCI)
def test_a_target_gives_the_foci_that_it_always_gave(name, desk):
    target, expected = vocus.Target.load(V1.parent / name), np.array(FOCI[name])
    found = vocus.search(desk, target, foci=len(expected))
    assert found.xyxy == pytest.approx(expected[:, :4], abs=0.02)
    assert found.score == pytest.approx(expected[:, 4], rel=1e-4, abs=1e-3)  # processors round differently
    assert (found.label[0], contains(BALL, found.peak[:1]).item()) == ("ball", True)
    assert vocus.Target.from_json(target.to_json()) == target


@pytest.mark.parametrize("name", BLENDED_SCORES)
def test_a_target_blends_as_it_always_did(name, desk):
    found = vocus.search(desk, vocus.Target.load(V1 / name), foci=3, top_down=0.5)
    assert found.score == pytest.approx(BLENDED_SCORES[name], abs=1e-3)


@pytest.mark.parametrize("name", ["target-appearance.json", "target-rotating.json", "target-paper.json"])
def test_a_target_keeps_every_field_through_the_migration(name):
    old, new = json.loads((V1 / name).read_bytes()), json.loads(vocus.Target.load(V1 / name).to_json())
    assert (new["labels"], new["min_score"]) == ([old["label"]], old["min_score"])
    assert old["method"].items() <= new["method"].items()
    assert [step | {"label": ""} for step in old["steps"]] == new["steps"]


def test_a_cascade_keeps_its_additions_and_finds_the_ball(desk):
    cascade = vocus.load_classifier(V1 / "cascade.xml")
    assert (cascade.label, cascade.edge_threshold) == ("ball", 100)
    assert (cascade.settings.min_neighbors, cascade.settings.min_size) == (4, (20, 20))
    found = cascade.detect(desk)
    assert (found.xyxy.tolist(), found.score[0]) == (
        [[210, 112, 239, 141]],
        pytest.approx(13.90628, abs=1e-4),
    )


def test_cascades_for_scans_find_the_chair():
    chairs, new = vocus.load_classifier(V1 / "agreement.json"), room(20, crates=2)
    assert chairs.meters == pytest.approx((0.62, 1.06), abs=0.01)
    found = chairs.detect(new.scan)[:1]
    assert found.label.tolist() == ["chair"]
    assert iou(found.xyxy, new.example("chair").boxes) > 0.5
    assert (found.xyxy.tolist(), found.score[0]) == ([[304, 88, 354, 169]], pytest.approx(251.917, abs=1e-2))


def test_a_verifier_tells_the_ball_from_the_desk(desk):
    verifier = vocus.load_classifier(V1 / "verifier.json")
    assert verifier.target == vocus.Target.load(V1 / "target-paper.json")
    pytest.importorskip("transformers")
    places = vocus.Regions([[10, 10, 40, 40], *BALL, [100, 150, 130, 180]])
    assert verifier.classify(vocus.Scene(desk), places).xyxy.tolist() == BALL.tolist()
    # One crop reaches past the border, one is enlarged and one reduced. Another filter moves them by 0.01.
    places = vocus.Regions([[2, 3, 40, 40], *BALL, [60, 110, 170, 220]])
    found = replace(verifier, min_score=-9).classify(vocus.Scene(desk), places)
    assert found.score == pytest.approx([0.97161, 0.03936, -0.12289], abs=1e-3)


def test_a_rendered_picture_gives_its_scan_in_the_same_view():
    scan = read_labelled(V1 / "room.range.png")
    assert scan.options.max_range == 30
    stored = vocus.read_image(V1 / "room.range.png")[..., 0]
    assert abs(scan.to_scene().planes["range"] - stored.astype(int)).mean() < 1


def test_the_pages_boxes_open_in_the_page_and_as_labels():
    path = V1 / "vocus-boxes.json"
    lesson = BoxesFile(path, str(V1)).decode(path.read_bytes())
    (marks,) = lesson.marks.values()
    assert (lesson.classes, lesson.rotate, lesson.mirror, lesson.min_score) == (
        {1: "ball"},
        False,
        False,
        None,
    )
    assert (marks.rejected, marks.complete) == (((10, 10, 40, 40),), True)
    (example,) = vocus.read_examples(path)
    assert example.boxes.tolist() == marks.regions().xyxy.tolist() == BALL.tolist()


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
