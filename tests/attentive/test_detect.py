import pickle
import time
from pathlib import Path

import numpy as np
import pytest

import vocus
from vocus import Regions, Scene
from vocus.core.boxes import around, centers, contains, iou, sides
from vocus.demo.rooms import room
from vocus.demo.scenes import scene, scenes
from vocus.errors import ClassifierError, InputError


class Echo:
    """Reports every region that it is given, and takes `cost` seconds for each on the test's clock."""

    def __init__(self, label="", log=None, clock=None, cost=0.0):
        self.label, self.log, self.clock, self.cost = label, [] if log is None else log, clock, cost

    def classify(self, scene, regions):
        self.log.append((self.label, regions, scene))
        if self.clock:
            self.clock[0] += self.cost * len(regions)
        return regions.with_label(self.label)


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    return now


@pytest.fixture(scope="module")
def desk():
    return scene(100)


@pytest.fixture(scope="module")
def ball():
    return vocus.learn(scenes(3), method="appearance")


def test_exploration_finds_what_stands_out(squares, find_red):
    image, boxes = squares
    found = vocus.detect(image, find_red)
    assert isinstance(found, Regions)
    assert len(found) == 3
    assert iou(boxes, found.xyxy).max(1).min() > 0.9
    assert len(found.unexamined) == 0


def test_a_target_gives_fitted_foci_and_its_label(desk, ball):
    found = vocus.detect(desk.image, Echo(), ball, foci=3)
    assert found == vocus.search(desk.image, ball, foci=3)
    assert iou(found.xyxy[:1], desk.boxes) > 0.5


@pytest.mark.parametrize("method", [None, "paper"])
def test_other_foci_come_without_a_size(desk, method):
    target = method and vocus.learn(scenes(2), method=method)
    found = vocus.detect(desk.image, Echo(), target)
    np.testing.assert_array_equal(found.xyxy, np.tile(vocus.search(desk.image, target, foci=5).peak, 2))


def test_pairs_share_one_scene(desk, ball):
    log = []
    found = vocus.detect(desk.image, [(Echo("a", log), ball), (Echo("b", log), None), Echo("c", log)], foci=2)
    assert sorted(found.label) == ["a", "a", "b", "b", "c", "c"]
    assert [regions.label[0] for _, regions, _ in log] == ["ball", "", ""]
    assert len({id(seen) for *_, seen in log}) == 1


def test_the_result_behaves_like_any_regions(desk):
    found = vocus.detect(desk.image, Echo())
    assert len(Regions.concatenate([found, found[:2]])) == 7
    assert found == found[:]
    assert pickle.loads(pickle.dumps(found)).examined == found.examined


@pytest.mark.parametrize("budget", [0.5, 1.5, 7.5, 24.5])
def test_a_budget_is_passed_by_one_call_at_most_and_the_rest_is_listed(desk, clock, budget):
    log = []
    found = vocus.detect(desk.image, [Echo(name, log, clock, 1.0) for name in "ab"], foci=20, budget=budget)
    assert budget <= clock[0] < budget + 1
    foci = vocus.search(desk.image, foci=20)
    for name in "ab":
        examined, left = (part[part.label == name] for part in (found.examined, found.unexamined))
        np.testing.assert_array_equal(np.vstack([examined.peak, left.peak]), foci.peak)
        assert len(examined) == (found.label == name).sum()
    assert [name for name, *_ in log] == list("ab" * 20)[: len(log)]


def test_an_ample_budget_examines_everything_in_few_calls(desk, clock):
    echo = Echo(clock=clock, cost=1.0)
    found = vocus.detect(desk.image, echo, foci=10, budget=100)
    assert (len(found), len(found.unexamined), len(echo.log)) == (10, 0, 2)


def test_without_time_for_attention_the_whole_image_is_unexamined(desk):
    found = vocus.detect(desk.image, Echo("a"), budget=0)
    assert len(found) == 0
    assert found.unexamined == Regions([0, 0, 640, 480], label="a")


@pytest.mark.parametrize(
    "options",
    [
        {"budget": 1e6},
        {"tile": 128, "tiles": 3},
        {"tile": 128, "exhaustive": True},
        {"exhaustive": True},
        {"tile": 100, "exhaustive": True, "budget": 1e6},
    ],
)
def test_each_object_is_reported_once_however_the_image_is_examined(squares, find_red, options):
    image, boxes = squares
    found = vocus.detect(image, find_red, **options)
    assert len(found) == 3
    assert iou(boxes, found.xyxy).max(1).min() > 0.9


def test_tiles_add_up_to_a_quarter_of_the_image(desk, ball):
    tiles = vocus.detect(desk.image, Echo(), ball, tile=128).examined
    assert len(tiles) == 4
    assert contains(tiles.xyxy, desk.boxes.reshape(2, 2)).all(0).any()


