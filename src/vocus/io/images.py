"""Reads image files as upright 8-bit pixels, and writes them: JPEG by libjpeg-turbo, the rest by Pillow."""

import io
import os
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import simplejpeg
from PIL import Image, ImageFile

from vocus.core.files import PathLike, write_atomically
from vocus.errors import FileError, InputError, MissingExtraError, needs_extra
from vocus.imaging.alpha import alpha_sample, is_alpha_unused
from vocus.imaging.levels import SAMPLED_FRAMES, Levels, fit_levels
from vocus.imaging.orientation import UPRIGHT, Turn, upright
from vocus.imaging.pil_images import deep_gray, exif_turn, upright_pixels
from vocus.imaging.pixels import as_pixels, as_rgb, check_pixel_count
from vocus.io.deep_color import is_deep_color, read_deep_color
from vocus.io.frames import Decoded, Reduction, Shape
from vocus.io.rasters import decode_raster
from vocus.io.tiff_tags import OVERVIEW_OR_MASK, SUBFILE_TYPE, raster_shape, raster_tags
from vocus.kernels.arrays import Array, Pixels

PAGED_SUFFIXES = frozenset({".tif", ".tiff", ".gif", ".webp", ".apng"})
IMAGE_SUFFIXES = PAGED_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".avif", ".heic", ".heif", ".hif", ".jp2"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".pfm"),
}

# Pillow knows more, but some of those start other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF")
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")
_DAMAGE = (OSError, ValueError, SyntaxError, EOFError, LookupError, TypeError, RuntimeError, struct.error)
_UNSUPPORTED = re.compile("(?i)unknown|unsupported|not supported|cannot handle|samples per pixel")
_JPEG_END = b"\xff\xd9"

_pillow_limit_lock = threading.Lock()


def read_image(path: PathLike) -> Pixels:
    """Read an image file as upright RGB uint8 (H, W, 3).

    The result looks as the file does in a viewer; deeper data are scaled to keep their contrast.
    Of several pages, this reads the first.
    """
    return as_rgb(decode_image(path).image)


def read_with_alpha(path: PathLike) -> Pixels:
    """`read_image`, but RGBA (H, W, 4) where parts are really transparent. `learn` leaves those out."""
    pixels = read_image(path)
    if raster_tags(path) or not os.path.isfile(path):  # a pipe can be read only once
        return pixels
    with _opened(path, "") as (picture, _), _pillow_limit_lifted(picture):
        if not picture.has_transparency_data:
            return pixels
        is_deep, turn = is_deep_color(picture) or picture.mode.startswith("I"), exif_turn(picture)
        rgba = np.dstack([upright(np.array(band), turn) for band in picture.convert("RGBA").split()])
    if rgba[..., 3].min() == 255 or is_alpha_unused(alpha_sample(rgba)):
        return pixels
    return np.dstack([pixels, rgba[..., 3]]) if is_deep else rgba


def decode_image(
    file: PathLike | bytes, reduction: Reduction | None = None, name: str = "", levels: Levels | None = None
) -> Decoded:
    """Decode a file or its bytes to gray or RGB. A JPEG shrinks by 2, 4 or 8, as `reduction` allows.

    `levels` give deep data a fixed scale in the place of their own.
    """
    if not isinstance(file, bytes) and raster_shape(file):
        return decode_raster(file, name=name)
    with _opened(file, name) as (picture, stream):
        if picture.format == "TIFF" and (tags := raster_tags(file)) and tags.has_extra_bands:
            raise InputError("its extra band may be infrared, and not transparency.")
        if picture.format not in ("JPEG", "MPO"):
            return Decoded(_decode(picture, stream, levels))
        shape = _upright_shape(picture)
        pixels = _decode_jpeg(picture, stream, min(reduction(shape), *shape) if reduction else 1)
    if pixels.shape[:2] == shape:
        return Decoded(pixels)
    return Decoded(pixels, shape, lambda: decode_image(file, None, name).image)


def stored_values(file: PathLike | bytes, name: str = "") -> Array:
    """The numbers as they are stored, for images that hold measurements such as depth."""
    with _opened(file, name) as (picture, _):
        if picture.format == "PPM" and picture.mode in ("L", "I") and picture.tile[0].codec_name != "raw":
            # Pillow would stretch the header's maximum to that of the number type.
            tile, (layout, top) = picture.tile[0], ("L", 255) if picture.mode == "L" else ("I;16B", 65535)
            if tile.codec_name == "ppm_plain":
                picture.tile = [tile._replace(args=("L", top))]
            else:
                picture.tile = [tile._replace(codec_name="raw", args=layout)]
        return np.asarray(picture)


