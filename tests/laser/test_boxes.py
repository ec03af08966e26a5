import numpy as np
import pytest

from vocus import Scan, VocusError, example_from_3d_boxes
from vocus.core.boxes import contains, iou
from vocus.demo.rooms import room

WALL = np.mgrid[9:10, -8:8:0.05, -2:2:0.05].reshape(3, -1).T


def test_a_signs_box_encloses_its_bright_pixels():
    made = room(4, chairs=0)
    rows, columns = np.nonzero(made.scan.to_scene().planes["reflectance"] > 170)
    bright = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
    assert iou(made.example("sign").boxes, bright) > 0.85


@pytest.mark.parametrize(
    ("axes", "order", "signs", "yaw"),
    [
        ("flu", [0, 1, 2], 1, 0.6),
        ("rdf", [1, 2, 0], [-1, -1, 1], 0.6 + np.pi / 2),
        ("ruf", [1, 2, 0], [-1, 1, 1], 0.6 + np.pi / 2),
    ],
)
def test_yaw_turns_counterclockwise_seen_from_above(axes, order, signs, yaw):
    along = np.linspace(-1, 1, 50)[:, None] * [np.cos(0.6), np.sin(0.6), 0] + (5, 0, 0)
    scan = Scan(np.vstack([WALL, along])[:, order] * signs, axes=axes)
    box = [*np.array([5, 0, 0])[order] * signs, 2.1, 0.1, 0.1]
    assert len(example_from_3d_boxes(scan, [*box, yaw], min_points=50).boxes) == 1
    assert len(example_from_3d_boxes(scan, [*box, -yaw], min_points=50).boxes) == 0


def test_boxes_with_few_points_and_given_ones_are_ignored():
    made = room(5)
    example = example_from_3d_boxes(made.scan, made.chairs, ignore=made.signs, min_points=10_000)
    centers = made.scan.project(np.vstack([made.chairs, made.signs])[:, :3])
    assert len(example.boxes) == 0
    assert contains(example.ignore, centers).diagonal().all()


def test_a_box_on_the_seam_is_ignored_on_both_sides(sphere):
    scan = Scan(sphere(np.arange(-180, 180, 0.5), np.arange(-10, 10, 0.5)))
    example = example_from_3d_boxes(scan, [-5, 0, 0, 1, 1, 1, 0])
    assert len(example.boxes) == 0
    assert (example.ignore[:, 2] - example.ignore[:, 0] < scan.to_scene().shape[1] / 30).tolist() == [
        True,
        True,
    ]


@pytest.mark.parametrize("boxes", [[1, 2, 3, 4], [5, 0, 0, 0, 1, 1, 0], [np.nan, 0, 0, 1, 1, 1, 0], "car"])
def test_malformed_boxes_are_refused(boxes):
    with pytest.raises(VocusError, match="length, width, height and yaw"):
        example_from_3d_boxes(Scan(WALL), boxes)
