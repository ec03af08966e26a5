"""Write and read rendered PNG pictures that name their scan in a text entry.

Boxes drawn on such a picture, in any label tool, can then teach all modes of the scan.
"""

from __future__ import annotations

import io
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from PIL import Image, PngImagePlugin

from vocus.core.files import PathLike, write_atomically
from vocus.errors import FileError
from vocus.io.clouds.reading import is_scan, read_scan
from vocus.io.images import read_with_alpha
from vocus.kernels.arrays import Pixels
from vocus.laser.options import ScanOptions

if TYPE_CHECKING:
    from vocus.laser.scan import Scan

_KEY = "vocus-scan"
_VERSION = 1


class _Note(msgspec.Struct):
    """The PNG's text entry. Paths are relative to the picture."""

    version: int
    scan: str
    shape: tuple[int, int]
    options: ScanOptions


def write_rendering(path: PathLike, plane: Pixels, source: PathLike, options: ScanOptions) -> None:
    """Write one of a scan's planes as a PNG that names the scan file and its options."""
    folder = Path(path).resolve().parent

    def relative(file: PathLike) -> str:
        return Path(os.path.relpath(Path(file).resolve(), folder)).as_posix()

    color, reflectance = (file and relative(file) for file in (options.color, options.reflectance))
    stored = replace(options, color=color, reflectance=reflectance)
    note = _Note(_VERSION, relative(source), (plane.shape[0], plane.shape[1]), stored)
    entries, stream = PngImagePlugin.PngInfo(), io.BytesIO()
    entries.add_itxt(_KEY, msgspec.json.encode(note).decode())
    Image.fromarray(plane).save(stream, "PNG", pnginfo=entries, compress_level=3)
    write_atomically(path, stream.getvalue())


def read_labelled(path: PathLike, options: ScanOptions | None = None) -> Scan | Pixels:
    """What an example's file shows: a scan, the scan behind a rendered picture, or a photo with any alpha."""
    note = _read_note(path)
    if note is None:
        return read_scan(path, options) if is_scan(path, options) else read_with_alpha(path)
    folder, stored = Path(path).resolve().parent, note.options
    if not (folder / note.scan).is_file():
        raise FileError(
            f"{path} shows the scan {os.path.normpath(folder / note.scan)}, which is missing. "
            "Put it back, or render it again from its new place."
        )
    color, reflectance = (file and folder / file for file in (stored.color, stored.reflectance))
    modes = (options and options.modes) or stored.modes
    scan = read_scan(folder / note.scan, stored, color=color, reflectance=reflectance, modes=modes)
    if scan.to_scene().shape != note.shape:
        raise FileError(f"{path}: its scan now gives a picture of another size. Render and label it again.")
    return scan


def files_behind(path: PathLike) -> list[Path]:
    """The scan, color and reflectance paths that a rendered picture names. Empty for any other file."""
    note = _read_note(path)
    names = (note.scan, note.options.color, note.options.reflectance) if note else ()
    return [Path(path).resolve().parent / name for name in names if name]


def _read_note(path: PathLike) -> _Note | None:
    if Path(path).suffix.lower() != ".png":
        return None
    try:
        with PngImagePlugin.PngImageFile(os.fspath(path)) as picture:
            text = picture.info.get(_KEY)
    except (OSError, SyntaxError, ValueError):
        return None  # read_image says what is wrong
    if text is None:
        return None
    try:
        note = msgspec.json.decode(str(text), type=_Note)
    except msgspec.DecodeError as error:
        raise FileError(f"{path}: cannot tell which scan it shows ({error}). Render it again.") from error
    if note.version != _VERSION:
        raise FileError(f"{path} was rendered by another version of vocus. Render it again.")
    return note