def deep_values(file: PathLike | bytes, name: str = "") -> Array | None:
    """The gray or color values of an image of more than 8 bits, for `fit_levels`. Else None."""
    with _opened(file, name) as (picture, stream):
        return _colors(_deep_values(picture, stream))


def decode_pages(path: PathLike, start: int = 0, name: str = "") -> Iterator[Pixels]:
    """Decode each page of a TIFF, or frame of an animation, from number `start` on, all at one scale."""
    with _opened(path, name) as (picture, stream), _opened(path, name) as (twin, _):
        levels = _levels_of_pages(path, name) if picture.format == "TIFF" else None
        for number, _ in enumerate(_turn_pages(picture)):
            if number >= start:
                yield _decode(picture, stream, levels, twin)


def count_pages(path: PathLike, name: str = "") -> int:
    """How many images `decode_pages` gives."""
    if raster_tags(path):
        return 1
    with _opened(path, name) as (picture, _):
        if picture.format == "TIFF":
            return sum(1 for _ in _turn_pages(picture))
        return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


def image_shape(path: PathLike) -> Shape:
    """Height and width of the upright image, from the file's header."""
    return image_header(path)[0]


def image_header(file: PathLike | bytes, name: str = "") -> tuple[Shape, Turn]:
    """The upright shape, and the turn that makes the stored pixels upright."""
    if shape := raster_shape(file):
        return shape, UPRIGHT
    with _opened(file, name) as (picture, _):
        return _upright_shape(picture), exif_turn(picture)


def is_cut_jpeg(jpeg: bytes) -> bool:
    """Whether JPEG data end before their last pixel. They are decoded only if the end marker is missing."""
    if _JPEG_END in jpeg[jpeg.rfind(b"\xff\xda") :]:  # after the start of the last scan
        return False
    try:
        decode_image(jpeg, lambda _: 8)
    except FileError:
        return True
    return False


def write_image(path: PathLike, image: Any) -> None:
    """Save an image in the format that the suffix names."""
    pixels, suffix = as_pixels(image), Path(path).suffix.lower()
    if suffix in (".jpg", ".jpeg"):
        write_atomically(path, simplejpeg.encode_jpeg(as_rgb(pixels), quality=92))
        return
    kind = Image.registered_extensions().get(suffix)
    if kind not in _FORMATS:
        raise FileError(f"{path}: cannot write an image with this suffix. Use .png or .jpg.")
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, kind, compress_level=1)
    write_atomically(path, encoded.getvalue())


@contextmanager
def _opened(file: PathLike | bytes, name: str) -> Iterator[tuple[ImageFile.ImageFile, IO[bytes]]]:
    """Read the header, and turn every failure in the block into a FileError."""
    name = name or ("image" if isinstance(file, bytes) else str(file))
    try:
        with io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb") as given:
            stream = given if given.seekable() else io.BytesIO(given.read())
            picture = _identify(stream)
            check_pixel_count(picture.height, picture.width)
            yield picture, stream
    except MissingExtraError as error:
        raise MissingExtraError(f"{name}: {error}") from error
    except (*_DAMAGE, ArithmeticError, Image.DecompressionBombError) as error:
        if raster_tags(file):
            with needs_extra("geo", f"{name}: reading this raster"):
                import_module("rasterio")
        if isinstance(error, InputError):
            raise FileError(f"{name}: {error}") from error
        if isinstance(error, OSError) and error.strerror:
            raise FileError(f"{name}: cannot read the image ({error.strerror}). Check the path.") from error
        if "truncated" in str(error).lower():
            cause = "the file is cut off. Copy it again"
        elif isinstance(error, NotImplementedError) or _UNSUPPORTED.search(str(error)):
            cause = f"vocus does not read this kind of image ({error}). Save it as PNG"
        else:
            cause = f"the image cannot be decoded ({error}). Copy it again, or save it as PNG"
        raise FileError(f"{name}: {cause}.") from error


