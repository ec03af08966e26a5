"""The neural method's kernels and solvers, against plain NumPy. Nothing here needs the pretrained weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from vocus.imaging.octaves import Octaves
from vocus.imaging.patches import as_pictures
from vocus.top_down.neural.copies import Fingerprint, copies_in
from vocus.top_down.neural.crops import Likeness, as_samples
from vocus.top_down.neural.dense import TAPS, Anchor, DenseHead, LevelTile
from vocus.top_down.neural.features import (
    CELL,
    CELL_LENGTH,
    CHANNELS,
    CROP_LENGTH,
    STRIDES,
    UNIT,
    cell_features,
    crop_features,
)
from vocus.top_down.neural.inputs import as_input, patches_of, resized_input
from vocus.top_down.neural.layers import Layer, Matrix, Quantized, Sequential
from vocus.top_down.neural.learning.ridge import kernel_ridge, linear_ridge, with_fewer_samples
from vocus.top_down.neural.regression import CHANGES, changed, changes_to
from vocus.top_down.neural.trunk import ONE

MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])  # ImageNet's
SEEDS, SIDES = st.integers(0, 999), st.integers(1, 13)


def numbers_for(layer, inputs, random):
    length = layer.side**2 * (1 if layer.depthwise else inputs)
    weights = random.normal(0, length**-0.5, (layer.outputs, length))
    return Quantized.of(weights, random.normal(0, 50, layer.outputs))


def convolved(batch, layer, numbers, saved=0):
    padded = np.pad(batch.astype(float), [(0, 0), *[(layer.side // 2,) * 2] * 2, (0, 0)])
    windows = sliding_window_view(padded, (layer.side,) * 2, (1, 2))[:, :: layer.stride, :: layer.stride]
    weights = numbers.weights.reshape(layer.outputs, layer.side, layer.side, -1)
    if layer.depthwise:
        sums = np.einsum("nyxcij,cij->nyxc", windows, weights[..., 0])
    else:
        sums = np.einsum("nyxcij,oijc->nyxo", windows, weights, optimize=True)
    return (sums * numbers.factors[:, 0] + numbers.factors[:, 1] + saved).clip(
        0 if layer.relu else -32767, 32767
    )


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        (Layer(32, 3, 2, relu=True), 4),
        (Layer(96, 3, 2), 32),
        (Layer(64, relu=True), 96),
        (Layer(32), 2),
        (Layer(64, 3, depthwise=True), 64),
        (Layer(96, 5, 2, depthwise=True, relu=True), 96),
    ],
    ids=["stem", "strided", "pointwise", "two inputs", "depthwise", "depthwise strided"],
)
@given(st.integers(1, 3), SIDES, SIDES, SEEDS)
def test_a_layer_is_a_convolution_rounded_once(layer, inputs, images, height, width, seed):
    random = np.random.default_rng(seed)
    batch = random.integers(-2000, 2000, (images, height, width, inputs), np.int16)
    numbers = numbers_for(layer, inputs, random)
    result = Sequential([layer], [numbers])(batch)
    np.testing.assert_allclose(result, convolved(batch, layer, numbers), atol=0.51)


def test_a_residual_block_adds_its_input():
    random, layers = np.random.default_rng(0), [Layer(64, relu=True, saves=True), Layer(32, adds=True)]
    batch = random.integers(-2000, 2000, (2, 5, 7, 32), np.int16)
    numbers = [numbers_for(layers[0], 32, random), numbers_for(layers[1], 64, random)]
    expected = convolved(convolved(batch, layers[0], numbers[0]).round(), layers[1], numbers[1], batch)
    np.testing.assert_allclose(Sequential(layers, numbers)(batch), expected, atol=1.5)


def test_large_results_saturate_and_do_not_wrap():
    doubling = Matrix(Quantized.of(np.array([[1.0, 1], [-1, -1]]), np.zeros(2)))
    assert doubling(np.full((1, 2), 30_000, np.int16)).tolist() == [[32767, -32767]]


@given(st.integers(0, 60), st.integers(1, 70), SEEDS)
def test_a_matrix_takes_any_number_of_rows_and_outputs(count, outputs, seed):
    random = np.random.default_rng(seed)
    rows, weights = random.integers(-999, 999, (count, 10), np.int16), random.normal(0, 1, (outputs, 10))
    np.testing.assert_allclose(
        Matrix(Quantized.of(weights, np.ones(outputs)))(rows), rows @ weights.T + 1, atol=1
    )


def random_patches(count, shape, random):
    octaves = Octaves(random.integers(60, 160, (40, 50, 3), np.uint8))
    patches = patches_of(octaves, random.uniform((0, 0, 5, 5, -1), (50, 40, 30, 30, 1), (count, 5)), shape)
    return patches, as_pictures(patches, count)


@given(st.integers(1, 35), SIDES, st.sampled_from([16, 48]), SEEDS)
def test_the_input_is_each_patch_in_its_own_tones_and_normalized(count, height, width, seed):
    random = np.random.default_rng(seed)
    patches, pictures = random_patches(count, (height, width), random)
    tones = np.eye(3, 4) + random.normal(0, 0.2, (count, 3, 4))
    toned = np.einsum("nyxc,noc->nyxo", pictures, tones[..., :3]) + tones[:, None, None, :, 3]
    result = as_input(patches, count, tones)
    np.testing.assert_allclose(result[..., :3], (toned - MEAN) / DEVIATION * ONE, atol=1)
    assert not result[..., 3].any()


def test_evening_brings_a_hazy_patch_nearer_to_a_clear_one_and_keeps_its_mean():
    patches, _ = random_patches(1, (64, 64), np.random.default_rng(0))
    clear, hazy = np.eye(3, 4), 0.3 * np.eye(3, 4) + (0, 0, 0, 100)
    plain, evened = ([as_input(patches, 1, x, share)[0, ..., :3] for x in (clear, hazy)] for share in (0, 1))
    before, after = (pair[1].std((0, 1)) / pair[0].std((0, 1)) for pair in (plain, evened))
    assert (after > before + 0.2).all()
    np.testing.assert_allclose(evened[1].mean((0, 1)), plain[1].mean((0, 1)), atol=0.1 * ONE)


def test_a_window_at_its_own_size_is_the_images_pixels():
    image = np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8)
    result = resized_input(Octaves(image), np.array([10, 5, 74, 53]), (48, 64))
    np.testing.assert_allclose(result[0, ..., :3], (image[5:53, 10:74] - MEAN) / DEVIATION * ONE, atol=3)


def random_maps(images, height, width, random):
    shapes = [
        (images, -(-height // one), -(-width // one), c) for one, c in zip(STRIDES, CHANNELS, strict=True)
    ]
    return [random.integers(-900, 900, shape, np.int16) for shape in shapes]


def interpolation(count, step, length):
    return np.array([np.interp(np.arange(count) * step, np.arange(length), one) for one in np.eye(length)]).T


@given(st.integers(1, 90), st.integers(1, 90), SEEDS)
def test_cell_features_are_the_normalized_maps_on_the_finest_grid(height, width, seed):
    maps, expected = random_maps(2, height, width, np.random.default_rng(seed)), []
    for own, stride in zip(maps, STRIDES, strict=True):
        down, across = (interpolation(maps[0].shape[a], CELL / stride, own.shape[a]) for a in (1, 2))
        expected.append(np.einsum("yi,xj,nijc->nyxc", down, across, unit(own), optimize=True) * UNIT / 3**0.5)
    np.testing.assert_allclose(cell_features(maps), np.concatenate(expected, 3), atol=1.5)


def test_crop_features_are_means_over_a_grid_and_the_middle():
    maps = random_maps(3, 96, 96, np.random.default_rng(0))
    features = crop_features([one.copy() for one in maps]).astype(float)
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), UNIT, rtol=0.01)
    parts = np.split(features, np.cumsum([16 * 32, 32, 16 * 64, 64, 4 * 96]), 1)
    for own, cells, grid, middle in zip(map(unit, maps), (4, 4, 2), parts[::2], parts[1::2], strict=True):
        side, finer = own.shape[1], own.repeat(cells, 1).repeat(cells, 2)
        means = finer.reshape(3, cells, side, cells, side, -1).mean((2, 4)).reshape(3, -1)
        bell = np.exp(-8 * ((np.arange(side) + 0.5) / side - 0.5) ** 2)
        np.testing.assert_allclose(unit(grid), unit(means), atol=0.003)
        np.testing.assert_allclose(unit(middle), unit(np.einsum("y,x,nyxc->nc", bell, bell, own)), atol=0.003)


def test_blank_maps_give_features_of_zero():
    maps = [0 * one for one in random_maps(1, 64, 64, np.random.default_rng(0))]
    assert not crop_features(maps).any()
    assert not cell_features(maps).any()


def test_likeness_is_a_gaussian_of_the_distance():
    random = np.random.default_rng(0)
    vectors = unit(random.normal(0, 1, CROP_LENGTH) + random.normal(0, 1, (40, CROP_LENGTH)))
    features = (vectors * UNIT).astype(np.int16)
    exponents = -np.log(Likeness(as_samples(features[:33]), 4)(features))
    distances = ((vectors[:, None] - vectors[:33]) ** 2).sum(2)
    np.testing.assert_allclose(exponents, 4 * distances / 2, atol=0.02)


@given(SIDES, SIDES, st.integers(1, 5), st.sampled_from([0.1, 1, 3]), SEEDS)
def test_the_dense_head_slides_over_the_cells_and_proposes_only_its_own(rows, columns, classes, aspect, seed):
    random, anchor = np.random.default_rng(seed), Anchor(48, aspect)
    weights = random.normal(0, 0.3, (classes + CHANGES, TAPS * CELL_LENGTH + 1)).astype("<f4")
    features = (unit(random.normal(0, 1, (rows, columns, CELL_LENGTH))) * UNIT).astype(np.int16)
    padded = np.pad(features / UNIT, [(20, 20), (20, 20), (0, 0)])
    read = np.concatenate([padded[20 + y :, 20 + x :][:rows, :columns] for x, y in anchor.taps], 2)
    expected = read.reshape(rows * columns, -1) @ weights[:, :-1].T + weights[:, -1]
    head = DenseHead(anchor, classes, weights.tobytes())
    np.testing.assert_allclose(head.outputs(features), expected, atol=0.01)

    shape, own = (rows * CELL, columns * CELL), (1, 0, columns, rows)
    proposed = head.propose(LevelTile((100, 50, 100 + 2 * shape[1], 50 + 2 * shape[0]), shape, own), features)
    boxes, scores = (
        2 * anchor.boxes(np.arange(len(expected)), columns) + (100, 50) * 2,
        expected[:, :classes].max(1),
    )
    cells = abs(proposed[:, None, :4] - boxes).max(2).argmin(1)
    np.testing.assert_allclose(
        proposed, np.column_stack([boxes, scores, expected[:, classes:]])[cells], atol=0.01
    )
    allowed = np.flatnonzero(np.arange(len(expected)) % columns)
    assert set(allowed[np.argsort(-scores[allowed])[:20]]) & set(np.flatnonzero(scores > 0.3)) <= set(cells)
    assert set(cells) <= set(allowed)


def test_box_changes_are_undone():
    boxes, goals = np.array([[10.0, 20, 50, 40]]), np.array([[15.0, 18, 45, 48]])
    np.testing.assert_allclose(changed(boxes, changes_to(boxes, goals)), goals)


@given(st.sampled_from([12, 31, 900]), st.integers(12, 90), st.sampled_from([(), (3,)]), SEEDS)
def test_a_fingerprint_finds_exactly_the_exact_copies(height, width, channels, seed):
    random = np.random.default_rng(seed)
    image = random.integers(0, 3, (height, width, *channels), np.uint8)
    patch = image[:5, :6].copy()
    image[-5:, -6:] = image[-5:, :6] = image[:5, -6:] = patch
    image[random.integers(5), -1] += 1  # a near miss
    windows = sliding_window_view(image, patch.shape).reshape(height - 4, width - 5, -1)
    expected = [[x, y, x + 6, y + 5] for y, x in np.argwhere((windows == patch.ravel()).all(2))]
    fingerprint = Fingerprint.of(image, np.array([0, 0, 6, 5]), 0)
    whole = Fingerprint.of(image, np.array([0, 0, width, height]), 0)
    found = copies_in(image, (whole, fingerprint))
    assert (found[fingerprint].tolist(), found[whole].tolist()) == (expected, [[0, 0, width, height]])
    assert [boxes.tolist() for boxes in copies_in(patch, (whole, fingerprint)).values()] == [[[0, 0, 6, 5]]]
    assert not copies_in(patch[:4], (fingerprint,))


def test_plain_and_striped_boxes_have_no_fingerprint():
    stripes = np.tile(np.arange(30, dtype=np.uint8), (30, 1))
    for image in (0 * stripes, stripes, stripes.T):
        assert Fingerprint.of(image, np.array([2, 2, 20, 20]), 0) is None


@pytest.mark.parametrize("shape", [(300, 130), (130, 300)], ids=["primal", "dual"])
def test_linear_ridge_agrees_with_the_normal_equations(shape):
    random = np.random.default_rng(0)
    samples, goals = random.normal(1, 1, shape).astype(np.float32), random.normal(2, 1, (shape[0], 2))
    centered = (samples - samples.mean(0)).astype(float)
    moments = centered.T @ centered
    weights = np.linalg.solve(moments + 0.002 * np.trace(moments) * np.eye(shape[1]), centered.T @ goals)
    expected = np.column_stack([weights.T, goals.mean(0) - samples.mean(0) @ weights])
    np.testing.assert_allclose(linear_ridge(samples, goals, 0.002), expected, atol=1e-3)


def test_left_out_predictions_agree_with_fitting_again():
    random = np.random.default_rng(0)
    points, goals = random.normal(0, 0.4, (250, 5)), random.normal(0, 1, (250, 2)).astype(np.float32)
    likeness = np.exp(-((points[:, None] - points) ** 2).sum(2))
    groups = random.integers(4, size=250) == np.array([[0], [1], [2], [9]])  # the last is empty

    def fitted(used):
        return np.linalg.solve(likeness[used][:, used] + 0.2 * np.eye(used.sum()), goals[used])

    weights, predicted = kernel_ridge(likeness.astype(np.float32), goals, 0.2, list(groups))
    np.testing.assert_allclose(weights, fitted(np.ones(250, bool)), atol=0.01)
    for group in groups:
        np.testing.assert_allclose(predicted[group], likeness[group][:, ~group] @ fitted(~group), atol=0.01)


def test_fewer_samples_predict_about_what_all_did():
    points = np.random.default_rng(0).normal(0, 0.6, (300, 2)).astype(np.float32)
    likeness = np.exp(-((points[:, None] - points) ** 2).sum(2))
    weights, _ = kernel_ridge(likeness, np.sin(2 * points), 0.2, [])
    kept, fewer = with_fewer_samples(likeness, weights, 150)
    assert len(set(kept)) == 150
    np.testing.assert_allclose(likeness[:, kept] @ fewer, likeness @ weights, atol=0.05)
