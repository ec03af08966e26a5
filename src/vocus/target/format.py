"""Target files: versioned JSON, with the method as a tagged union."""

from collections.abc import Mapping
from typing import Any

import msgspec

from vocus.errors import FileError
from vocus.files import PathLike, read_bytes, write_atomically
from vocus.target.selection import Step
from vocus.target.weights import Weights

FORMAT = "vocus-target"
VERSION = 1
SIZE_LIMIT = 16 << 20


class _Header(msgspec.Struct):
    format: str = ""
    version: Any = None


class _File(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    format: str = FORMAT
    version: int = VERSION
    label: str
    min_score: float | None = None
    steps: tuple[Step, ...] = ()
    method: Weights  # one member of the union per method, tagged by "name"


def encode_target(fields: Mapping[str, Any]) -> bytes:
    """A `Target`'s fields as JSON."""
    return msgspec.json.format(msgspec.json.encode(_File(**fields)), indent=1) + b"\n"


def write_target(path: PathLike, fields: Mapping[str, Any]) -> None:
    """Write a `Target`'s fields."""
    write_atomically(path, encode_target(fields))


def read_target(path: PathLike) -> dict[str, Any]:
    """Read a `Target`'s fields."""
    return decode_target(read_bytes(path, limit=SIZE_LIMIT, kind="target file"), path)


def decode_target(data: bytes, path: PathLike) -> dict[str, Any]:
    """Check JSON and return a `Target`'s fields. `path` names the data in errors."""
    try:
        text = data.decode("utf-8-sig")
        header = msgspec.json.decode(text, type=_Header)
        if header.format != FORMAT:
            raise FileError(f"{path}: this is not a target file. Make one with `vocus learn`.")
        if header.version != VERSION:
            raise FileError(
                f"{path}: the target file has version {header.version}, and this vocus reads {VERSION}. "
                "Update vocus, or learn the target again."
            )
        fields = msgspec.structs.asdict(msgspec.json.decode(text, type=_File))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise FileError(
            f"{path}: the target file is damaged or of another kind ({error}). Learn the target again."
        ) from error
    del fields["format"], fields["version"]
    return fields
