"""Each kernel of the appearance method beside a plain NumPy reference."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from vocus.core.boxes import areas, contains, intersections, iou
from vocus.core.suppression import NEVER, suppress
from vocus.demo.scenes import scene
from vocus.imaging.octaves import Octaves
from vocus.imaging.patches import sample_patches
from vocus.kernels.arrays import frozen
from vocus.kernels.simd import REGISTER_LANES
from vocus.top_down.appearance import channels
from vocus.top_down.appearance.colors import BINS, histogram
from vocus.top_down.appearance.correlation import FAINT, peaks_of, refine
from vocus.top_down.appearance.descriptor import LENGTH, SPAN, describe, project
from vocus.top_down.appearance.poses import away_from, boxes_of, corrected, correction

IMAGE = frozen(scene(1).image[100:222, 200:346])
TYPICALITY = np.random.default_rng(0).random(BINS, np.float32)


def gray_of(rgb):
    return (rgb.astype(int) @ (77, 150, 29) + 128) >> 8


def blocks(values):
    return values.reshape(len(values) // 2, 2, -1, 2, *values.shape[2:]).sum((1, 3))


def around(values, reach):
    return sliding_window_view(np.pad(values, reach, "edge"), (2 * reach + 1,) * 2).mean((2, 3))


def opponents(rgb):
    red, green, blue = np.moveaxis(rgb.astype(float), -1, 0)
    a, b = red - green, ((red + green) / 2 - blue) * 1.15
    a, b = np.array([a, b]) / ((red + green + blue) / 4 + 20 + np.hypot(a, b))
    light = (np.sqrt(rgb.max(-1).astype(float)) * 6 / 16).astype(int)
    return a, b, (light * 24 + (a * 12 + 12).astype(int)) * 24 + (b * 12 + 12).astype(int)


def slopes(padded):
    return padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]


def shares(across, down, angles):
    along = across[..., None] * np.cos(angles) + down[..., None] * np.sin(angles)
    return along, np.hypot(across, down)[..., None] * np.cos(angles[1])


def test_color_histogram():
    packed = np.dstack([IMAGE[:32, :32], IMAGE[:32, :32, 0]]).view(np.uint32)
    expected = np.bincount(opponents(IMAGE[:32, :32])[2].ravel(), minlength=BINS) / 1024
    assert abs(histogram(packed) - expected).sum() < 0.01


def cells_of(found, level):
    (shared, colors), columns = found.cells(0, level), found.places[level][2]
    return shared[..., :columns].transpose(0, 2, 1), colors[:, :columns]


@given(st.integers(1, 122), st.integers(1, 146))
def test_bands_give_the_channels_of_whole_levels(height, width):
    octaves = Octaves(frozen(IMAGE[:height, :width]))
    whole = channels.Channels([octaves], octaves.levels)
    with patch.object(channels, "_CELLS_PER_JOB", 1):
        banded = channels.Channels([octaves], octaves.levels)
    for level in octaves.levels:
        np.testing.assert_equal(cells_of(banded, level), cells_of(whole, level))


def test_channels():
    gray = gray_of(IMAGE)
    along, floor = shares(*slopes(np.pad(gray, 1, "edge")), np.arange(4) * np.pi / 4)
    edges, light = blocks((abs(along) - floor).clip(0)), blocks(gray) / 4
    gain = 1 / (around(edges.sum(2), 2) + 6)
    a, b, bins = opponents((blocks(IMAGE.astype(int)) + 2) // 4)
    signed = np.dstack([(light - around(light, 2)) * gain * 0.4, a * 2, b * 2]) * 64 + 128
    expected = np.dstack([np.sqrt(edges * gain[..., None]) * 64, signed]).clip(0, 255)

    shared, colors = cells_of(channels.Channels([Octaves(IMAGE)], [2, 0]), 0)
    margins = [(channels.MARGIN,) * 2] * 2
    assert abs(shared - np.pad(expected, [*margins, (0, 0)], "edge")).max() < 0.6
    assert (colors == np.pad(bins, margins, "edge")).mean() > 0.995


@pytest.mark.parametrize(
    ("count", "modes", "shape"),
    [(1, 1, (7, 7)), (3, 2, (4, 16)), (1, 1, (9, 6)), (1, 1, (22, 5)), (1, 1, (5, 9)), (1, 1, (22, 3))],
)
@pytest.mark.parametrize("colors", [(3,), ()])
@patch.object(channels, "_CELLS_PER_JOB", 1)
def test_peaks_are_the_local_maxima_of_plain_correlation(count, modes, shape, colors):
    random = np.random.default_rng(1)
    pictures = random.integers(0, 256, (modes, 122, 146, *colors), np.uint8)
    cells = channels.Channels([Octaves(frozen(picture)) for picture in pictures], [0])
    typicality = np.array([TYPICALITY] * modes)
    templates = random.normal(0, 1e-3, (modes, count, shape[0], 8, shape[1])).astype(np.float32)
    y, x = np.mgrid[: cells.places[0][1] - shape[0] + 1, : cells.places[0][2] - shape[1] + 1]
    windows = cells.windows(0, x.ravel(), y.ravel(), shape, typicality)
    responses = (windows @ templates.swapaxes(0, 1).reshape(count, -1).T).reshape(*x.shape, count)
    biases = -responses.mean((0, 1))
    responses += biases
    best = responses.max(2)
    neighbors = np.delete(sliding_window_view(best, (3, 3)).reshape(len(best) - 2, -1, 9), 4, 2).max(2)
    lead = np.pad(best[1:-1, 1:-1] - np.maximum(neighbors, FAINT), 1, constant_values=-1)

    found = peaks_of(cells, {0: 0.0}, typicality, templates, biases, None)
    columns, rows = found[:, 6:].T.astype(int)
    clear = lead[rows, columns] > 2e-3  # integers may settle a closer tie either way
    assert clear.sum() == (lead > 2e-3).sum() > 50
    assert lead[rows, columns].min() > -2e-3
    found, columns, rows = found[clear], columns[clear], rows[clear]
    refine(cells, typicality, templates, biases, found)
    assert np.array_equal(found[:, 3], responses[rows, columns].argmax(1))
    score = best[rows, columns]
    for axis, (right, down) in enumerate(np.eye(2, dtype=int)):
        three = [best[rows + step * down, columns + step * right] for step in (-1, 0, 1)]
        curve, slope, _ = np.polyfit([-1, 0, 1], three, 2)
        np.testing.assert_allclose(found[:, axis], found[:, 6 + axis] - slope / (2 * curve), atol=1e-3)
        score = score - slope**2 / (4 * curve)
    np.testing.assert_allclose(found[:, [2, 5]].T, [score] * 2, atol=1e-5)


def test_the_largest_responses_do_not_overflow():
    image = np.zeros((200, 200, 3), np.uint8)
    image[40:160, 40:160] = 255, 0, 0
    cells, templates = (
        channels.Channels([Octaves(frozen(image))], [0]),
        np.ones((1, 1, 22, 8, 22), np.float32),
    )
    arguments = np.ones((1, BINS), np.float32), templates, np.float32([0])
    rough = peaks_of(cells, {0: 0.0}, *arguments, None)
    exact = rough.copy()
    refine(cells, *arguments, exact)
    assert len(rough)
    np.testing.assert_allclose(rough[:, 2], exact[:, 2], rtol=0.01)


def test_a_gray_image_has_the_features_of_the_same_in_color():
    gray = gray_of(IMAGE).astype(np.uint8)
    one, other = Octaves(frozen(gray)), Octaves(frozen(np.dstack([gray] * 3)))
    for mine, theirs in zip(
        *(cells_of(channels.Channels([o], [1, 0]), 0) for o in (one, other)), strict=True
    ):
        np.testing.assert_array_equal(mine, theirs)
    poses = np.float32([[60, 50, 40, 30, 0], [20, 90, 70, 90, 0]])
    np.testing.assert_array_equal(describe(one, poses, TYPICALITY), describe(other, poses, TYPICALITY))


def plain_descriptor(packed):
    pixels = packed[..., None].copy().view(np.uint8).astype(float)
    gray = pixels[..., 3]
    across, down = slopes(gray)
    along, floor = shares(across, down, np.arange(12) * np.pi / 6)
    ridge = 4 * gray[1:-1, 1:-1] - gray[2:, 1:-1] - gray[:-2, 1:-1] - gray[1:-1, 2:] - gray[1:-1, :-2]
    edges = blocks(np.dstack([(along - floor).clip(0), ridge.clip(0) / 4, (-ridge).clip(0) / 4]))
    a, b, bins = opponents(blocks(pixels[1:-1, 1:-1, :3]) / 4)
    power = sum(shares(*slopes(np.pad(c, 1, "edge")), np.arange(4) * np.pi / 4)[0] ** 2 for c in (a, b))
    color = (np.sqrt(power) - np.sqrt(power.mean(2, keepdims=True))).clip(0)
    energy, light = blocks(np.hypot(across, down)) / 4, blocks(gray[1:-1, 1:-1]) / 4

    def pooled(values):
        padded = np.pad(values, [(1, 1), (1, 1)] + [(0, 0)] * (values.ndim - 2), "edge")
        return sliding_window_view(padded, (4, 4), (0, 1))[::2, ::2] @ [1, 3, 3, 1] @ [1, 3, 3, 1] / 64

    edges, color, energy, light = map(pooled, (edges, color, energy, light))
    gain = 2 / (0.6 * around(energy, 1) + 0.3 * energy.mean() + 0.1 * energy + 3)
    normalized = np.sqrt(edges * gain[..., None]), np.sqrt(color / (color.sum(2).mean() + 0.05))
    means = 0.3 * (light - light.mean()) / (light.std() + 8), pooled(a) / 2, pooled(b) / 2
    return np.dstack([*normalized, *means, pooled(TYPICALITY[bins])]).ravel()


def test_descriptor_and_its_projection():
    random = np.random.default_rng(2)
    poses = random.uniform((0, 0, 8, 8, -3), (146, 122, 90, 90, 3), (21, 5)).astype(np.float32)
    octaves = Octaves(IMAGE)
    patches = np.moveaxis(sample_patches(octaves, poses, (SPAN, SPAN), (34, 34)), -1, 1).reshape(-1, 34, 34)
    found = describe(octaves, poses, TYPICALITY)
    errors = abs(found - [plain_descriptor(one) for one in patches[:21]])
    assert np.quantile(errors, 0.999) < 2e-3  # a color on a bin's border may fall to either side
    weights = random.normal(size=(6, LENGTH)).astype(np.float32)
    np.testing.assert_allclose(project(octaves, poses, TYPICALITY, weights), found @ weights.T, atol=1e-3)


@given(st.integers(0, 999), st.sampled_from([(0.5, 2.0), (0.3, 0.7)]))
def test_distinct_is_greedy_suppression(seed, limits):
    random = np.random.default_rng(seed)
    poses = random.uniform((0, 0, 5, 5, 0), (150, 60, 60, 60, 0), (60, 5)).astype(np.float32)
    scores, boxes, kept = random.random(60), boxes_of(poses), []
    cover = intersections(boxes, boxes) / np.minimum.outer(areas(boxes), areas(boxes))
    repeats = (iou(boxes, boxes) > limits[0]) | (cover > limits[1])
    for index in np.argsort(-scores):
        kept += [] if repeats[index, kept].any() else [index]
    assert suppress(boxes_of(poses), scores, *(*limits, NEVER)[:2]).tolist() == kept


@given(st.integers(0, 999), st.sampled_from([1, -1]))
def test_a_correction_leads_to_its_goal(seed, side):
    poses, goals = np.random.default_rng(seed).uniform(1, 6, (2, 9, 5)) * (10, 10, 5 * side, 5, 1)
    np.testing.assert_allclose(corrected(poses, correction(poses, goals)), goals, rtol=1e-4)


@given(st.integers(0, 99), st.integers(0, 40))
def test_background_is_neither_centered_in_a_box_nor_much_like_one(seed, count):
    random = np.random.default_rng(seed)
    poses = np.float32(random.uniform((0, 0, 2, 2, 0), (200, 200, 60, 60, 0), (200 + count, 5)))
    poses, boxes = poses[:200], boxes_of(poses[200:])
    near = contains(boxes, poses[:, :2]) | (iou(boxes_of(poses), boxes) > 0.2)
    np.testing.assert_array_equal(away_from(poses, boxes), ~near.any(1))


@given(st.integers(-5, 40), st.integers(0, 20), st.sampled_from([-1, 0, 1, 2]))
def test_runs_of_rows_have_the_peaks_that_the_whole_level_has_there(top, height, level):
    octaves, runs = Octaves(IMAGE), ((top, top + height), (top + 25, top + 40))
    templates = np.random.default_rng(0).normal(0, 1e-3, (1, 1, 5, 8, 6)).astype(np.float32)
    whole, part = (channels.Channels([octaves], [level], one) for one in (None, {level: runs}))
    everywhere, within = (
        peaks_of(one, {level: 0.0}, TYPICALITY[None], templates, np.float32([9]), None)
        for one in (whole, part)
    )
    rows = everywhere[:, 1].round()
    inside = np.any([(first < rows) & (rows < end - 5) for first, end in runs], 0)
    np.testing.assert_array_equal(within, everywhere[inside])


@pytest.mark.skipif(REGISTER_LANES != 16, reason="other processors run the narrower blocks as their own")
def test_the_blocks_for_avx2_pass_the_same_tests():
    """The correlation and the upright patches have other block sizes there."""
    patches = Path(__file__).parents[2] / "imaging" / "test_patches.py"
    command = [sys.executable, "-m", "pytest", "-q", __file__, patches, "-k", "plain_correlation or upright"]
    environment = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "13 passed" in run.stdout, run.stdout
