import pickle

import numpy as np
import pytest

from vocus import Example, Scan, VocusError
from vocus.core.boxes import iou
from vocus.demo.rooms import room
from vocus.laser.views import virtual_views


@pytest.mark.parametrize("seed", range(3))
def test_boxes_follow_their_object(seed):
    example = room(seed, chairs=0).example("sign")
    views = virtual_views(example, 4, seed)
    assert len({tuple(view.boxes.round().ravel()) for view in [example, *views]}) == 5
    for view in views:
        rows, columns = np.nonzero(view.image.planes["reflectance"] > 170)
        bright = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
        assert iou(view.boxes, bright) > 0.75
        assert view.label == "sign"


def test_ignore_boxes_follow_too():
    made = room(1)
    example = Example(made.scan, made.example("chair").boxes, ignore=made.example("sign").boxes)
    for view in virtual_views(example, 3):
        x, y, _ = view.image.camera.project(made.signs[:, :3])[:, 0]
        np.testing.assert_allclose((view.ignore[0, :2] + view.ignore[0, 2:]) / 2, (x, y), atol=2)


def test_views_are_seeded_and_pickle():
    first, second = (virtual_views(room(0).example(), 1, seed=7)[0] for _ in range(2))
    assert np.array_equal(pickle.loads(pickle.dumps(first)).image.image, second.image.image)


def test_a_depth_image_with_its_camera_has_views():
    depth = np.full((120, 160), 3.0)
    depth[40:80, 60:100] = 1.5
    for view in virtual_views(Example(Scan.from_depth(depth, fov=60), [60, 40, 100, 80]), 3):
        rows, columns = np.nonzero(view.image.image > 190)
        near = np.array([[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]], float)
        assert iou(view.boxes, near) > 0.9


def test_a_photo_has_no_views():
    with pytest.raises(VocusError, match="desk: virtual views need points"):
        virtual_views(Example(np.zeros((9, 9), np.uint8), [1, 1, 5, 5], name="desk"), 2)
