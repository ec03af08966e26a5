"""Find the camera of a scan that is a picture already: a depth image, a range image or an organized cloud.

For images it follows from the options. For a cloud, a pinhole model is fitted by least squares.
"""

import math
from dataclasses import replace

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array
from vocus.laser.framing import sample_indices
from vocus.laser.options import ScanOptions, option
from vocus.laser.projection import Camera

_LEAST_POINTS = 16
_PIXEL_TOLERANCE = 1.0


def image_camera(shape: tuple[int, int], options: ScanOptions) -> tuple[Camera, bool]:
    """The camera that took an image, with points in meters, and whether the options determine it."""
    for name in ("resolution", "heading"):
        if vars(options)[name] is not None:
            raise InputError(f"{option(name)} is for points: a depth image keeps its pixels. Leave it out.")
    height, width = shape
    panorama = options.elevation is not None or options.view == "panorama"
    scanner = Camera.at_scanner(replace(options.with_defaults(axes="flu" if panorama else "rdf"), unit="m"))
    focal, center = (float(width), float(width)), (width / 2, height / 2)
    if options.elevation:
        top, bottom = (math.radians(degrees) for degrees in options.elevation)
        focal = (width / math.radians(options.fov or 360), height / (top - bottom))
        center = (width / 2, top * focal[1])
    elif options.camera:
        fx, fy, cx, cy = options.camera
        focal, center = (fx, fy), (cx + 0.5, cy + 0.5)  # calibrations count from the first pixel's middle
    elif options.fov and not panorama:
        if options.fov >= 180:
            raise InputError(
                f"an image {options.fov:g} degrees wide is a panorama. Set {option('elevation')}."
            )
        length = width / 2 / math.tan(math.radians(options.fov / 2))
        focal = (length, length)
    known = bool(options.elevation if panorama else options.camera or options.fov)
    return replace(scanner, perspective=not panorama, focal=focal, center=center, shape=shape), known


def fit_pinhole(points: Array) -> tuple[float, float, float, float] | None:
    """fx, fy, cx and cy if these (H, W, 3) points come from a depth camera: x right, y down, z forward."""
    rows, columns = np.divmod(sample_indices(points.shape[0] * points.shape[1]), points.shape[1])
    sample = points[rows, columns].astype(np.float64)
    valid = np.isfinite(sample).all(1) & sample.any(1)
    sample, rows, columns = sample[valid], rows[valid], columns[valid]
    if len(sample) < _LEAST_POINTS or (sample[:, 2] <= 0).any():
        return None
    fitted = []
    for tangents, pixels in ((sample[:, 0] / sample[:, 2], columns), (sample[:, 1] / sample[:, 2], rows)):
        terms = np.stack([tangents, np.ones_like(tangents)], 1)
        line = np.linalg.lstsq(terms, pixels, rcond=None)[0]
        if line[0] < 1 or abs(terms @ line - pixels).max() > _PIXEL_TOLERANCE:
            return None
        fitted.append(line.tolist())
    (fx, cx), (fy, cy) = fitted
    return fx, fy, cx, cy
