import pickle

import numpy as np
import pytest

import vocus
from vocus import Scan, VocusError
from vocus.core.boxes import contains
from vocus.demo.rooms import room

CAMERA = (200.0, 210.0, 79.5, 55.0)


def first_focus_hits(made, label, target=None, **options):
    foci = vocus.search(made.scan.with_options(**options), target, foci=1)
    return bool(contains(made.example(label).boxes, foci.peak).any())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("label", "mode", "other"), [("chair", "range", "reflectance"), ("sign", "reflectance", "range")]
)
def test_a_chair_pops_out_in_range_only_and_a_sign_in_reflectance_only(seed, label, mode, other):
    made = room(seed)
    assert first_focus_hits(made, label, modes=mode)
    left, top, right, bottom = made.example(label).boxes[0].astype(int)
    assert vocus.saliency(made.scan.with_options(modes=other))[top:bottom, left:right].mean() < 0.1


@pytest.mark.parametrize("seed", range(4))
def test_both_modes_together_find_either(seed):
    assert first_focus_hits(room(seed, signs=0), "chair")
    assert first_focus_hits(room(seed, chairs=0), "sign")


@pytest.mark.parametrize("seed", range(4))
def test_missing_returns_and_the_edge_attract_no_attention(seed):
    made = room(seed, signs=0)
    x, y, z = made.scan.points.T
    hole, ragged_top = (
        np.hypot(y / x - 0.15, z / x - 0.1) < 0.07,
        z / x > 0.28 + 0.05 * np.sign(np.sin(y * 4)),
    )
    kept = ~(hole | ragged_top)
    scan = Scan(made.scan.points[kept], made.scan.reflectance[kept])
    foci = vocus.search(scan, foci=5)
    assert np.linalg.norm(scan.locate(foci).position[0] - made.chairs[0, :3]) < 0.6
    assert scan.to_scene().mask[tuple(foci.peak.astype(int).T[::-1])].all()


def test_a_box_before_a_wall_draws_attention_before_a_deeper_hole_in_it():
    depth = np.full((240, 320), 4.0)
    depth[100:130, 60:90], depth[100:130, 220:250] = 5.6, 3.0
    assert contains(np.array([[220, 100, 250, 130]]), vocus.search(Scan.from_depth(depth), foci=1).peak).all()


@pytest.mark.parametrize("method", ["paper", "appearance"])
@pytest.mark.parametrize("label", ["chair", "sign"])
def test_a_taught_target_is_found_first(method, label):
    target = vocus.learn([room(seed).example(label) for seed in range(4)], method=method)
    assert all(first_focus_hits(room(seed), label, target) for seed in range(10, 14))


def depth_image():
    depth = np.full((120, 160), 3000, np.uint16)
    depth[30:60, 100:130], depth[80:110, 10:40], depth[10, 10] = 1500, 0, 0
    return depth


def test_a_depth_image_keeps_its_pixels_and_closes_only_small_holes():
    color = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
    scene = Scan.from_depth(depth_image(), color).to_scene()
    assert np.array_equal(scene.planes["color"], color)
    assert scene.planes["range"][[45, 10, 95], [115, 10, 25]].tolist() == [205, 173, 0]
    assert np.array_equal(Scan.from_depth(depth_image() / 1000).to_scene().image, scene.planes["range"])


def test_a_focus_in_a_depth_image_is_placed_by_the_pinhole_formula():
    scan = Scan.from_depth(depth_image(), camera=CAMERA)
    assert contains(np.array([[100, 30, 130, 60]]), vocus.search(scan, foci=1).peak).all()
    found = scan.locate([95, 25, 135, 65])
    np.testing.assert_allclose(
        found.position, [[(114.5 - 79.5) / 200 * 1.5, (44.5 - 55) / 210 * 1.5, 1.5]], atol=1e-6
    )
    assert len(found.points[0]) == 900


def test_a_depth_image_without_returns_has_no_foci():
    assert len(vocus.search(Scan.from_depth(np.zeros((60, 80), np.uint16)))) == 0


def test_positions_without_a_camera_are_refused():
    scan = Scan.from_depth(depth_image())
    assert not scan.has_geometry
    assert scan.to_scene().pixels_per_meter is None
    with pytest.raises(VocusError, match="--camera"):
        scan.locate([0, 0, 9, 9])


def test_a_panoramic_range_image_with_reflectance():
    distance, reflectance = np.full((40, 360), 10.0), np.full((40, 360), 700)
    distance[15:25, 85:95], reflectance[15:25, 85:95] = 4, 2100
    scan = Scan.from_depth(distance, reflectance=reflectance, elevation=(20, -20))
    assert scan.to_scene().planes["reflectance"][20, [90, 200]].tolist() == [192, 128]
    np.testing.assert_allclose(scan.locate([85, 15, 95, 25]).position, [[0, 4, 0]], atol=0.02)


