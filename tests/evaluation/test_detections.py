import numpy as np
import pytest

from vocus import Example, Regions
from vocus.core.boxes import contains
from vocus.errors import ClassifierError, InputError
from vocus.evaluation.detections import DetectionCounts, evaluate_detections, tally

BRIGHT, FAINT, LURE = [40, 40, 70, 70], [200, 150, 230, 180], [250, 20, 280, 50]


class Known:
    """Reports both objects and a lure, wherever it is allowed to look."""

    found = Regions([BRIGHT, FAINT, LURE])

    def classify(self, scene, regions):
        return self.found[contains(self.found.xyxy + np.array([-10, -10, 10, 10]), regions.peak).any(0)]

    def scan(self, scene, areas):
        return self.found


@pytest.fixture
def example():
    image = np.full((240, 320, 3), 128, np.uint8)
    image[40:70, 40:70] = (255, 0, 0)
    return Example(image, [BRIGHT, FAINT], name="desk.jpg")


def counts(result):
    return result.detections, result.misses, result.false_detections


def test_exhaustive_beside_attentive(example):
    result = evaluate_detections([example, example], Known(), foci=1)
    assert (result.images, result.kept) == (2, 0.5)
    assert counts(result.exhaustive) == (4, 0, 2)
    assert counts(result.attentive) == (2, 2, 0)
    assert result.exhaustive.seconds > 0


def test_the_exhaustive_run_can_be_left_out(example):
    result = evaluate_detections([example], Known(), exhaustive=False)
    assert (result.exhaustive, result.kept) == (None, None)


def test_a_second_detection_of_one_object_is_false(example):
    counted, reached = tally(Regions([FAINT, FAINT]), example)
    assert (counted, reached.tolist()) == (DetectionCounts(1, 1, 1), [False, True])


def test_small_and_ignored_boxes_count_neither_way():
    example = Example(None, [[50, 50, 56, 56], BRIGHT], ignore=FAINT)
    assert tally(Regions([[43, 43, 63, 63], FAINT]), example, min_size=20)[0] == DetectionCounts(0, 1, 0)


def test_errors_name_the_example(example):
    with pytest.raises(ClassifierError, match=r"desk\.jpg"):
        evaluate_detections([example], lambda crops: None)


def test_no_examples():
    with pytest.raises(InputError, match="no examples"):
        evaluate_detections([], Known())
