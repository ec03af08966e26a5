import numpy as np
import pytest

import vocus
from vocus import Regions, Scan
from vocus.demo.rooms import FAR_WALL, room


@pytest.mark.parametrize("seed", range(6))
def test_a_chairs_box_gives_the_chair_and_not_the_wall(seed):
    made = room(seed)
    found, center = made.scan.locate(made.example().boxes), made.chairs[0, :3]
    assert np.linalg.norm(found.position[0] - center) < 0.35
    assert found.distance[0] == pytest.approx(np.linalg.norm(found.position[0]))
    assert np.mean(np.linalg.norm(found.points[0] - center, axis=1) < 0.65) > 0.8
    assert found.points[0][:, 0].max() < FAR_WALL - 0.5
    assert np.array_equal(made.scan.points[found.indices[0]], found.points[0])


def test_a_focus_on_a_sign_lies_on_the_wall():
    made = room(1, chairs=0)
    found = made.scan.locate(vocus.search(made.scan, foci=1))
    np.testing.assert_allclose(found.position, made.signs[:, :3], atol=0.2)


def test_positions_are_in_the_scans_own_coordinates_and_distances_in_meters():
    made = room(2)
    plain = made.scan.locate(made.example().boxes)
    other = Scan(
        made.scan.points[:, [1, 2, 0]] * [-100, 100, 100] + 500, axes="ruf", unit="cm", origin=[500] * 3
    )
    found = other.locate(made.example().boxes)
    np.testing.assert_allclose(found.position, plain.position[:, [1, 2, 0]] * [-100, 100, 100] + 500, atol=1)
    np.testing.assert_allclose(found.distance, plain.distance, atol=0.01)


def test_regions_without_size_or_without_points():
    made = room(3)
    x, y = made.scan.project(made.signs[0, :3])[0]
    found = made.scan.locate([[x, y, x, y], [-90, -90, -50, -50]])
    np.testing.assert_allclose(found.position[0], made.signs[0, :3], atol=0.05)
    assert np.isnan([*found.position[1], found.distance[1]]).all()
    assert found.points[1].shape == (0, 3)
    assert made.scan.locate(Regions()).position.shape == (0, 3)
