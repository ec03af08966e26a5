from collections import Counter
from functools import partial

import numpy as np
import pytest

import vocus
from vocus.bottom_up import maps
from vocus.core.metrics import hit_number
from vocus.demo.scenes import scenes
from vocus.top_down.paper import learner

learn = partial(vocus.learn, method="paper")
EXAMPLES = scenes(12, shape=(240, 320), size=(24, 36), clutter=20)
BLANK = np.zeros((100, 100, 3), np.uint8)


def hit_numbers(target, examples):
    return np.array(
        [hit_number(vocus.search(one.image, target).peak, one.boxes, one.ignore) for one in examples]
    )


def test_a_taught_target_is_found_sooner_than_bottom_up():
    taught, untaught = (hit_numbers(target, EXAMPLES[6:]) for target in (learn(EXAMPLES[:6]), None))
    assert taught.all()
    assert taught.mean() < np.where(untaught, untaught, 11).mean()


def test_the_steps_report_what_a_search_of_the_training_set_gives():
    target = learn(EXAMPLES, start=3)
    assert target.steps[0].image == EXAMPLES[3].name
    for count, step in enumerate(target.steps, 1):
        so_far = learn([EXAMPLES[one.index] for one in target.steps[:count]], select=False)
        hits = hit_numbers(so_far, EXAMPLES)
        assert (step.detection_rate, step.average_hit_number) == pytest.approx(
            (np.mean(hits > 0), hits[hits > 0].mean())
        )
    assert (
        target.method
        == learn([EXAMPLES[step.index] for step in target.steps if step.kept], select=False).method
    )


def test_the_start_follows_the_seed_or_a_name():
    assert learn(EXAMPLES, seed=1) == learn(iter(EXAMPLES), seed=1)
    assert len({learn(EXAMPLES[:4], seed=seed).steps[0].index for seed in range(6)}) > 1
    assert learn(EXAMPLES, start=EXAMPLES[5].name) == learn(EXAMPLES, start=5)


def test_each_images_features_are_computed_once(monkeypatch):
    calls, finest_planes = Counter(), maps.finest_planes

    def counting(pixels, *rest):
        calls[pixels.tobytes()] += 1
        return finest_planes(pixels, *rest)

    monkeypatch.setattr(maps, "finest_planes", counting)
    assert len(learn(EXAMPLES).steps) > 1
    assert list(calls.values()) == [1] * len(EXAMPLES)


def test_maps_that_do_not_fit_in_memory_give_the_same_target(monkeypatch):
    expected = learn(EXAMPLES)
    monkeypatch.setattr(learner, "_KEPT_BYTES", 2**20)
    assert learn(EXAMPLES) == expected


def test_the_label_comes_from_the_examples_unless_given():
    assert learn(EXAMPLES[0]).label == EXAMPLES[0].label
    assert learn(EXAMPLES[0], label="cup").label == "cup"


def test_images_without_a_box_do_not_change_the_weights():
    assert learn([vocus.Example(BLANK), *EXAMPLES[:3]], start=1).method == learn(EXAMPLES[:3], start=0).method


@pytest.mark.parametrize("box", [[10, 10, 30, 30], [0, 0, 100, 100], [99.5, 99.5, 120, 120]])
def test_a_blank_example_teaches_nothing(box):
    assert set(learn(vocus.Example(BLANK, box)).method.weights) == {1}


@pytest.mark.parametrize(
    ("examples", "options", "cause"),
    [
        ([], {}, "no example has a box"),
        ([vocus.Example(BLANK)], {}, "no example has a box"),
        ("labels.json", {}, "read_examples"),
        ([vocus.Example(BLANK, [200, 0, 210, 10], name="a.jpg")], {}, "a.jpg: .* outside"),
        ([vocus.Example(vocus.Scene(BLANK, mask=BLANK[..., 0]), [0, 0, 9, 9])], {}, "mask hides"),
        ([EXAMPLES[0], vocus.Example(vocus.Scene({"range": BLANK}), [0, 0, 9, 9])], {}, "modes or settings"),
        (EXAMPLES, {"method": "magic"}, "one of .*paper"),
        (EXAMPLES, {"start": 99}, "start=99"),
        (EXAMPLES, {"start": 0, "select": False}, "turned off"),
        (EXAMPLES, {"rotate": True}, "cannot rotate"),
        (EXAMPLES, {"model": "weights"}, "no pretrained network"),
        ([vocus.Example(BLANK, [[0, 0, 9, 9]] * 3, label=["a", "b", ""])], {}, "some boxes have no label"),
    ],
)
def test_bad_input_names_its_cause(examples, options, cause):
    with pytest.raises(vocus.VocusError, match=cause):
        learn(examples, **options)


@pytest.mark.parametrize("method", ["paper", "appearance"])
def test_boxes_given_as_shares_of_the_image_are_refused(method):
    with pytest.raises(vocus.VocusError, match="shares of the image"):
        vocus.learn(vocus.Example(EXAMPLES[0].image, [0.2, 0.3, 0.5, 0.6]), method=method)


def test_numpy_and_truthy_arguments_give_a_target_that_loads_again():
    target = vocus.learn(EXAMPLES[0], method="appearance", seed=np.int64(3), mirror=0)
    assert vocus.Target.from_json(target.to_json()) == vocus.learn(
        EXAMPLES[0], method="appearance", seed=3, mirror=False
    )
    with pytest.raises(vocus.VocusError, match="seed must be a whole number"):
        vocus.learn(EXAMPLES[0], method="appearance", seed=None)
