import numpy as np
import pytest

from vocus import VocusError
from vocus.demo.rooms import CEILING, FAR_WALL, FLOOR, SIGN_REFLECTANCE, room


def test_an_empty_room_is_its_floor_ceiling_and_far_wall():
    x, _, z = room(0, chairs=0, signs=0).scan.points.T
    assert np.abs([x - FAR_WALL, z - FLOOR, z - CEILING]).min(0).max() < 0.03


def test_bright_points_lie_on_the_sign():
    made = room(1)
    bright = made.scan.points[made.scan.reflectance > SIGN_REFLECTANCE * 0.8]
    assert len(bright) > 100
    assert (abs(bright - made.signs[0, :3]) <= made.signs[0, 3:6] / 2 + 0.03).all()


def test_a_seed_fixes_the_room():
    assert np.array_equal(room(2, crates=2).scan.points, room(2, crates=2).scan.points)
    assert not np.array_equal(room(2).chairs, room(3).chairs)


def test_too_much_furniture_is_refused():
    with pytest.raises(VocusError, match="5 places"):
        room(chairs=3, crates=3)
