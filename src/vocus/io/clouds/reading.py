"""Choose the reader for a scan file, and name the file in whatever goes wrong."""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vocus.core.files import PathLike
from vocus.errors import FileError, MissingExtraError, file_access, naming_file
from vocus.laser.options import ScanOptions, merged

if TYPE_CHECKING:
    from vocus.laser.scan import Scan

# Suffix: module and function. They load on first use, so that reading photos does not wait for them.
_CLOUDS = {
    ".pcd": "pcd.read_pcd",
    ".ply": "ply.read_ply",
    ".las": "las.read_las",
    ".laz": "las.read_las",
    ".e57": "e57.read_e57",
    ".bin": "tables.read_bin",
    ".3d": "tables.read_3dtk",
    ".xyz": "tables.read_text",
    ".pts": "tables.read_text",
}
_TEXT = dict.fromkeys((".txt", ".csv", ".asc", ".xyzrgb", ".xyzi"), "tables.read_text")
_DEPTH = dict.fromkeys((".png", ".tif", ".tiff", ".pgm", ".pfm"), "depth.read_depth")
_READERS = _CLOUDS | _TEXT | _DEPTH | {".npy": "depth.read_array"}

SCAN_SUFFIXES = frozenset(_CLOUDS)


def is_scan(path: PathLike, options: ScanOptions | None = None) -> bool:
    """Whether a file is a scan by its suffix, or is one because of the options."""
    suffix = Path(path).suffix.lower()
    if suffix in _CLOUDS or options is None:
        return suffix in _CLOUDS
    is_depth = options.implies_depth and suffix in (*_DEPTH, ".npy")
    return is_depth or bool(options.columns and suffix in _TEXT)


def read_scan(path: PathLike, options: ScanOptions | None = None, **overrides: Any) -> Scan:
    """Read a point cloud or a depth image, and render it.

    Formats are PCD, PLY, LAS, LAZ, E57, KITTI and nuScenes .bin, 3DTK .3d, XYZ and PTS text, NumPy
    .npy, and 16-bit or float PNG, TIFF and PGM. Keywords are those of `ScanOptions`, such as `axes`,
    `unit`, `origin`, `view` and, for a depth image, `color` and `camera`.

    Raises
    ------
    FileError
        If the file is damaged, or a default would give a wrong picture. It names the option to set.
    """
    file, options = Path(path), merged(options, overrides)
    if file.suffix.lower() not in _READERS:
        raise FileError(f"{path}: not a scan format that vocus reads. It reads: {' '.join(_READERS)}.")
    module, function = _READERS[file.suffix.lower()].split(".")
    reader = getattr(import_module(f"{__package__}.{module}"), function)
    with file_access(path, "read the scan", "Check the path."):
        file.open("rb").close()
    try:
        with naming_file(path):
            scan: Scan = reader(file, options)
    except (FileError, MissingExtraError, MemoryError):
        raise
    except Exception as error:  # each library has its own types, and does not tell damage from the unusual
        cause = next(iter(str(error).splitlines()), type(error).__name__)
        raise FileError(
            f"{path}: cannot read it as a {file.suffix.lower()} file ({cause}). "
            "Check that it is complete and of that format, or export it as another."
        ) from error
    with naming_file(path):
        scan.to_scene()
    return scan
