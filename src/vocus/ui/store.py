"""The lesson on disk: each change is written at once, and can be undone."""

import os
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from vocus.core.files import read_bytes, write_atomically
from vocus.core.stored import SIZE_LIMIT
from vocus.errors import FileError
from vocus.ui.boxes_file import FORMAT, BoxesFile, Lesson, Options
from vocus.ui.catalog import Shot
from vocus.ui.marks import Box

_MOST_UNDONE = 500

_Step = tuple[Lesson, Shot | None]  # a lesson to return to, and the picture in which it differs


class Store:
    """The one copy of the lesson that counts is the file. Callers take turns."""

    def __init__(self, coco: BoxesFile) -> None:
        self.coco = coco
        self.lesson = Lesson(Options(), {})
        self.undoable: deque[_Step] = deque(maxlen=_MOST_UNDONE)
        self.redoable: deque[_Step] = deque()
        self._content = b""
        self.refresh()

    def refresh(self) -> None:
        """Take over what another process has written, so that the next change does not erase it."""
        path = self.coco.path
        refuse_link(path)
        if not path.exists():  # if it was deleted, the next change brings it back
            self._content = b""
            return
        content = read_bytes(path, limit=SIZE_LIMIT, kind=FORMAT.kind)
        if content and content != self._content:
            lesson = self.coco.decode(content)
            if lesson != self.lesson:
                self.lesson = lesson
                self.undoable.clear()
                self.redoable.clear()
        self._content = content

    def change(self, lesson: Lesson, shot: Shot | None = None) -> None:
        """Make `lesson` the present one. If it cannot be written, nothing changes."""
        if lesson != (before := self.lesson):
            self._write(lesson, {})
            self.undoable.append((before, shot))
            self.redoable.clear()

    def step(self, *, back: bool) -> Shot | None:
        """Undo or redo one change, and return the picture that it concerned."""
        source, goal = (self.undoable, self.redoable) if back else (self.redoable, self.undoable)
        if not source:
            return None
        before, (lesson, shot) = self.lesson, source[-1]
        self._write(lesson, {})
        source.pop()
        goal.append((before, shot))
        return shot

    def ignore(self, ignored: Mapping[Shot, tuple[Box, ...]]) -> None:
        """Record the ignore boxes that the target was learned with."""
        self._write(self.lesson, ignored)

    def _write(self, lesson: Lesson, ignored: Mapping[Shot, tuple[Box, ...]]) -> None:
        content = self.coco.encode(lesson, ignored)
        if content != self._content:
            write_atomically(self.coco.path, content)
        self.lesson, self._content = lesson, content


def refuse_link(path: str | Path) -> None:
    """A folder from elsewhere must not steer what is written to another place."""
    if os.path.realpath(path) != os.fspath(path):
        raise FileError(
            f"{path} leads through a link, and nothing is written through one. Move the link away."
        )
