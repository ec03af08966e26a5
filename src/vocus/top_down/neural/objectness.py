"""What all objects have in common: a small network that tells how well a crop's box fits any object.

Five photos teach what an object looks like, but hardly where a new one ends. This perceptron learned that
from generated scenes (tools/objectness.py). It gives class-agnostic objectness and box regression, and its
hidden layer describes outlines, from which each target learns its own correction of boxes.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vocus.kernels.arrays import Array, Floats
from vocus.top_down.neural.layers import Layer, Matrix, Quantized, Sequential
from vocus.top_down.neural.regression import CHANGES

OUTLINE_LENGTH = 128
LAYERS = (Layer(OUTLINE_LENGTH, relu=True), Layer(64, relu=True), Layer(1 + CHANGES))
OUTPUT_UNIT = 2**11  # the integer that stands for 1, in every layer


class Guess(NamedTuple):
    """Each crop's `tightness` from 0 to 1, its box's `changes`, and its `outline`, of about length 1."""

    tightness: Floats
    changes: Floats
    outline: Floats


class Objectness:
    """The perceptron, with the numbers of its `LAYERS`."""

    def __init__(self, numbers: Sequence[Quantized]) -> None:
        self._first, self._second = (Sequential([LAYERS[index]], [numbers[index]]) for index in (0, 1))
        self._last = Matrix(numbers[2])

    def __call__(self, features: Array) -> Guess:
        """Its guess for (n, CROP_LENGTH) features."""
        outline, unit = self._first(features[None, None]), np.float32(1 / OUTPUT_UNIT)
        outputs = self._last(self._second(outline)[0, 0]) * unit
        return Guess(outputs[:, 0].clip(0, 1), outputs[:, 1:], outline[0, 0] * unit)
