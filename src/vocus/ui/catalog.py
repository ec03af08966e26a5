"""Lists a folder's images, video frames and scans, and notices changes. Nothing outside it is read."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from vocus.core.files import PathLike
from vocus.errors import FileError, InputError
from vocus.io.clouds import files_behind, is_scan, read_labelled
from vocus.io.folders import suffix_of, walk
from vocus.io.images import IMAGE_SUFFIXES
from vocus.io.sources import VIDEO_SUFFIXES, Source, can_seek, find_sources, frame_count, is_media
from vocus.labels.records import listed
from vocus.laser.options import ScanOptions

_MOST_PER_VIDEO, _MOST_OF_ALL_VIDEOS = 24, 240  # frames listed; any other can be opened by its number
_REACH = 600  # frames sampled of a video that must be decoded from its start
_BLOCKS, _BLOCK_BYTES = 16, 16384  # what a fingerprint reads of a file
_NOTES = {
    ".json",
    ".jsonl",
    ".xml",
    ".txt",
    ".csv",
    ".tsv",
    ".yaml",
    ".yml",
    ".md",
    ".xmp",
    ".ini",
    ".db",
    "",
}
_RAW_PHOTOS = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".srw"}


class Shot(NamedTuple):
    """One picture: a file, by its path within the folder, and for a video the frame's number."""

    file: str
    frame: int | None = None

    @property
    def key(self) -> str:
        """Its name in requests, such as "3fa0c1d27be4-300". It is no path, and stays the same across runs."""
        return _file_key(self.file) + ("" if self.frame is None else f"-{self.frame}")

    @property
    def title(self) -> str:
        """Its name in messages."""
        return self.file if self.frame is None else f"{self.file}, frame {self.frame}"


class Listing(NamedTuple):
    """A folder at one moment.

    `stamps` has each file, in the order of the names, with a text that changes whenever the file does.
    `left_out` has a sentence for each kind of file that is not shown.
    """

    stamps: Mapping[str, str]
    shots: Sequence[Shot]
    left_out: Sequence[str]


