import numpy as np
import pytest

import vocus
from vocus.core.boxes import around, iou
from vocus.errors import InputError
from vocus.tracking.backdrop import Backdrop


def box_at(x, y, side=34):
    return around(np.array([[x, y]], float), np.array([[side]], float))


def overlap(tracks, *place):
    return iou(tracks.xyxy, box_at(*place)).sum()


def test_it_follows_an_object_that_turns_grows_and_darkens(film):
    tracker = vocus.Tracker.from_box(film((50, 80), kinds=["sign"]), box_at(50, 80), label="sign")
    for step in range(70):
        x, side = 50 + 3 * step, 34 + step / 3
        image = film((x, 80), kinds=["sign"], side=side, turn=2 * step) * (1 - step / 200)
        tracks = tracker.update(image.astype(np.uint8))
        assert overlap(tracks, x, 80, side) > 0.55, step
    assert (tracks.id.tolist(), tracks.label.tolist()) == ([1], ["sign"])


def test_it_does_not_drift_on_an_object_that_stands_still(film):
    image, random = film((100, 80)), np.random.default_rng(0)
    tracker = vocus.Tracker.from_box(image, box_at(100, 80))
    for _ in range(200):
        tracks = tracker.update(np.minimum(image, 245) + random.integers(0, 10, image.shape, np.uint8))
    assert overlap(tracks, 100, 80) > 0.85


def test_a_lost_object_is_not_reported_and_is_found_again_far_away(film):
    shape = (480, 1280)
    first, gone, back = (film(*places, shape=shape) for places in ([(60, 60)], [], [(1150, 400)]))
    tracker = vocus.Tracker.from_box(first, box_at(60, 60))
    assert [len(tracker.update(image)) for image in [first] * 5 + [gone] * 20] == [1] * 5 + [0] * 20
    assert overlap([tracker.update(back) for _ in range(12)][-1], 1150, 400) > 0.7


def test_it_does_not_jump_to_an_equal_object_while_its_own_is_hidden(film):
    def frame(step):
        return film((30 + 5 * step, 45), (290 - step, 125), post=(110, 200))

    tracker = vocus.Tracker.from_box(frame(0), box_at(30, 45))
    results = [tracker.update(frame(step)) for step in range(48)]
    assert max(overlap(tracks, 290 - step, 125) for step, tracks in enumerate(results)) == 0
    assert overlap(results[-1], 30 + 5 * 47, 45) > 0.7


def test_it_keeps_to_its_own_object_when_an_equal_one_passes(film):
    def frame(step):
        return film((40 + 5 * step, 70), (280 - 5 * step, 92))

    tracker = vocus.Tracker.from_box(frame(0), box_at(40, 70))
    assert overlap([tracker.update(frame(step)) for step in range(45)][-1], 260, 70) > 0.7


def test_what_it_learned_is_a_target_even_if_the_camera_reuses_its_array(film, tmp_path):
    buffer = film((50, 80)).copy()
    tracker = vocus.Tracker.from_box(buffer, box_at(50, 80), label="ball")
    for x in range(50, 250, 3):
        buffer[:] = film((x, 80))
        tracker.update(buffer)
    buffer[:] = 0
    assert 1 < len(tracker.examples) <= 12
    tracker.to_target().save(tmp_path / "ball.json")
    found = vocus.search(film((200, 40)), vocus.Target.load(tmp_path / "ball.json"), foci=1)
    assert overlap(found, 200, 40) > 0.7
    assert found.label.tolist() == ["ball"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("box", [(0, 0, 2, 2), (-9, -9, 400, 400), (10, 10, 300, 12), (300, 150, 340, 170)])
@pytest.mark.parametrize("blank", [False, True])
def test_odd_boxes_and_frames_give_finite_results(film, box, blank):
    image = film() * (not blank)
    tracker = vocus.Tracker.from_box(image.astype(np.uint8), box)
    for frame in [image] * 5 + [image[..., 0], image[:1, :1], image]:
        tracks = tracker.update(frame.astype(np.uint8))
        assert len(tracks) <= 1
        assert np.isfinite(tracks.score).all()


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ((50, 50, 30, 30), "is empty"),
        ((500, 0, 600, 50), "outside"),
        ([(0, 0, 9, 9)] * 2, "one box"),
        ((0.1, 0.1, 0.5, 0.5), "shares"),
    ],
)
def test_a_bad_box_is_named(film, box, message):
    with pytest.raises(InputError, match=message):
        vocus.Tracker.from_box(film(), box)


def test_it_keeps_an_object_whose_look_changes_wholly(film):
    tracker = vocus.Tracker.from_box(film((40, 80), kinds=["sign"]), box_at(40, 80))
    for step in range(120):
        x, share = 40 + 2 * step, min(step / 80, 1)
        image = (1 - share) * film((x, 80), kinds=["sign"]) + share * film((x, 80))
        tracks = tracker.update(image.astype(np.uint8))
        assert overlap(tracks, x, 80) > 0.5, step


def test_it_keeps_an_object_that_quickly_shows_another_side_and_shrinks(film):
    tracker = vocus.Tracker.from_box(film((40, 80), kinds=["sign"], side=40), box_at(40, 80, 40))
    for step in range(80):
        x, share, side = 40 + 3 * step, np.interp(step, (35, 41), (0, 1)), np.interp(step, (40, 70), (40, 26))
        image = (1 - share) * film((x, 80), kinds=["sign"], side=side) + share * film((x, 80), side=side)
        assert overlap(tracker.update(image.astype(np.uint8)), x, 80, side) > 0.5, step


def test_it_goes_with_a_camera_that_jumps_by_the_distance_to_an_equal_object(film):
    tracker = vocus.Tracker.from_box(film((120, 80), (165, 80)), box_at(120, 80))
    for view in [0] * 6 + [45, 45, 0, 45]:
        assert overlap(tracker.update(film((120, 80), (165, 80), view=(view, 0))), 120 - view, 80) > 0.7


def test_the_backdrop_knows_what_was_there_before_and_where_the_object_is(film):
    backdrop = Backdrop(vocus.Scene(film((50, 80), (250, 80))), box_at(50, 80))
    later = film((150, 80), (250, 80), view=(12, 6))
    assert backdrop.shift(later, box_at(50, 80)) == pytest.approx([-12, -6], abs=1)
    assert [backdrop.holds(later, box_at(x - 12, 74)) for x in (150, 200, 250)] == [False, True, True]
    assert backdrop.mover(later, box_at(132, 78)).off == pytest.approx([6, -4], abs=2.5)
    assert backdrop.mover(later, box_at(238, 74)) is None
    whole, part = (backdrop.mover(later, box_at(138, 74, side)).fill for side in (34, 17))
    assert (whole, part) == pytest.approx([0.9, 3.6], rel=0.15)


@pytest.mark.parametrize("seed", range(6))
def test_frames_that_arrive_in_bursts_do_not_throw_the_track_onto_a_twin(film, seed):
    steps, random = [*range(9), *range(12, 24)], np.random.default_rng(seed)
    frames = [film((60 + 8 * step, 45), (260 - 6 * step, 115)) for step in steps]
    times = np.cumsum(0.01 * random.lognormal(0, 1.5, len(steps)))
    tracker = vocus.Tracker.from_box(frames[0], [43, 28, 77, 62])
    for step, frame, time in zip(steps[1:], frames[1:], times[1:], strict=True):
        assert tracker.update(frame, time=time).peak.tolist() == [pytest.approx([60 + 8 * step, 45], abs=10)]
