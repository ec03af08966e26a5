"""Turns the paths, patterns, cameras and addresses that users name into sources, and reads their frames.

Both steps are lazy, and each kind of source is handed to its own reader.
"""

from __future__ import annotations

import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from vocus.core.files import PathLike
from vocus.errors import FileError, InputError, VocusError, needs_extra
from vocus.io.addresses import is_address, public_name
from vocus.io.clouds import is_scan, read_scan
from vocus.io.folders import is_stray, matching, split_pattern, suffix_of, walk
from vocus.io.frames import Decoded, Frame, Reduction
from vocus.io.images import IMAGE_SUFFIXES, PAGED_SUFFIXES, count_pages, decode_image, decode_pages
from vocus.io.rasters import TIFF_SUFFIXES, RasterWindow, checked_bands, decode_raster
from vocus.laser.options import ScanOptions

if TYPE_CHECKING:
    from vocus.io.seeking import EntryPoint

Kind = Literal["image", "scan", "video", "bag", "camera", "stream", "missing"]

BAG_SUFFIXES = frozenset({".bag", ".mcap", ".db3"})
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".flv"}
    | {".ogv", ".3gp", ".mxf", ".y4m", ".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg"}
)
_PLAYLIST_SUFFIXES = (".m3u", ".m3u8", ".mpd", ".sdp", ".ffconcat")
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
    **dict.fromkeys(VIDEO_SUFFIXES, "video"),
    **dict.fromkeys(BAG_SUFFIXES, "bag"),
}
_CAMERA = re.compile(r"camera(?::(.+))?|([0-9]{1,2})|(/dev/video[0-9]+|/dev/v4l/.+)")


@dataclass(frozen=True)
class Source:
    """Something that gives frames. It holds nothing open, so it can be sent to another process.

    `name` is what the user typed, but of an address only what is no secret. `location` is an absolute
    path, a device or the whole address. A source of kind "missing" stands for an input that names
    nothing; `problem` says why. Of a raster, `bands` are read, and only its `window` if it has one.
    """

    name: str
    location: str = field(repr=False)
    kind: Kind
    topic: str | None = None
    scan: ScanOptions | None = None
    problem: str = ""
    bands: tuple[int, ...] | None = None
    window: RasterWindow | None = None

    @property
    def live(self) -> bool:
        """Whether frames arrive in their own time, and cannot be read again."""
        return self.kind in ("camera", "stream")

    @property
    def may_be_raster(self) -> bool:
        """Whether it is a TIFF, going by its name."""
        return self.kind == "image" and suffix_of(self.location) in TIFF_SUFFIXES


def find_sources(
    inputs: Iterable[PathLike] | PathLike,
    *,
    topic: str | None = None,
    scan: ScanOptions | None = None,
    skip: Iterable[PathLike] = (),
    bands: Sequence[int] | None = None,
) -> Iterator[Source]:
    """Lazily list the sources in files, folders, patterns, cameras and stream addresses.

    Folders are searched in depth and in natural order, leaving out the paths in `skip`. `topic` picks
    a topic of bags, `bands` those of TIFF files, and `scan` says how to read scans. An input that names
    nothing gives a source that fails when it is read, so that a batch can report it and go on. Where
    different inputs overlap, as a folder and its subfolder do, a file comes once.
    """
    chosen = None if bands is None else checked_bands(bands)
    skipped = {os.path.realpath(path) for path in skip}
    named_by: dict[str, str] = {}
    for given in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        text = str(given)
        camera = _CAMERA.fullmatch(text)
        if is_address(text):
            yield Source(public_name(text), text.strip(), "stream")
        elif camera and (camera[3] or not os.path.exists(text)):
            yield Source(text, camera[1] or camera[2] or camera[3] or "0", "camera")
        else:
            for source in _on_disk(os.path.expanduser(text), topic, scan, skipped):
                if named_by.setdefault(source.location, text) == text:
                    yield replace(source, bands=chosen) if chosen and source.may_be_raster else source


