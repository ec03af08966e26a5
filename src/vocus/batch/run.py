"""The public batch functions: search or detect in everything that users can name, one result at a time."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from itertools import groupby
from typing import TYPE_CHECKING, Any, cast

from vocus.batch.checkpoints import Checkpoint
from vocus.batch.job import Job, Stage
from vocus.batch.local import is_only_thread, run_locally
from vocus.batch.parts import Failure, Outcome, Part
from vocus.batch.pictures import check_destinations, plan_destinations
from vocus.batch.rasters import LargeRasters, with_taught_bands
from vocus.core.files import PathLike
from vocus.core.progress import Progress, silent
from vocus.errors import FileError, InputError, VocusError
from vocus.finding.finder import Finder
from vocus.io.folders import walk
from vocus.io.results import Result
from vocus.io.sources import Source, estimated_frames, find_sources, is_media
from vocus.kernels.threads import thread_count
from vocus.top_down.model import Target
from vocus.top_down.options import SearchOptions
from vocus.top_down.search import Targets

if TYPE_CHECKING:
    from vocus.laser.options import ScanOptions

Inputs = PathLike | Iterable[PathLike]
Results = Generator[Result, None, None]


def _warn(error: VocusError) -> None:
    warnings.warn(f"skipped {error}", stacklevel=4)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """How sources are read and worked through.

    `topic` picks a bag's topic, and `scan` says how to read scans. `max_frames` limits each source.
    `full_size` keeps large images from being decoded smaller where the search would allow it.
    `draw` and `maps` are folders for pictures, in which only `force` replaces anything, and never
    an input. The files and folders in `keep` are neither searched nor replaced. `threads` defaults to
    every core. `cluster` is a Dask scheduler's address, a client, or "local". `on_error` is told of each
    file or frame that is skipped; by default that is a warning, and raising there ends the batch. `fork`
    lets Linux use processes for many image files and for long videos, which is faster, but only safe
    where no other thread is at work.

    `bands` picks those of rasters. Of a large one, `on_window` is told the name, the windows done and
    all windows, and a `checkpoint` keeps them for the next run.
    """

    topic: str | None = None
    scan: ScanOptions | None = None
    max_frames: int | None = None
    full_size: bool = False
    draw: PathLike | None = None
    maps: PathLike | None = None
    force: bool = False
    keep: Sequence[PathLike] = ()
    threads: int | None = None
    fork: bool = False
    cluster: Any = None
    on_error: Callable[[VocusError], object] = _warn
    bands: Sequence[int] | None = None
    on_window: Progress = silent
    checkpoint: Checkpoint | None = None

    def __post_init__(self) -> None:
        thread_count(self.threads)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Batch:
        """Remove a batch's options from a dictionary, which leaves those of the finder."""
        return cls(**{field.name: options.pop(field.name) for field in fields(cls) if field.name in options})

    def plan(self, inputs: Inputs, drawn: Callable[[str, str], bool] = lambda *_: False) -> Iterator[Part]:
        """One part per source. Faults in the outputs are found now, and those in the inputs later.

        `drawn(source, picture)` tells what the run that this one resumes has drawn, and may be replaced.
        """
        given = as_paths(inputs)
        if self.draw is None and self.maps is None:
            return (Part(source, stop=self.max_frames) for source in self.sources(given))
        sources = list(self.sources(given))
        plan = plan_destinations(given, sources, draw=self.draw, maps=self.maps)
        ours = {
            destination
            for source, destination in zip(sources, plan, strict=True)
            if self.force or (destination.main and drawn(source.name, destination.main))
        }
        aligned = filter(None, [self.scan.color, self.scan.reflectance] if self.scan else ())
        planes = [file for one in aligned for file in walk(one)]  # each is a file, or a folder of them
        check_destinations(plan, [*(source.location for source in sources), *planes, *self.keep], ours)
        if not ours:
            self._refuse_to_pass_over(given, sources)
        return (Part(*pair, stop=self.max_frames) for pair in zip(sources, plan, strict=True))

    def sources(self, inputs: Inputs, *, with_pictures: bool = False) -> Iterator[Source]:
        """The sources that `inputs` name, without the batch's own outputs."""
        pictures = [] if with_pictures else [path for path in (self.draw, self.maps) if path is not None]
        kept = [path for path in self.keep if is_media(str(path)) or not os.path.isfile(path)]
        return find_sources(
            inputs, topic=self.topic, scan=self.scan, skip=[*pictures, *kept], bands=self.bands
        )

    def count_frames(self, inputs: Inputs) -> int | None:
        """About how many results there will be, if that can be known."""
        total = 0
        for source in self.sources(inputs):
            frames = 0 if source.kind == "missing" else estimated_frames(source)
            if frames is None:
                return None
            total += min(frames, self.max_frames or frames)
        return total

    def results(
        self,
        finder: Finder,
        parts: Iterable[Part],
        stage: Callable[[], Stage] | None = None,
        *,
        finds: bool = True,
    ) -> Results:
        """Lazily yield the result of each frame, in order. Close it to release cameras and workers.

        `stage` and `finds` are those of `Job`.
        """
        job, threads = Job(finder, self.full_size, stage, finds), thread_count(self.threads)
        rasters = LargeRasters(finder, self.full_size, self.checkpoint, self.on_window)
        parts = (part._replace(source=with_taught_bands(part.source, finder)) for part in parts)
        parts = parts if stage else rasters.split(parts)
        if self.cluster is None:
            outcomes = run_locally(job, parts, threads, fork=self.fork and sys.platform == "linux")
        else:
            from vocus.batch.cluster import run_on_cluster

            outcomes = run_on_cluster(job, parts, self.cluster, threads)
        with closing(outcomes):
            for _, of_one_source in groupby(rasters.join(outcomes), lambda outcome: outcome.source):
                yield from self._reporting_failures(of_one_source)

    def _reporting_failures(self, outcomes: Iterator[Outcome]) -> Iterator[Result]:
        """Report a run of skipped frames in two lines, and what all ranges of a video say only once."""
        said: set[str] = set()
        for kind, run in groupby(outcomes, lambda one: isinstance(one, Failure) and type(one.error)):
            if not kind:
                yield from cast("Iterator[Result]", run)
                continue
            skipped: list[int] = []
            for failure in cast("Iterator[Failure]", run):
                source, frame, error = failure
                if not (str(error) in said if frame is None else skipped):
                    self.on_error(error)
                if frame is None:
                    said.add(str(error))
                else:
                    skipped[2:] = [frame]  # the first, the second and the last
            if len(skipped) > 1:
                frames = f"frames {skipped[1]} to {skipped[2]}" if skipped[2:] else f"frame {skipped[1]}"
                self.on_error(kind(f"{source}, {frames}: likewise."))

    def _refuse_to_pass_over(self, inputs: Inputs, sources: list[Source]) -> None:
        """The folders for pictures are never searched, so they must not hold the user's own."""
        if not any(map(os.path.isdir, filter(None, [self.draw, self.maps]))):
            return
        searched = {source.location for source in sources}
        for source in self.sources(inputs, with_pictures=True):
            if source.kind != "missing" and source.location not in searched:
                raise FileError(
                    f"{source.name} lies in the folder for pictures, and would not be searched. "
                    "Choose another folder, or add --force to pass over it."
                )


