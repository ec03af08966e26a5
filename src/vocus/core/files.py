"""Safe file access: reads with a size limit, atomic writes, and the one guard against overwriting."""

import codecs
import os
import re
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from vocus.errors import FileError, file_access

PathLike = str | os.PathLike[str]

_SNIFFED_BYTES = 8192


class ExistingOutputError(FileError):
    """An output is there already, and `force` would replace it."""


class OutputKind(NamedTuple):
    """What a command writes. `start` matches the beginning of the files that it may replace."""

    name: str
    start: bytes = b""
    is_folder: bool = False


# Labels, models and pictures, as opposed to plain notes.
_STRUCTURED = (
    rb"[{<\[]"  # JSON or XML
    rb"|[^\n]*(?i:\b(x_?(1|min)|bbox|width)\b)"  # a table's header
    rb"|(?s:.*)(\x00|\d([,;\t ]+[-\d.]+){3})"  # binary data, or the four numbers of a box
)

PICTURE = OutputKind("a picture that vocus drew", rb"(?s)(?!.*(Exif\0\0|eXIf))")  # cameras write EXIF tags
FOLDER = OutputKind("a folder", is_folder=True)
TARGET = OutputKind("a target", rb'\{\s*"format"\s*:\s*"vocus-(target|verifier)"')
CASCADE = OutputKind("a cascade", rb'(?s)<.*<opencv_storage>|\{\s*"format"\s*:\s*"vocus-agreement"')
RESULTS = OutputKind(
    "results",
    rb'\{"source"|"?source\W+frame|\[\s*(\]|$|\{"image_id")|[^\n]*\n +(nothing found|\d+  .*score )'
    rb"|\d+,-?\d+(,-?\d+\.\d\d){4},-?\d+\.\d{4},-1,-1,-1\n"  # MOT's, whose labels have no such score
    rb"|(?!" + _STRUCTURED + b")",
)


def check_outputs(
    paths: Iterable[PathLike], kind: OutputKind, *, force: bool, inputs: Iterable[PathLike] = ()
) -> None:
    """Refuse, before any work, outputs that would destroy something or cannot be written.

    Every command passes its outputs through here. Only `force` replaces anything, and even then never
    one of the `inputs`, a folder that holds one, or a file of another kind. `inputs` may be lazy: it is
    read only if an output exists.
    """
    taken, folders = [], set()
    for path in (os.fspath(one) for one in paths):
        if not os.path.exists(path):
            if (folder := os.path.dirname(os.path.abspath(path))) not in folders:
                folders.add(folder)
                _check_folder(path, folder)
        elif os.path.isdir(path) != kind.is_folder:
            is_now, wanted = ("file", "folder") if kind.is_folder else ("folder", "file")
            raise FileError(f"{path} is a {is_now}. Name a {wanted} to write.")
        elif os.listdir(path) if kind.is_folder else os.path.isfile(path) and os.path.getsize(path):
            taken.append(path)  # an empty file, a pipe or a device holds nothing to lose
    if not taken:
        return
    _refuse_inputs(taken, inputs, kind.is_folder)
    for path in taken:
        if kind.start and not re.match(kind.start, _beginning(path)):
            raise FileError(f"{path} holds something other than {kind.name}. Choose another name.")
    if not force:
        raise ExistingOutputError(
            f"{taken[0]} already exists. Choose another name, or add --force to replace it."
        )


def _check_folder(path: str, folder: str) -> None:
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        raise FileError(f"{path}: cannot write in {folder}. Choose another place.")


def _refuse_inputs(outputs: list[str], inputs: Iterable[PathLike], are_folders: bool) -> None:
    """Files are compared by inode, so that no link or other spelling hides an input."""
    known = {_inode(output): output for output in outputs}
    for given in filter(os.path.exists, inputs):
        for place in (given, *(Path(os.path.realpath(given)).parents if are_folders else ())):
            if output := known.get(_inode(place)):
                relation = "is also an input" if place is given else f"holds the input {given}"
                raise FileError(f"{output} {relation}, and would be lost. Choose another name.")


def _inode(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


def _beginning(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(_SNIFFED_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()


def read_bytes(path: PathLike, *, limit: int, kind: str) -> bytes:
    """Read a file of at most `limit` bytes. `kind` names it in errors, as in "target file"."""
    with file_access(path, f"read the {kind}", "Check the path."):
        size = os.stat(path).st_size
        if size > limit:
            raise FileError(f"{path}: {size / 2**20:.0f} MB is past the {limit >> 20} MB limit for a {kind}.")
        return Path(path).read_bytes()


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
