"""Which examples are pasted on backgrounds, and where their boxes go."""

import numpy as np
import pytest

import vocus
from vocus.top_down.cutouts import with_backgrounds


def canvas_with_disk(side, radius):
    y, x = np.indices((side, side)) + 0.5 - side / 2
    picture = np.zeros((side, side, 4), np.uint8)
    picture[np.hypot(x, y) < radius] = (255, 0, 255, 255)
    return picture, side // 2 + radius * np.array([-1, -1, 1, 1])


@pytest.mark.parametrize(("side", "radius", "count"), [(40, 20, 4), (1500, 20, 4), (1500, 600, 1)])
def test_the_boxes_frame_each_pasted_copy(side, radius, count):
    (pasted,) = with_backgrounds([vocus.Example(*canvas_with_disk(side, radius))], crops=False)
    on_disk = (pasted.image == (255, 0, 255)).all(2)
    inside = [on_disk[top:bottom, left:right].sum() for left, top, right, bottom in pasted.boxes.astype(int)]
    assert inside == [on_disk.sum() / count] * count
    assert inside[0] == pytest.approx(np.pi * radius**2, rel=0.02)


def test_a_photo_with_transparent_corners_keeps_its_own_background():
    example = vocus.Example(canvas_with_disk(200, 100)[0], [60, 60, 120, 120])
    assert with_backgrounds([example], crops=True) == [example]
