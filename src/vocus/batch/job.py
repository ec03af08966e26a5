"""The pipeline from sources to results, which runs alike in this process and in any worker.

Frames are read in order, decoded and searched on several threads, and then put back in order for the
steps that have state: an optional `Stage`, and the writing of annotated video.
"""

from __future__ import annotations

import errno
import math
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from vocus.batch.ordered import Threads, ordered_map
from vocus.batch.parts import Failure, Outcome, Part, is_huge
from vocus.batch.pictures import is_recording, save_maps
from vocus.batch.windowing import window_scene
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.draw import draw_regions
from vocus.errors import FileError, VocusError, needs_extra
from vocus.finding.finder import Finder
from vocus.io.frames import Frame
from vocus.io.images import write_image
from vocus.io.results import Places, Result
from vocus.io.sources import read_frames
from vocus.kernels.arrays import Pixels
from vocus.kernels.threads import serial

_LEAST_PIXELS = 640 * 480  # shrinking below this saves little, and would change results for nothing
_HUGE_AT_ONCE = threading.Semaphore(4)  # one huge image for each of many cores would exhaust the memory
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # they would hit every other input too


class Stage:
    """A step with state that sees the frames of one `Part.sequence` in order, such as a tracker.

    Given the same frames it must give the same regions, because a resumed run repeats the sequence.
    """

    def update(self, frame: Frame, scene: Scene, found: Regions) -> Regions:
        """The regions to report for this frame. `found` are the finder's."""
        raise NotImplementedError

    def draw(self, image: Pixels, regions: Regions) -> Pixels:
        """The picture of the frame that `update` saw last."""
        return draw_regions(image, regions)


class _Work(NamedTuple):
    """One frame on its way: read, then searched, then with its outcome."""

    part: Part
    frame: Frame | None = None
    scene: Scene | None = None
    found: Regions = Regions()
    outcome: Outcome | None = None
    drawing: Pixels | None = None  # a frame for the part's video


@dataclass(frozen=True)
class Job:
    """What to do with every frame. It is picklable, and sent once to each worker.

    `stage` makes a new `Stage` for each sequence. With `finds=False` that stage does its own
    searching, and the threads only decode frames and make their scenes.
    """

    finder: Finder
    full_size: bool = False
    stage: Callable[[], Stage] | None = None
    finds: bool = True

    def run(self, parts: Iterable[Part], threads: int) -> Generator[Outcome, None, None]:
        """Yield each frame's outcome in order, once its pictures are written."""
        executor = Threads(self._search, threads, lambda work: work.part.source.live)
        with (
            closing(self._read(parts, threads)) as read,
            closing(ordered_map(executor, read)) as searched,
            closing(_filmed(self._staged(searched, threads))) as finished,
        ):
            for part, outcome in finished:
                if outcome.frame is None or outcome.frame >= part.resumed:
                    yield outcome

    def reduction(self, shape: tuple[int, int]) -> float:
        """By what factor an image of this shape may be decoded smaller."""
        return max(1, min(self.finder.reduction(shape), math.sqrt(shape[0] * shape[1] / _LEAST_PIXELS)))

    def _read(self, parts: Iterable[Part], threads: int) -> Generator[_Work, None, None]:
        reduction = None if self.full_size or self.stage else lru_cache(16)(self.reduction)
        for part in parts:
            frames = read_frames(
                part.source,
                start=part.start,
                stop=part.stop,
                reduction=reduction,
                threads=threads,
                entry=part.entry,
            )
            try:
                with closing(frames):
                    yield from (_Work(part, frame) for frame in frames)
            except Exception as error:
                yield _Work(part, outcome=as_failure(part, None, error))

    def _search(self, work: _Work) -> _Work:
        """The parallel stage. Without an ordered one, it also finishes the frame."""
        part, frame = work.part, work.frame
        if frame is None:
            return work
        try:
            with _HUGE_AT_ONCE if is_huge(part.source) else nullcontext():
                window = part.source.window
                scene = (
                    window_scene(self.finder, window, frame.view) if window else self.finder.scene(frame.view)
                )
                finds = self.finds and not (window and scene.mask is not None and not scene.mask.any())
                found = self.finder.find_in(scene, _title(part, frame.index)) if finds else work.found
                if self.stage:
                    return _Work(part, frame, scene, found)
                return self._finish(part, frame, scene, found, self._draw)
        except Exception as error:
            return _Work(part, outcome=as_failure(part, frame.index, error))

    def _staged(self, searched: Iterator[_Work], threads: int) -> Iterator[_Work]:
        """The ordered stage."""
        if self.stage is None:
            yield from searched
            return
        for _, sequence in groupby(searched, lambda work: work.part.sequence):
            stage = self.stage()
            for work in sequence:
                part, frame, scene = work.part, work.frame, work.scene
                if frame is not None and scene is not None:
                    try:
                        with serial() if threads == 1 else nullcontext():
                            found = stage.update(frame, scene, work.found)
                        work = self._finish(part, frame, scene, found, stage.draw)
                    except Exception as error:
                        work = _Work(part, outcome=as_failure(part, frame.index, error))
                yield work

    def _finish(
        self,
        part: Part,
        frame: Frame,
        scene: Scene,
        found: Regions,
        draw: Callable[[Pixels, Regions], Pixels],
    ) -> _Work:
        result, drawing = _result(frame, found), None
        if part.destination.maps:
            subfolder = f"{frame.index:06}" if frame.index or is_recording(part.source) else ""
            folder = os.path.join(part.destination.maps, subfolder)
            save_maps(folder, draw(scene.image, found), self.finder.maps(scene))
        if part.destination.drawing:
            drawing = draw(scene.image if frame.scale == (1, 1) else frame.full_image, result.regions)
            if not part.filmed:
                write_image(part.destination.page(frame.index), drawing)
        return (
            _Work(part, frame, outcome=result, drawing=drawing)
            if part.filmed
            else _Work(part, outcome=result)
        )

    def _draw(self, image: Pixels, regions: Regions) -> Pixels:
        return draw_regions(image, regions, labels=self.finder.labels)


