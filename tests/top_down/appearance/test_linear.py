import numpy as np
import pytest

from vocus.top_down.appearance.learning.linear import by_mode, deviations, regression, whitened


@pytest.mark.parametrize("count", [10, 80])
def test_whitening_inverts_the_shrunken_covariance(count):
    random = np.random.default_rng(0)
    samples, directions = random.normal(size=(count, 30)).astype(np.float32), random.normal(size=(2, 30))
    covariance = np.cov(samples.T, bias=True)
    covariance += 0.5 * covariance.trace() / 30 * np.eye(30)
    expected = directions @ np.linalg.inv(covariance)
    np.testing.assert_allclose(whitened(deviations(samples), directions, 0.5), expected, atol=1e-4)


def test_regression_recovers_a_linear_rule():
    random = np.random.default_rng(0)
    samples, rule = random.normal(size=(500, 8)).astype(np.float32), random.normal(size=(2, 8))
    np.testing.assert_allclose(regression(samples, samples @ rule.T + 3, 0.01), rule, atol=0.01)


def test_modes_add_up_to_the_joint_score():
    weights, zero, sample = np.random.default_rng(0).normal(size=(3, 1, 6))
    parts = by_mode(weights, zero, 2)
    scores = [part[0] @ np.append(half, 1) for part, half in zip(parts, sample.reshape(2, 3), strict=True)]
    assert sum(scores) == pytest.approx(float(weights[0] @ (sample - zero)[0]), abs=1e-5)
