import numpy as np
import pytest

from vocus import Cascade
from vocus.cascade.levels import scales_for
from vocus.cascade.stages import Stages
from vocus.cascade.training.boosting import Patches, boost
from vocus.cascade.training.feature_space import FeatureSpace
from vocus.cascade.training.predictor import accepts, stage_sums
from vocus.cascade.training.samples import FeatureRows, Samples, feature_values
from vocus.cascade.training.settings import TrainingSettings
from vocus.cascade.training.splitting import DRAWN, best_splits, drawn_merits
from vocus.cascade.training.trees import Grower, _resample
from vocus.cascade.training.windows import scan, window_pixels
from vocus.core.progress import silent

WINDOW = (10, 8)


def patches(rng, count, lift):
    """Noise whose left half is brighter by `lift`, one number or one for each patch."""
    noise = rng.integers(60, 180, (count, *WINDOW[::-1]))
    return (noise + np.reshape(lift, (-1, 1, 1)) * (np.arange(WINDOW[0]) < 5)).astype(np.uint8)


def explained(below, labels, weights):
    return sum(
        (weights * labels)[side].sum() ** 2 / max(weights[side].sum(), 1e-12) for side in (below, ~below)
    )


def stage(rng, lift, **changes):
    options = {
        "stages": 1,
        "depth": 2,
        "hit_rate": 0.99,
        "false_alarm": 0.3,
        "max_trees": 60,
        "features": 200,
    }
    settings = TrainingSettings(**options | changes, tilted=True, jitter=1, mirror=True, memory=100, seed=0)
    objects, backgrounds = (Patches(patches(rng, 600, n), patches(rng, 400, n)) for n in (lift, 0))
    features = FeatureSpace(WINDOW).draw(2000, rng)
    learned = boost(objects, backgrounds, Cascade(WINDOW, Stages()), features, settings, rng, silent)
    return Cascade(WINDOW, learned), objects, backgrounds


def test_binned_splits_come_close_to_trying_every_threshold():
    rng = np.random.default_rng(0)
    samples = Samples(np.concatenate([patches(rng, 301, 15), patches(rng, 402, 0)]), 0)
    labels, weights = np.repeat([1, -1], [301, 402]), rng.dirichlet(np.ones(703)).astype(np.float32)
    table, feature_rows = samples.table(), FeatureRows.of(FeatureSpace(WINDOW).draw(40, rng), WINDOW)
    thresholds, merits = best_splits(table, feature_rows, weights, 301, zooms=1)
    values = feature_values(table, feature_rows)[:, :703]
    own = [
        explained(row < threshold, labels, weights) for row, threshold in zip(values, thresholds, strict=True)
    ]
    np.testing.assert_allclose(merits, own, rtol=0.05, atol=1e-3)
    exhaustive = max(explained(row < value, labels, weights) for row in values for value in row)
    assert 0.95 * exhaustive <= merits.max() <= 1.001 * exhaustive


