"""Copies labels from any format that vocus reads into the lesson, to be reviewed and corrected there."""

import math
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vocus.core.examples import Example
from vocus.core.files import PathLike, write_atomically
from vocus.core.regions import Regions
from vocus.core.scene import as_scene
from vocus.errors import FileError, InputError, VocusError
from vocus.imaging.pixels import MAX_PIXELS
from vocus.io.folders import natural_order, suffix_of
from vocus.io.images import IMAGE_SUFFIXES, image_shape
from vocus.labels.classes import Wanted
from vocus.labels.reading import WholeExample, read_whole
from vocus.labels.records import folded, listed
from vocus.ui.catalog import Catalog, Shot
from vocus.ui.lesson import UNNAMED, Lesson
from vocus.ui.marks import ClassBox, Marks, shorter_side
from vocus.ui.session import TeachingSession, is_writable_name

_FRAME = re.compile(r"(.*?)(?:, frame ([0-9]+))?", re.DOTALL)  # how `read_examples` names an example
_UNSAFE = re.compile(r"^/|^[A-Za-z]:|[\\\0]|(^|/)\.\.(/|$)")  # what could lead out of a folder


class Imported(NamedTuple):
    """How many pictures were `taken` over, how many `kept` their own marks, and the id of the change.

    `notes` say what was left out.
    """

    taken: int
    kept: int
    change: str | None
    notes: Sequence[str]


def import_sent(session: TeachingSession, files: Mapping[str, bytes]) -> Imported:
    """`import_labels` for what the user chose in the browser: contents, by their relative paths."""
    paths = [PurePosixPath(name) for name in files]
    if not paths or any(not one.parts or _UNSAFE.search(str(one)) for one in paths):
        raise InputError("no label files were chosen, or one has a name that cannot be used.")
    with tempfile.TemporaryDirectory(prefix="vocus-labels-") as top:
        place = Path(os.path.realpath(top), "chosen")

        def as_chosen(text: str) -> str:
            return text.replace(f"{place}{os.sep}", "").replace(str(place), "the chosen files")

        try:
            for path, content in zip(paths, files.values(), strict=True):
                write_atomically(place / path, content)
            tops = {one.parts[0] for one in paths}
            imported = import_labels(session, place / tops.pop() if len(tops) == 1 else place)
        except VocusError as error:
            raise FileError(as_chosen(str(error))) from error
    notes = list(map(as_chosen, imported.notes))
    session.add_notes(notes)
    return imported._replace(notes=notes)


def import_labels(session: TeachingSession, labels: PathLike) -> Imported:
    """Mark the folder's pictures as `labels` has them.

    Each counts as done. Pictures that have marks already keep them, so a restart loses no correction.
    The labels' own files are only read.
    """
    catalog, path, notes = session.catalog, Path(os.path.expanduser(labels)), list[str]()
    if os.path.realpath(path) == str(session.store.file.path):
        raise InputError(f"{labels} is where the page saves its boxes. Leave out --labels, or add --boxes.")

    def report(what: str, names: Sequence[str]) -> None:
        if names:
            notes.append(f"{labels}: {what}: {listed(names, 3)}.")

    read = read_whole([path], Wanted(everything=True), Path(catalog.root), None, catalog.scan, notes.append)
    shots = _shots_of([one.example for one in read.examples], catalog, labels)
    pairs = list(zip(shots, read.examples, strict=True))
    placed = {shot: one for shot, one in pairs if shot}
    strangers = [one.example.name for shot, one in pairs if not shot]
    report("pictures that the page does not show are left out", strangers)
    if not placed:
        raise FileError(f"{notes[-1]} Name the folder that holds them.")
    blanks = {shot: _blank_marks(catalog, shot, one.example) for shot, one in placed.items()}
    huge = [shot for shot, blank in blanks.items() if math.prod(blank.size) > MAX_PIXELS]
    report(f"pictures above {MAX_PIXELS // 10**6} megapixels are left out", [shot.title for shot in huge])
    placed = {shot: one for shot, one in placed.items() if shot not in huge}
    thin = [shot.title for shot, one in placed.items() if _loses_a_box(blanks[shot], one)]
    report("boxes of which less than a pixel lies in the picture are left out", thin)

    def update(lesson: Lesson) -> Lesson:
        if not (new := {shot: one for shot, one in placed.items() if shot not in lesson.marks}):
            return lesson
        parts = (part for one in new.values() for part in (one.example.regions, one.ignored))
        used = sorted({name for part in parts for name in part.label.tolist()}, key=natural_order)
        lesson, ids = _with_classes(lesson, [*filter(None, read.classes), *used])
        return lesson.with_marks({shot: _filled(blanks[shot], one, ids) for shot, one in new.items()})

    kept = {shot: marks for shot, marks in session.standing.lesson.marks.items() if shot in placed}
    own = [shot.title for shot, marks in kept.items() if not marks.imported]
    report("the labels of pictures that you had marked already are left out", own)
    return Imported(len(placed) - len(kept), len(kept), session.change(update), notes)


