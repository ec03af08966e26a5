"""What every label format is read into: labelled regions for each image that a file names."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import InitVar, dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from vocus.core.regions import Regions
from vocus.core.text import one_line
from vocus.errors import FileError
from vocus.io.clouds import is_scan
from vocus.io.folders import suffix_of
from vocus.io.images import IMAGE_SUFFIXES
from vocus.kernels.arrays import Mask

Corners = tuple[float, float, float, float]  # x1 y1 x2 y2
Warn = Callable[[str], None]

FORMATS = "COCO, Pascal VOC, YOLO, CVAT, LabelMe, Label Studio, VIA, MOT, GeoJSON or CSV"

_LONGEST_CLASS_NAME = 1000  # every row of a column of labels is as wide as the longest


class NotLabelsError(FileError):
    """A file is sound, but in no label format that vocus reads. In a folder it is passed over."""


def unknown_format(path: Path, what: str) -> NotLabelsError:
    """The error for such a file. `what` is its subject, as in "this JSON"."""
    return NotLabelsError(f"{path}: {what} is in no format that vocus reads. Export the labels as {FORMATS}.")


class Mark(NamedTuple):
    """One object as a format's reader parses it. An ignored one is neither object nor background."""

    label: str
    box: Corners
    ignore: bool = False


@dataclass
class Annotation:
    """What one label file says about one image. The marks become `regions` and `ignored`."""

    origin: Path  # the label file
    names: tuple[str, ...]  # what the image may be called, most trusted first
    marks: InitVar[Sequence[Mark]] = ()
    size: tuple[float, float] | None = None  # width and height, as the file states them
    frame: int | None = None  # from 0, if the image is a frame of the named recording
    relative: bool = False  # whether boxes are fractions of the image's sides
    has_sizes: bool = False  # whether boxes are written as a corner, a width and a height
    are_tracks: bool = False  # whether a box may have left the image, and then means nothing
    is_lost: bool = False  # whether the image is not where its data set says, so that no search may guess
    unread: str = ""  # a kind of shape that gives no box. The image is then no background
    embedded: Callable[[], bytes] | None = None  # reads a copy of the image that the label file holds
    rejected: Sequence[Corners] = ()  # places that are known not to be an object, in upright pixels
    partial: bool = False  # whether objects may lack a box
    regions: Regions = field(init=False)
    ignored: Mask = field(init=False)

    def __post_init__(self, marks: Sequence[Mark]) -> None:
        labels = [mark.label for mark in marks]
        if max(map(len, labels), default=0) > _LONGEST_CLASS_NAME:
            raise ValueError(f"a class name has more than {_LONGEST_CLASS_NAME} characters")
        self.regions = Regions([mark.box for mark in marks], label=labels)
        self.ignored = np.array([mark.ignore for mark in marks], bool)

    @property
    def is_paired(self) -> bool:
        """Whether the label file describes this image alone, and bears its name."""
        return self.origin.stem in self.names


class LabelSet(NamedTuple):
    """The annotations in one file or several, and the classes that they declare."""

    annotations: list[Annotation]
    classes: Sequence[str] = ()
    is_part: bool = False  # whether files of this kind in one folder belong together, as Pascal VOC's do
    are_results: bool = False  # whether a search wrote them. In a folder, any other labels come first
    notes: Sequence[str] = ()  # warnings for the user


def is_picture(path: str) -> bool:
    """Whether a file is something that boxes can be drawn on."""
    return suffix_of(path) in IMAGE_SUFFIXES or is_scan(path)


def paired_names(path: Path, written: str) -> tuple[str, ...]:
    """What the image of a one-image label file may be called.

    Tools pair the two files by name, and the name written inside goes stale when they are renamed.
    """
    is_current = PureWindowsPath(written).stem == path.stem
    return tuple(filter(None, (written, path.stem) if is_current else (path.stem, written)))


def from_results(path: Path, source: str, frame: int, marks: Sequence[Mark]) -> Annotation:
    """One frame of vocus's own results, whose paths start at the folder in which the search ran."""
    if os.path.exists(source) and not os.path.exists(path.parent / source):
        source = os.path.abspath(source)
    return Annotation(path, (source,), marks, frame=frame if frame or not is_picture(source) else None)


def folded(name: str) -> str:
    """A name without what typing and file systems vary: case, spaces, and forms of letters."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def listed(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and how many more there are."""
    return one_line(", ".join(names[:most])) + (f" and {len(names) - most} more" if len(names) > most else "")
