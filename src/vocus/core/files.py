"""Whole-file reads with a size limit, and writes that never leave half a file."""

import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from vocus.errors import FileError

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike, *, limit: int, kind: str) -> bytes:
    """Read a file of at most `limit` bytes. `kind` names it in errors, as in "target file"."""
    try:
        size = os.stat(path).st_size
        if size > limit:
            raise FileError(f"{path}: {size / 2**20:.0f} MB is past the {limit >> 20} MB limit for a {kind}.")
        return Path(path).read_bytes()
    except OSError as error:
        raise FileError(f"{path}: cannot read the {kind} ({error.strerror}). Check the path.") from error


def write_atomically(path: PathLike, data: bytes) -> None:
    """Replace `path` with `data` in one step, creating its folder if needed."""
    final = Path(os.path.realpath(path))
    draft = final.parent / f".vocus-{secrets.token_hex(8)}.tmp"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        if final.exists() and not final.is_file():  # a device or pipe must not be replaced
            final.write_bytes(data)
            return
        draft.write_bytes(data)
        if final.exists():
            shutil.copymode(final, draft)
        os.replace(draft, final)
    except OSError as error:
        raise FileError(f"{path}: cannot write the file ({error.strerror}). Choose another place.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