def _filmed(finished: Iterator[_Work]) -> Generator[tuple[Part, Outcome], None, None]:
    """Write each recording's drawings to its video. If that fails, the rest of the recording is skipped."""
    for part, frames in groupby(finished, lambda work: work.part):
        video, failure = None, None
        try:
            for _, frame, _, _, outcome, drawing in frames:
                if frame is not None and drawing is not None:
                    try:
                        video = video or _video_writer(part, frame)
                        video.write(drawing, frame.time)
                    except Exception as error:
                        failure = as_failure(part, None, error)
                        break
                if outcome is not None:
                    yield part, outcome
        finally:
            try:
                if video is not None:
                    video.close()
            except FileError as error:
                failure = failure or as_failure(part, None, error)
        if failure:
            yield part, failure


def as_failure(part: Part, frame: int | None, error: Exception) -> Failure:
    """Whatever one input raises only skips that input, under its name. A full disk ends the batch."""
    if getattr(error.__cause__ or error, "errno", None) in _DISK_ERRORS:
        raise error
    name, title = part.source.name, _title(part, frame)
    if not isinstance(error, VocusError):  # a stream's library errors may quote its address
        detail = f": {error}" if str(error) and not part.source.live else ""
        cause = "there is not enough memory for it" if isinstance(error, MemoryError) else None
        return Failure(name, frame, FileError(f"{title}: {cause or type(error).__name__ + detail}."))
    return Failure(name, frame, error if name in str(error) else type(error)(f"{title}: {error}"))


def _title(part: Part, frame: int | None) -> str:
    return f"{part.source.name}, frame {frame}" if frame else part.source.name


def _result(frame: Frame, found: Regions) -> Result:
    places = None
    if getattr(frame.image, "has_geometry", False):
        located = frame.image.locate(found)
        places = Places(located.position, located.distance, np.array([len(some) for some in located.points]))
    regions = found if frame.scale == (1, 1) else found.transformed(frame.scale)
    unexamined = len(getattr(found, "unexamined", ()))
    return Result(frame.source, frame.index, regions, frame.time, places, unexamined, frame.grid)


def _video_writer(part: Part, first: Frame) -> Any:
    with needs_extra("video", "drawing on a recording"):
        from vocus.io.video_writer import VideoWriter
    return VideoWriter(str(part.destination.drawing), pixel_aspect=first.pixel_aspect)
