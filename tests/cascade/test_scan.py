import cv2
import numpy as np
import pytest

from tests.cascade.made import picture, random_cascade
from vocus import Cascade
from vocus.cascade.feature_values import gains
from vocus.cascade.levels import scales_for
from vocus.cascade.stages import Stages
from vocus.cascade.training.windows import scan, window_pixels


def test_hits_pass_again_on_their_own_pixels():
    cascade, image = random_cascade(0, "tilted"), picture(0)
    hits = scan(cascade, image, scales_for(cascade.window, image.shape, 1.3))[::7]
    again = [
        scan(cascade, window, [1.0])[:, 3].item() for window in window_pixels(image, cascade.window, hits)
    ]
    assert len(set(hits[:, 0])) > 3
    assert again == hits[:, 3].tolist()


@pytest.mark.parametrize("floor", [0, 3.5, 10])
def test_without_stages_every_window_with_contrast_passes(floor):
    image = picture(1)
    level = cv2.resize(image, (48, 36), interpolation=cv2.INTER_LINEAR_EXACT)
    windows = np.lib.stride_tricks.sliding_window_view(level, (8, 9))
    deviations = windows[..., 1:-1, 1:-1].std(axis=(2, 3))
    hits = scan(Cascade((9, 8), Stages(), min_contrast=floor), image, [2.5])
    assert deviations.size > len(hits)
    np.testing.assert_array_equal(hits[:, [2, 1]], np.argwhere(deviations > floor))
    expected = np.where(deviations > floor, 1 / (7 * 6 * deviations.clip(1e-9)), 0)
    np.testing.assert_allclose(gains(windows.reshape(-1, 8, 9), floor), expected.ravel(), rtol=1e-6)
