"""What tracks add up to: each one's class, times and path length, and the crossings of lines."""

from __future__ import annotations

import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from vocus.batch.pictures import is_recording
from vocus.core.regions import Regions, as_boxes
from vocus.errors import InputError
from vocus.io.results import Format, Result, csv_text, regions_as_json
from vocus.io.sources import find_sources
from vocus.tracking.lines import Crossings, Line

_COLUMNS = "source,id,label,first_frame,last_frame,first_time,last_time,frames,path_pixels,path_meters"
_JITTER, _JITTER_METERS = 0.25, 0.1  # steps shorter than this share of a box, or this far, are not yet added


class TrackSummary:
    """Sums up the `results` of `track_all`, or what `add` is given. `lines` are x1 y1 x2 y2 in pixels.

    `pandas.DataFrame(summary.rows)` makes a table.
    """

    def __init__(self, results: Iterable[Result] = (), lines: ArrayLike = ()) -> None:
        self.lines = [Line(ends.tolist()) for ends in as_boxes(lines, "lines")]
        self._tracks: dict[tuple[int, int], _Track] = {}
        self._source: str | None = None
        self._sequence = self._frame = 0
        for result in results:
            self.add(result)

    def add(self, tracks: Result | Regions, time: float | None = None) -> None:
        """Add the next frame: a `Result`, or what `Tracker.update` returned at this `time`."""
        if isinstance(tracks, Regions):
            tracks = Result("", 0 if self._source is None else self._frame + 1, tracks, time)
        if len(tracks.regions) and tracks.regions.id is None:
            raise InputError("a summary needs regions with an id. Pass what a Tracker or track_all returns.")
        source, frame = tracks.source, tracks.frame
        if _is_file_of_a_folder(source):
            source = os.path.dirname(source) or "."
            frame = self._frame + 1 if source == self._source else 0
        begins = source != self._source or frame <= self._frame
        self._sequence += begins
        self._source, self._frame = source, frame
        when = frame, None if tracks.time is None else round(tracks.time, 6)
        for region in regions_as_json(tracks.regions):  # rounded as in files, from which a run may resume
            key = self._sequence, region["id"]
            if key not in self._tracks:
                self._tracks[key] = _Track(source, region, when, Crossings(self.lines, may_emerge=not begins))
            self._tracks[key].add(region, when)

    @property
    def columns(self) -> list[str]:
        """The keys of each row."""
        crossings = (f"line{n}_{way}" for n, line in enumerate(self.lines, 1) for way in line.directions)
        return [*_COLUMNS.split(","), *crossings]

    @property
    def rows(self) -> list[dict[str, Any]]:
        """One row for each track, by source and id."""
        columns = self.columns
        return [dict(zip(columns, self._tracks[key].cells(), strict=True)) for key in sorted(self._tracks)]

    @property
    def crossings(self) -> list[dict[str, dict[str, int]]]:
        """For each line, the crossings by class and direction, as in `[{"car": {"down": 3, "up": 1}}]`."""
        totals: list[dict[str, dict[str, int]]] = [{} for _ in self.lines]
        for track in self._tracks.values():
            for line, counts, total in zip(self.lines, track.crossings.counts, totals, strict=True):
                ways = total.setdefault(track.label, dict.fromkeys(line.directions, 0))
                for way, count in zip(line.directions, counts, strict=True):
                    ways[way] += count
        return totals

    def text(self, suffix: str) -> str:
        """The rows as a file with this suffix holds them: .json, .jsonl, or else CSV."""
        if suffix == ".json":
            return json.dumps(self.rows, indent=1) + "\n"
        if suffix == ".jsonl":
            return "".join(json.dumps(row) + "\n" for row in self.rows)
        return csv_text([self.columns, *(row.values() for row in self.rows)])


@lru_cache(maxsize=1)
def _is_file_of_a_folder(name: str) -> bool:
    """Whether a result's source is one of the images or scans that make a sequence together."""
    return os.path.isfile(name) and not is_recording(next(find_sources(name)))


class _Path:
    """The length of a path, measured in steps that are long enough for jitter to add nothing."""

    def __init__(self) -> None:
        self._anchor: Sequence[float] | None = None
        self._settled = self._open = 0.0

    def add(self, point: Sequence[float], least_step: float) -> None:
        self._anchor = self._anchor or point
        self._open = math.dist(point, self._anchor)
        if self._open >= least_step:
            self._settled, self._open, self._anchor = self._settled + self._open, 0.0, point

    def length(self, digits: int) -> float | None:
        return None if self._anchor is None else round(self._settled + self._open, digits)


class _Track:
    def __init__(
        self, source: str, region: dict[str, Any], when: tuple[int, float | None], crossings: Crossings
    ) -> None:
        self._source, self._id, self._first, self._last = source, region["id"], when, when
        self._labels: Counter[str] = Counter()
        self._pixels, self._meters = _Path(), _Path()
        self.crossings = crossings

    @property
    def label(self) -> str:
        return self._labels.most_common(1)[0][0]

    def add(self, region: dict[str, Any], when: tuple[int, float | None]) -> None:
        x1, y1, x2, y2 = box = region["xyxy"]
        self._last = when
        self._labels[region["label"]] += 1
        self._pixels.add(((x1 + x2) / 2, (y1 + y2) / 2), _JITTER * math.sqrt(abs((x2 - x1) * (y2 - y1))))
        if region.get("position"):
            self._meters.add(region["position"], _JITTER_METERS)
        self.crossings.add(box)

    def cells(self) -> list[Any]:
        (first_frame, first_time), (last_frame, last_time) = self._first, self._last
        return [
            *(self._source, self._id, self.label, first_frame, last_frame, first_time, last_time),
            *(self._labels.total(), self._pixels.length(1), self._meters.length(3)),
            *(count for counts in self.crossings.counts for count in counts),
        ]


class Summarizing(Format):
    """Another `format`, whose results also go into a `summary`."""

    def __init__(self, format: Format, summary: TrackSummary) -> None:
        self._format, self._summary = format, summary
        self.header, self.footer = format.header, format.footer

    def text(self, result: Result, number: int, first: bool) -> str:
        self._summary.add(result)
        return self._format.text(result, number, first)