class Catalog:
    """What a folder holds. `listing` is as of the last `rescan`."""

    def __init__(
        self, folder: PathLike, scan: ScanOptions | None = None, bands: Sequence[int] | None = None
    ) -> None:
        self.root, self.scan, self.bands = os.path.realpath(folder), scan, bands
        if os.path.isfile(self.root):
            raise FileError(
                f"{folder}: this is a file. Name the folder that holds your photos, "
                "and give a file of labels with --labels."
            )
        if not os.path.isdir(self.root):
            raise FileError(f"{folder}: there is no such folder. Name the folder that holds your photos.")
        if not os.access(self.root, os.R_OK | os.X_OK):
            raise FileError(f"{folder}: cannot list the folder. Check its permissions.")
        self.listing = Listing({}, [], [])
        self._files: dict[str, str] = {}  # by key, with those that have gone
        self._video = cache(self._measure_video)
        self._fingerprint = cache(self._read_fingerprint)
        self.rescan()
        if not self.listing.shots:
            words = [f"{folder} holds no images, videos or scans.", *self.listing.left_out]
            raise FileError(" ".join([*words, "Name a folder that does."]))

    def __contains__(self, shot: Shot) -> bool:
        return shot.file in self.listing.stamps and is_video(shot.file) == (shot.frame is not None)

    def rescan(self) -> None:
        """List the folder again. `listing` stays the same object if nothing has changed."""
        stamps, left_out = self._walk()
        if (stamps, left_out) != (self.listing.stamps, self.listing.left_out):
            count = min(_MOST_PER_VIDEO, _MOST_OF_ALL_VIDEOS // max(sum(map(is_video, stamps)), 1))
            shots = [Shot(file, x) for file in stamps for x in self._sampled(file, stamps[file], count)]
            self._files.update((_file_key(file), file) for file in stamps)
            self.listing = Listing(stamps, shots, left_out)

    def shot(self, key: str) -> Shot:
        """The shot that has this key. Its file may have gone."""
        name, has_frame, frame = key.partition("-")
        file = self._files.get(name)
        if file is not None and (
            (frame.isdecimal() and len(frame) < 12) if is_video(file) else not has_frame
        ):
            return Shot(file, int(frame) if frame else None)
        raise InputError("the folder has no such picture. Reload the page.")

    def length(self, file: str) -> int | None:
        """A video's number of frames, if it can be read."""
        return self._video(file, self.stamp(file))[0]

    def path(self, file: str) -> str:
        """The absolute path, checked anew: a file may have been replaced by a link since it was listed."""
        path = os.path.join(self.root, file)
        if not (self._holds(path) and os.path.isfile(path)):
            raise FileError(f"{file} is no longer in the folder. Put it back.")
        return path

    def stamp(self, file: str) -> str:
        """The file's stamp at this moment."""
        return _stamp(self.path(file))

    def fingerprint(self, file: str) -> str:
        """The size and a hash of the content, which outlast copying and renaming. Empty if unreadable."""
        with suppress(FileError, OSError):
            return self._fingerprint(file, self.stamp(file))
        return ""

    def files_with(self, fingerprints: Collection[str]) -> dict[str, list[str]]:
        """The files that have each of these contents. Only files of the same sizes are read."""
        sizes, files = {one.partition("-")[0] for one in fingerprints}, defaultdict(list)
        for file, stamp in self.listing.stamps.items() if sizes else ():
            if stamp.partition("-")[0] in sizes:
                files[self.fingerprint(file)].append(file)
        return {one: files[one] for one in fingerprints}

    def source(self, file: str) -> Source:
        """The file as `vocus search` reads it."""
        found = next(find_sources(self.path(file), scan=self.scan, bands=self.bands))
        return replace(found, name=file)

    def labelled(self, file: str) -> Any:
        """The file as `vocus learn` reads it, where a picture from `vocus render` stands for its scan."""
        path = self.path(file)
        if not all(self._holds(str(behind)) for behind in files_behind(path)):
            raise FileError(f"{file} shows a scan outside this folder. Open the folder of the scans instead.")
        return read_labelled(path, self.scan)

    def _holds(self, path: str) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def _walk(self) -> tuple[dict[str, str], list[str]]:
        stamps, left_out, start = {}, defaultdict(list), len(os.path.join(self.root, ""))
        for path in walk(self.root, self._holds):
            file, suffix = path[start:].replace(os.sep, "/"), suffix_of(path)
            is_shown = suffix in IMAGE_SUFFIXES or is_video(path) or is_scan(path, self.scan)
            if os.path.islink(path) and not self._holds(path):
                left_out["Links that lead out of the folder"].append(file)
            elif is_shown:
                stamps[file] = _stamp(path)
            elif os.path.isdir(path):
                left_out["Folders that cannot be listed"].append(file)
            elif suffix not in _NOTES:
                kind = "Bags" if is_media(path) else "Raw photos" if suffix in _RAW_PHOTOS else "Other files"
                left_out[kind].append(file)
        return stamps, [f"{kind} are left out: {listed(files, 3)}." for kind, files in left_out.items()]

    def _sampled(self, file: str, stamp: str, count: int) -> Sequence[int | None]:
        if not is_video(file):
            return [None]
        reach = self._video(file, stamp)[1] if count > 1 else 1
        return sorted({0, *(step * reach // count for step in range(count))})

    def _measure_video(self, file: str, stamp: str) -> tuple[int | None, int]:
        """Its number of frames, and among how many of them to sample."""
        with suppress(FileError):
            if length := frame_count(source := self.source(file)):
                return length, length if can_seek(source) else min(length, _REACH)
        return None, 1

    def _read_fingerprint(self, file: str, stamp: str) -> str:
        digest = hashlib.blake2b(digest_size=8)
        with open(self.path(file), "rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            for block in range(_BLOCKS):
                stream.seek(block * size // _BLOCKS)
                digest.update(stream.read(_BLOCK_BYTES))
        return f"{size}-{digest.hexdigest()}"


def is_video(file: str) -> bool:
    """Whether a file has numbered frames."""
    return suffix_of(file) in VIDEO_SUFFIXES


def _file_key(file: str) -> str:
    return hashlib.blake2b(os.fsencode(file), digest_size=8).hexdigest()


def _stamp(path: str) -> str:
    with suppress(OSError):  # a broken link is listed too, and reading it says what is wrong
        status = os.stat(path)
        return f"{status.st_size}-{status.st_mtime_ns:x}-{status.st_ctime_ns:x}"
    return ""
