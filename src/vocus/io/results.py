"""The result of one frame, and its text as JSON Lines, CSV or lines to read."""

from __future__ import annotations

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vocus.core.boxes import centers
from vocus.core.regions import Regions
from vocus.core.text import one_line
from vocus.io.grids import Grid
from vocus.kernels.arrays import Array

_FORMULA_AFTER_SEPARATOR = re.compile(r"""([;\t\r\n])(?='*[ "]*[=+\-@])""")
_CSV_COLUMNS = "source,frame,time,label,score,x1,y1,x2,y2,peak_x,peak_y,x,y,z,distance,points,unexamined"
_OPTIONAL_CSV_COLUMNS = {"id": "id", "angle": "angle", "velocity": "vx,vy,vz"}
_OPTIONAL_CSV_COLUMNS["map"] = "map_x,map_y,longitude,latitude"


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
    grid: Grid | None = None  # for a raster: where its pixels lie on the map

    def as_dict(self) -> dict[str, Any]:
        """The plain values of one line of `--json`."""
        record: dict[str, Any] = {"source": self.source, "frame": self.frame}
        if self.time is not None:
            record["time"] = round(self.time, 6)
        if self.grid is not None:
            record["crs"] = self.grid.crs
        record["regions"] = regions_as_json(self.regions, self.places, self.grid)
        if self.unexamined:
            record["unexamined"] = self.unexamined
        return record


def regions_as_json(
    regions: Regions, places: Places | None = None, grid: Grid | None = None
) -> list[dict[str, Any]]:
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
        record |= {"position": _rounded(position), "distance": _rounded(distance), "points": int(points)}
    if regions.id is not None:
        for record, number in zip(records, regions.id.tolist(), strict=True):
            record["id"] = number if number >= 0 else None
    for name in ("angle", "position", "velocity"):
        if (column := getattr(regions, name)) is not None:
            for record, value in zip(records, column, strict=True):
                record[name] = _rounded(value)
    if grid is not None:
        middles = centers(regions.xyxy)
        for record, own, lonlat in zip(records, grid.to_map(middles), grid.to_lonlat(middles), strict=True):
            record |= {"map": _rounded(own, 9), "lonlat": _rounded(lonlat, 9)}
    return records


def _rounded(values: Any, decimals: int = 4) -> Any:
    """A number or a vector, or None for NaN, which JSON lacks."""
    return np.round(np.asarray(values, float), decimals).tolist() if np.isfinite(values).all() else None


class Format:
    """A file is `header`, the text of each result in turn, and `footer`."""

    header = footer = ""

    def text(self, result: Result, number: int, first: bool) -> str:
        """The text of the result with this `number`, from 1. `first`: no text came before it."""
        raise NotImplementedError

    def continuing(self, first_line: bytes) -> Format:
        """The format in which to continue a file that begins with this line."""
        return self

    def parsed(self, text: str) -> Result | None:
        """The tracks that `text` was made from, with ids and positions. None if the format loses some."""
        return None


class JsonLines(Format):
    """One line per frame."""

    def text(self, result: Result, number: int, first: bool) -> str:
        return json.dumps(result.as_dict()) + "\n"

    def parsed(self, text: str) -> Result:
        record = json.loads(text)
        return Result(record["source"], record["frame"], _tracks_from(record["regions"]), record.get("time"))


def _tracks_from(records: list[dict[str, Any]]) -> Regions:
    columns = {name: [record[name] for record in records] for name in ("xyxy", "label", "id")}
    return Regions(**columns, position=[record.get("position") or [math.nan] * 3 for record in records])


