"""The result of one frame, and its text as JSON Lines, CSV or lines to read."""

import csv
import io
import json
import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vocus.core.regions import Regions
from vocus.kernels.arrays import Array

_FORMULA_AFTER_SEPARATOR = re.compile(r'([;\t\r\n])(?=[ "]*[=+\-@])')


class Places(NamedTuple):
    """Where the regions of a scan are, in meters. NaN stands for a region without points."""

    position: Array  # (n, 3)
    distance: Array  # (n,)
    points: Array  # (n,): how many


@dataclass(frozen=True)
class Result:
    """What was found in one image, or in one frame of a recording."""

    source: str  # the input's name, as it was given
    frame: int  # from 0
    regions: Regions  # in pixels of the full, upright frame
    time: float | None = None  # seconds, where the source has timestamps
    places: Places | None = None  # for scans
    unexamined: int = 0  # foci or tiles that a time budget left out

    def as_dict(self) -> dict[str, Any]:
        """The plain values of one line of `--json`."""
        record: dict[str, Any] = {"source": self.source, "frame": self.frame}
        if self.time is not None:
            record["time"] = round(self.time, 6)
        record["regions"] = regions_as_json(self.regions, self.places)
        if self.unexamined:
            record["unexamined"] = self.unexamined
        return record


def regions_as_json(regions: Regions, places: Places | None = None) -> list[dict[str, Any]]:
    """One dictionary of plain values per region."""
    columns = zip(
        regions.xyxy.round(3).tolist(),
        regions.peak.round(3).tolist(),
        regions.score.tolist(),
        regions.label.tolist(),
        strict=True,
    )
    records = [
        {"xyxy": box, "peak": peak, "score": score, "label": label} for box, peak, score, label in columns
    ]
    for record, position, distance, points in zip(records, *places, strict=True) if places else ():
        known = math.isfinite(distance)
        record["position"] = np.round(position.astype(float), 4).tolist() if known else None
        record["distance"] = round(float(distance), 4) if known else None
        record["points"] = int(points)
    return records


class Format:
    """A file is `header`, the text of each result in turn, and `footer`."""

    header = footer = ""

    def text(self, result: Result, number: int, first: bool) -> str:
        """The text of the result with this `number`, from 1. `first`: no text came before it."""
        raise NotImplementedError


class JsonLines(Format):
    """One line per frame."""

    def text(self, result: Result, number: int, first: bool) -> str:
        return json.dumps(result.as_dict()) + "\n"


class Readable(Format):
    """A heading per frame and a line per region."""

    def text(self, result: Result, number: int, first: bool) -> str:
        heading = result.source
        if result.frame or result.time is not None:
            heading += f"  frame {result.frame}" + ("" if result.time is None else f"  {result.time:.3f} s")
        lines, ranks = [heading], dict[str, int]()
        records = regions_as_json(result.regions, result.places)
        widest = max((len(record["label"]) + 2 for record in records if record["label"]), default=0)
        for record in records:
            rank = ranks[record["label"]] = ranks.get(record["label"], 0) + 1
            peak, box = (",".join(f"{value:.0f}" for value in record[key]) for key in ("peak", "xyxy"))
            line = (
                f"{rank:4}  {record['label']:{widest}}score {record['score']:<7.3f} at {peak:<10} box {box}"
            )
            lines.append(
                f"{line:<{58 + widest}} {record['distance']:.2f} m away" if record.get("distance") else line
            )
        if not records:
            lines.append("      nothing found")
        if result.unexamined:
            lines.append(f"      {result.unexamined} more not examined in time")
        return "\n".join(lines) + "\n"


class Csv(Format):
    """One row per region. A frame without regions has one row, whose region cells are empty."""

    header = "source,frame,time,label,score,x1,y1,x2,y2,peak_x,peak_y,x,y,z,distance,points,unexamined\r\n"

    def text(self, result: Result, number: int, first: bool) -> str:
        record = result.as_dict()
        frame = [_as_text(result.source), result.frame, record.get("time")]
        rows = [
            [
                *(_as_text(region["label"]), region["score"], *region["xyxy"], *region["peak"]),
                *(*(region.get("position") or [None] * 3), region.get("distance"), region.get("points")),
            ]
            for region in record["regions"]
        ]
        buffer = io.StringIO()
        csv.writer(buffer).writerows(
            [*frame, *row, record.get("unexamined")] for row in rows or [[None] * 13]
        )
        return buffer.getvalue()


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula, even one that splits at semicolons."""
    marked = "'" + cell if cell.lstrip(' "').startswith(tuple("=+-@\t\r\n")) else cell
    return _FORMULA_AFTER_SEPARATOR.sub(r"\1'", marked)
