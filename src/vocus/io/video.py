"""Reads video files frame by frame through FFmpeg, from any frame on."""

import math
import os
import re
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vocus.errors import FileError, InputError, naming_file
from vocus.imaging.levels import SAMPLED_FRAMES
from vocus.io.decoding import SELF_CONTAINED, Presentation, open_input, picture_stream
from vocus.io.frames import Frame
from vocus.io.seeking import (
    EntryPoint,
    PacketIndex,
    Shown,
    decode_numbered,
    growing_index,
    index_packets,
    packets_from,
)
from vocus.kernels.threads import thread_count

_MOST_THREADS = 16  # FFmpeg's decoders gain nothing from more
_UNDECODED = {"skip_frame": "all"}  # or opening decodes a key frame, which takes as long as five others
_LONG_GOP = 300  # frames
_MATROSKA_SEGMENT = re.compile(rb"^\x1a\x45\xdf\xa3.*?\x18\x53\x80\x67\x01(.{7})", re.DOTALL)  # and its size


def video_frames(
    name: str, path: str, start: int, stop: int | None, threads: int | None, entry: EntryPoint | None = None
) -> Iterator[Frame]:
    """Yield frames from `start` up to `stop`, with times in seconds from the video's beginning.

    A known `entry` point saves the search for one.
    Frames that cannot be decoded are reported by a FileError after the last good one.
    """
    lost, count = 0, 0
    with _reporting_errors(name), closing(_shown_from(path, start, threads, entry)) as shown:
        memo = _memo(path)
        for stream, (number, pts, picture) in shown:
            count = number + 1
            if picture is None:
                lost += number >= start
            else:
                memo.presentation = memo.presentation or Presentation.of(stream, picture, _samples(path))
                if number >= start:
                    yield memo.presentation.frame(name, number, _seconds(pts, stream, number), picture)
            if count == stop:
                break
        if lost:
            raise InputError(
                f"{lost} of {count} frames could not be decoded and were left out. "
                "The file seems damaged. Copy it again."
            )
        if not count:
            raise InputError("the video has no frame that can be decoded. Copy it again.")


def estimate_frames(name: str, path: str) -> int | None:
    """The number of frames by the header, or by duration and rate."""
    with _reporting_errors(name), _open(path, **_UNDECODED) as container:
        stream = picture_stream(container)
        if stream.frames and container.format.name.startswith("mov"):  # trimming only hides frames
            return sum(not entry.is_discard for entry in stream.index_entries) or None
        seconds = (container.duration or 0) / av.time_base
        return stream.frames or round(seconds * float(stream.average_rate or 0)) or None


def count_frames(name: str, path: str) -> int:
    """The number of frames by the packets, which are read but not decoded."""
    with _reporting_errors(name):
        index = _index(path, math.inf)
    estimate = None if index.is_exact else estimate_frames(name, path)
    # Interlaced video can have a packet for each field.
    return index.frames // 2 if estimate and index.frames > 1.8 * estimate else index.frames


def has_entry_points(name: str, path: str) -> bool:
    """Whether decoding can begin at a later frame too, judging by the start of the file."""
    with _reporting_errors(name):
        return len(_index(path, _LONG_GOP).entries) > 1


def later_entry_points(name: str, path: str) -> Iterator[EntryPoint]:
    """Where decoding can begin after the start. The file is read only as far as they are asked for."""
    given = 1
    with _reporting_errors(name), _open_quickly(path) as container:
        for index in growing_index(container, picture_stream(container)):
            yield from (entry for entry in index.entries[given:] if entry.frame < index.frames)
            given = max(len(index.entries), 1)


@dataclass
class _Memo:
    """What was learned of one file. Threads may each fill it in; they find the same."""

    index: PacketIndex | None = None
    presentation: Presentation | None = None
    reorder_depth: int = 0  # how many frames the decoder holds back, as found along with the presentation
    needs_probing: bool = False


