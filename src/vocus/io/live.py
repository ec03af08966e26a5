"""Reads cameras and network streams, and reconnects when they drop.

A thread decodes every frame as it arrives and keeps only the newest, so a slow reader never falls behind.
"""

import ssl
import sys
import threading
import time
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vocus.errors import FileError, InputError
from vocus.io.addresses import SCHEMES
from vocus.io.decoding import SELF_CONTAINED, Presentation, has_timestamps, open_input, picture_stream
from vocus.io.frames import Frame
from vocus.io.images import is_cut_jpeg
from vocus.io.transport import BYTE_SCHEMES, ByteStream, cause_of
from vocus.io.truncation import LastPicture

PATIENCE = 10.0  # seconds of silence after which a connection counts as lost
RETRY_AFTER_DROP = 30.0  # seconds for which reconnecting is tried
RETRY_AFTER_CLOSE = 3.0  # the same where the sender closed between two frames, and so may have finished

_PAUSE = 0.25  # seconds between two attempts
_PROBING = 0.5  # seconds that FFmpeg may look at a stream before its first frame; the default is 5
_BRIEF, _MOST_BRIEF = 2.0, 5  # it is useless to go on after so many connections of so few seconds in a row
_CLOCK_SLACK = 1.0  # seconds by which the sender's clock may differ from ours over a gap


def stream_frames(name: str, address: str) -> Iterator[Frame]:
    """Yield the newest frame of a stream each time. A recording at an address gives every frame."""
    return _newest_frames(name, _connector(name, address))


def has_end(name: str, address: str) -> bool:
    """Whether a web server has a recording at this address. Other kinds of server are not asked."""
    if address.lower().startswith("http"):
        with suppress(av.FFmpegError, InputError, _CutOffError), _connector(name, address)() as connection:
            return _is_recording(connection, picture_stream(connection.container))
    return False


def _connector(name: str, address: str) -> "_Connect":
    scheme, _, rest = address.partition("://")
    if scheme.lower() not in SCHEMES:
        raise FileError(f"{name}: a stream address must begin with one of {', '.join(SCHEMES)}, and '://'.")
    options = {
        "format_whitelist": f"{SELF_CONTAINED},rtsp,rtp",
        "protocol_whitelist": ",".join((*SCHEMES, "tls", "httpproxy")),
        "rtsp_flags": "prefer_tcp",  # lost UDP packets smear the picture
        "analyzeduration": str(round(_PROBING * av.time_base)),
        "tls_verify": "1",
    }
    if certificates := ssl.get_default_verify_paths().cafile:
        options["ca_file"] = certificates
    connect = _through_bytes if scheme.lower() in BYTE_SCHEMES else _through_ffmpeg
    return partial(connect, f"{scheme.lower()}://{rest}", options)


def camera_frames(name: str, device: str) -> Iterator[Frame]:
    """Yield the newest frame of a camera each time. `device` is its number, path or name."""
    location, driver, options = camera_input(device, sys.platform)
    return _newest_frames(name, partial(_through_ffmpeg, location, options, driver))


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


class _Connection(NamedTuple):
    container: InputContainer
    wire: ByteStream | None = None


_Connect = Callable[[], AbstractContextManager[_Connection]]


class _CutOffError(Exception):
    """A connection ended too early: within a frame, unless it says otherwise."""


@contextmanager
def _through_ffmpeg(
    location: str, options: dict[str, str], driver: str | None = None
) -> Iterator[_Connection]:
    with open_input(location, options, driver, PATIENCE) as container:
        yield _Connection(container)


@contextmanager
def _through_bytes(address: str, options: dict[str, str]) -> Iterator[_Connection]:
    """FFmpeg reads only the bytes that it is handed, and opens nothing itself."""
    with closing(ByteStream(address, PATIENCE)) as wire:
        try:
            own = {"format_whitelist": SELF_CONTAINED, "protocol_whitelist": "none"}
            with open_input(wire, options | own) as container:
                yield _Connection(container, wire)
        except (av.FFmpegError, InputError, _CutOffError):
            if not wire.failure:  # which would be the cause
                raise
        if wire.failure:
            raise _CutOffError(wire.failure)


