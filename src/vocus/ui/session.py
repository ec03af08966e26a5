"""One folder being taught: what the page can change, and save."""

import os
import shlex
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

import msgspec

from vocus.core.files import TARGET, ExistingOutputError, PathLike, check_outputs, read_bytes
from vocus.core.scene import Scene
from vocus.core.stored import SIZE_LIMIT
from vocus.errors import FileError, InputError
from vocus.io.folders import natural_order
from vocus.io.images import write_image
from vocus.laser.options import ScanOptions
from vocus.ui.boxes_file import BoxesFile, Lesson, Options
from vocus.ui.catalog import Catalog, Shot
from vocus.ui.copies import Copy
from vocus.ui.marks import Box, Marks
from vocus.ui.store import Store, refuse_link
from vocus.ui.survey import Survey, Task
from vocus.ui.teaching import Shrinking, Taught, Teacher

BOXES_FILE = "vocus-boxes.json"


class ExistsError(FileError):
    """Saving would replace an earlier target, which needs the user's consent."""


class Session:
    """Safe to use from several threads. `scan_flags` are the command-line words for `scan`."""

    def __init__(
        self,
        folder: PathLike,
        boxes: PathLike | None = None,
        scan: ScanOptions | None = None,
        scan_flags: Sequence[str] = (),
    ) -> None:
        self.catalog = Catalog(folder, scan)
        path = Path(self.catalog.root, BOXES_FILE) if boxes is None else Path(os.path.realpath(boxes))
        if path.suffix.lower() != ".json":
            raise InputError(f"{boxes}: the boxes are kept as COCO, so name a file that ends in .json.")
        _check_writable(path)
        self.store = Store(BoxesFile(path, self.catalog.root))
        self.survey = Survey(Teacher(self.catalog))
        self.shown: Sequence[Shot] = ()  # what the user looks at is searched first
        self._scan_flags, self._lock = scan_flags, threading.Lock()
        self._asked: Lesson | None = None
        self._saved: dict[Path, bytes] = {}
        self._opened = lru_cache(2)(self._open)
        self.refresh()

    def marked(self) -> dict[Shot, Marks]:
        """The marks of the pictures that are there. Those of missing files stay in the file."""
        return {shot: marks for shot, marks in self.store.lesson.marks.items() if shot in self.catalog}

    def shots(self) -> list[Shot]:
        """All pictures in the order of their names: those listed, and marked video frames."""
        frames = [shot for shot in self.marked() if shot.frame is not None]
        return (
            sorted({*self.catalog.shots, *frames}, key=self.catalog.place) if frames else self.catalog.shots
        )

    def copy(self, shot: Shot) -> Copy:
        """A picture as it is searched at present."""
        return self.survey.teacher.reduced.get(shot, self._shrinking())

    def opened(self, shot: Shot) -> tuple[Copy, Scene]:
        """A picture's copy and its scene. The last few are kept with their maps, for the page's slider."""
        return self._opened(shot, self._shrinking(), self.catalog.stamp(shot.file))

    def refresh(self) -> None:
        """Follow what another process has done to the file of boxes."""
        with self._changing():
            pass

    def edit(
        self,
        shot: Shot,
        *,
        add: Box | None = None,
        reject: Box | None = None,
        remove: Box | None = None,
        complete: bool | None = None,
    ) -> None:
        """Change a picture's marks, save them and teach again."""
        if "\\" in shot.file or shot.file.encode(errors="replace").decode() != shot.file:
            raise InputError("a label file cannot hold this file's name, or its folder's. Rename it.")
        with self._changing() as (options, before):
            marks = before.get(shot) or Marks(self.opened(shot)[0].size)
            marks = marks.edited(add=add, reject=reject, remove=remove, complete=complete)
            if marks:
                self._copy_frame(shot)
            after = {one: value for one, value in {**before, shot: marks}.items() if value}
            self.store.change(Lesson(options, after), shot)

    def clear(self, shot: Shot) -> None:
        """Remove all of a picture's marks, also if it can no longer be read."""
        with self._changing() as (options, before):
            self.store.change(Lesson(options, {one: before[one] for one in before if one != shot}), shot)

    def configure(self, options: Options) -> None:
        """Rename the object, or say how it varies."""
        label = " ".join(options.label.split()) or Options().label
        if not label.isprintable():
            raise InputError("the name holds a character that cannot be printed. Type it again.")
        with self._changing() as (_, marks):
            self.store.change(Lesson(msgspec.structs.replace(options, label=label), marks))

    def step(self, *, back: bool) -> Shot | None:
        """Undo or redo, and return the picture concerned."""
        with self._changing():
            return self.store.step(back=back)

    def target_path(self) -> Path:
        """Beside the boxes, under the object's name."""
        label = self.store.lesson.options.label
        name = "".join(letter if letter.isalnum() else "-" for letter in label).strip("-") or "target"
        return self.store.coco.path.with_name(f"{name}.json")

    def taught(self) -> Taught:
        """The target of the present marks, once it is learned."""
        self.survey.wait(for_search=False)
        if taught := self.survey.taught:
            return taught
        raise InputError(self.survey.problem or "there is no target yet. Draw a box around the object.")

    def save_target(self, *, replace: bool = False) -> None:
        """Write the target. One that this session did not write is replaced only with `replace`."""
        target = self.taught().target
        path, content = self.target_path(), target.to_json()
        refuse_link(path)
        try:
            check_outputs([path], TARGET, force=replace, inputs=[self.store.coco.path])
        except ExistingOutputError as error:
            if read_bytes(path, limit=SIZE_LIMIT, kind="target file") not in (content, self._saved.get(path)):
                raise ExistsError(f"{path} holds an earlier target.") from error
        target.save(path)
        self._saved[path] = content

    def commands(self) -> dict[str, str]:
        """The shell commands that learn the same target, and search the folder with it."""
        options, target = self.store.lesson.options, str(self.target_path())
        flags = ["--rotate"] * options.rotate + ["--no-mirror"] * (not options.mirror)
        flags += ["--force"] * os.path.exists(target)
        learn = ["learn", str(self.store.coco.path), "-o", target, *flags]
        search = ["search", self.catalog.root, "--target", target, "--min-score", "auto"]
        return {words[0]: shlex.join(["vocus", *words, *self._scan_flags]) for words in (learn, search)}

    def _shrinking(self) -> Shrinking:
        taught = self.survey.taught
        return taught.shrinking if taught else Shrinking()

    def _open(self, shot: Shot, shrinking: Shrinking, stamp: int) -> tuple[Copy, Scene]:
        copy = self.survey.teacher.reduced.get(shot, shrinking)
        return copy, copy.scene()

    @contextmanager
    def _changing(self) -> Iterator[Lesson]:
        with self._lock:
            self.store.refresh()
            yield self.store.lesson
            if self.store.lesson is not self._asked:
                self._asked = self.store.lesson
                self.survey.start(self._task(self._asked))

    def _task(self, lesson: Lesson) -> Task:
        marked = self.marked()
        has_box = any(marks.boxes for marks in marked.values())
        return Task(partial(self._teach, lesson, marked) if has_box else None, self._by_urgency())

    def _by_urgency(self) -> Iterator[Shot]:
        """Those on the screen, then the longest unsearched, so that quick edits starve none."""
        findings = self.survey.findings
        yield from self.shown
        yield from sorted(self.shots(), key=lambda shot: findings[shot].round if shot in findings else 0)

    def _teach(self, lesson: Lesson, marked: dict[Shot, Marks]) -> Taught:
        # In the order in which `read_examples` gives them, so that the command learns the very same.
        order = sorted(marked, key=lambda shot: natural_order(self.store.coco.image_path(shot)))
        taught = self.survey.teacher.teach({shot: marked[shot] for shot in order}, lesson.options)
        with self._changing() as present:
            if present is lesson:
                for shot in order:
                    self._copy_frame(shot)
                self.store.ignore(taught.ignored)
        return taught

    def _copy_frame(self, shot: Shot) -> None:
        if shot.frame is not None:
            refuse_link(path := self.store.coco.image_path(shot))
            if not os.path.exists(path) or os.stat(path).st_mtime_ns < self.catalog.stamp(shot.file):
                write_image(path, self.catalog.frame(shot).image)


def _check_writable(path: Path) -> None:
    folder = next(parent for parent in path.parents if parent.exists())
    is_locked = path.exists() and not (path.is_file() and os.access(path, os.W_OK))
    if is_locked or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise FileError(
            f"{path if is_locked else folder} cannot be written, so boxes could not be saved. "
            "Keep them elsewhere, as in: --boxes ~/boxes.json"
        )
