"""Stacks of float planes whose rows are whole, aligned vectors.

A stack is (planes, height, stride) and travels with its true `width`. The columns beyond hold
finite values without meaning, so kernels need no special case for the end of a row.
"""

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES


@kernel
def empty_planes(count: int, height: int, width: int) -> Floats:
    """An unfilled stack that starts on a cache line."""
    return np.empty((count, height, (width + LANES - 1) // LANES * LANES), np.float32)


def as_planes(values: Array) -> Floats:
    """Copy (planes, height, width) values to a stack, with zeros beyond the width."""
    planes = empty_planes(*values.shape)
    planes[..., : values.shape[2]] = values
    planes[..., values.shape[2] :] = 0
    return planes


@kernel(inline=True)
def repeat_edges(line: Floats, start: int, width: int) -> None:
    """Continue `line[start : start + width]` by `LANES` copies of each end."""
    simd.store(line, start - LANES, simd.splat(line[start], LANES))
    simd.store(line, start + width, simd.splat(line[start + width - 1], LANES))
