"""Errors that name the file or argument, the cause and the remedy, and the checks of numeric arguments."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any


class VocusError(Exception):
    """The root of every error that vocus raises on purpose."""


class InputError(VocusError, ValueError):
    """An argument has a value, shape or type that cannot be used."""


class FileError(VocusError):
    """A file is missing, damaged, ambiguous, too large or not writable."""


class ClassifierError(VocusError):
    """A classifier raised, or returned something malformed."""


class MissingExtraError(VocusError, ImportError):
    """A feature needs packages that are not installed."""


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import in the block into a message with the install command."""
    try:
        yield
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra ({error}). "
            f'Install it from the vocus folder with: pip install ".[{extra}]"'
        ) from error


@contextmanager
def naming_file(name: object) -> Iterator[None]:
    """Turn an InputError in the block into a FileError, since the value at fault came from this file."""
    try:
        yield
    except InputError as error:
        raise FileError(f"{name}: {error}") from error


@contextmanager
def file_access(name: object, action: str, remedy: str = "") -> Iterator[None]:
    """Turn the system's refusal in the block into "NAME: cannot ACTION (its cause). REMEDY"."""
    try:
        yield
    except OSError as error:
        raise FileError(f"{name}: cannot {action} ({error.strerror or error}). {remedy}".rstrip()) from error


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
