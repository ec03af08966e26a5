"""CSV files with named columns: TensorFlow's, VIA's, vocus's own results, and those that people type."""

import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from vocus.errors import FileError
from vocus.io.results import unmarked
from vocus.labels.formats import via
from vocus.labels.parsing import frame_number, is_set, parse_json, stated_size
from vocus.labels.records import Annotation, Corners, LabelSet, Mark, from_results
from vocus.labels.shapes import around, corner_and_size
from vocus.labels.table import Table, read_table

_FILE = (
    *("filename", "filepath", "imagepath", "imagename", "imagefile", "imagefilename", "imgpath", "imgname"),
    *("file", "image", "img", "path", "photo", "picture", "imageid", "source", "frame", "name"),
)
_CLASS = (
    *("classname", "labelname", "categoryname", "class", "label", "category", "classes", "labels", "object"),
    *("objectclass", "type", "tag", "species", "name", "classid", "labelid", "categoryid", "cls"),
)
_DEPTHS = ("length", "depth", "zmax", "z2", "l", "dz")
_IGNORE = ("difficult", "iscrowd", "ignore", "isgroupof")
_VIA_SHAPE, _VIA_ATTRIBUTES = "regionshapeattributes", "regionattributes"

_CORNERS = ("xmin ymin xmax ymax", "x1 y1 x2 y2", "x0 y0 x1 y1", "left top right bottom", "xtl ytl xbr ybr")
_CORNERS_TOO = ("minx miny maxx maxy", "roix1 roiy1 roix2 roiy2", "bboxx1 bboxy1 bboxx2 bboxy2")
_SIZES = ("bboxwidth bboxheight", "boxwidth boxheight", "bboxw bboxh", "w h", "width height")
_STARTS = ("xmin ymin", "left top", "x1 y1", "bboxx bboxy", "bboxleft bboxtop", "x y")
_CENTERS = ("cx cy", "xcenter ycenter", "centerx centery", "xc yc", "xcentre ycentre")

_RESULT_COLUMNS = {"source", "frame", "label", "score"}

_WANTED = "columns for the image (filename) and the box (xmin, ymin, xmax, ymax or x, y, width, height)"


class _BoxColumns(NamedTuple):
    style: str  # "corners", "start" or "center"
    names: list[str]


_BOXES = [
    *(_BoxColumns("corners", names.split()) for names in _CORNERS + _CORNERS_TOO),
    *(_BoxColumns("center", f"{center} {size}".split()) for center in _CENTERS for size in _SIZES),
    *(_BoxColumns("start", f"{start} {size}".split()) for start in _STARTS for size in _SIZES),
]


def read(path: Path) -> LabelSet:
    """One row is one box. A row without numbers names an image that shows no object."""
    table = read_table(path, _is_header, _WANTED)
    # A z column alone is only a remark, such as the distance, beside a box in the image.
    if table.first("z", "cz", "zmin", "z1", "zcenter", "centerz") and table.first(*_DEPTHS):
        raise FileError(
            f"{path}: these seem to be 3D boxes. Name that file alone, with the columns of scans."
        )
    file_column, box = table.first(*_FILE), _box_columns(table.columns)
    are_results = set(table.columns) >= _RESULT_COLUMNS
    marks = _marks(table, box, file_column) if box else _via_marks(table)
    relative = _is_relative(table, box, [mark.box for row in marks for mark in row])
    frames = table.texts("frame" if are_results else "")
    found: dict[tuple[str, int], list[Mark]] = defaultdict(list)
    sizes: dict[str, tuple[float, float] | None] = {}
    rows = zip(table.lines, _names(table, file_column), frames, _sizes(table, box), marks, strict=True)
    for line, name, frame, size, row_marks in rows:
        if not name:
            raise FileError(f"{path}, line {line}: {file_column} is empty. Name the image in every row.")
        found[name, frame_number(frame or 0)] += row_marks
        sizes.setdefault(name, size)
    if are_results:
        return LabelSet([from_results(path, *key, own) for key, own in found.items()], are_results=True)
    has_sizes = box is not None and box.style == "start"
    return LabelSet(
        [
            Annotation(path, (name,), own, sizes[name], relative=relative, has_sizes=has_sizes)
            for (name, _), own in found.items()
        ]
    )


def _names(table: Table, column: str) -> list[str]:
    """Results guard names against spreadsheets with an apostrophe, which is no part of the name."""
    texts = table.texts(column)
    return list(map(unmarked, texts)) if set(table.columns) >= _RESULT_COLUMNS else texts


def _is_header(columns: list[str]) -> bool:
    return bool(_first(_FILE, columns) and (_box_columns(columns) or _VIA_SHAPE in columns))


def _first(names: tuple[str, ...], columns: list[str]) -> str:
    return next((name for name in names if name in columns), "")


def _box_columns(columns: list[str]) -> _BoxColumns | None:
    return next((box for box in _BOXES if set(box.names) <= set(columns)), None)


def _marks(table: Table, box: _BoxColumns, file_column: str) -> list[list[Mark]]:
    others = [column for column in table.columns if column != file_column]
    labels, flags = _names(table, _first(_CLASS, others)), table.texts(_first(_IGNORE, others))
    marks: list[list[Mark]] = []
    for line, values, label, flag in zip(table.lines, table.numbers(*box.names), labels, flags, strict=True):
        empty = [name for name, value in zip(box.names, values, strict=True) if math.isnan(value)]
        if 0 < len(empty) < 4:
            raise FileError(f"{table.path}, line {line}: {empty[0]} is empty. Fill it in, or remove the row.")
        marks.append([] if empty else [Mark(label, _box(box.style, *values), is_set(flag))])
    return marks


def _box(style: str, x: float, y: float, third: float, fourth: float) -> Corners:
    if style == "corners":
        return x, y, third, fourth
    return around(x, y, third / 2, fourth / 2) if style == "center" else corner_and_size(x, y, third, fourth)


def _via_marks(table: Table) -> list[list[Mark]]:
    cells = zip(table.texts(_VIA_SHAPE), table.texts(table.first(_VIA_ATTRIBUTES)), strict=True)
    return [via.marks(parse_json(shape or "{}"), parse_json(about or "{}")) for shape, about in cells]


def _is_relative(table: Table, box: _BoxColumns | None, boxes: list[Corners]) -> bool:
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
    widths = table.texts(_first(("imagewidth", "imgwidth", "width"), others))
    heights = table.texts(_first(("imageheight", "imgheight", "height"), others))
    return [stated_size(width, height) for width, height in zip(widths, heights, strict=True)]
