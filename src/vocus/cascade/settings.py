"""The options of a cascade's scan, such as the step between scales, with their checks."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

from vocus.errors import InputError, number, whole_number

SizeLike = float | tuple[float, float]  # one number stands for both width and height

_LARGEST = 2**30


@dataclass(frozen=True)
class ScanSettings:
    """The options of `Cascade.detect`, checked. Sizes are (width, height), and None sets no limit."""

    scale_factor: float = 1.1
    min_neighbors: int = 3
    min_size: tuple[int, int] | None = None
    max_size: tuple[int, int] | None = None
    stages: int | None = None

    def __post_init__(self) -> None:
        least, most = _size("min_size", self.min_size), _size("max_size", self.max_size)
        most = most if most and min(most) > 0 else None  # OpenCV's way to say "no limit"
        if least and most and (least[0] > most[0] or least[1] > most[1]):
            raise InputError(f"min_size {least} must not be larger than max_size {most}.")
        vars(self).update(
            scale_factor=number("scale_factor", self.scale_factor, 1.001, 1000),
            min_neighbors=whole_number("min_neighbors", self.min_neighbors, 0, _LARGEST),
            min_size=least,
            max_size=most,
            stages=None if self.stages is None else whole_number("stages", self.stages, 1, _LARGEST),
        )


def pair(name: str, value: Any) -> tuple[Any, Any]:
    """The width and height in `value`."""
    try:
        width, height = value
    except (TypeError, ValueError):
        raise InputError(f"{name} must be (width, height) in pixels, not {value!r}.") from None
    return width, height


def _size(name: str, value: Any) -> tuple[int, int] | None:
    if value is None:
        return None
    width, height = (value, value) if isinstance(value, Real) else pair(name, value)
    return round(number(name, width, 0, _LARGEST)), round(number(name, height, 0, _LARGEST))
