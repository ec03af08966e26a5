"""Checks of numeric arguments, whose errors name the argument and its limits."""

from numbers import Integral, Real
from typing import Any

from vocus.errors import InputError


def number(name: str, value: Any, least: float, most: float) -> float:
    """`value` as a float, if it lies from `least` to `most`."""
    if not isinstance(value, Real) or isinstance(value, bool) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}.")
    return float(value)


def whole_number(name: str, value: Any, least: int, most: int | None = None) -> int:
    """`value` as an int, if it lies from `least` to `most`."""
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        limits = f", {least} or more" if most is None else f" from {least} to {most}"
        raise InputError(f"{name} must be a whole number{limits}, not {value!r}.")
    return int(value)
