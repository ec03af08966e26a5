"""JSON files that begin with their format's name and version, and the migration of older versions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
import numpy as np

from vocus.core.files import PathLike, read_bytes, write_atomically
from vocus.errors import FileError, InputError
from vocus.kernels.arrays import Array

Body = TypeVar("Body", bound=msgspec.Struct)
Migration = Callable[[dict[str, Any]], dict[str, Any]]  # a file's fields, to those of the next version

SIZE_LIMIT = 64 << 20
_DAMAGE = (msgspec.DecodeError, UnicodeError, RecursionError)


class UnknownFeaturesError(FileError):
    """A body raises this if its numbers belong to image features that this vocus does not compute."""


class _Header(msgspec.Struct):
    format: Any = None
    version: Any = None


@dataclass(frozen=True)
class StoredFormat:
    """One kind of file. `kind` and `remedy` are for errors.

    `migrations` has, for each earlier version, the step to the one after it. Reading applies them in
    turn, so the rest of the code knows only the current version.
    """

    name: str
    version: int
    kind: str
    remedy: str
    indent: int = -1  # for files that people read; -1 is compact
    migrations: Mapping[int, Migration] = field(default_factory=dict)

    def write(self, path: PathLike, body: msgspec.Struct) -> None:
        """Write the header and the body's fields, atomically."""
        write_atomically(path, self.encode(body))

    def encode(self, body: msgspec.Struct) -> bytes:
        """What `write` writes."""
        fields = {"format": self.name, "version": self.version, **msgspec.structs.asdict(body)}
        return msgspec.json.format(msgspec.json.encode(fields), indent=self.indent) + b"\n"

    def read(self, path: PathLike, body: type[Body]) -> Body:
        """Check a file's header, and return its fields."""
        return self.decode(read_bytes(path, limit=SIZE_LIMIT, kind=self.kind), path, body)

    def decode(self, data: bytes, path: PathLike, body: type[Body]) -> Body:
        """`read` for bytes. `path` names them in errors."""
        try:
            text = data.decode("utf-8-sig")
            header = msgspec.json.decode(text, type=_Header)
            if header.format != self.name:
                raise FileError(f"{path}: this is not a {self.kind}. {self.remedy}")
            if header.version not in (self.version, *self.migrations):
                raise FileError(
                    f"{path}: the {self.kind} has version {header.version}, and this vocus reads "
                    f"{'up to ' * bool(self.migrations)}{self.version}. {self.remedy}"
                )
            if header.version != self.version:
                fields = msgspec.json.decode(text)
                for version in range(int(header.version), self.version):
                    fields = self.migrations[version](fields)
                return msgspec.convert(fields, body)
            return msgspec.json.decode(text, type=body)
        except UnknownFeaturesError as error:
            raise FileError(f"{path}: {error}") from error
        except _DAMAGE as error:
            raise FileError(f"{path}: the {self.kind} is damaged ({error}). {self.remedy}") from error


def numbers_in(name: str, data: bytes, dtype: str, shape: tuple[int, ...]) -> Array:
    """A read-only view of a field's bytes, if they are finite numbers below a million that fill `shape`."""
    count = math.prod(shape)
    if len(data) == count * np.dtype(dtype).itemsize:
        values = np.frombuffer(data, dtype)
        if (abs(values.astype(np.float64)) < 1e6).all():
            return values.reshape(shape)
    raise InputError(f"{name} must hold {count} finite numbers")


def format_name(data: bytes) -> Any:
    """The format that a file's content declares, or None if it is not a JSON object."""
    try:
        return msgspec.json.decode(data.decode("utf-8-sig"), type=_Header).format
    except _DAMAGE:
        return None
