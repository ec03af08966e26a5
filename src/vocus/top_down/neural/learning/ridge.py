"""Ridge regression in float32, linear and with a kernel, with predictions for left-out groups of samples."""

from collections.abc import Sequence

import numpy as np

from vocus.kernels.arrays import Floats, Mask

_DIRECT = 96  # rows of a matrix that LAPACK inverts


def solved(matrix: Floats, goals: Floats) -> Floats:
    """The x of `matrix @ x = goals`, for a symmetric positive definite matrix.

    NumPy's own solver works in float64 and ignores the symmetry, which takes several times as long.
    """
    factor = _inverse_factor(matrix)
    return np.asarray(factor.T @ (factor @ goals))


def _inverse_factor(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor, by halves, so that matrix products do nearly all work."""
    if len(matrix) <= _DIRECT:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)), np.float32)
    half, result = len(matrix) // 2, np.zeros_like(matrix)
    first = result[:half, :half] = _inverse_factor(matrix[:half, :half])
    below = matrix[half:, :half] @ first.T
    second = result[half:, half:] = _inverse_factor(matrix[half:, half:] - below @ below.T)
    result[half:, :half] = -(second @ (below @ first))
    return result


def linear_ridge(samples: Floats, goals: Floats, strength: float) -> Floats:
    """(outputs, features + 1) weights, with the bias last. `strength` is a share of the variance."""
    mean, level = samples.mean(0), goals.mean(0)
    samples, goals = samples - mean, (goals - level).astype(np.float32)
    dual = len(samples) < samples.shape[1]
    products = samples @ samples.T if dual else samples.T @ samples
    products.flat[:: len(products) + 1] += strength * np.trace(products) + 1e-6
    weights = samples.T @ solved(products, goals) if dual else solved(products, samples.T @ goals)
    return np.column_stack([weights.T, level - mean @ weights]).astype(np.float32)


def kernel_ridge(
    likeness: Floats, goals: Floats, strength: float, groups: Sequence[Mask]
) -> tuple[Floats, Floats]:
    """Each sample's weights, and what is predicted for it when its whole group is left out.

    `likeness` is the kernel between all samples, and is changed. No group needs a fit of its own: the
    errors of a left-out group follow from its block of the inverse.
    """
    likeness.flat[:: len(likeness) + 1] += strength
    factor = _inverse_factor(likeness)
    weights = factor.T @ (factor @ goals)
    left_out = goals - np.float32(strength) * weights
    for group in groups:
        if group.any():
            columns = factor[:, group]
            left_out[group] = goals[group] - solved(columns.T @ columns, weights[group])
    return weights, left_out
