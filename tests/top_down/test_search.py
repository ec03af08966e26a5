import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vocus
from vocus.bottom_up import maps
from vocus.core.boxes import contains
from vocus.demo.popouts import Bar, draw_bars
from vocus.top_down.method import Method
from vocus.top_down.search import reduction

RED, BLUE, DULL = (
    Bar(x, 150, 30, 30, 0, color)
    for x, color in [(80, (255, 0, 0)), (200, (0, 0, 255)), (320, (110, 150, 110))]
)
IMAGE = draw_bars([RED, BLUE, DULL], (300, 400), (128, 128, 128))


def target_for(bar, label="target"):
    return vocus.learn(vocus.Example(IMAGE, bar.box()), method="paper", label=label)


def is_on(bar, found):
    return contains(np.array([bar.box()]), found.peak[:1]).any()


class Marks(Method, frozen=True):
    """A method of two classes that knows its answers, and has no map of its own."""

    FEATURES = "none"

    def find(self, scene, options, labels):
        boxes = [(290, 190, 420, 310), (20, 20, 100, 100), (200, 100, 220, 120)]
        names = [labels[1], labels[0], labels[0]]
        return vocus.Regions(boxes, [(355, 250), (56, 57), (210, 110)], [3, 2, 1], names, angle=[10, 20, 30])


MARKS = vocus.Target(Marks(features="none"), ("mark", "other"))


def test_a_methods_regions_are_clipped_and_keep_their_columns():
    found = vocus.search(IMAGE, MARKS, foci=2)
    assert found.xyxy.tolist() == [[290, 190, 400, 300], [20, 20, 100, 100]]
    assert (found.label.tolist(), found.angle.tolist()) == (["other", "mark"], [10, 20])


def test_a_blend_keeps_the_boxes_labels_and_angles_of_a_method_without_a_map():
    own, blended = (vocus.search(IMAGE, MARKS, top_down=share, min_score=1.5) for share in (1, 0.9))
    assert blended == own.replace(score=blended.score)
    assert 1 >= blended.score[0] >= 0.9 > blended.score[1]
    assert vocus.saliency(IMAGE, MARKS)[250, 355] > 0.95


def test_each_region_belongs_to_its_focus():
    for target in (None, MARKS, target_for(RED)):
        attention = vocus.explain(IMAGE, target, foci=3)
        assert attention.foci == vocus.search(IMAGE, target, foci=3)
        x, y = (attention.foci.peak * len(attention.regions) / 300).astype(int).T
        assert attention.regions[y, x].tolist() == list(range(1, len(x) + 1))


def test_min_score_is_the_methods_own():
    assert vocus.search(IMAGE, MARKS, foci=None, min_score=2).score.tolist() == [3, 2]
    assert not len(vocus.search(IMAGE, MARKS, min_score=4))
    every = vocus.search(IMAGE)
    assert vocus.search(IMAGE, foci=None, min_score=every.score[1]) == every[:2]


def test_pure_top_down_search_computes_no_bottom_up_maps(monkeypatch):
    monkeypatch.delattr(maps, "Maps")
    assert len(vocus.search(IMAGE, MARKS)) == 3


def test_a_mask_holds_for_any_method():
    mask = np.ones((300, 400), bool)
    mask[150:] = mask[57, 56] = False
    assert vocus.search(vocus.Scene(IMAGE, mask=mask), MARKS).peak.tolist() == [[210, 110]]


def test_the_top_down_factor_lets_something_salient_capture_attention():
    target = target_for(DULL)
    assert is_on(DULL, vocus.search(IMAGE, target))
    assert not is_on(DULL, vocus.search(IMAGE, target, top_down=0.1))
    assert (vocus.search(IMAGE, target, top_down=0).peak == vocus.search(IMAGE).peak).all()


def test_several_targets_share_one_scene_and_keep_their_order(monkeypatch):
    red, blue, scene = target_for(RED, "red"), target_for(BLUE, "blue"), vocus.Scene(IMAGE)
    vocus.search(scene)
    monkeypatch.delattr(maps, "Maps")
    found = vocus.search(scene, [blue, red], foci=1)
    assert found.label.tolist() == ["blue", "red"]
    assert is_on(BLUE, found)
    assert is_on(RED, found[1])
    both = vocus.saliency(scene, [red, blue])
    assert min(both[150, 80], both[150, 200]) > 0.8 > both[150, 320]


