import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.core import metrics
from vocus.core.boxes import contains, iou
from vocus.core.metrics import IGNORED, RIGHT, WRONG

NONE = np.empty((0, 4))
BOXES = np.array([[0, 0, 10, 10], [20, 0, 30, 10.0]])
IGNORE = np.array([[50, 0, 70, 20.0]])


@pytest.mark.parametrize(
    ("peaks", "verdicts", "hit"),
    [
        ([], [], 0),
        ([(5, 5)], [RIGHT], 1),
        ([(15, 5), (25, 5)], [WRONG, RIGHT], 2),
        ([(5, 5), (6, 6), (30, 10)], [RIGHT, WRONG, RIGHT], 1),
        ([(60, 5), (61, 5), (5, 5)], [IGNORED, IGNORED, RIGHT], 1),
        ([(40, 5), (60, 5)], [WRONG, IGNORED], 0),
    ],
)
def test_peaks_worked_by_hand(peaks, verdicts, hit):
    peaks = np.reshape(peaks, (-1, 2))
    assert metrics.judge_peaks(peaks, BOXES, IGNORE).tolist() == verdicts
    assert metrics.hit_number(peaks, BOXES, IGNORE) == hit


def test_a_peak_in_nested_boxes_leaves_the_larger_one_to_be_found():
    nested = np.array([[0, 0, 100, 100], [0, 0, 10, 10.0]])
    assert metrics.judge_peaks(np.array([[5, 5], [50, 50]]), nested, NONE).tolist() == [RIGHT, RIGHT]


def test_detections_match_one_to_one():
    found = np.array([[1, 0, 11, 10], [0, 0, 10, 10], [20, 0, 24, 10], [55, 5, 60, 10], [65, 0, 90, 20.0]])
    assert metrics.judge_boxes(found, BOXES, IGNORE).tolist() == [RIGHT, WRONG, WRONG, IGNORED, WRONG]
    assert metrics.judge_boxes(found, BOXES, IGNORE, min_iou=0.4)[2] == RIGHT
    assert metrics.judge_boxes(found[:1], NONE, NONE).tolist() == [WRONG]


def test_average_precision_worked_by_hand():
    verdicts = np.array([RIGHT, WRONG, IGNORED, RIGHT, WRONG])
    precision, recall, _ = metrics.precision_recall(np.array([5, 4, 3, 2, 1.0]), verdicts, objects=3)
    assert metrics.average_precision(precision, recall) == pytest.approx((1 + 2 / 3) / 3)


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from([RIGHT, WRONG, IGNORED])), max_size=30))
def test_curve_equals_counting_at_every_threshold(rows):
    scores, verdicts = np.reshape(rows, (-1, 2)).T
    precision, recall, thresholds = metrics.precision_recall(scores.astype(float), verdicts, objects=40)
    assert thresholds.tolist() == sorted(set(scores[verdicts != IGNORED]), reverse=True)
    for threshold, *point in zip(thresholds, precision, recall, strict=True):
        kept = verdicts[scores >= threshold].tolist()
        right = kept.count(RIGHT)
        assert point == pytest.approx([right / (right + kept.count(WRONG)), right / 40])


@pytest.mark.parametrize("seed", range(4))
def test_crowded_matching_equals_comparing_all_pairs(seed):
    random = np.random.default_rng(seed)
    corners = random.integers(0, 300, (2, 400, 2))
    found, boxes = np.concatenate([corners, corners + random.integers(5, 60, (2, 400, 2))], 2).astype(float)
    overlaps, expected = iou(found, boxes), []
    for row in overlaps:
        best = len(row) - 1 - row[::-1].argmax()
        expected.append(best if row[best] >= 0.3 else -1)
        if row[best] >= 0.3:
            overlaps[:, best] = 0
    assert metrics.match_boxes(found, boxes, 0.3).tolist() == expected
    peaks, far = found[:, :2], boxes[:60] + 100
    inside, excused = contains(boxes[:99], peaks).any(1), contains(far, peaks).any(1)
    assert ((metrics.judge_peaks(peaks, boxes[:99], far) == IGNORED) == (excused & ~inside)).all()


def test_detection_scores_worked_by_hand():
    verdicts = np.array([RIGHT, WRONG, IGNORED, RIGHT, WRONG])
    scores = metrics.score_detections(np.array([5, 4, 3, 2, 1.0]), verdicts, objects=4, min_score=2)
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((2 / 3, 2 / 4, 4 / 7))
    assert scores.ap50 == pytest.approx((26 + 25 * 2 / 3) / 101)
