"""Everything that takes a target takes a neural one."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from PIL import Image

import vocus
from vocus.core.boxes import contains, iou, sides
from vocus.demo.scenes import scene, scenes
from vocus.demo.tour import save_examples
from vocus.top_down.neural.trunk import Network

DESK = {"shape": (240, 320), "size": (30, 44), "clutter": 15, "lookalikes": 2}
NEW, THREE = scenes(4, 50, **DESK), scene(60, count=3, **DESK)


def with_method(target, **changes):
    return dataclasses.replace(target, method=replace(target.method, **changes))


@pytest.fixture(params=["as learned", "without templates"])
def target(request, ball):
    """The ball is easy, so its templates do the proposing. Objects that vary have only the dense head."""
    if request.param == "as learned":
        return ball
    return dataclasses.replace(with_method(ball, templates=(), sure=None), min_score=0.75)


def detections(image, target, **options):
    return vocus.search(image, target, foci=None, min_score=target.min_score, **options)


def are_on(found, boxes, least=0.5):
    return len(found) == len(boxes) and (iou(boxes, found.xyxy).max(1) > least).all()


def test_each_object_gets_one_tight_box_and_its_lookalikes_score_lower(target):
    assert (target.method_name, target.labels) == ("neural", ("ball",))
    for example in [*NEW, THREE]:
        found, count = detections(example.image, target), len(example.boxes)
        assert are_on(found[:count], example.boxes, 0.65)
        assert not iou(found.xyxy[count:], example.boxes).any()
        assert len(found) <= count + 2


def test_photos_without_the_object_give_nothing(target):
    empty = [one.image for one in scenes(6, 70, count=0, **DESK | {"lookalikes": 0})]
    noise = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
    assert sum(len(detections(image, target)) for image in [*empty, noise, 0 * noise]) <= 2


def test_a_gray_image_is_not_flooded(target):
    gray = np.asarray(Image.fromarray(scene(61, count=0, size=(30, 44)).image).convert("L"))
    assert len(detections(gray, target)) <= 1


def test_a_ball_that_the_border_cuts_in_half_comes_first(target):
    right = 0
    for turn, example in enumerate(NEW):
        axis, far = turn % 2, turn // 2
        frame = np.array([0, 0, 320, 240])
        frame[axis + 2 * far] = example.boxes[0, axis::2].mean()
        box = (example.boxes.clip(np.tile(frame[:2], 2), np.tile(frame[2:], 2))) - np.tile(frame[:2], 2)
        right += are_on(
            vocus.search(example.image[frame[1] : frame[3], frame[0] : frame[2]], target, foci=1), box, 0.4
        )
    assert right >= 3


@pytest.mark.parametrize("factor", [0.6, 2.5])
def test_a_size_finds_objects_of_that_size_and_no_others(target, factor):
    example = scene(62, **DESK | {"size": (37 * factor, 37 * factor), "clutter": 4, "lookalikes": 0})
    size = (30 * factor, 45 * factor)
    found = vocus.search(example.image, target, size=size)
    assert are_on(found[:1], example.boxes)
    assert sides(found.xyxy).max() <= 1.1 * size[1]


def test_a_mask_hides_an_object(target):
    mask, (left, top, right, bottom) = np.ones((240, 320), bool), THREE.boxes[0].astype(int)
    mask[top:bottom, left:right] = False
    found = vocus.search(vocus.Scene(THREE.image, mask=mask), target)
    assert are_on(found[:2], THREE.boxes[1:])
    assert not contains(THREE.boxes[:1], found.peak).any()
    assert not len(vocus.search(vocus.Scene(THREE.image, mask=mask & False), target))


def test_a_blend_the_map_and_the_explanation_show_the_object(target):
    image, boxes = NEW[0].image, NEW[0].boxes
    assert are_on(vocus.search(image, target, foci=1, top_down=0.8), boxes)
    assert vocus.explain(image, target, foci=3).foci == vocus.search(image, target, foci=3)
    assert contains(boxes, np.argwhere(vocus.saliency(image, target) == 1)[:, ::-1]).all()


def test_a_huge_image_gives_each_object_once(target):
    image, boxes = np.full((2200, 3000, 3), NEW[0].image.mean((0, 1)), np.uint8), []
    for example, (x, y) in zip(NEW, [(0, 0), (1340, 980), (2680, 1960), (900, 1500)], strict=True):
        image[y : y + 240, x : x + 320] = example.image
        boxes.append(example.boxes[0] + (x, y) * 2)
    assert are_on(vocus.search(image, target, foci=4, size=(28, 48)), np.array(boxes))


def test_a_classifier_gets_tiles_at_the_objects(ball):
    seen = []

    def classifier(tiles):
        seen.extend(tile.shape for tile in tiles)
        return [vocus.search(tile, ball, min_score=1.1, size=(28, 48)) for tile in tiles]

    assert are_on(vocus.detect(THREE.image, classifier, ball, tile=128, tiles=3), THREE.boxes)
    assert set(seen) == {(128, 128, 3)}


@pytest.mark.parametrize(
    "how", [{}, {"fork": True}, {"cluster": "local"}], ids=["threads", "forks", "cluster"]
)
def test_a_batch_gives_what_single_searches_do(ball, tmp_path, how):
    if "cluster" in how:
        pytest.importorskip("distributed")
    save_examples(NEW * (1 if "cluster" in how else 16), tmp_path / "new")
    expected = [vocus.search(vocus.read_image(path), ball) for path in sorted((tmp_path / "new").iterdir())]
    assert [one.regions for one in vocus.search_all(tmp_path / "new", ball, threads=2, **how)] == expected


def test_the_result_does_not_depend_on_the_threads(target):
    found = []
    for threads in (1, 3):
        vocus.set_threads(threads)
        found.append(vocus.search(THREE.image, target, foci=50))
    vocus.set_threads(None)
    assert found[0] == found[1]


@pytest.fixture
def pixels_run(monkeypatch):
    """How many pixels each call of the network gets."""
    counts, run = [], Network.__call__
    monkeypatch.setattr(
        Network, "__call__", lambda self, batch: counts.append(batch[..., 0].size) or run(self, batch)
    )
    return counts


def test_the_network_sees_less_for_an_easy_target(ball, pixels_run):
    vocus.search(NEW[0].image, ball)
    easy = sum(pixels_run)
    vocus.search(NEW[0].image, with_method(ball, sure=None))
    assert 2 * easy < sum(pixels_run) - easy


def test_targets_share_the_networks_maps_of_a_scene(ball, pixels_run):
    target, shared = with_method(ball, templates=(), sure=None), vocus.Scene(NEW[0].image)
    first = vocus.search(shared, target)
    alone = sum(pixels_run)
    assert vocus.search(shared, vocus.Target.from_json(target.to_json())) == first
    assert sum(pixels_run) - alone < 0.8 * alone


def test_the_maps_of_one_mode_are_not_taken_for_anothers(ball):
    planes = {"color": NEW[0].image, "reflectance": NEW[1].image[..., 0]}
    first, second = (with_method(ball, templates=(), sure=None, mode=mode) for mode in planes)
    shared = vocus.Scene(planes)
    vocus.search(shared, first)
    assert vocus.search(shared, second) == vocus.search(vocus.Scene(planes), second)


@given(
    st.sampled_from([1, 2, 7, 33, 900]),
    st.sampled_from([1, 3, 16, 65, 1500]),
    st.sampled_from([(), (3,)]),
    st.booleans(),
)
def test_any_image_gives_boxes_within_it_best_first(ball, height, width, channels, easy):
    image = np.random.default_rng(0).integers(0, 256, (height, width, *channels), np.uint8)
    found = vocus.search(image, ball if easy else with_method(ball, templates=(), sure=None))
    assert ((found.xyxy >= 0) & (found.xyxy <= [width, height] * 2)).all()
    assert (sides(found.xyxy) > 0).all()
    assert (np.diff(found.score) <= 0).all()


@pytest.mark.parametrize(
    "options", [{"foci": 0}, {"size": (1, 2)}, {"size": (5000, 9000)}, {"min_score": 99}], ids=str
)
def test_options_that_nothing_meets_give_no_detection(target, options):
    assert not (vocus.search(NEW[0].image, target, **options).score >= 1).any()