def test_size_turns_attention_to_objects_of_that_size():
    small, large = Bar(150, 200, 8, 8, 0, (0, 0, 0)), Bar(600, 300, 130, 130, 0, (60, 60, 60))
    image = draw_bars([small, large], (600, 900), (128, 128, 128))
    assert is_on(small, vocus.search(image, size=(6, 12)))
    assert is_on(large, vocus.search(image, size=(100, 160)))


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (300, 400, 3), (301, 403, 3)])
@pytest.mark.parametrize("level", [0, 77, 255])
def test_a_blank_image_gives_no_foci_and_no_nan(shape, level):
    blank = np.full(shape, [level, 255 - level, 30] if len(shape) == 3 else level, np.uint8)
    for target in (None, target_for(RED)):
        for top_down in (1, 0.5):
            assert not len(vocus.search(blank, target, top_down=top_down))
            assert not vocus.saliency(blank, target, top_down=top_down).any()


@given(st.integers(1, 200), st.integers(1, 200), st.sampled_from([(), (3,)]))
def test_any_size_gives_foci_within_the_image(height, width, channels):
    image = np.random.default_rng(0).integers(0, 256, (height, width, *channels), np.uint8)
    found, saliency = vocus.search(image), vocus.saliency(image)
    assert ((found.xyxy >= 0) & (found.xyxy <= [width, height] * 2)).all()
    assert contains(found.xyxy, found.peak).diagonal().all()
    assert (np.diff(found.score) <= 0).all()
    assert (saliency.shape, saliency.dtype) == ((height, width), np.float32)
    assert saliency.min() >= 0
    assert saliency.max() == (len(found) > 0)


@pytest.mark.parametrize("target", [None, BLUE])
def test_an_image_decoded_smaller_gives_the_same_foci(target):
    target = target and target_for(target)
    large = IMAGE.repeat(4, 0).repeat(4, 1)
    factor = reduction(large.shape, target)
    assert factor > 1
    small = large.reshape(1200 // factor, factor, -1, factor, 3).mean((1, 3)).round().astype(np.uint8)
    expected = vocus.search(large, target, foci=1).peak
    np.testing.assert_allclose(vocus.search(small, target, foci=1).peak * factor, expected, atol=16)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "ball.json"}, "Target.load"),
        ({"foci": -1}, "foci"),
        ({"foci": 2.5}, "foci"),
        ({"foci": None}, "min_score"),
        ({"top_down": 1.5}, "top_down"),
        ({"min_score": float("nan")}, "min_score"),
        ({"size": 30}, "size"),
        ({"size": (30, 20)}, "size"),
        ({"size": ((1, 2), 3)}, "size"),
        ({"image": np.zeros((4, 4, 7), np.uint8)}, "7"),
    ],
)
def test_bad_arguments_are_named(options, cause):
    with pytest.raises(vocus.VocusError, match=cause):
        vocus.search(**({"image": IMAGE} | options))


def test_many_threads_share_a_target_and_a_scene():
    target, scene = target_for(RED), vocus.Scene(IMAGE)
    images = [np.roll(IMAGE, 3 * step, 1) for step in range(16)] + [scene] * 16
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda image: vocus.search(image, target), images))
    assert found == [vocus.search(image, target) for image in images]


def search_a_large_image():
    vocus.set_threads(2)
    try:
        return vocus.search(IMAGE.repeat(5, 0).repeat(5, 1))
    finally:
        vocus.set_threads(None)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_searches_with_threads_of_its_own():
    expected, context = search_a_large_image(), multiprocessing.get_context("fork")
    child = context.Process(target=lambda: os._exit(search_a_large_image() != expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_search_works_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "vocus"
    shutil.copytree(Path(vocus.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for init in list(package.rglob("__init__.py")):
        (init.parent / "__pycache__").touch()  # a file in the folder's place stops root as well
    blocked = str(package / "__pycache__" / "home")
    program = (
        "import numpy, vocus; image = numpy.zeros((60, 80), 'uint8'); image[30, 50] = 255;"
        "print(vocus.__file__, *vocus.search(image).peak[0])"
    )
    places = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": "", "PYTHONPATH": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | places, capture_output=True, text=True, check=False
    )
    assert (result.stdout.strip(), result.stderr) == (f"{package / '__init__.py'} 50.5 30.5", "")
    assert not list(tmp_path.rglob("*.kernel"))
