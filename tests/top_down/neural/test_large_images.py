"""What is found in a crowd or a huge image must not depend on where the image was cut."""

import numpy as np

from vocus.core.scene import Scene
from vocus.top_down.appearance.sizes import Expectation
from vocus.top_down.appearance.strips import find_in_parts
from vocus.top_down.neural.dense import Anchor
from vocus.top_down.neural.objects import Objects, examine
from vocus.top_down.neural.proposals import Candidates

SMALL = Expectation(20, 70, 1, (35, 50), None)


def test_a_poor_first_box_does_not_keep_a_good_one_from_being_judged():
    boxes = np.array([(100.0 * place, 0, 100 * place + 40, 40) for place in range(6)] + [(5, 0, 45, 40)])
    scores = dict(zip(boxes[:, 0].tolist(), [0.45, 1.5, 1.5, 1.5, 1.5, 1.5, 1.4], strict=True))

    def judge(some):
        own = np.array([scores[left] for left in some.boxes[:, 0].tolist()])
        return Objects(some.boxes, own, np.zeros(len(own), int))

    found = examine(Candidates(boxes, np.zeros(7)), judge, 6, 0.5, 100)
    assert len(found.boxes) == 6
    assert found.scores.min() > 1.3


def test_a_crowd_is_examined_to_its_end_although_most_proposals_are_wrong():
    lefts = 100.0 * np.arange(600)
    boxes = np.column_stack([lefts, 0 * lefts, lefts + 40, 0 * lefts + 40])

    def judge(some):
        places = some.boxes[:, 0] // 100
        is_object = (places < 48) | (places % 8 == 0)
        return Objects(some.boxes, is_object.astype(float), np.zeros(len(places), int))

    found = examine(Candidates(boxes, np.zeros(600)), judge, 24, 0.5, 1000)
    assert np.count_nonzero(found.scores >= 0.5) == 48 + (600 - 48) // 8


def test_a_window_is_searched_at_the_scales_of_the_whole_image():
    def steps(shape):
        return np.unique([round(np.log(one.steps[0]), 1) for one in Anchor(24, 1).windows(shape, SMALL)])

    for shape in (1600, 2048), (900, 6000), (5120, 5120):
        assert steps(shape).tolist() == steps((2048, 2048)).tolist()


def test_strips_keep_neighbors_that_overlap_and_report_each_once():
    pixels = np.zeros((4200, 4200), np.uint8)
    rows = np.arange(30, 4170, 90)
    pixels[rows, 0] = 1

    def find(part, expected):
        middles = np.flatnonzero(part.planes["range"][:, 0])
        poses = np.array([(x, y, 40, 40, 0) for y in middles for x in (100, 115)], np.float32)
        return poses, np.ones(len(poses), np.float32)

    poses, _ = find_in_parts(Scene({"range": pixels}), SMALL, find)
    assert sorted(poses[:, 1].tolist()) == rows.repeat(2).tolist()
