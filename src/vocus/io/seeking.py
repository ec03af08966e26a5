"""Numbers a video's frames by their packets, so that seeking and reading agree on every frame.

An index of the packets, made without decoding, lists the entry points with their frame numbers. The
decoder's output is matched to the same packets, so a frame that is lost keeps its number.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from vocus.io.bitstream import Bitstream
from vocus.io.decoding import has_timestamps

_MOST_PENDING = 256  # more packets than any decoder holds back


class EntryPoint(NamedTuple):
    """A packet at which decoding can begin."""

    frame: int
    packets_before: int
    identity: tuple[int | None, int, int | None]  # its position, size and timestamp
    seek_time: int | None
    headers: bytes


class PacketIndex(NamedTuple):
    """The entry points among a video's first `frames` frames, or among all if it `is_whole`."""

    entries: list[EntryPoint]
    frames: int
    is_whole: bool
    is_exact: bool  # if not, `frames` may be too many


class Shown(NamedTuple):
    """A frame's number, its timestamp, and its picture unless that could not be decoded."""

    number: int
    pts: int | None
    picture: av.VideoFrame | None


class _PendingFrame(NamedTuple):
    gop: int
    pts: int | None


def index_packets(container: InputContainer, stream: VideoStream, frames: float) -> PacketIndex:
    """Read the packets of at least this many frames."""
    return next(
        index for index in growing_index(container, stream) if index.is_whole or index.frames > frames
    )


def growing_index(container: InputContainer, stream: VideoStream) -> Iterator[PacketIndex]:
    """The index each time that its entry points are settled, and at last whole. All share one list."""
    bitstream, entries, count, has_begun = Bitstream(stream), list[EntryPoint](), 0, False
    for place, packet in enumerate(packet for packet in container.demux(stream) if packet.size):
        gop = bitstream.follow(packet)
        has_begun |= packet.is_keyframe or bitstream.is_entry  # decoders drop what comes before
        # An entry point's number is settled only after its leading pictures.
        if bitstream.is_entry or not entries or place > entries[-1].packets_before + _MOST_PENDING:
            yield PacketIndex(entries, count, False, bitstream.is_exact)
        if bitstream.is_entry:
            time = min((time for time in (packet.dts, packet.pts) if time is not None), default=None)
            seek_time = time if has_timestamps(container) and packet.pos is not None else None
            entries.append(EntryPoint(count, place, _identity(packet), seek_time, bitstream.headers))
        if gop is not None and has_begun:
            count += 1
            if gop == len(entries) - 2 and entries:  # shown before the latest entry point
                entries[-1] = entries[-1]._replace(frame=entries[-1].frame + 1)
    yield PacketIndex(entries, count, True, bitstream.is_exact)


def packets_from(
    container: InputContainer, stream: VideoStream, entry: EntryPoint, jump: bool
) -> Iterator[Any]:
    """The packets from `entry` on, or none if it was missed. Without `jump`, all before it are read."""
    if jump and entry.seek_time is not None:
        try:
            container.seek(entry.seek_time, stream=stream)
        except av.FFmpegError:
            return
    packets = container.demux(stream)
    if jump:
        found = (one for one in packets if (one.pos or 0) >= (entry.identity[0] or 0))
    else:
        found = (one for one in packets if one.size)
    first = next(islice(found, 0 if jump else entry.packets_before, None), None)
    if first is not None and _identity(first) == entry.identity:
        yield from chain([_with_headers(first, entry.headers)], packets)


def decode_numbered(packets: Iterable[Any], stream: VideoStream, entry: EntryPoint | None) -> Iterator[Shown]:
    """Decode packets from the beginning or from an entry point, and yield each frame in the order shown."""
    bitstream, pending = Bitstream(stream), dict[int, _PendingFrame]()
    number, gop, failed_gop = entry.frame if entry else 0, -1, -2
    for place, packet in enumerate(packets):
        if packet.size:
            own_gop = bitstream.follow(packet)
            if own_gop is not None and (own_gop >= 0 or entry is None):
                pending[place], gop = _PendingFrame(own_gop, packet.pts), max(gop, own_gop)
            if not bitstream.is_exact:
                pending.pop(place - _MOST_PENDING, None)
            packet.pts = place  # the decoder hands it on to the packet's picture
        try:
            pictures = packet.decode()
        except av.FFmpegError:
            pictures, failed_gop = [], gop
            if not bitstream.is_exact:
                yield Shown(number, None, None)
                number += 1
        for picture in pictures:
            own = pending.pop(picture.pts, None)
            if bitstream.is_exact:
                if own is None:
                    continue
                for lost in [key for key, one in pending.items() if _is_overdue(one, own, failed_gop)]:
                    yield Shown(number, pending.pop(lost).pts, None)
                    number += 1
            # The decoder patches a corrupt picture from whatever it last held, so that is no true frame.
            yield Shown(number, own.pts if own else None, None if picture.is_corrupt else picture)
            number += 1
    if bitstream.is_exact:
        yield from (Shown(number + place, one.pts, None) for place, one in enumerate(pending.values()))


def _is_overdue(waiting: _PendingFrame, shown: _PendingFrame, failed_gop: int) -> bool:
    """Whether a frame should have come before the one that is shown now."""
    if waiting.gop != shown.gop:
        return waiting.gop < shown.gop
    # Some files' timestamps are in the stored order, so they decide only where the decoder failed.
    return shown.gop <= failed_gop and waiting.pts is not None and waiting.pts < (shown.pts or 0)


def _identity(packet: Any) -> tuple[int | None, int, int | None]:
    return packet.pos, packet.size, packet.pts


def _with_headers(packet: Any, headers: bytes) -> Any:
    if not headers:
        return packet
    joined: Any = av.Packet(len(headers) + packet.size)
    joined.update(headers + bytes(packet))
    joined.stream, joined.pts, joined.dts, joined.is_keyframe = packet.stream, packet.pts, packet.dts, True
    return joined
