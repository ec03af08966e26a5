import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vocus
from tests.bottom_up import reference
from vocus.bottom_up import features
from vocus.bottom_up.contrast import add_contrast
from vocus.bottom_up.orientation import add_orientations
from vocus.demo.popouts import Bar, draw_bars
from vocus.imaging.planes import as_planes

sides = st.integers(1, 50)
GRAY = (128, 128, 128)


def noise(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8)


@given(sides, sides, st.lists(st.integers(1, 40), min_size=1, max_size=3))
def test_center_surround_matches_numpy(height, width, radii):
    plane, out = noise(height, width).astype(float), as_planes(np.zeros((2, height, width)))
    add_contrast(as_planes(plane[None])[0], width, np.array(radii), 1.0, out)
    np.testing.assert_allclose(out[..., :width], reference.scale_maps([plane], radii)[:2], atol=1e-5)


def test_contrast_stays_exact_when_the_integral_wraps_around():
    plane, out = as_planes(np.full((1, 600, 640), 255.0)), as_planes(np.zeros((2, 600, 640)))
    add_contrast(plane[0], 640, np.array([3, 100]), 1.0, out)
    assert not out.any()


@given(sides, sides)
def test_gabor_energy_matches_the_full_filters(height, width):
    plane, out = noise(height, width).astype(float), as_planes(np.zeros((4, height, width)))
    add_orientations(as_planes(plane[None])[0], width, out)
    np.testing.assert_allclose(out[..., :width], reference.scale_maps([plane], [1])[2:], atol=1e-5)


@pytest.mark.parametrize("shape", [(97, 131, 3), (64, 64), (9, 7, 3), (1, 40, 3)])
@pytest.mark.parametrize(
    "settings",
    [
        vocus.Settings(),
        vocus.Settings.published(),
        vocus.Settings(level=2, gaussian_levels=1, scales=4, radii=[5]),
    ],
)
def test_feature_maps_match_numpy(shape, settings):
    image = noise(*shape)
    expected = reference.features(image, settings.level_for(shape[:2]), settings)
    np.testing.assert_allclose(vocus.Scene(image, settings=settings).maps.stack[:10], expected, atol=2e-3)


@pytest.mark.parametrize("angle", [0, 45, 90, 135])
def test_a_bar_excites_the_map_of_its_angle_most(angle):
    maps = vocus.Scene(draw_bars([Bar(200, 150, 80, 12, angle, (0, 0, 0))], (300, 400), GRAY)).maps
    peaks = {other: maps[f"orientation_{other}"].max() for other in (0, 45, 90, 135)}
    assert max(peaks, key=peaks.get) == angle
    assert peaks[angle] > 3 * peaks[(angle + 90) % 180]


@pytest.mark.parametrize(
    ("color", "excited", "silent"),
    [
        ((255, 0, 0), "red", "green"),
        ((0, 200, 0), "green", "red"),
        ((0, 0, 255), "blue", "yellow"),
        ((255, 255, 0), "yellow", "blue"),
        ((255, 255, 255), "intensity_on", "intensity_off"),
        ((0, 0, 0), "intensity_off", "intensity_on"),
    ],
)
def test_a_patch_excites_its_own_map_and_not_the_opposite(color, excited, silent):
    maps = vocus.Scene(draw_bars([Bar(200, 150, 24, 24, 0, color)], (300, 400), GRAY)).maps
    assert maps[excited][37, 50] > 0.5
    assert maps[silent][37, 50] == 0


@pytest.mark.parametrize("shape", [(131, 70, 3), (96, 41)])
def test_a_large_image_reduced_in_bands_gives_the_same_maps(shape, monkeypatch):
    def maps():
        return vocus.Scene(noise(*shape), settings=vocus.Settings.published()).maps.stack

    whole = maps()
    monkeypatch.setattr(features, "_CELLS_PER_BAND", 1)
    np.testing.assert_array_equal(maps(), whole)
