from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.laser.options import ScanOptions
from vocus.laser.projection import CHUNK, Camera


def test_a_panorama_matches_the_plain_formulas():
    points = np.random.default_rng(0).normal(size=(5000, 3)) * 10
    x, y, nearness = Camera.at_scanner(ScanOptions()).project(points)
    distance = np.linalg.norm(points, axis=1)
    np.testing.assert_allclose(x, -np.arctan2(points[:, 1], points[:, 0]), atol=1e-5)
    np.testing.assert_allclose(y, -np.arcsin(points[:, 2] / distance), atol=1e-5)
    np.testing.assert_allclose(nearness, 1 / distance, rtol=1e-5)


@given(st.booleans(), st.sampled_from(["flu", "rdf", "ruf", "rub"]), st.floats(-3, 3))
def test_unproject_undoes_project(perspective, axes, turn):
    scanner = Camera.at_scanner(ScanOptions(axes=axes, unit="cm", origin=(6e7, 5e8, 300)))
    camera = replace(scanner.turned(turn), perspective=perspective, focal=(300.0, 200.0), center=(50.0, 40.0))
    x, y, distance = np.random.default_rng(1).uniform(1, 100, (3, 200))
    np.testing.assert_allclose(
        camera.project(camera.unproject(x, y, distance)), [x, y, 1 / distance], atol=5e-3
    )


@given(st.integers(0, 70), st.integers(3, 6), st.sampled_from("CF"), st.sampled_from(["f4", "f8"]))
def test_every_memory_layout_gives_the_same_positions(count, columns, order, dtype):
    table = np.random.default_rng(count).normal(size=(count, columns)).astype("f4").astype(dtype, order=order)
    camera = Camera.at_scanner(ScanOptions())
    expected = camera.project(np.array(table[:, :3], np.float64, order="C"))
    np.testing.assert_allclose(camera.project(table[:, :3]), expected, atol=1e-6)
    np.testing.assert_allclose(camera.project(table[::-1, :3])[:, ::-1], expected, atol=1e-6)


def test_chunks_cover_all_points():
    points = np.random.default_rng(2).normal(size=(CHUNK + 37, 4)).astype(np.float32)[:, :3]
    camera = Camera.at_scanner(ScanOptions())
    joined = np.hstack([part.copy() for _, part in camera.project_in_chunks(points)])
    np.testing.assert_allclose(joined, camera.project(points), atol=1e-6)


@pytest.mark.parametrize(
    "point", [(0, 0, 0), (np.nan, 1, 1), (np.inf, 0, 0), (1e30, 0, 0), (0.5, 0, 0), (11, 0, 0)]
)
def test_missing_returns_and_points_out_of_range_are_unseen(point):
    camera = Camera.at_scanner(ScanOptions(min_range=1, max_range=10))
    assert not camera.project(np.array([point], float)).any()
