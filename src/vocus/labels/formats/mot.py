"""The MOT Challenge's text format: frame, id, x, y, width, height and more, for one sequence.

Frames count from 1. They lie in a folder of images, or in a video beside the file.
"""

import csv
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vocus.errors import FileError
from vocus.io.folders import natural_order, suffix_of
from vocus.io.results import Format, Result
from vocus.io.sources import VIDEO_SUFFIXES
from vocus.labels.locating import names_in
from vocus.labels.parsing import frame_number, number, read_lines
from vocus.labels.records import Annotation, LabelSet, Mark, NotLabelsError, folded, is_picture
from vocus.labels.shapes import corner_and_size

_HEADER = re.compile(r"(?i)\W*frame\w*\W+(\w+_)?id\b")
_LONGEST_LINE = 10_000  # characters; the csv module refuses huge cells
_WITH_CLASS = (8, 9)  # cells in a line. The ten of MOT15 and of trackers' results end in x, y and z


def matches(lines: list[str]) -> bool:
    """Whether the first line, below any header, is two whole numbers and a box in pixels, unlike YOLO's."""
    line = next((line for line in lines if not _HEADER.match(line)), "")
    try:
        frame, track, _, _, width, height, *rest = map(number, _cells(line))
    except ValueError:
        return False
    return frame.is_integer() and track.is_integer() and min(width, height) > 1.5 and len(rest) <= 4


def read(path: Path, images: Path | None) -> LabelSet:
    """Read the frames that have a line. `images` is the folder of the frames or the video, if given."""
    names = path.with_name("labels.txt")  # CVAT writes the classes there
    classes = [name for _, name in read_lines(names)] if names.is_file() else []
    marks = defaultdict(list)
    for count, line in read_lines(path):
        if _HEADER.match(line) or not line.strip(",; \t"):
            continue
        try:
            cells = _cells(line)
            marks[frame_number(cells[0], first=1)].append(_mark(cells, classes))
        except ValueError as error:
            raise FileError(
                f"{path}, line {count}: {error}. A MOT line is frame, id, x, y, width and height."
            ) from error
    if not classes and len({mark.label for found in marks.values() for mark in found} - {""}) == 1:
        marks.update({at: [mark._replace(label="") for mark in found] for at, found in marks.items()})
    place = _frames_of(path, images)
    if place.is_file():
        annotations = [
            Annotation(path, (str(place),), found, frame=at, are_tracks=True) for at, found in marks.items()
        ]
    else:
        files = _by_frame(place, max(marks))
        annotations = [
            Annotation(
                path,
                (str(place / files.get(at, f"{at + 1:06}")),),
                found,
                are_tracks=True,
                is_lost=at not in files,
            )
            for at, found in marks.items()
        ]
    return LabelSet(annotations, classes, is_part=True)


class MotResults(Format):
    """The tracks of one sequence, as TrackEval scores them. Regions without an id get -1.

    `files` are the names of a folder's frames, so that one which is skipped does not renumber the rest.
    """

    def __init__(self, files: Sequence[str] = ()) -> None:
        self._places = {name: place for place, name in enumerate(files, 1)}

    def text(self, result: Result, number: int, first: bool) -> str:
        regions = result.regions
        ids = [-1] * len(regions) if regions.id is None else regions.id.tolist()
        frame = max(number, result.frame + self._places.get(result.source, 1))  # each file has a frame 0
        return "".join(
            f"{frame},{track},{x:.2f},{y:.2f},{x2 - x:.2f},{y2 - y:.2f},{score:.4f},-1,-1,-1\n"
            for track, (x, y, x2, y2), score in zip(
                ids, regions.xyxy.tolist(), regions.score.tolist(), strict=True
            )
        )


def _cells(line: str) -> list[str]:
    """Beside semicolons or tabs, commas are decimal marks. A spreadsheet may have put cells in quotes."""
    separator = next((mark for mark in ";\t," if mark in line), " ")
    return next(csv.reader([line.rstrip(",; ")[:_LONGEST_LINE]], delimiter=separator, skipinitialspace=True))


def _mark(cells: list[str], classes: list[str]) -> Mark:
    if len(cells) < 6:
        raise ValueError(f"it has {len(cells)} values")
    ignore = len(cells) > 6 and number(cells[6]) == 0
    kind = int(number(cells[7])) if len(cells) in _WITH_CLASS else 0
    if classes and kind > len(classes):
        raise ValueError(f"labels.txt has no class {kind}")
    # MOT17 flags its distractors, such as reflections. Without a class, they are ignored for every class.
    label = "" if kind < 1 else classes[kind - 1] if classes else "" if ignore else str(kind)
    return Mark(label, corner_and_size(*cells[2:6]), ignore)


def _frames_of(path: Path, images: Path | None) -> Path:
    """The folder of frames, or the video."""
    path = Path(os.path.abspath(path))
    folder = path.parent.parent if path.parent.name.lower() == "gt" else path.parent
    is_nameless = path.stem.lower() == "gt"
    name, folder = folded(folder.name if is_nameless else path.stem), (images or folder).absolute()
    inside = [folder / one for one in names_in(str(folder))]
    videos = [one for one in inside if suffix_of(one) in VIDEO_SUFFIXES]
    choices = [one for one in videos if folded(one.stem) == name]
    folders = [folder / "img1", folder / name / "img1", folder / path.stem, folder / "frames"]
    choices += [one for one in [*folders, folder / "images"] if _pictures(one)]
    if is_nameless or images:
        choices += [folder] if _pictures(folder) else []
        choices = choices or videos * (len(videos) == 1)
    if not choices:
        raise NotLabelsError(  # in a folder of other labels, it may be a tracker's output
            f"{path}: found no frames for these MOT labels. Put them in {folder / 'img1'}, or a video with "
            "the file's name beside it, or name their folder with --images."
        )
    return choices[0]


def _pictures(folder: Path) -> list[str]:
    return sorted(filter(is_picture, names_in(str(folder))), key=natural_order)


def _by_frame(folder: Path, last: int) -> dict[int, str]:
    """The files by frame from 0: by the numbers in their names if those are frames', or else in order."""
    files = _pictures(folder)
    numbered = {int(found[1]): file for file in files if (found := re.search(r"([0-9]+)\.\w+$", file))}
    if len(numbered) < len(files) or min(numbered) > last + 1:
        return dict(enumerate(files))
    return {count - (0 not in numbered): file for count, file in numbered.items()}
