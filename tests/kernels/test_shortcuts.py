"""What the kernels' own compiler passes replace, beside Python and NumPy."""

import gc
import itertools
import math

import numpy as np
import pytest

from vocus.kernels.jit import kernel


@kernel
def extremes(first, second):
    return min(first, second), max(first, second), min(first, second, 1), max((first, second))


@kernel
def allocated(rows, columns):
    return (
        np.empty((rows, 3, columns), np.int16),
        np.zeros((rows, columns), np.float32),
        np.zeros(rows, np.bool_),
    )


def test_min_and_max_are_pythons_also_with_nan():
    for pair in itertools.product([-2.5, 0.0, 3.0, math.inf, math.nan], repeat=2):
        np.testing.assert_equal(extremes(*pair), extremes.py_func(*pair))
    assert extremes(-3, 7) == (-3, 7, -3, 7)


def test_min_and_max_promote_mixed_types():
    mixed = kernel(lambda first, second: (min(first, second), max(first, second)))
    assert mixed(np.uint8(200), -1) == (-1, 200)
    assert mixed(np.float32(0.5), 2**40 + 1) == (0.5, 2**40 + 1)


@pytest.mark.parametrize("shape", [(5, 7), (1, 1), (0, 4), (300, 1000)])
def test_new_arrays_are_numpys_and_start_on_a_cache_line(shape):
    made, plain = allocated(*shape), allocated.py_func(*shape)
    assert [(one.shape, one.dtype) for one in made] == [(one.shape, one.dtype) for one in plain]
    assert all(one.flags.c_contiguous and one.flags.writeable for one in made)
    assert all(one.ctypes.data % 64 == 0 for one in made if one.size)
    assert not any(one.any() for one in made[1:])


@pytest.mark.parametrize("shape", [(-1, 4), (-2, -2), (2**40, 2**40)])
def test_impossible_sizes_are_refused(shape):
    with pytest.raises(ValueError, match="negative or too large"):
        allocated(*shape)


def test_a_helper_is_compiled_once_for_all_constants(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    scaled = kernel(inline=True)(lambda value, factor: value * factor)
    assert kernel(lambda value: scaled(value, 2) + scaled(value, 30))(2) == 64
    assert len(scaled._linked.overloads) == 1
    assert gc.isenabled()
