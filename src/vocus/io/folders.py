"""Lists folders and patterns in natural order, leaving out hidden files and the operating system's own."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

_STRAY_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_DIGITS = re.compile(r"([0-9]+)")


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame2 before frame10."""
    parts = _DIGITS.split(name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], name


def is_stray(name: str) -> bool:
    """Whether a file or folder is the system's, as `._photo.jpg` and `.DS_Store` are."""
    return name.startswith(".") or name in _STRAY_FOLDERS


def suffix_of(path: str | Path) -> str:
    """The last suffix, in lower case."""
    return os.path.splitext(path)[1].lower()


def split_pattern(pattern: str) -> tuple[str, str]:
    """The deepest existing folder that a pattern begins with, whatever its name, and the rest."""
    folder = os.path.dirname(pattern)
    while folder != os.path.dirname(folder) and not os.path.isdir(folder):
        folder = os.path.dirname(folder)
    return folder, pattern[len(folder) :].lstrip("/" + os.sep)


def matching(pattern: str) -> list[str]:
    """The paths that fit a pattern, in natural order. Brackets in "photos [2024]/*.jpg" are a name's."""
    folder, rest = split_pattern(pattern)
    paths = glob.glob(os.path.join(glob.escape(folder), rest), recursive=True)
    return sorted(paths, key=lambda path: [natural_order(part) for part in path.split(os.sep)])


def walk(folder: str, enters: Callable[[str], bool] = lambda _: True) -> Iterator[str]:
    """Yield the files under `folder`, and each folder that `enters` refuses or that cannot be listed.

    Links are followed, but each folder is listed once.
    """
    seen: set[str] = set()
    waiting = [(folder, True)]
    while waiting:
        path, is_folder = waiting.pop()
        if not is_folder or not enters(path):
            yield path
        elif (real := os.path.realpath(path)) not in seen:
            seen.add(real)
            try:
                names = _listing(path)
            except OSError:
                yield path
            else:
                waiting += ((os.path.join(path, name), nested) for name, nested in reversed(names))


def _listing(folder: str) -> list[tuple[str, bool]]:
    """Names, and whether each is a folder. Pipes and devices are left out: opening one could block."""
    with os.scandir(folder) as entries:
        names = [
            (entry.name, entry.is_dir())
            for entry in entries
            if not is_stray(entry.name) and (entry.is_file() or entry.is_dir() or not os.path.exists(entry))
        ]
    return sorted(names, key=lambda pair: natural_order(pair[0]))
