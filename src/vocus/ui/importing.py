"""Copies labels from any format that vocus reads into the lesson, to be reviewed and corrected there."""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from vocus.core.examples import Example
from vocus.core.files import PathLike, write_atomically
from vocus.core.scene import as_scene
from vocus.errors import FileError, InputError, VocusError
from vocus.io.folders import suffix_of
from vocus.io.images import IMAGE_SUFFIXES, image_shape
from vocus.labels.reading import read_examples
from vocus.labels.records import folded, listed
from vocus.ui.catalog import Catalog, Shot
from vocus.ui.lesson import UNNAMED, Lesson
from vocus.ui.marks import ClassBox, Marks, shorter_side
from vocus.ui.session import TeachingSession, is_writable_name

_FRAME = re.compile(r"(.*?)(?:, frame ([0-9]+))?", re.DOTALL)  # how `read_examples` names an example
_UNSAFE = re.compile(r"^/|^[A-Za-z]:|[\\\0]|(^|/)\.\.(/|$)")  # what could lead out of a folder


class Imported(NamedTuple):
    """How many pictures were `taken` over, how many `kept` their own marks, and the id of the change."""

    taken: int
    kept: int
    change: str | None


def import_sent(session: TeachingSession, files: Mapping[str, bytes]) -> Imported:
    """`import_labels` for what the user chose in the browser: contents, by their relative paths."""
    paths = [PurePosixPath(name) for name in files]
    if not paths or any(not one.parts or _UNSAFE.search(str(one)) for one in paths):
        raise InputError("no label files were chosen, or one has a name that cannot be used.")
    with tempfile.TemporaryDirectory(prefix="vocus-labels-") as top:
        place, said = Path(os.path.realpath(top), "chosen"), len(session.notes)

        def as_chosen(text: str) -> str:
            return text.replace(f"{place}{os.sep}", "").replace(str(place), "the chosen files")

        try:
            for path, content in zip(paths, files.values(), strict=True):
                write_atomically(place / path, content)
            tops = {one.parts[0] for one in paths}
            return import_labels(session, place / tops.pop() if len(tops) == 1 else place)
        except VocusError as error:
            raise FileError(as_chosen(str(error))) from error
        finally:
            session.notes[said:] = map(as_chosen, session.notes[said:])


def import_labels(session: TeachingSession, labels: PathLike) -> Imported:
    """Mark the folder's pictures as `labels` has them.

    Each counts as done. Pictures that have marks already keep them, so a restart loses no correction.
    The labels' own files are only read. What is left out goes to the session's notes.
    """
    catalog = session.catalog
    if os.path.realpath(labels) == str(session.store.file.path):
        raise InputError(f"{labels} is where the page saves its boxes. Leave out --labels, or add --boxes.")
    examples = read_examples(
        labels, all_labels=True, scan=catalog.scan, images=catalog.root, warn=session.notes.append
    )
    shots = _shots_of(examples, catalog, labels)
    placed = {shot: one for shot, one in zip(shots, examples, strict=True) if shot}
    if strangers := [one.name for shot, one in zip(shots, examples, strict=True) if not shot]:
        text = f"{labels}: pictures that the page does not show are left out: {listed(strangers, 3)}."
        if not placed:
            raise FileError(f"{text} Name the folder that holds them.")
        session.notes.append(text)
    blanks = {shot: _blank_marks(catalog, shot, one) for shot, one in placed.items()}

    def update(lesson: Lesson) -> Lesson:
        new = {shot: one for shot, one in placed.items() if shot not in lesson.marks}
        names = dict.fromkeys(name for one in new.values() for name in one.regions.label.tolist())
        if any(names) and not lesson.marks and list(lesson.classes.values()) == [UNNAMED]:
            lesson = replace(lesson, classes={})
        ids = {}
        for name in names:  # boxes without a class join the first one
            fitting = [key for key, known in lesson.classes.items() if folded(name) in ("", folded(known))]
            ids[name] = fitting[0] if fitting else max(lesson.classes, default=0) + 1
            lesson = lesson if fitting else lesson.with_name(ids[name], name or UNNAMED)
        return lesson.with_marks({shot: _filled(blanks[shot], one, ids) for shot, one in new.items()})

    kept = len(placed.keys() & session.standing.lesson.marks.keys())
    return Imported(len(placed) - kept, kept, session.change(update))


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


def _filled(blank: Marks, example: Example, ids: dict[str, int]) -> Marks:
    pairs = zip(example.boxes.tolist(), example.regions.label.tolist(), strict=True)
    boxes = dict.fromkeys(ClassBox(blank.fitted(box), ids[name]) for box, name in pairs)
    crowds = dict.fromkeys(map(blank.fitted, example.ignore.tolist()))
    return replace(
        blank,
        boxes=tuple(one for one in boxes if shorter_side(one.box) >= 1),
        ignored=tuple(box for box in crowds if shorter_side(box) >= 1),
        rejected=tuple(map(blank.fitted, example.rejected.tolist())),
        complete=not example.partial,
    )
