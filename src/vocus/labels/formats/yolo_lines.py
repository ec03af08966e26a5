"""The lines of YOLO's text files, and the boxes that they stand for.

A line is a class number and a box's center and size, as fractions of the image. It may go on with key
points, or hold an outline's points in place of the box.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vocus.errors import FileError
from vocus.kernels.arrays import Array, Mask
from vocus.labels.parsing import number, read_lines
from vocus.labels.records import Mark
from vocus.labels.shapes import around, bounds

_SLACK = 0.5  # of the image's side, by which a box may reach beyond it
_FORM = (
    "A YOLO line is a class number and the box's center x, center y, width and height, "
    "as fractions of the image."
)


class YoloClasses(NamedTuple):
    """The names of class numbers, and whether long lines hold key points, as far as these are known."""

    names: Mapping[int, str]
    has_key_points: bool | None = None


class YoloLine(NamedTuple):
    """One object's class and numbers. `place` is its file and line, for messages."""

    place: str
    label: str
    values: list[float]


def matches(line: str) -> bool:
    """Whether a line is a class number and four numbers, or more that are fractions."""
    numbers = re.fullmatch(r"[0-9]+(\.0*)?([\s,;]+[-+.0-9eE]+){4,}", line[:200].rstrip(" \t,;"))
    return bool(numbers) and may_be_line(line)


def may_be_line(line: str) -> bool:
    """Whether a line may be meant as YOLO's, with its class perhaps by name. KITTI's or DOTA's is not."""
    first, *rest = _cells(line)
    try:
        values = [number(cell) for cell in rest[:8]]
    except ValueError:
        return first.isdecimal() and len(rest) == 4
    return len(values) >= 3 and (max(map(abs, values)) <= 2 or (first.isdecimal() and len(rest) == 4))


def _cells(line: str) -> list[str]:
    return re.split(r"[,;]?\s+|;", line) if re.search(r"[\s;]", line) else line.split(",")


def parsed_lines(path: Path, classes: YoloClasses) -> list[YoloLine]:
    """The lines of one image's file."""
    lines = []
    for count, line in read_lines(path):
        first, *rest = _cells(line)
        try:
            if len(rest) < 4 or len(rest) == 5:
                raise ValueError(f"it has {len(rest) + 1} values")
            values = [number(cell) for cell in rest]
            label = first if first[:1].isalpha() else _class_name(number(first), classes.names)
        except ValueError as error:
            raise FileError(f"{path}, line {count}: {error}. {_FORM}") from error
        lines.append(YoloLine(f"{path}, line {count}", label, values))
    return lines


def marks_of(files: list[list[YoloLine]], classes: YoloClasses) -> list[list[Mark]]:
    """Each file's boxes. All files are taken together to tell key points from outlines."""
    has_key_points = classes.has_key_points
    if has_key_points is None:
        has_key_points = _hold_key_points([line for lines in files for line in lines if len(line.values) > 4])
    return [[_mark(line, has_key_points) for line in lines] for lines in files]


def _hold_key_points(lines: list[YoloLine]) -> bool:
    """Whether long lines are boxes with key points, and not outlines.

    Lines of key points are all equally long, and their points lie in their boxes or are unset (0 or less).
    """
    if len({len(line.values) for line in lines}) != 1:
        return False
    values = np.array([line.values for line in lines])
    rest = values[:, 4:]
    flags = rest[:, 2::3]  # if each point has a visibility
    if rest.shape[1] % 3 == 0 and np.isin(flags, (0, 1, 2)).all() and (rest.shape[1] % 2 or 2 in flags):
        return True
    if rest.shape[1] == 4 and np.allclose(
        values[:, :2] + rest[:, :2], values[:, 2:4] + rest[:, 2:], atol=2e-3
    ):
        return False  # turned rectangles
    if (abs(values[:, :2] - 0.5) + values[:, 2:4] / 2 > 0.55).mean() > 0.1:
        return False  # the boxes would reach far beyond the image
    for length in (2, 3):  # a point may come with its visibility or a model's confidence
        if rest.shape[1] % length:
            continue
        points = rest.reshape(len(rest), -1, length)[..., :2]
        if (_in_boxes(points, values) | (points <= 0).all(2)).mean() < 0.9:
            continue
        # In an outline, what would be the size is a point, and lies among the others.
        if rest.shape[1] % 2 == 0 and _in_boxes(values[:, None, 2:4], values).all():
            raise FileError(
                f"{lines[0].place}: this may be an outline, or a box with key points. Say which in "
                f"data.yaml, with 'task: segment' or 'kpt_shape: [{points.shape[1]}, {length}]'."
            )
        return True
    return False


def _in_boxes(points: Array, values: Array) -> Mask:
    """Which of (lines, n, 2) points lie in the box that their line begins with, or just beside it."""
    return np.asarray((abs(points - values[:, None, :2]) <= 0.6 * values[:, None, 2:4]).all(2))


def _mark(line: YoloLine, has_key_points: bool) -> Mark:
    values = line.values[:4] if has_key_points else line.values
    if len(values) % 2:
        raise FileError(f"{line.place}: it has {len(values) + 1} values. {_FORM}")
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise FileError(f"{line.place}: {max(values, key=abs):g} is not between 0 and 1. {_FORM}")
    box = around(values[0], values[1], values[2] / 2, values[3] / 2) if len(values) == 4 else bounds(values)
    return Mark(line.label, box)


def _class_name(value: float, names: Mapping[int, str]) -> str:
    if not value.is_integer() or value < 0 or (names and int(value) not in names):
        raise ValueError(f"{value:g} is not the number of one of the {len(names) or 'known'} classes")
    return names.get(int(value), str(int(value)))
