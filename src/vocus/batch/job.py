"""From sources to results: the code that runs alike on one machine and on a cluster's workers."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vocus.batch.finders import Finder
from vocus.batch.ordered import ordered_map
from vocus.batch.pictures import Destination, is_recording, save_maps
from vocus.batch.scenes import prepared
from vocus.core.regions import Regions
from vocus.core.settings import Settings
from vocus.draw import draw_regions
from vocus.errors import VocusError, needs_extra
from vocus.io.frames import Frame
from vocus.io.images import image_shape, write_image
from vocus.io.results import Places, Result
from vocus.io.sources import Source, read_frames
from vocus.kernels.arrays import Mask, Pixels

_LEAST_PIXELS = 640 * 480  # shrinking below this saves little, and would change results for nothing
_HUGE_PIXELS, _HUGE_BYTES = 50_000_000, 2**20  # the header of a smaller file is not even read
_HUGE_AT_ONCE = threading.Semaphore(4)  # one such image for each of many cores would exhaust the memory


class Part(NamedTuple):
    """The frames of a source from `start` to before `stop`. Those before `resumed` are only drawn."""

    source: Source
    destination: Destination = Destination()
    start: int = 0
    stop: int | None = None
    resumed: int = 0

    @property
    def filmed(self) -> bool:
        """Whether its frames are drawn into one video."""
        return self.destination.drawing is not None and is_recording(self.source)


class Failure(NamedTuple):
    """A frame that was skipped or, without `frame`, a source that could not be read any further."""

    source: str
    frame: int | None
    error: VocusError


Outcome = Result | Failure


class _Work(NamedTuple):
    part: Part
    content: Frame | Failure


class _Done(NamedTuple):
    part: Part
    outcome: Outcome
    drawing: Pixels | None = None  # a frame for the part's video


@dataclass(frozen=True)
class Job:
    """What to do with every frame. It is picklable, and sent once to each worker of a cluster."""

    finder: Finder
    mask: Mask | None = None
    settings: Settings | None = None
    full_size: bool = False

    def run(self, parts: Iterable[Part], threads: int) -> Generator[Outcome, None, None]:
        """Yield each frame's outcome in order, once its pictures are written."""
        with (
            closing(self._read(parts, threads)) as work,
            closing(ordered_map(self._do, work, threads, lambda item: item.part.source.live)) as finished,
            ExitStack() as filming,
        ):
            filmed, video = None, None
            for part, outcome, drawing in finished:
                if part is not filmed:
                    filming.close()
                    filmed, video = part, None
                if drawing is not None and isinstance(outcome, Result):
                    video = video or filming.enter_context(_video_writer(part))
                    video.write(drawing, outcome.time)
                if outcome.frame is None or outcome.frame >= part.resumed:
                    yield outcome

    def _read(self, parts: Iterable[Part], threads: int) -> Generator[_Work, None, None]:
        reduction = None if self.full_size or self.settings else lru_cache(16)(self.reduction)
        for part in parts:
            frames = read_frames(
                part.source, start=part.start, stop=part.stop, reduction=reduction, threads=threads
            )
            try:
                with closing(frames):
                    yield from (_Work(part, frame) for frame in frames)
            except VocusError as error:
                yield _Work(part, Failure(part.source.name, None, error))

    def reduction(self, shape: tuple[int, int]) -> float:
        """By what factor an image of this shape may be decoded smaller."""
        return max(1, min(self.finder.reduction(shape), math.sqrt(shape[0] * shape[1] / _LEAST_PIXELS)))

    def _do(self, work: _Work) -> _Done:
        part, frame = work
        if isinstance(frame, Failure):
            return _Done(part, frame)
        with _HUGE_AT_ONCE if is_huge(part.source) else nullcontext():
            return self._examine(part, frame)

    def _examine(self, part: Part, frame: Frame) -> _Done:
        try:
            scene = prepared(frame.image, self.mask, self.settings)
            found = self.finder.find(scene, _title(frame))
            result = _result(frame, found)
            maps = self.finder.maps(scene) if part.destination.maps else {}
        except VocusError as error:
            named = error if frame.source in str(error) else type(error)(f"{_title(frame)}: {error}")
            return _Done(part, Failure(frame.source, frame.index, named))
        # An output that cannot be written ends the run: it would fail for every other frame too.
        if part.destination.maps:
            subfolder = f"{frame.index:06}" if frame.index or is_recording(part.source) else ""
            picture = draw_regions(scene.image, found, labels=self.finder.labels)
            save_maps(os.path.join(part.destination.maps, subfolder), picture, maps)
        if part.destination.drawing:
            image = scene.image if frame.scale == (1, 1) else frame.full_image
            picture = draw_regions(image, result.regions, labels=self.finder.labels)
            if part.filmed:
                return _Done(part, result, picture)
            write_image(part.destination.page(frame.index), picture)
        return _Done(part, result)


def is_huge(source: Source) -> bool:
    """Whether it is an image of which only a few fit in memory."""
    try:
        may_be = source.kind == "image" and os.path.getsize(source.location) > _HUGE_BYTES
        return may_be and math.prod(image_shape(source.location)) > _HUGE_PIXELS
    except (OSError, VocusError):  # decoding will say what is wrong
        return False


def _title(frame: Frame) -> str:
    return f"{frame.source}, frame {frame.index}" if frame.index else frame.source


def _result(frame: Frame, found: Regions) -> Result:
    places = None
    if getattr(frame.image, "has_geometry", False):
        located = frame.image.locate(found)
        places = Places(located.position, located.distance, np.array([len(some) for some in located.points]))
    regions = found if frame.scale == (1, 1) else found.transformed(frame.scale)
    return Result(
        frame.source, frame.index, regions, frame.time, places, len(getattr(found, "unexamined", ()))
    )


def _video_writer(part: Part) -> Any:
    with needs_extra("video", "drawing on a recording"):
        from vocus.io.video_writer import VideoWriter
    return VideoWriter(str(part.destination.drawing))
