"""Finding the images that label files name, by the rules in docs/labels.md.

An image is at its written path, or else it is looked up by name. All images of one label file come
from one folder, so that a namesake elsewhere never stands in for an image that is missing.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vocus.errors import FileError
from vocus.io.folders import is_stray, suffix_of, walk
from vocus.io.sources import is_media
from vocus.labels.records import Annotation, folded, is_picture, listed

IMAGE_FOLDERS = ("images", "jpegimages", "pngimages", "img", "imgs", "photos", "pictures", "frames", "scans")
LABEL_WORD = re.compile(r"(?<![a-z])(ann|anns|annots?|annotations?|labels?|xmls?|jsons?|txts?|gt)(?![a-z])")

_SPLIT = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_UPLOAD_PREFIX = re.compile(r"(?:^|(?<=/))[0-9a-f]{8}(?:-|__)(?=[^/]+$)")  # Label Studio's
_AS_WRITTEN = 1000  # as a match's depth: more than any that was found by name
_MOST_FILES = 500_000  # in one search, in case the label file lies in a home folder


class _Match(NamedTuple):
    file: str
    trust: int  # 0 for an annotation's first name, and lower for the others
    depth: int  # in how many folders the file's path ends as the written one does


def names_in(folder: str) -> list[str]:
    """What a folder holds, without the system's strays. Nothing if it cannot be listed."""
    try:
        return sorted(name for name in os.listdir(folder) if not is_stray(name))
    except OSError:
        return []


def splits_in(path: str) -> set[str]:
    """Which of train, val and test a path speaks of."""
    return set(_SPLIT.findall(path.lower()))


class Locator:
    """Finds images near their label files or, if `images` is given, in that folder.

    `is_image` says which files are looked up by name.
    """

    def __init__(self, images: Path | None = None, is_image: Callable[[str], bool] = is_media) -> None:
        self.images = Path(os.path.abspath(images)) if images else None
        self._index = cache(lambda folder, deep: _Index(folder, deep, is_image))
        self._subfolders = cache(_subfolders)

    def locate(self, annotations: list[Annotation]) -> list[str | None]:
        """Each annotation's image as an absolute path, or None if it is missing."""
        groups = defaultdict(list)  # the files of a folder of VOC or YOLO labels count as one
        for at, one in enumerate(annotations):
            if self.images or not one.is_lost:
                groups[one.origin.parent, "" if one.is_paired else one.origin.stem].append(at)
        found: dict[int, _Match] = {}
        for (folder, stem), members in groups.items():
            group = {at: annotations[at] for at in members}
            found |= self._in_one_folder(group, Path(os.path.abspath(folder)), stem)
        kept = _without_rivals(found, annotations)
        return [kept.get(at) for at in range(len(annotations))]

    def _in_one_folder(self, group: dict[int, Annotation], folder: Path, stem: str) -> dict[int, _Match]:
        written = {at: self._as_written(one, folder, 0) for at, one in group.items()}
        if all(written.values()):
            return {at: match for at, match in written.items() if match}

        def held(index: _Index) -> int:
            return sum(any(map(index.has, _spellings(one))) for one in group.values())

        places = [(self.images, True)] if self.images else list(self._places(folder, stem))
        index = max((self._index(*place) for place in places), key=held)
        if not self.images and not held(index):
            index = self._index(folder, True)
        found = {}
        for at, one in group.items():
            for rank, name in enumerate(_spellings(one)):
                if match := self._as_written(one, folder, rank) or index.find(name, one, -rank):
                    found[at] = match
                    break
        return _without_stand_ins(found, group)

    def _as_written(self, annotation: Annotation, folder: Path, rank: int) -> _Match | None:
        for name in map(_portable, annotation.names[rank : rank + 1]):
            for start in [self.images] if self.images else [folder, folder.parent][: 1 + ("/" in name)]:
                file = os.path.normpath(os.path.join(start, name))
                if suffix_of(name) not in ("", suffix_of(annotation.origin)) and os.path.isfile(file):
                    return _Match(file, -rank, _AS_WRITTEN)
        return None

    def _places(self, folder: Path, stem: str) -> Iterator[tuple[Path, bool]]:
        """Where the images of labels in `folder` may be, likeliest first, and whether to look in depth."""
        yield folder, False
        usual = self._usual(folder) + self._usual(folder.parent)
        words, splits = {folded(stem), *re.split(r"[\W_]+", folded(stem))}, splits_in(stem)
        for near in [*usual, folder, folder.parent] if stem else []:  # val2017/ for instances_val2017.json
            for name, place in self._subfolders(near).items():
                is_of_split = _SPLIT.match(name) and splits_in(name) == splits
                if name in words or is_of_split:
                    yield place, True
        # images/day/ for labels/day/, and a_images/ for a_labels/
        for above in [folder, *folder.parents][:3]:
            if LABEL_WORD.search(folded(above.name)):
                below, beside = folder.relative_to(above), self._subfolders(above.parent)
                twins = [LABEL_WORD.sub(word, folded(above.name)) for word in IMAGE_FOLDERS]
                twins_there = [beside[name] for name in twins if name in beside]
                yield from ((twin / below, True) for twin in twins_there)
                if below.parts:
                    yield from [(above.parent / below, True), *((twin, False) for twin in twins_there)]
        yield from ((place, True) for place in usual)
        yield folder.parent, False

    def _usual(self, folder: Path) -> list[Path]:
        inside = self._subfolders(folder)
        return [inside[name] for name in IMAGE_FOLDERS if name in inside]


