import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.imaging import octaves as module
from vocus.imaging.octaves import Octaves, rows_of, shape_at, shrinkage
from vocus.kernels.arrays import frozen


def unpacked(octaves, level):
    buffer, (start, height, width, stride) = rows_of(
        octaves.buffer, octaves.table, octaves.first, level, 0, 999
    )
    assert (height, width) == shape_at(octaves.layouts, octaves.first, level)
    rows = buffer[start + stride * np.arange(height)[:, None] + np.arange(width)]
    return rows[..., None].view(np.uint8).astype(int)


def noise(*shape):
    return frozen(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


@pytest.mark.parametrize("level", range(-2, 6))
def test_levels_match_opencv(level):
    image = noise(96, 120, 3)
    size = (round(120 / shrinkage(level)), round(96 / shrinkage(level)))
    factor, method = 0.5 ** (level // 2), cv2.INTER_LINEAR if level < 0 else cv2.INTER_AREA
    source = cv2.resize(image, None, fx=factor, fy=factor, interpolation=method)
    expected = cv2.resize(source, size, interpolation=cv2.INTER_AREA)
    found = unpacked(Octaves(image), level)
    assert abs(found[..., :3] - expected).max() <= 2
    assert abs(found[..., 3] - cv2.cvtColor(expected, cv2.COLOR_RGB2GRAY)).max() <= 2


@given(st.integers(33, 90), st.integers(33, 90), st.integers(1, 3))
def test_skipping_fine_octaves_changes_no_coarse_one(height, width, first):
    image = noise(height, width, 3)
    assert np.array_equal(unpacked(Octaves(image, first), 2 * first), unpacked(Octaves(image), 2 * first))


def test_gray_is_three_equal_channels():
    image = noise(21, 37)
    assert np.array_equal(unpacked(Octaves(image), 0), np.dstack([image] * 4))


def test_threads_give_the_same_pixels(monkeypatch):
    image = noise(101, 67, 3)
    whole = unpacked(Octaves(image, 1), 2)
    monkeypatch.setattr(module, "_PIXELS_PER_JOB", 500)
    assert np.array_equal(unpacked(Octaves(image, 1), 2), whole)
