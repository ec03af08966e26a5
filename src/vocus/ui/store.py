"""Keeps the lesson on disk. Each change reads the file, alters it and writes it, under a lock file."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from vocus.core.files import read_bytes, write_atomically
from vocus.core.stored import SIZE_LIMIT
from vocus.errors import FileError, InputError
from vocus.ui.boxes_file import FORMAT, BoxesFile
from vocus.ui.lesson import Lesson, LessonChange

_MOST_CHANGES = 2000  # that can be undone, over all tabs
_LOCK_SECONDS = 10


class UnsavedError(FileError):
    """A change is sound, but the file cannot take it now, as on a full disk. It can be tried again."""


class LessonStore:
    """The one copy of the lesson that counts is the file. The threads of a process must take turns."""

    def __init__(self, file: BoxesFile) -> None:
        self.file, self.lesson = file, Lesson()
        self._changes: dict[str, LessonChange] = {}
        self._content = b""
        _check_writable(file.path)
        self.refresh()

    def refresh(self) -> None:
        """Take over what another process has written."""
        path = self.file.path
        refuse_link(path)
        # If it was deleted, the next change brings it back.
        content = read_bytes(path, limit=SIZE_LIMIT, kind=FORMAT.kind) if path.exists() else b""
        if content and content != self._content and (lesson := self.file.decode(content)) != self.lesson:
            self.lesson = lesson
        self._content = content

    def change(self, update: Callable[[Lesson], Lesson]) -> str | None:
        """Save what `update` makes of the lesson, or change nothing if that fails.

        Returns an id for `past_change`, or None if the lesson stayed the same.
        """
        with self._turn():
            before = self.lesson
            if (after := update(before)) == before:
                return None
            self._write(after)
        self._changes[name := secrets.token_hex(8)] = LessonChange.between(before, after)
        if len(self._changes) > _MOST_CHANGES:
            del self._changes[next(iter(self._changes))]
        return name

    def past_change(self, name: str) -> LessonChange:
        """The change that has this id."""
        if name not in self._changes:
            raise InputError("this change is too old to be undone.")
        return self._changes[name]

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Keeps other processes out between reading and writing."""
        path = self.file.path
        lock = FileLock(path.with_name(f".{path.name}.lock"), timeout=_LOCK_SECONDS)
        with self._unsaved_on_failure():
            refuse_link(lock.lock_file)
            self.refresh()  # a file that is not ours gets no lock file beside it
            lock.acquire()
        try:
            with self._unsaved_on_failure():
                self.refresh()
            yield
        finally:
            lock.release()

    def _write(self, lesson: Lesson) -> None:
        content = self.file.encode(lesson)
        if len(content) > SIZE_LIMIT:
            raise InputError(f"the boxes would pass the file's limit of {SIZE_LIMIT >> 20} MB. Use fewer.")
        with self._unsaved_on_failure():
            write_atomically(self.file.path, content)
        self.lesson, self._content = lesson, content

    @contextmanager
    def _unsaved_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (FileError, OSError) as error:
            cause = error.__cause__ if isinstance(error, FileError) else error
            if not isinstance(cause, OSError):
                raise UnsavedError(str(error)) from error
            reason = cause.strerror or "another run keeps it locked"
            raise UnsavedError(f"{self.file.path} cannot be written ({reason}).") from error


def refuse_link(path: str | Path) -> None:
    """A folder from elsewhere must not steer what is written to another place."""
    if os.path.realpath(path) != os.fspath(path):
        raise FileError(
            f"{path} leads through a link, and nothing is written through one. Move the link away."
        )


def _check_writable(path: Path) -> None:
    folder = next(parent for parent in path.parents if parent.exists())
    is_locked = path.exists() and not (path.is_file() and os.access(path, os.W_OK))
    if is_locked or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise FileError(
            f"{path if is_locked else folder} cannot be written, so boxes could not be saved. "
            "Keep them elsewhere, as in: --boxes ~/boxes.json"
        )