def _with_classes(lesson: Lesson, names: Sequence[str]) -> tuple[Lesson, dict[str, int]]:
    """The lesson with these classes, and the id of each. New ones keep their order: YOLO numbers by it."""
    is_blank = any(names) and not lesson.marks and list(lesson.classes.values()) == [UNNAMED]
    classes, ids = {} if is_blank else dict(lesson.classes), {}
    alike = {folded(name): key for key, name in classes.items()}  # but a set's own "A" and "a" stay apart
    for name in filter(None, names):
        [clean] = Lesson({}).with_name(1, name).classes.values()
        same = (key for key, known in classes.items() if known == clean)
        ids[name] = next(same, alike.get(folded(clean), max(classes, default=0) + 1))
        classes.setdefault(ids[name], clean)
    return replace(lesson, classes=classes), ids | {"": min(classes)}


def _shots_of(examples: Sequence[Example], catalog: Catalog, labels: PathLike) -> list[Shot | None]:
    """Examples are named from a folder at or above the labels: the one under which most names are found."""
    names = [match.groups() for one in examples if (match := _FRAME.fullmatch(one.name))]

    def under(folder: Path) -> list[Shot | None]:
        files = (Path(os.path.relpath(folder / name, catalog.root)).as_posix() for name, _ in names)
        shots = (
            Shot(file, int(frame) if frame else None) for file, (_, frame) in zip(files, names, strict=True)
        )
        return [shot if shot in catalog and is_writable_name(shot.file) else None for shot in shots]

    start = Path(os.path.abspath(os.path.expanduser(labels)))
    return min(map(under, [start, *start.parents, Path.cwd()]), key=lambda shots: shots.count(None))


def _blank_marks(catalog: Catalog, shot: Shot, example: Example) -> Marks:
    is_image = suffix_of(shot.file) in IMAGE_SUFFIXES
    height, width = image_shape(catalog.path(shot.file)) if is_image else as_scene(example.image).shape
    return Marks((width, height), fingerprint=catalog.fingerprint(shot.file))


def _loses_a_box(blank: Marks, whole: WholeExample) -> bool:
    return any(shorter_side(blank.fitted(box)) < 1 for box in whole.example.boxes.tolist())


def _filled(blank: Marks, whole: WholeExample, ids: dict[str, int]) -> Marks:
    def fitted(regions: Regions) -> tuple[ClassBox, ...]:
        pairs = zip(regions.xyxy.tolist(), regions.label.tolist(), strict=True)
        boxes = dict.fromkeys(ClassBox(blank.fitted(box), ids[name]) for box, name in pairs)
        return tuple(one for one in boxes if shorter_side(one.box) >= 1)

    example, crowds = whole.example, fitted(whole.ignored)
    return replace(
        blank,
        boxes=fitted(example.regions),
        rejected=tuple(map(blank.fitted, example.rejected.tolist())),
        complete=not example.partial,
        ignored=tuple(dict.fromkeys(one.box for one in crowds)),
        imported=True,
        ignored_classes=crowds,
    )
