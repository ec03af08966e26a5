import pickle

import numpy as np
import pytest

import vocus
from vocus.core.boxes import centers, iou
from vocus.demo.scenes import scenes
from vocus.demo.videos import ToyVideo
from vocus.errors import InputError
from vocus.io.results import Result
from vocus.tracking import attention


def id_at(tracks, place, within=10):
    near = tracks.id[np.hypot(*(centers(tracks.xyxy) - place).T) < within]
    return int(near[0]) if len(near) else None


def test_equal_objects_keep_their_ids_when_they_cross(ball, film):
    tracker = vocus.Tracker(ball)
    paths = [((40 + 6 * step, 80), (280 - 6 * step, 84)) for step in range(40)]
    results = [tracker.update(film(*places)) for places in paths]
    first, last = ([id_at(results[at], place) for place in paths[at]] for at in (0, -1))
    assert first == last
    assert {number for tracks in results for number in tracks.id} == {1, 2}


@pytest.mark.parametrize(("patience", "later_id"), [(3, 1), (0.1, 2)])
def test_a_hidden_object_is_not_reported_and_keeps_its_id_within_the_patience(ball, film, patience, later_id):
    tracker = vocus.Tracker(ball, patience=patience)
    seen = {x: tracker.update(film((x, 80), post=(110, 210))).id.tolist() for x in range(30, 290, 5)}
    assert [seen[x] for x in range(130, 195, 5)] == [[]] * 13
    assert (seen[80], seen[260]) == ([1], [later_id])


def test_a_camera_that_jumps_by_the_distance_between_equal_objects_swaps_no_ids(ball, film):
    tracker, places = vocus.Tracker(ball), np.array([(120, 80), (164, 80), (208, 80)])
    before = [tracker.update(film(*places)) for _ in range(8)][-1]
    after = tracker.update(film(*places, view=(44, 0)))
    assert [id_at(after, place - (44, 0)) for place in places] == [id_at(before, place) for place in places]


def test_an_object_keeps_its_id_when_the_camera_looks_away_and_back(ball, film):
    tracker = vocus.Tracker(ball)
    views = [*range(0, 100, 5), *[100] * 10, *range(100, -1, -5)]
    seen = [tracker.update(film((45, 80), view=(x, 0))).id.tolist() for x in views]
    assert (seen[0], seen[25], seen[-1]) == ([1], [], [1])


@pytest.mark.parametrize("interval", [1e-3, 0.1, 600])
def test_the_frame_rate_does_not_matter(ball, film, interval):
    timed, untimed = vocus.Tracker(ball), vocus.Tracker(ball)
    for step in range(8):
        image = film((40 + 20 * step, 50), (280 - 20 * step, 110))
        tracks, expected = timed.update(image, step * interval), untimed.update(image)
        assert tracks.id.tolist() == [1, 2]
        np.testing.assert_allclose(tracks.xyxy, expected.xyxy, atol=0.01)


def test_times_bridge_skipped_frames(ball, film):
    """After the gap, the rear ball is where the front one would be if no frame had been skipped."""
    tracker = vocus.Tracker(ball)
    for step in [*range(12), 20]:
        places = (30 + 6 * step, 80), (78 + 6 * step, 80)
        tracks = tracker.update(film(*places), time=1e9 + step / 25)
        if not step:
            first = [id_at(tracks, place) for place in places]
    assert [id_at(tracks, place) for place in places] == first


