"""Search or detect in everything that users can name, one lazy result at a time."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from vocus.batch.finders import Detecting, Finder, MinScore, Searching
from vocus.batch.forked import run_forked
from vocus.batch.job import Failure, Job, Part
from vocus.batch.pictures import Destination, plan_destinations
from vocus.core.files import PathLike
from vocus.core.settings import Settings
from vocus.errors import FileError, InputError, VocusError
from vocus.io.results import Result
from vocus.io.sources import Source, estimated_frames, find_sources, is_media
from vocus.kernels.threads import thread_count
from vocus.top_down.model import Target
from vocus.top_down.search import Size, Targets

if TYPE_CHECKING:
    from vocus.laser.options import ScanOptions

Inputs = PathLike | Iterable[PathLike]


def _warn(error: VocusError) -> None:
    warnings.warn(f"skipped {error}", stacklevel=3)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """How sources are read and worked through.

    `topic` picks a bag's topic, and `scan` says how to read scans. `max_frames` limits each source.
    `mask` is true where attention may look, and is scaled to each image. `settings` are attention's.
    `full_size` keeps large images from being decoded smaller where the search would allow it.
    `draw` and `maps` are folders for pictures, in which only `force` replaces anything, and never
    an input or a file in `keep`. `threads` defaults to every core. `cluster` is a Dask scheduler's
    address, a client, or "local". `on_error` is told of each file or frame that is skipped; by default
    that is a warning, and raising there ends the batch. `fork` lets Linux search many image files on
    processes, which is faster, but only safe where no other thread is at work.
    """

    topic: str | None = None
    scan: ScanOptions | None = None
    max_frames: int | None = None
    mask: ArrayLike | None = None
    settings: Settings | None = None
    full_size: bool = False
    draw: PathLike | None = None
    maps: PathLike | None = None
    force: bool = False
    keep: Sequence[PathLike] = ()
    threads: int | None = None
    fork: bool = False
    cluster: Any = None
    on_error: Callable[[VocusError], object] = _warn

    def __post_init__(self) -> None:
        thread_count(self.threads)
        if self.mask is not None and (np.ndim(self.mask) != 2 or not np.size(self.mask)):
            raise InputError(f"mask must have shape (H, W), not {np.shape(self.mask)}.")

    def plan(self, inputs: Inputs) -> Iterator[Part]:
        """One part per source. Faults in the outputs are found now, and those in the inputs later."""
        given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        if not all(isinstance(one, str | os.PathLike) for one in given):
            raise InputError("sources are paths, patterns or addresses. For arrays, call search or detect.")
        sources: Iterable[Source] = self._sources(given)
        destinations: Iterable[Destination] = repeat(Destination())
        if self.draw is not None or self.maps is not None:
            sources = list(sources)
            destinations = plan_destinations(
                given, sources, draw=self.draw, maps=self.maps, force=self.force, keep=self.keep
            )
            self._refuse_to_pass_over(given, sources)
        return (Part(*pair, stop=self.max_frames) for pair in zip(sources, destinations, strict=False))

    def count_frames(self, inputs: Inputs) -> int | None:
        """About how many results there will be, if that can be known."""
        total = 0
        for source in self._sources(inputs):
            frames = 0 if source.kind == "missing" else estimated_frames(source)
            if frames is None:
                return None
            total += min(frames, self.max_frames or frames)
        return total

    def results(self, finder: Finder, parts: Iterable[Part]) -> Generator[Result, None, None]:
        """Lazily yield the result of each frame, in order. Close it to release cameras and workers."""
        mask = None if self.mask is None else np.asarray(self.mask, np.bool_)
        job, threads = Job(finder, mask, self.settings, self.full_size), thread_count(self.threads)
        if self.cluster is None and self.fork and threads > 1 and sys.platform == "linux":
            outcomes = run_forked(job, parts, threads)
        elif self.cluster is None:
            outcomes = job.run(parts, threads)
        else:
            from vocus.batch.cluster import run_on_cluster

            outcomes = run_on_cluster(job, parts, self.cluster, threads)
        with closing(outcomes):
            for outcome in outcomes:
                if isinstance(outcome, Failure):
                    self.on_error(outcome.error)
                else:
                    yield outcome

    def _refuse_to_pass_over(self, inputs: Inputs, sources: list[Source]) -> None:
        """The folders for pictures are never searched, so they must not hold the user's own."""
        if self.force or not any(map(os.path.isdir, filter(None, [self.draw, self.maps]))):
            return
        searched = {source.location for source in sources}
        for source in self._sources(inputs, with_outputs=True):
            if source.kind != "missing" and source.location not in searched:
                raise FileError(
                    f"{source.name} lies in the folder for pictures, and would not be searched. "
                    "Choose another folder, or add --force to pass over it."
                )

    def _sources(self, inputs: Inputs, *, with_outputs: bool = False) -> Iterator[Source]:
        outputs = [] if with_outputs else [path for path in (self.draw, self.maps) if path is not None]
        images = [path for path in self.keep if is_media(str(path))]  # such as a mask
        return find_sources(inputs, topic=self.topic, scan=self.scan, skip=[*outputs, *images])


def search_all(
    sources: Inputs,
    target: Targets = None,
    *,
    foci: int | None = 10,
    top_down: float = 1.0,
    min_score: MinScore = None,
    size: Size = None,
    **options: Any,
) -> Generator[Result, None, None]:
    """Lazily `search` files, folders, patterns, videos, bags, cameras and streams, on every core.

    Yields a `Result` per image or frame, in order. `min_score="auto"` is each target's own suggestion.
    The other `options` are those of `vocus.batch.run.Batch`.
    """
    finder = Searching(target, foci=foci, top_down=top_down, min_score=min_score, size=size)
    batch = Batch(**options)
    return batch.results(finder, batch.plan(sources))


def detect_all(
    sources: Inputs, classifier: Any, target: Target | None = None, **options: Any
) -> Generator[Result, None, None]:
    """As `search_all`, but with `detect`. The `options` are those of `detect` and of `Batch`."""
    batch = Batch(**{field.name: options.pop(field.name) for field in fields(Batch) if field.name in options})
    return batch.results(Detecting(classifier, target, **options), batch.plan(sources))
