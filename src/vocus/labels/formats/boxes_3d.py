"""3D boxes in laser scans, as rows of a CSV file: center, size and heading."""

import os
from collections import Counter, defaultdict
from functools import partial
from itertools import compress
from pathlib import Path

import numpy as np

from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.errors import FileError, naming_file
from vocus.io.clouds import read_scan
from vocus.io.folders import natural_order, suffix_of
from vocus.kernels.arrays import Array
from vocus.labels.classes import Wanted, choose_classes
from vocus.labels.locating import Locator
from vocus.labels.records import Annotation, NotLabelsError, Warn, folded, listed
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


def matches(path: Path) -> bool:
    """Whether a file is CSV with the columns of 3D boxes."""
    try:
        return suffix_of(path) in (".csv", ".tsv") and path.is_file() and bool(_read(path))
    except NotLabelsError:
        return False


def read(path: Path, wanted: Wanted, locator: Locator, options: ScanOptions, warn: Warn) -> list[Example]:
    """One example for each scan that the file names.

    The columns are frame, class, cx, cy, cz, length, width, height and yaw, as `example_from_3d_boxes`
    takes them. A column called points, if there is one, is what `options.min_points` is compared with.
    """
    from vocus.laser.boxes import example_from_3d_boxes  # loads Numba

    table = _read(path)
    boxes, words = _boxes(table), table.texts(table.first(*_CLASS))
    boxed = ~np.isnan(boxes[:, 0])
    skipped = {"", "dontcare", *map(folded, options.ignore_labels)}
    classes = choose_classes(path, Counter(compress(words, boxed)), (), wanted, warn)
    if wanted.everything and "" not in classes:
        classes = {word: name for word, name in classes.items() if folded(word) not in skipped}
    names, labels = sorted(set(classes.values())), np.array([classes.get(word, "") for word in words])
    chosen = np.array([word in classes for word in words]) & boxed
    relevant = (chosen | [folded(word) in skipped for word in words]) & boxed
    least = options.min_points
    if column := table.first(*_COUNT):
        chosen, least = chosen & ~(np.ravel(table.numbers(column)) < least), 1

    examples = []
    for file, rows in _rows_by_scan(path, table.texts(table.first(*_SCAN)), locator, warn).items():
        load = partial(read_scan, file, options)
        with naming_file(file):
            project = partial(example_from_3d_boxes, load(), min_points=least)
            parts = [project(boxes[rows[chosen[rows] & (labels[rows] == one)]], label=one) for one in names]
            parts.append(project((), ignore=boxes[rows[(relevant & ~chosen)[rows]]]))
        examples.append(
            Example(
                load,
                Regions.concatenate(part.regions for part in parts),
                ignore=np.concatenate([part.ignore for part in parts]),
                name=os.path.relpath(file, locator.images or path.parent),
                label=names[0] if len(names) == 1 else "",
            )
        )
    if not any(len(example.boxes) for example in examples):
        raise FileError(
            f"{path}: no box of {' or '.join(names) or 'the object'} holds {options.min_points} points or "
            "more. Give boxes in the scans' own axes and unit, or lower --min-points."
        )
    return examples


def _read(path: Path) -> Table:
    def is_header(columns: list[str]) -> bool:
        return all(set(names) & set(columns) for names in (_SCAN, *_BOX))

    return read_table(path, is_header, "frame, cx, cy, cz, length, width, height and yaw")


def _boxes(table: Table) -> Array:
    """(rows, 7). A row of NaN names a scan without boxes."""
    if not table.rows:
        raise FileError(f"{table.path}: it lists no box. Label some, and export it again.")
    boxes = np.array(table.numbers(*(table.first(*names) for names in _BOX)))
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


def _rows_by_scan(path: Path, frames: list[str], locator: Locator, warn: Warn) -> dict[str, Array]:
    """Each scan's rows, in the natural order of the files."""
    names = list(dict.fromkeys(frames))
    files = dict(zip(names, locator.locate([Annotation(path, (name,)) for name in names]), strict=True))
    if missing := [name for name in names if not files[name]]:
        if len(missing) == len(names):
            raise FileError(
                f"{path}: found none of its scans: {listed(missing)}. Put them beside it or in a folder "
                "below it, or name their folder with --images."
            )
        warn(f"{path}: {len(missing)} scans are missing and left out: {listed(missing)}.")
    rows = defaultdict(list)
    for row, frame in enumerate(frames):
        if file := files[frame]:
            rows[file].append(row)
    return {file: np.array(rows[file]) for file in sorted(rows, key=natural_order)}
