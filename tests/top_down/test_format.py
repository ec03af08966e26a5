import dataclasses
import json
import pickle

import pytest

import vocus
from vocus.core.stored import SIZE_LIMIT
from vocus.demo.scenes import scenes
from vocus.errors import FileError
from vocus.top_down.training import ExpectedQuality


@pytest.fixture(scope="module")
def target():
    return vocus.learn(scenes(3, shape=(240, 320), size=(24, 36), clutter=20), method="paper", label="Bäll")


def test_a_target_survives_a_file_and_a_pickle(target, tmp_path):
    target.save(tmp_path / "ball.json")
    assert vocus.Target.load(tmp_path / "ball.json") == target == pickle.loads(pickle.dumps(target))


def test_a_file_saved_again_by_a_windows_editor_still_loads(target):
    assert vocus.Target.from_json(b"\xef\xbb\xbf" + target.to_json().replace(b"\n", b"\r\n")) == target


def test_a_target_is_immutable(target):
    with pytest.raises(dataclasses.FrozenInstanceError):
        target.labels = ("other",)
    assert hash(target) == hash(vocus.Target.from_json(target.to_json()))


def test_a_target_prints_its_weights_and_steps(target):
    lines = [line.split() for line in str(target).splitlines()]
    red = target.method.weights[target.method.maps.index("red")]
    assert ["red", f"{red:.2f}", "excites"] in lines
    assert lines[-len(target.steps)][:2] == ["1", target.steps[0].image]


def test_the_expected_quality_and_advice_are_stored_and_shown(target):
    told = dataclasses.replace(target, quality=ExpectedQuality(0.5, 0.9, 0.25, 0.39), advice=("Add <more>.",))
    assert vocus.Target.from_json(told.to_json()) == told
    assert "0.50  0.90       0.25    0.39" in str(told)
    assert str(told).endswith("Add <more>.")
    assert "Add &lt;more&gt;." in told._repr_html_()


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["format"], "other", "not a target file"),
        (["version"], 3, "version 3"),
        (["labels"], [3], "labels"),
        (["labels"], ["a", "b"], "one for each class"),
        (["method", "features"], "other-2", "(?<!damaged .)the target was learned on the features 'other-2'"),
        (["method", "name"], "magic", "magic"),
        (["method", "weights"], [1.0], "1 weights for 13 maps"),
        (["method", "weights"], [0.0] * 13, "weights must lie"),
        (["method", "settings", "radii"], [10**9], "radius"),
        (["method", "settings", "radius"], 3, "unknown field"),
    ],
)
def test_a_wrong_value_is_named(target, path, value, cause):
    place = document = json.loads(target.to_json())
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    with pytest.raises(FileError, match=f"ball.json: .*{cause}"):
        vocus.Target.from_json(json.dumps(document).encode(), "ball.json")


@pytest.mark.parametrize(
    "data", [b"", b"[]", b'{"format": "vocus-tar', b"\xff\xd8\xff", b'{"a":' * 100_000], ids=range(5)
)
def test_a_damaged_file_is_refused(data):
    with pytest.raises(FileError, match=r"ball\.json: "):
        vocus.Target.from_json(data, "ball.json")


def test_missing_and_oversized_files_are_refused(tmp_path):
    with pytest.raises(FileError, match="cannot read"):
        vocus.Target.load(tmp_path / "ball.json")
    with open(tmp_path / "ball.json", "wb") as file:
        file.truncate(SIZE_LIMIT + 1)
    with pytest.raises(FileError, match="limit"):
        vocus.Target.load(tmp_path / "ball.json")
