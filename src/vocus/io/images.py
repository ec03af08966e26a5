"""Image files to upright pixels, and back."""

import io
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import simplejpeg
from PIL import Image, ImageFile

from vocus.core.files import PathLike, write_atomically
from vocus.errors import FileError, InputError, MissingExtraError, needs_extra
from vocus.imaging.pictures import Turn, exif_turn, upright, upright_pixels
from vocus.imaging.pixels import as_bytes, as_pixels, as_rgb, check_pixel_count
from vocus.io.frames import Decoded, Reduction, Shape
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
_SUBFILE_TYPE, _BITS, _PLANES = 254, 258, 284  # TIFF tags
_OVERVIEW_OR_MASK = 0b101
_DEEP_COLOR = re.compile("RGB[AX]?;16")  # as Pillow names the stored layout

_pillow_limit_lock = threading.Lock()


def read_image(path: PathLike) -> Pixels:
    """Read an image file as upright RGB uint8 (H, W, 3).

    The result looks as the file does in a viewer; deeper data are scaled to keep their contrast.
    Of several pages, this reads the first.
    """
    return as_rgb(decode_image(path).image)


def decode_image(file: PathLike | bytes, reduction: Reduction | None = None, name: str = "") -> Decoded:
    """Decode a file or its bytes to gray or RGB. A JPEG shrinks by 2, 4 or 8, as `reduction` allows."""
    with _opened(file, name) as (picture, stream):
        if picture.format not in ("JPEG", "MPO") or picture.mode not in ("RGB", "L"):
            return Decoded(_decode(picture, stream))
        shape = _upright_shape(picture)
        pixels = _decode_jpeg(picture, stream, min(reduction(shape), *shape) if reduction else 1)
    if pixels.shape[:2] == shape:
        return Decoded(pixels)
    return Decoded(pixels, shape, lambda: decode_image(file, None, name).image)


def stored_values(file: PathLike | bytes, name: str = "") -> Array:
    """The numbers as they are stored, for images that hold measurements such as depth."""
    with _opened(file, name) as (picture, _):
        return np.asarray(picture)


def decode_pages(path: PathLike, start: int = 0, name: str = "") -> Iterator[Pixels]:
    """Decode each page of a TIFF, or frame of an animation, from number `start` on."""
    with _opened(path, name) as (picture, stream):
        for number, _ in enumerate(_turn_pages(picture)):
            if number >= start:
                yield _decode(picture, stream)


def count_pages(path: PathLike, name: str = "") -> int:
    """How many images `decode_pages` gives."""
    with _opened(path, name) as (picture, _):
        if picture.format == "TIFF":
            return sum(1 for _ in _turn_pages(picture))
        return 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)


def image_shape(path: PathLike) -> Shape:
    """Height and width of the upright image, from the file's header."""
    return image_header(path)[0]


def image_header(file: PathLike | bytes, name: str = "") -> tuple[Shape, Turn]:
    """The upright shape, and the turn that makes the stored pixels upright."""
    with _opened(file, name) as (picture, _):
        return _upright_shape(picture), exif_turn(picture)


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
    except InputError as error:
        raise FileError(f"{name}: {error}") from error
    except (*_DAMAGE, ArithmeticError, Image.DecompressionBombError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise FileError(f"{name}: cannot read the image ({error.strerror}). Check the path.") from error
        raise FileError(
            f"{name}: the image is damaged, or of a kind that cannot be read ({error}). "
            "Copy it again, or save it as PNG."
        ) from error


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
    is_gray = picture.mode == "L"
    stream.seek(0)
    try:
        pixels = simplejpeg.decode_jpeg(
            stream.read(), "GRAY" if is_gray else "RGB", min_height=height, min_width=width, min_factor=factor
        )
    except ValueError:  # Pillow tells cameras' harmless flaws from a file that was cut off
        return _decode(picture, stream)
    return upright(pixels[..., 0] if is_gray else pixels, exif_turn(picture))


def _decode(picture: ImageFile.ImageFile, stream: IO[bytes]) -> Pixels:
    check_pixel_count(picture.height, picture.width)
    codec, _, offset, layout = picture.tile[0] if picture.tile else ("", None, 0, "")
    if codec == "ppm" and layout == ("RGB", 65535):  # Pillow would round it to 8 bits, in a Python loop
        stream.seek(offset)
        values = np.frombuffer(stream.read(6 * picture.width * picture.height), ">u2")
        return as_bytes(values.astype(np.uint16).reshape(picture.height, picture.width, 3))
    tags = getattr(picture, "tag_v2", {})
    if codec == "raw" and picture.mode[:3] == "RGB" and tags.get(_PLANES) == 2 and tags[_BITS][0] > 8:
        raise InputError("its 16-bit colors lie in separate planes. Save it interleaved or compressed.")
    with _pillow_limit_lifted(picture):
        pixels = upright_pixels(picture)
        if _DEEP_COLOR.search(str(layout)) and picture.tell() == 0 and np.ptp(pixels) < 64:
            return as_bytes(pixels.astype(np.uint16) << 8 | _low_bytes(stream))
    return pixels


def _low_bytes(stream: IO[bytes]) -> Pixels:
    """Pillow keeps only the high bytes of 16-bit color. Told the other byte order, it gives the rest."""

    def swapped(raw_mode: str) -> str:
        return re.sub(";16[BLN]", ";16L" if raw_mode.endswith("B") else ";16B", raw_mode)

    stream.seek(0)
    picture = _identify(stream)
    picture.tile = [
        tile._replace(args=swapped(args) if isinstance(args, str) else (swapped(args[0]), *args[1:]))
        for tile in picture.tile
        if (args := tile.args)
    ]
    return upright_pixels(picture)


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
            if not getattr(picture, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _OVERVIEW_OR_MASK:
                yield
