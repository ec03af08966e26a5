"""One folder being taught. It joins the folder's files, the saved lesson and the background learning."""

import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from vocus.core.files import PathLike
from vocus.errors import FileError, InputError
from vocus.io.folders import natural_order
from vocus.io.images import write_image
from vocus.laser.options import ScanOptions
from vocus.ui.boxes_file import BoxesFile
from vocus.ui.catalog import Catalog, Listing, Shot
from vocus.ui.lesson import Lesson
from vocus.ui.marks import Box, ClassBox, Marks
from vocus.ui.picture_cache import DecodedShot
from vocus.ui.store import LessonStore, UnsavedError, refuse_link
from vocus.ui.teaching import Material, MethodChoice, Taught, Teacher
from vocus.ui.worker import BackgroundWorker

BOXES_FILE = "vocus-boxes.json"

_RESCAN_SECONDS, _RESCAN_SHARE = 1.0, 0.1  # the least pause between listings, and their most share of time


class PictureEdit(Struct, forbid_unknown_fields=True):
    """A change to one picture's marks. `stamp` is that of the file as the user saw it."""

    key: str
    stamp: str = ""
    add: tuple[ClassBox, ...] = ()
    reject: tuple[Box, ...] = ()
    remove: tuple[Box, ...] = ()
    complete: bool | None = None


class Standing(NamedTuple):
    """The lesson, held against the folder's listing.

    `shots` are all pictures in the order of their names, with the marked frames of videos. Marks of files
    that are `missing`, or have `changed` since they were marked, stay in the lesson but are not `usable`.
    """

    lesson: Lesson
    listing: Listing
    shots: Sequence[Shot]
    usable: Mapping[Shot, Marks]
    missing: Sequence[Shot]
    changed: Sequence[Shot]


