"""The options for reading and rendering a scan, declared once for the API and the command line.

Imports nothing slow, since every command's help lists them.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from vocus.errors import InputError

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
VIEWS = ("panorama", "perspective")

# Each letter as right, down and forward: the axes of a picture.
DIRECTIONS = {
    "r": (1, 0, 0),
    "l": (-1, 0, 0),
    "d": (0, 1, 0),
    "u": (0, -1, 0),
    "f": (0, 0, 1),
    "b": (0, 0, -1),
}

_LENGTHS = {"origin": 3, "camera": 4, "span": 2, "elevation": 2}
_POSITIVE = ("resolution", "fov", "max_range")


@dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """How to read and render a scan. `None` means the format's default.

    Each field is also a keyword of `read_scan` and `Scan`, and a command-line option whose help is
    the text below. Lists may be given as comma-separated text.

    Parameters
    ----------
    axes
        Where x, y and z point: flu is forward, left, up; rdf is right, down, forward; b is back.
    unit
        m, cm, mm, ft, in, or the meters in one unit.
    origin
        The scanner's position X,Y,Z in the file's coordinates.
    fields
        Unusual names of the fields x, y, z and reflectance, as in reflectance=signal,x=east.
    columns
        The columns of a .bin or text file, as in x,y,z,_,intensity.
    station
        Which scan of an E57 file to read, from 0.
    min_range
        Leave out points nearer than this many meters.
    max_range
        Leave out points farther than this many meters.
    view
        panorama (the default) or perspective.
    resolution
        Degrees per pixel. By default it follows the scan's density.
    heading
        The picture's middle, in degrees left of forward.
    fov
        The picture's width in degrees.
    span
        NEAR,FAR: the meters that are white and black in the range picture.
    modes
        Use only these of range,reflectance,color.
    depth
        Images with one channel are depth images. The next four options imply it.
    camera
        FX,FY,CX,CY of a depth image, in pixels.
    elevation
        TOP,BOTTOM of a panoramic range image, in degrees above the horizon.
    color
        The color image of a depth image, or a folder with one of the same name.
    reflectance
        The reflectance image of a range image, or a folder with one of the same name.
    min_points
        3D boxes with fewer points are neither object nor background.
    ignore_labels
        Classes of 3D boxes that are neither object nor background, as in Van,Truck.
    """

    axes: str | None = None
    unit: str | float | None = None
    origin: tuple[float, ...] | None = None
    fields: Mapping[str, str] | None = None
    columns: tuple[str, ...] | None = None
    station: int | None = None
    min_range: float | None = None
    max_range: float | None = None
    view: str | None = None
    resolution: float | None = None
    heading: float | None = None
    fov: float | None = None
    span: tuple[float, ...] | None = None
    modes: tuple[str, ...] | None = None
    depth: bool = False
    camera: tuple[float, ...] | None = None
    elevation: tuple[float, ...] | None = None
    color: str | None = None
    reflectance: str | None = None
    min_points: int = 50
    ignore_labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None:
                vars(self)[name] = _normalized(name, value)
        self._check_choices()
        self._check_numbers()

    @property
    def meters_per_unit(self) -> float:
        """The unit as a number."""
        return UNITS[self.unit] if isinstance(self.unit, str) else self.unit or 1.0

    @property
    def implies_depth(self) -> bool:
        """Whether these options say that images hold distances."""
        return bool(self.depth or self.camera or self.elevation or self.color or self.reflectance)

    def with_defaults(self, **defaults: Any) -> ScanOptions:
        """Fill in the options that were not given."""
        return replace(self, **{name: value for name, value in defaults.items() if vars(self)[name] is None})

    def _check_choices(self) -> None:
        if self.axes is not None:
            letters = self.axes.translate(str.maketrans("lub", "rdf"))
            rule = "three letters for where x, y and z point: one each of f or b, l or r, u or d, as in flu"
            self._require("axes", sorted(letters) == ["d", "f", "r"], rule)
        known = self.unit in UNITS if isinstance(self.unit, str) else (self.unit or 0) > 0
        self._require("unit", known, f"{', '.join(UNITS)} or the meters in one unit")
        self._require("view", self.view in VIEWS, " or ".join(VIEWS))
        self._require("modes", bool(self.modes), "one mode or more")
        roles = {"x", "y", "z", "reflectance"}
        self._require("fields", set(self.fields or ()) <= roles, "names for x, y, z or reflectance")

    def _check_numbers(self) -> None:
        for name in _POSITIVE:
            self._require(name, (vars(self)[name] or 0) > 0, "more than 0")
        self._require("min_range", (self.min_range or 0) >= 0, "0 or more")
        widest = 170 if self.view == "perspective" else 360
        self._require("fov", (self.fov or 0) <= widest, f"at most {widest} degrees for this view")
        self._require("span", not self.span or 0 < self.span[0] < self.span[1], "near and far, in meters")
        self._require("camera", not self.camera or min(self.camera[:2]) > 0, "fx, fy, cx, cy with fx, fy > 0")
        top, bottom = self.elevation or (1, 0)
        self._require("elevation", -90 <= bottom < top <= 90, "top and bottom, from 90 to -90 degrees")

    def _require(self, name: str, holds: bool, rule: str) -> None:
        if vars(self)[name] is not None and not holds:
            raise InputError(f"{option(name)} must be {rule}, not {vars(self)[name]!r}.")


def merged(options: ScanOptions | None, overrides: Mapping[str, Any]) -> ScanOptions:
    """Join options given as one value and as keywords."""
    if not isinstance(options, ScanOptions | None):
        raise InputError(f"options must be a vocus.ScanOptions, not {options!r}. Or pass them as keywords.")
    if not overrides:
        return options or _DEFAULTS
    names = [field.name for field in fields(ScanOptions)]
    if unknown := sorted(set(overrides) - set(names)):
        raise InputError(f"a scan has no option {unknown[0]}. It has: {', '.join(names)}.")
    return replace(options or _DEFAULTS, **overrides)


def option(name: str) -> str:
    """An option's name for messages, which reach both programs and the command line."""
    return f"{name} (--{name.replace('_', '-')})"


def _normalized(name: str, value: Any) -> Any:
    """Accept lists, arrays, paths and comma-separated text for what is stored as tuples and strings."""
    try:
        if name in _LENGTHS:
            if name == "camera" and getattr(value, "shape", None) == (3, 3):  # a calibration's matrix
                value = (value[0, 0], value[1, 1], value[0, 2], value[1, 2])
            numbers = tuple(_finite(part) for part in _parts(value))
            if len(numbers) != _LENGTHS[name]:
                raise ValueError(f"it needs {_LENGTHS[name]} numbers")
            return numbers
        if name == "modes":
            return tuple(str(part).lower() for part in _parts(value))
        if name in ("columns", "ignore_labels"):
            return tuple(str(part) for part in _parts(value))
        if name == "fields":
            return dict(part.split("=") for part in _parts(value)) if isinstance(value, str) else dict(value)
        if name in ("axes", "view") or (name == "unit" and str(value).isalpha()):
            return str(value).lower()
        if name in (*_POSITIVE, "unit", "min_range", "heading"):
            return _finite(value)
        return str(value) if name in ("color", "reflectance") else value
    except (TypeError, ValueError) as error:
        raise InputError(f"{option(name)} cannot be {value!r}: {error}.") from error


def _parts(value: Any) -> list[Any]:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else list(value)


def _finite(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError("it must be finite")
    return number


_DEFAULTS = ScanOptions()
