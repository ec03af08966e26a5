"""Checks arrays and PIL images, and converts them to the contiguous 8-bit gray or RGB that kernels take."""

import os
from typing import Any

import numpy as np

from vocus.errors import InputError
from vocus.imaging.alpha import without_alpha
from vocus.imaging.levels import Levels, as_bytes
from vocus.kernels.arrays import Array, Pixels, frozen

MAX_PIXELS = 500_000_000

RAW_LAYOUTS = (
    *("yuyv", "uyvy", "nv12", "nv21", "i420"),
    *("bayer_rggb", "bayer_bggr", "bayer_grbg", "bayer_gbrg"),
)
LAYOUTS = ("rgb", "bgr", *RAW_LAYOUTS)

_MANY_POINTS = 256


def as_pixels(image: Any, layout: str = "rgb") -> Pixels:
    """Return read-only contiguous uint8 pixels, (H, W) or (H, W, 3) RGB, copying only if needed.

    `image` is a PIL image, or an array of shape (H, W) or (H, W, 1, 3 or 4) and any number type.
    `layout` names OpenCV's order ("bgr") or a camera's raw format, such as "yuyv" or "nv12".
    """
    if type(image) is np.ndarray and layout == "rgb" and _is_plain(image):
        return frozen(image)
    return frozen(converted(image, layout))


def converted(image: Any, layout: str = "rgb", levels: Levels | None = None) -> Pixels:
    """`as_pixels`, except that a new array stays writable, and that `levels` can fix deep data's scale."""
    # The imports wait, because a plain array needs neither Pillow nor Numba.
    layout = str(layout).lower()
    if layout not in LAYOUTS:
        raise InputError(f"layout must be one of {', '.join(LAYOUTS)}, not {layout!r}.")
    if hasattr(image, "getbands"):
        from vocus.imaging.pil_images import upright_pixels

        check_pixel_count(image.height, image.width)
        return upright_pixels(image, levels)
    array = _as_numbers(image)
    if layout in RAW_LAYOUTS:
        from vocus.imaging.raw_formats import from_raw_format

        return from_raw_format(array, layout, levels)
    array = _with_checked_channels(array)
    pixels = without_alpha(array, levels) if array.shape[2:] == (4,) else as_bytes(array, levels)
    if pixels.ndim == 2 or layout == "rgb":
        return pixels
    from vocus.imaging.rearrange import swap_red_blue

    return swap_red_blue(pixels)


def as_rgb(pixels: Pixels) -> Pixels:
    """Give gray pixels three equal channels."""
    return pixels if pixels.ndim == 3 else np.stack([pixels] * 3, axis=-1)


def check_pixel_count(height: int, width: int) -> None:
    """Refuse an image that is past the limit, before any memory is spent on it."""
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{width}×{height} is past the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Cut the image into tiles, or reduce it."
        )


def _is_plain(array: Array) -> bool:
    shape = array.shape
    gray_or_rgb = len(shape) == 2 or (len(shape) == 3 and shape[2] == 3)
    return gray_or_rgb and array.dtype == np.uint8 and 0 < shape[0] * shape[1] <= MAX_PIXELS


def _as_numbers(image: Any) -> Array:
    if isinstance(image, str | os.PathLike):
        raise InputError(f"image is the path '{image}', not pixels. Read it first with vocus.read_image.")
    if image is None:
        raise InputError("image is None. OpenCV returns that for a file or camera that it cannot read.")
    if isinstance(image, bytes | bytearray):
        raise InputError("image is bytes of unknown shape. Decode them, or reshape them into an array.")
    try:
        array = np.asarray(image)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"image cannot be made an array ({error}).") from error
    if array.dtype.kind not in "buif":
        found = type(image).__name__ if array.ndim == 0 else array.dtype
        raise InputError(f"image must be an array of real numbers or a PIL image, not {found}.")
    if array.size == 0:
        raise InputError(f"image is empty: its shape is {array.shape}. Check the crop that made it.")
    if array.ndim >= 2:
        check_pixel_count(*array.shape[:2])
    return array


def _with_checked_channels(array: Array) -> Array:
    if array.ndim == 2 and array.dtype.kind == "f" and array.shape[1] in (3, 4) and len(array) > _MANY_POINTS:
        raise InputError(f"image has shape {array.shape}: it seems to be points. Pass vocus.Scan(points).")
    if array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4)):
        return array
    if array.ndim == 3 and array.shape[2] == 1:
        return array[..., 0]
    if array.ndim == 3 and array.shape[2] == 2:
        cause = 'two channels are ambiguous. For a camera\'s format, pass Scene(image, layout="yuyv")'
    elif array.ndim == 3 and array.shape[0] in (1, 3, 4):
        cause = "its channels seem to come first. Pass image.transpose(1, 2, 0)"
    elif array.ndim == 3:
        cause = "it has too many channels. Choose one or three of them"
    elif array.ndim == 4:
        cause = "it seems to be a batch. Pass one image at a time"
    else:
        cause = "it needs rows and columns. Reshape it to (H, W) or (H, W, 3)"
    raise InputError(f"image has shape {array.shape}: {cause}.")
