import numpy as np

from vocus import Regions
from vocus.attentive.merging import merge_looks

LEFT, RIGHT = np.array([[0.0, 0, 100, 100]]), np.array([[80.0, 0, 180, 100]])


def merged(left, right):
    return merge_looks([(left, LEFT), (right, RIGHT)], (100, 180))


def test_the_better_of_two_boxes_of_one_object_stays():
    better = Regions([85, 10, 95, 20], score=0.9)
    assert merged(Regions([85, 11, 95, 21], score=0.6), better) == better


def test_a_whole_object_beats_a_part_with_a_higher_score():
    found = merged(Regions([90, 10, 100, 50], score=0.9), Regions([90, 10, 140, 50], score=0.6))
    assert found == Regions([90, 10, 140, 50], score=0.9)


def test_two_parts_join():
    assert merged(Regions([70, 10, 100, 50]), Regions([80, 10, 130, 50])) == Regions([70, 10, 130, 50])


def test_labels_stay_apart():
    assert len(merged(Regions([85, 10, 95, 20], label="a"), Regions([85, 10, 95, 20], label="b"))) == 2


def test_what_one_look_told_apart_stays_apart():
    assert len(merged(Regions([[10, 10, 50, 50], [12, 10, 52, 50]]), Regions([120, 10, 140, 30]))) == 3


def test_a_small_whole_object_inside_a_large_one_stays():
    assert len(merged(Regions([40, 10, 96, 90]), Regions([85, 40, 92, 47]))) == 2


def test_no_looks_give_nothing():
    assert merge_looks([], (10, 10)) == Regions()
