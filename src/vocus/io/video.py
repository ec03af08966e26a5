"""Video files to frames, through FFmpeg's libraries."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from vocus.errors import FileError, InputError
from vocus.imaging.levels import as_bytes
from vocus.imaging.orientation import UPRIGHT, Turn, upright
from vocus.imaging.pixels import MAX_PIXELS
from vocus.io.frames import Decoded, Frame
from vocus.kernels.threads import thread_count

# Only containers that hold their own pictures: a playlist would open other files and addresses.
SELF_CONTAINED = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,mxf,nut,ivf,dv,yuv4mpegpipe,"
    "h264,hevc,m4v,obu,mjpeg,mpjpeg,jpeg_pipe"
)
DECODER_LIMITS = {"max_pixels": str(min(MAX_PIXELS, 16384 * 8192))}

_MOST_THREADS = 16  # FFmpeg's decoders gain nothing from more
_MOST_REORDERED = 64  # frames that can be stored after one that is shown later
_MATROSKA_SEGMENT = re.compile(rb"^\x1a\x45\xdf\xa3.*?\x18\x53\x80\x67\x01(.{7})", re.DOTALL)  # and its size

_local = threading.local()


def video_frames(name: str, path: str, start: int, stop: int | None, threads: int | None) -> Iterator[Frame]:
    """Yield frames from `start` up to `stop`, with times in seconds from the video's beginning.

    Damaged and lost frames are reported by a FileError after the last good one.
    """
    with _opened(name, path) as container:
        stream = picture_stream(container)
        stream.thread_type = "AUTO"
        stream.thread_count = min(thread_count(threads), _MOST_THREADS)
        index, first_time = _key_frame_before(name, path, start) if start > _MOST_REORDERED else (0, None)
        if first_time is not None:
            container.seek(first_time, stream=stream)
        damaged, turn = 0, None
        for picture in decoded(container, stream):
            if picture is None:
                damaged += index >= start
            elif first_time is not None and (picture.pts or 0) < first_time:
                continue
            elif index >= start:
                turn = turn or display_turn(picture)
                yield Frame(name, index, _seconds(picture, stream, index), partial(to_pixels, picture, turn))
            index += 1
            if index == stop:
                break
        if index != stop and _stated_size(path, stream) > (container.size or 0):
            raise InputError(f"the file is cut off after {index} frames. Copy it again.")
    if damaged:
        raise FileError(f"{name}: {damaged} of {index} frames are damaged and were left out. Copy it again.")
    if not index:
        raise FileError(f"{name}: the video has no frame that can be decoded. Copy it again.")


def estimate_frames(name: str, path: str) -> int | None:
    """The number of frames by the header, or by duration and rate."""
    with _opened(name, path) as container:
        stream = picture_stream(container)
        seconds = (container.duration or 0) / av.time_base
        return stream.frames or round(seconds * (stream.average_rate or 0)) or None


def seeks(name: str, path: str) -> bool:
    """Whether `video_frames` reaches `start` without decoding the video up to there."""
    with _opened(name, path) as container:
        return _has_packet_per_frame(container)


def picture_stream(container: InputContainer) -> VideoStream:
    """The main video track."""
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or stream.codec_context is None:
        raise InputError("it holds no video track that can be decoded.")
    stream.codec_context.options = dict(DECODER_LIMITS)
    return stream


def decoded(container: InputContainer, stream: VideoStream) -> Iterator[av.VideoFrame | None]:
    """Each picture in the order shown, and None for each packet that is damaged."""
    for packet in container.demux(stream):
        try:
            yield from packet.decode()
        except av.FFmpegError:
            yield None


def to_pixels(picture: av.VideoFrame, turn: Turn) -> Decoded:
    """Convert to upright RGB, or to gray if it is deep gray. Any thread may call this."""
    if not hasattr(_local, "reformatter"):
        _local.reformatter = VideoReformatter()  # setting one up costs more than using it
    is_deep_gray = picture.format.name.startswith("gray1")
    converted = _local.reformatter.reformat(
        picture, format="gray16le" if is_deep_gray else "rgb24", threads=1
    )
    pixels = np.ascontiguousarray(as_bytes(converted.to_ndarray()))
    if converted is picture:  # the decoder may still predict other frames from this memory
        pixels = pixels.copy()
    return Decoded(upright(pixels, turn))


def display_turn(picture: av.VideoFrame) -> Turn:
    """The rotation and mirroring that the display matrix asks for, to the nearest quarter turn."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return UPRIGHT
    # A stored (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)


@contextmanager
def _opened(name: str, path: str) -> Iterator[InputContainer]:
    """Open the file and nothing else, and turn every failure in the block into a FileError."""
    options = {"format_whitelist": SELF_CONTAINED, "protocol_whitelist": "file", **DECODER_LIMITS}
    try:
        with av.open(f"file:{path}", options=options, metadata_errors="replace") as container:
            yield container
    except InputError as error:
        raise FileError(f"{name}: {error}") from error
    except av.FFmpegError as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise FileError(f"{name}: cannot read the video ({error.strerror}). Check the path.") from error
        raise FileError(
            f"{name}: cannot read the video ({error.strerror}). It is damaged, unfinished or too large, "
            "or it is a playlist, which is never followed. Name a whole video file."
        ) from error


def _seconds(picture: av.VideoFrame, stream: VideoStream, index: int) -> float | None:
    if picture.pts is not None and stream.time_base:
        ticks = picture.pts - (stream.start_time or 0)
        return ticks * stream.time_base.numerator / stream.time_base.denominator
    return float(index / stream.guessed_rate) if stream.guessed_rate else None


def _stated_size(path: str, stream: VideoStream) -> int:
    """The bytes that the file should have at least. FFmpeg takes an early end for the real one."""
    with open(path, "rb") as file:
        segment = _MATROSKA_SEGMENT.search(file.read(256))
    if segment:
        is_open = segment[1] == b"\xff" * 7
        return 0 if is_open else segment.end() + int.from_bytes(segment[1])
    index = stream.index_entries
    return index[-1].pos + index[-1].size if len(index) else 0


def _has_packet_per_frame(container: InputContainer) -> bool:
    is_indexed = container.format.name.startswith(("mov", "matroska"))
    return is_indexed and picture_stream(container).codec_context.name in ("h264", "hevc")


def _key_frame_before(name: str, path: str, start: int) -> tuple[int, int | None]:
    """Number and timestamp of a key frame at or before `start`, found without decoding.

    This holds only where one packet is one frame. Elsewhere the answer is the beginning.
    """
    with _opened(name, path) as container:
        stream = picture_stream(container)
        if not _has_packet_per_frame(container):
            return 0, None
        times: list[int] = []
        keys: list[int] = []
        for packet in container.demux(stream):
            if packet.size == 0 or len(times) > start + _MOST_REORDERED:
                break
            if packet.pts is None:
                return 0, None
            if packet.is_keyframe and len(times) + _MOST_REORDERED <= start:
                keys.append(packet.pts)
            if not packet.is_discard and keys and packet.pts >= keys[0]:
                times.append(packet.pts)
    if len(keys) < 2 or len(set(times)) < len(times):
        return 0, None
    return sum(time < keys[-1] for time in times), keys[-1]
