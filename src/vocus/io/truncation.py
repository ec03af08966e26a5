"""Tells whether a stream ended within a frame, which FFmpeg's demuxers and decoders often pass over.

Most containers state the length of each unit. Where none is stated, as in MPEG-TS and raw video, the last
picture is decoded with and without more bytes after it: only one that is cut off reads them.
"""

import random
import re
import zlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import av
from av.video.stream import VideoStream

from vocus.io.bitstream import Bitstream
from vocus.io.decoding import DECODER_LIMITS

_HEADER = 16  # bytes that hold any unit's header
_TAIL = 1024  # bytes that are kept of what came last
_SYNC = 0x47  # begins each packet of MPEG-TS
_TS_LAYOUTS = ((188, 188), (188, 192), (204, 204))  # from the end to the last sync byte, and between two
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"  # Matroska's elements that hold the frames
_FLV_TAGS = (8, 9, 18)  # audio, video and script
_REMEMBERED = 20  # packets; a picture's bits can be read without the pictures that it refers to
_DELIMITERS = {
    "h264": re.compile(rb"\0{2,3}\x01\x09.\0*", re.DOTALL),
    "hevc": re.compile(rb"\0{2,3}\x01\x46..\0*", re.DOTALL),
}
_FILLER = bytes(random.Random(0).choices(range(4, 256), k=256))  # without zeros, which could end a unit


class _Unit(NamedTuple):
    """The bytes from a header to the next one, and those that must follow it."""

    step: int
    length: int


class Framing:
    """Follows the units of Matroska, MP4, FLV and MPEG streams. What it does not understand is never cut."""

    def __init__(self) -> None:
        self._measure: Callable[[bytes], _Unit | None] | None = self._first_unit
        self._next = self._promised = self._end = 0
        self._tail = b""  # the bytes before `_end`

    def take(self, position: int, data: bytes) -> None:
        """Note the bytes from `position` on."""
        data = self._tail + data if position == self._end else data
        start = position - len(self._tail) * (position == self._end)
        self._tail, self._end = data[-_TAIL:], start + len(data)
        while self._measure and start <= self._next < self._end:
            try:
                unit = self._measure(data[self._next - start : self._next - start + _HEADER])
            except IndexError:  # the rest of the header is still to come
                return
            if unit is None:
                self._measure, self._promised = None, 0
            else:
                self._promised = max(self._promised, self._next + unit.length)
                self._next += unit.step

    def is_cut(self, format: str, length: int | None) -> bool:
        """Whether the bytes so far, or a recording of this `length`, end within a unit."""
        if format == "mpegts":
            return all(set(self._tail[-last::-step][:3]) != {_SYNC} for last, step in _TS_LAYOUTS)
        in_header = self._measure is not None and 0 < self._end - self._next < _HEADER
        return in_header or self._promised > (length or self._end)

    def _first_unit(self, header: bytes) -> _Unit | None:
        if _number(header, 0, 4) == 0x1A45DFA3:
            self._measure = _matroska_element
            return _matroska_element(header)
        if _number(header, 0, 4) == 0x1BA:
            self._measure = _program_packet
            return _program_packet(header)
        if header[:3] == b"FLV":
            size, self._measure = _number(header, 5, 4), _flv_tag
            return _Unit(size + 4, size)
        if _number(header, 4, 4).to_bytes(4, "big") in (b"ftyp", b"styp", b"moov"):
            self._measure = _mp4_box
            return _mp4_box(header)
        return None


def _number(header: bytes, start: int, size: int) -> int:
    """Big-endian. It raises IndexError if the header is too short."""
    return int.from_bytes([header[at] for at in range(start, start + size)], "big")


def _matroska_element(header: bytes) -> _Unit | None:
    """An id and a length, whose leading zeros tell their own sizes (RFC 8794). All ones mean "unknown"."""
    id_size = 9 - header[0].bit_length()
    if id_size > 4 or not header[id_size]:
        return None
    length_size = 9 - header[id_size].bit_length()
    ones, own = 2 ** (7 * length_size) - 1, id_size + length_size
    length = _number(header, id_size, length_size) & ones
    if header[:id_size] in (_SEGMENT, _CLUSTER):
        return _Unit(own, own + length * (length != ones))
    return None if length == ones else _Unit(own + length, own + length)


def _mp4_box(header: bytes) -> _Unit | None:
    size, kind = _number(header, 0, 4), _number(header, 4, 4).to_bytes(4, "big")
    size = _number(header, 8, 8) if size == 1 else size
    if size < 8 or not kind.isalnum():  # 0 stands for all the rest
        return None
    return _Unit(size, size + (kind == b"moof"))  # it only lists the frames of the next box


def _flv_tag(header: bytes) -> _Unit | None:
    size = 11 + _number(header, 1, 3)
    return _Unit(size + 4, size) if header[0] & 31 in _FLV_TAGS else None


def _program_packet(header: bytes) -> _Unit | None:
    """Of an MPEG program stream, in which a pack's header and the end code state no length."""
    if (code := _number(header, 0, 4) - 0x100) == 0xBA:
        size = 14 + (header[13] & 7) if header[4] & 0x40 else 12
    else:
        size = 6 + _number(header, 4, 2) if 0xBA < code <= 0xFF else 4 * (code == 0xB9)
    return _Unit(size, size) if size else None


class LastPicture:
    """Keeps what it takes to decode a track's last packet again, if that is H.264 or HEVC without lengths."""

    def __init__(self, stream: VideoStream) -> None:
        self._codec, self._headers = stream.codec_context.name, stream.codec_context.extradata or b""
        self._applies = Bitstream(stream).has_start_codes
        self._recent: deque[Any] = deque(maxlen=_REMEMBERED)

    def add(self, packet: Any) -> None:
        """Take the next packet."""
        if self._applies:
            self._recent.append(packet)

    def is_delimiter(self, packet: Any) -> bool:
        """Whether a packet holds only the mark with which some encoders close the picture before."""
        return self._applies and bool(_DELIMITERS[self._codec].fullmatch(packet))

    def is_cut(self) -> bool:
        """Whether the last packet lacks its end."""
        if not self._recent:
            return False
        *before, last = [self._headers, *map(bytes, self._recent)]
        plain = self._decoded([*before, last])
        if len(before) not in plain:  # it ends within its headers, which H.264's decoder reports itself
            return self._codec == "hevc" and len(before) - 1 in plain
        return plain[len(before)] != self._decoded([*before, last + _FILLER]).get(len(before))

    def _decoded(self, contents: list[bytes]) -> dict[int, int]:
        """A checksum of each picture's brightness, by the place of its packet."""
        decoder: Any = av.CodecContext.create(self._codec, "r")
        decoder.thread_count, decoder.options = 1, {"flags2": "showall", **DECODER_LIMITS}
        packets: list[Any] = [av.Packet(len(data)) for data in contents]
        for place, packet in enumerate(packets):
            packet.update(contents[place])
            packet.pts = place
        sums = {}
        for packet in [*(packet for packet in packets if packet.size), None]:
            with suppress(av.FFmpegError):
                for picture in decoder.decode(packet):
                    sums[picture.pts] = zlib.crc32(picture.to_ndarray(format="gray").tobytes())
        return sums
