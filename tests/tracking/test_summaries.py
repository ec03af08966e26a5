import numpy as np
import pytest

import vocus
from vocus.errors import InputError

UPRIGHT = (100, 0, 100, 200)


def summed(points, *lines):
    summary = vocus.TrackSummary(lines=lines)
    for step, (x, y) in enumerate(points):
        summary.add(vocus.Regions((x - 10, y - 10, x + 10, y + 10), label="ball", id=1), step / 10)
    return summary


@pytest.mark.parametrize(
    ("xs", "right", "left"),
    [
        ([50, 150], 1, 0),
        ([150, 101, 99, 50], 0, 1),
        ([50, 97, 104, 95, 108, 93, 105, 150], 1, 0),
        ([50, 97, 104, 95, 108, 50], 0, 0),
        ([50, 150, 50, 150], 2, 1),
        ([50, 80, 104], 1, 0),
        ([96, 110, 150], 1, 0),
        ([99, 101, 99, 100, 101], 0, 0),
        ([100, 100, 104, 150], 0, 0),
        ([100, 100, 96, 50], 0, 0),
        ([100, 96, 50, 150], 1, 0),
    ],
)
@pytest.mark.parametrize("line", [UPRIGHT, (100, 200, 100, 0)])
def test_an_object_counts_once_for_each_real_crossing(xs, right, left, line):
    assert summed([(x, 50) for x in xs], line).crossings == [{"ball": {"right": right, "left": left}}]


@pytest.mark.parametrize(("empty_frames", "line", "count"), [(1, 101, 1), (1, 92, 0), (0, 101, 0)])
@pytest.mark.parametrize("frames", [7, 30])
@pytest.mark.parametrize("way", [1, -1])
def test_an_object_that_comes_from_behind_a_post_counts_from_its_edge(empty_frames, line, count, frames, way):
    """The post ends at x = 100, and the object's center is 2 px past that when it is first found."""
    summary = vocus.TrackSummary(lines=(way * line, 0, way * line, 200))
    for _ in range(empty_frames):
        summary.add(vocus.Regions())
    for x in range(102, 102 + 3 * frames, 3):
        left, right = sorted((way * max(x - 15, 100), way * (x + 15)))
        summary.add(vocus.Regions((left, 0, right, 30), label="ball", id=1))
    assert summary.crossings == [{"ball": {"right": count * (way > 0), "left": count * (way < 0)}}]


def test_an_object_that_appears_beside_a_line_and_grows_there_has_not_crossed_it():
    summary = vocus.TrackSummary(lines=UPRIGHT)
    summary.add(vocus.Regions())
    for reach in range(10, 40):
        summary.add(vocus.Regions((103 - reach, 0, 103 + reach, 2 * reach), label="ball", id=1))
    assert summary.crossings == [{"ball": {"right": 0, "left": 0}}]


def test_only_the_stretch_between_the_ends_counts():
    around_and_through = [(50, 250), (150, 250), (150, 100), (50, 100)]
    assert summed(around_and_through, UPRIGHT).crossings == [{"ball": {"right": 0, "left": 1}}]


@pytest.mark.parametrize("line", [(0, 90, 200, 110), (200, 110, 0, 90)])
def test_a_flat_line_counts_down_and_up(line):
    assert summed([(50, 0), (60, 200)], line).crossings == [{"ball": {"down": 1, "up": 0}}]


def test_a_row_has_the_times_and_a_path_length_that_jitter_does_not_inflate():
    jitter = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    points = np.concatenate([np.linspace((0, 0), (120, 160), 50), np.full((350, 2), (120, 160))]) + jitter
    (row,) = summed(points, UPRIGHT).rows
    assert row.pop("path_pixels") == pytest.approx(200, rel=0.04)
    assert row == {
        "source": "",
        "id": 1,
        "label": "ball",
        "first_frame": 0,
        "last_frame": 399,
        "first_time": 0.0,
        "last_time": 39.9,
        "frames": 400,
        "path_meters": None,
        "line1_right": 1,
        "line1_left": 0,
    }


def test_bad_input_is_named():
    with pytest.raises(InputError, match="two different ends"):
        vocus.TrackSummary(lines=(5, 5, 5, 5))
    with pytest.raises(InputError, match="with an id"):
        vocus.TrackSummary().add(vocus.Regions((0, 0, 1, 1)))
