import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.io.media import photo
from vocus.imaging.levels import SENSOR_WHITES, Levels, as_bytes, fit_levels

FORMS = {  # how a picture is stored, and what its outliers are
    "12 bits, saturated": (lambda image: image.astype(np.uint16) * 16, 65535),
    "12 bits, hot": (lambda image: image.astype(np.uint16) * 16, 41234),
    "thermal, dead": (lambda image: image.astype(np.uint16) + 29000, 0),
    "signed, missing": (lambda image: image.astype(np.int16) * 4, -32768),
    "fractions, spike": (lambda image: image.astype(np.float32) / 255, 200),
    "heights, missing": (lambda image: image + 300.0, -9999),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("count", [1, 9, 100])
def test_outliers_change_no_other_pixel(form, count):
    store, outlier = FORMS[form]
    clean = store(photo(160, 200))
    spoiled, places = clean.copy(), tuple(np.random.default_rng(count).integers(0, 160, (2, count)))
    spoiled[places] = outlier
    found, expected = as_bytes(spoiled), as_bytes(clean)
    found[places] = expected[places]
    np.testing.assert_array_equal(found, expected)


def test_a_large_saturated_area_does_not_count():
    deep = photo(160, 200).astype(np.uint16) * 16
    deep[:60] = 65535
    assert fit_levels([deep]) == (0, 4095)


def test_a_small_bright_object_on_an_empty_background_is_no_outlier():
    sky = np.random.default_rng(0).normal(100, 5, (200, 200)).astype(np.uint16)
    sky[50:54, 50:54] = np.linspace(1000, 4000, 16).reshape(4, 4)
    sky[0, 0] = 65535
    pixels = as_bytes(sky)
    assert len(np.unique(pixels[50:54, 50:54])) == 16
    assert pixels[100:].max() < 10


def test_samples_share_one_window_and_empty_ones_are_passed_over():
    ramp = np.linspace(0, 1, 400).reshape(20, 20)
    assert fit_levels([ramp * 900, ramp * np.nan, ramp * 4000]) == (0, 4095)
    assert fit_levels([ramp * 100 + 29000, ramp * 100 + 29400]) == (29000, 29500)


@given(
    arrays(
        st.sampled_from([np.uint16, np.int32, np.float32, np.float64]), array_shapes(min_dims=2, max_dims=2)
    )
)
def test_scaling_keeps_the_order_and_some_contrast(values):
    values = np.nan_to_num(values)
    levels = as_bytes(values).ravel()[np.argsort(values, axis=None)].astype(int)
    assert (np.diff(levels) >= 0).all()
    assert levels[-1] - levels[0] >= 63 or values.min() == values.max()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("area", [np.s_[0], np.s_[:, 0], np.s_[:40, :50], np.s_[:, -30:]], ids=str)
def test_a_line_or_an_area_of_one_stray_value_changes_no_other_pixel(form, area):
    store, outlier = FORMS[form]
    spoiled = store(photo(160, 200))
    spoiled[area] = spoiled[80, 80]
    expected = as_bytes(spoiled)
    spoiled[area] = outlier
    found = as_bytes(spoiled)
    found[area] = expected[area]
    np.testing.assert_array_equal(found, expected)


def test_a_first_row_of_telemetry_keeps_the_contrast():
    deep = photo(480, 640).astype(np.uint16) * 16
    deep[0] = np.random.default_rng(0).integers(20000, 60000, deep[0].shape)
    assert fit_levels([deep]) == (0, 4095)


@pytest.mark.parametrize("white", SENSOR_WHITES)
def test_every_value_of_a_sensor_is_rounded_to_the_nearest_gray(white):
    values = np.arange(65536)
    expected = np.minimum((510 * values + white) // (2 * white), 255)
    np.testing.assert_array_equal(as_bytes(values.astype(np.uint16), Levels(0, white)), expected)
