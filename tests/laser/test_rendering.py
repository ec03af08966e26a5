import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus import Scan, VocusError

ACROSS, UP = np.arange(-40, 40, 0.4), np.arange(-20, 20, 0.4)


def upper_left_patch(azimuth, elevation):
    return np.where((abs(azimuth - 25) < 5) & (abs(elevation - 10) < 5), 2.0, 8.0)


def value_at(scan, point, mode="range"):
    x, y = scan.project(point)[0].astype(int)
    return scan.to_scene().planes[mode][y, x]


@pytest.mark.parametrize("view", ["panorama", "perspective"])
@pytest.mark.parametrize(
    ("axes", "unit", "convert"),
    [
        (None, None, lambda points: points),
        ("rdf", "mm", lambda points: points[:, [1, 2, 0]] * [-1000, -1000, 1000]),
        ("ruf", "cm", lambda points: points[:, [1, 2, 0]] * [-100, 100, 100]),
        ("rfu", 0.5, lambda points: points[:, [1, 0, 2]] * [-2, 2, 2]),
    ],
)
def test_the_picture_is_upright_not_mirrored_and_bright_where_near(sphere, view, axes, unit, convert):
    scene = Scan(convert(sphere(ACROSS, UP, upper_left_patch)), axes=axes, unit=unit, view=view).to_scene()
    rows, columns = np.nonzero(scene.image > 170)
    assert rows.max() < scene.shape[0] / 2
    assert columns.max() < scene.shape[1] / 3
    assert np.median(scene.image[rows, columns]) == pytest.approx(192, abs=6 if view == "perspective" else 1)


def test_brightness_does_not_depend_on_the_rest_of_the_scan(sphere):
    for rest in (1.2, 5.0, 60.0):
        scan = Scan(sphere(ACROSS, UP, lambda azimuth, _, rest=rest: np.where(azimuth > 20, 4.0, rest)))
        assert value_at(scan, sphere([30], [0])) == 160  # 32 levels for each of five doublings to 128 m


@pytest.mark.parametrize("scale", [0.02, 60])
def test_very_near_and_very_far_scans_keep_their_contrast(sphere, scale):
    scan = Scan(sphere(ACROSS, UP, upper_left_patch) * scale, unit="m")
    assert int(value_at(scan, sphere([25], [10]))) - value_at(scan, sphere([0], [0])) == pytest.approx(
        64, abs=1
    )


def test_span_sets_white_and_black(sphere):
    scan = Scan(sphere(ACROSS, UP, upper_left_patch), span=(2, 32))
    assert (value_at(scan, sphere([25], [10])), value_at(scan, sphere([0], [0]))) == (255, 128)


@given(st.integers(0, 1000))
def test_the_nearest_point_wins_in_any_order(sphere, seed):
    wall = sphere(ACROSS, UP)
    front = wall[abs(wall[:, 1:]).max(1) < 0.8] * 0.4
    table = np.column_stack([np.vstack([wall, front]), np.repeat([1.0, 3.0], [len(wall), len(front)])])
    scan = Scan(np.random.default_rng(seed).permutation(table), origin=(0, 0, 0))
    assert (value_at(scan, (5, 0, 0)), value_at(scan, (5, 0, 0), "reflectance")) == (192, 192)


def test_a_wall_does_not_show_through_a_sparser_object(sphere):
    front = sphere(np.arange(-10, 10, 0.7), np.arange(-10, 10, 0.7)) * 0.4
    scan = Scan(np.vstack([sphere(ACROSS, UP), front]), origin=(0, 0, 0))
    (left, top), (right, bottom) = scan.project(np.vstack([sphere([9], [9]), sphere([-9], [-9])])).astype(int)
    assert (scan.to_scene().image[top:bottom, left:right] == 192).all()


@pytest.mark.parametrize(
    ("azimuths", "elevations"),
    [
        (np.arange(-180, 180, 0.2), np.arange(-15, 16, 2.0)),  # 16 beams
        (np.arange(-180, 180, 0.2), [-25, -19, -14, -11, -9, *np.arange(-7, 2, 0.33), 3, 5, 8, 11, 15]),
        (np.arange(-180, 180, 2.0), np.arange(-60, 85, 0.25)),  # a turning line scanner
    ],
)
def test_gaps_between_beams_are_closed(sphere, azimuths, elevations):
    scan = Scan(sphere(azimuths, elevations))
    corners = np.vstack([sphere([175], [max(elevations) - 1]), sphere([-175], [min(elevations) + 1])])
    (left, top), (right, bottom) = scan.project(corners).astype(int)
    assert (scan.to_scene().image[top:bottom, left:right] == value_at(scan, (5, 0, 0))).all()
    assert scan.to_scene().mask[top:bottom, left:right].all()


def test_gaps_between_scattered_points_are_closed():
    points = np.random.default_rng(0).uniform((5, -3, -2), (5, 3, 2), (30_000, 3))
    scan = Scan(points)
    (left, top), (right, bottom) = scan.project([(5, 2.7, 1.7), (5, -2.7, -1.7)]).astype(int)
    assert scan.to_scene().mask[top:bottom, left:right].mean() > 0.995


def test_closing_gaps_invents_no_surface_between_two(sphere):
    scene = Scan(sphere(ACROSS, np.arange(-20, 20, 2.0), upper_left_patch)).to_scene()
    assert set(np.unique(scene.image)) == {0, 128, 192}


