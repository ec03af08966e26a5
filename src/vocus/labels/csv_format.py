"""CSV files with named columns: TensorFlow's, makesense.ai's, VIA's, and those that people type."""

import math
from pathlib import Path
from typing import NamedTuple

from vocus.errors import FileError
from vocus.labels.json_formats import parse_json, via_marks
from vocus.labels.records import Box, Entry, Labels, Mark, around, corner_and_size, is_set, stated_size
from vocus.labels.table import Table, read_table

_FILE = (
    *("filename", "filepath", "imagepath", "imagename", "imagefile", "imagefilename", "imgpath", "imgname"),
    *("file", "image", "img", "path", "photo", "picture", "imageid", "source", "frame", "name"),
)
_CLASS = (
    *("classname", "labelname", "categoryname", "class", "label", "category", "classes", "labels", "object"),
    *("objectclass", "type", "tag", "species", "name", "classid", "labelid", "categoryid", "cls"),
)
_IGNORE = ("difficult", "iscrowd", "ignore", "isgroupof")
_VIA_SHAPE, _VIA_ATTRIBUTES = "regionshapeattributes", "regionattributes"

_CORNERS = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom", "xtl ytl xbr ybr")
_CORNERS_TOO = ("minx miny maxx maxy", "roix1 roiy1 roix2 roiy2", "bboxx1 bboxy1 bboxx2 bboxy2")
_SIZES = ("bboxwidth bboxheight", "boxwidth boxheight", "bboxw bboxh", "w h", "width height")
_STARTS = ("xmin ymin", "left top", "x1 y1", "bboxx bboxy", "bboxleft bboxtop", "x y")
_CENTERS = ("cx cy", "xcenter ycenter", "centerx centery", "xc yc", "xcentre ycentre")

_WANTED = "columns for the image (filename) and the box (xmin, ymin, xmax, ymax or x, y, width, height)"


class _BoxColumns(NamedTuple):
    style: str  # "corners", "start" or "center"
    names: list[str]


_BOXES = [
    *(_BoxColumns("corners", names.split()) for names in _CORNERS + _CORNERS_TOO),
    *(_BoxColumns("center", f"{center} {size}".split()) for center in _CENTERS for size in _SIZES),
    *(_BoxColumns("start", f"{start} {size}".split()) for start in _STARTS for size in _SIZES),
]


def read_csv(path: Path) -> Labels:
    """One row is one box. A row without numbers names an image that shows no object."""
    table = read_table(path, _is_header, _WANTED)
    if _first(("z", "cz", "zmin", "z1", "zcenter", "centerz"), table.columns) and not _is_flat(table.columns):
        raise FileError(
            f"{path}: these seem to be 3D boxes. Name that file alone, with the columns of scans."
        )
    file_column = _first(_FILE, table.columns) or ""
    box = _box_columns(table.columns)
    marks = _marks(table, box, file_column) if box else _via_marks(table)
    relative = _is_relative(table, box, [mark.box for row in marks for mark in row])
    has_sizes = box is not None and box.style == "start"
    entries: dict[str, Entry] = {}
    rows = zip(table.lines, table.texts(file_column), _sizes(table, box), marks, strict=True)
    for line, name, size, row_marks in rows:
        if not name:
            raise FileError(f"{path}, line {line}: {file_column} is empty. Name the image in every row.")
        entry = Entry(path, (name,), size=size, relative=relative, has_sizes=has_sizes)
        entries.setdefault(name, entry).marks += row_marks
    return Labels("CSV", list(entries.values()))


def _is_header(columns: list[str]) -> bool:
    return bool(_first(_FILE, columns) and (_box_columns(columns) or _VIA_SHAPE in columns))


def _is_flat(columns: list[str]) -> bool:
    """Whether a z column is only a remark, such as the distance, beside a box in the image."""
    return not _first(("length", "depth", "zmax", "z2", "l", "dz"), columns)


def _first(names: tuple[str, ...], columns: list[str]) -> str | None:
    return next((name for name in names if name in columns), None)


def _box_columns(columns: list[str]) -> _BoxColumns | None:
    return next((box for box in _BOXES if set(box.names) <= set(columns)), None)


def _cells(table: Table, column: str | None) -> list[str]:
    return table.texts(column) if column else [""] * len(table.rows)


def _marks(table: Table, box: _BoxColumns, file_column: str) -> list[list[Mark]]:
    others = [column for column in table.columns if column != file_column]
    labels, flags = _cells(table, _first(_CLASS, others)), _cells(table, _first(_IGNORE, others))
    marks: list[list[Mark]] = []
    for line, values, label, flag in zip(table.lines, table.numbers(*box.names), labels, flags, strict=True):
        empty = [name for name, value in zip(box.names, values, strict=True) if math.isnan(value)]
        if 0 < len(empty) < 4:
            raise FileError(f"{table.path}, line {line}: {empty[0]} is empty. Fill it in, or remove the row.")
        marks.append([] if empty else [Mark(label, _box(box.style, *values), is_set(flag))])
    return marks


def _box(style: str, x: float, y: float, third: float, fourth: float) -> Box:
    if style == "corners":
        return x, y, third, fourth
    return around(x, y, third / 2, fourth / 2) if style == "center" else corner_and_size(x, y, third, fourth)


def _via_marks(table: Table) -> list[list[Mark]]:
    cells = zip(
        table.texts(_VIA_SHAPE), _cells(table, _first((_VIA_ATTRIBUTES,), table.columns)), strict=True
    )
    return [via_marks(parse_json(shape or "{}"), parse_json(about or "{}")) for shape, about in cells]


def _is_relative(table: Table, box: _BoxColumns | None, boxes: list[Box]) -> bool:
    """Boxes that all end within the first two pixels are fractions of the image."""
    if not boxes or not 0 < max(max(corners) for corners in boxes) < 2:
        return False
    if box and box.names[0] in ("x", "bboxx"):
        raise FileError(
            f"{table.path}: the boxes are fractions of the image, so x and y may be the center or the "
            "corner. Call these columns cx and cy, or xmin and ymin."
        )
    return True


def _sizes(table: Table, box: _BoxColumns | None) -> list[tuple[float, float] | None]:
    others = [column for column in table.columns if not box or column not in box.names]
    widths = _cells(table, _first(("imagewidth", "imgwidth", "width"), others))
    heights = _cells(table, _first(("imageheight", "imgheight", "height"), others))
    return [stated_size(width, height) for width, height in zip(widths, heights, strict=True)]
