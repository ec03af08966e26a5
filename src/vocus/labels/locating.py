"""Finding the image that a label file means, where labelling tools put it."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from vocus.errors import FileError
from vocus.io.clouds import is_scan
from vocus.io.folders import is_stray, suffix_of, walk
from vocus.io.images import IMAGE_SUFFIXES
from vocus.labels.records import Entry, folded, listed

_LABEL_FOLDER = re.compile(
    r"(.*[-_ ])?(ann|anns|annots?|annotations?|labels?|xmls?|jsons?|txts?|gt)([-_ ].*)?"
)
_IMAGE_FOLDER = re.compile(
    r"(.*[-_ ]|jpeg|png)?(images?|imgs?|photos|pictures|frames|scans|jpe?gs?)([-_ ].*)?"
)
_USUAL_FOLDERS = ("images", "jpegimages", "img", "imgs", "photos", "pictures")
_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_MOST_FILES = 500_000  # in one search, in case the label file lies in a home folder

_Index = dict[str, list[str]]  # files by a folded name
_Place = tuple[str, bool]  # a folder, and whether to search it in depth
_Rank = tuple[bool, int, int]


def is_picture(path: str) -> bool:
    """Whether a file is something that boxes can be drawn on."""
    return suffix_of(path) in IMAGE_SUFFIXES or is_scan(path)


def label_ancestor(folder: Path) -> Path | None:
    """The nearby folder called "annotations", "labels" or the like, that holds `folder`."""
    nearby = [folder, *folder.parents][:3]
    return next((place for place in nearby if _LABEL_FOLDER.fullmatch(place.name.lower())), None)


def label_twins(folder: Path, *names: str) -> list[Path]:
    """Where the labels of a folder of images may be, nearest first: labels/val for images/val."""
    parts = folder.parts
    depths = [depth for depth, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
    return [Path(*parts[:depth], name, *parts[depth + 1 :]) for depth in reversed(depths) for name in names]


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
        self._index, self._beside = cache(_index), cache(_image_folders)
        self._search_order, self._by_folder = cache(self._places_near), cache(self._grouped)

    def locate_all(self, entries: list[Entry]) -> list[str | None]:
        """Each entry's absolute path, or None. A namesake never stands in for an image that is missing."""
        found = [self.locate(entry) for entry in entries]
        matches = {at: _match(path, entries[at]) for at, path in enumerate(found) if path}
        best: dict[str, _Rank] = {}
        for match in matches.values():
            best[match.path] = max(match.rank, best.get(match.path, match.rank))
        has_written_layout = any(match.in_written_folder for match in matches.values())
        originals = {os.path.dirname(match.path) for match in matches.values() if not match.is_converted}
        for at, match in matches.items():
            is_astray = has_written_layout and match.in_written_folder is False
            is_apart = originals and os.path.dirname(match.path) not in originals
            is_derived = is_apart and not match.in_written_folder  # as masks/a.png is from a.jpg
            if is_astray or is_derived or match.rank != best[match.path]:
                found[at] = None
        return found

    def locate(self, entry: Entry) -> str | None:
        """The absolute path of one entry's image, or None."""
        folder = os.path.dirname(os.path.abspath(entry.origin))
        for name in map(_portable, () if entry.is_lost else entry.names):
            if path := _file_at(self._images or folder, name, entry):
                return path
            if "/" in name and not self._images and (path := _file_at(os.path.dirname(folder), name, entry)):
                return path
            for places in self._search_order(folder):
                if path := self._best(name, entry, places):
                    return path
        return None

    def _places_near(self, folder: str) -> list[list[_Place]]:
        """Groups of places, nearest first."""
        if self._images:
            return [[(self._images, True)]]
        ancestor = label_ancestor(Path(folder))
        top = str((ancestor or Path(folder)).parent)
        return [[(folder, False)], [(folder, True)], self._beside(top, ancestor is not None)]

    def _best(self, name: str, entry: Entry, places: list[_Place]) -> str | None:
        *folders, file = folded(name).split("/")
        stem = os.path.splitext(file)[0] if is_picture(file) else file
        if not folders and entry.origin.stem in name:  # labels/clip7/1.txt goes with images/clip7/1.jpg
            folders = folded(os.path.abspath(entry.origin)).split(os.sep)[:-1]
        paths = {path for place in places for path in self._namesakes(place, stem, folders)}
        paths = {path for path in paths if not _in_other_split(path, name, entry.origin)}
        # A file that was converted keeps its stem, but the very name comes first.
        paths = {path for path in paths if folded(os.path.basename(path)) == file} or paths
        if len(paths) < 2:
            return next(iter(paths), None)
        ranks = {path: (*_fit(path, entry), _is_in_usual_folder(path)) for path in paths}
        highest = max(ranks.values())
        tied = sorted(path for path in paths if ranks[path] == highest)
        if len({os.path.realpath(path) for path in tied}) > 1:
            raise FileError(
                f"{entry.origin}: {name} could be any of {listed(tied, 3)}. "
                "Name the folder of the images with --images, or move the others away."
            )
        return tied[-1]

    def _namesakes(self, place: _Place, stem: str, folders: list[str]) -> list[str]:
        """The files with this stem that end in the most of these folders. Each clip may have a 1.jpg."""
        paths, shared = self._index(*place).get(stem, []), tuple[str, ...]()
        for folder in reversed(folders):
            if len(paths) < 2 or folder not in (groups := self._by_folder(place, stem, shared)):
                break
            paths, shared = groups[folder], (*shared, folder)
        return paths

    def _grouped(self, place: _Place, stem: str, shared: tuple[str, ...]) -> _Index:
        """The namesakes in the `shared` folders, innermost first, by the folder above those."""
        files = self._by_folder(place, stem, shared[:-1])[shared[-1]] if shared else self._index(*place)[stem]
        groups: _Index = defaultdict(list)
        for path in files:
            for above in path.split(os.sep)[-2::-1][len(shared) :][:1]:
                groups[folded(above)].append(path)
        return groups


