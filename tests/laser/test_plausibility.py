import re

import numpy as np
import pytest

from vocus import Scan, VocusError
from vocus.demo.rooms import room

ROOM = room(0, crates=3).scan.points.astype(float)


def ball():
    directions = np.random.default_rng(0).normal(size=(20_000, 3))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) + (2, 0, 0)


@pytest.mark.parametrize(
    ("points", "remedy"),
    [
        (ROOM + np.array([4e5, 5e6, 100]), {"origin": (4e5, 5e6, 100)}),  # map coordinates
        (ROOM + np.array([0, 0, 1]), {"origin": (0, 0, 1)}),  # the origin is on the floor
        (ball(), {"origin": (0, 0, 0)}),  # a model, which has a back
        (ROOM[:, [1, 2, 0]] * [-1, -1, 1], {"axes": "rdf"}),
        (ROOM * 1000, {"unit": "mm"}),
    ],
)
def test_a_doubtful_default_names_the_option_that_settles_it(points, remedy):
    with pytest.raises(VocusError, match=rf"Set {next(iter(remedy))} \(--"):
        Scan(points).to_scene()
    assert Scan(points, **remedy).to_scene().mask.mean() > 0.5


def test_a_spinning_scanner_with_y_up_is_noticed(sphere):
    ring = sphere(np.arange(-180, 180, 0.5), np.arange(-15, 15))
    with pytest.raises(VocusError, match="--axes"):
        Scan(ring[:, [0, 2, 1]]).to_scene()


def ground(side):
    return np.random.default_rng(0).uniform(-0.5, 0.5, (20_000, 3)) * (side, side, 0.1)


@pytest.mark.parametrize(
    ("points", "first_needs_more"),
    [
        (ball() + 1e5, False),
        (ball() / 100 + (9, 0, 0), False),
        (ROOM + np.array([600, -900, 40]), False),
        (ground(250) + np.array([4e5, 5e6, 100]), False),  # from outside, it is too far for meters
        (ground(2000) + np.array([4e5, 5e6, 100]), True),
    ],
)
def test_every_suggested_origin_is_accepted(points, first_needs_more):
    with pytest.raises(VocusError, match="position is unknown") as raised:
        Scan(points).to_scene()
    choices = [
        dict(word[2:].split("=") for word in words.split())
        for words in re.findall(r"(?:--\w+=\S+ )+", str(raised.value))
    ]
    assert len(choices) == 3
    assert (len(choices[0]) > 1) == first_needs_more
    assert all(Scan(points, **choice).to_scene().mask.any() for choice in choices)


@pytest.mark.parametrize(("step", "decimals"), [(360 / 1024, 6), (0.2, 3), (1, 2)])
def test_second_returns_do_not_put_the_origin_in_doubt(sphere, step, decimals):
    directions = sphere(np.arange(-180, 180, step), np.arange(-15, 15))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    hedge = directions[directions[:, 1] > -0.3]
    sweep = np.vstack([directions * 20, hedge * 8]).round(decimals)
    assert np.array_equal(Scan(sweep).to_scene().image, Scan(sweep, origin=(0, 0, 0)).to_scene().image)
    with pytest.raises(VocusError, match="hidden by others"):
        Scan(sweep + np.array([3, 2, 0.5])).to_scene()


def test_ground_seen_from_above_is_a_map_with_forward_at_the_top():
    ground = np.mgrid[-10:10:0.1, -10:10:0.1, -30:-29].reshape(3, -1).T
    ahead, left = Scan(ground, axes="flu").project([(8, 0, -30), (0, 8, -30)])
    assert ahead[1] < left[1]
    assert left[0] < ahead[0]
