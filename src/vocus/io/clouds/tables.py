"""Read scans that are plain tables of numbers: raw floats (KITTI, nuScenes) and text (XYZ, PTS, CSV)."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np

from vocus.errors import InputError
from vocus.io.clouds.records import check_complete, plain_nans
from vocus.kernels.arrays import Array
from vocus.laser.options import ScanOptions, option
from vocus.laser.scan import MAX_POINTS, Scan, check_count

_XYZ = ("x", "y", "z")
_KITTI = (*_XYZ, "intensity")
_NUSCENES = (*_KITTI, "ring")
_RGB = ("red", "green", "blue")
_NORMAL = ("nx", "ny", "nz")
_NUSCENES_OWN_CAR = 1.0  # meters; missing returns are stored within this range too
_NO_RETURN = 3276.3  # centimeters, give or take 0.4: the error codes of a SICK scanner
_TITLE_LINES = 100
_WORD = re.compile(r"[a-z_]\w*")
_NAMING = f"Name them with {option('columns')}, as in x,y,z,intensity, with _ for a column to skip."


def read_bin(path: Path, options: ScanOptions) -> Scan:
    """Rows of float32: four columns as in KITTI, five as in nuScenes, or those that `columns` names."""
    size = path.stat().st_size
    check_count(size // (4 * len(options.columns or _NUSCENES)))
    values = np.fromfile(path, "<f4")
    layouts = [options.columns] if options.columns else [_KITTI, _NUSCENES]
    tables = {names: values.reshape(-1, len(names)) for names in layouts if size % (4 * len(names)) == 0}
    if not options.columns:
        tables = {names: table for names, table in tables.items() if _is_sensor_layout(table)}
    if len(tables) != 1:
        expected = (
            f"{len(options.columns)} columns" if options.columns else "KITTI's 4 or nuScenes' 5 columns"
        )
        raise InputError(f"its {size:,} bytes are not clearly rows of float32 in {expected}. {_NAMING}")
    ((names, table),) = tables.items()
    if not options.columns:
        if names == _NUSCENES and table[:, 4].any():
            options = options.with_defaults(axes="rfu", min_range=_NUSCENES_OWN_CAR)
        options = options.with_defaults(origin=(0, 0, 0), axes="flu", unit="m")
    if names[:4] == _KITTI and not options.fields and len(names) <= len(_NUSCENES) and table[:, 3].any():
        return Scan(table, options=options)  # without a copy
    return _named(table, names, options)


def read_3dtk(path: Path, options: ScanOptions) -> Scan:
    """3DTK's text: centimeters from the scanner, with x right, y up and z forward."""
    table, names = _read_rows(path, options)
    table[abs(np.linalg.norm(table[:, :3], axis=1) - _NO_RETURN) < 0.5, :3] = np.nan
    options = options.with_defaults(origin=(0, 0, 0), axes="ruf", unit="cm")
    return _named(table, names, options)


def read_text(path: Path, options: ScanOptions) -> Scan:
    """XYZ, PTS and the like: a point on each line."""
    return _named(*_read_rows(path, options), options)


def _named(table: Array, names: Sequence[str], options: ScanOptions) -> Scan:
    if len(names) != table.shape[1]:
        raise InputError(f"the file has {table.shape[1]} columns, not {len(names)}. {_NAMING}")
    return Scan.from_fields(dict(zip(names, table.T, strict=True)), options)


def _is_sensor_layout(table: Array) -> bool:
    """With the wrong width, coordinates land in the later columns, where they show by sign or fraction."""
    extra = np.nan_to_num(table[:, 3:])
    return bool(len(table) and (extra >= 0).all() and (extra[:, 1:] % 1 == 0).all() and extra.max() < 2**16)


