"""Writes results as they come, with a write-ahead journal from which a killed run can be resumed.

The journal lies hidden beside the results, and is JSON Lines. Its first line holds its version, a digest
of the options, and the build of vocus. Before each result comes [source, frame, size of the results
after it, their CRC-32 so far, stamp of the source's file]. Before a picture comes {"picture": path},
and after the last result {"end": size}. Results count as written only if they match their entries.
"""

import json
import os
import shutil
import sys
import warnings
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, NoReturn

from vocus.errors import FileError, file_access
from vocus.io.results import Format, Result

_VERSION = 2
_LONGEST_RESULT = 64 << 20  # bytes; an entry that announces more is damaged
_IN_FLIGHT_SECONDS = 60

Stamp = list[int] | None  # a file's size and time of change; None for what is no file


class ResultStream:
    """Formats results and passes their text on. Only a results file knows of an earlier run."""

    def __init__(self, format: Format, write: Callable[[str], object] = print) -> None:
        self._format, self._write, self.count, self._first = format, write, 0, True

    def next_frame(self, source: str) -> int:
        """The first frame of a source that is not written yet."""
        return 0

    def ended_in(self, source: str) -> bool:
        """Whether the earlier run's last result came from this source."""
        return False

    def has_drawn(self, source: str, picture: str) -> bool:
        """Whether the earlier run wrote this picture of a source, or was about to."""
        return False

    def stale_sources(self) -> list[str]:
        """The absolute paths of the first file that changed since its results, and of all after it."""
        return []

    def drop_stale(self) -> None:
        """Forget the results of the `stale_sources`."""

    def announce(self, source: str, picture: str | None = None) -> None:
        """Note that a source is about to be read, and drawn to `picture`."""

    def earlier_texts(self) -> Iterator[str]:
        """The text of each result that is kept from the earlier run."""
        return iter(())

    def write(self, result: Result) -> None:
        """Add one result."""
        text = self._format.text(result, self.count + 1, self._first)
        self._emit(text, result)
        self.count, self._first = self.count + 1, self._first and not text

    def _emit(self, text: str, result: Result) -> None:
        self._write(text)


@contextmanager
def stream_results(write: Callable[[str], object], format: Format) -> Iterator[ResultStream]:
    """Send results to a function, such as one that prints."""
    write(format.header)
    try:
        yield ResultStream(format, write)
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
                for one in (path, journal_of(path)):
                    if one.exists() and not one.stat().st_size:
                        one.unlink()


def journal_of(path: Path) -> Path:
    """Where the journal of a results file lies."""
    return path.with_name(f".{path.name}.journal")


class _Entry(NamedTuple):
    source: str
    frame: int
    size: int
    checksum: int
    stamp: Stamp = None