@pytest.mark.parametrize("copies", [1, 8, DRAWN])
def test_counting_equal_weights_gives_the_merits_of_weighing_them(copies):
    rng = np.random.default_rng(copies)
    distinct = np.concatenate([patches(rng, DRAWN // copies, lift) for lift in (15, 0)])
    table = Samples(distinct, 0).table(np.arange(2 * DRAWN) // copies)
    feature_rows = FeatureRows.of(FeatureSpace(WINDOW).draw(300, rng), WINDOW)
    weighed = best_splits(table, feature_rows, np.repeat(np.float32([0.002, 0.005]), DRAWN), DRAWN)[1]
    counted = drawn_merits(table, feature_rows, (0.002, 0.005))
    assert np.isclose(counted, weighed, rtol=1e-4).mean() > 0.99  # a value on an edge may fall to either side


def test_rounding_gives_no_merit_to_a_split_with_an_empty_side():
    rng = np.random.default_rng(0)
    samples = Samples(patches(rng, 8000, 0), 0)
    weights = np.repeat(np.float32([0.5 / 5000, 0.5 / 3000]), [5000, 3000])
    feature_rows = FeatureRows.of(FeatureSpace(WINDOW).draw(2000, rng), WINDOW)
    table = samples.table(np.tile(np.arange(4), 2000))  # both classes are the same four patches
    assert best_splits(table, feature_rows, weights, 5000)[1].max() < 1e-3


def test_two_levels_learn_what_a_stump_cannot():
    rng = np.random.default_rng(1)
    samples = Samples(np.concatenate([patches(rng, 400, [-55, 55] * 200), patches(rng, 400, 0)]), 0)
    grower = Grower(samples, 400, FeatureRows.of(FeatureSpace(WINDOW).draw(2000, rng), WINDOW), 2000, rng)
    right = {}
    for depth in (1, 2):
        nodes, outputs = grower.grow(np.full(800, 1 / 800, np.float32), depth)
        assert len(nodes) < 2**depth
        right[depth] = np.mean((outputs > 0) == (np.arange(800) < 400))
    assert right[1] < 0.8 < 0.95 < right[2]


def test_leaves_are_half_of_gentle_adaboosts_weighted_means():
    rng = np.random.default_rng(2)
    samples = Samples(np.concatenate([patches(rng, 500, 10), patches(rng, 500, 0)]), 0)
    labels, weights = np.repeat([1, -1], 500), rng.dirichlet(np.ones(1000)).astype(np.float32)
    grower = Grower(samples, 500, FeatureRows.of(FeatureSpace(WINDOW).draw(300, rng), WINDOW), 300, rng)
    _, outputs = grower.grow(weights, 1)
    assert len(set(outputs)) == 2
    for leaf in set(outputs):
        own = outputs == leaf
        assert leaf == pytest.approx(np.average(labels[own], weights=weights[own]) / 2, rel=0.02)


def test_an_easy_stage_meets_both_goals_on_new_samples():
    rng = np.random.default_rng(3)
    cascade, _, _ = stage(rng, 40)
    assert accepts(cascade, patches(rng, 3000, 40)).mean() >= 0.98
    assert accepts(cascade, patches(rng, 3000, 0)).mean() <= 0.35


def test_a_hard_stage_meets_the_hit_rate_on_its_own_samples():
    cascade, objects, backgrounds = stage(np.random.default_rng(4), 18)
    assert accepts(cascade, objects.training).mean() >= 0.99
    assert accepts(cascade, backgrounds.held_back).mean() <= 0.3


def test_at_the_most_trees_the_hit_rate_wins():
    cascade, objects, backgrounds = stage(np.random.default_rng(5), 3, max_trees=3)
    assert cascade.stages.stage_sizes.tolist() == [3]
    assert accepts(cascade, objects.training).mean() >= 0.99
    assert accepts(cascade, backgrounds.held_back).mean() > 0.3


@pytest.mark.parametrize("depth", [1, 2, 4])
def test_the_detector_computes_the_same_sums_bit_for_bit(depth):
    rng = np.random.default_rng(depth)
    cascade, _, _ = stage(rng, 15, depth=depth)
    image = rng.integers(60, 180, (70, 90), np.uint8)
    scales = scales_for(WINDOW, image.shape)
    hits, every = scan(cascade, image, scales), scan(Cascade(WINDOW, Stages()), image, scales)
    assert len(hits) > 500
    assert np.array_equal(stage_sums(cascade, window_pixels(image, WINDOW, hits))[0], hits[:, 3])
    # What the trainer accepts is found, unless OpenCV's scan skips it after a failing neighbor.
    passes = accepts(cascade, window_pixels(image, WINDOW, every))
    sure = every[1:][passes[1:] & passes[:-1]]
    assert set(map(tuple, sure[:, :3])) <= set(map(tuple, hits[:, :3]))


def test_resampling_takes_each_sample_as_often_as_its_weight_says():
    weights, rows = np.float32([9, 0, 1, 3, 0, 4, 9]), np.empty(16, np.int64)
    assert _resample(weights, 1, 6, 0.0, rows) == 0.5
    assert np.bincount(rows, minlength=7).tolist() == [0, 0, 2, 6, 0, 8, 0]
