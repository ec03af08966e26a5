"""What video files and live sources share: opening with FFmpeg, and converting its pictures to pixels."""

import threading
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from vocus.errors import InputError, naming_file
from vocus.imaging.levels import Levels, as_bytes, fit_levels
from vocus.imaging.orientation import UPRIGHT, Turn, upright
from vocus.imaging.pixels import MAX_PIXELS
from vocus.io.frames import Decoded, Frame
from vocus.kernels.arrays import Array

# Only containers that hold their own pictures: a playlist would open other files and addresses.
SELF_CONTAINED = (
    "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,live_flv,ogg,mxf,nut,ivf,dv,yuv4mpegpipe,"
    "h264,hevc,m4v,obu,av1,mjpeg,mpjpeg,jpeg_pipe"
)

DECODER_LIMITS = {"max_pixels": str(min(MAX_PIXELS, 16384 * 8192))}
# Before version 19, PyAV refuses a file whose title is not UTF-8.
_ANY_METADATA = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
_NO_TIMESTAMPS: Any = av.format.Flags.no_timestamps.value  # an int, which only newer stubs say

_local = threading.local()


class Presentation(NamedTuple):
    """How all pictures of a track are shown: their rotation, their pixels' shape, and deep data's scale."""

    turn: Turn
    pixel_aspect: float
    levels: Levels | None

    @classmethod
    def of(
        cls, stream: VideoStream, first: av.VideoFrame, others: Iterable[av.VideoFrame] = ()
    ) -> "Presentation":
        """From the first picture. `others` are asked for only if its data are deep."""
        turn, aspect, values = _display_turn(first), float(stream.sample_aspect_ratio or 1), _values(first)
        levels = None if values.dtype == np.uint8 else fit_levels([values, *map(_values, others)])
        return cls(turn, 1 / aspect if turn[0] else aspect, levels)

    def widened(self, picture: av.VideoFrame) -> "Presentation":
        """With a scale that holds this picture too, for a source that cannot be sampled ahead."""
        if self.levels is None:
            return self
        levels = fit_levels([_values(picture), np.array([self.levels], np.int64)])
        return self._replace(levels=levels)

    def frame(self, name: str, index: int, time: float | None, picture: av.VideoFrame) -> Frame:
        """A frame whose colors are converted by the thread that first uses it."""
        return Frame(name, index, time, partial(self._decoded, name, picture), self.pixel_aspect)

    def _decoded(self, name: str, picture: av.VideoFrame) -> Decoded:
        with naming_file(name):
            return Decoded(upright(as_bytes(_values(picture), self.levels), self.turn))


def open_input(
    location: Any, options: dict[str, str], driver: str | None = None, timeout: float | None = None
) -> InputContainer:
    """`av.open`, for a name or a file object, with the limit on a frame's size."""
    given: dict[str, Any] = {"options": options | DECODER_LIMITS, "timeout": timeout, **_ANY_METADATA}
    container: InputContainer = av.open(location, "r", driver, **given)
    return container


def picture_stream(container: InputContainer) -> VideoStream:
    """The main video track."""
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream) or stream.codec_context is None:
        raise InputError("it holds no video track that can be decoded.")
    stream.codec_context.options = dict(DECODER_LIMITS)
    return stream


def has_timestamps(container: InputContainer) -> bool:
    """False for raw streams, such as H.264 or Motion JPEG without a container."""
    return not container.format.flags & _NO_TIMESTAMPS


def _values(picture: av.VideoFrame) -> Array:
    """8-bit RGB, or 16 bits for the formats in which sensors' data do not fill their range."""
    if not hasattr(_local, "reformatter"):
        _local.reformatter = VideoReformatter()  # setting one up costs more than using it
    stored = picture.format.name
    is_deep_rgb = stored.startswith(("rgb48", "bgr48", "gbrp16"))
    wanted = "gray16le" if stored.startswith("gray1") else "rgb48le" if is_deep_rgb else "rgb24"
    try:
        converted = _local.reformatter.reformat(picture, format=wanted, threads=1)
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            "its colors are stored in a way that FFmpeg cannot convert, such as YCgCo. "
            "Encode it again with BT.709 colors."
        ) from error
    values: Array = converted.to_ndarray()
    # The decoder may still predict other frames from an unconverted picture's memory.
    return values.copy() if converted is picture else np.ascontiguousarray(values)


def _display_turn(picture: av.VideoFrame) -> Turn:
    """The rotation and mirroring that the display matrix asks for, to the nearest quarter turn."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return UPRIGHT
    # A stored (x, y) is shown at (a x + c y, b x + d y).
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    return (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