class _Index:
    """The images, scans and recordings in a folder, by name."""

    def __init__(self, folder: Path, deep: bool, is_image: Callable[[str], bool]) -> None:
        self._folder, self._files = str(folder), defaultdict[str, list[str]](list)
        self._by_folders = cache(self._grouped)
        files = walk(self._folder, lambda path: deep or path == self._folder)
        for file in islice(files, _MOST_FILES):
            if is_image(file):
                self._files[_key(os.path.splitext(os.path.basename(file))[0])].append(file)

    def has(self, name: str) -> bool:
        """Whether some file may be the one with this name."""
        return _key(name.rpartition("/")[2]) in self._files

    def find(self, name: str, annotation: Annotation, trust: int) -> _Match | None:
        """The file with this name. Of namesakes, the one whose folders end as the written ones do."""
        *folders, base = folded(name).split("/")
        if annotation.is_paired and not folders:  # labels/clip7/1.txt goes with clip7/1.jpg
            folders = folded(os.path.abspath(annotation.origin)).split(os.sep)[:-1]
        groups = self._by_folders(_key(base))
        depth = next((n for n in range(len(folders), 0, -1) if tuple(folders[-n:]) in groups), 0)
        files = [
            file
            for file in groups.get(tuple(folders[len(folders) - depth :]), [])
            if _suits(file, name, annotation)
        ]
        # The very name comes before one with another suffix, and the folder itself before those below it.
        files = [file for file in files if folded(os.path.basename(file)) == base] or files
        files = [file for file in files if folded(Path(file).stem) == base] or files
        files = [file for file in files if os.path.dirname(file) == self._folder] or files
        if len(set(map(os.path.realpath, files))) > 1:
            raise FileError(
                f"{annotation.origin}: {name} could be any of {listed(files, 3)}. "
                "Name the folder of the images with --images, or move the others away."
            )
        return _Match(files[0], trust, depth) if files else None

    def _grouped(self, key: str) -> dict[tuple[str, ...], list[str]]:
        """Namesakes under every ending of their folders' path. A thousand clips may each have a 1.jpg."""
        groups = defaultdict(list)
        for file in self._files.get(key, []):
            folders = folded(file).split(os.sep)[:-1]
            for start in range(len(folders) + 1):
                groups[tuple(folders[start:])].append(file)
        return groups


