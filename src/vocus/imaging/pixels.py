"""Whatever users hold as an image, to the one layout that kernels take."""

import os
from typing import Any

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array, Pixels, frozen

MAX_PIXELS = 500_000_000

CAMERA_LAYOUTS = (
    *("yuyv", "uyvy", "nv12", "nv21", "i420"),
    *("bayer_rggb", "bayer_bggr", "bayer_grbg", "bayer_gbrg"),
)
LAYOUTS = ("rgb", "bgr", *CAMERA_LAYOUTS)

_WHITES = (255, 1023, 4095, 16383, 65535)  # of sensors with 8 to 16 bits
_MANY_POINTS = 256


def as_pixels(image: Any, layout: str = "rgb") -> Pixels:
    """Return read-only contiguous uint8 pixels, (H, W) or (H, W, 3) RGB, copying only if needed.

    `image` is a PIL image, or an array of shape (H, W) or (H, W, 1, 3 or 4) and any number type.
    `layout` names OpenCV's order ("bgr") or a camera's raw format, such as "yuyv" or "nv12".
    """
    if type(image) is np.ndarray and layout == "rgb" and _is_plain(image):
        return frozen(image)
    return frozen(converted(image, layout))


def converted(image: Any, layout: str = "rgb") -> Pixels:
    """`as_pixels`, except that a new array stays writable."""
    # The imports wait, because a plain array needs neither Pillow nor Numba.
    layout = str(layout).lower()
    if layout not in LAYOUTS:
        raise InputError(f"layout must be one of {', '.join(LAYOUTS)}, not {layout!r}.")
    if hasattr(image, "getbands"):
        from vocus.imaging.pictures import upright_pixels

        return upright_pixels(image)
    array = _as_numbers(image)
    if layout in CAMERA_LAYOUTS:
        from vocus.imaging.camera import from_camera

        return from_camera(array, layout)
    array = _with_checked_channels(array)
    if array.ndim == 2 or (array.shape[2] == 3 and layout == "rgb"):
        return as_bytes(array)
    from vocus.imaging.rearrange import over_white, swap_red_blue

    pixels = over_white(_with_alpha_as_bytes(array)) if array.shape[2] == 4 else as_bytes(array)
    return swap_red_blue(pixels) if layout == "bgr" else pixels


def as_rgb(pixels: Pixels) -> Pixels:
    """Give gray pixels three equal channels."""
    return pixels if pixels.ndim == 3 else np.stack([pixels] * 3, axis=-1)


def as_bytes(values: Array) -> Pixels:
    """Map numbers of any type to 0..255, keeping their contrast. NaN becomes black.

    Black is 0, and white is the first usual maximum that holds the data: 1.0 for floats, then 255,
    1023, 4095, 16383 or 65535. Data that fit none, or would keep few gray levels, are stretched.
    """
    if values.dtype == np.uint8:
        return values
    from vocus.imaging.rearrange import scaled

    return scaled(values, *_black_and_white(values))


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


def _with_alpha_as_bytes(array: Array) -> Pixels:
    """Scale color and alpha apart, since 12-bit color often comes with 16-bit alpha."""
    if array.dtype == np.uint8:
        return array
    alpha = np.nan_to_num(array[..., 3].astype(np.float32))
    opacity = alpha.clip(0) * (255 / (float(alpha.max()) or 1)) + 0.5
    return np.dstack([as_bytes(array[..., :3]), opacity.astype(np.uint8)])


def _black_and_white(values: Array) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    if not np.isfinite([low, high]).all():
        finite = values[np.isfinite(values)]
        if not finite.size:
            raise InputError("image holds only NaN or infinity. Check the step that computed it.")
        low, high = float(finite.min()), float(finite.max())
    whites = (1, *_WHITES) if values.dtype.kind in "fb" else _WHITES
    white = next((white for white in whites if high <= white), None)
    if white and low >= 0:
        least_span = white / 2 if white > 255 else white / 4  # deeper data have detail to gain
        if low == high or high - low >= least_span:
            return 0, white
    return low, high if high > low else low + max(1, abs(low))
