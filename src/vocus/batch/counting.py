"""Counts the objects of each class in each image or frame, and writes the counts as CSV or JSON Lines."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from vocus.batch.run import Inputs, thresholded
from vocus.finding.finder import Finder
from vocus.io.results import Format, Result, csv_text
from vocus.top_down.search import Targets


class CountRow(NamedTuple):
    """How many objects of one class are in one image or frame."""

    source: str
    frame: int
    time: float | None
    label: str
    count: int  # type: ignore[assignment]


@dataclass(frozen=True)
class Counts:
    """One row for each image or frame and class, zeros included, and the total of each class."""

    rows: list[CountRow]
    totals: dict[str, int]


def count(sources: Inputs, target: Targets | Finder, **options: Any) -> Counts:
    """Count the objects that reach the target's own threshold, or another `min_score`.

    `sources` and `options` are those of `search_all`. `pandas.DataFrame(counts.rows)` makes a table.
    """
    finder, batch = thresholded(target, options)
    tally = Tally(finder.labels)
    rows = [row for result in batch.results(finder, batch.plan(sources)) for row in tally.add(result)]
    return Counts(rows, tally.totals)


class Tally(Format):
    """Turns results into rows of counts, as CSV or JSON Lines, and keeps their `totals`."""

    def __init__(self, labels: Sequence[str], *, as_json: bool = False) -> None:
        self._labels, self._as_json = labels, as_json
        self.totals = dict.fromkeys(labels, 0)
        self.header = "" if as_json else csv_text([CountRow._fields])

    def add(self, result: Result) -> list[CountRow]:
        """The rows of one result, which are added to the totals."""
        time = None if result.time is None else round(result.time, 6)
        numbers = dict.fromkeys(self._labels, 0) | Counter(result.regions.label.tolist())
        for label, number in numbers.items():
            self.totals[label] = self.totals.get(label, 0) + number
        return [CountRow(result.source, result.frame, time, *pair) for pair in numbers.items()]

    def add_text(self, text: str) -> None:
        """Add what `text` gave in an earlier run. Its rows are in the order of the labels."""
        if self._as_json:
            numbers = [json.loads(line)["count"] for line in text.splitlines()]
        else:
            numbers = [int(row[-1]) for row in csv.reader(io.StringIO(text, newline=""))]
        for label, number in zip(self._labels, numbers, strict=False):
            self.totals[label] += number

    def text(self, result: Result, number: int, first: bool) -> str:
        rows = self.add(result)
        return "".join(json.dumps(row._asdict()) + "\n" for row in rows) if self._as_json else csv_text(rows)
