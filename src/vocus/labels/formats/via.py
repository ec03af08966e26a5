"""The VGG Image Annotator, versions 1 and 2: its project file and JSON export, and its CSV's shapes."""

from itertools import chain
from pathlib import Path
from typing import Any

from vocus.labels.parsing import first_keys, is_set, name_of, number
from vocus.labels.records import Annotation, Corners, LabelSet, Mark
from vocus.labels.shapes import bounds, corner_and_size, ellipse_bounds

_CLASS_KEYS = ("class", "label", "name", "names", "category", "type", "object", "objects")


def matches(content: Any) -> bool:
    """Whether parsed JSON is VIA's."""
    return {"filename", "regions"} <= first_keys(_items(content))


def read(path: Path, content: Any) -> LabelSet:
    """Read a project or its export."""
    annotations = []
    for image in _items(content):
        regions = _items(image["regions"])
        found = (marks(one["shape_attributes"], one.get("region_attributes") or {}) for one in regions)
        annotations.append(Annotation(path, (name_of(image["filename"]),), list(chain.from_iterable(found))))
    return LabelSet(annotations)


def marks(shape: dict[str, Any], attributes: dict[str, Any]) -> list[Mark]:
    """A region, or nothing for the empty one that stands for an image without any."""
    return [Mark(_label(attributes), _box(shape))] if shape else []


def _items(content: Any) -> Any:
    """Images and regions are lists in some versions, and objects in others."""
    return list(content.get("_via_img_metadata", content).values()) if isinstance(content, dict) else content


def _box(shape: dict[str, Any]) -> Corners:
    kind = name_of(shape["name"]).lower()
    if kind not in ("rect", "polygon", "polyline", "ellipse", "circle", "point"):
        raise ValueError(f"{kind!r:.40} is not one of VIA's shapes")
    if kind == "rect":
        return corner_and_size(shape["x"], shape["y"], shape["width"], shape["height"])
    if kind in ("polygon", "polyline"):
        return bounds(chain.from_iterable(zip(shape["all_points_x"], shape["all_points_y"], strict=True)))
    radii = (shape["rx"], shape["ry"]) if kind == "ellipse" else (shape["r"] if kind == "circle" else 0,) * 2
    return ellipse_bounds(shape["cx"], shape["cy"], radii[0], radii[1], number(shape.get("theta", 0)))


def _label(attributes: dict[str, Any]) -> str:
    """Users name VIA's attributes freely. Take the one that sounds like a class, or else all."""
    keys = [key for key in _CLASS_KEYS if key in attributes][:1] or sorted(attributes)
    words: list[str] = []
    for value in (attributes[key] for key in keys):
        words += [box for box in value if is_set(value[box])] if isinstance(value, dict) else [name_of(value)]
    return "/".join(filter(None, words))
