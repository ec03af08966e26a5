"""GeoJSON: shapes on the map, as drawn in QGIS, which become boxes on the raster that lies under them."""

import os
import re
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from vocus.core.boxes import clipped
from vocus.errors import FileError
from vocus.io.folders import suffix_of, walk
from vocus.io.grids import WGS84
from vocus.io.rasters import TIFF_SUFFIXES, Raster
from vocus.io.tiff_tags import raster_tags
from vocus.kernels.arrays import Array, Boxes, Mask
from vocus.labels.parsing import is_set, name_of, number
from vocus.labels.records import Annotation, LabelSet, Mark, NotLabelsError, listed

_CLASS_FIELDS = ("label", "class", "class_name", "classname", "category", "species", "type")
_CODE = re.compile(r"(?i)\b(EPSG|ESRI)\b.*\b(\d{4,6})$")


def matches(content: Any) -> bool:
    """Whether parsed JSON is GeoJSON."""
    return isinstance(content, dict) and content.get("type") in ("FeatureCollection", "Feature")


def read(path: Path, content: dict[str, Any], images: Path | None) -> LabelSet:
    """Read one layer. `images` is its raster, or a folder of them; by default, the layer's own folder."""
    features = content["features"] if content["type"] == "FeatureCollection" else [content]
    shapes = [(one.get("properties") or {}, list(_points(one.get("geometry")))) for one in features]
    shapes = [(fields, points) for fields, points in shapes if points]
    if not shapes:
        raise NotLabelsError(f"{path}: the layer has no shapes. Draw some, and save the layer's edits.")
    points, crs = np.array([point for _, some in shapes for point in some]), _crs_of(content)
    if crs == WGS84 and (abs(points) > (360, 90)).any():
        raise FileError(
            f"{path}: its coordinates are not longitude and latitude, and it names no other system. "
            "Export the layer in EPSG:4326."
        )
    starts = np.cumsum([0, *(len(some) for _, some in shapes[:-1])])
    rasters = _rasters(path, images)
    placed = {raster.path: _boxes_on(raster, points, starts, crs) for raster in rasters}
    under = _under_the_shapes(path, {file: on for file, (_, on) in placed.items()})
    field = next((name for name in _CLASS_FIELDS if any(name_of(one.get(name)) for one, _ in shapes)), "")
    annotations = []
    for file in under:
        boxes, on = placed[file]
        marks = [
            Mark(name_of(fields.get(field)) if field else "", tuple(box), is_set(fields.get("ignore")))
            for (fields, _), box, is_on in zip(shapes, boxes.tolist(), on, strict=True)
            if is_on
        ]
        annotations.append(Annotation(path, (file,), marks))
    beside = np.count_nonzero(~np.any([placed[file][1] for file in under], 0))
    notes = [f"{path}: shapes that lie beside the raster are left out ({beside})."] if beside else []
    are_results = all("source" in fields and "score" in fields for fields, _ in shapes)
    is_part = [Path(file).stem for file in under] == [path.stem]
    return LabelSet(annotations, is_part=is_part, are_results=are_results, notes=notes)


def _points(geometry: Any) -> Iterator[tuple[float, float]]:
    """Every vertex. The parts of a MultiPolygon are those of one object."""
    if isinstance(geometry, dict):
        yield from _points(geometry.get("geometries") or geometry.get("coordinates"))
    elif geometry and isinstance(geometry[0], list | dict):
        for part in geometry:
            yield from _points(part)
    elif geometry:
        yield number(geometry[0]), number(geometry[1])


def _crs_of(content: dict[str, Any]) -> str:
    """RFC 7946 allows only WGS 84, but QGIS keeps the layer's own system, in the older `crs` member."""
    name = name_of(content["crs"]["properties"]["name"]) if content.get("crs") else WGS84
    if name.upper().endswith("CRS84"):
        return WGS84
    if (code := _CODE.search(name)) is None:  # GDAL would follow any other name to a file or an address
        raise ValueError(f"its coordinate system {name[:60]!r} has no EPSG code")
    return f"{code[1].upper()}:{code[2]}"


def _rasters(path: Path, images: Path | None) -> list[Raster]:
    place = str(images or path.parent)
    listing = walk(place, lambda folder: bool(images) or folder == place) if os.path.isdir(place) else [place]
    files = [file for file in listing if suffix_of(file) in TIFF_SUFFIXES and raster_tags(file)]
    files = [file for file in files if Path(file).stem == path.stem] or files
    if rasters := [raster for raster in map(Raster, files) if raster.grid and raster.grid.crs]:
        return rasters
    raise NotLabelsError(
        f"{path}: found no GeoTIFF with a coordinate reference system in {images or 'its folder'}. "
        "Put the raster beside the layer, or name it with --images."
    )


def _boxes_on(raster: Raster, points: Array, starts: Array, crs: str) -> tuple[Boxes, Mask]:
    """Each shape's box in pixels, cut to the raster, and whether any of it is left."""
    assert raster.grid is not None
    try:
        pixels = raster.grid.to_pixels(points, crs)
    except ValueError as error:
        raise ValueError(f"its coordinate system {crs} is unknown") from error
    boxes = np.hstack([np.minimum.reduceat(pixels, starts), np.maximum.reduceat(pixels, starts)])
    is_on = ((boxes[:, :2] < raster.shape[::-1]) & (boxes[:, 2:] > 0)).all(1)
    return clipped(boxes, raster.shape), np.asarray(is_on)


def _under_the_shapes(path: Path, held: dict[str, Mask]) -> list[str]:
    """Neighboring sheets are all taken, but of two views of one place, neither is guessed."""
    under = [file for file, on in held.items() if on.any()]
    if not under:
        raise NotLabelsError(
            f"{path}: none of its shapes lies on {listed([os.path.basename(file) for file in held], 3)}. "
            "Check the layer's coordinate system, or name its raster with --images."
        )
    for first, second in combinations(under, 2):
        if 2 * (held[first] & held[second]).sum() > (held[first] | held[second]).sum():
            raise FileError(
                f"{path}: its shapes lie on both {first} and {second}. Name one of them with --images."
            )
    return under