class _Match(NamedTuple):
    path: str
    rank: _Rank  # among the entries that lead to this file
    in_written_folder: bool | None  # None unless the labels give a relative path with a folder
    is_converted: bool


def _match(path: str, entry: Entry) -> _Match:
    written, file = PurePosixPath(_portable(entry.names[0])), PurePosixPath(folded(os.path.basename(path)))
    shared, words = _fit(path, entry)
    names_folder = written.parent.name not in ("", "..") and not PureWindowsPath(entry.names[0]).anchor
    return _Match(
        path,
        (folded(entry.origin.stem) == file.stem, shared, words),
        shared > 0 if names_folder and "://" not in entry.names[0] else None,
        is_picture(written.name) and written.suffix.lower() != file.suffix,
    )


def _file_at(folder: str, name: str, entry: Entry) -> str | None:
    path = os.path.normpath(os.path.join(folder, name))
    return path if suffix_of(name) not in ("", suffix_of(entry.origin)) and os.path.isfile(path) else None


def _image_folders(top: str, with_splits: bool) -> list[_Place]:
    """The folders in `top` whose names promise images, and `top` itself."""
    folders = [
        (os.path.join(top, name), True)
        for name in names_in(top)
        if _IMAGE_FOLDER.fullmatch(name.lower()) or (with_splits and _SPLIT.search(name.lower()))
    ]
    return [*folders, (top, False)]


def _index(folder: str, deep: bool) -> _Index:
    """The pictures by folded stem."""
    paths = islice(walk(folder), _MOST_FILES) if deep else (os.path.join(folder, n) for n in names_in(folder))
    index: _Index = defaultdict(list)
    for path in filter(is_picture, paths):
        index[folded(os.path.splitext(os.path.basename(path))[0])].append(path)
    return index


def _is_in_usual_folder(path: str) -> bool:
    """Originals lie there, and drawings or thumbnails of the same name do not."""
    return os.path.basename(os.path.dirname(path)).lower() in _USUAL_FOLDERS


def _portable(name: str) -> str:
    """A path from any system, or an address, with forward slashes. No other machine is ever asked."""
    name = name.replace("\\", "/")
    address = re.match(r"\w+://[^/]*/+([^?#]*)", name)
    return unquote(address[1]).lstrip("/") if address else re.sub("^//+", "", name)


def _fit(path: str, entry: Entry) -> tuple[int, int]:
    """How many folders a path shares with the written name, and words with the label file's path."""
    written = PurePosixPath(folded(_portable(entry.names[0]))).parts[-2::-1]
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