class _Mailbox:
    """Holds one frame, the messages for the user, and at last the reason why no more will come."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._frame: Frame | None = None
        self._messages: deque[str] = deque()
        self._error: Exception | None = None
        self.is_open = True

    def put(self, frame: Frame, *, replace: bool) -> None:
        with self._changed:
            self._changed.wait_for(lambda: replace or self._frame is None or not self.is_open)
            self._frame = frame
            self._changed.notify_all()

    def tell(self, message: str) -> None:
        with self._changed:
            self._messages.append(message)
            self._changed.notify_all()

    def take(self) -> Frame | str | None:
        with self._changed:
            self._changed.wait_for(lambda: self._messages or self._frame is not None or not self.is_open)
            if self._messages:
                return self._messages.popleft()
            frame, self._frame = self._frame, None
            self._changed.notify_all()
        if frame is None and self._error:
            raise self._error
        return frame

    def stays_open(self, seconds: float) -> bool:
        with self._changed:
            return not self._changed.wait_for(lambda: not self.is_open, seconds)

    def close(self, error: Exception | None = None) -> None:
        with self._changed:
            self.is_open, self._error = False, error
            self._changed.notify_all()


def _newest_frames(name: str, connect: _Connect) -> Iterator[Frame]:
    mailbox = _Mailbox()
    thread = threading.Thread(target=_Receiver(name, connect, mailbox).run, name="vocus-live", daemon=True)
    thread.start()
    try:
        while item := mailbox.take():
            if isinstance(item, str):
                warnings.warn(item, stacklevel=2)
            else:
                yield item
    finally:
        mailbox.close()
        thread.join(0.5)  # a frame's time is enough to release a camera; a silent source may take longer


class _Timeline:
    """Seconds since a source's first frame, also where a new connection starts its timestamps anew."""

    def __init__(self) -> None:
        self.latest: float | None = None
        self.arrival = self._offset = 0.0  # the latest frame's, by our own clock

    def resume(self, stamp: float, sent: float) -> None:
        """Take a connection's first timestamp, and when that frame was sent by our own clock."""
        if self.latest is None:
            self._offset = -stamp
            return
        expected = self.latest + max(sent - self.arrival, 0.001)
        if not self.latest < stamp + self._offset or abs(stamp + self._offset - expected) > _CLOCK_SLACK:
            self._offset = expected - stamp

    def time(self, stamp: float) -> float:
        self.latest, self.arrival = stamp + self._offset, time.monotonic()
        return self.latest


