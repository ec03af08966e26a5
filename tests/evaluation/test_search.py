import json
import math

import numpy as np
import pytest

import vocus
from vocus.demo.scenes import scenes


@pytest.fixture(scope="module")
def lamps():
    """Three lamps of falling brightness, and their boxes in the order that attention visits them."""
    image = np.zeros((240, 320), np.uint8)
    boxes = [[40, 40, 60, 60], [240, 60, 260, 80], [140, 170, 160, 190]]
    for (x1, y1, x2, y2), level in zip(boxes, (255, 200, 150), strict=True):
        image[y1:y2, x1:x2] = level
    return image, np.add(boxes, [-8, -8, 8, 8])


def test_figures_worked_by_hand(lamps):
    image, boxes = lamps
    examples = [
        vocus.Example(image, boxes[0], name="first"),
        vocus.Example(image, boxes[2], name="third"),
        vocus.Example(image, boxes[2], ignore=boxes[0], name="second"),
        vocus.Example(image, [0, 220, 10, 230], name="missed"),
        vocus.Example(image, name="empty"),
    ]
    result = vocus.evaluate(examples, foci=3)
    assert dict(zip(result.names, result.hit_numbers, strict=True)) == {
        "first": 1,
        "third": 3,
        "second": 2,
        "missed": 0,
    }
    assert result.average_hit_number == 2
    assert [result.detection_rate(n) for n in (1, 2, None)] == [0.25, 0.5, 0.75]
    assert result.worst(2) == [("missed", 0), ("third", 3)]
    # The brightest lamp gives 4 foci that count, of which 1 is right. All lamps give 14, with 3 right.
    assert result.average_precision == pytest.approx(1 / 4 * 1 / 4 + 2 / 4 * 3 / 14)
    assert result.at_score(result.thresholds[0]) == (0.25, 0.25)
    assert result.at_score(math.inf)[1] == 0
    assert "75%" in str(result)


def test_nothing_found_still_gives_valid_json_and_a_plot():
    result = vocus.evaluate([vocus.Example(np.zeros((60, 80), np.uint8), [1, 1, 9, 9])])
    figures = json.loads(json.dumps(result.as_dict(), allow_nan=False))
    assert (figures["detection_rate"], figures["average_hit_number"], figures["average_precision"]) == (
        0,
        None,
        0,
    )
    assert result.plot().shape == (480, 720, 3)


def test_a_taught_target_is_found_and_progress_is_told():
    examples = scenes(7, shape=(240, 320), size=(30, 40), clutter=15)
    told = []
    result = vocus.evaluate(
        examples[3:],
        vocus.learn(examples[:3], method="appearance"),
        progress=lambda *step: told.append(step[1:]),
    )
    assert result.detection_rate(1) == 1
    assert told == [(1, 4), (2, 4), (3, 4), (4, 4)]


def test_auto_is_the_targets_own_threshold_as_in_a_finder():
    examples = scenes(5, shape=(240, 320), size=(30, 40), clutter=15)
    target = vocus.learn(examples[:3], method="appearance")
    result = vocus.evaluate(examples[3:], target, min_score="auto")
    found = sum(len(vocus.Finder(target, min_score="auto").find(one.image)) for one in examples[3:])
    assert (result.min_score, result.detection.detections) == (target.min_score, found)


@pytest.mark.parametrize(
    ("boxes", "options", "cause"),
    [
        ([], {}, "no example has a box"),
        ([1, 1, 5, 5], {"foci": 0}, "foci"),
        ([900, 1, 950, 5], {}, "outside"),
    ],
)
def test_bad_input_is_named(lamps, boxes, options, cause):
    with pytest.raises(vocus.VocusError, match=cause):
        vocus.evaluate([vocus.Example(lamps[0], boxes)], **options)