@pytest.mark.parametrize("burst", [3, 7])
def test_frames_that_are_timed_as_they_arrive_in_bursts_swap_no_ids(ball, film, burst):
    tracker, ids = vocus.Tracker(ball), set()
    for step in range(36):
        places = (30 + 6 * step, 80), (66 + 6 * step, 80), (290 - 6 * step, 90)
        tracks = tracker.update(film(*places), time=step // burst * burst / 25 + step % burst * 0.002)
        if step in (0, 35):
            ids.add(tuple(id_at(tracks, place, 3) for place in places))
    assert [sorted(one) for one in ids] == [[1, 2, 3]]


@pytest.mark.parametrize(("gap", "later_id"), [(1.5, 1), (60, 2)])
def test_tracks_carry_on_after_a_short_drop_only(ball, film, gap, later_id):
    tracker, image = vocus.Tracker(ball), film((100, 80))
    for step in range(10):
        tracker.update(image, step / 25)
    assert tracker.update(image, 0.4 + gap).id.tolist() == [later_id]


def test_an_object_that_enters_where_another_left_is_new(ball, film):
    tracker = vocus.Tracker(ball)
    for x in [*range(240, 380, 6), *range(380, 260, -6)]:
        tracks = tracker.update(film((x, 80)))
    assert tracks.id.tolist() == [2]


def test_a_stranger_that_comes_out_where_a_hidden_object_is_due_gives_the_id_back(ball, film):
    tracker = vocus.Tracker(ball)
    for step in range(54):
        places = (25 + 5 * step, 120), (208 + 1.5 * (step - 31), 120 - 4 * (step - 31))
        tracks = tracker.update(film(*places[: 1 + (step > 30)], post=(130, 200)))
    assert id_at(tracks, places[0]) == 1
    assert id_at(tracks, places[1]) not in (None, 1)


def test_an_object_that_turns_while_it_is_hidden_keeps_its_id(ball, film):
    tracker, xs = vocus.Tracker(ball), [*range(30, 165, 5), *range(165, 25, -5)]
    assert {number for x in xs for number in tracker.update(film((x, 80), post=(140, 210))).id} == {1}


def test_an_object_that_bounces_off_the_border_keeps_its_id(ball, film):
    tracker, xs = vocus.Tracker(ball), [*range(213, 303, 6), *range(303, 30, -6)]
    assert {number for x in xs for number in tracker.update(film((x, 80), post=(90, 150))).id} == {1}


@pytest.mark.parametrize("kick", [10, 35, 80])
def test_an_object_that_is_kicked_from_rest_keeps_its_id_and_its_box(ball, film, kick):
    tracker, xs = vocus.Tracker(ball), [40] * 30 + [*range(40, 300, kick)]
    assert {id_at(tracker.update(film((x, 80))), (x, 80), 3) for x in xs} == {1}


def test_the_box_of_an_object_that_enters_keeps_up_with_it(ball, film):
    tracker = vocus.Tracker(ball)
    results = {x: tracker.update(film((x, 80))) for x in range(-20, 40, 3)}
    whole = results.pop(37).xyxy[0]
    lags = [whole[2] - 37 + x - tracks.xyxy[0, 2] for x, tracks in results.items() if len(tracks)]
    assert len(lags) > 8
    assert max(np.abs(lags[1:])) < 1.5


def test_an_object_that_is_hidden_just_after_a_bounce_has_not_left(ball, film):
    tracker, xs = vocus.Tracker(ball), [*range(213, 303, 6), *range(303, 30, -6)]
    frames = (film((x, 80), post=(200, 250) if step > 15 else None) for step, x in enumerate(xs))
    assert {number for image in frames for number in tracker.update(image).id} == {1}


def test_between_sweeps_a_newcomer_just_under_the_threshold_is_watched(ball, film):
    clear, dim = film((100, 80)), film((100, 80), post=(106, 109))
    high, low = (vocus.search(image, ball).score[0] for image in (clear, dim))
    tracker = vocus.Tracker(ball, min_score=(high + low) / 2, sweep=5)
    assert [len(tracker.update(image)) for image in (dim, dim, clear, dim)] == [0, 0, 1, 1]


def test_a_score_under_the_threshold_keeps_a_track_and_starts_none(ball, film):
    clear, dim = film((100, 80)), film((100, 80), post=(104, 112))
    high, low = (vocus.search(image, ball).score[0] for image in (clear, dim))
    threshold = (high + low) / 2
    assert threshold / 2 < low < threshold
    assert len(vocus.Tracker(ball, min_score=threshold).update(dim)) == 0
    tracker = vocus.Tracker(ball, min_score=threshold)
    assert [tracker.update(image).id.tolist() for image in [clear, *[dim] * 8]] == [[1]] * 9


@pytest.mark.parametrize(("x", "striped"), [(700, False), *((x, True) for x in (30, 385, 770, 1150, 1890))])
def test_a_sweep_finds_a_newcomer_within_five_frames_and_then_holds_it(ball, film, x, striped, monkeypatch):
    if striped:  # as in a far larger frame
        monkeypatch.setattr("vocus.tracking.attention._STRIPED", 0)
    tracker, shape = vocus.Tracker(ball), (540, 1920)
    empty, taken = (film(*places, shape=shape) for places in ([(900, 60)], [(900, 60), (x, 300)]))
    tracker.update(empty)
    results = [tracker.update(taken) for _ in range(8)]
    assert [id_at(tracks, (900, 60)) for tracks in results] == [1] * 8
    assert [id_at(tracks, (x, 300)) for tracks in results[4:]] == [2] * 4
    assert len(results[-1]) == 2


def test_between_sweeps_an_object_is_followed_as_it_spins_and_dropped_when_it_goes(ball, film):
    tracker = vocus.Tracker(ball, sweep=50)
    for step, x in enumerate(range(40, 200, 7)):
        assert id_at(tracker.update(film((x, 80), turn=36 * step * (step > 10))), (x, 80), 4) == 1
    assert len(tracker.update(film())) == 0


def test_an_object_that_slips_behind_a_post_keeps_its_whole_box(ball, film):
    tracker, widths = vocus.Tracker(ball), []
    for x in range(40, 200, 3):
        tracks = tracker.update(film((x, 80), post=(190, 260)))
        widths += (tracks.xyxy[:, 2] - tracks.xyxy[:, 0]).tolist()
    assert min(widths) > 0.88 * np.median(widths)


def test_between_sweeps_no_search_is_spent_on_an_object_that_goes_out_of_sight(ball, film, monkeypatch):
    searched, search = [], attention.search
    monkeypatch.setattr(
        attention, "search", lambda *given, **how: searched.append(1) or search(*given, **how)
    )
    tracker = vocus.Tracker(ball, sweep=5)
    seen = [len(tracker.update(film((x, 80), post=(190, 260)))) for x in range(121, 221, 4)]
    assert (seen[:17], seen[-3:], len(searched)) == ([1] * 17, [0] * 3, 5)


def test_classes_are_kept_apart(film):
    small = {"shape": (240, 320), "size": (30, 40), "clutter": 10}
    target = vocus.learn(scenes(3, **small) + scenes(3, 9, target="sign", **small), method="appearance")
    tracker = vocus.Tracker(target)
    for step in range(30):
        tracks = tracker.update(film((60 + 6 * step, 70), (240 - 6 * step, 90), kinds=("ball", "sign")))
    assert sorted(tracks.id) == [1, 2]
    assert tracks.label[np.argsort(tracks.xyxy[:, 0])].tolist() == ["sign", "ball"]


def test_the_paper_method_tracks_without_a_threshold(film):
    target = vocus.learn(vocus.Example(film((60, 80)), (43, 63, 77, 97)), method="paper")
    tracker = vocus.Tracker(target)
    found = {id_at(tracker.update(film((x, 80))), (x, 80), 17) for x in range(60, 160, 5)}
    assert found == {1}


def test_a_classifier_decides_what_is_followed(ball, film):
    def reddish(crops):
        return np.array([float(crop[..., 0].mean() > crop[..., 2].mean()) for crop in crops])

    tracker = vocus.Tracker(ball, vocus.CropClassifier(reddish), min_score="auto")
    assert {tuple(tracker.update(film((x, 50))).id) for x in range(60, 120, 6)} == {(1,)}
    refusing = vocus.Tracker(ball, vocus.CropClassifier(lambda crops: np.zeros(len(crops))))
    assert len(refusing.update(film((60, 50)))) == 0


def test_a_mask_hides_objects(ball, film):
    tracker = vocus.Tracker(ball, mask=np.indices((16, 32))[1] < 16)
    assert centers(tracker.update(film((60, 80), (260, 80))).xyxy).round(-1).tolist() == [[60, 80]]


def test_a_generated_crowd_keeps_its_ids_and_is_counted(ball):
    video = ToyVideo(4, count=6, frames=90, shape=(240, 320), posts=1, sway=10)
    tracker, summary, pairs = vocus.Tracker(ball), vocus.TrackSummary(lines=[(160, -99, 160, 999)]), set()
    for index, frame in enumerate(video):
        tracks = tracker.update(frame.image)
        summary.add(Result("toys.mp4", index, tracks))
        pairs |= {
            (frame.regions.id[a], tracks.id[b]) for a, b in np.argwhere(iou(frame.boxes, tracks.xyxy) > 0.8)
        }
    assert len(pairs) == len(dict(pairs)) == len(summary.rows) > 3
    frames = {row["id"]: [row["first_frame"], row["last_frame"]] for row in summary.rows}
    ways = [np.diff(1 * (video.paths[frames[ours], toy - 1, 0] > 160))[0] for toy, ours in pairs]
    assert summary.crossings == [{"ball": {"right": ways.count(1), "left": ways.count(-1)}}]


def test_state_stays_small_and_can_be_pickled(ball, film):
    tracker, sizes = vocus.Tracker(ball, patience=0), []
    for lap in range(6):
        for image in [film((60 + 40 * lap, 80))] * 3 + [film()] * 13:
            tracker.update(image)
        sizes.append(len(pickle.dumps(tracker)))
    assert max(sizes) - min(sizes) < 100
    assert pickle.loads(pickle.dumps(tracker)).update(film((60, 80))).id.tolist() == [7]


@pytest.mark.parametrize("shape", [(1, 1), (3, 500, 3), (17, 9), (160, 320)])
def test_frames_of_any_size_may_follow_each_other(ball, film, shape):
    tracker = vocus.Tracker(ball, sweep=2)
    tracker.update(film((60, 80)))
    assert [len(tracker.update(np.zeros(shape, np.uint8))) for _ in range(3)] == [0] * 3


def test_depth_gives_positions_and_velocities_in_meters(film):
    def scan(x):
        column = 160 + 300 * x / 2
        depth = np.full((160, 320), 4.0, np.float32)
        depth[np.hypot(*(np.indices(depth.shape) - np.array([80, column])[:, None, None])) < 17] = 2
        return vocus.Scan.from_depth(depth, film((column, 80)), camera=(300, 300, 160, 80))

    box = (68, 63, 102, 97)
    target = vocus.learn(vocus.Example(scan(-0.5), box), method="appearance")
    for tracker in (vocus.Tracker(target), vocus.Tracker.from_box(scan(-0.5), box)):
        results = [tracker.update(scan(-0.5 + 0.04 * step), step / 10) for step in range(12)]
        assert np.isnan(results[0].velocity).all()
        np.testing.assert_allclose(results[-1].position, [[-0.06, 0, 2]], atol=0.03)
        np.testing.assert_allclose(results[-1].velocity, [[0.4, 0, 0]], atol=0.05)
    untimed = vocus.Tracker(target)
    assert np.isnan([untimed.update(scan(-0.5)).velocity for _ in range(3)]).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ball: vocus.Tracker("ball.json"), "must be a Target"),
        (lambda ball: vocus.Tracker(ball, patience=-1), "patience"),
        (lambda ball: vocus.Tracker(ball, sweep=0), "sweep"),
        (lambda ball: vocus.Tracker(vocus.Finder(ball), min_score=1), "holds its own"),
        (lambda ball: vocus.Tracker(ball).update(np.zeros((9, 9)), np.nan), "time"),
        (lambda ball: vocus.Tracker(ball).to_target(), "from_box"),
    ],
)
def test_bad_arguments_are_named(ball, call, message):
    with pytest.raises(InputError, match=message):
        call(ball)