class _Receiver:
    """Fills a mailbox from one connection after another."""

    def __init__(self, name: str, connect: _Connect, mailbox: _Mailbox) -> None:
        self._name, self._connect, self._mailbox = name, connect, mailbox
        self._timeline, self._count = _Timeline(), 0
        self._is_recording = False
        self._opening: int | None = None  # a checksum of the first packet, if the sender then closed
        self._presentation: Presentation | None = None

    def run(self) -> None:
        try:
            self._keep_connected()
        except InputError as error:
            self._mailbox.close(FileError(f"{self._name}: {error}"))
        except Exception as error:
            self._mailbox.close(error)
        else:
            self._mailbox.close()

    def _keep_connected(self) -> None:
        drop = self._receive()  # why the last connection that gave frames ended; None if it was closed
        if not self._count:
            raise InputError(
                f"cannot read from the camera or stream ({drop or 'it ended before its first frame'}). "
                "Check that it is on, within reach and not in use. Playlists are not followed."
            )
        brief = 0
        while not self._is_recording and self._mailbox.is_open:
            if drop:
                self._tell(f"lost after frame {self._count - 1} ({drop}). Reconnecting.")
            count = self._count
            failure, seconds = self._reconnect(was_dropped=bool(drop))
            if self._count == count:
                break
            drop, brief = failure, brief + 1 if seconds < _BRIEF else 0
            if brief >= _MOST_BRIEF:
                drop = drop or "it keeps closing the connection"
                break
        if drop:
            raise InputError(f"lost for good after frame {self._count - 1} ({drop}). Check the sender.")
        if not self._is_recording:
            self._tell(f"the sender closed the stream after frame {self._count - 1}.")

    def _tell(self, message: str) -> None:
        self._mailbox.tell(f"{self._name}: {message}")

    def _reconnect(self, *, was_dropped: bool) -> tuple[str | None, float]:
        """Try until a connection gives frames. Return why that one ended, and after how many seconds."""
        count, deadline = (
            self._count,
            time.monotonic() + (RETRY_AFTER_DROP if was_dropped else RETRY_AFTER_CLOSE),
        )
        while self._mailbox.stays_open(_PAUSE):
            began = time.monotonic()
            failure = self._receive()
            if self._count > count or not (failure or was_dropped) or time.monotonic() > deadline:
                return failure, time.monotonic() - began
        return None, 0

    def _receive(self) -> str | None:
        """Deliver one connection's frames. Return the cause if it failed."""
        began = time.monotonic()
        try:
            with self._connect() as connection:
                self._deliver(connection, began)
        except av.FFmpegError as error:
            return cause_of(error, PATIENCE)
        except _CutOffError as error:
            return str(error) or "the connection ended within a frame"
        except InputError as error:
            if not self._count:
                raise
            return str(error).rstrip(".")  # a camera that is still starting may offer no video yet
        return None

    def _deliver(self, connection: _Connection, began: float) -> None:
        container = connection.container
        stream = picture_stream(container)
        decoder = stream.codec_context
        decoder.thread_type = "SLICE"  # each frame thread would hold back a frame
        if decoder.name == "h264":  # with slice threads, it does not flag damaged frames
            decoder.thread_count = 1
        self._is_recording = not self._count and _is_recording(connection, stream)
        has_clock, is_first = self._is_recording or has_timestamps(container), True
        for picture in self._pictures(connection, stream):
            if not self._mailbox.is_open:
                return
            now = time.monotonic()
            stamp = picture.time if has_clock else now
            if is_first and stamp is not None:
                is_first, gap = False, now - self._timeline.arrival
                self._timeline.resume(stamp, max(began, now - _PROBING) if has_clock else now)
                if self._timeline.latest is not None:
                    self._tell(f"reconnected at frame {self._count}, after {gap:.1f} s.")
            self._presentation = (self._presentation or Presentation.of(stream, picture)).widened(picture)
            seconds = None if stamp is None else self._timeline.time(stamp)
            frame = self._presentation.frame(self._name, self._count, seconds, picture)
            self._mailbox.put(frame, replace=not self._is_recording)
            self._count += 1

    def _pictures(self, connection: _Connection, stream: VideoStream) -> Iterator[av.VideoFrame]:
        """The whole pictures. Damage is everyday life in a stream, but at its end it shows a drop."""
        opening, is_damaged = None, False
        for packet in _packets(connection, stream):
            if packet and opening is None:
                opening = zlib.crc32(packet)
                if opening == self._opening:  # a finished recording that is served without its length
                    return
                self._opening = None
            is_damaged = _is_cut(packet, stream) if packet else is_damaged
            try:
                for picture in stream.decode(packet):
                    is_damaged |= picture.is_corrupt
                    if not is_damaged:
                        yield picture
            except av.FFmpegError:
                is_damaged = True
        container, wire = connection
        if is_damaged or (wire and wire.framing.is_cut(container.format.name, wire.length)):
            raise _CutOffError
        if not (wire and wire.failure):
            self._opening = opening


def _packets(connection: _Connection, stream: VideoStream) -> Iterator[Any]:
    """Each packet, and then None, which makes the decoder give up the pictures that it holds."""
    last, held = LastPicture(stream), list[Any]()
    for packet in _demuxed(connection, stream):
        if not last.is_delimiter(packet):
            yield from held
            last.add(packet)
            # Once the bytes have ended, any packet may be the torn one, and waiting for the next is free.
            held = [packet] if connection.wire and connection.wire.has_ended else []
            yield from [] if held else [packet]
    if last.is_cut():
        raise _CutOffError
    yield from (*held, None)


def _demuxed(connection: _Connection, stream: VideoStream) -> Iterator[Any]:
    container, wire = connection
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.InvalidDataError:  # FFmpeg expects a picture after every boundary, even after the last
        if not (wire and wire.has_ended and container.format.name == "mpjpeg"):
            raise


def _is_cut(packet: Any, stream: VideoStream) -> bool:
    """Whether a packet lacks its end. FFmpeg would paint the rest of a JPEG without a word."""
    if stream.codec_context.name == "mjpeg":
        return bool(packet.is_corrupt) or is_cut_jpeg(bytes(packet))
    return bool(packet.is_corrupt)


def _is_recording(connection: _Connection, stream: VideoStream) -> bool:
    """Whether the source has an end. Live MP4 and Motion JPEG can seem to."""
    container, wire = connection
    kind = container.format.name
    has_duration = bool(container.duration) and (stream.frames > 0 or not kind.startswith("mov"))
    return kind != "mpjpeg" and (has_duration or bool(wire and wire.length))
