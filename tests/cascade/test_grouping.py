import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from vocus.cascade.grouping import group


@settings(max_examples=150)
@given(st.integers(0, 2**32), st.integers(1, 400), st.integers(5, 200), st.integers(1, 4), st.booleans())
def test_groups_are_opencvs(seed, count, spread, neighbors, few_sizes):
    rng = np.random.default_rng(seed)
    sizes = (
        np.rint(np.outer(1.15 ** rng.integers(0, 9, count), (9, 14)))
        if few_sizes
        else rng.integers(3, 40, (count, 2))
    )
    hits = np.hstack([rng.integers(0, spread, (count, 2)), sizes]).astype(np.int64)
    expected, counts = cv2.groupRectangles(hits.tolist(), neighbors, 0.2)
    found, scores = group(hits, np.zeros(count), neighbors)
    assert sorted(np.c_[found, scores].tolist()) == sorted(
        np.c_[np.reshape(expected, (-1, 4)), counts].tolist()
    )


def test_a_score_is_the_count_plus_the_best_margin_squashed():
    hits = np.array([[10, 10, 20, 20], [12, 10, 20, 20], [11, 13, 20, 20], [90, 90, 20, 20]])
    found, scores = group(hits, np.array([0.5, 3.0, 1.0, 9.0]), 1)
    assert (found.tolist(), scores.tolist()) == ([[11, 11, 20, 20]], [3.75])


def test_a_quarter_million_hits_make_one_group():
    y, x = np.indices((500, 500)).reshape(2, -1)
    found, scores = group(np.c_[x, y, np.full((len(x), 2), 24)], np.zeros(len(x)), 3)
    np.testing.assert_allclose(found, [[249.5, 249.5, 24, 24]], atol=0.5)
    assert scores.tolist() == [250_000]