def read_frames(
    source: Source,
    *,
    start: int = 0,
    stop: int | None = None,
    reduction: Reduction | None = None,
    threads: int | None = None,
    entry: EntryPoint | None = None,
) -> Generator[Frame, None, None]:
    """Lazily yield a source's frames with `start <= index < stop`. Close it to release the source.

    `reduction` takes the full (height, width) and returns the largest factor by which the image may
    shrink; JPEG data then decode faster. `threads` decode video, from an `entry` point up to `start` if
    one is known. A live source yields its newest frame each time,
    so its frame numbers have gaps when the reader is slow.
    """
    if start < 0:
        raise InputError(f"start must be 0 or more, not {start}.")
    if stop is not None and stop <= start:
        return
    if source.kind == "video":  # it keeps to the range itself, so that it can report damage within it
        with needs_extra("video", f"{source.name}: reading video"):
            from vocus.io.video import video_frames
        yield from video_frames(source.name, source.location, start, stop, threads, entry)
        return
    with closing(_frames_from(source, start, reduction)) as frames:
        for frame in frames:
            if start <= frame.index and (stop is None or frame.index < stop):
                yield frame
            if stop is not None and frame.index + 1 >= stop:
                return


def read_frame(source: Source, index: int = 0, reduction: Reduction | None = None) -> Frame:
    """One frame of a source."""
    with closing(read_frames(source, start=index, stop=index + 1, reduction=reduction)) as frames:
        for frame in frames:
            return frame
    raise FileError(f"{source.name} has no frame {index}. Choose an earlier one.")


def estimated_frames(source: Source) -> int | None:
    """The number of frames by the header or index. None if it is live, unknown or unreadable."""
    with suppress(VocusError, ImportError):  # reading the frames will report it
        if source.kind == "video":
            from vocus.io.video import estimate_frames

            return estimate_frames(source.name, source.location)
        if source.kind == "bag":
            from vocus.io.bags import count_messages

            return count_messages(source.name, source.location, source.topic)
        if source.kind in ("image", "scan"):
            return _pages(source)
    return None


def frame_count(source: Source) -> int | None:
    """As `estimated_frames`, but a video's packets are counted, since its header may be wrong or missing."""
    if source.kind != "video":
        return estimated_frames(source)
    with suppress(VocusError, ImportError):
        from vocus.io.video import count_frames

        return count_frames(source.name, source.location)
    return None


def entry_points(source: Source) -> Iterator[EntryPoint]:
    """Lazily list the later frames at which `read_frames` starts without any wasted decoding.

    Workers can share a video by the ranges between them. Other sources have none.
    """
    if source.kind == "video":
        with suppress(VocusError, ImportError):
            from vocus.io.video import later_entry_points

            yield from later_entry_points(source.name, source.location)


def is_remote_recording(source: Source) -> bool:
    """Whether a stream's address holds a recording, which starts from its first frame each time."""
    if source.kind == "stream":
        with suppress(VocusError, ImportError):
            from vocus.io.live import has_end

            return has_end(source.name, source.location)
    return False


def can_seek(source: Source) -> bool:
    """Whether `read_frames` reaches late frames without decoding all before them."""
    if source.kind == "video":
        with suppress(VocusError, ImportError):
            from vocus.io.video import has_entry_points

            return has_entry_points(source.name, source.location)
    return False


def _pages(source: Source) -> int:
    is_paged = source.kind == "image" and suffix_of(source.location) in PAGED_SUFFIXES
    return count_pages(source.location, source.name) if is_paged else 1


