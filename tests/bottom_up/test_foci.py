import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.bottom_up import reference
from vocus import Settings
from vocus.bottom_up.foci import Fixations


@given(
    st.integers(1, 40), st.integers(1, 40), st.integers(0, 3), st.booleans(), st.sampled_from([0.5, 0.75, 1])
)
def test_foci_match_numpy(height, width, margin, peaks_only, threshold):
    saliency = (np.random.default_rng(0).integers(0, 40, (height, width)) ** 3).astype(np.float32)
    settings = Settings(margin=margin, peaks_only=peaks_only, region_threshold=threshold)
    found = Fixations(saliency, (2 * height, 3 * width), settings).take(30)
    np.testing.assert_allclose(found, reference.foci(saliency, 30, settings) * [3, 2, 3, 2, 3, 2, 1])


def test_one_hill_gives_one_focus_unless_slopes_count():
    y, x = np.mgrid[-15:16, -15:16]
    hill = np.exp(-(x**2 + y**2) / 60).astype(np.float32)
    fixations = Fixations(hill, hill.shape, Settings())
    assert len(fixations.take(5)) == 1
    assert ((fixations.ranks() == 1) == (hill >= 0.75)).all()
    assert len(Fixations(hill, hill.shape, Settings.published()).take(5)) == 5


def test_every_one_of_many_peaks_is_taken_in_order():
    saliency = np.zeros((600, 600), np.float32)
    saliency[1::4, 1::4] = np.random.default_rng(0).permutation(150**2).reshape(150, 150) + 1
    found = Fixations(saliency, saliency.shape, Settings()).take(10**9, least=101)
    assert found[:, 6].tolist() == list(range(150**2, 100, -1))
