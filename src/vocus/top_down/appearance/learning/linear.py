"""Linear models from few examples: a whitened template, and ridge regression."""

import numpy as np

from vocus.kernels.arrays import Array, Floats
from vocus.top_down.cholesky import solved

_TINY = 1e-12  # a ridge for samples that do not vary


def whitened(spread: Floats, directions: Array, shrinkage: float) -> Floats:
    """Solve (SᵀS + λI) w = d for each row d, with λ as `shrinkage` times the mean variance."""
    count, length = spread.shape
    if count >= length:
        return whitened_by(spread.T @ spread, directions, shrinkage)
    # Woodbury's identity: solve among the samples, since they are fewer than the features.
    ridge = shrinkage * float(np.vdot(spread, spread)) / length + _TINY
    explained = _solved(spread @ spread.T, ridge, spread @ directions.T.astype(np.float32)).T @ spread
    return np.asarray((directions - explained) / ridge, np.float32)


def whitened_by(moments: Floats, directions: Array, shrinkage: float) -> Floats:
    """`whitened`, given SᵀS. It changes that."""
    return _solved(moments, shrinkage * float(moments.diagonal().mean()) + _TINY, directions.T).T


def covariance(samples: Floats, weight: float = 1.0) -> Floats:
    """`weight` times the samples' covariance."""
    spread = deviations(samples, weight)
    return spread.T @ spread


def deviations(samples: Floats, weight: float = 1.0) -> Floats:
    """Rows S such that SᵀS is `weight` times the samples' covariance."""
    return np.asarray((samples - samples.mean(0)) * np.float32((weight / len(samples)) ** 0.5))


def scaled(weights: Floats, background: Floats, target: Floats) -> Floats:
    """Scale each row of weights so that `target` scores 1 more than `background`."""
    gaps = (weights * (target - background)).sum(-1, keepdims=True)
    return np.asarray(weights / np.maximum(gaps, 1e-6))


def regression(samples: Floats, answers: Floats, shrinkage: float) -> Floats:
    """Rows of weights that predict each column of `answers` from centered samples."""
    spread = deviations(samples)
    directions = (answers - answers.mean(0)).T @ spread / np.float32(len(samples) ** 0.5)
    return whitened(spread, directions, shrinkage * spread.shape[1] / len(samples))


def by_mode(weights: Floats, zero: Floats, modes: int) -> Floats:
    """Split (n, features) weights into (modes, n, features / modes + 1), so that `zero` scores 0."""
    parts = weights.reshape(len(weights), modes, -1)
    biases = -(weights * zero).reshape(parts.shape).sum(2, keepdims=True)
    return np.concatenate([parts, biases], 2).swapaxes(0, 1).astype(np.float32)


def _solved(gram: Floats, ridge: float, right: Array) -> Floats:
    gram[np.diag_indices_from(gram)] += ridge
    return solved(gram, right.astype(np.float32, copy=False))
