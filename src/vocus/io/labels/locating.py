"""Finding the image that a label file means, where labelling tools put it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from vocus.errors import FileError
from vocus.io.clouds import is_scan
from vocus.io.folders import is_stray, suffix_of, walk
from vocus.io.images import IMAGE_SUFFIXES
from vocus.io.labels.records import Entry, folded, listed

_LABEL_FOLDER = re.compile(
    r"(.*[-_ ])?(ann|anns|annots?|annotations?|labels?|xmls?|jsons?|txts?|gt)([-_ ].*)?"
)
_IMAGE_FOLDER = re.compile(
    r"(.*[-_ ]|jpeg|png)?(images?|imgs?|photos|pictures|frames|scans|jpe?gs?)([-_ ].*)?"
)
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_MOST_FILES = 500_000  # in one search, in case the label file lies in a home folder

_Index = dict[str, list[str]]  # files by folded stem


def is_picture(path: str) -> bool:
    """Whether a file is something that boxes can be drawn on."""
    return suffix_of(path) in IMAGE_SUFFIXES or is_scan(path)


def label_ancestor(folder: Path) -> Path | None:
    """The nearby folder called "annotations", "labels" or the like, that holds `folder`."""
    nearby = [folder, *folder.parents][:3]
    return next((place for place in nearby if _LABEL_FOLDER.fullmatch(place.name.lower())), None)


def shared_length(*paths: Sequence[str]) -> int:
    """With how many equal parts the paths begin."""
    return sum(1 for _ in takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False)))


def names_in(folder: str) -> list[str]:
    """What a folder holds, without strays. Nothing if it cannot be listed."""
    try:
        return [name for name in os.listdir(folder) if not is_stray(name)]
    except OSError:
        return []


class Locator:
    """Finds images near their label files or, if `images` is given, in that folder."""

    def __init__(self, images: Path | None = None) -> None:
        self._images = os.path.abspath(images) if images else None
        self._indexes: dict[tuple[str, bool], _Index] = {}
        self._places: dict[str, list[list[tuple[str, bool]]]] = {}

    def locate_all(self, entries: list[Entry]) -> list[str | None]:
        """Each entry's absolute path, or None. Two different images are never taken for one file."""
        found = [self.locate(entry) for entry in entries]
        best: dict[str, tuple[int, int]] = {}
        fits = [_fit(path, entry) if path else (0, 0) for path, entry in zip(found, entries, strict=True)]
        for path, fit in zip(found, fits, strict=True):
            if path:
                best[path] = max(fit, best.get(path, fit))
        return [path if path and fit == best[path] else None for path, fit in zip(found, fits, strict=True)]

    def locate(self, entry: Entry) -> str | None:
        """The absolute path of one entry's image, or None."""
        folder = os.path.dirname(os.path.abspath(entry.origin))
        for name in map(_portable, () if entry.is_lost else entry.names):
            direct = os.path.normpath(os.path.join(self._images or folder, name))
            if suffix_of(name) not in ("", suffix_of(entry.origin)) and os.path.isfile(direct):
                return direct
            for places in self._search_order(folder):
                if path := self._best(name, entry, places):
                    return path
        return None

    def _search_order(self, folder: str) -> list[list[tuple[str, bool]]]:
        """Groups of folders, nearest first, each with whether to search it in depth."""
        if self._images:
            return [[(self._images, True)]]
        if folder not in self._places:
            top = (label_ancestor(Path(folder)) or Path(folder)).parent
            is_dataset = label_ancestor(Path(folder)) is not None
            beside = [
                (str(top / name), True)
                for name in names_in(str(top))
                if _IMAGE_FOLDER.fullmatch(name.lower()) or (is_dataset and _SPLIT.search(name.lower()))
            ]
            self._places[folder] = [[(folder, False)], [(folder, True)], [*beside, (str(top), False)]]
        return self._places[folder]

    def _best(self, name: str, entry: Entry, places: list[tuple[str, bool]]) -> str | None:
        file = folded(PurePosixPath(name).name)
        stem = os.path.splitext(file)[0] if is_picture(file) else file
        paths = {path for place in places for path in self._index(*place).get(stem, ())}
        paths = {path for path in paths if not _in_other_split(path, name, entry.origin)}
        # A file that was converted keeps its stem, but the very name comes first.
        paths = {path for path in paths if folded(os.path.basename(path)) == file} or paths
        ranked = sorted(paths, key=lambda path: (_fit(path, entry), path), reverse=True)
        tied = [path for path in ranked if _fit(path, entry) == _fit(ranked[0], entry)]
        if len({os.path.realpath(path) for path in tied}) > 1:
            raise FileError(
                f"{entry.origin}: {name} could be any of {listed(sorted(tied), 3)}. "
                "Name the folder of the images with --images, or move the others away."
            )
        return ranked[0] if ranked else None

    def _index(self, folder: str, deep: bool) -> _Index:
        if (folder, deep) not in self._indexes:
            paths: Iterable[str] = (os.path.join(folder, name) for name in names_in(folder))
            index: _Index = defaultdict(list)
            for path in filter(is_picture, islice(walk(folder), _MOST_FILES) if deep else paths):
                index[folded(os.path.splitext(os.path.basename(path))[0])].append(path)
            self._indexes[folder, deep] = index
        return self._indexes[folder, deep]


def _portable(name: str) -> str:
    """A path from any system, or an address, with forward slashes. No other machine is ever asked."""
    name = name.replace("\\", "/")
    address = re.match(r"\w+://[^/]*/+([^?#]*)", name)
    return unquote(address[1]).lstrip("/") if address else re.sub("^//+", "", name)


def _fit(path: str, entry: Entry) -> tuple[int, int]:
    """How many folders a path shares with the written name, and words with the label file's path."""
    written = folded(_portable(entry.names[0])).split("/")[-2::-1]
    folders = folded(os.path.dirname(path)).split(os.sep)[::-1]
    shared = shared_length(written, folders)
    origin = folded(os.path.abspath(entry.origin))
    origin = os.path.dirname(origin) if entry.origin.stem in entry.names[0] else origin
    return shared, len(_words(origin) & _words(os.path.dirname(folded(path))))


def _words(path: str) -> set[str]:
    return set(re.split(r"[\W_]+", path))


def _in_other_split(path: str, name: str, origin: Path) -> bool:
    """Whether the labels say "val" and the image lies under "train", where equal names mean nothing."""
    label_file = os.path.abspath(origin).split(os.sep)
    common = shared_length(path.split(os.sep), label_file)
    label_place = label_file[common : -1 if origin.stem in name else None]
    meant = set(_SPLIT.findall("/".join([*label_place, os.path.dirname(name)]).lower()))
    actual = set(_SPLIT.findall("/".join(path.split(os.sep)[common:-1]).lower()))
    return bool(meant and actual and not meant & actual)
