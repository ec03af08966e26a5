import numpy as np
import pytest

import vocus
from vocus.finding.scenes import prepared

AROUND, UP = np.arange(-180, 180, 0.5) + 0.25, np.arange(-15, 15, 0.5)


def crate_at(bearing):
    def distance(azimuth, elevation):
        return np.where((abs((azimuth - bearing + 180) % 360 - 180) < 6) & (abs(elevation) < 5), 3.0, 8.0)

    return distance


@pytest.mark.parametrize("bearing", [180, 176, -177])
def test_an_object_behind_the_scanner_stays_whole(sphere, bearing):
    points = sphere(AROUND, UP, crate_at(bearing))
    scan = vocus.Scan(
        points, color=np.where(np.linalg.norm(points, axis=1, keepdims=True) < 4, [255, 0, 0], 0)
    )
    planes = scan.to_scene().planes
    for seen in (planes["range"] > 150, planes["color"][..., 0] > 128):
        assert np.ptp(np.nonzero(seen)[1]) < seen.shape[1] * 13 / 360
    x, y, _ = scan.locate(vocus.search(scan, foci=1)).position[0]
    assert abs((np.degrees(np.arctan2(y, x)) - bearing + 180) % 360 - 180) < 1


@pytest.mark.parametrize(("bearing", "heading"), [(90, None), (180, 0)])
def test_forward_stays_in_the_middle_if_nothing_is_cut_or_a_heading_is_given(sphere, bearing, heading):
    scan = vocus.Scan(sphere(AROUND, UP, crate_at(bearing)), heading=heading)
    assert scan.project([1, 0, 0])[0, 0] == pytest.approx(scan.to_scene().shape[1] / 2)


def test_one_mask_for_many_full_turns_needs_a_heading(sphere):
    scan = vocus.Scan(sphere(AROUND, UP))
    mask = np.zeros(scan.to_scene().shape, bool)
    assert not prepared(scan.with_options(heading=0), mask, None).mask.any()
    with pytest.raises(vocus.VocusError, match="heading"):
        prepared(scan, mask, None)