def test_an_organized_cloud_of_a_depth_camera_is_recognized():
    original = Scan.from_depth(depth_image(), camera=CAMERA)
    fields = np.zeros((120, 160), [("x", "f4"), ("y", "f4"), ("z", "f4"), ("rgb", "f4")])
    fields["x"], fields["y"], fields["z"] = original.points.T.reshape(3, 120, 160)
    fields["rgb"] = np.where(depth_image() == 1500, 0xFF8001, 0).astype("u4").view("f4")
    scan = Scan.from_fields(fields)
    assert np.array_equal(scan.to_scene().planes["range"], original.to_scene().image)
    assert scan.to_scene().planes["color"][45, 115].tolist() == [255, 128, 1]
    np.testing.assert_allclose(scan.points, original.points, atol=1e-4)


def test_fields_are_found_in_any_case_and_can_be_named():
    scan = room(0).scan
    x, y, z = scan.points.T
    usual = Scan.from_fields({"X": x, "Y": y, "Z": z, "reflectivity": x * 0, "Intensity": scan.reflectance})
    unusual = {"east": x, "y": y, "z": z, "echo": scan.reflectance}
    for other in (usual, Scan.from_fields(unusual, fields="x=east,reflectance=echo")):
        assert np.array_equal(other.to_scene().planes["reflectance"], scan.to_scene().planes["reflectance"])
    with pytest.raises(VocusError, match=r"no field 'x', only: east.*--fields"):
        Scan.from_fields(unusual)


def test_a_scan_renders_once_and_pickles():
    scan = room(0).scan
    assert scan.to_scene() is scan.to_scene()
    assert vocus.search(pickle.loads(pickle.dumps(scan))) == vocus.search(scan)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Scan(np.ones((9, 2))), r"shape \(n, 3\)"),
        (lambda: Scan([["a", "b", "c"]]), "must be numbers"),
        (lambda: Scan(np.ones((9, 3)), np.ones(8)), r"reflectance must have shape \(9,\)"),
        (lambda: Scan(np.empty((0, 3))), "no point with a return"),
        (lambda: Scan(np.zeros((9, 3))), "no point with a return"),
        (lambda: Scan(np.broadcast_to(np.ones(3), (300_000_000, 3))), "past the limit of 200,000,000"),
        (lambda: Scan(np.ones((9, 3)), axes="ffu"), "--axes"),
        (lambda: Scan(np.ones((9, 3)), unit="yard"), "--unit"),
        (lambda: Scan(np.ones((9, 3)), origin=(1, 2)), "--origin.*3 numbers"),
        (lambda: Scan(np.ones((9, 3)), view="top"), "panorama or perspective"),
        (lambda: Scan(np.ones((9, 3)), resolution=0), "--resolution"),
        (lambda: Scan(np.ones((9, 3)), span=(5, 1)), "--span"),
        (lambda: Scan(np.ones((9, 3)), units="m"), "no option units"),
        (lambda: room(0).scan.with_options(modes="color"), "has no color"),
        (lambda: Scan.from_depth(np.ones((9, 9), np.uint8)), "8-bit"),
        (lambda: Scan.from_depth(depth_image(), np.zeros((9, 9, 3), np.uint8)), "aligned"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(VocusError, match=message):
        make().to_scene()


DEPTH = np.pad(np.full((20, 20), 1500, np.uint16), ((30, 70), (100, 40)), constant_values=3000)


def test_a_depth_image_keeps_its_pixels_under_other_options():
    matrix = np.array([[200, 0, 79.5], [0, 210, 55], [0, 0, 1]])
    changed = Scan.from_depth(DEPTH[..., None]).with_options(camera=matrix, unit=0.002, modes="Range")
    assert changed.to_scene().shape == DEPTH.shape
    np.testing.assert_allclose(changed.points, Scan.from_depth(DEPTH * 2, camera=CAMERA).points, rtol=1e-6)


@pytest.mark.parametrize(
    ("depth", "cause"),
    [(DEPTH * 1.0, "far for meters"), (DEPTH // 1000, "near"), (DEPTH / -1000, "negative")],
)
def test_a_depth_image_in_an_unlikely_unit_is_refused(depth, cause):
    with pytest.raises(VocusError, match=cause):
        Scan.from_depth(depth)


def test_reflectance_far_from_zero_still_shows_a_sign():
    made = room(0, chairs=0)
    foci = vocus.search(Scan(made.scan.points, made.scan.reflectance + 1000, modes="reflectance"), foci=1)
    assert contains(made.example("sign").boxes, foci.peak).any()
