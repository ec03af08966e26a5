"""Tells rasters from photos by a TIFF's tags, without GDAL.

A raster is a TIFF of one page that has a place on a map, bands that no photo has, or too many pixels
to be read whole.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import islice
from typing import IO, Any, NamedTuple

from PIL.TiffImagePlugin import ImageFileDirectory_v2

from vocus.core.files import PathLike
from vocus.imaging.pixels import MAX_PIXELS

SUBFILE_TYPE, OVERVIEW_OR_MASK = 254, 0b101  # a tag, and two of its bits

_WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES, _PLANES, _EXTRA = 256, 257, 258, 262, 277, 284, 338
_GEO_TAGS = (33550, 33922, 34264, 34735)
_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WORLD_FILES = (".tfw", ".TFW", ".tifw", ".wld")
_MOST_DIRECTORIES = 64  # overviews and their masks
_DAMAGE = (OSError, SyntaxError, ValueError, LookupError, TypeError, OverflowError, struct.error)


class RasterTags(NamedTuple):
    """A raster's (height, width), and whether Pillow could take one of its bands for transparency."""

    shape: tuple[int, int]
    has_extra_bands: bool


def raster_shape(file: PathLike | bytes) -> tuple[int, int] | None:
    """The (height, width) of a file that is read as a raster, which takes the geo extra. Else None."""
    tags = raster_tags(file)
    return tags.shape if tags and _has_rasterio() else None


def band_count(file: PathLike) -> int | None:
    """The number of bands in a TIFF of one page, whether raster or photo. Else None."""
    with suppress(*_DAMAGE):
        if (tags := _only_page(file)) is not None:
            return int(tags.get(_SAMPLES, 1))
    return None


def raster_tags(file: PathLike | bytes) -> RasterTags | None:
    """None for a photo, a stack of pages, and whatever is not a sound TIFF file."""
    if isinstance(file, bytes) or (tags := _only_page(file)) is None:
        return None
    with suppress(*_DAMAGE):
        shape, samples = (int(tags[_HEIGHT]), int(tags[_WIDTH])), tags.get(_SAMPLES, 1)
        if _is_on_a_map(tags, file) or not _is_photo(tags) or shape[0] * shape[1] > MAX_PIXELS:
            return RasterTags(shape, samples not in (1, 3) or (samples == 3 and _EXTRA in tags))
    return None


def _only_page(file: PathLike) -> Any:
    if os.path.isfile(file):  # a pipe can be read only once
        with suppress(*_DAMAGE), open(file, "rb") as stream:
            directories = islice(_directories(stream), _MOST_DIRECTORIES)
            tags = next(directories, None)
            if all(one.get(SUBFILE_TYPE, 0) & OVERVIEW_OR_MASK for one in directories):
                return tags
    return None


def _directories(stream: IO[bytes]) -> Iterator[Any]:
    start = stream.read(16)
    if start[:4] not in _STARTS:
        return
    header = start if start[2] == ord("+") else start[:8]  # BigTIFF's is longer
    place = ImageFileDirectory_v2(header).next
    while place and place < os.fstat(stream.fileno()).st_size:
        tags = ImageFileDirectory_v2(header)
        stream.seek(place)
        tags.load(stream)
        yield tags
        place = tags.next


def _is_on_a_map(tags: Any, path: PathLike) -> bool:
    stem = os.path.splitext(path)[0]
    return any(tag in tags for tag in _GEO_TAGS) or any(os.path.isfile(stem + end) for end in _WORLD_FILES)


def _is_photo(tags: Any) -> bool:
    """Whether it is gray or color, with or without alpha, in a layout that Pillow reads."""
    samples, bits = tags.get(_SAMPLES, 1), tags.get(_BITS, (1,))[0]
    if samples == 1:
        return bool(bits <= 32)
    if tags.get(_PHOTOMETRIC) in (0, 1):  # gray, as GDAL calls all but 8-bit color
        return bool(samples == 2 and bits == 8 and tags.get(_EXTRA) != (0,))
    return bool(bits <= 8 or (bits == 16 and tags.get(_PLANES) != 2))


@cache
def _has_rasterio() -> bool:
    return find_spec("rasterio") is not None
