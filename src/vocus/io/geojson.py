"""Results as GeoJSON (RFC 7946): a polygon for each box, in longitude and latitude."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from vocus.core.files import OutputKind
from vocus.errors import FileError
from vocus.io.rasters import Raster
from vocus.io.results import Format, Result, regions_as_json
from vocus.io.sources import Source
from vocus.io.tiff_tags import raster_tags
from vocus.kernels.arrays import Array

# A layer that someone drew, or saved again in a GIS, begins differently and is never replaced.
GEOJSON_RESULTS = OutputKind(
    "results",
    rb'\{"type": "FeatureCollection", "features": \[\s*(\]|$|\{"type": "Feature", "properties": \{"source")',
)

_DECIMALS = 9  # a tenth of a millimeter


class GeoJson(Format):
    """One feature collection, with a line for each region."""

    header, footer = '{"type": "FeatureCollection", "features": [', "\n]}\n"

    def text(self, result: Result, number: int, first: bool) -> str:
        lines = ",\n".join(map(json.dumps, features(result)))
        return lines and ("\n" if first else ",\n") + lines


def features(result: Result) -> list[dict[str, Any]]:
    """The regions of a raster's result as GeoJSON features, as GeoPandas and Shapely take them."""
    if result.grid is None or result.grid.crs is None:
        raise _unplaced(result.source)
    corners = result.regions.xyxy[:, [0, 1, 0, 3, 2, 3, 2, 1, 0, 1]]
    rings = result.grid.to_lonlat(corners).reshape(-1, 5, 2)
    found = []
    for record, geometry in zip(regions_as_json(result.regions), _geometries(rings), strict=True):
        box, _ = dict(zip(("x1", "y1", "x2", "y2"), record.pop("xyxy"), strict=True)), record.pop("peak")
        properties = {"source": result.source, "label": record.pop("label"), **record, **box}
        found.append({"type": "Feature", "properties": properties, "geometry": geometry})
    return found


def check_placed(source: Source) -> None:
    """Refuse a source that GeoJSON cannot describe."""
    if source.kind != "missing":
        is_raster = source.kind == "image" and raster_tags(source.location)
        if not (is_raster and Raster(source.location, source.bands, name=source.name).is_on_earth):
            raise _unplaced(source.name)


def _unplaced(name: str) -> FileError:
    return FileError(
        f"{name} has no place on the Earth, which GeoJSON needs. Give it a coordinate reference system "
        "and a transform, as gdalwarp does, or write .csv or .jsonl."
    )


def _geometries(rings: Array) -> Iterator[dict[str, Any] | None]:
    """None for a box that reaches past the Earth's edge."""
    widths = np.where(np.isnan(rings).any((1, 2)), np.nan, np.ptp(rings[..., 0], axis=1))
    for row, (ring, width) in enumerate(zip(_counterclockwise(rings), widths.tolist(), strict=True)):
        if width <= 180:
            yield {"type": "Polygon", "coordinates": [ring]}
        else:
            yield _cut_at_antimeridian(rings[row]) if width > 180 else None


def _cut_at_antimeridian(ring: Array) -> dict[str, Any]:
    ring[:, 0] %= 360
    parts = [_side(ring, -1), _side(ring, 1) - (360, 0)]
    return {
        "type": "MultiPolygon",
        "coordinates": [_counterclockwise(one[None]) for one in parts if len(one) > 3],
    }


def _side(ring: Array, sign: int) -> Array:
    """The part of a ring west (-1) or east (1) of 180°, by Sutherland and Hodgman's clipping."""
    points = []
    for start, end in pairwise(ring):
        before, after = sign * (start[0] - 180), sign * (end[0] - 180)
        if before >= 0:
            points.append(start)
        if before * after < 0:
            points.append(start + (end - start) * before / (before - after))
    return np.reshape(points + points[:1], (-1, 2))


def _counterclockwise(rings: Array) -> Any:
    x, y = np.moveaxis(rings - rings[:, :1], 2, 0)
    is_right = (x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1]).sum(1) >= 0  # the shoelace formula
    return np.where(is_right[:, None, None], rings, rings[:, ::-1]).round(_DECIMALS).tolist()
