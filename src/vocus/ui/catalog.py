"""The folder's images, video frames and scans. Nothing outside the folder is listed or read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vocus.core.files import PathLike
from vocus.errors import FileError, InputError
from vocus.io.clouds import files_behind, is_scan, read_labelled
from vocus.io.folders import suffix_of, walk
from vocus.io.frames import Frame, Reduction
from vocus.io.images import IMAGE_SUFFIXES
from vocus.io.sources import VIDEO_SUFFIXES, Source, can_seek, estimated_frames, find_sources, read_frame
from vocus.laser.options import ScanOptions

_MOST_PER_VIDEO, _MOST_OF_ALL_VIDEOS = 24, 240  # frames listed; any other can be opened by its number
_REACH = 600  # frames sampled of a video that must be decoded from its start


class Shot(NamedTuple):
    """A file, by its path within the folder, and for a video the frame's number."""

    file: str
    frame: int | None = None


class Catalog:
    """What a folder holds. The page names a shot by a key such as "12" or "12-300", never by a path."""

    def __init__(self, folder: PathLike, scan: ScanOptions | None = None) -> None:
        self.root, self.scan = os.path.realpath(folder), scan
        if not os.path.isdir(self.root):
            cause = "this is a file" if os.path.exists(self.root) else "there is no such folder"
            raise FileError(f"{folder}: {cause}. Name the folder that holds your photos.")
        if not os.access(self.root, os.R_OK | os.X_OK):
            raise FileError(f"{folder}: cannot list the folder. Check its permissions.")
        self.links_outside = 0
        self.files = self._listed()
        if not self.files:
            links = " Links that lead out of it are not followed." * bool(self.links_outside)
            raise FileError(f"{folder} holds no images, videos or scans.{links} Name a folder that does.")
        self._numbers = {file: number for number, file in enumerate(self.files)}
        self._lengths: dict[str, int | None] = {}
        videos = sum(map(is_video, self.files))
        count = min(_MOST_PER_VIDEO, _MOST_OF_ALL_VIDEOS // max(videos, 1))
        self.shots = [Shot(file, frame) for file in self.files for frame in self._sampled_frames(file, count)]

    def __contains__(self, shot: Shot) -> bool:
        return shot.file in self._numbers and is_video(shot.file) == (shot.frame is not None)

    def key(self, shot: Shot) -> str:
        """The shot's name in addresses."""
        return f"{self._numbers[shot.file]}{'' if shot.frame is None else f'-{shot.frame}'}"

    def shot(self, key: str) -> Shot:
        """The shot that has this key."""
        number, is_frame, frame = key.partition("-")
        if len(key) < 20 and number.isdecimal() and (frame.isdecimal() or not is_frame):
            shots = [Shot(file, int(frame) if frame else None) for file in self.files[int(number) :][:1]]
            if shots and shots[0] in self:
                return shots[0]
        raise InputError("the folder has no such picture. Reload the page.")

    def place(self, shot: Shot) -> tuple[int, int]:
        """A sort key for the order of the names."""
        return self._numbers[shot.file], shot.frame or 0

    def length(self, file: str) -> int | None:
        """A video's number of frames, if its header tells."""
        if file not in self._lengths:
            self._lengths[file] = estimated_frames(self._source(file))
        return self._lengths[file]

    def path(self, file: str) -> str:
        """The absolute path, checked anew: a file may have been replaced by a link since it was listed."""
        path = os.path.join(self.root, file)
        if not (self._holds(path) and os.path.isfile(path)):
            raise FileError(f"{file} is no longer in the folder. Put it back.")
        return path

    def stamp(self, file: str) -> int:
        """When the file was last changed, in nanoseconds."""
        return os.stat(self.path(file)).st_mtime_ns

    def frame(self, shot: Shot, reduction: Reduction | None = None) -> Frame:
        """The shot as `vocus search` reads it."""
        return read_frame(self._source(shot.file), shot.frame or 0, reduction)

    def labelled(self, file: str) -> Any:
        """The file as `vocus learn` reads it, where a picture from `vocus render` stands for its scan."""
        path = self.path(file)
        if not all(self._holds(str(behind)) for behind in files_behind(path)):
            raise FileError(f"{file} shows a scan outside this folder. Open the folder of the scans instead.")
        return read_labelled(path, self.scan)

    def _source(self, file: str) -> Source:
        found = next(find_sources(self.path(file), scan=self.scan))
        return Source(file, found.location, found.kind, scan=found.scan)

    def _holds(self, path: str) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def _listed(self) -> list[str]:
        files, start = [], len(os.path.join(self.root, ""))
        for path in walk(self.root, self._holds):
            is_media = suffix_of(path) in IMAGE_SUFFIXES or is_video(path) or is_scan(path, self.scan)
            if os.path.islink(path) and not self._holds(path):
                self.links_outside += is_media or os.path.isdir(path)
            elif is_media:
                files.append(path[start:].replace(os.sep, "/"))
        return files

    def _sampled_frames(self, file: str, count: int) -> Sequence[int | None]:
        if not is_video(file):
            return [None]
        if count < 2 or not os.path.isfile(os.path.join(self.root, file)):
            return [0]
        length = self.length(file) or 1
        reach = length if can_seek(self._source(file)) else min(length, _REACH)
        return sorted({step * reach // count for step in range(count)})


def is_video(file: str) -> bool:
    """Whether a file has numbered frames."""
    return suffix_of(file) in VIDEO_SUFFIXES