def _frames_from(source: Source, start: int, reduction: Reduction | None) -> Generator[Frame, None, None]:
    name, location = source.name, source.location
    if source.kind == "missing":
        raise FileError(f"{name}: {source.problem}")
    if source.kind == "scan":
        yield Frame(name, 0, None, lambda: Decoded(read_scan(location, source.scan)))
    elif source.window:
        yield Frame(name, 0, None, source.window.decode)
    elif _pages(source) > 1:
        if source.bands:
            raise FileError(f"{name} is a stack of pages, which has no bands to choose. Leave out --bands.")
        for index, page in enumerate(decode_pages(location, start, name), start):
            yield Frame(name, index, None, partial(Decoded, page))
    elif source.bands:
        yield Frame(name, 0, None, partial(decode_raster, location, source.bands, name))
    elif source.kind == "image":
        yield Frame(name, 0, None, partial(decode_image, location, reduction, name))
    elif source.kind == "bag":
        with needs_extra("ros", f"{name}: reading bags"):
            from vocus.io.bags import bag_frames
        yield from bag_frames(name, location, source.topic, start, reduction, source.scan)
    else:
        with needs_extra("video", f"{name}: reading video"):
            from vocus.io.live import camera_frames, stream_frames
        yield from (camera_frames if source.kind == "camera" else stream_frames)(name, location)


def _on_disk(text: str, topic: str | None, scan: ScanOptions | None, skipped: set[str]) -> Iterator[Source]:
    if os.path.isdir(text):
        paths, problem = _in_folder(text, skipped), "the folder holds no images, videos, scans or bags."
    elif os.path.exists(text):
        yield _source(text, topic, scan)
        return
    elif any(mark in text for mark in "*?["):
        paths, problem = _matching(text, skipped), "no image, video, scan or bag matches the pattern."
    else:
        paths, problem = iter(()), "there is no such file or folder."
    found = False
    for path in paths:
        found = True
        yield _source(path, topic, scan)
    if not found:
        yield Source(text, os.path.abspath(text), "missing", problem=f"{problem} Check the path.")


def _matching(pattern: str, skipped: set[str]) -> Iterator[str]:
    entered: tuple[str, ...] = ()
    named = Path(split_pattern(pattern)[0]).resolve()
    skipped = {output for output in skipped if not named.is_relative_to(output)}
    for path in matching(pattern):
        real = os.path.realpath(path) if skipped else ""
        is_output = any(real == output or real.startswith(output + os.sep) for output in skipped)
        if is_output or path.startswith(entered) or is_stray(os.path.basename(path)):
            continue
        if os.path.isdir(path):
            entered = (os.path.join(path, ""),)  # "**" matches what is inside it as well
            yield from _in_folder(path, skipped)
        elif is_media(path):
            yield path


def _in_folder(folder: str, skipped: set[str]) -> Iterator[str]:
    def is_output(path: str) -> bool:
        return bool(skipped) and path != folder and os.path.realpath(path) in skipped

    for path in walk(folder, lambda path: not is_output(path) and not _is_bag_folder(path)):
        if (is_media(path) or os.path.isdir(path)) and not is_output(path):
            yield path


def is_media(path: str) -> bool:
    """Whether a folder's file of this name counts as a source."""
    return _kind_by_name(path) is not None or is_scan(path)


def _kind_by_name(path: str) -> Kind | None:
    return "bag" if path.endswith((".db3.zstd", ".mcap.zstd")) else _KINDS.get(suffix_of(path))


def _is_bag_folder(folder: str) -> bool:
    if not os.path.isfile(os.path.join(folder, "metadata.yaml")):
        return False
    return any(name.removesuffix(".zstd").endswith((".db3", ".mcap")) for name in os.listdir(folder))


def _source(path: str, topic: str | None, scan: ScanOptions | None) -> Source:
    location = os.path.abspath(path)
    if os.path.isdir(path) and not _is_bag_folder(path):
        return Source(path, location, "missing", problem="cannot list the folder. Check its permissions.")
    if suffix_of(path) in _PLAYLIST_SUFFIXES:
        return Source(path, location, "missing", problem="playlists are not followed. Name the videos.")
    kind = "bag" if os.path.isdir(path) else _kind_by_name(path) or "image"
    if kind == "image" and is_scan(path, scan):
        kind = "scan"
    return Source(path, location, kind, topic if kind == "bag" else None, scan)
