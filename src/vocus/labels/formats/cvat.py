"""CVAT's own XML: the shapes of each image, or tracks whose frames were exported as images."""

import math
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

from vocus.labels.parsing import frame_number, is_set, number, stated_size
from vocus.labels.records import Annotation, Corners, LabelSet, Mark
from vocus.labels.shapes import bounds, corner_and_size, ellipse_bounds, turned_bounds

_SHAPES = ("box", "polygon", "polyline", "points", "ellipse", "mask", "cuboid", "skeleton")
_CROWD_FLAGS = ("difficult", "is_crowd", "iscrowd")


def matches(root: Element) -> bool:
    """Whether parsed XML is CVAT's."""
    return root.tag == "annotations" and any(child.tag in ("meta", "image", "track") for child in root)


def read(path: Path, root: Element) -> LabelSet:
    """Read the images or the tracks."""
    annotations = [
        _annotation(path, image.attrib["name"].strip(), list(image), image) for image in root.findall("image")
    ]
    frames = defaultdict(list)
    for track in root.findall("track"):
        for shape in track:
            if "frame" in shape.attrib and not is_set(shape.get("outside")):
                shape.set("label", track.attrib["label"])
                frames[frame_number(shape.attrib["frame"])].append(shape)
    annotations += (_annotation(path, f"frame_{frame:06d}", shapes, root) for frame, shapes in frames.items())
    labels = (label for label in root.iterfind("meta/*/labels/label") if not label.findtext("parent"))
    return LabelSet(annotations, [label.findtext("name", "").strip() for label in labels])


def _annotation(path: Path, name: str, shapes: list[Element], image: Element) -> Annotation:
    marks = [
        Mark(shape.attrib["label"].strip(), box, _is_crowd(shape))
        for shape in shapes
        if shape.tag in _SHAPES and (box := _box(shape))
    ]
    unread = next((shape.tag for shape in shapes if shape.tag not in (*_SHAPES, "tag")), "")
    return Annotation(
        path, (name,), marks, stated_size(image.get("width"), image.get("height")), unread=unread
    )


def _is_crowd(shape: Element) -> bool:
    return any(is_set(item.text) for item in shape if item.get("name", "").lower() in _CROWD_FLAGS)


def _box(shape: Element) -> Corners | None:
    values, degrees = shape.attrib, number(shape.get("rotation", 0))
    if shape.tag == "box":
        left, top, right, bottom = (number(values[key]) for key in ("xtl", "ytl", "xbr", "ybr"))
        return turned_bounds((left, top, right, bottom), degrees)
    if shape.tag == "ellipse":
        return ellipse_bounds(values["cx"], values["cy"], values["rx"], values["ry"], math.radians(degrees))
    if shape.tag == "mask":
        return corner_and_size(values["left"], values["top"], values["width"], values["height"])
    if shape.tag == "cuboid":
        corners = [corner + face for face in "12" for corner in ("tl", "bl", "tr", "br")]
        return bounds(values[axis + corner] for corner in corners for axis in "xy")
    parts = shape.findall("points") if shape.tag == "skeleton" else [shape]
    texts = [part.attrib["points"] for part in parts if not is_set(part.get("outside"))]
    points = [point.split(",") for text in texts for point in text.split(";")]
    if any(len(point) != 2 for point in points):
        raise ValueError(f"the points {';'.join(texts)!r:.40} are not pairs such as 1.5,2.5;3,4")
    return bounds(value for point in points for value in point) if points else None
