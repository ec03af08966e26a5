"""Cameras and network streams. A thread keeps up with them, and the reader gets the newest frame."""

import errno
import ssl
import sys
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import cast

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vocus.errors import FileError, InputError
from vocus.io.frames import Frame
from vocus.io.video import DECODER_LIMITS, SELF_CONTAINED, decoded, display_turn, picture_stream, to_pixels

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "tcp", "udp", "rtp")
PATIENCE = 10.0  # seconds of silence after which a source counts as lost

_NO_TIMESTAMPS = cast(int, av.format.Flags.no_timestamps.value)


def stream_frames(name: str, address: str) -> Iterator[Frame]:
    """Yield the newest frame of a stream each time. A recording at an address gives every frame."""
    scheme, rest = address.split("://", 1)
    if scheme.lower() not in SCHEMES:
        raise FileError(f"{name}: a stream address must begin with one of {', '.join(SCHEMES)}.")
    options = {
        "format_whitelist": f"{SELF_CONTAINED},rtsp,rtp",
        "protocol_whitelist": ",".join((*SCHEMES, "tls", "httpproxy")),
        "rtsp_flags": "prefer_tcp",  # lost UDP packets smear the picture
        "analyzeduration": "500000",  # microseconds to the first frame; the default is 5 s
        "tls_verify": "1",
        **DECODER_LIMITS,
    }
    if certificates := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = certificates
    return _newest_frames(name, partial(_open, f"{scheme.lower()}://{rest}", None, options))


def camera_frames(name: str, device: str) -> Iterator[Frame]:
    """Yield the newest frame of a camera each time. `device` is its number, path or name."""
    return _newest_frames(name, partial(_open, *camera_input(device, sys.platform)))


def camera_input(device: str, platform: str) -> tuple[str, str, dict[str, str]]:
    """What FFmpeg calls this camera on a platform, with its driver and options."""
    if platform == "darwin":
        return f"{device}:none", "avfoundation", {"framerate": "30"}  # few offer the default, 29.97
    if platform == "win32":
        if device.isdigit():
            raise FileError(
                f'camera:{device}: on Windows, name the camera, as in "camera:Integrated Camera".'
            )
        return f"video={device}", "dshow", {}
    return f"/dev/video{device}" if device.isdigit() else device, "v4l2", {}


def _open(location: str, driver: str | None, options: dict[str, str]) -> InputContainer:
    return av.open(location, "r", driver, options, timeout=PATIENCE, metadata_errors="replace")


class _Mailbox:
    """Holds one frame, and then the reason why no more will come."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._frame: Frame | None = None
        self._error: Exception | None = None
        self.is_open = True

    def put(self, frame: Frame, *, replace: bool) -> None:
        with self._changed:
            self._changed.wait_for(lambda: replace or self._frame is None or not self.is_open)
            self._frame = frame
            self._changed.notify_all()

    def take(self) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._frame is not None or not self.is_open)
            frame, self._frame = self._frame, None
            self._changed.notify_all()
        if frame is None and self._error:
            raise self._error
        return frame

    def close(self, error: Exception | None = None) -> None:
        with self._changed:
            self.is_open, self._error = False, error
            self._changed.notify_all()


def _newest_frames(name: str, connect: Callable[[], InputContainer]) -> Iterator[Frame]:
    mailbox = _Mailbox()
    receiver = threading.Thread(
        target=_receive, args=(name, connect, mailbox), name="vocus-live", daemon=True
    )
    receiver.start()
    try:
        yield from iter(mailbox.take, None)
    finally:
        mailbox.close()
        receiver.join(0.5)  # a frame's time is enough to release a camera; a silent source may take longer


def _receive(name: str, connect: Callable[[], InputContainer], mailbox: _Mailbox) -> None:
    try:
        with connect() as container:
            _deliver(name, container, mailbox)
    except InputError as error:
        mailbox.close(FileError(f"{name}: {error}"))
    except av.FFmpegError as error:  # not chained, because it quotes the address with its password
        cause = f"silent for {PATIENCE:g} s" if isinstance(error, av.ExitError) else error.strerror
        remedy = "Check that it is on, within reach and not in use. Playlists are not followed."
        mailbox.close(FileError(f"{name}: cannot read from the camera or stream ({cause}). {remedy}"))
    except Exception as error:
        mailbox.close(error)
    else:
        mailbox.close()


def _pictures(container: InputContainer, stream: VideoStream, is_recording: bool) -> Iterator[av.VideoFrame]:
    """Damaged packets are everyday life in a stream, and FFmpeg calls the end of an HTTP stream an error."""
    try:
        yield from filter(None, decoded(container, stream))
    except av.FFmpegError as error:
        if error.errno != errno.EIO or is_recording or not container.name.startswith("http"):
            raise
        yield from stream.decode(None)


def _is_recording(container: InputContainer, stream: VideoStream) -> bool:
    """Whether the source has an end. Live MP4 and Motion JPEG can seem to."""
    kind = container.format.name
    has_duration = bool(container.duration) and (stream.frames > 0 or not kind.startswith("mov"))
    return kind != "mpjpeg" and (has_duration or (container.size or 0) > 0)


def _deliver(name: str, container: InputContainer, mailbox: _Mailbox) -> None:
    stream = picture_stream(container)
    stream.thread_type = "SLICE"  # each frame thread would hold back a frame
    is_recording = _is_recording(container, stream)
    has_clock = is_recording or not container.format.flags & _NO_TIMESTAMPS
    start = turn = None
    for index, picture in enumerate(_pictures(container, stream, is_recording)):
        if not mailbox.is_open:
            return
        turn = turn or display_turn(picture)
        now = picture.time if has_clock else time.monotonic()
        start = now if start is None else start
        seconds = None if now is None else now - start
        mailbox.put(Frame(name, index, seconds, partial(to_pixels, picture, turn)), replace=not is_recording)
    if turn is None:
        raise InputError("the stream ended before its first frame. Check the sender.")
