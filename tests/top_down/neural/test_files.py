"""A neural target as a file: it holds all that it needs, and damage is refused or harmless."""

import base64
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import vocus
from vocus.errors import FileError

FLOATS = ("trunk.factors", "crops.weights", "crops.changes", "dense.weights")
ARRAYS = (*FLOATS, "trunk.weights", "crops.samples")
SEARCH_WITHOUT_A_NETWORK = """
import sys
sys.modules.update(dict.fromkeys(["torch", "huggingface_hub", "safetensors"]))
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
import numpy, vocus
print(vocus.search(numpy.load("desk.npy"), vocus.Target.load("ball.json")).xyxy.tolist())
"""


@pytest.fixture(scope="module")
def stored(ball):
    return ball.to_json()


def changed(stored, path, change):
    place = document = json.loads(stored)
    *parents, last = (int(key) if key.isdigit() else key for key in f"method.{path}".split("."))
    for key in parents:
        place = place[key]
    if callable(change):
        change = base64.b64encode(change(base64.b64decode(place[last]))).decode()
    place[last] = change
    return json.dumps(document).encode()


def test_a_target_survives_a_file_and_a_pickle(ball, desks, stored):
    for copy in (vocus.Target.from_json(stored), pickle.loads(pickle.dumps(ball))):
        assert (copy, hash(copy)) == (ball, hash(ball))
        assert vocus.search(desks[0].image[::-1], copy) == vocus.search(desks[0].image[::-1], ball)


def test_a_search_needs_no_network_no_hub_and_no_pytorch(ball, desks, tmp_path):
    ball.save(tmp_path / "ball.json")
    np.save(tmp_path / "desk.npy", desks[0].image[::-1])
    command = [sys.executable, "-c", SEARCH_WITHOUT_A_NETWORK]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.stderr, json.loads(ran.stdout or "0")) == (
        "",
        vocus.search(desks[0].image[::-1], ball).xyxy.tolist(),
    )


def cut(data):
    return data[:-4]


def not_a_number(data):
    return np.float32("nan").tobytes() + data[4:]


@pytest.mark.parametrize(
    ("path", "change"),
    [
        *((path, cut) for path in ARRAYS),
        *((path, not_a_number) for path in FLOATS),
        ("crops.samples", ""),
        ("crops.classes", 2),
        ("crops.sharpness", -1),
        ("crops.gain", 5),
        ("crops.cropping.side", 7),
        ("crops.cropping.aspect", 0),
        ("dense.classes", 10**12),
        ("dense.anchor.size", 1e9),
        ("fingerprints.0.label", 1),
        ("fingerprints.0.shape", [1, 1, 3]),
        ("fingerprints.0.probes.0", [-1, 0, 0]),
        ("fingerprints.0.probes.0", [0, 2**31, 0]),
        ("mode", "sound"),
        ("features", "another-network"),
    ],
)
def test_a_damaged_field_is_refused(stored, path, change):
    with pytest.raises(FileError, match=r"^ball\.json: "):
        vocus.Target.from_json(changed(stored, path, change), "ball.json")


def largest(data):
    return np.resize(np.float32([9e5, -9e5, 9e5]), len(data) // 4).tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("path", "change"),
    [
        *((path, largest) for path in ARRAYS),
        ("crops.cropping.aspect", 1e-3),
        ("dense.anchor.aspect", 1e3),
        ("dense.anchor.aspect", 1e-3),
        ("fingerprints.0.shape", [2**31, 2**31, 3]),
        ("promising", -1e300),
    ],
)
def test_absurd_numbers_are_refused_or_give_boxes_within_the_image(stored, desks, path, change):
    try:
        target = vocus.Target.from_json(changed(changed(stored, "sure", None), path, change))
    except FileError:
        return
    found = vocus.search(desks[0].image, target)
    assert ((found.xyxy >= 0) & (found.xyxy <= (320, 240) * 2)).all()
    assert np.isfinite(found.score).all()
