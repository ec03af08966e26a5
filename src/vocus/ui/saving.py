"""Saves the target beside the boxes, tells whether that file is up to date, and gives commands for it."""

import os
import shlex
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from vocus.core.files import TARGET, ExistingOutputError, check_outputs, read_bytes
from vocus.core.stored import SIZE_LIMIT
from vocus.errors import FileError
from vocus.top_down.model import Target
from vocus.ui.lesson import UNNAMED
from vocus.ui.session import TeachingSession
from vocus.ui.store import refuse_link
from vocus.ui.teaching import Taught

_MOST_NAMED = 3  # classes in a file's name
_LONGEST_NAME = 200  # bytes; file systems allow 255


class TargetSaver:
    """The target file of a session."""

    def __init__(self, session: TeachingSession) -> None:
        self._session = session
        self._written: dict[Path, bytes] = {}
        self._encoded: tuple[Target, bytes] | None = None

    def path(self) -> Path:
        """Beside the boxes, named after the classes."""
        names = list(self._session.standing.lesson.classes.values())
        text = "-".join(names) if len(names) <= _MOST_NAMED else f"{len(names)}-classes"
        # Vowel signs and joiners are not alphanumeric, but many scripts cannot be read without them.
        letters = "".join(
            x if x.isalnum() or unicodedata.category(x) in ("Mn", "Mc", "Cf") else "-" for x in text
        )
        stem = letters.encode()[:_LONGEST_NAME].decode(errors="ignore").strip("-")
        return self._session.store.file.path.with_name(f"{stem or UNNAMED}.json")

    def target(self, taught: Taught) -> Target:
        """What is saved: the learned target, with the present names and the user's threshold."""
        names = self._session.standing.lesson.classes
        pairs = zip(taught.class_ids, taught.target.labels, strict=True)
        labels = tuple(names.get(class_id, label) for class_id, label in pairs)
        return replace(taught.target, labels=labels, min_score=self._session.threshold(taught))

    def status(self) -> Literal["unsaved", "saved", "outdated"]:
        """Whether the file holds the target of the present marks."""
        worker, content = self._session.worker, self._on_disk()
        taught = worker.round.taught
        if taught is None or not (content or self._written):
            return "unsaved"
        return "saved" if worker.phase != "learning" and content == self._encode(taught) else "outdated"

    def save(self, *, force: bool = False) -> bool:
        """Write the target. Returns False if an earlier run's is in the way, which only `force` replaces."""
        session = self._session
        taught = session.taught()
        path, content = self.path(), self._encode(taught)
        refuse_link(path)
        try:
            check_outputs([path], TARGET, force=force, inputs=[session.store.file.path])
        except ExistingOutputError:
            if self._on_disk() not in (content, self._written.get(path)):
                return False
        session.copy_frames(taught)
        self.target(taught).save(path)
        self._written[path] = content
        session.worker.version += 1
        return True

    def commands(self) -> dict[str, str]:
        """The shell commands that count and search in the folder with the target, and that learn it again."""
        session, target = self._session, str(self.path())
        lesson, (method, model) = session.standing.lesson, session.teacher.choice
        flags = ["--all-labels"] * (len(lesson.classes) > 1)
        flags += ["--method", method] if method else []
        flags += ["--model", model] if model else []
        flags += ["--rotate"] * lesson.rotate + ["--no-mirror"] * (not lesson.mirror)
        commands = (
            ["count", session.catalog.root, "--target", target],
            ["search", session.catalog.root, "--target", target, "--min-score", "auto"],
            ["learn", str(session.store.file.path), "-o", target, *flags]
            + ["--force"] * os.path.exists(target),
        )
        return {words[0]: shlex.join(["vocus", *words, *session.flags]) for words in commands}

    def _encode(self, taught: Taught) -> bytes:
        target, known = self.target(taught), self._encoded
        if known is None or known[0] != target:
            known = self._encoded = target, target.to_json()
        return known[1]

    def _on_disk(self) -> bytes:
        with suppress(FileError):
            return read_bytes(self.path(), limit=SIZE_LIMIT, kind="target file")
        return b""