def _subfolders(folder: Path) -> dict[str, Path]:
    return {folded(name): folder / name for name in names_in(str(folder)) if os.path.isdir(folder / name)}


def _spellings(annotation: Annotation) -> list[str]:
    names = [_portable(name) for name in annotation.names]
    return names + [_UPLOAD_PREFIX.sub("", name) for name in names if _UPLOAD_PREFIX.search(name)]


def _portable(name: str) -> str:
    """A path from any system, or an address, with forward slashes. No other machine is ever asked."""
    name = name.replace("\\", "/")
    address = re.match(r"\w+://[^/]*/+([^?#]*)", name)
    return unquote(address[1]).lstrip("/") if address else re.sub("^//+", "", name)


@lru_cache(2**16)  # each name is looked up in several folders
def _key(name: str) -> str:
    """A file's name without what tools change: suffixes, spaces in uploads, and a number's leading zeros."""
    name = folded(name).replace(" ", "_")
    while is_media(name):
        name = os.path.splitext(name)[0]
    return name.lstrip("0") if name.isdecimal() else name


def _suits(file: str, name: str, annotation: Annotation) -> bool:
    """Whether a namesake is of the right kind, and not under "train" when the labels say "val"."""
    if annotation.frame is not None:
        return suffix_of(file) == suffix_of(name)
    origin = os.path.abspath(annotation.origin.parent if annotation.is_paired else annotation.origin)
    ours, theirs = origin.split(os.sep), file.split(os.sep)[:-1]
    shared = sum(1 for _ in takewhile(bool, map(str.__eq__, ours, theirs)))
    meant = splits_in("/".join([*ours[shared:], os.path.dirname(name)]))
    actual = splits_in("/".join(theirs[shared:]))
    return (is_picture(file) or not is_media(file)) and not (meant and actual and not meant & actual)


def _without_rivals(found: dict[int, _Match], annotations: list[Annotation]) -> dict[int, str]:
    """Where labels of two images lead to one file, it goes to those that fit better, or else to neither."""
    claims = defaultdict[tuple[str, object], dict[str, list[int]]](lambda: defaultdict(list))
    for at, match in found.items():
        one = annotations[at]
        # clip1/1.txt and clip2/1.txt mean two images, but a_labels/1.txt and b_labels/1.txt one.
        if one.is_paired:
            clip = LABEL_WORD.split(str(one.origin.parent).lower())[-1]
            claims[match.file, suffix_of(one.origin)][f"{clip}/{one.origin.stem}"].append(at)
        else:
            claims[match.file, one.origin][folded(_portable(one.names[0]))].append(at)
    kept: dict[int, str] = {}
    for (file, _), names in claims.items():
        ranked = sorted(((max(found[at] for at in own), own) for own in names.values()), reverse=True)
        best = [own for match, own in ranked if match == ranked[0][0]]
        if len(best) == 1 or ranked[0][0].depth == _AS_WRITTEN:
            kept |= {at: file for own in best for at in own}
    return kept


def _without_stand_ins(found: dict[int, _Match], group: dict[int, Annotation]) -> dict[int, _Match]:
    """Drop what fits worse than the rest: night/a.jpg for day/a.jpg, or masks/a.png for a.jpg."""
    names = {at: _portable(group[at].names[0]) for at in found}
    nested = {at for at, name in names.items() if "/" in name}
    astray = {at for at in nested if not found[at].depth}
    converted = {
        at for at, name in names.items() if is_picture(name) and suffix_of(name) != suffix_of(found[at].file)
    }
    homes = {os.path.dirname(found[at].file) for at in found.keys() - converted}
    apart = {
        at
        for at in converted
        if homes and not found[at].depth and os.path.dirname(found[at].file) not in homes
    }
    dropped = apart | (astray if astray != nested else set())
    return {at: match for at, match in found.items() if at not in dropped}
