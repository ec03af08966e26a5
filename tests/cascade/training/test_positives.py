import cv2
import numpy as np
import pytest

from vocus import Cascade
from vocus.cascade.stages import Stages
from vocus.cascade.training.jitter import jittered_copies
from vocus.cascade.training.positives import Positives, contrast_floor, fit_to_window
from vocus.cascade.training.settings import choose_window

NOISE = np.random.default_rng(0).integers(0, 256, (60, 90), np.uint8)


def test_without_jitter_a_copy_is_what_the_detectors_pyramid_holds():
    copies = jittered_copies(
        NOISE, np.array([[0.0, 0, 90, 60]]), (21, 14), 2, np.random.default_rng(0), jitter=0
    )
    resized = cv2.resize(NOISE, (21, 14), interpolation=cv2.INTER_LINEAR_EXACT)
    assert np.abs(copies[0, 0] - resized.astype(int)).max() <= 1
    assert np.abs(copies[0, 1, :, ::-1] - copies[0, 0].astype(int)).max() <= 1


def test_jitter_covers_the_scans_step_and_scale_factor():
    image = np.zeros((200, 200), np.uint8)
    image[80:120, 80:120] = 255
    box = np.array([[52.0, 52, 148, 148]])
    copies = jittered_copies(image, box, (24, 24), 500, np.random.default_rng(0), mirror=False)[0] / 255
    areas = copies.sum((1, 2))
    shifts = copies.sum(1) @ (np.arange(24) - 11.5) / areas
    assert -2 < shifts.min() < -1 < 1 < shifts.max() < 2
    assert np.sqrt(areas.max() / areas.min()) > 1.1


def test_boxes_take_the_windows_shape_and_keep_center_and_area():
    np.testing.assert_allclose(fit_to_window(np.array([[10.0, 10, 30, 30]]), (32, 8)), [[0, 15, 40, 25]])


@pytest.mark.parametrize(
    ("size", "window"),
    [((100, 40), (38, 15)), ((300, 300), (24, 24)), ((16, 16), (16, 16)), ((9, 9), (12, 12))],
)
def test_the_window_follows_the_boxes(size, window):
    assert choose_window(None, np.array([[0.0, 0, *size]] * 5)) == window


@pytest.mark.parametrize(("amplitude", "floor"), [(100, 10), (4, 1.2)])
def test_the_contrast_floor_is_opencvs_unless_the_objects_are_faint(amplitude, floor):
    stripes = np.broadcast_to(np.arange(10) % 2 * amplitude, (20, 10, 10)).astype(np.uint8)
    assert contrast_floor(stripes) == floor


def test_held_back_patches_come_from_other_boxes():
    copies = np.broadcast_to(np.arange(30, dtype=np.uint8)[:, None, None, None], (30, 8, 6, 6))
    training, held_back = Positives(copies).draw(Cascade((6, 6), Stages()), 400, np.random.default_rng(0))
    learned, judged = set(training[:, 0, 0]), set(held_back[:, 0, 0])
    assert learned | judged == set(range(30))
    assert not learned & judged
    assert 4 <= len(judged) <= 8
