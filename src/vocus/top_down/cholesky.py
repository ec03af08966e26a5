"""Solves the symmetric systems of learning in float32, by a Cholesky factorization in blocks."""

import numpy as np

from vocus.kernels.arrays import Floats

_DIRECT = 96  # rows of a matrix that LAPACK inverts


def solved(matrix: Floats, goals: Floats) -> Floats:
    """The x of `matrix @ x = goals`, for a symmetric positive definite matrix.

    NumPy's own solver works in float64 and ignores the symmetry, which takes several times as long.
    """
    factor = inverse_factor(matrix)
    return np.asarray(factor.T @ (factor @ goals))


def inverse_factor(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor, by halves, so that matrix products do nearly all work."""
    if len(matrix) <= _DIRECT:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)), np.float32)
    half, result = len(matrix) // 2, np.zeros_like(matrix)
    first = result[:half, :half] = inverse_factor(matrix[:half, :half])
    below = matrix[half:, :half] @ first.T
    second = result[half:, half:] = inverse_factor(matrix[half:, half:] - below @ below.T)
    result[half:, :half] = -(second @ (below @ first))
    return result
