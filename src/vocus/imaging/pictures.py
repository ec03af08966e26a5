"""PIL images to pixels that look as they do in a viewer."""

import io
import struct
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

from vocus.errors import InputError
from vocus.imaging.pixels import as_bytes, check_pixel_count
from vocus.kernels.arrays import Pixels

Turn = tuple[bool, bool, bool]  # transpose, then mirror x, then mirror y

UPRIGHT: Turn = (False, False, False)
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO, _TIFF_NO_DATA = 262, 0, 42113
_EXIF_TURNS: dict[object, Turn] = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def upright_pixels(picture: Image.Image) -> Pixels:
    """Gray (H, W) or RGB (H, W, 3), turned as the EXIF tag says, with transparent parts white."""
    if not picture.height * picture.width:
        raise InputError(f"image is empty: its size is {picture.size}. Check the crop that made it.")
    check_pixel_count(picture.height, picture.width)
    turn = exif_turn(picture)
    return upright(_stored_pixels(picture), turn)


def exif_turn(picture: Image.Image) -> Turn:
    """What makes the stored pixels upright. Nothing is decoded."""
    if picture.format == "TIFF" or not picture.info.get("exif"):  # Pillow turns a TIFF itself
        return UPRIGHT
    tags = Image.Exif()  # not getexif, which also obeys XMP tags that viewers ignore
    with suppress(SyntaxError, ValueError, OSError, struct.error):  # viewers ignore a damaged block
        tags.load(picture.info["exif"])
        return _EXIF_TURNS.get(tags.get(ExifTags.Base.Orientation), UPRIGHT)
    return UPRIGHT


def upright(pixels: Pixels, turn: Turn) -> Pixels:
    """Apply a turn to gray or RGB pixels."""
    if turn == UPRIGHT:
        return pixels
    from vocus.imaging.rearrange import turned  # most images need no Numba

    return turned(pixels, *turn)


def _stored_pixels(picture: Image.Image) -> Pixels:
    if picture.mode == "F" or picture.mode.startswith("I"):
        return _deep_gray(picture)
    if picture.has_transparency_data:
        layer = picture.convert("RGBA")
        picture = Image.new("RGB", layer.size, "white")
        picture.paste(layer, mask=layer)
    elif picture.mode == "CMYK":
        picture = _printed(picture)
    mode = "L" if picture.mode in ("1", "L") else "RGB"
    return _copied(picture if picture.mode == mode else picture.convert(mode))


def _deep_gray(picture: Image.Image) -> Pixels:
    values, tags = np.asarray(picture), getattr(picture, "tag_v2", {})
    with suppress(KeyError, ValueError):  # a map's "no data", such as -9999, must not take up the contrast
        known = values != np.float32(tags[_TIFF_NO_DATA])
        values = np.where(known, values, np.float32(np.nan)) if known.any() else values
    pixels = as_bytes(values)
    if "transparency" in picture.info:
        pixels[values == picture.info["transparency"]] = 255
    return ~pixels if tags.get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO else pixels


def _printed(picture: Image.Image) -> Image.Image:
    """CMYK through its own color profile, if it has one."""
    from PIL import ImageCms

    if profile := picture.info.get("icc_profile"):
        with suppress(ImageCms.PyCMSError, OSError):
            inks, screen = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(picture, inks, screen, outputMode="RGB") or picture
    return picture


def _copied(picture: Image.Image) -> Pixels:
    """`np.array(picture)`, in strips: whole, it makes two more copies of a large image."""
    width, height = picture.size
    pixels = np.empty((height, width) if picture.mode == "L" else (height, width, 3), np.uint8)
    rows = max(1, 2**18 // max(width, 1))
    for top in range(0, height, rows):
        pixels[top : top + rows] = np.asarray(picture.crop((0, top, width, min(top + rows, height))))
    return pixels
