"""Whole runs. Many of these are what users of opencv_traincascade complain of."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import vocus
from tests.cascade.training.made import QUICK, draw_ring, ground, rings, tally
from vocus import Cascade, Example, Scene
from vocus.cascade.training.one_mode import train_one_mode
from vocus.errors import FileError, InputError
from vocus.imaging.gray import to_gray
from vocus.kernels.threads import serial

train = partial(train_one_mode, **QUICK)


@pytest.fixture(scope="module")
def run():
    reports, notes, steps = [], [], []
    cascade = train(
        rings(), on_stage=reports.append, on_note=notes.append, progress=lambda *s: steps.append(s)
    )
    return cascade, reports, notes, steps


def test_the_defaults_find_the_object_in_new_images():
    cascade = vocus.train_cascade(rings())
    assert (cascade.label, cascade.mode, cascade.min_contrast) == ("ring", None, 10)
    right, wrong = tally(cascade, rings(20, seed=1))
    assert right >= 19  # the smallest rings are below the window
    assert wrong <= 2


def test_opencv_finds_the_same_boxes_with_the_saved_file(run, tmp_path):
    cv2 = pytest.importorskip("cv2")
    run[0].save(tmp_path / "ring.xml")
    assert Cascade.load(tmp_path / "ring.xml") == run[0]
    for example in rings(5, seed=2):
        theirs = cv2.CascadeClassifier(str(tmp_path / "ring.xml")).detectMultiScale(example.image, 1.1, 3)
        assert len(theirs)
        boxes = np.hstack([theirs[:, :2], theirs[:, :2] + theirs[:, 2:]])
        assert sorted(boxes.tolist()) == sorted(run[0].detect(example.image).xyxy.tolist())


def test_faint_objects_are_found_although_opencvs_floor_hides_them():
    def faint(image):
        return 100 + image // 16

    cascade, tests = train(rings(change=faint)), rings(10, seed=1, change=faint)
    assert tally(Cascade.from_xml(cascade.to_xml()), tests)[0] == 10
    assert tally(replace(cascade, min_contrast=10), tests) == (0, 0)


def test_an_edge_cascade_finds_colors_that_it_has_not_seen():
    def painted(channel):
        return lambda image: np.where(np.arange(3) == channel, image[..., None], 128).astype(np.uint8)

    cascade = train(rings(change=painted(0)), edges=250)
    assert cascade.edge_threshold == 250
    assert tally(cascade, rings(10, seed=1, change=lambda image: painted(2)(255 - image)))[0] >= 9


def test_opencv_runs_an_edge_cascade_when_given_the_edge_image(tmp_path):
    cv2 = pytest.importorskip("cv2")
    cascade, image = train(rings(), edges=250), rings(1, seed=1)[0].image
    cascade.save(tmp_path / "edges.xml")
    theirs = cv2.CascadeClassifier(str(tmp_path / "edges.xml")).detectMultiScale(to_gray(image, 250))
    assert len(theirs)
    assert sorted(theirs[:, :2].tolist()) == sorted(cascade.detect(image).xyxy[:, :2].tolist())


def test_it_learns_from_the_mode_asked_for():
    def scene(image):
        return Scene({"range": np.flipud(image) // 2, "reflectance": image})

    cascade = train(rings(change=scene), mode="reflectance")
    assert cascade.mode == "reflectance"
    assert tally(cascade, rings(10, seed=1, change=scene))[0] == 10
    assert train(rings(change=scene), stages=1).mode == "range"


@pytest.mark.parametrize("hidden_by", ["ignore", "mask"])
def test_objects_that_are_ignored_or_masked_do_not_become_negatives(hidden_by):
    crowd = ground(np.random.default_rng(0))
    for x in range(25, 150, 33):
        for y in range(25, 120, 33):
            draw_ring(crowd, (x, y), 14)
    hidden = {
        "ignore": Example(crowd, ignore=[0, 0, 150, 120]),
        "mask": Scene(crowd, mask=np.zeros(crowd.shape, bool)),
    }
    assert len(train(rings(), backgrounds=[hidden[hidden_by]] * 4).detect(crowd)) >= 11


def test_mirroring_can_be_turned_off():
    def half_dark(examples):
        for one in examples:
            x1, y1, x2, y2 = one.boxes[0].round().astype(int)
            one.image[y1:y2, x1 : (x1 + x2) // 2] = 10
        return examples

    tests = half_dark(rings(10, seed=1))
    mirrored = [
        Example(one.image[:, ::-1], [150, 0, 150, 0] + one.boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1])
        for one in tests
    ]
    assert tally(train(half_dark(rings())), mirrored)[0] >= 9
    assert tally(train(half_dark(rings()), mirror=False), mirrored)[0] <= 1


@pytest.mark.parametrize(("boxes", "positives"), [(1, None), (3, 3000), (40, 20)])
def test_any_sample_count_works_with_any_number_of_boxes(boxes, positives):
    cascade = train(rings(boxes), positives=positives, stages=2)
    assert len(cascade.stages) == 2


def test_mining_shows_progress_and_says_when_the_backgrounds_run_out(run):
    cascade, _, notes, steps = run
    assert notes[-1].startswith(
        f"Training ended after stage {len(cascade.stages)}, as the backgrounds ran out"
    )
    assert ("reading images", 12, 12) in steps
    assert ("stage 2: mining backgrounds", 375, 375) in steps


def test_fewer_stages_than_asked_for_come_with_a_warning():
    with pytest.warns(UserWarning, match="backgrounds ran out"):
        train(rings(3), stages=30)


def test_each_stage_reports_rates_that_hold_on_new_objects(run):
    cascade, reports, _, _ = run
    assert [report.cascade.stages for report in reports] == [
        cascade.stages.first(n + 1) for n in range(len(cascade.stages))
    ]
    assert [report.trees for report in reports] == cascade.stages.stage_sizes.tolist()
    assert all(report.hit_rate > 0.9 and report.false_alarm <= 0.25 for report in reports)
    assert tally(cascade, rings(10, seed=3))[0] == 10


def test_an_interrupted_run_resumes_to_the_same_cascade(run):
    def interrupt(report):
        saved[:] = [report.cascade.to_xml()]
        if len(report.cascade.stages) == 2:
            raise KeyboardInterrupt

    saved, reports = [], []
    with pytest.raises(KeyboardInterrupt):
        train(rings(), on_stage=interrupt)
    assert train(rings(), resume=Cascade.from_xml(saved[0]), on_stage=reports.append) == run[0]
    assert [report.resumed for report in reports[:3]] == [True, True, False]


def test_another_runs_cascade_is_not_resumed(run):
    notes = []
    assert train(rings(seed=5), resume=run[0], on_note=notes.append) == train(rings(seed=5))
    assert "starts afresh" in notes[0]


def test_the_seed_alone_fixes_the_result():
    def trained(threads, **options):
        vocus.set_threads(threads)
        return train(rings(), features=5000, stages=3, **options)

    try:
        assert trained(1) == trained(3) != trained(3, seed=1)
    finally:
        vocus.set_threads(None)


def test_one_cascade_serves_many_threads(run):
    images = [example.image for example in rings(24, seed=4)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(replace(run[0]).detect, images)) == [run[0].detect(image) for image in images]


def test_memory_keeps_to_the_budget_without_changing_the_result():
    tile = ground(np.random.default_rng(0), (600, 900))
    backgrounds = [partial(np.roll, tile, shift) for shift in range(120)]  # 65 MB
    roomy = train(rings(), backgrounds=backgrounds, stages=3)  # also loads the kernels
    tracemalloc.start()
    with serial():  # each thread holds the image that it works on
        tight = train(rings(), backgrounds=backgrounds, stages=3, memory=16)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.15 * 16 * 2**20
    assert tight == roomy


def test_a_bad_image_stops_the_run_before_any_stage(tmp_path):
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    reports = []
    with pytest.raises(FileError, match=r"cut\.png"):
        train(rings(), backgrounds=vocus.read_backgrounds(tmp_path), on_stage=reports.append)
    assert not reports


def test_boxes_far_below_the_window_are_left_out_with_a_note():
    notes = []
    train([*rings(), Example(rings(1)[0].image, [0, 0, 5, 5])], stages=1, on_note=notes.append)
    assert notes == ["Left out 1 of 13 boxes: under 60% of the window's size."]


FLAT, NOISE = np.full((40, 40), 9, np.uint8), ground(np.random.default_rng(0), (42, 42))


@pytest.mark.parametrize(
    ("examples", "options", "message"),
    [
        ([], {}, "no example has a box"),
        ([Example(NOISE)], {}, "no example has a box"),
        ("labels.json", {}, "read_examples"),
        ([Example(FLAT, [5, 5, 30, 30])], {}, "one flat value"),
        ([Example(NOISE, [0.1, 0.1, 0.6, 0.6])], {}, "Boxes are in pixels"),
        ([Example(NOISE, [40, 40, 90, 90])], {}, "far smaller"),
        ([Example(NOISE, [50, 50, 90, 90], name="a.png")], {}, "a.png: the box .* lies outside"),
        ([Example(NOISE, [0, 0, 42, 42])], {}, "no stage could be trained, as the backgrounds ran out"),
        (
            [Example(Scene({"range": NOISE}), [0, 0, 20, 20])],
            {"mode": "color"},
            "example 1 has no color mode",
        ),
        (None, {"backgrounds": [NOISE, object()]}, "background 2"),
        (None, {"backgrounds": "folder"}, "read_backgrounds"),
        (None, {"backgrounds": NOISE}, "must be a list"),
        (None, {"window": 24}, r"\(width, height\)"),
        (None, {"window": (24, 500)}, "from 4 to 128"),
        (None, {"mode": "depth"}, "color, range, reflectance"),
        (None, {"stages": 0}, "stages must be"),
        (None, {"depth": 1.5}, "depth must be a whole number"),
        (None, {"hit_rate": 99.5}, "hit_rate must be"),
        (None, {"false_alarm": float("nan")}, "false_alarm must be"),
        (None, {"edges": -1}, "edges must be"),
        (None, {"seed": -1}, "seed must be"),
        (None, {"positives": 900_000}, "need a memory budget of"),
        (None, {"resume": "ring.xml"}, "Cascade.load"),
    ],
)
def test_bad_input_is_named(examples, options, message):
    with pytest.raises(InputError, match=message):
        train(rings(2) if examples is None else examples, **options)
