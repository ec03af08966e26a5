import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus.demo.scenes import scene, scenes


@pytest.fixture(scope="module")
def desks():
    return scenes(4, shape=(240, 320), size=(30, 40), clutter=15)


@pytest.fixture(scope="module")
def ball(desks):
    return vocus.learn(desks[:3], method="appearance")


def test_it_searches_with_its_options_also_after_pickling(desks, ball):
    image = desks[3].image
    for options, plain in [
        ({}, {}),
        ({"foci": 2, "top_down": 0.5}, {"foci": 2, "top_down": 0.5}),
        ({"min_score": "auto"}, {"foci": None, "min_score": ball.min_score}),
        ({"min_score": -9}, {"foci": None, "min_score": -9}),
    ]:
        finder = pickle.loads(pickle.dumps(vocus.Finder(ball, **options)))
        assert finder.find(image) == vocus.search(image, ball, **plain)


def test_with_a_classifier_it_detects(desks, ball):
    def agreeing(crops):
        return np.ones(len(crops))

    found = vocus.Finder(ball, agreeing, foci=2).find(desks[3].image)
    assert len(found)
    assert found == vocus.detect(desks[3].image, agreeing, ball, foci=2)


def test_its_mask_is_scaled_to_the_image(desks):
    assert vocus.Finder(mask=[[1, 1, 0, 0]] * 3).find(desks[3].image).peak[:, 0].max() <= 160


@pytest.mark.parametrize("options", [{"foci": -1}, {"min_score": "auto"}, {"size": 3}, {"mask": [1, 0]}])
def test_bad_options_are_refused_when_it_is_made(options):
    with pytest.raises(vocus.VocusError):
        vocus.Finder(**options)


def test_only_searches_and_cascades_may_fork(ball):
    cascades = vocus.load_classifier(Path(__file__).parents[1] / "stored" / "v1" / "agreement.json")
    finders = [vocus.Finder(ball, classifier) for classifier in (None, cascades, len, [cascades, len])]
    assert [finder.forks_safely for finder in finders] == [True, True, False, False]


@pytest.mark.parametrize("option", [{"foci": 3}, {"min_score": 0.5}, {"size": (10, 20)}, {"top_down": 0.5}])
def test_an_option_of_attention_is_not_ignored_silently_in_an_exhaustive_run(option):
    with pytest.warns(UserWarning, match=f"{next(iter(option))} changes nothing"):
        vocus.Finder(classifier=lambda crops: [0] * len(crops), exhaustive=True, **option)


def test_blending_without_a_target_is_not_ignored_silently():
    with pytest.warns(UserWarning, match="top_down changes nothing"):
        vocus.Finder(top_down=0.5)


def test_settings_change_a_paper_targets_search_and_only_the_default_ones_are_idle():
    example, published = scene(0), vocus.Settings.published()
    target = vocus.learn(example, method="paper")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        finder = vocus.Finder(target, settings=published)
    assert finder.find(example.image) != vocus.search(example.image, target)
    target = vocus.learn(
        example.replace(image=vocus.Scene(example.image, settings=published)), method="paper"
    )
    with pytest.warns(UserWarning, match="keeps those that it was learned with"):
        finder = vocus.Finder(target, settings=vocus.Settings())
    assert finder.find(example.image) == vocus.search(example.image, target)
