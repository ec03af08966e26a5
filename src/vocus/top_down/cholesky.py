"""Solves the symmetric systems of learning in float32, by a Cholesky factorization in blocks.

NumPy's own solver works in float64 and ignores the symmetry, which takes several times as long. Products
are spread over threads in blocks of a fixed size, so that results do not depend on the number of cores.
"""

import numpy as np

from vocus.kernels.arrays import Floats
from vocus.kernels.threads import parallel_map

_DIRECT = 96  # rows of a matrix that LAPACK inverts
_BLOCK = 192  # rows of a product that one thread computes


def solved(matrix: Floats, goals: Floats) -> Floats:
    """The x of `matrix @ x = goals`, for a symmetric positive definite matrix."""
    if len(matrix) <= _DIRECT:
        return np.asarray(np.linalg.solve(matrix, goals), np.float32)
    first, beside, rest = _eliminated(matrix)
    known = first @ goals[: len(first)]
    lower = solved(rest, goals[len(first) :] - beside.T @ known)
    return np.concatenate([first.T @ (known - beside @ lower), lower])


def inverse_factor(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor, by halves, so that matrix products do nearly all work."""
    if len(matrix) <= _DIRECT:
        return np.asarray(np.linalg.inv(np.linalg.cholesky(matrix)), np.float32)
    first, beside, rest = _eliminated(matrix)
    half, second, result = len(first), inverse_factor(rest), np.zeros_like(matrix)
    result[:half, :half], result[half:, half:] = first, second
    result[half:, :half] = -_product(_product(second, beside.T, triangular=True), first)
    return result


def gram(rows: Floats) -> Floats:
    """`rows @ rows.T`."""
    out = np.empty((len(rows), len(rows)), rows.dtype)

    def fill(start: int) -> None:
        end = start + _BLOCK
        out[start:end, :end] = block = rows[start:end] @ rows[:end].T
        out[:start, start:end] = block[:, :start].T

    parallel_map(fill, range(0, len(rows), _BLOCK)[::-1])  # the longest first
    return out


def _eliminated(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """The first half's inverse factor, its product with the block beside it, and the Schur complement."""
    half = len(matrix) // 2
    first = inverse_factor(matrix[:half, :half])
    beside = _product(first, matrix[:half, half:], triangular=True)
    return first, beside, matrix[half:, half:] - gram(beside.T)


def _product(left: Floats, right: Floats, triangular: bool = False) -> Floats:
    """`left @ right`. Above the diagonal of a `triangular` left side are zeros, which need no work."""
    out = np.empty((len(left), right.shape[1]), left.dtype)

    def fill(start: int) -> None:
        rows, used = slice(start, start + _BLOCK), slice(start + _BLOCK if triangular else None)
        np.matmul(left[rows, used], right[used], out=out[rows])

    parallel_map(fill, range(0, len(left), _BLOCK)[::-1])
    return out
