"""Errors that name the file or argument, the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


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