class TeachingSession:
    """Safe to use from several threads. `flags` are the command-line words for `scan` and `bands`."""

    def __init__(
        self,
        folder: PathLike,
        boxes: PathLike | None = None,
        choice: MethodChoice | None = None,
        scan: ScanOptions | None = None,
        flags: Sequence[str] = (),
        bands: Sequence[int] | None = None,
    ) -> None:
        self.catalog, self.flags = Catalog(folder, scan, bands), flags
        path = Path(self.catalog.root, BOXES_FILE) if boxes is None else Path(os.path.realpath(boxes))
        if path.suffix.lower() != ".json":
            raise InputError(f"{boxes}: the boxes are kept as COCO, so name a file that ends in .json.")
        self.store = LessonStore(BoxesFile(path, self.catalog.root))
        self.teacher = Teacher(self.catalog, choice or MethodChoice())
        self.worker = BackgroundWorker(self.teacher, self._on_taught)
        self.notes: list[str] = []  # for the user, such as what an import left out
        self._lock, self._rescan_at = threading.Lock(), 0.0
        with self._lock:
            self.standing = self._new_standing()

    def close(self) -> None:
        """End the background work."""
        self.worker.close()

    def add_notes(self, notes: Sequence[str]) -> None:
        """Show these on the page, each once."""
        self.notes = list(dict.fromkeys([*self.notes, *notes]))
        self.worker.version += 1

    def refresh(self) -> None:
        """Follow what another process has done to the file of boxes."""
        with self._lock:
            self.store.refresh()
            self._follow()

    def rescan(self, *, if_due: bool = False) -> None:
        """Follow files that were added, changed, renamed or removed."""
        start = time.monotonic()
        if if_due and start < self._rescan_at:
            return
        self._rescan_at = float("inf")
        try:
            self.catalog.rescan()
        finally:
            self._rescan_at = start + max(_RESCAN_SECONDS, (time.monotonic() - start) / _RESCAN_SHARE)
        with self._lock:
            self._follow()

    def change(self, update: Callable[[Lesson], Lesson]) -> str | None:
        """Save what `update` makes of the lesson, and learn again. Returns an id for `revert`."""
        with self._lock:
            name = self.store.change(update)
            self._follow()
        return name

    def revert(self, name: str) -> tuple[str | None, Shot | None]:
        """Undo a change. Returns the id of this undoing, whose reverting is a redo, and its one picture."""
        change = self.store.past_change(name)
        shot = change.shots[0] if len(change.shots) == 1 and change.shots[0] in self.catalog else None
        return self.change(lambda lesson: lesson.reverted(change)), shot

    def edit(self, edits: Sequence[PictureEdit]) -> str | None:
        """Change the marks of some pictures, as one step."""
        blanks = [self._blank_marks(self.catalog.shot(one.key), one.stamp) for one in edits]

        def update(lesson: Lesson) -> Lesson:
            for one, (shot, blank) in zip(edits, blanks, strict=True):
                marks = lesson.marks.get(shot, blank)
                marks.check_size(blank.size, shot.title)
                if marks.fingerprint not in ("", blank.fingerprint):
                    raise InputError(f"{shot.title} has changed. First keep its old marks, or remove them.")
                marks = marks.edited(one.add, one.reject, one.remove, one.complete)
                lesson = lesson.with_marks({shot: replace(marks, fingerprint=blank.fingerprint)})
            return lesson

        return self.change(update)

    def keep_marks(self, shot: Shot) -> str | None:
        """Accept that the marks still fit a file that has changed."""
        blank = self._blank_marks(shot, "")[1]

        def update(lesson: Lesson) -> Lesson:
            marks = lesson.marks.get(shot, blank)
            marks.check_size(blank.size, shot.title)
            return lesson.with_marks({shot: replace(marks, fingerprint=blank.fingerprint)})

        return self.change(update)

    def clear(self, shots: Sequence[Shot]) -> str | None:
        """Remove all marks of these pictures, also if they can no longer be read."""
        return self.change(lambda lesson: lesson.with_marks(dict.fromkeys(shots)))

    def picture(self, shot: Shot, side: int = 640) -> DecodedShot:
        """A picture whose longer side has at least `side` pixels, if the full one has."""
        return self.teacher.searched.at_least(shot, lambda shape: max(max(shape) / side, 1))

    def taught(self) -> Taught:
        """The target of the present marks, once it is learned."""
        self.worker.wait(for_search=False)
        _, _, taught, problem = self.worker.round
        if taught is None:
            raise InputError(problem or "there is no target yet. Draw a box around the object.")
        return taught

    def threshold(self, taught: Taught) -> float:
        """The score from which a focus counts as found: the user's, or else the target's own."""
        chosen = self.standing.lesson.min_score
        return taught.own_threshold if chosen is None else max(chosen, taught.lowest_threshold)

    def copy_frames(self, taught: Taught) -> None:
        """Write the marked video frames as the images that the file of boxes names."""
        for shot in (shot for shot in taught.marks if shot.frame is not None):
            refuse_link(path := self.store.file.image_path(shot))
            if not os.path.exists(path) or os.path.getmtime(path) < os.path.getctime(
                self.catalog.path(shot.file)
            ):
                write_image(path, self.teacher.marked.exact(shot).scene.image)

    def _blank_marks(self, shot: Shot, seen: str) -> tuple[Shot, Marks]:
        if not is_writable_name(shot.file):
            raise InputError("a label file cannot hold this file's name, or its folder's. Rename it.")
        picture = self.picture(shot)
        if seen not in ("", picture.stamp):
            raise InputError(f"{shot.title} has just changed on disk. Look at it again, and then mark it.")
        return shot, Marks(picture.size, fingerprint=self.catalog.fingerprint(shot.file))

    def _follow(self) -> None:
        if self.standing.lesson is not self.store.lesson or self.standing.listing is not self.catalog.listing:
            self.standing = self._new_standing()
            self.worker.version += 1

    def _new_standing(self) -> Standing:
        """Compare the lesson with the folder, and give the worker what follows from it."""
        if self._with_renames(self.store.lesson) is not self.store.lesson:
            with suppress(UnsavedError):  # then the marks are reported as missing
                self.store.change(self._with_renames)
        lesson, listing = self.store.lesson, self.catalog.listing
        present = {shot: marks for shot, marks in lesson.marks.items() if shot.file in listing.stamps}
        changed = [
            shot
            for shot, marks in present.items()
            if marks.fingerprint not in ("", self.catalog.fingerprint(shot.file))
        ]
        # In the order in which `read_examples` gives them, so that `vocus learn` learns the very same.
        order = sorted(present.keys() - changed, key=lambda x: natural_order(self.store.file.image_path(x)))
        usable = {shot: present[shot] for shot in order}
        places = {file: place for place, file in enumerate(listing.stamps)}
        shots = sorted({*listing.shots, *present}, key=lambda shot: (places[shot.file], shot.frame or 0))
        own_stamps = {shot: listing.stamps[shot.file] for shot in usable}
        done = {shot for shot, marks in usable.items() if marks.complete}  # no guess would count in these
        stamps = {shot: listing.stamps[shot.file] for shot in shots if shot not in done}
        self.worker.request(
            Material(usable, own_stamps, lesson.rotate, lesson.mirror, lesson.classes), stamps
        )
        missing = [shot for shot in lesson.marks if shot not in present]
        return Standing(lesson, listing, shots, usable, missing, changed)

    def _with_renames(self, lesson: Lesson) -> Lesson:
        """Move the marks of each missing file to an unmarked one with the same content."""
        lost = {shot: x for shot, x in lesson.marks.items() if x.fingerprint and shot not in self.catalog}
        twins = self.catalog.files_with({marks.fingerprint for marks in lost.values()})
        moved: dict[Shot, Marks | None] = {}
        for shot, marks in lost.items():
            for new in (
                Shot(file, shot.frame) for file in filter(is_writable_name, twins[marks.fingerprint])
            ):
                if new in self.catalog and new not in lesson.marks and new not in moved:
                    moved |= {shot: None, new: marks}
                    break
        return lesson.with_marks(moved) if moved else lesson

    def _on_taught(self, taught: Taught) -> None:
        with suppress(FileError, OSError):  # saving the target tries again, and reports a failure
            self.copy_frames(taught)


def is_writable_name(file: str) -> bool:
    """Whether a label file can hold this name."""
    return "\\" not in file and file.encode(errors="replace").decode() == file
