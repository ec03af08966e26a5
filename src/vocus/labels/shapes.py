"""The upright bounding boxes of the shapes that labelling tools draw."""

import math
from collections.abc import Iterable
from typing import Any

from vocus.labels.parsing import number
from vocus.labels.records import Corners


def corner_and_size(x: Any, y: Any, width: Any, height: Any) -> Corners:
    """A box from its top left corner."""
    left, top = number(x), number(y)
    return left, top, left + number(width), top + number(height)


def around(x: Any, y: Any, half_width: float, half_height: float) -> Corners:
    """A box from its center."""
    return number(x) - half_width, number(y) - half_height, number(x) + half_width, number(y) + half_height


def ellipse_bounds(x: Any, y: Any, radius_x: Any, radius_y: Any, radians: float) -> Corners:
    """The box around a turned ellipse."""
    a, b, cos, sin = number(radius_x), number(radius_y), math.cos(radians), math.sin(radians)
    return around(x, y, math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos))


def bounds(coordinates: Iterable[Any]) -> Corners:
    """The box around points given as x, y, x, y and so on."""
    values = [number(value) for value in coordinates]
    if not values or len(values) % 2:
        raise ValueError(f"a shape has {len(values)} coordinates, which are not pairs of x and y")
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def turned_bounds(box: Corners, degrees: Any, pivot: tuple[float, float] | None = None) -> Corners:
    """The box around a rectangle that is turned clockwise about `pivot`, by default its center."""
    if not (angle := math.radians(number(degrees or 0))):
        return box
    left, top, right, bottom = box
    origin = complex(*pivot) if pivot else complex(left + right, top + bottom) / 2
    turn = complex(math.cos(angle), math.sin(angle))
    corners = [origin + (complex(x, y) - origin) * turn for x in (left, right) for y in (top, bottom)]
    return bounds(value for corner in corners for value in (corner.real, corner.imag))