class Readable(Format):
    """A heading per frame and a line per region."""

    def text(self, result: Result, number: int, first: bool) -> str:
        heading = one_line(result.source)
        if result.frame or result.time is not None:
            heading += f"  frame {result.frame}" + ("" if result.time is None else f"  {result.time:.3f} s")
        lines, ranks = [heading], dict[str, int]()
        records = regions_as_json(result.regions, result.places, result.grid)
        labels = [one_line(record["label"]) for record in records]
        widest = max((len(label) + 2 for label in labels if label), default=0)
        for record, label in zip(records, labels, strict=True):
            rank = ranks[label] = ranks.get(label, 0) + 1
            peak, box = (",".join(f"{value:.0f}" for value in record[key]) for key in ("peak", "xyxy"))
            line = f"{rank:4}  {label:{widest}}score {record['score']:<7.3f} at {peak:<10} box {box}"
            lines.append(f"{line:<{58 + widest}} {', '.join(_remarks(record))}".rstrip())
        if not records:
            lines.append("      nothing found")
        if result.unexamined:
            lines.append(f"      {result.unexamined} more not examined in time")
        return "\n".join(lines) + "\n"


def _remarks(record: dict[str, Any]) -> Iterable[str]:
    if record.get("id") is not None:
        yield f"id {record['id']}"
    if record.get("angle") is not None:
        yield f"turned {record['angle']:.0f}°"
    if record.get("distance"):
        yield f"{record['distance']:.2f} m away"
    elif record.get("position"):
        yield f"position {','.join(f'{value:.2f}' for value in record['position'])} m"
    if record.get("lonlat"):
        yield "longitude {:.6f}, latitude {:.6f}".format(*record["lonlat"])
    if record.get("velocity"):
        yield f"{math.hypot(*record['velocity']):.2f} m/s"


class Csv(Format):
    """One row per region. A frame without regions has one row, whose region cells are empty.

    `columns` are the optional columns of `Regions` that the results have. They come last.
    """

    def __init__(self, columns: Sequence[str] = ()) -> None:
        self._optional = [name for name in _OPTIONAL_CSV_COLUMNS if name in columns]
        self.header = (
            ",".join([_CSV_COLUMNS, *(_OPTIONAL_CSV_COLUMNS[name] for name in self._optional)]) + "\r\n"
        )

    def continuing(self, first_line: bytes) -> Format:
        return Csv() if first_line == Csv().header.encode() else self

    def text(self, result: Result, number: int, first: bool) -> str:
        record = result.as_dict()
        rows = []
        for region in record["regions"] or [{}]:
            row = [result.source, result.frame, record.get("time"), region.get("label"), region.get("score")]
            for name in ("xyxy", "peak", "position", "distance", "points"):
                row += _cells(region, name)
            optional = (cell for name in self._optional for cell in _cells(region, name))
            rows.append([*row, record.get("unexamined"), *optional])
        return csv_text(rows)

    def parsed(self, text: str) -> Result:
        rows = list(csv.DictReader(io.StringIO(self.header + text, newline="")))
        records = [
            {
                "xyxy": [float(row[name]) for name in ("x1", "y1", "x2", "y2")],
                "label": unmarked(row["label"]),
                "id": int(row["id"]),
                "position": [float(row[name] or "nan") for name in "xyz"],
            }
            for row in rows
            if row["id"]
        ]
        time = float(rows[0]["time"]) if rows[0]["time"] else None
        return Result(unmarked(rows[0]["source"]), int(rows[0]["frame"]), _tracks_from(records), time)


def _cells(region: dict[str, Any], name: str) -> list[Any]:
    if name == "map":
        return [*(region.get("map") or [None] * 2), *(region.get("lonlat") or [None] * 2)]
    width = {"xyxy": 4, "peak": 2, "position": 3, "velocity": 3}.get(name)
    return region.get(name) or [None] * width if width else [region.get(name)]


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as CSV, in which no text is a formula."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue()


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula, even one that splits at semicolons."""
    marked = "'" + cell if cell.lstrip("'").lstrip(' "').startswith(tuple("=+-@\t\r\n")) else cell
    return _FORMULA_AFTER_SEPARATOR.sub(r"\1'", marked)


def unmarked(cell: str) -> str:
    """The text that `_as_text` was given."""
    plain = re.sub(_FORMULA_AFTER_SEPARATOR.pattern + "'", r"\1", cell)
    return plain[1:] if _as_text(plain[1:]) == cell else plain
