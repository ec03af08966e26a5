"""Random changes of light and framing, which make many views from a few examples."""

import numpy as np
from numpy.random import Generator

from vocus.core.boxes import around, centers, sides
from vocus.kernels.arrays import Array, Boxes

_GAIN, _SATURATION, _TINT = 0.25, 0.3, 0.06  # deviations of their logarithms
_BRIGHTNESS, _CAST = 18, 5  # gray levels
_MID_GRAY = 110


def random_tones(count: int, random: Generator) -> Array:
    """(count, 3, 4) affine maps of RGB."""
    gain, saturation = random.lognormal(0, [[_GAIN], [_SATURATION]], (2, count))[..., None, None]
    linear = (
        gain * (saturation * np.eye(3) + (1 - saturation) / 3) * random.lognormal(0, _TINT, (count, 3, 1))
    )
    shift = random.normal(0, _BRIGHTNESS, (count, 1, 1)) + random.normal(0, _CAST, (count, 3, 1))
    return np.concatenate([linear, _MID_GRAY * (1 - gain) + shift], 2)


def turned(boxes: Boxes, pivots: Array, angles: Array) -> Boxes:
    """Boxes as a view sees them that is turned about its pivot, which is its origin.

    Each object is taken for an upright ellipse. `pivots` and `angles` are one for all, or one for each.
    """
    cos, sin = np.cos(angles), np.sin(angles)
    (x, y), (wide, tall) = (centers(boxes) - pivots).T, sides(boxes).T
    lengths = np.column_stack([np.hypot(wide * cos, tall * sin), np.hypot(wide * sin, tall * cos)])
    return around(np.column_stack([cos * x + sin * y, cos * y - sin * x]), lengths)


def jittered(boxes: Boxes, spread: Array, random: Generator) -> Boxes:
    """The boxes moved, scaled and stretched, each by its (n, 1) `spread` as a share of its sides."""
    shift, stretch = random.normal(0, 1, (2, len(boxes), 2)) * spread
    scale = random.normal(0, 1.2, (len(boxes), 1)) * spread
    return around(centers(boxes) + shift * sides(boxes), sides(boxes) * np.exp(scale + stretch))
