"""Options that several commands take, and the checks that go with them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from vocus.errors import FileError, InputError

Force = Annotated[bool, Parameter(alias="-f", help="Replace results that are already there.")]
Json = Annotated[bool, Parameter(help="Print JSON instead of text.")]
Threads = Annotated[int | None, Parameter(help="Threads to use. By default, one per core.")]


def numbers(text: str, option: str, form: str) -> tuple[float, ...]:
    """Read as many comma-separated numbers as `form` names, as in "X1,Y1,X2,Y2"."""
    try:
        values = tuple(float(part) for part in text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        values = ()
    if len(values) != len(form.split(",")):
        raise InputError(f"{option} takes numbers in the form {form}, not '{text}'.")
    return values


def check_output(path: Path, *, force: bool, inputs: Iterable[str | Path] = ()) -> None:
    """Before any work, refuse a file that is an input, holds earlier results or cannot be written."""
    if path.is_dir():
        raise FileError(f"{path} is a folder. Name a file to write.")
    if path.is_file():
        if any(os.path.exists(given) and path.samefile(given) for given in inputs):
            raise FileError(f"{path} is also an input, and would be lost. Choose another name.")
        if not force and path.stat().st_size:
            raise FileError(f"{path} already exists. Choose another name, or add --force to replace it.")
    elif not path.exists():
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise FileError(f"{path}: cannot write in {folder}. Choose another place.")