def _usual_columns(table: Array) -> tuple[str, ...]:
    """After x y z come reflectance, color and normals, each optional; values tell the last two apart."""
    names: tuple[str, ...] = _KITTI if table.shape[1] % 3 == 1 else _XYZ
    rows = np.nan_to_num(table[:: len(table) // 1000 + 1])
    while len(names) + 3 <= table.shape[1]:
        triple = rows[:, len(names) : len(names) + 3]
        lengths = np.linalg.norm(triple, axis=1)
        if _NORMAL[0] not in names and np.allclose(lengths[lengths > 0], 1, atol=0.02):
            names += _NORMAL
        elif _RGB[0] not in names and triple.min() >= 0 and (triple.max() <= 1 or (triple % 1 == 0).all()):
            names += _RGB
        else:
            break
    if len(names) != table.shape[1]:
        raise InputError(f"the meaning of its {table.shape[1]} columns is unknown. {_NAMING}")
    return names


def _read_rows(path: Path, options: ScanOptions) -> tuple[Array, tuple[str, ...]]:
    """The columns and their names. Titles and point counts are skipped, and text is named _."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = map(plain_nans, file)
        first, header, counts = _first_point(lines)
        table = _translation(first)
        cells = first.translate(table).split()
        names = options.columns or _header_names(header, len(cells), options)
        # Only names make text safe to skip: without them, it may be a damaged coordinate.
        text = [
            index for index, cell in enumerate(cells) if len(cells) == len(names) and not _is_number(cell)
        ]
        try:
            points = islice(_point_lines(chain([first], lines), table, counts), MAX_POINTS + 1)
            rows = np.loadtxt(points, ndmin=2, converters=dict.fromkeys(text, lambda _: 0))
        except ValueError as error:
            cause = str(error).split(";")[0].rstrip(".")
            raise InputError(
                f"a line is not a point like the first ({cause}). Correct or remove it."
            ) from error
    check_count(len(rows))
    if path.suffix.lower() == ".pts":
        check_complete(len(rows), sum(counts))
    return rows, tuple("_" if index in text else name for index, name in enumerate(names)) or _usual_columns(
        rows
    )


def _first_point(lines: Iterator[str]) -> tuple[str, str, list[int]]:
    """Read up to the first point: its line, the line before that names x, y and z, and a count."""
    header, counts = "", list[int]()
    for line in islice(lines, _TITLE_LINES):
        cells = line.translate(_translation(line)).split()
        numbers = sum(map(_is_number, cells))
        if numbers == len(cells) >= 3 or (header and numbers >= 2):
            return line, header, counts
        counts = [int(cells[0])] if len(cells) == 1 and cells[0].isdecimal() else counts
        plain = re.sub(r"\(.*?\)|\[.*?\]", "", line.lower())  # without units
        header = plain if set(_XYZ) <= set(_WORD.findall(plain)) else header
    raise InputError(f"none of its first {_TITLE_LINES} lines is a point. Save it as UTF-8 rows of x y z.")


def _header_names(header: str, count: int, options: ScanOptions) -> tuple[str, ...]:
    """The names of `count` columns. Between separators, a name may be empty or have several words."""
    words = tuple(_WORD.findall(header))
    cells = tuple(" ".join(_WORD.findall(cell)) for cell in re.split(r"[,;|\t]", header.rstrip()))
    if len(cells) == count and (set(_XYZ) <= set(cells) or options.fields):
        return cells
    if len(words) == count:
        return words
    if set(_XYZ) <= set(cells) and cells[:3] != _XYZ:  # the usual order would be wrong
        raise InputError(f"its header does not name the {count} columns one by one. {_NAMING}")
    return ()


def _translation(line: str) -> dict[int, int]:
    """Turn separators into spaces. A comma is the decimal sign if something else parts the numbers."""
    decimal = "." not in line and re.search(r"[\d\"][\s;|]+[-+\d\"]", line.strip()) is not None
    return str.maketrans(',;|"−', ".   -" if decimal else "    -")


def _point_lines(lines: Iterable[str], table: dict[int, int], counts: list[int]) -> Iterator[str]:
    """PTS writes a count before each block of points. Those lines go to `counts`."""
    for line in lines:
        plain = line.translate(table).strip()
        if plain.isdecimal():
            counts.append(int(plain))
        else:
            yield plain


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True