class _ResultsFile(ResultStream):
    def __init__(self, path: Path, format: Format, file: BinaryIO, journal: BinaryIO, options: str) -> None:
        super().__init__(format)
        self._path, self._file, self._journal = path, file, journal
        self._folder = os.path.abspath(path.parent)
        self._heading = {"version": _VERSION, "options": options, "vocus": build_checksum()}
        self._whole: int | None = None  # the size after the last whole result, once there is one
        self._size = self._checksum = 0
        self._recovered: dict[str, int] = {}  # the next frame of each source, in the order of the results
        self._stamps: OrderedDict[str, Stamp] = OrderedDict()  # from before the sources were read
        self._pictures: dict[str, None] = {}
        self._stale: list[str] = []
        self._version_1_ended: float | None = None
        self._last = ""

    def next_frame(self, source: str) -> int:
        return self._recovered.get(self._key(source), 0) if self._recovered else 0

    def ended_in(self, source: str) -> bool:
        return self._key(source) == self._last

    def has_drawn(self, source: str, picture: str) -> bool:
        if self._key(picture) in self._pictures:
            return True
        if self._version_1_ended is None or not os.path.exists(picture):
            return False
        age = self._version_1_ended - os.path.getmtime(picture)  # version 1 did not note its pictures
        return abs(age) < _IN_FLIGHT_SECONDS or (age > 0 and self.next_frame(source) > 0)

    def stale_sources(self) -> list[str]:
        return [os.path.normpath(os.path.join(self._folder, key)) for key in self._stale]

    def drop_stale(self) -> None:
        with _writing(self._path):
            self._cut(self._replay(until=self._stale[0])[0])

    def announce(self, source: str, picture: str | None = None) -> None:
        self._stamps[source] = _stamp(source)
        if picture and self._key(picture) not in self._pictures:
            self._pictures[self._key(picture)] = None
            if self._whole is not None:
                with _writing(self._path):
                    self._note({"picture": self._key(picture)})

    def earlier_texts(self) -> Iterator[str]:
        if self._whole is not None:
            self._file.seek(size := len(_encoded(self._format.header)))
            for entry, _ in self._lines():
                if isinstance(entry, _Entry):
                    yield self._file.read(entry.size - size).decode()
                    size = entry.size

    def recover(self) -> None:
        """Keep the results that the journal vouches for, and cut off what follows them."""
        version = self._check_heading()
        self._file.seek(0)
        self._format = self._format.continuing(self._file.readline(1024))
        self._file.seek(0)
        header = _encoded(self._format.header)
        start = self._file.read(len(header))
        if not header.startswith(start):
            self._refuse("it was changed since it was written")
        lines = (line for line, _ in self._lines())
        self._pictures = {
            line["picture"]: None for line in lines if isinstance(line, dict) and "picture" in line
        }
        if start == header:
            kept, following = self._replay()
            self._check_rest(following)
            self._cut(self._migrate(kept) if version == 1 else kept)

    def finish(self) -> None:
        """End the file properly, also after Ctrl-C in the middle of a result."""
        if self._whole is not None:
            self._file.truncate(self._whole)
            _append(self._file, _encoded(self._format.footer))
            self._note({"end": self._whole})

    def _check_heading(self) -> int:
        self._journal.seek(0)
        found = _parsed(self._journal.readline())
        if not isinstance(found, dict):
            self._refuse("its journal is missing")
        version = found.get("version")
        if version != 1 and (version, found.get("vocus")) != (_VERSION, build_checksum()):
            self._refuse("another version of vocus wrote it, whose results may differ")
        if found.get("options") != self._heading["options"]:
            self._refuse("it was written with other options or models")
        ended = os.fstat(self._journal.fileno()).st_mtime if version == 1 else found.get("version_1_ended")
        self._version_1_ended = ended if isinstance(ended, float) else None
        return 1 if version == 1 else _VERSION

    def _lines(self) -> Iterator[tuple[Any, int]]:
        """Each sound line after the heading, with the journal's size up to its end."""
        self._journal.seek(0)
        end = len(self._journal.readline())
        for line in self._journal:
            if (value := _parsed(line)) is None:
                return
            yield value, (end := end + len(line))

    def _replay(self, until: str | None = None) -> tuple[int, Any]:
        """Take over the entries that match the results, up to the source `until`.

        Returns the size of the journal up to the last of them, and the entry or end mark after it.
        """
        self._size = self._checksum = self.count = 0
        self._first, self._recovered, self._last = True, {}, ""
        self._file.seek(len(self._counted(_encoded(self._format.header))))
        self._journal.seek(0)
        kept, following = len(self._journal.readline()), None
        stale: dict[str, None] = {}
        status = os.fstat(self._file.fileno())
        for entry, end in self._lines():
            if not isinstance(entry, _Entry):
                following = entry if "end" in entry else following
                continue
            following = entry
            if entry.source == until or not self._size <= entry.size <= status.st_size:
                break
            data = self._file.read(entry.size - self._size)
            if zlib.crc32(data, self._checksum) != entry.checksum:
                break
            self._counted(data)
            if stale or (entry.source != self._last and self._has_changed(entry)):
                stale[entry.source] = None
            self._recovered[entry.source], self._last = entry.frame + 1, entry.source
            self.count, self._first, kept, following = self.count + 1, self._first and not data, end, None
        self._stale = list(stale)
        return kept, following

    def _has_changed(self, entry: _Entry) -> bool:
        now = _stamp(os.path.join(self._folder, entry.source))
        if now is None or entry.stamp is not None:  # the results of a deleted file stay
            return now not in (None, entry.stamp)
        return now[1] > os.fstat(self._journal.fileno()).st_mtime_ns  # version 1 has no stamps

    def _check_rest(self, following: Any) -> None:
        """After the last good result comes the footer, half a result, or what the journal lost."""
        footer = _encoded(self._format.footer)
        length = os.fstat(self._file.fileno()).st_size - self._size
        self._file.seek(self._size)
        start = self._file.read(4096)
        if footer.startswith(start):
            return
        announced = following.size - self._size if isinstance(following, _Entry) else 0
        if length < announced < _LONGEST_RESULT:
            return
        is_vouched_for = isinstance(following, dict) or 0 < announced <= length
        if is_vouched_for and start.strip(b"\0"):  # a power cut leaves zeros
            self._refuse("it was changed since it was written")
        aside = self._path.with_name(f".{self._path.name}.{self._size}.cut")
        self._file.seek(self._size)
        with open(aside, "ab") as copy:
            shutil.copyfileobj(self._file, copy)
        message = f"{self._path}: going on after result {self.count:,}, the last that its journal confirms."
        warnings.warn(f"{message} What followed is kept in {aside}.", stacklevel=1)

    def _migrate(self, kept: int) -> int:
        """Rewrite a journal of version 1, which has no stamps, no pictures and no build."""
        warnings.warn(f"{self._path}: an earlier vocus began it, whose results may differ.", stacklevel=1)
        entries = [
            entry._replace(stamp=[] if self._has_changed(entry) else _stamp(Path(self._folder, entry.source)))
            for entry, end in self._lines()
            if end <= kept and isinstance(entry, _Entry)
        ]
        self._journal.truncate(0)
        return self._note({**self._heading, "version_1_ended": self._version_1_ended}, *entries)

    def _cut(self, kept: int) -> None:
        pictures = dict(self._pictures)  # those noted after the cut may exist all the same
        for line, end in self._lines():
            if end <= kept and isinstance(line, dict):
                pictures.pop(line.get("picture", ""), None)
        self._file.truncate(self._size)
        self._journal.truncate(kept)
        self._note(*({"picture": picture} for picture in pictures))
        self._whole = self._size

    def _begin(self) -> None:
        self._file.truncate(0)
        self._journal.truncate(0)
        self._note(self._heading, *({"picture": picture} for picture in self._pictures))
        _append(self._file, self._counted(_encoded(self._format.header)))

    def _emit(self, text: str, result: Result) -> None:
        while result.source in self._stamps and next(iter(self._stamps)) != result.source:
            self._stamps.popitem(last=False)
        stamp = self._stamps.get(result.source) or _stamp(result.source)
        with _writing(self._path):
            if self._whole is None:
                self._begin()
            data = self._counted(_encoded(text))
            self._note(_Entry(self._key(result.source), result.frame, self._size, self._checksum, stamp))
            _append(self._file, data)
            self._whole = self._size

    def _note(self, *values: object) -> int:
        data = "".join(json.dumps(value) + "\n" for value in values).encode()
        _append(self._journal, data)
        return len(data)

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


