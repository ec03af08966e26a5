"""Find coordinates, reflectance and color among the named fields of a cloud."""

from collections.abc import Mapping

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from vocus.errors import InputError
from vocus.kernels.arrays import Array, Pixels
from vocus.laser.options import option

# In order of preference, and in lower case.
_NAMES = {
    "x": ("x",),
    "y": ("y",),
    "z": ("z",),
    "reflectance": (
        "reflectance",
        "reflectivity",
        "intensity",
        "intensities",
        "scalar_intensity",
        "scalar_reflectance",
        "remission",
        "signal",
        "i",
    ),
}
_COLOR_NAMES = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))
_PACKED_COLOR_NAMES = ("rgb", "rgba")


def split_fields(
    fields: Array | Mapping[str, Array], names: Mapping[str, str] | None
) -> tuple[Array, Array | None, Array | None]:
    """Points (..., 3), reflectance (...) and color (..., 3). A field of one value throughout is unused."""
    known = (
        list(fields)
        if isinstance(fields, Mapping)
        else list(getattr(fields, "dtype", np.dtype(int)).names or ())
    )
    columns = {name.lower(): np.asarray(fields[name]) for name in known}

    def find(role: str) -> list[Array]:
        named = names.get(role) if names else None
        found = [columns[name] for name in ([named.lower()] if named else _NAMES[role]) if name in columns]
        if not found and (named or role != "reflectance"):
            raise InputError(
                f"the points have no field {named or role!r}, only: {', '.join(known) or 'none'}. "
                f"Name the one to use with {option('fields')}, as in {role}=NAME."
            )
        return found

    axes = [find(axis)[0] for axis in "xyz"]
    if isinstance(fields, np.ndarray) and not names and {"x", "y", "z"} <= set(known):
        points = structured_to_unstructured(fields[["x", "y", "z"]])  # a view, where the layout allows
    else:
        points = np.stack(axes, -1)
    reflectance = next((values for values in find("reflectance") if _varies(values)), None)
    color = _color(columns)
    if color is not None and not any(_varies(color[..., channel]) for channel in range(3)):
        color = None
    return points, reflectance, color


def color_bytes(color: Array) -> Pixels:
    """Colors from 0 to 1, to 255 or to 65535, as uint8."""
    if color.dtype == np.uint8:
        return color
    finite = np.nan_to_num(color, posinf=0) if color.dtype.kind == "f" else color
    top = finite.max(initial=0)
    scale = 1 / 257 if top > 255 else 255 if top <= 1 and color.dtype.kind == "f" else 1
    return np.asarray((finite * np.float32(scale) + np.float32(0.5)).clip(0, 255), np.uint8)


def _color(columns: Mapping[str, Array]) -> Array | None:
    for names in _COLOR_NAMES:
        if set(names) <= set(columns):
            return np.stack([columns[name] for name in names], -1)
    for name in _PACKED_COLOR_NAMES:
        if name in columns and columns[name].itemsize == 4:
            bits = columns[name].astype(columns[name].dtype.newbyteorder("=")).view(np.uint32)
            return np.stack([(bits >> shift).astype(np.uint8) for shift in (16, 8, 0)], -1)
    return None


def _varies(values: Array) -> bool:
    return values.size > 0 and bool(np.fmin.reduce(values, None) < np.fmax.reduce(values, None))
