"""Depth and range images, with the color and reflectance images that belong to them."""

from pathlib import Path

import numpy as np

from vocus.errors import InputError
from vocus.io.images import IMAGE_SUFFIXES, read_image, stored_values
from vocus.kernels.arrays import Array
from vocus.laser.options import ScanOptions, option
from vocus.laser.scan import Scan, check_count


def read_depth(path: Path, options: ScanOptions) -> Scan:
    """An image whose one channel holds distances."""
    values = _read_channel(path)
    if values is None:
        raise InputError(
            "this is a color picture, not a depth image with one channel. "
            f"Name the depth image as the scan, and this one with {option('color')}."
        )
    return _with_companions(values, path, options)


def read_array(path: Path, options: ScanOptions) -> Scan:
    """A NumPy file of points, of named fields or of a depth image."""
    stored = np.load(path, mmap_mode="r", allow_pickle=False)
    is_image = stored.ndim == 2 and stored.shape[1] > 16 and not stored.dtype.names
    check_count(stored.size if is_image or stored.dtype.names else int(np.prod(stored.shape[:-1])))
    if is_image and len(stored) <= 5:
        raise InputError(f"its shape {stored.shape} seems to hold points as columns. Save its transpose.")
    values = np.array(stored)
    if is_image:
        return _with_companions(values, path, options)
    if options.columns and len(options.columns) == values.shape[-1]:
        return Scan.from_fields(dict(zip(options.columns, np.moveaxis(values, -1, 0), strict=True)), options)
    return Scan.from_fields(values, options) if values.dtype.names else Scan(values, options=options)


def _with_companions(distances: Array, path: Path, options: ScanOptions) -> Scan:
    color = read_image(_companion(path, options.color, "color")) if options.color else None
    reflectance = None
    if options.reflectance:
        file = _companion(path, options.reflectance, "reflectance")
        reflectance = _read_channel(file)
        reflectance = read_image(file).mean(2) if reflectance is None else reflectance
    return Scan.from_depth(distances, color, options, reflectance=reflectance)


def _companion(depth: Path, given: str, name: str) -> Path:
    """The given file, or the image with the depth image's name in the given folder."""
    if not Path(given).is_dir():
        return Path(given)
    suffixes = [depth.suffix, *sorted(IMAGE_SUFFIXES), *sorted(map(str.upper, IMAGE_SUFFIXES))]
    for file in (Path(given, depth.stem + suffix) for suffix in suffixes):
        if file.is_file() and not file.samefile(depth):
            return file
    raise InputError(f"{given} has no other image named {depth.stem}. Name the file with {option(name)}.")


def _read_channel(path: Path) -> Array | None:
    """A gray image's values at their full depth, or None for a color image."""
    values = stored_values(path)
    return values if values.ndim == 2 else None
