"""Takes large rasters through a batch: their windows go to the workers like files, and give one result."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from vocus.batch.checkpoints import Checkpoint, Found
from vocus.batch.parts import Failure, Outcome, Part
from vocus.batch.pictures import Destination
from vocus.batch.windowing import Windowing
from vocus.core.bands import BandChoice
from vocus.core.progress import Progress
from vocus.core.regions import Regions
from vocus.draw import draw_regions
from vocus.errors import FileError, InputError, VocusError
from vocus.finding.finder import Finder
from vocus.io.images import write_image
from vocus.io.rasters import WHOLE_PIXELS, Raster
from vocus.io.results import Result
from vocus.io.sources import Source
from vocus.io.tiff_tags import band_count, raster_shape, raster_tags


def is_large(source: Source) -> bool:
    """Whether it is a raster that is worked on in pieces."""
    return source.may_be_raster and math.prod(raster_shape(source.location) or [0]) > WHOLE_PIXELS


def with_taught_bands(source: Source, finder: Finder) -> Source:
    """The source with the bands that the finder's targets keep, unless it has chosen ones.

    A raster that those do not fit becomes a source that says so when it is read.
    """
    targets = [one for one in finder.targets if one]
    if source.bands or not (source.may_be_raster and any(one.bands for one in targets)):
        return source
    bands, count = targets[0].bands, band_count(source.location) or 0
    if all(one.bands == bands and count in one.band_counts for one in targets):
        return replace(source, bands=bands)
    if not (raster_tags(source.location) or any(count in one.band_counts for one in targets)):
        return source  # a photo
    problem = "the targets were taught on different bands. Search for each by itself, or give --bands."
    try:
        for target in targets:
            target.check_bands(BandChoice(target.bands or (), count, is_default=True))
    except InputError as error:
        problem = str(error)
    return replace(source, kind="missing", problem=problem)


class _Pending(NamedTuple):
    """A raster whose windows are on their way. `found` begins with those of an earlier run."""

    part: Part
    windowing: Windowing
    key: str
    found: list[Found]


class LargeRasters:
    """Stands on both sides of a batch's workers. Everything but a large raster passes unchanged."""

    def __init__(
        self, finder: Finder, full_size: bool, checkpoint: Checkpoint | None, progress: Progress
    ) -> None:
        self._finder, self._full_size = finder, full_size
        self._checkpoint, self._progress = checkpoint, progress
        self._pending: deque[_Pending] = deque()

    def split(self, parts: Iterable[Part]) -> Iterator[Part]:
        """The parts, with one for each window in the place of a large raster."""
        for part in parts:
            if (pending := self._planned(part)) is None:
                yield part
                continue
            self._pending.append(pending)
            maps = part.destination.maps
            for number, window in islice(enumerate(pending.windowing.windows), len(pending.found), None):
                yield Part(
                    replace(part.source, window=window), Destination(maps=maps and f"{maps}/{number:06}")
                )

    def join(self, outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
        """The outcomes of the parts from `split`, with one result for each raster."""
        for outcome in outcomes:
            if self._pending and outcome.source == self._pending[0].part.source.name:
                yield from self._joined(self._pending.popleft(), chain([outcome], outcomes))
            else:
                yield outcome

    def _planned(self, part: Part) -> _Pending | None:
        source = part.source
        if not part.start and is_large(source):
            with suppress(FileError):  # reading it will report that in its turn
                raster = Raster(source.location, source.bands, name=source.name)
                windowing = Windowing(raster, self._finder, self._full_size)
                key = self._checkpoint.key(raster) if self._checkpoint else ""
                found = self._checkpoint.earlier(key) if self._checkpoint else []
                return _Pending(part, windowing, key, found[: len(windowing.windows) - 1])
        return None

    def _joined(self, pending: _Pending, outcomes: Iterator[Outcome]) -> Iterator[Outcome]:
        part, windowing, key, found = pending
        name, total, checkpoint = part.source.name, len(windowing.windows), self._checkpoint
        failures: list[tuple[int, VocusError]] = []
        if checkpoint:
            checkpoint.begin(key, found)
        for number, outcome in zip(range(len(found), total), outcomes, strict=False):
            if isinstance(outcome, Failure):
                failures.append((number, outcome.error))
                found.append((Regions(), 0))
            else:
                found.append((windowing.owned(number, outcome.regions), outcome.unexamined))
                if checkpoint and not failures:
                    checkpoint.add(found[-1])
            self._progress(name, number + 1, total)
        if failures:
            number, error = failures[0]
            box = ",".join(map(str, windowing.windows[number].box))
            extent = f" {len(failures):,} of {total:,} windows are left out, the first at {box}."
            yield Failure(name, None, error if len(failures) == total else type(error)(f"{error}{extent}"))
        if len(failures) < total:
            regions = windowing.joined([regions for regions, _ in found])
            if part.destination.drawing:
                yield from self._drawn(windowing.raster, regions, part.destination.drawing)
            unexamined = sum(count for _, count in found)
            yield Result(name, 0, regions, unexamined=unexamined, grid=windowing.raster.grid)
        if checkpoint:
            checkpoint.end()

    def _drawn(self, raster: Raster, regions: Regions, path: str) -> Iterator[Failure]:
        try:
            overview = raster.overview()
            scale = np.divide(overview.shape[1::-1], raster.shape[::-1])
            write_image(path, draw_regions(overview, regions.transformed(scale), labels=self._finder.labels))
        except FileError as error:
            yield Failure(raster.name, None, FileError(f"the overview of {raster.name}: {error}"))
