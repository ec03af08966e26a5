from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vocus.errors import InputError
from vocus.imaging.pixels import as_pixels
from vocus.imaging.rearrange import turned


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


@pytest.mark.parametrize("shape", [(20, 30), (20, 30, 3), (1, 1, 3), (20, 30, 1)])
def test_plain_arrays_are_not_copied_and_stay_writable_for_their_owner(shape):
    image = noise(*shape)
    pixels = as_pixels(image)
    assert np.shares_memory(pixels, image)
    assert not pixels.flags.writeable
    assert image.flags.writeable


SAME_PICTURE = {
    "float 0..1": lambda image: image / 255,
    "float32 0..255": lambda image: image.astype(np.float32),
    "float16": lambda image: (image / 255).astype(np.float16),
    "float -1..1": lambda image: image / 127.5 - 1,
    "16 bits": lambda image: image.astype(np.uint16) * 257,
    "16 bits, big-endian": lambda image: (image.astype(np.uint16) * 257).astype(">u2"),
    "12 bits": lambda image: np.round(image * (4095 / 255)).astype(np.uint16),
    "narrow band": lambda image: image.astype(np.uint16) + 29000,
    "tiny floats": lambda image: image * 1e-9,
    "int8": lambda image: (image.astype(int) - 128).astype(np.int8),
    "lists": lambda image: image.tolist(),
    "column-major": np.asfortranarray,
    "strided": lambda image: np.repeat(image, 2, axis=1)[:, ::2],
    "PIL": Image.fromarray,
}


@pytest.mark.parametrize("form", SAME_PICTURE)
@pytest.mark.parametrize("shape", [(50, 60), (50, 60, 3)])
def test_every_form_of_a_picture_gives_the_same_pixels(form, shape):
    image = noise(*shape)
    pixels = as_pixels(SAME_PICTURE[form](image))
    assert pixels.flags.c_contiguous
    np.testing.assert_array_equal(pixels, image)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([[False, True]], [[0, 255]]),
        ([[0.2, 0.8]], [[51, 204]]),
        ([[0.5, 0.5]], [[128, 128]]),
        ([[-7, -7]], [[0, 0]]),
        ([[np.nan, 0.0, 1.0, np.inf, -np.inf]], [[0, 0, 255, 255, 0]]),
        ([[1_000_000_000, 1_000_000_001]], [[0, 255]]),
    ],
)
def test_levels(values, expected):
    assert as_pixels(np.array(values)).tolist() == expected


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_alpha_is_laid_over_white(dtype):
    image = noise(40, 50, 4)
    alpha = image[..., 3:] / 255
    expected = np.round(image[..., :3] * alpha + 255 * (1 - alpha))
    np.testing.assert_array_equal(as_pixels(image.astype(dtype)), expected)
    np.testing.assert_array_equal(as_pixels(image[..., [2, 1, 0, 3]], "bgr"), expected)


def test_a_fourth_channel_of_zeros_is_padding():
    image = noise(9, 7, 4) * np.array([1, 1, 1, 0], np.uint8)
    np.testing.assert_array_equal(as_pixels(image), image[..., :3])


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray])
@pytest.mark.parametrize(("unused", "strays"), [(0, 0), (0, 1), (1, 0)])
def test_alpha_that_would_hide_the_whole_picture_is_unused(form, unused, strays):
    image = noise(120, 160, 4)
    image[..., 3] = unused
    image[0, :strays, 3] = 255
    np.testing.assert_array_equal(as_pixels(form(image)), image[..., :3])


@pytest.mark.parametrize("form", [np.asarray, Image.fromarray])
def test_a_speck_on_a_transparent_canvas_is_kept(form):
    image = np.zeros((300, 400, 4), np.uint8)
    image[101, 203, 3] = 255
    assert np.argwhere(as_pixels(form(image))[..., 0] != 255).tolist() == [[101, 203]]


@pytest.mark.parametrize(
    ("layout", "shape", "code"),
    [
        ("BGR", (30, 70, 3), cv2.COLOR_BGR2RGB),
        ("yuyv", (30, 70, 2), cv2.COLOR_YUV2RGB_YUYV),
        ("uyvy", (30, 70, 2), cv2.COLOR_YUV2RGB_UYVY),
        ("nv12", (45, 70), cv2.COLOR_YUV2RGB_NV12),
        ("nv21", (45, 70), cv2.COLOR_YUV2RGB_NV21),
        ("i420", (45, 70), cv2.COLOR_YUV2RGB_I420),
        ("bayer_rggb", (31, 71), cv2.COLOR_BayerRGGB2RGB),
        ("bayer_bggr", (31, 71), cv2.COLOR_BayerBGGR2RGB),
        ("bayer_grbg", (31, 71), cv2.COLOR_BayerGRBG2RGB),
        ("bayer_gbrg", (31, 71), cv2.COLOR_BayerGBRG2RGB),
    ],
)
def test_camera_layouts_agree_with_opencv(layout, shape, code):
    raw = noise(*shape).clip(16, 240)
    difference = as_pixels(raw, layout).astype(int) - cv2.cvtColor(raw, code)
    assert np.abs(difference[1:-1, 1:-1]).max() <= 1  # OpenCV copies a mosaic's border


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([(), (3,)]), *[st.booleans()] * 3)
def test_turning_agrees_with_numpy(height, width, channels, transpose, flip_x, flip_y):
    image = noise(height, width, *channels)
    expected = np.flip(image.swapaxes(0, 1) if transpose else image, [1] * flip_x + [0] * flip_y)
    np.testing.assert_array_equal(turned(image, transpose, flip_x, flip_y), expected)


@pytest.mark.parametrize(
    ("image", "layout", "cause"),
    [
        ("desk.jpg", "rgb", "read_image"),
        (Path("desk.jpg"), "rgb", "read_image"),
        (None, "rgb", "is None"),
        (b"\xff\xd8", "rgb", "bytes"),
        (object(), "rgb", "not object"),
        ([[1, 2], [3]], "rgb", "cannot be made an array"),
        (noise(0, 5, 3), "rgb", "empty"),
        (Image.new("RGB", (0, 5)), "rgb", "empty"),
        (noise(3, 20, 30), "rgb", "come first"),
        (noise(20, 30, 2), "rgb", "yuyv"),
        (noise(20, 30, 7), "rgb", "too many channels"),
        (noise(2, 20, 30, 3), "rgb", "batch"),
        (noise(20), "rgb", "rows and columns"),
        (np.zeros((5, 5), complex), "rgb", "real numbers"),
        (np.full((5, 5), np.nan), "rgb", "only NaN"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), "rgb", "500 megapixels"),
        (noise(20, 30, 3), "hsv", "layout must be one of"),
        (noise(20, 30, 3), "yuyv", "must have shape"),
        (noise(20, 30), "nv12", "must have shape"),
        (np.zeros((30, 30)), "nv12", "must be uint8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_images_are_refused_with_the_cause(image, layout, cause):
    with pytest.raises(InputError, match=cause):
        as_pixels(image, layout)