def test_a_recheck_looks_again_only_where_a_convincing_focus_gave_nothing(ball):
    example = scene(101, count=2, shape=(960, 1280))
    easy, hard = (Regions(box) for box in example.boxes)

    class Fickle:
        def classify(self, scene, regions):
            return easy if regions.xyxy[0, 2] - regions.xyxy[0, 0] == 200 else hard

    assert vocus.detect(example.image, Fickle(), ball, tile=200, tiles=4) == easy.with_label("ball")
    found = vocus.detect(example.image, Fickle(), ball, tile=200, tiles=4, recheck=True)
    assert found.xyxy.tolist() == example.boxes.tolist()
    assert contains(found.examined.xyxy[4:], Regions(example.boxes).peak).any(1).tolist() == [False, True]


@pytest.mark.parametrize("options", [{}, {"tile": 160, "tiles": 4}])
def test_detections_without_a_label_take_the_class_of_their_focus(options):
    taught = [
        vocus.Example(one.image, one.boxes, label=name)
        for name in ("ball", "sign")
        for one in scenes(3, target=name, clutter=0)
    ]
    target = vocus.learn(taught, method="appearance")
    ball, sign = (
        scene(50, target=name, shape=(240, 320), size=(40, 50), clutter=0) for name in target.labels
    )
    image, boxes = (
        np.hstack([ball.image, sign.image]),
        np.vstack([ball.boxes, np.add(sign.boxes, [320, 0, 320, 0])]),
    )

    class Oracle:
        def classify(self, scene, regions):
            return Regions(boxes)

    assert vocus.detect(image, Oracle(), target, **options).label.tolist() == ["ball", "sign"]
    assert set(vocus.detect(image, Echo("toy"), target, **options).label) == {"toy"}


def test_a_blank_image_calls_no_classifier():
    assert len(vocus.detect(np.zeros((64, 64), np.uint8), lambda crops: 1 / 0)) == 0


def test_a_cascade_finds_at_the_foci_what_it_finds_everywhere():
    path = Path(pytest.importorskip("cv2").data.haarcascades, "haarcascade_frontalface_alt2.xml")
    image = np.full((480, 640, 3), 128, np.uint8)
    image[200:330, 400:520] = pytest.importorskip("skimage.data").astronaut()[50:180, 165:285]
    everywhere = vocus.Cascade.load(path).detect(image)
    assert len(everywhere) == 1
    assert vocus.detect(image, path, exhaustive=True) == everywhere
    for options in ({}, {"tile": 200}):
        assert iou(vocus.detect(image, path, **options).xyxy, everywhere.xyxy).round().tolist() == [[1]]


@pytest.mark.parametrize("framing", [0.5, 1, 2])
def test_the_taught_box_need_not_frame_the_object_as_the_cascade_does(framing):
    cascade = vocus.Cascade.load(
        Path(pytest.importorskip("cv2").data.haarcascades, "haarcascade_frontalface_alt2.xml")
    )
    image = np.full((480, 640, 3), 128, np.uint8)
    image[200:330, 400:520] = pytest.importorskip("skimage.data").astronaut()[50:180, 165:285]
    face = cascade.detect(image).xyxy
    found = cascade.classify(Scene(image), Regions(around(centers(face), framing * sides(face))))
    assert iou(found.xyxy, face).round().tolist() == [[1]]


def test_a_scene_of_several_modes_works_like_an_image(squares):
    image, boxes = squares
    found = vocus.detect(Scene({"range": image[..., 0], "reflectance": image[..., 1]}), Echo(), foci=3)
    assert contains(boxes, found.peak).any(0).all()


@pytest.mark.parametrize("taught", [False, True])
def test_a_scan_works_bottom_up_and_top_down(taught):
    target = (
        vocus.learn([room(seed).example("chair") for seed in range(3)], method="appearance")
        if taught
        else None
    )
    example = room(9).example("chair")
    assert contains(example.boxes, vocus.detect(example.image, Echo(), target).peak).any()


def broken(crops):
    raise RuntimeError("out of memory")


class Lists:
    def classify(self, scene, regions):
        return [[1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        (broken, "'broken' failed on desk.jpg: RuntimeError: out of memory"),
        (Lists(), "'Lists' failed on desk.jpg: it returned list"),
        (lambda crops: [[[9, 9, 1, 1]]] * len(crops), "'<lambda>' failed on desk.jpg: it returned the box"),
    ],
)
def test_a_failure_names_the_classifier_and_the_image(squares, classifier, message):
    with pytest.raises(ClassifierError, match=message):
        vocus.detect(squares[0], classifier, name="desk.jpg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"foci": -1}, "foci"),
        ({"budget": float("nan")}, "budget"),
        ({"tile": 2}, "tile must"),
        ({"tiles": 4}, "needs tile"),
        ({"recheck": True}, "needs tile"),
        ({"target": "ball.json"}, "one Target"),
        ({"classifier": []}, "empty"),
        ({"classifier": 3}, "not a classifier"),
    ],
)
def test_bad_arguments(squares, options, message):
    with pytest.raises(InputError, match=message):
        vocus.detect(squares[0], **{"classifier": Echo(), **options})
