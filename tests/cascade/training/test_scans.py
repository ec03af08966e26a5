import json

import numpy as np
import pytest

import vocus
from vocus import Agreement, Cascade, Example, Scan, VocusError
from vocus.cli.main import run
from vocus.core.boxes import iou
from vocus.demo.rooms import room

QUICK = {"positives": 400, "negatives": 400, "features": 200, "on_note": lambda _: None}


def dark_chair(seed):
    """A room, and its points as (n, 4) with a chair that shows in both modes."""
    made = room(seed, crates=2, step=0.6)
    points, chair = made.scan.points, made.chairs[0]
    on_chair = (np.linalg.norm(points[:, :2] - chair[:2], axis=1) < 0.4) & (points[:, 2] > -0.98)
    return made, np.column_stack([points, made.scan.reflectance * np.where(on_chair, 0.3, 1)]).astype("<f4")


def example(seed):
    made, table = dark_chair(seed)
    return vocus.example_from_3d_boxes(Scan(table), made.chairs, label="chair")


@pytest.fixture(scope="module")
def chairs():
    return vocus.train_cascade([example(seed) for seed in range(10)], views=2, **QUICK)


def test_scans_give_a_cascade_for_each_mode_and_the_size(chairs, tmp_path):
    assert {mode: one.mode for mode, one in chairs.classifiers.items()} == {
        "range": "range",
        "reflectance": "reflectance",
    }
    assert 0.4 < chairs.meters[0] < 0.75 < chairs.meters[1] < 1.2  # a chair is 0.5 to 0.7 m by 1 m
    assert sorted(len(one.stages) for one in chairs.classifiers.values())[0] <= 4
    assert max(one.settings.stages for one in chairs.with_settings(stages=5).classifiers.values()) <= 5
    chairs.save(tmp_path / "chair.json")
    assert Agreement.load(tmp_path / "chair.json").meters == chairs.meters


@pytest.mark.parametrize("how", ["exhaustive", "bottom-up", "top-down"])
def test_chairs_are_detected_in_new_rooms(chairs, how):
    target = (
        vocus.learn([example(seed) for seed in range(4)], method="appearance") if how == "top-down" else None
    )
    right = wrong = 0
    for new in map(example, range(20, 28)):
        found = vocus.detect(new.image, chairs, target, exhaustive=how == "exhaustive")
        hits = iou(found.xyxy, new.boxes) > 0.5
        right, wrong = right + hits.any(), wrong + (~hits).sum()
    assert right >= 7
    assert wrong <= 1


def test_a_dolls_chair_looks_the_same_and_is_rejected(chairs):
    _, table = dark_chair(20)
    assert len(chairs.detect(Scan(table))) == 1
    assert len(chairs.detect(Scan(table * [0.25, 0.25, 0.25, 1]))) == 0


@pytest.mark.parametrize(
    ("label", "shown", "hidden"), [("chair", "range", "reflectance"), ("sign", "reflectance", "range")]
)
def test_a_mode_that_does_not_show_the_object_is_left_out(label, shown, hidden):
    examples = [room(seed, step=0.6).example(label) for seed in range(6)]
    with pytest.warns(UserWarning, match=f"{hidden} mode is left out"):
        trained = vocus.train_cascade(examples, views=1, stages=1, features=200)
    assert list(trained.classifiers) == [shown]


def test_photos_give_a_plain_cascade_and_take_no_views():
    photos = [Example(one.image.to_scene().image, one.boxes) for one in map(example, range(3))]
    assert isinstance(vocus.train_cascade(photos, stages=1, **QUICK), Cascade)
    with pytest.raises(VocusError, match="--views"):
        vocus.train_cascade(photos, views=2)


def test_from_3d_boxes_to_positions_on_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = ["frame,class,cx,cy,cz,length,width,height,yaw"]
    for seed in range(8):
        made, table = dark_chair(seed)
        table.tofile(f"{seed}.bin")
        rows.append(f"{seed},chair," + ",".join(map(str, made.chairs[0])))
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    made, table = dark_chair(20)
    table.tofile("new.bin")
    assert run(["learn", "boxes.csv", "-o", "target.json"]) == 0
    assert (
        run(["train", "boxes.csv", "-o", "chair.json", "--views", "1", "--features", "200", "--stages", "3"])
        == 0
    )
    capsys.readouterr()
    assert run(["detect", "new.bin", "--classifier", "chair.json", "--target", "target.json", "--json"]) == 0
    best = json.loads(capsys.readouterr().out)["regions"][0]
    assert np.linalg.norm(best["position"] - made.chairs[0, :3]) < 0.35
