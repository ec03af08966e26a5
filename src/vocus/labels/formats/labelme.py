"""LabelMe: one JSON file for each image, with its shapes and often a copy of the image."""

import base64
import math
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from vocus.errors import FileError
from vocus.labels.parsing import is_set, name_of, number, read_json, stated_size
from vocus.labels.records import Annotation, Corners, LabelSet, Mark, paired_names
from vocus.labels.shapes import bounds, ellipse_bounds


def matches(content: Any) -> bool:
    """Whether parsed JSON is LabelMe's."""
    return isinstance(content, dict) and "shapes" in content


def read(path: Path, content: dict[str, Any]) -> LabelSet:
    """Read one image's file."""
    objects: dict[Any, Mark] = {}
    for place, shape in enumerate(content["shapes"]):
        label, group = name_of(shape["label"]), shape.get("group_id")
        kind = (shape.get("shape_type") or "polygon").lower()
        box = _box(kind, shape["points"])
        # Polygons of one group are the visible parts of one object.
        key = (label, name_of(group)) if kind == "polygon" and group is not None else place
        if key in objects:
            box = bounds([*box, *objects[key].box])
        if label == "__ignore__":
            objects[key] = Mark("", box, True)
        elif label != "_background_":
            flags = shape.get("flags") or {}
            objects[key] = Mark(label, box, is_set(shape.get("difficult")) or is_set(flags.get("difficult")))
    annotation = Annotation(
        path,
        paired_names(path, name_of(content.get("imagepath"))),
        list(objects.values()),
        stated_size(content.get("imagewidth"), content.get("imageheight")),
        embedded=partial(_embedded_image, path.absolute()) if content.get("imagedata") else None,
    )
    return LabelSet([annotation], is_part=True)


def _box(kind: str, points: list[list[Any]]) -> Corners:
    if any(len(point) != 2 for point in points):
        raise ValueError(f"the points {points!r:.60} are not pairs of x and y")
    if kind != "circle":
        return bounds(chain.from_iterable(points))
    center, rim = ([number(value) for value in point] for point in points)
    return ellipse_bounds(center[0], center[1], math.dist(center, rim), math.dist(center, rim), 0)


def _embedded_image(path: Path) -> bytes:
    try:
        return base64.b64decode(read_json(path)["imagedata"])
    except (KeyError, TypeError, ValueError) as error:
        raise FileError(f"{path}: imageData is damaged. Put the image beside the file.") from error
