import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vocus
from tests.bottom_up import reference
from vocus.bottom_up.fusion import uniqueness
from vocus.core.boxes import contains
from vocus.demo.scenes import scene
from vocus.imaging.planes import as_planes

PHOTO = scene(0, shape=(240, 330)).image


def weight_of(plane, threshold=0.5):
    peaks, weights = np.zeros((2, 1), np.float32)
    uniqueness(as_planes(plane[None]), 1.0, as_planes(np.ones((1, *plane.shape))), threshold, peaks, weights)
    assert peaks[0] == np.float32(plane.max())
    return weights[0]


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([0.0, 0.5, 0.75]))
def test_uniqueness_matches_numpy(height, width, threshold):
    plane = np.random.default_rng(0).integers(1, 9, (height, width)).astype(float)
    assert weight_of(plane, threshold) == pytest.approx(reference.count_peaks(plane, threshold) ** -0.5)


def test_plateaus_count_once_and_a_nearly_empty_map_weighs_nothing():
    plane = np.zeros((20, 32))
    plane[:3, :3] = plane[:3, -3:] = plane[9, 9:20] = plane[-1, -1] = 1
    plane[15, 5] = 0.4
    assert weight_of(plane) == 0.5
    assert weight_of(plane * 1e-4) == 0


@pytest.mark.parametrize("settings", [vocus.Settings(), vocus.Settings.published()])
def test_fusion_follows_the_equations(settings):
    maps = vocus.Scene(PHOTO, settings=settings).maps
    expected = [reference.conspicuity(group, settings) for group in np.split(maps.stack[:10], [2, 6])]
    np.testing.assert_allclose(maps.stack[10:], expected, atol=1e-5)
    np.testing.assert_allclose(maps.saliency, reference.bottom_up(expected, settings), atol=1e-5)


def test_the_maps_are_named_read_only_and_computed_once():
    one = vocus.Scene(PHOTO)
    assert len(one.maps) == 13
    assert one.maps is one.maps
    assert one.maps["red"].dtype == np.float32
    assert not one.maps["red"].flags.writeable
    with pytest.raises(KeyError, match="intensity_on"):
        one.maps["purple"]


def test_a_gray_image_gives_the_maps_of_its_rgb_copy():
    gray = PHOTO[..., 1]
    maps = vocus.Scene(gray).maps
    np.testing.assert_allclose(maps.stack, vocus.Scene(np.dstack([gray] * 3)).maps.stack, atol=1e-3)
    assert not maps["color"].any()


@pytest.mark.parametrize(
    "modes", [("range", "reflectance"), ("color", "range"), ("color", "range", "reflectance")]
)
def test_the_mode_with_one_faint_peak_beats_those_with_many_strong_ones(modes):
    busy = np.full((240, 320), 30, np.uint8)
    for y in range(20, 240, 60):
        for x in range(20, 320, 60):
            busy[y : y + 20, x : x + 20] = 230
    faint = np.full((240, 320), 100, np.uint8)
    faint[110:130, 170:190] = 110
    both = vocus.Scene({mode: faint if mode == "range" else busy for mode in modes})
    assert contains(np.array([[170, 110, 190, 130]]), vocus.search(both, foci=1).peak).all()
    assert len(both.maps) == sum(13 if mode == "color" else 8 for mode in modes)
    assert (both.maps["range.intensity_on"] == vocus.Scene(faint).maps["intensity_on"]).all()


@pytest.fixture
def mask():
    y, x = np.mgrid[:240, :330]
    return ((x - 150) ** 2 + (y - 100) ** 2 > 70**2) & (x < 301)


@pytest.mark.parametrize("settings", [vocus.Settings(), vocus.Settings.published()])
def test_the_edge_of_a_mask_attracts_nothing(mask, settings):
    image = np.where(mask[..., None], np.uint8([90, 140, 200]), PHOTO)
    assert not len(vocus.search(vocus.Scene(image, mask=mask, settings=settings)))


def test_what_a_mask_hides_changes_nothing_and_gets_no_focus(mask):
    found = vocus.search(vocus.Scene(PHOTO, mask=mask), foci=100)
    assert found == vocus.search(vocus.Scene(PHOTO * mask[..., None], mask=mask), foci=100)
    assert len(found) > 10
    assert mask[tuple(found.peak.astype(int).T[::-1])].all()
    assert not vocus.saliency(vocus.Scene(PHOTO, mask=mask))[~mask].any()


def test_masks_that_hide_all_or_nothing():
    assert not len(vocus.search(vocus.Scene(PHOTO, mask=np.zeros((240, 330)))))
    assert vocus.search(vocus.Scene(PHOTO, mask=np.ones((240, 330)))) == vocus.search(PHOTO)


def test_a_further_mask_joins_the_scenes_own(mask):
    first = vocus.Scene(PHOTO, mask=mask)
    before = vocus.search(first)
    assert vocus.search(first.with_options(mask[::-1])) == vocus.search(
        vocus.Scene(PHOTO, mask=mask & mask[::-1])
    )
    assert vocus.search(first) == before


def test_a_pickled_scene_leaves_its_maps_behind_and_stays_read_only():
    masked = vocus.Scene(PHOTO, mask=PHOTO[..., 0] > 20)
    foci, data = vocus.search(masked), pickle.dumps(masked)
    copy = pickle.loads(data)
    assert len(data) < PHOTO.nbytes + masked.mask.nbytes + 2000
    assert not copy.image.flags.writeable
    assert not copy.mask.flags.writeable
    assert vocus.search(copy) == foci


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda: vocus.Scene(vocus.Scene(PHOTO)), "with_options"),
        (lambda: vocus.Scene(PHOTO, mask=[[1], [1, 1]]), "mask must be an array"),
        (lambda: vocus.Scene(np.ones((5000, 3))), "vocus.Scan"),
    ],
)
def test_what_is_no_image_or_mask_is_refused(make, remedy):
    with pytest.raises(vocus.VocusError, match=remedy):
        make()