def _identify(stream: IO[bytes]) -> ImageFile.ImageFile:
    """`Image.open`, without its limit on pixels, which aerial images pass."""
    start = stream.read(32)
    stream.seek(0)
    if start[4:8] == b"ftyp" and any(brand in start[8:] for brand in _HEIF_BRANDS):
        with needs_extra("heic", "Reading HEIC"):
            from pi_heif import HeifImageFile
        return cast(ImageFile.ImageFile, HeifImageFile(stream))
    Image.preinit()
    for kind in _FORMATS:
        if kind not in Image.OPEN:
            Image.init()
        read_header, accepts = Image.OPEN[kind]
        if accepts and accepts(start) is True:
            return read_header(stream, "")
    if not start:
        raise InputError("the file is empty. Copy it again.")
    raise InputError("this is not a JPEG, PNG, TIFF, WebP, AVIF, HEIC, GIF, BMP or PNM image. Convert it.")


def _upright_shape(picture: Image.Image) -> Shape:
    width, height = picture.size
    return (width, height) if exif_turn(picture)[0] else (height, width)


def _decode_jpeg(picture: ImageFile.ImageFile, stream: IO[bytes], allowed: float) -> Pixels:
    """Decode straight into an array and without the GIL, which Pillow cannot."""
    factor = next((factor for factor in (8, 4, 2) if factor <= allowed), 1)
    width, height = (-(-side // factor) for side in picture.size)
    colors = {"L": "GRAY", "CMYK": "CMYK"}.get(picture.mode, "RGB")
    stream.seek(0)
    for data in _with_end_marker(stream.read()):
        with suppress(ValueError):  # which it raises too if the marker comes before the last pixel
            pixels = simplejpeg.decode_jpeg(
                data, colors, min_height=height, min_width=width, min_factor=factor
            )
            if colors == "CMYK":  # it is whole, but only Pillow applies its color profile
                return upright_pixels(_identify(io.BytesIO(data)))
            return upright(pixels[..., 0] if colors == "GRAY" else pixels, exif_turn(picture))
    return upright_pixels(picture)  # Pillow tells cameras' harmless flaws from a file that was cut off


def _with_end_marker(jpeg: bytes) -> Iterator[bytes]:
    """The data as they are, and then mended: some cameras leave out the marker, or write zeros for it."""
    yield jpeg
    if not jpeg.endswith(_JPEG_END):
        body = jpeg.rstrip(b"\0")
        yield body + _JPEG_END
        if body != jpeg:  # the first zero may belong to the picture
            yield body + b"\0" + _JPEG_END


def _decode(
    picture: ImageFile.ImageFile,
    stream: IO[bytes],
    levels: Levels | None,
    twin: ImageFile.ImageFile | None = None,
) -> Pixels:
    deep = _deep_values(picture, stream, twin)
    with _pillow_limit_lifted(picture):
        return upright_pixels(picture, levels, deep)


def _deep_values(
    picture: ImageFile.ImageFile, stream: IO[bytes], twin: ImageFile.ImageFile | None = None
) -> Array | None:
    check_pixel_count(picture.height, picture.width)
    with _pillow_limit_lifted(picture):
        if not is_deep_color(picture):
            return deep_gray(picture)
        stream.seek(0)
        return read_deep_color(picture, twin or _identify(stream), stream)


def _colors(values: Array | None) -> Array | None:
    return values[..., :3] if values is not None and values.ndim == 3 else values


def _levels_of_pages(path: PathLike, name: str) -> Levels | None:
    """The scale of a stack of deep images, from pages that are spread over it."""
    with _opened(path, name) as (picture, stream), suppress(InputError):  # 8-bit pages give no sample
        places = [picture.tell() for _ in _turn_pages(picture)]
        chosen = np.unique(np.linspace(0, len(places) - 1, SAMPLED_FRAMES).round().astype(int))

        def sample(number: int) -> Array | None:
            with suppress(*_DAMAGE):  # reading that page will report it
                picture.seek(places[number])
                return _colors(_deep_values(picture, stream))
            return None

        return fit_levels(values for values in map(sample, chosen) if values is not None)
    return None


@contextmanager
def _pillow_limit_lifted(picture: Image.Image) -> Iterator[None]:
    """Pillow's limit guards the whole process, so lift it only while a huge TIFF needs that."""
    if picture.format != "TIFF" or picture.width * picture.height < 2**26:
        yield
        return
    with _pillow_limit_lock:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _turn_pages(picture: ImageFile.ImageFile) -> Iterator[None]:
    """Stop at each page, except for a TIFF's overviews and masks, and a JPEG's previews."""
    yield
    with suppress(EOFError):
        while picture.format != "MPO":
            picture.seek(picture.tell() + 1)
            if not getattr(picture, "tag_v2", {}).get(SUBFILE_TYPE, 0) & OVERVIEW_OR_MASK:
                yield
