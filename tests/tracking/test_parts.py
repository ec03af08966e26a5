"""The tracker's building blocks, each against a slow or independent reference."""

from itertools import permutations

import numpy as np
import pytest

import vocus
from vocus.core.boxes import around, iou
from vocus.demo.rooms import room
from vocus.tracking.assignment import best_pairs, pairs_within
from vocus.tracking.camera_motion import CameraMotion
from vocus.tracking.clock import Clock
from vocus.tracking.discriminant import Whitening
from vocus.tracking.looks import differences, looks_of
from vocus.tracking.matching import find_patches, patches_of
from vocus.tracking.space import Space
from vocus.tracking.tracks import TRACK, crowded
from vocus.tracking.windows import Mosaic

NO_BOXES = np.empty((0, 4))


def test_the_assignment_gains_as_much_as_the_best_of_all_permutations():
    random = np.random.default_rng(0)
    orders = np.array(list(permutations(range(6))))
    for _ in range(300):
        gains = random.normal(1, 1, (6, 6)).round(random.integers(3)) * (
            random.random((6, 6)) < random.random()
        )
        rows, columns = np.nonzero(gains)
        chosen = best_pairs(rows, columns, gains[rows, columns])
        assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen)
        best = gains.clip(0)[np.arange(6), orders].sum(1).max()
        assert gains[rows[chosen], columns[chosen]].sum() == pytest.approx(best)


def test_near_pairs_are_those_that_all_distances_give():
    random = np.random.default_rng(0)
    centers, radii, points = random.random((30, 2)), random.random(30) / 4, random.random((50, 2))
    near = (abs(centers[:, None] - points) <= radii[:, None, None]).all(2)
    assert sorted(zip(*pairs_within(centers, radii, points), strict=True)) == list(
        map(tuple, np.argwhere(near))
    )


def test_whitening_converges_to_the_exact_solution_after_its_memory_changed():
    random = np.random.default_rng(0)
    samples, directions = random.standard_normal((40, 70), np.float32), random.random((2, 70), np.float32)
    whitening, ridge = Whitening(samples, directions, 1.5), 1.5 * (samples**2).sum() / 70
    whitening.remember(random.standard_normal((9, 70), np.float32))
    solved, memory = whitening.solve(directions + 1, 40), whitening._rows[:, :70]
    assert (memory != samples).any()
    exact = np.linalg.solve(memory.T @ memory + ridge * np.eye(70), directions.T + 1).T
    np.testing.assert_allclose(solved, ridge * exact, atol=1e-3)


@pytest.mark.parametrize("view", [(50, 50), (51, 50), (57, 41), (10, 75), (95, 30)])
def test_the_camera_s_shift_is_measured_to_a_pixel_or_two(film, view):
    camera = CameraMotion()
    camera.shift(film((100, 90), view=(50, 50), shape=(240, 320)), NO_BOXES)
    shift = camera.shift(film((130, 90), view=view, shape=(240, 320)), NO_BOXES)
    np.testing.assert_allclose(shift, np.subtract((50, 50), view), atol=1.5)


def test_an_object_on_a_blank_background_is_no_camera_motion():
    camera, first, second = CameraMotion(), *np.zeros((2, 240, 320), np.uint8)
    first[100:140, 100:140] = second[100:140, 110:150] = 255
    camera.shift(first, NO_BOXES)
    assert abs(camera.shift(second, np.array([[100.0, 100, 140, 140]]))).max() < 0.5


def test_looks_tell_halves_and_colors_apart():
    image = np.zeros((40, 80, 3), np.uint8)
    image[:20, :40, 0] = image[20:, 40:, 0] = 255
    boxes = np.array([[0, 0, 40, 40], [4, 2, 36, 38], [40, 0, 80, 40]], float)
    looks = looks_of(image, boxes)
    np.testing.assert_allclose(differences(looks[0], looks), [0, 0, 1], atol=0.02)


@pytest.mark.parametrize("gray", [False, True])
def test_a_patch_is_found_to_a_pixel_and_not_where_it_is_covered(film, gray):
    first, moved, covered = film((100, 80)), film((107, 75)), film((100, 80), post=(98, 130))
    first, moved, covered = (image[..., 1].copy() if gray else image for image in (first, moved, covered))
    box = np.array([[83.0, 63, 117, 97]])
    found, error = find_patches(moved, patches_of(first, box), box)
    np.testing.assert_allclose(found - box, [(7, -5, 7, -5)], atol=1)
    assert error < 0.2 < 0.4 < find_patches(covered, patches_of(first, box), box)[1]


def test_a_mosaic_gives_regions_back_in_the_scene_s_pixels():
    image = np.random.default_rng(0).integers(0, 200, (200, 300), np.uint8)
    windows = np.array([[10, 20, 60, 90], [200, 100, 300, 160], [120, 0, 150, 40]])
    spots = [(30, 50), (250, 130), (135, 20)]
    image[tuple(np.transpose(spots)[::-1])] = 255
    mosaic = Mosaic(vocus.Scene(image), windows)
    found = np.argwhere(mosaic.scene.image == 255)[:, ::-1]
    back = mosaic.placed_back(vocus.Regions(np.hstack([found - 5, found + 5])))
    assert sorted(map(tuple, back.peak)) == sorted(spots)
    assert len(mosaic.placed_back(vocus.Regions(np.hstack([found - 31, found + 31])))) == 0


def test_places_follow_a_scan_whose_picture_is_framed_anew():
    scan = room(0).example().image
    turned, space = scan.with_options(heading=15), Space()
    points = scan.points[np.isfinite(scan.project(scan.points) + turned.project(scan.points)).all(1)][::500]
    assert space.remap(scan.to_scene().camera) is None
    moved = space.remap(turned.to_scene().camera)(scan.project(points))
    np.testing.assert_allclose(moved, turned.project(points), atol=0.05)


@pytest.mark.parametrize("count", [0, 1, 200])
def test_crowded_tracks_are_those_that_overlap_one_with_an_id(count):
    random, tracks = np.random.default_rng(0), np.zeros(count, TRACK)
    tracks["center"], tracks["sides"] = random.uniform(0, 500, (count, 2)), random.uniform(5, 60, (count, 2))
    tracks["id"] = random.integers(0, 3, count)
    boxes = around(tracks["center"], 0.8 * tracks["sides"])
    overlapping = (iou(boxes, boxes) > 0) & (tracks["id"] > 0) & ~np.eye(count, dtype=bool)
    assert crowded(tracks).tolist() == overlapping.any(1).tolist()


@pytest.mark.parametrize(
    ("steps", "last"),
    [
        ([0.002, 0.002, 0.116] * 5, 0.04),  # bursts
        ([0.002, 0.002, 0.116] * 5 + [2], 2),  # and then a drop
        ([0.04, 0.04, 0.04, 0.4] * 5, 0.4),  # skipped frames
        ([0.001, 0.001, 0.003] * 5, 0.003),  # the same from a fast camera
        ([0.2, 0.2, 600] * 5, 600),  # a camera trap
    ],
)
def test_the_clock_evens_out_bursts_and_keeps_real_gaps(steps, last):
    clock = Clock()
    for time in np.cumsum([0, *steps]):
        clock.tick(time)
    assert clock.step == pytest.approx(last)