def test_a_place_without_returns_stays_black_and_masked(sphere):
    scan = Scan(sphere(ACROSS, UP, lambda *angles: np.where(upper_left_patch(*angles) < 3, np.nan, 5.0)))
    x, y = scan.project(sphere([25], [10]))[0].astype(int)
    scene = scan.to_scene()
    assert (scene.image[y, x], scene.mask[y, x], scene.pixels_per_meter[y, x]) == (0, False, 0)


def test_resolution_follows_density_unless_given(sphere):
    coarse, fine = (Scan(sphere(np.arange(-40, 40, step), np.arange(-40, 40, step))) for step in (0.6, 0.3))
    assert fine.to_scene().shape[1] / coarse.to_scene().shape[1] == pytest.approx(2, rel=0.02)
    assert coarse.with_options(resolution=0.5, fov=50).to_scene().shape[1] == 100


@pytest.mark.parametrize("view", ["panorama", "perspective"])
def test_pixels_per_meter_gives_an_objects_size(sphere, view):
    scan = Scan(sphere(ACROSS, UP), view=view)
    (x, top), (_, bottom) = scan.project([(5, 0, 0.25), (5, 0, -0.25)])
    assert scan.to_scene().pixels_per_meter[int(top), int(x)] == pytest.approx(2 * (bottom - top), rel=0.01)


def test_a_sector_behind_the_scanner_is_not_cut_in_two(sphere):
    front, back = (Scan(sphere(ACROSS + turn, UP)).to_scene() for turn in (0, 180))
    assert back.shape[1] == pytest.approx(front.shape[1], rel=0.03)


def test_heading_picks_the_middle_of_a_perspective_view(sphere):
    scan = Scan(sphere(np.arange(-180, 180, 0.5), UP), view="perspective", heading=90, fov=60)
    assert scan.project((0, 5, 0))[0, 0] == pytest.approx(scan.to_scene().shape[1] / 2, abs=0.01)
    assert np.isnan(scan.project((5, 0, 0))).all()


def test_a_thin_mast_is_in_the_picture_and_a_stray_point_is_not(sphere):
    wall, mast = sphere(np.arange(-180, 180, 0.2), UP), sphere([0], np.arange(20, 40, 0.8))
    scan = Scan(np.vstack([wall, mast, sphere([0], [-80])]))
    assert np.isfinite(scan.project(mast[:-4])).all()
    assert np.isnan(scan.project(sphere([0], [-80]))).all()


@pytest.mark.parametrize(("scale", "dtype"), [(1e-4, "f4"), (25, "u1"), (6000, "u2"), (1e6, "f8")])
def test_reflectance_may_have_any_scale(sphere, scale, dtype):
    points, values = sphere(ACROSS, UP), np.random.default_rng(0).integers(0, 10, len(ACROSS) * len(UP))
    plain, scaled = (
        Scan(points, given).to_scene().planes["reflectance"]
        for given in (values, (values * scale).astype(dtype))
    )
    assert abs(plain.astype(int) - scaled).max() <= 1


def test_negative_reflectance_keeps_its_order(sphere):
    points = sphere(ACROSS, UP)
    scan = Scan(points, np.select([points[:, 1] > 1, points[:, 1] < -1], [-2000, 1500], -900))
    dark, gray, bright = (value_at(scan, (5, y, 0), "reflectance") for y in (2, 0, -2))
    assert 0 < dark < gray - 30 < bright - 60


def test_color_comes_with_its_point(sphere):
    points = sphere(ACROSS, UP, upper_left_patch)
    near = np.linalg.norm(points, axis=1, keepdims=True) < 3
    scan = Scan(points, color=np.where(near, [1.0, 0.0, 0.2], [0.0, 1.0, 0.0]))
    assert value_at(scan, sphere([25], [10]), "color").tolist() == [255, 0, 51]
    assert list(scan.with_options(modes="range").to_scene().planes) == ["range"]


def test_map_coordinates_lose_no_precision(sphere):
    points, origin = sphere(ACROSS, UP, upper_left_patch), np.array([636_110.3, 5_849_345.05, 512.1])
    moved = Scan(points + origin, origin=origin).to_scene().image
    assert (moved != Scan(points).to_scene().image).mean() < 0.002


def test_a_scan_of_mostly_missing_returns_is_rendered(sphere):
    points = np.zeros((2_000_000, 3), np.float32)
    points[:400] = sphere(np.arange(20), np.arange(20))
    assert Scan(points).to_scene().mask.mean() > 0.5


def test_a_picture_past_the_limit_is_refused(sphere):
    with pytest.raises(VocusError, match=r"past the limit.*--resolution"):
        Scan(sphere(ACROSS, UP), resolution=1e-4).to_scene()


@given(st.integers(0, 10_000), st.integers(1, 300), st.sampled_from([None, "panorama", "perspective"]))
def test_any_points_give_a_picture_or_a_message(seed, count, view):
    random = np.random.default_rng(seed)
    table = random.normal(size=(count, 4)) * 10.0 ** random.integers(-3, 4, 4) + random.normal(size=4)
    table[random.random(table.shape) < 0.05] = random.choice([np.nan, np.inf, 0, 1e38])
    try:
        scene = Scan(table, origin=(0, 0, 0), axes="flu", unit="m", view=view).to_scene()
    except VocusError as error:
        assert "no point" in str(error)  # noqa: PT017
    else:
        assert np.array_equal(scene.image > 0, scene.mask)
        assert scene.mask.any()
