"""A laser scan or depth image, which is accepted wherever an image is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vocus.core.regions import Regions
from vocus.errors import InputError
from vocus.imaging.pixels import as_pixels
from vocus.kernels.arrays import Array, Pixels
from vocus.laser.calibration import fit_pinhole, image_camera
from vocus.laser.fields import color_bytes, split_fields
from vocus.laser.locating import Locations, locate
from vocus.laser.options import ScanOptions, merged, option
from vocus.laser.plausibility import check_depths
from vocus.laser.rendering import Rendering, render_image, render_points

MAX_POINTS = 200_000_000

# Options under which a depth image cannot keep its pixels.
_REFRAMING = frozenset({"origin", "axes", "view", "resolution", "heading"})


class Scan:
    """Points as one scanner saw them, with optional reflectance and color.

    `points` is (n, 3) as x y z, or (n, 4) or (n, 5) with reflectance in the fourth column. Rows of
    NaN or at the scanner are missing returns. `reflectance` is (n,) on any scale, and `color` is
    (n, 3) RGB. Float arrays are not copied, so leave them unchanged while the scan is in use.
    Keywords are those of `ScanOptions`; the default is meters with x forward, y left and z up.
    """

    points: Array
    reflectance: Array | None
    color: Pixels | None
    options: ScanOptions

    def __init__(
        self,
        points: ArrayLike,
        reflectance: ArrayLike | None = None,
        color: ArrayLike | None = None,
        options: ScanOptions | None = None,
        **overrides: Any,
    ) -> None:
        table = _numbers("points", points)
        if table.ndim not in (2, 3) or table.shape[-1] not in (3, 4, 5):
            raise InputError(
                f"points must have shape (n, 3), or (n, 4) with reflectance, not {table.shape}. "
                "Pass other columns as reflectance= and color=, and a depth image to Scan.from_depth."
            )
        shape = table.shape[:-1]
        check_count(math.prod(shape))
        if reflectance is None and table.shape[-1] > 3:
            reflectance = table[..., 3]
        if table.dtype not in (np.float32, np.float64):
            table = table.astype(np.float64)
        self.points = table.reshape(-1, table.shape[-1])[:, :3]
        self.reflectance = (
            None if reflectance is None else _numbers("reflectance", reflectance, shape).reshape(-1)
        )
        self.color = (
            None if color is None else color_bytes(_numbers("color", color, (*shape, 3))).reshape(-1, 3)
        )
        self.options = merged(options, overrides)

    @staticmethod
    def from_fields(
        data: Array | Mapping[str, Array], options: ScanOptions | None = None, **overrides: Any
    ) -> Scan:
        """Take a structured array, or arrays by name, as PCD, PLY and ROS have them.

        Fields are (n,) or (height, width). A depth camera's organized cloud keeps its pixels.
        """
        options = merged(options, overrides)
        points, reflectance, color = split_fields(data, options.fields)
        pinhole = fit_pinhole(points) if points.ndim == 3 else None
        if pinhole is None:
            return Scan(points, reflectance, color, options)
        options = options.with_defaults(axes="rdf", origin=(0, 0, 0))
        reframed = options.view or options.resolution or options.fov or options.heading is not None
        if reframed or options.axes != "rdf" or any(options.origin or ()) or options.meters_per_unit != 1:
            return Scan(points, reflectance, color, options)
        pixels = None if color is None else color_bytes(color)
        return DepthScan(points[..., 2], pixels, reflectance, replace(options, camera=pinhole))

    @staticmethod
    def from_depth(
        depth: ArrayLike,
        color: Any = None,
        options: ScanOptions | None = None,
        *,
        reflectance: ArrayLike | None = None,
        **overrides: Any,
    ) -> Scan:
        """Take an (H, W) depth or range image, with aligned color or reflectance images.

        Integers are millimeters and floats are meters, unless `unit` is given; 0 and NaN are missing.
        Positions need `camera=(fx, fy, cx, cy)` or `fov`, and for a panoramic range image
        `elevation=(top, bottom)`.
        """
        return DepthScan(depth, color, reflectance, merged(options, overrides))

    @property
    def has_geometry(self) -> bool:
        """Whether `locate` works. It does not for a depth image whose camera is unknown."""
        return True

    def to_scene(self) -> Rendering:
        """The scan's pictures, rendered on first use."""
        return self._scene

    def with_options(self, **overrides: Any) -> Scan:
        """The same points under other options, such as another `origin` or `view`."""
        return Scan(self.points, self.reflectance, self.color, self.options, **overrides)

    def locate(self, regions: Regions | ArrayLike) -> Locations:
        """The position, distance and points of each focus, detection or x1 y1 x2 y2 box."""
        given = regions if isinstance(regions, Regions) else Regions(regions)
        return locate(self.points, self.to_scene().camera, given)

    def project(self, points: ArrayLike) -> Array:
        """(n, 2): the x y pixel position of (n, 3) points, or NaN where the picture does not show them."""
        camera = self.to_scene().camera
        table = np.atleast_2d(_numbers("points", points)).astype(np.float64)
        if table.ndim != 2 or table.shape[1] != 3:
            raise InputError(f"points must have shape (n, 3), not {table.shape}.")
        projected = camera.project(table)
        return np.where(camera.sees(projected), projected[:2].astype(np.float64), np.nan).T

    def __repr__(self) -> str:
        return f"Scan({len(self.points)} points)"

    def _repr_png_(self) -> bytes:
        return self.to_scene()._repr_png_()

    @cached_property
    def _scene(self) -> Rendering:
        return render_points(self.points, self.reflectance, self.color, self.options)


