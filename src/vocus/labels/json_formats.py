"""COCO, LabelMe and VIA files. Keys are compared in lower case."""

import base64
import json
import math
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from vocus.errors import FileError
from vocus.labels.records import (
    Box,
    Entry,
    Labels,
    Mark,
    NotLabelsError,
    bounds,
    corner_and_size,
    ellipse_bounds,
    is_set,
    number,
    paired_names,
    read_label_bytes,
    stated_size,
)

_VIA_CLASS_KEYS = ("class", "label", "name", "names", "category", "type", "object", "objects")


def read_json(path: Path) -> Labels:
    """Read whichever of the three formats the file has."""
    content = _load(path)
    if isinstance(content, dict):
        if "images" in content and ("annotations" in content or "categories" in content):
            return _coco(path, content)
        if "shapes" in content:
            return _labelme(path, content)
        content = content.get("_via_img_metadata", content)
    images = list(content.values()) if isinstance(content, dict) else content
    first = images[0] if isinstance(images, list) and images else None
    if isinstance(first, dict) and {"filename", "regions"} <= first.keys():
        return _via(path, images)
    raise NotLabelsError(
        f"{path}: this JSON is not COCO (with images and annotations), LabelMe or VIA 1 or 2. "
        "Export the labels in one of these formats."
    )


def parse_json(text: str | bytes) -> Any:
    """`json.loads`, with keys in lower case."""
    return json.loads(text, object_pairs_hook=_as_dict)


def via_marks(shape: dict[str, Any], attributes: dict[str, Any]) -> list[Mark]:
    """A VIA region, or nothing for the empty one that stands for an image without any."""
    return [Mark(_via_label(attributes), _via_box(shape))] if shape else []


