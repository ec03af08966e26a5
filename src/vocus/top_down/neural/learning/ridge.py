"""Ridge regression in float32, linear and with a kernel, with predictions for left-out groups of samples."""

from collections.abc import Sequence

import numpy as np

from vocus.kernels.arrays import Array, Floats, Mask
from vocus.top_down.cholesky import gram, inverse_factor, solved


def linear_ridge(samples: Floats, goals: Floats, strength: float) -> Floats:
    """(outputs, features + 1) weights, with the bias last. `strength` is a share of the variance."""
    mean, level = samples.mean(0), goals.mean(0)
    samples, goals = samples - mean, (goals - level).astype(np.float32)
    dual = len(samples) < samples.shape[1]
    products = gram(samples if dual else samples.T)
    products.flat[:: len(products) + 1] += strength * np.trace(products) + 1e-6
    weights = samples.T @ solved(products, goals) if dual else solved(products, samples.T @ goals)
    return np.column_stack([weights.T, level - mean @ weights]).astype(np.float32)


def kernel_ridge(
    likeness: Floats, goals: Floats, strength: float, groups: Sequence[Mask]
) -> tuple[Floats, Floats]:
    """Each sample's weights, and what is predicted for it when its whole group is left out.

    `likeness` is the kernel between all samples. No group needs a fit of its own: the
    errors of a left-out group follow from its block of the inverse.
    """
    factor = inverse_factor(_raised(likeness, strength))
    weights = factor.T @ (factor @ goals)
    left_out = goals - np.float32(strength) * weights
    for group in groups:
        if group.any():
            columns = factor[:, group]
            left_out[group] = goals[group] - solved(gram(columns.T), weights[group])
    return weights, left_out.astype(np.float32, copy=False)


def with_fewer_samples(likeness: Floats, weights: Floats, count: int) -> tuple[Array, Floats]:
    """The `count` samples with the largest weights, and new weights with which they stand in for the rest."""
    order = np.argsort(-np.linalg.norm(weights, axis=1), kind="stable")
    kept, dropped = order[:count], order[count:]
    lost = likeness[np.ix_(kept, dropped)] @ weights[dropped]
    return kept, weights[kept] + solved(_raised(likeness[np.ix_(kept, kept)], 0.05), lost)


def _raised(matrix: Floats, by: float) -> Floats:
    raised = matrix.copy()
    raised.flat[:: len(raised) + 1] += by
    return raised
