"""The units of a batch: the part of a source to work on, what comes of it, and how parts make tasks."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from typing import TYPE_CHECKING, NamedTuple

from vocus.batch.pictures import Destination, is_recording
from vocus.errors import VocusError
from vocus.io.images import image_shape
from vocus.io.results import Result
from vocus.io.sources import Source, entry_points, estimated_frames, frame_count

if TYPE_CHECKING:
    from vocus.io.seeking import EntryPoint

_HUGE_PIXELS, _HUGE_BYTES = 50_000_000, 2**20  # the header of a smaller file is not even read
_RANGE_FRAMES = (30, 500)  # enough to hide a seek, and few enough to hold their results
_MOST_RAW_RANGES = 32  # each range of a raw stream reads the packets of all before it


class Part(NamedTuple):
    """The frames of a source from `start` to before `stop`.

    Those before `resumed` have their results already. They are worked on again without giving any,
    to draw a whole video or to bring an ordered stage back to its state.
    """

    source: Source
    destination: Destination = Destination()
    start: int = 0
    stop: int | None = None
    resumed: int = 0
    entry: EntryPoint | None = None  # where a video's decoding begins, if that is known

    @property
    def filmed(self) -> bool:
        """Whether its frames are drawn into one video."""
        return self.destination.drawing is not None and is_recording(self.source)

    @property
    def sequence(self) -> str:
        """What parts that follow each other in time share: a recording, or a folder of single frames."""
        location = self.source.location
        return location if is_recording(self.source) else os.path.dirname(location)


class Failure(NamedTuple):
    """A frame that was skipped or, without `frame`, a source that could not be read any further."""

    source: str
    frame: int | None
    error: VocusError


Outcome = Result | Failure
Task = list[Part]  # what one worker does in one go


def bundles(parts: Iterable[Part], size: Callable[[], int]) -> Iterator[Task]:
    """Group small files, so that one message to a worker serves several."""
    waiting = iter(parts)
    return iter(lambda: list(islice(waiting, size())), [])


def ranges(part: Part, workers: int) -> Iterator[Part]:
    """Cut a recording where decoding can begin afresh. A drawn one stays whole: a video has one writer.

    Each range takes a share of what is left (guided self-scheduling): long ones hide the cost of opening
    the file, and short ones at the end keep all workers busy. The cuts are found while earlier ranges are
    at work. The last range is open, because a header's count of frames may be wrong.
    """
    if part.source.kind == "video" and not part.filmed:
        frames = estimated_frames(part.source) or frame_count(part.source) or 0
        end, (least, most) = min(frames, part.stop or frames), _RANGE_FRAMES
        for entry in entry_points(part.source) if end - part.start >= 2 * least else ():
            if entry.frame >= (part.stop or math.inf):
                break
            length = min(max((end - part.start) / (2 * workers), least), most)
            if entry.seek_time is None:
                length = max(length, frames / _MOST_RAW_RANGES)
            if entry.frame <= part.start:
                part = part._replace(entry=entry)
            elif entry.frame >= part.start + length:
                yield part._replace(stop=entry.frame)
                part = part._replace(start=entry.frame, entry=entry)
    yield part


def sequences(parts: Iterable[Part]) -> Iterator[Task]:
    """Group the parts that one ordered stage must see."""
    return (list(group) for _, group in groupby(parts, lambda part: part.sequence))


def is_huge(source: Source) -> bool:
    """Whether it is an image of which only a few fit in memory."""
    try:
        may_be = (
            source.kind == "image" and not source.window and os.path.getsize(source.location) > _HUGE_BYTES
        )
        return may_be and math.prod(image_shape(source.location)) > _HUGE_PIXELS
    except (OSError, VocusError):  # decoding will say what is wrong
        return False