def _memo(path: str) -> _Memo:
    status = os.stat(path)
    return _memo_of_version(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(32)
def _memo_of_version(*_: object) -> _Memo:
    return _Memo()


def _index(path: str, frames: float) -> PacketIndex:
    """An index of more than this many frames. It grows by doubling, so each packet is read a few times."""
    memo = _memo(path)
    index = memo.index
    if index is None or not (index.is_whole or index.frames > frames):
        with _open_quickly(path) as container:
            index = memo.index = index_packets(container, picture_stream(container), 2 * frames)
    return index


def _shown_from(
    path: str, start: int, threads: int | None, entry: EntryPoint | None
) -> Generator[tuple[VideoStream, Shown], None, None]:
    """The frames from some point at or before `start`, by the quickest way that gives them exactly."""
    if entry is None and start:
        entry = next((one for one in _index(path, start).entries[:0:-1] if one.frame <= start), None)
    ways: list[tuple[EntryPoint | None, bool]] = [(None, False)]
    if entry and _has_presentation(path):
        ways = [(entry, True)] * (entry.seek_time is not None) + [(entry, False), *ways]
    memo = _memo(path)
    for entry, jump in ways:
        with _open_quickly(path) if entry else _open(path) as container:
            stream = picture_stream(container)
            if entry:
                stream.codec_context.reorder_depth = memo.reorder_depth
            else:
                memo.reorder_depth = stream.codec_context.reorder_depth
            stream.codec_context.thread_type = "AUTO"
            stream.codec_context.thread_count = min(thread_count(threads), _MOST_THREADS)
            packets = packets_from(container, stream, entry, jump) if entry else container.demux(stream)
            frames = decode_numbered(packets, stream, entry)
            first = next(frames, None)
            # After a damaged entry point, the decoder falls back on the frames before it.
            if entry and (first is None or first.picture is None):
                continue
            count = 0
            for shown in chain([first] if first else [], frames):
                count = shown.number + 1 if shown.picture else count
                yield stream, shown
            if _stated_size(path, stream) > (container.size or 0):
                raise InputError(f"the file is cut off after {count} frames. Copy it again.")
            return


def _has_presentation(path: str) -> bool:
    """Read it from the first picture, which may be the only one with a rotation tag."""
    memo = _memo(path)
    if memo.presentation is None:
        with _open(path) as container:
            stream = picture_stream(container)
            memo.reorder_depth = stream.codec_context.reorder_depth
            pictures = (shown.picture for shown in decode_numbered(container.demux(stream), stream, None))
            if picture := next(filter(None, pictures), None):
                memo.presentation = Presentation.of(stream, picture, _samples(path))
    return memo.presentation is not None


def _samples(path: str) -> Iterator[av.VideoFrame]:
    """Pictures from all over the file. FFmpeg's own seeking is not exact, but is enough for statistics."""
    with _open(path) as container, suppress(av.FFmpegError):
        stream, duration = picture_stream(container), container.duration or 0
        for step in range(1, SAMPLED_FRAMES) if duration else ():
            container.seek((container.start_time or 0) + duration * step // (SAMPLED_FRAMES - 1))
            if picture := next(container.decode(stream), None):
                yield picture


def _open(path: str, **options: str) -> InputContainer:
    """Open the file and nothing else."""
    options |= {"format_whitelist": SELF_CONTAINED, "protocol_whitelist": "file"}
    return open_input(f"file:{path}", options)


def _open_quickly(path: str) -> InputContainer:
    """For packets, or pictures whose presentation is known. An MP4's header says all else about H.264."""
    memo = _memo(path)
    if not memo.needs_probing:
        container = _open(path, **_UNDECODED)
        is_h264 = all(one.codec_context and one.name == "h264" for one in container.streams.video)
        if is_h264 and container.format.name.startswith("mov"):
            return container
        container.close()
        memo.needs_probing = True
    return _open(path)


@contextmanager
def _reporting_errors(name: str) -> Iterator[None]:
    try:
        with naming_file(name):
            yield
    except (av.FFmpegError, OSError) as error:
        if isinstance(error, OSError):
            remedy = "Check the path"
        elif isinstance(error, av.InvalidDataError | av.EOFError):
            remedy = (
                "It is no video, or unfinished, or a playlist, which is never followed. Name a whole video"
            )
        else:
            remedy = "It is too large, of a kind that vocus does not read, or a playlist. Convert it to MP4"
        raise FileError(f"{name}: cannot read the video ({error.strerror}). {remedy}.") from error


def _seconds(pts: int | None, stream: VideoStream, number: int) -> float | None:
    if pts is not None and stream.time_base:
        return (pts - (stream.start_time or 0)) * stream.time_base.numerator / stream.time_base.denominator
    rate = stream.guessed_rate
    return number * rate.denominator / rate.numerator if rate else None


def _stated_size(path: str, stream: VideoStream) -> int:
    """The bytes that the file should have at least. FFmpeg takes an early end for the real one."""
    with open(path, "rb") as file:
        segment = _MATROSKA_SEGMENT.search(file.read(256))
    if segment:
        is_open = segment[1] == b"\xff" * 7
        return 0 if is_open else segment.end() + int.from_bytes(segment[1], "big")
    index = stream.index_entries
    return index[-1].pos + index[-1].size if len(index) else 0
