"""Writes frames, with their own times, to an H.264 video file through FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from vocus.core.files import PathLike
from vocus.errors import FileError, needs_extra
from vocus.imaging.pixels import as_pixels, as_rgb

with needs_extra("video", "Writing video"):
    import av
    from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

_TICK = Fraction(1, 90_000)
_RATE = 30  # for frames without times
_FRAGMENTED = {"movflags": "frag_keyframe+delay_moov+default_base_moof"}
_CONTAINERS = {".mp4": _FRAGMENTED, ".mov": _FRAGMENTED, ".mkv": {}}


class VideoWriter:
    """Writes H.264 to an .mp4, .mov or .mkv file, in pieces, so that a killed run leaves a usable video.

    The first frame sets the size, and later frames are scaled to it. `pixel_aspect` is the width of a
    pixel over its height, as players should show it. Use it in a `with` block.
    """

    def __init__(self, path: PathLike, *, pixel_aspect: float = 1.0) -> None:
        self.path, self._pixel_aspect = Path(path), Fraction(pixel_aspect).limit_denominator(10_000)
        if self.path.suffix.lower() not in _CONTAINERS:
            raise FileError(f"{path}: a video's name must end in one of {', '.join(_CONTAINERS)}.")
        self._container: Any = None
        self._stream: Any = None
        self._reformatter = VideoReformatter()
        self._origin: float | None = None
        self._last_tick: int | None = None

    def write(self, image: Any, time: float | None = None) -> None:
        """Add a frame that is shown at `time`, in seconds from any origin."""
        pixels = as_rgb(as_pixels(image))
        height, width = pixels.shape[:2]
        if height % 2 or width % 2:  # players want even sides
            pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        with self._reporting_errors():
            if self._container is None:
                self._open(*pixels.shape[:2])
            frame = self._reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(pixels, "rgb24"),
                self._stream.codec_context.width,
                self._stream.codec_context.height,
                "yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
                threads=1,
            )
            frame.pts, frame.time_base = self._next_tick(time), _TICK
            self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        """Finish the file. Without any frame, no file is made."""
        container, self._container = self._container, None
        if container is not None:
            with self._reporting_errors(), container:
                container.mux(self._stream.encode(None))

    def __enter__(self) -> "VideoWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, height: int, width: int) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        options = {"flush_packets": "1", **_CONTAINERS[self.path.suffix.lower()]}
        container = av.open(f"file:{self.path.absolute()}", "w", container_options=options)
        stream = container.add_stream("libx264", _RATE, {"preset": "superfast", "crf": "20", "bf": "0"})
        encoder, stream.time_base = stream.codec_context, _TICK
        encoder.width, encoder.height, encoder.pix_fmt = width, height, "yuv420p"
        encoder.time_base, encoder.gop_size = _TICK, 2 * _RATE
        encoder.sample_aspect_ratio = self._pixel_aspect
        encoder.colorspace, encoder.color_range = 1, ColorRange.MPEG  # 1 is BT.709
        self._container, self._stream = container, stream

    def _next_tick(self, time: float | None) -> int:
        """The frame's own time, unless it has none or its clock did not advance."""
        tick = 0 if self._last_tick is None else self._last_tick + int(1 / (_RATE * _TICK))
        if time is not None:
            own = None if self._origin is None else round((time - self._origin) / _TICK)
            if own is not None and own > (self._last_tick or 0):
                tick = own
            else:
                self._origin = time - float(tick * _TICK)
        self._last_tick = tick
        return tick

    @contextmanager
    def _reporting_errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, av.FFmpegError) as error:
            raise FileError(
                f"{self.path}: cannot write the video ({error.strerror}). Choose another place."
            ) from error
