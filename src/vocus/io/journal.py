"""Results that are written as they come, and can be continued after the process was killed.

Beside the results lies a hidden journal. Its first line holds a version and a digest of the options.
Each further line is written just before a result: [source, frame, size of the file after it, CRC-32
of the file so far]. Results count as written only if they match it.
"""

import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NoReturn

from vocus.errors import FileError
from vocus.io.results import Format, Result

_VERSION = 1


class ResultStream:
    """Formats results and passes their text on."""

    def __init__(self, format: Format) -> None:
        self._format, self.count, self._first = format, 0, True

    def next_frame(self, source: str) -> int:
        """The first frame of a source that is not written yet."""
        return 0

    def ended_in(self, source: str) -> bool:
        """Whether the earlier run's last result came from this source."""
        return False

    def write(self, result: Result) -> None:
        """Add one result."""
        text = self._format.text(result, self.count + 1, self._first)
        self._emit(text, result)
        self.count, self._first = self.count + 1, self._first and not text

    def _emit(self, text: str, result: Result) -> None:
        raise NotImplementedError


@contextmanager
def stream_results(write: Callable[[str], object], format: Format) -> Iterator[ResultStream]:
    """Send results to a function, such as one that prints."""

    class Passing(ResultStream):
        def _emit(self, text: str, result: Result) -> None:
            write(text)

    write(format.header)
    try:
        yield Passing(format)
    finally:
        write(format.footer)


@contextmanager
def results_file(path: Path, format: Format, *, options: str, resume: bool) -> Iterator[ResultStream]:
    """Write `path` anew, or with `resume` continue it. `options` must then be what they were.

    Nothing is replaced or left behind unless a result comes.
    """
    with ExitStack() as stack:
        with _writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(open(path, "ab" if path.exists() and not path.is_file() else "a+b"))
            if path.is_file():
                journal = stack.enter_context(open(journal_of(path), "a+b"))
                _lock(journal, path)
                results = _ResultsFile(path, format, file, journal, options)
        if not path.is_file():  # a pipe or a device, which cannot be continued
            yield stack.enter_context(stream_results(lambda text: _append(file, _encoded(text)), format))
            return
        try:
            with _writing(path):
                if resume and path.stat().st_size:
                    results.recover()
            yield results
        finally:
            with _writing(path):
                results.finish()
                stack.close()
                for empty in [
                    one for one in (path, journal_of(path)) if one.exists() and not one.stat().st_size
                ]:
                    empty.unlink()


def journal_of(path: Path) -> Path:
    """Where the journal of a results file lies."""
    return path.with_name(f".{path.name}.journal")


class _ResultsFile(ResultStream):
    def __init__(self, path: Path, format: Format, file: BinaryIO, journal: BinaryIO, options: str) -> None:
        super().__init__(format)
        self._path, self._file, self._journal = path, file, journal
        self._folder = os.path.abspath(path.parent)
        self._heading = json.dumps({"version": _VERSION, "options": options}).encode() + b"\n"
        self._whole: int | None = None  # the size after the last whole result, once there is one
        self._size = self._checksum = 0
        self._recovered: dict[str, int] = {}
        self._last = ""

    def next_frame(self, source: str) -> int:
        return self._recovered.get(self._key(source), 0) if self._recovered else 0

    def ended_in(self, source: str) -> bool:
        return self._key(source) == self._last

    def recover(self) -> None:
        """Keep the whole results, and cut off a half-written one or the footer."""
        self._file.seek(0)
        self._journal.seek(0)
        if (found := self._journal.readline()) != self._heading:
            self._refuse("it was written with other options or models" if found else "its journal is missing")
        header = _encoded(self._format.header)
        start = self._file.read(len(header))
        if not header.startswith(start):
            self._refuse("it was changed since it was written")
        if start != header:
            return
        self._counted(header)
        kept, unfinished = self._replay(len(self._heading))
        self._file.seek(self._size)
        footer = _encoded(self._format.footer)
        rest = self._file.read(max(unfinished, len(footer)) + 1)
        if len(rest) >= unfinished and not footer.startswith(rest):
            self._refuse("it was changed since it was written")
        self._file.truncate(self._size)
        self._journal.truncate(kept)
        self._whole = self._size

    def finish(self) -> None:
        """End the file properly, also after Ctrl-C in the middle of a result."""
        if self._whole is not None:
            self._file.truncate(self._whole)
            _append(self._file, _encoded(self._format.footer))

    def _begin(self) -> None:
        self._file.truncate(0)
        self._journal.truncate(0)
        _append(self._journal, self._heading)
        _append(self._file, self._counted(_encoded(self._format.header)))

    def _replay(self, kept: int) -> tuple[int, int]:
        """The journal's bytes that hold true, and the length of the result announced after them."""
        for line in self._journal:
            try:
                source, frame, size, checksum = json.loads(line if line.endswith(b"\n") else b"")
                length, following = int(size) - self._size, int(frame) + 1
            except (ValueError, TypeError):
                break
            data = self._file.read(max(length, 0))
            if zlib.crc32(data, self._checksum) != checksum:
                return kept, length
            self._counted(data)
            self._recovered[str(source)], self._last = following, source
            self.count, self._first, kept = self.count + 1, self._first and not data, kept + len(line)
        return kept, 0

    def _emit(self, text: str, result: Result) -> None:
        with _writing(self._path):
            if self._whole is None:
                self._begin()
            data = self._counted(_encoded(text))
            entry = [self._key(result.source), result.frame, self._size, self._checksum]
            _append(self._journal, json.dumps(entry).encode() + b"\n")
            _append(self._file, data)
            self._whole = self._size

    def _counted(self, data: bytes) -> bytes:
        self._size, self._checksum = self._size + len(data), zlib.crc32(data, self._checksum)
        return data

    def _key(self, source: str) -> str:
        """One name however the path was typed, also after the whole project has moved."""
        try:
            return os.path.relpath(source, self._folder)
        except ValueError:  # on another of Windows's drives
            return os.path.abspath(source)

    def _refuse(self, cause: str) -> NoReturn:
        raise FileError(f"{self._path}: cannot resume, since {cause}. Write to another file, or start over.")


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _append(file: BinaryIO, data: bytes) -> None:
    file.write(data)
    file.flush()


def _lock(journal: BinaryIO, path: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileError(
                f"{path}: another run is writing it. Wait for that, or choose another name."
            ) from None
        except OSError:  # some network file systems have no locks
            pass


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(
            f"{path}: cannot write the results ({error.strerror}). Those so far are kept."
        ) from error
