import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from vocus.kernels import simd
from vocus.kernels.jit import kernel
from vocus.kernels.simd import REGISTER_LANES


@kernel
def _floats(a, b, out):
    x, y = simd.load(a, 0, 16), simd.load(b, 1, 16)
    simd.store(out, 0, simd.multiply_add(x, y, 2) - x / 4)
    simd.store(out, 16, simd.where(x > y, simd.sqrt(simd.absolute(x)), 0))
    simd.store(out, 32, simd.maximum(simd.minimum(x, y), 0.1))
    x += simd.splat(np.float32(1), 16)
    return simd.total(x), simd.largest(y), simd.bits((x > 1) & (y <= 0))


@kernel
def _integers(pixels, table, out):
    wide = simd.load(pixels, 0, 48)
    red = simd.convert(simd.pick(wide, 0, 48, 3), np.int32)
    blue = simd.convert(simd.pick(wide, 2, 48, 3), np.int32)
    simd.store(out, 0, simd.interleave((red - blue) >> 1, red * 3))
    simd.store(out, 32, simd.reinterpret(simd.convert(simd.gather(table, red), np.float32), np.int32))


def test_float_operations_match_numpy():
    a, b = np.random.default_rng(0).normal(size=(2, 17)).astype(np.float32)
    out = np.empty((3, 16), np.float32)
    total, largest, bits = _floats(a, b, out)
    x, y = a[:16], b[1:]
    expected = [x * y + 2 - x / 4, np.where(x > y, np.sqrt(abs(x)), 0), np.minimum(x, y).clip(0.1)]
    np.testing.assert_allclose(out, expected, rtol=1e-6)
    np.testing.assert_allclose([total, largest], [(x + 1).sum(), y.max()], rtol=1e-6)
    assert bits == sum(1 << int(lane) for lane in np.flatnonzero((x > 0) & (y <= 0)))


def test_integer_operations_match_numpy():
    pixels = np.random.default_rng(0).integers(0, 256, (16, 3), np.uint8)
    table, out = np.arange(256, dtype=np.int16) - 100, np.empty(48, np.int32)
    _integers(pixels, table, out)
    red, _, blue = pixels.T.astype(np.int32)
    assert out[:32].reshape(16, 2).T.tolist() == [((red - blue) >> 1).tolist(), (red * 3).tolist()]
    assert out[32:].view(np.float32).tolist() == (red - 100).tolist()


@kernel
def _permuted(values, indices, out):
    picked = simd.permute(simd.load(values, 0, REGISTER_LANES), simd.load(indices, 0, REGISTER_LANES))
    simd.store(out, 0, picked)
    return simd.smallest(picked), simd.item(values, 3)


def test_a_permutation_wraps_its_indices():
    values, indices = np.random.default_rng(0).integers(-99, 99, (2, REGISTER_LANES), np.int32)
    out, expected = np.empty_like(values), values.take(indices, mode="wrap")
    assert _permuted(values, indices, out) == (expected.min(), values[3])
    assert out.tolist() == expected.tolist()


_PAIR = 2 * REGISTER_LANES


@kernel
def _paired(first, second, out):
    terms = simd.products(simd.load(first, 0, _PAIR), simd.load(second, 0, _PAIR))
    terms += simd.products(simd.load(first, _PAIR, _PAIR), simd.load(second, _PAIR, _PAIR))
    simd.store(out, 0, simd.pair_sums(terms))


def test_products_of_16_bit_numbers_are_summed_in_pairs():
    first, second = np.random.default_rng(0).integers(-20000, 20000, (2, 2, REGISTER_LANES, 2), np.int16)
    out = np.empty(REGISTER_LANES, np.int32)
    _paired(first, second, out)
    assert out.tolist() == (first.astype(int) * second).sum((0, 2)).tolist()


@pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="names x86 processors")
@pytest.mark.parametrize(
    ("name", "expected"), [("skylake-avx512", "16 32"), ("haswell", "8 16"), ("ivybridge", "4 16")]
)
def test_the_registers_are_those_of_the_processor_compiled_for(name, expected):
    program = "from vocus.kernels import simd; print(simd.REGISTER_LANES, simd.REGISTERS)"
    env = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": ""}
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True).strip() == expected
