"""Reads the headers of compressed video packets, to number frames and find entry points without decoding.

An entry point is a packet from which a new decoder gives exactly the frames that reading from the
beginning gives: an IDR picture in H.264, a random access picture in HEVC, a key frame in VP8 and VP9,
and any frame of Motion JPEG and its like. A container's key frame flag promises less: it also marks
the start of a gradual refresh. The frames from one entry point to the next are a group of pictures (GOP).
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal

from av.video.stream import VideoStream

# A "leading" picture is stored after an entry point, but shown before it. A "skippable" one also needs
# the GOP before. A "splice" is an entry point where that GOP is known to be missing.
_Kind = Literal["hidden", "ordinary", "entry", "splice", "leading", "skippable"]

_START_CODE = re.compile(b"\0\0\1")
_H264_IDR, _H264_SEI, _H264_SPS, _H264_PPS = 5, 6, 7, 8
_HEVC_PARAMETER_SETS = (32, 33, 34)
_HEVC_KINDS: dict[int, _Kind] = {
    **dict.fromkeys((6, 7), "leading"),  # RADL
    **dict.fromkeys((8, 9), "skippable"),  # RASL
    **dict.fromkeys((16, 17, 18), "splice"),  # BLA
    **dict.fromkeys((19, 20, 21), "entry"),  # IDR and CRA
}
_HIGH_PROFILES = (100, 110, 122, 244, 44, 83, 86, 118, 128, 138, 139, 134, 135)
_MOST_HEADERS = 256


class Bitstream:
    """Follows one track's packets in their stored order.

    `is_exact` says that each packet so far is known to give one frame or none. Once it is false, there
    are no more entry points. `headers` are the bytes that a decoder must have seen to begin here.
    """

    def __init__(self, stream: VideoStream) -> None:
        context = stream.codec_context
        self._codec, extra = context.name, context.extradata or b""
        self.is_exact = self._codec in ("h264", "hevc", "vp8", "vp9") or context.codec.intra_only
        self.is_entry, self.headers = False, b""
        self._gop, self._lacks_gop_before = -1, True
        self._headers: dict[bytes, int] = {}
        self._length_size = 0  # of the number before each NAL unit, or 0 where start codes part them
        if self._codec == "h264" and extra[:1] == b"\1" and len(extra) > 8:
            self._length_size, self.is_exact = (
                (extra[4] & 3) + 1,
                not extra[5] & 31 or _has_no_fields(extra[8:]),
            )
        elif self._codec == "hevc" and len(extra) > 22 and extra[:3] not in (b"\0\0\0", b"\0\0\1"):
            self._length_size = (extra[21] & 3) + 1
        elif self._codec == "h264":
            self._nal_kind(memoryview(extra))

    @property
    def has_start_codes(self) -> bool:
        """Whether it is H.264 or HEVC whose units do not state their lengths."""
        return self._codec in ("h264", "hevc") and not self._length_size

    def follow(self, packet: Any) -> int | None:
        """Take the next packet. Return the number of its frame's GOP, or None if it gives no frame."""
        kind = self._kind(packet) if self.is_exact else "ordinary"
        self.is_entry = kind in ("entry", "splice")
        changes_decoder = packet.has_sidedata("new_extradata") or packet.has_sidedata("palette")
        if changes_decoder or (self._gop < 0 and not self.is_entry and kind != "hidden"):
            self.is_exact = False
        self.is_entry &= self.is_exact
        if self.is_entry:
            self._gop, self._lacks_gop_before = self._gop + 1, self._gop < 0 or kind == "splice"
        if packet.is_discard or kind == "hidden" or (kind == "skippable" and self._lacks_gop_before):
            return None
        return self._gop - (kind in ("leading", "skippable"))

    def _kind(self, packet: Any) -> _Kind:
        data = memoryview(packet)
        if self._codec in ("h264", "hevc"):
            return self._nal_kind(data)
        if self._codec == "vp8":
            return "hidden" if not data[0] & 0x10 else "ordinary" if data[0] & 1 else "entry"
        if self._codec == "vp9":
            flags = data[0] << (data[0] & 0x30 == 0x30)  # profile 3 has one more bit before them
            if flags & 8 or data[-1] & 0xE0 == 0xC0:  # it repeats a frame, or bundles hidden ones with one
                return "ordinary"
            return "hidden" if not flags & 2 else "ordinary" if flags & 4 else "entry"
        return "entry" if packet.is_keyframe else "ordinary"

    def _nal_kind(self, data: memoryview) -> _Kind:
        """The kind of the first slice. Parameter sets before it are remembered."""
        is_h264, is_sound = self._codec == "h264", False
        for unit in self._nal_units(data):
            if not unit:
                return "ordinary"
            is_sound, number = True, unit[0] & 31 if is_h264 else unit[0] >> 1 & 63
            if is_h264 and 1 <= number <= _H264_IDR:
                return "entry" if number == _H264_IDR else "ordinary"
            if not is_h264 and number < 32:
                return _HEVC_KINDS.get(number, "ordinary")
            if number in ((_H264_SPS, _H264_PPS) if is_h264 else _HEVC_PARAMETER_SETS):
                self._remember(bytes(unit), number)
                self.is_exact &= number != _H264_SPS or _has_no_fields(bytes(unit))
            elif is_h264 and number == _H264_SEI and b"x264 - core" in bytes(unit):
                self._remember(bytes(unit), number)  # by this version, FFmpeg copies an old encoder's bugs
        return "hidden" if is_sound else "ordinary"

    def _nal_units(self, data: memoryview) -> Iterator[memoryview]:
        """Each unit, and an empty one for damage."""
        if size := self._length_size:
            while data:
                end = size + int.from_bytes(data[:size], "big")
                yield data[size:end] if end <= len(data) else data[:0]
                data = data[end:]
            return
        code = _START_CODE.search(data)
        while code:
            start = code.end()
            first = data[start] if start < len(data) else 0
            is_slice = 1 <= first & 31 <= _H264_IDR if self._codec == "h264" else first >> 1 & 63 < 32
            code = None if is_slice else _START_CODE.search(data, start)  # slices are long, and come last
            yield data[start : code.start() if code else None]

    def _remember(self, unit: bytes, number: int) -> None:
        self._headers.pop(unit, None)  # the latest of two versions must come last
        self._headers[unit] = number
        self.is_exact &= len(self._headers) <= _MOST_HEADERS
        size = self._length_size
        headers = b"".join(
            (len(one).to_bytes(8, "big")[-size:] if size else b"\0\0\0\1") + one
            for one in sorted(self._headers, key=self._headers.__getitem__)
        )
        self.headers = self.headers if headers == self.headers else headers  # entry points share one copy


def _has_no_fields(sps: bytes) -> bool:
    """H.264's `frame_mbs_only_flag` (section 7.3.2.1.1). Without it, two packets may make one frame."""
    bits = iter("".join(f"{byte:08b}" for byte in sps[4:1024].replace(b"\0\0\3", b"\0\0")))

    def flag() -> bool:
        return next(bits) == "1"

    def number() -> int:  # Exp-Golomb
        zeros = 0
        while not flag():
            zeros += 1
        return int("1" + "".join(islice(bits, zeros)), 2) - 1

    def skip(count: int) -> None:
        for _ in range(count):
            number()

    try:
        skip(1)
        if sps[1] in _HIGH_PROFILES:
            if is_444 := number() == 3:
                flag()
            skip(2)
            flag()
            for matrix in range(flag() * (12 if is_444 else 8)):
                scale = 8
                for _ in range(flag() * (16 if matrix < 6 else 64)):
                    code = number()
                    if not (scale := (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256):
                        break
        skip(1)
        if (order_type := number()) == 0:
            skip(1)
        elif order_type == 1:
            flag()
            skip(2)
            skip(number())
        skip(1)
        flag()
        skip(2)
        return flag()
    except StopIteration:
        return False
