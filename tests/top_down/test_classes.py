"""Several classes in one target, from the methods that learn one at a time."""

import numpy as np
import pytest

import vocus
from vocus.core.boxes import contains, iou
from vocus.demo.popouts import Bar, draw_bars

COLORS = {"red": (220, 30, 30), "orange": (230, 120, 20), "blue": (30, 60, 220)}


def picture(seed, labels=tuple(COLORS)):
    places = np.random.default_rng(seed).permutation(6)
    bars = [
        Bar(70 + 120 * (place % 3) + seed, 80 + 130 * (place // 3), 30, 30, 0, COLORS[label])
        for place, label in zip(places, labels, strict=False)
    ]
    return vocus.Example(
        draw_bars(bars, (300, 400), (128, 128, 128)), [bar.box() for bar in bars], label=labels
    )


@pytest.fixture(scope="module", params=["appearance", "paper"])
def method(request):
    return request.param


@pytest.mark.parametrize("together", [True, False], ids=["in the same images", "in images of their own"])
def test_each_object_gets_its_own_label_and_no_other(method, together):
    groups = [tuple(COLORS)] * 2 if together else [(label,) for label in COLORS] * 2
    target = vocus.learn([picture(seed, labels) for seed, labels in enumerate(groups)], method=method)
    assert (target.labels, target.method_name) == (tuple(COLORS), method)
    new = picture(11)
    found = vocus.search(
        new.image, vocus.Target.from_json(target.to_json()), foci=3, min_score=target.min_score
    )
    assert found.label[contains(new.boxes, found.peak).argmax(0)].tolist() == list(COLORS)
    assert (iou(found.xyxy, found.xyxy) > 0).sum() == 3
    assert vocus.explain(new.image, target, foci=3, min_score=target.min_score).foci == found


def test_a_class_is_not_found_on_its_lookalike():
    target = vocus.learn([picture(0, ("red",)), picture(1, ("orange",))], method="appearance")
    for label in target.labels:
        found = vocus.search(picture(7, (label, label)).image, target, min_score=target.min_score)
        assert found.label.tolist() == [label, label]


def test_a_given_label_makes_one_class_of_all(method):
    target = vocus.learn(picture(0), method=method, label="square")
    assert target.labels == ("square",)
    assert set(vocus.search(picture(1).image, target).label) == {"square"}


def test_each_class_has_its_own_choice_of_training_images():
    target = vocus.learn([picture(0), picture(1)], method="paper", start=1)
    assert [(step.label, step.index) for step in target.steps] == [(x, i) for x in COLORS for i in (1, 0)]
    assert str(target).count("detection rate") == 3