def _load(path: Path) -> Any:
    try:
        return parse_json(read_label_bytes(path))
    except json.JSONDecodeError as error:
        raise FileError(
            f"{path}, line {error.lineno}, column {error.colno}: this is not valid JSON ({error.msg}). JSON "
            "allows no title line, comment, decimal comma, or comma before a bracket. Correct it."
        ) from error
    except UnicodeDecodeError as error:
        raise FileError(f"{path}: the text is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error


def _as_dict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = {key.lower(): value for key, value in pairs}
    if len(result) < len(pairs):
        for key, value in pairs:
            if result[key.lower()] != value:
                raise ValueError(f"the key {key!r} appears twice, with different values")
    if result.get("bbox"):
        result.pop("segmentation", None)  # most of a COCO file's memory
    return result


def _text(value: Any) -> str:
    """A name or id, where 7, 7.0 and "7" are the same."""
    if isinstance(value, dict | list):
        raise ValueError(f"{value!r:.40} is not a name")
    return "" if value is None else str(value).strip().removesuffix(".0" if isinstance(value, float) else "")


def _by_id(items: list[dict[str, Any]], kind: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for item in items:
        if found.setdefault(_text(item["id"]), item) != item:
            raise ValueError(f"two {kind} have the id {item['id']}")
    return found


def _coco(path: Path, content: dict[str, Any]) -> Labels:
    categories = _by_id(content.get("categories") or [], "categories")
    classes = {key: _text(category["name"]) for key, category in categories.items()}
    entries = {
        key: Entry(
            path,
            (_text(image.get("file_name") or image.get("coco_url") or image["file_name"]),),
            size=stated_size(image.get("width"), image.get("height")),
            has_sizes=True,
        )
        for key, image in _by_id(content["images"], "images").items()
    }
    for item in content["annotations"] or []:
        image, category = _text(item["image_id"]), _text(item.get("category_id"))
        if image not in entries:
            raise ValueError(f"an annotation has the image_id {image}, which no image has")
        if classes and category and category not in classes:
            raise ValueError(f"an annotation has the category_id {category}, which no category has")
        ignore = is_set(item.get("iscrowd")) or is_set(item.get("ignore"))
        entries[image].marks.append(Mark(classes.get(category, category), _coco_box(item), ignore))
    return Labels("COCO", list(entries.values()), list(classes.values()))


def _coco_box(item: dict[str, Any]) -> Box:
    if not item.get("bbox") and item.get("segmentation") and isinstance(item["segmentation"], list):
        return bounds(chain.from_iterable(item["segmentation"]))
    box = item["bbox"]
    if not isinstance(box, list) or len(box) != 4:
        raise ValueError(f"the bbox {box!r:.60} is not the four numbers x, y, width and height")
    return corner_and_size(*box)


def _labelme(path: Path, content: dict[str, Any]) -> Labels:
    objects: dict[Any, Mark] = {}
    for place, shape in enumerate(content["shapes"]):
        label, kind, group = (
            _text(shape["label"]),
            shape.get("shape_type") or "polygon",
            shape.get("group_id"),
        )
        box = _labelme_box(kind.lower(), shape["points"])
        # Polygons of one group are the visible parts of one object.
        key = (label, _text(group)) if kind.lower() == "polygon" and group is not None else place
        if key in objects:
            box = bounds([*box, *objects[key].box])
        if label == "__ignore__":
            objects[key] = Mark("", box, True)
        elif label != "_background_":
            flags = shape.get("flags") or {}
            objects[key] = Mark(label, box, is_set(shape.get("difficult")) or is_set(flags.get("difficult")))
    entry = Entry(
        path,
        paired_names(path, _text(content.get("imagepath"))),
        list(objects.values()),
        stated_size(content.get("imagewidth"), content.get("imageheight")),
        embedded=partial(_embedded_image, path.absolute()) if content.get("imagedata") else None,
    )
    return Labels("LabelMe", [entry])


def _labelme_box(kind: str, points: list[list[Any]]) -> Box:
    if any(len(point) != 2 for point in points):
        raise ValueError(f"the points {points!r:.60} are not pairs of x and y")
    if kind != "circle":
        return bounds(chain.from_iterable(points))
    center, rim = ([number(value) for value in point] for point in points)
    return ellipse_bounds(center[0], center[1], math.dist(center, rim), math.dist(center, rim), 0)


def _embedded_image(path: Path) -> bytes:
    try:
        return base64.b64decode(_load(path)["imagedata"])
    except (KeyError, TypeError, ValueError) as error:
        raise FileError(f"{path}: imageData is damaged. Put the image beside the file.") from error


def _via(path: Path, images: list[dict[str, Any]]) -> Labels:
    entries = []
    for image in images:
        regions = image["regions"].values() if isinstance(image["regions"], dict) else image["regions"]
        marks = (via_marks(one["shape_attributes"], one.get("region_attributes") or {}) for one in regions)
        entries.append(Entry(path, (_text(image["filename"]),), list(chain.from_iterable(marks))))
    return Labels("VIA", entries)


def _via_box(shape: dict[str, Any]) -> Box:
    kind = _text(shape["name"]).lower()
    if kind not in ("rect", "polygon", "polyline", "ellipse", "circle", "point"):
        raise ValueError(f"{kind!r:.40} is not one of VIA's shapes")
    if kind == "rect":
        return corner_and_size(shape["x"], shape["y"], shape["width"], shape["height"])
    if kind in ("polygon", "polyline"):
        return bounds(chain.from_iterable(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))
    radii = (shape["rx"], shape["ry"]) if kind == "ellipse" else (shape["r"] if kind == "circle" else 0,) * 2
    return ellipse_bounds(shape["cx"], shape["cy"], radii[0], radii[1], number(shape.get("theta", 0)))


def _via_label(attributes: dict[str, Any]) -> str:
    """Users name VIA's attributes freely. Take the one that sounds like a class, or else all."""
    keys = [key for key in _VIA_CLASS_KEYS if key in attributes][:1] or sorted(attributes)
    words: list[str] = []
    for value in (attributes[key] for key in keys):
        words += [box for box in value if is_set(value[box])] if isinstance(value, dict) else [_text(value)]
    return "/".join(filter(None, words))
