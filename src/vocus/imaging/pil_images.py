"""Converts PIL images to pixels that look as they do in a viewer: upright, and white where transparent."""

import io
import struct
from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

from vocus.errors import InputError
from vocus.imaging.alpha import SAMPLE_SIDE, is_alpha_unused, without_alpha
from vocus.imaging.levels import Levels, as_bytes
from vocus.imaging.orientation import EXIF_TURNS, UPRIGHT, Turn, upright
from vocus.kernels.arrays import Array, Pixels

_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO, _TIFF_NO_DATA = 262, 0, 42113


def upright_pixels(picture: Image.Image, levels: Levels | None = None, deep: Array | None = None) -> Pixels:
    """Gray (H, W) or RGB (H, W, 3), turned as the EXIF tag says, with transparent parts white.

    `deep` gives the stored 16-bit colors, which a PIL image cannot hold. `levels` scale deep data.
    """
    if not picture.height * picture.width:
        raise InputError(f"image is empty: its size is {picture.size}. Check the crop that made it.")
    turn = exif_turn(picture)
    deep = deep_gray(picture) if deep is None else deep
    return upright(_from_8_bits(picture) if deep is None else _from_deep(picture, deep, levels), turn)


def exif_turn(picture: Image.Image) -> Turn:
    """What makes the stored pixels upright. Nothing is decoded."""
    if picture.format == "TIFF" or not picture.info.get("exif"):  # Pillow turns a TIFF itself
        return UPRIGHT
    tags = Image.Exif()  # not getexif, which also obeys XMP tags that viewers ignore
    with suppress(SyntaxError, ValueError, OSError, struct.error):  # viewers ignore a damaged block
        tags.load(picture.info["exif"])
        return EXIF_TURNS.get(tags.get(ExifTags.Base.Orientation), UPRIGHT)
    return UPRIGHT


def deep_gray(picture: Image.Image) -> Array | None:
    """The numbers of a gray image of more than 8 bits, with NaN for a map's "no data". Else None."""
    if picture.mode != "F" and not picture.mode.startswith("I"):
        return None
    values = np.asarray(picture)
    with suppress(KeyError, ValueError):
        known = values != np.float32(getattr(picture, "tag_v2", {})[_TIFF_NO_DATA])
        values = np.where(known, values, np.float32(np.nan)) if known.any() else values
    return values


def _from_deep(picture: Image.Image, values: Array, levels: Levels | None) -> Pixels:
    if values.shape[2:] == (4,):
        return without_alpha(values, levels)
    pixels = as_bytes(values, levels)
    if "transparency" in picture.info:  # PNG can name one color as transparent
        pixels[np.atleast_3d(values == picture.info["transparency"]).all(2)] = 255
    return ~pixels if getattr(picture, "tag_v2", {}).get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO else pixels


def _from_8_bits(picture: Image.Image) -> Pixels:
    if picture.has_transparency_data:
        picture = layer = picture.convert("RGBA")
        if not is_alpha_unused(np.asarray(layer.resize((SAMPLE_SIDE,) * 2, Image.Resampling.NEAREST))):
            picture = Image.new("RGB", layer.size, "white")
            picture.paste(layer, mask=layer)
    elif picture.mode == "CMYK":
        picture = _from_cmyk(picture)
    mode = "L" if picture.mode in ("1", "L") else "RGB"
    return _copied(picture if picture.mode == mode else picture.convert(mode))


def _from_cmyk(picture: Image.Image) -> Image.Image:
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