class DepthScan(Scan):
    """A scan that is a picture already. Its points are in meters, one for each pixel, row by row."""

    def __init__(
        self, depth: ArrayLike, color: Any, reflectance: ArrayLike | None, options: ScanOptions
    ) -> None:
        image = _numbers("depth", depth)
        image = image[..., 0] if image.shape[2:] == (1,) else image
        if image.ndim != 2 or not image.size:
            raise InputError(f"a depth image must have shape (H, W), not {image.shape}.")
        if image.itemsize == 1 and options.unit is None:
            raise InputError(
                f"an 8-bit image holds no millimeters. If its values are distances, set {option('unit')}. "
                'For a finished picture, use Scene({"range": picture}).'
            )
        shape = (image.shape[0], image.shape[1])
        self._camera, self._calibrated = image_camera(shape, options)
        unit = options.with_defaults(unit="m" if image.dtype.kind == "f" else "mm").meters_per_unit
        self._stored = image
        self._distance = np.multiply(image, np.float32(unit), dtype=np.float32)
        if image.dtype == np.uint16:
            self._distance[image == 65535] = 0  # what some cameras write for "too far"
        check_depths(self._distance, options)
        self._picture = None if color is None else as_pixels(color)
        if self._picture is not None and self._picture.shape[:2] != shape:
            raise InputError(
                f"the color image is {self._picture.shape[1]}×{self._picture.shape[0]}, but the depth "
                f"image is {shape[1]}×{shape[0]}. Use the camera's depth that is aligned to color."
            )
        self.reflectance = (
            None if reflectance is None else _numbers("reflectance", reflectance, shape).ravel()
        )
        self.options = options

    @property
    def has_geometry(self) -> bool:
        return self._calibrated

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        if not self._calibrated:
            raise InputError(
                f"positions in a depth image need its geometry. Set {option('camera')} to fx,fy,cx,cy or "
                f"{option('fov')} to its width in degrees, or {option('elevation')} for a panorama."
            )
        height, width = self._distance.shape
        distance = np.where((self._distance > 0) & (self._distance < np.inf), self._distance, np.nan)
        grid = self._camera.unproject(np.arange(width) + 0.5, np.arange(height)[:, None] + 0.5, distance)
        return grid.reshape(-1, 3)

    @cached_property
    def color(self) -> Pixels | None:  # type: ignore[override]
        if self._picture is None:
            return None
        return np.broadcast_to(np.atleast_3d(self._picture), (*self._distance.shape, 3)).reshape(-1, 3)

    def with_options(self, **overrides: Any) -> Scan:
        """The same image under other options. Those that need another picture render its points."""
        if _REFRAMING.isdisjoint(overrides):
            reflectance = None if self.reflectance is None else self.reflectance.reshape(self._stored.shape)
            return DepthScan(self._stored, self._picture, reflectance, merged(self.options, overrides))
        usual = {"axes": "rdf", "view": "perspective"} if self._camera.perspective else {"axes": "flu"}
        options = replace(self.options.with_defaults(origin=(0, 0, 0), **usual), unit="m")
        return Scan(self.points, self.reflectance, self.color, options, **overrides)

    def __repr__(self) -> str:
        return f"Scan({self._distance.shape[1]}×{self._distance.shape[0]} depth image)"

    @cached_property
    def _scene(self) -> Rendering:
        return render_image(
            self._distance, self.reflectance, self._picture, self._camera, self.options, self._calibrated
        )


def check_count(count: int) -> None:
    """Refuse a scan past the limit, before memory is spent on it."""
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are past the limit of {MAX_POINTS:,}. Thin the scan or split it.")


def _numbers(name: str, values: ArrayLike, shape: tuple[int, ...] | None = None) -> Array:
    """An array that kernels can read, without a copy where possible."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} must be an array of numbers ({error}).") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"{name} must be numbers, not {array.dtype}. Scan.from_fields takes named fields.")
    if shape is not None and array.shape != shape:
        raise InputError(f"{name} must have shape {shape}, one entry for each point, not {array.shape}.")
    odd_float = array.dtype.kind == "f" and array.itemsize not in (4, 8)
    usable = np.float64 if odd_float else array.dtype.newbyteorder("=")
    view = np.require(array, usable, ["ALIGNED"]).view()
    view.flags.writeable = False
    return view
