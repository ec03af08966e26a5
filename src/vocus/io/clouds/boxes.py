"""Examples from a CSV file of 3D boxes."""

import os
import warnings
from collections import Counter, defaultdict
from functools import partial
from itertools import compress, islice
from pathlib import Path

import numpy as np

from vocus.core.examples import Example
from vocus.core.files import PathLike
from vocus.errors import FileError, InputError
from vocus.io.clouds.reading import is_scan, read_scan
from vocus.io.folders import natural_order, walk
from vocus.kernels.arrays import Array
from vocus.labels.classes import choose_class
from vocus.labels.records import Entry, Labels, Mark, NotLabelsError, Warn, folded, listed
from vocus.labels.table import Table, read_table
from vocus.laser.options import ScanOptions

# Each column's usual names.
_SCAN = ("frame", "scan", "file", "filename", "path")
_CLASS = ("class", "label", "category", "type")
_COUNT = ("points", "numpoints", "numlidarpts")
_BOX = (
    ("cx", "centerx", "x"),
    ("cy", "centery", "y"),
    ("cz", "centerz", "z"),
    ("length", "l", "dx"),
    ("width", "w", "dy"),
    ("height", "h", "dz"),
    ("yaw", "heading"),
)
_MOST_FILES = 500_000  # in one search, in case the label file lies in a home folder


def holds_3d_boxes(path: PathLike) -> bool:
    """Whether a CSV file has the columns of 3D boxes."""
    try:
        _read(path)
    except NotLabelsError:
        return False
    return True


def read_3d_examples(
    path: PathLike,
    label: str | None = None,
    scan: ScanOptions | None = None,
    *,
    folder: PathLike | None = None,
    warn: Warn = warnings.warn,
) -> list[Example]:
    """One example for each scan that the file names. The scans lie in `folder`, or below the file's own.

    The columns are frame, class, cx, cy, cz, length, width, height and yaw, as `example_from_3d_boxes`
    takes them. A column called points, if there is one, is what `scan.min_points` is compared with.
    """
    from vocus.laser.boxes import example_from_3d_boxes

    table, options = _read(path), scan or ScanOptions()
    frames, boxes = table.texts(_column(table, _SCAN)), _boxes(table)
    classes = table.texts(column) if (column := _column(table, _CLASS)) else [""] * len(frames)
    boxed = ~np.isnan(boxes[:, 0])
    entry = Entry(table.path, (), [Mark(name, (0, 0, 0, 0)) for name in compress(classes, boxed)])
    name, spellings = choose_class(table.path, Labels("3D", [entry]), label, warn)
    skipped = {"", "dontcare", *map(folded, options.ignore_labels)}
    wanted = np.array([word in spellings for word in classes])
    relevant = (wanted | [folded(word) in skipped for word in classes]) & boxed
    least = options.min_points
    if column := _column(table, _COUNT):
        wanted, least = wanted & ~(np.ravel(table.numbers(column)) < least), 1

    examples = []
    for file, rows in _rows_by_scan(
        table.path, frames, Path(folder or table.path.parent), options, warn
    ).items():
        try:
            examples.append(
                example_from_3d_boxes(
                    partial(read_scan, os.path.abspath(file), options),
                    boxes[rows[(relevant & wanted)[rows]]],
                    ignore=boxes[rows[(relevant & ~wanted)[rows]]],
                    min_points=least,
                    name=os.path.relpath(file, folder or table.path.parent),
                    label=name,
                )
            )
        except InputError as error:
            raise FileError(f"{file}: {error}") from error
    if not any(len(example.boxes) for example in examples):
        raise FileError(
            f"{path}: no box of {name or 'the object'} holds {options.min_points} points or more. "
            "Give boxes in the scans' own axes and unit, or lower --min-points."
        )
    return examples


def _read(path: PathLike) -> Table:
    def is_header(columns: list[str]) -> bool:
        return all(set(names) & set(columns) for names in (_SCAN, *_BOX))

    return read_table(path, is_header, "frame, cx, cy, cz, length, width, height and yaw")


def _column(table: Table, names: tuple[str, ...]) -> str:
    return next((name for name in names if name in table.columns), "")


def _boxes(table: Table) -> Array:
    """(rows, 7). A row of NaN names a scan without boxes."""
    if not table.rows:
        raise FileError(f"{table.path}: it lists no box. Label some, and export it again.")
    boxes = np.array(table.numbers(*(_column(table, names) for names in _BOX)))
    empty = np.isnan(boxes)
    faults = {
        "a cell of the box is empty. Fill it in": empty.any(1) & ~empty.all(1),
        "length, width and height must be above 0": (boxes[:, 3:6] <= 0).any(1),
        "yaw seems to be in degrees. Convert the column to radians": abs(boxes[:, 6]) > 3 * np.pi,
    }
    for fault, rows in faults.items():
        if rows.any():
            raise FileError(f"{table.path}, line {table.lines[rows.argmax()]}: {fault}.")
    return boxes


def _rows_by_scan(
    path: Path, frames: list[str], folder: Path, options: ScanOptions, warn: Warn
) -> dict[str, Array]:
    """Each scan's rows, in the natural order of the files."""
    files = _find_scans(path, list(dict.fromkeys(frames)), folder, options)
    if missing := [frame for frame in dict.fromkeys(frames) if frame not in files]:
        if not files:
            raise FileError(
                f"{path}: found none of its scans: {listed(missing)}. Put them beside it or in a folder "
                "below it, or name their folder with --images."
            )
        warn(f"{path}: {len(missing)} scans are missing and left out: {listed(missing)}.")
    rows = defaultdict(list)
    for row, frame in enumerate(frames):
        if frame in files:
            rows[files[frame]].append(row)
    return {file: np.array(rows[file]) for file in sorted(rows, key=natural_order)}


def _find_scans(path: Path, frames: list[str], folder: Path, options: ScanOptions) -> dict[str, str]:
    """The file of each frame. Of several with its name, the one in the folder that holds the most frames."""
    written = {frame: folder / frame.replace("\\", "/") for frame in frames}
    found = {frame: str(file) for frame, file in written.items() if file.is_file()}
    index = defaultdict(list)
    for file in islice(walk(str(folder)), _MOST_FILES if len(found) < len(frames) else 0):
        if is_scan(file, options):
            index[_key(Path(file))].append(file)
    choices = {frame: index[_key(file)] for frame, file in written.items() if frame not in found}
    counts = Counter(os.path.dirname(file) for files in choices.values() for file in files)
    for frame, files in choices.items():
        most = max((counts[os.path.dirname(file)] for file in files), default=0)
        best = [file for file in files if counts[os.path.dirname(file)] == most]
        if len(best) > 1:
            raise FileError(
                f"{path}: {frame} could be any of {listed(best, 3)}. Name their folder with --images."
            )
        if best:
            found[frame] = best[0]
    return found


def _key(file: Path) -> str:
    """A name without scan suffixes, and without the leading zeros that spreadsheets drop."""
    while is_scan(file):
        file = file.with_suffix("")
    return folded(file.name).lstrip("0")