def as_paths(inputs: Inputs) -> list[PathLike]:
    """Check one input or many, and list them."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not all(isinstance(one, str | os.PathLike) for one in given):
        raise InputError("sources are paths, patterns or addresses. For arrays, call search or detect.")
    return given


def thresholded(target: Targets | Finder, options: dict[str, Any]) -> tuple[Finder, Batch]:
    """The finder and the batch of a job that runs to its end in one call, such as counting.

    `min_score` is by default the target's own threshold, and `fork` is on where that is safe.
    """
    forks_safely = target.forks_safely if isinstance(target, Finder) else "classifier" not in options
    options.setdefault("fork", forks_safely and is_only_thread())
    batch = Batch.taken_from(options)
    if not isinstance(target, Finder):
        return Finder(target, **{"min_score": "auto", **options}), batch
    if options:
        raise InputError(f"a Finder holds its own options. Give it {', '.join(options)} when you make it.")
    return target, batch


def find_all(sources: Inputs, finder: Finder, **options: Any) -> Results:
    """Lazily run a `Finder` on files, folders, patterns, videos, bags, cameras and streams, on every core.

    Yields a `Result` per image or frame, in order. The `options` are those of `vocus.batch.run.Batch`.
    """
    batch = Batch(**options)
    return batch.results(finder, batch.plan(sources))


def search_all(
    sources: Inputs, target: Targets = None, *, foci: int | None = SearchOptions.foci, **options: Any
) -> Results:
    """`find_all` with `search`. The `options` are those of `Finder` and of `find_all`."""
    batch = Batch.taken_from(options)
    return batch.results(Finder(target, foci=foci, **options), batch.plan(sources))


def detect_all(sources: Inputs, classifier: Any, target: Target | None = None, **options: Any) -> Results:
    """`find_all` with `detect`. The `options` are those of `Finder` and of `find_all`."""
    if classifier is None:
        raise InputError("detect_all needs a classifier. Without one, call search_all.")
    batch = Batch.taken_from(options)
    return batch.results(Finder(target, classifier, **options), batch.plan(sources))