def _parsed(line: bytes) -> _Entry | dict[str, Any] | None:
    """A line of the journal, or None if it is half written or damaged."""
    try:
        value = json.loads(line if line.endswith(b"\n") else b"")
        if isinstance(value, dict):
            return value if isinstance(value.get("picture", ""), str) else None
        entry = _Entry(*value)
    except (ValueError, TypeError, RecursionError):
        return None
    return entry if tuple(map(type, entry[:4])) == (str, int, int, int) else None


def _stamp(path: str | Path) -> Stamp:
    """A bag may be a folder, and is then stamped by its files."""
    try:
        files = [os.path.join(path, name) for name in os.listdir(path)] if os.path.isdir(path) else [path]
        statuses = [os.stat(file) for file in files if os.path.isfile(file)]
        return [sum(one.st_size for one in statuses), max(one.st_mtime_ns for one in statuses)]
    except (OSError, ValueError):
        return None


@cache
def build_checksum() -> str:
    """A checksum of vocus's own code, since installs from a checkout share one version number."""
    checksum = 0
    for module in sorted(Path(__file__).parents[1].rglob("*.py")):
        checksum = zlib.crc32(module.read_bytes(), checksum)
    return f"{checksum:08x}"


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


def _writing(path: Path) -> AbstractContextManager[None]:
    return file_access(path, "write the results", "Those so far are kept.")
