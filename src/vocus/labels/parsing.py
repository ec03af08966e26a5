"""Reading label files as text, JSON or XML, and their values as names, numbers and flags.

Keys, tags and attributes come back in lower case. A bad value raises ValueError, to which
`labels/collecting.py` adds the file's name.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, fromstring

from vocus.core.files import read_bytes
from vocus.errors import FileError

MAX_LABEL_BYTES = 2**30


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


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are neither empty nor comments, with their numbers."""
    for count, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("# "):
            yield count, line.strip()


def read_json(path: Path) -> Any:
    """The content of a JSON file."""
    try:
        return parse_json(read_label_bytes(path))
    except json.JSONDecodeError as error:
        raise FileError(
            f"{path}, line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg}). JSON "
            "allows no title line, comment, decimal comma, or comma before a bracket. Correct it."
        ) from error
    except UnicodeDecodeError as error:
        raise FileError(f"{path}: the text is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error


def parse_json(text: str | bytes) -> Any:
    """`json.loads`, with keys in lower case."""
    return json.loads(text, object_pairs_hook=_as_dict)


def _as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {key.lower(): value for key, value in pairs}
    if len(result) < len(pairs):
        for key, value in pairs:
            if result[key.lower()] != value:
                raise ValueError(f"the key {key!r} appears twice, with different values")
    if result.get("bbox") and result.get("segmentation"):
        result["segmentation"] = True  # outlines are most of a COCO file's memory
    return result


def first_keys(items: Any) -> set[str]:
    """The keys of the first object in a JSON list. Anything else has none."""
    return set(items[0]) if isinstance(items, list) and items and isinstance(items[0], dict) else set()


def read_xml(path: Path) -> Element:
    """The root of an XML file."""
    try:
        root = fromstring(read_label_bytes(path).lstrip(b" \t\r\n"))
    except (ParseError, LookupError) as error:
        raise FileError(
            f"{path}: this is not valid XML ({error}). Correct it there, and save it as UTF-8."
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.lower(): value for key, value in element.attrib.items()}
    return root


def name_of(value: Any) -> str:
    """A name or id, where 7, 7.0 and "7" are the same."""
    if isinstance(value, dict | list):
        raise ValueError(f"{value!r:.40} is not a name")
    return "" if value is None else str(value).strip().removesuffix(".0" if isinstance(value, float) else "")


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


def frame_number(value: Any, first: int = 0) -> int:
    """A frame's index from 0, in a file that counts frames from `first`."""
    written = number(value)
    if not written.is_integer() or written < first:
        raise ValueError(f"frames count from {first}, so there is no frame {written:g}")
    return int(written) - first
