import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError, replace

import numpy as np
import pytest

from tests.cascade.made import picture, random_cascade
from vocus import Cascade, Regions, Scene
from vocus.cascade.stages import Stages
from vocus.errors import InputError


def test_a_cascade_pickles_and_stays_immutable():
    cascade = random_cascade(0, label="ball").with_settings(min_neighbors=0)
    found, copy = cascade.detect(picture(0)), pickle.loads(pickle.dumps(cascade))
    assert (copy, hash(copy), copy.detect(picture(0))) == (cascade, hash(cascade), found)
    assert copy != random_cascade(1, label="ball").with_settings(min_neighbors=0)
    with pytest.raises(FrozenInstanceError):
        copy.label = "goal"
    with pytest.raises(ValueError, match="read-only"):
        copy.stages.rects[0] = 99


def test_stages_copy_what_they_are_given():
    stages = random_cascade(0).stages
    rects = stages.rects.copy()
    changed = replace(stages, rects=rects)
    rects += 1000
    assert changed == stages


def test_stages_chain_and_split():
    first, second = random_cascade(0).stages, random_cascade(1).stages
    both = Stages.concatenate([Stages(), first, second])
    assert (len(both), both.first(3), both.first(0)) == (6, first, Stages())


def test_one_cascade_and_one_scene_serve_many_threads():
    image = np.dstack([picture(channel, (200, 260)) for channel in range(3)])
    foci = [Regions([40, y, 70, y + 25]) for y in range(0, 170, 5)]
    cascade, alone = (random_cascade(0, edge_threshold=120).with_settings(min_neighbors=0) for _ in range(2))
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(cascade.classify, [Scene(image)] * len(foci), foci))
    assert found == [alone.classify(Scene(image), focus) for focus in foci]
    assert all(map(len, found))


def test_settings_are_defaults_that_a_call_overrides():
    cascade, image = random_cascade(0), picture(0)
    coarse = cascade.with_settings(scale_factor=1.5, min_neighbors=0, stages=None)
    assert coarse.detect(image) == cascade.detect(image, scale_factor=1.5, min_neighbors=0)
    assert coarse.detect(image, scale_factor=1.1, min_neighbors=3) == cascade.detect(image)
    with pytest.raises(InputError, match="not neighbors"):
        cascade.with_settings(neighbors=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale_factor": 1}, "scale_factor must be a number from 1.001"),
        ({"scale_factor": float("nan")}, "scale_factor"),
        ({"scale_factor": "1.1"}, "scale_factor"),
        ({"min_neighbors": -1}, "min_neighbors"),
        ({"min_neighbors": 2.5}, "min_neighbors must be a whole number"),
        ({"min_size": (1, 2, 3)}, r"min_size must be \(width, height\)"),
        ({"min_size": -4}, "min_size"),
        ({"min_size": 50, "max_size": 40}, "must not be larger than max_size"),
        ({"stages": 0}, "stages"),
        ({"stages": 4}, "the cascade has only 3"),
        ({"regions": [[50, 50, 20, 20]]}, "not x y w h"),
        ({"regions": [[0, 0, 9]]}, "regions must have shape"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        random_cascade(0).detect(picture(0), **options)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"window": (5, 5)}, "outside the window of 5×5"),
        ({"window": (12, 5000)}, "a side of the window"),
        ({"window": 24}, "window must be"),
        ({"mode": "depth"}, "color, range, reflectance"),
        ({"min_contrast": -1}, "min_contrast"),
        ({"edge_threshold": True}, "edge_threshold"),
        ({"label": "x" * 300}, "label"),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(InputError, match=message):
        replace(random_cascade(0), **fields)


TREE = {
    "rects": np.ones((3, 3, 4)),
    "weights": np.ones((3, 3)),
    "tilted": [0, 0, 0],
    "thresholds": [0, 0, 0],
    "children": [[1, 2], [0, 0], [0, 0]],
    "leaves": np.ones((3, 2)),
    "tree_sizes": [3],
    "stage_sizes": [1],
    "stage_thresholds": [0],
}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"children": [[1, 2], [1, 0], [0, 0]]}, "a later node"),
        ({"children": [[1, 3], [0, 0], [0, 0]]}, "a later node"),
        ({"children": [[1, 2], [2, 0], [0, 0]]}, "exactly one parent"),
        ({"thresholds": [0, 1e60, 0]}, "thresholds must be finite"),
        ({"rects": np.full((3, 3, 4), 0.5)}, "rects must be whole numbers"),
        ({"weights": np.ones((3, 2))}, "weights must have rows of shape"),
        ({"tree_sizes": [2]}, "rects has 3 rows, but 2 are needed"),
        ({"stage_sizes": [1, 0], "stage_thresholds": [0, 0]}, "every stage needs a tree"),
    ],
)
def test_bad_stages_are_named(change, message):
    assert len(Cascade((9, 9), Stages(**TREE)).stages) == 1
    with pytest.raises(InputError, match=message):
        Stages(**TREE | change)
