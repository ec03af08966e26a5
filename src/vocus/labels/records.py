"""What every label format is read into, and the helpers that the formats share."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from vocus.core.files import read_bytes
from vocus.errors import FileError

MAX_LABEL_BYTES = 2**30

Box = tuple[float, float, float, float]  # x1 y1 x2 y2
Warn = Callable[[str], None]


class NotLabelsError(FileError):
    """A file is sound, but holds something other than labels. In a folder it is passed over."""


class Mark(NamedTuple):
    """One labelled object. An ignored one is neither object nor background."""

    label: str
    box: Box
    ignore: bool = False


@dataclass
class Entry:
    """What one label file says about one image."""

    origin: Path  # the label file
    names: tuple[str, ...]  # what the image may be called, most trusted first
    marks: list[Mark] = field(default_factory=list)
    size: tuple[float, float] | None = None  # width and height, as the file states them
    relative: bool = False  # whether boxes are fractions of the image's sides
    has_sizes: bool = False  # whether boxes are written as a corner, a width and a height
    is_lost: bool = False  # whether the image is known to be missing
    embedded: Callable[[], bytes] | None = None  # reads a copy of the image that the label file holds


class Labels(NamedTuple):
    """A file's entries, and the classes that it declares."""

    format: str
    entries: list[Entry]
    classes: Sequence[str] = ()


def paired_names(path: Path, written: str) -> tuple[str, ...]:
    """What the image of a one-image label file may be called.

    Tools pair the two files by name, and the name written inside goes stale when they are renamed.
    """
    is_current = PureWindowsPath(written).stem == path.stem
    return tuple(filter(None, (written, path.stem) if is_current else (path.stem, written)))


def read_label_bytes(path: Path, limit: int = MAX_LABEL_BYTES) -> bytes:
    """The content of a label file that is within the limit."""
    return read_bytes(path, limit=limit, kind="label file")


def read_text(path: Path) -> str:
    """The content of a UTF-8 file."""
    try:
        text = read_label_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise FileError(
            f"{path}: the text is not UTF-8 (byte {error.start}). Save it as UTF-8; "
            'spreadsheets call that "CSV UTF-8".'
        ) from error
    if "\0" in text:
        raise FileError(f"{path}: the text is not UTF-8, as it holds zero bytes. Save it as UTF-8.")
    return text


def number(value: Any) -> float:
    """A finite number from a number or its text, in which a comma may be the decimal mark."""
    text = value.strip() if isinstance(value, str) else ""
    whole, comma, rest = text.partition(",")
    if comma and len(rest) == 3 and len(whole.lstrip("-0")) in (1, 2):
        raise ValueError(f"{text!r} may mean {whole}.{rest} or {whole}{rest}; write it as one of these")
    try:
        result = float(text.replace(",", ".") if text else value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result) or isinstance(value, bool):
        raise ValueError(f"{value!r:.40} is not a number")
    return result


def is_set(flag: Any) -> bool:
    """Whether a flag such as `iscrowd` or `difficult` is on, however it is spelled."""
    word = "" if flag is None else str(flag).strip().casefold()
    if word in ("", "false", "no", "n", "off", "none", "unspecified"):
        return False
    return word in ("true", "yes", "y", "on", "x") or number(word) != 0


def stated_size(width: Any, height: Any) -> tuple[float, float] | None:
    """An image's size, or None if it is missing or nonsense. It is only a hint."""
    try:
        size = number(width), number(height)
    except ValueError:
        return None
    return size if min(size) > 0 else None


def corner_and_size(x: Any, y: Any, width: Any, height: Any) -> Box:
    """A box from its top left corner."""
    left, top = number(x), number(y)
    return left, top, left + number(width), top + number(height)


def around(x: Any, y: Any, half_width: float, half_height: float) -> Box:
    """A box from its center."""
    return number(x) - half_width, number(y) - half_height, number(x) + half_width, number(y) + half_height


def ellipse_bounds(x: Any, y: Any, radius_x: Any, radius_y: Any, radians: float) -> Box:
    """The box around a turned ellipse."""
    a, b, cos, sin = number(radius_x), number(radius_y), math.cos(radians), math.sin(radians)
    return around(x, y, math.hypot(a * cos, b * sin), math.hypot(a * sin, b * cos))


def bounds(coordinates: Iterable[Any]) -> Box:
    """The box around points given as x, y, x, y and so on."""
    values = [number(value) for value in coordinates]
    if not values or len(values) % 2:
        raise ValueError(f"a shape has {len(values)} coordinates, which are not pairs of x and y")
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def folded(name: str) -> str:
    """A name without what typing and file systems vary: case, spaces, and forms of letters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
