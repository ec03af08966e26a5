"""Remembered views, for telling an object from its look-alikes by their nearest neighbors."""

import numpy as np

from vocus.kernels.arrays import Floats


class Exemplars:
    """At most `count` feature vectors. The `first` ones stay, and later ones replace each other at random."""

    def __init__(self, first: Floats, count: int) -> None:
        self._rows = np.zeros((count, first.shape[1]), np.float32)
        self._rows[: len(first)] = _unit(first)
        self._kept = self._used = len(first)
        self._random = np.random.default_rng(0)

    def add(self, features: Floats) -> None:
        """Remember these rows."""
        for row in _unit(features):
            full = self._used == len(self._rows)
            self._rows[self._random.integers(self._kept, self._used) if full else self._used] = row
            self._used += not full

    def likeness(self, features: Floats) -> Floats:
        """For each row, the cosine of its angle to the nearest exemplar."""
        return np.asarray(np.einsum("id,jd->ij", _unit(features), self._rows[: self._used]).max(1, initial=0))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.sqrt(np.einsum("id,id->i", rows, rows) + np.float32(1e-9))[:, None])
