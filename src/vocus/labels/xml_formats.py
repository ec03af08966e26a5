"""Pascal VOC and CVAT files. Tags and attributes are compared in lower case."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, fromstring

from vocus.errors import FileError
from vocus.labels.records import (
    Box,
    Entry,
    Labels,
    Mark,
    NotLabelsError,
    around,
    bounds,
    corner_and_size,
    ellipse_bounds,
    is_set,
    number,
    paired_names,
    read_label_bytes,
    stated_size,
)

_CVAT_SHAPES = ("box", "polygon", "polyline", "points", "ellipse", "mask")


def read_xml(path: Path) -> Labels:
    """Read whichever of the two formats the file has."""
    try:
        root = fromstring(read_label_bytes(path).lstrip(b" \t\r\n"))
    except (ParseError, LookupError) as error:
        raise FileError(
            f"{path}: this is not valid XML ({error}). Correct it there, and save it as UTF-8."
        ) from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.lower(): value for key, value in element.attrib.items()}
    if root.tag == "annotation":
        return _voc(path, root)
    if root.tag == "annotations" and any(child.tag in ("meta", "image", "track") for child in root):
        return _cvat(path, root)
    raise NotLabelsError(f"{path}: this XML is not Pascal VOC or CVAT. Export the labels as one of these.")


def _text(element: Element, tag: str) -> str:
    return element.findtext(tag, "").strip()


def _required(element: Element, tag: str) -> str:
    if not _text(element, tag):
        raise KeyError(tag)
    return _text(element, tag)


def _voc(path: Path, root: Element) -> Labels:
    marks = [
        Mark(_text(item, "name"), box, is_set(_text(item, "difficult")))
        for item in root.iter("object")
        if not is_set(_text(item, "deleted"))
        for box in _voc_boxes(item)
    ]
    names = paired_names(path, _text(root, "filename"))
    size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
    return Labels("Pascal VOC", [Entry(path, names, marks, size)])


def _voc_boxes(item: Element) -> list[Box]:
    boxes: list[Box] = []
    for box in item.findall("bndbox"):  # not deeper: a person's parts have boxes too
        left, top, right, bottom = (number(_required(box, tag)) for tag in ("xmin", "ymin", "xmax", "ymax"))
        boxes.append((left, top, right, bottom))
    points = item.findall("polygon/pt")  # as the LabelMe web site writes
    if not boxes and not points:
        raise KeyError("bndbox")
    return boxes or [bounds(_required(point, axis) for point in points for axis in "xy")]


def _cvat(path: Path, root: Element) -> Labels:
    entries = [
        Entry(
            path,
            (image.attrib["name"].strip(),),
            [_cvat_mark(shape, shape.attrib["label"]) for shape in image if shape.tag in _CVAT_SHAPES],
            stated_size(image.get("width"), image.get("height")),
        )
        for image in root.findall("image")
    ]
    frames: dict[str, Entry] = {}
    for track in root.findall("track"):
        for shape in track:
            if shape.tag in _CVAT_SHAPES and not is_set(shape.get("outside")):
                name = f"frame_{int(shape.attrib['frame']):06d}"
                entry = frames.setdefault(name, Entry(path, (name,)))
                entry.marks.append(_cvat_mark(shape, track.attrib["label"]))
    classes = [_text(label, "name") for label in root.iterfind("meta/*/labels/label")]
    return Labels("CVAT", [*entries, *frames.values()], classes)


def _cvat_mark(shape: Element, label: str) -> Mark:
    flags = (
        item.text for item in shape if item.get("name", "").lower() in ("difficult", "is_crowd", "iscrowd")
    )
    return Mark(label.strip(), _cvat_box(shape.tag, shape.attrib), any(map(is_set, flags)))


def _cvat_box(kind: str, values: dict[str, str]) -> Box:
    angle = math.radians(number(values.get("rotation", 0)))
    if kind == "ellipse":
        return ellipse_bounds(values["cx"], values["cy"], values["rx"], values["ry"], angle)
    if kind == "mask":
        return corner_and_size(values["left"], values["top"], values["width"], values["height"])
    if kind != "box":
        points = [point.split(",") for point in values["points"].split(";")]
        if any(len(point) != 2 for point in points):
            raise ValueError(f"the points {values['points']!r:.40} are not pairs such as 1.5,2.5;3,4")
        return bounds(value for point in points for value in point)
    left, top, right, bottom = (number(values[key]) for key in ("xtl", "ytl", "xbr", "ybr"))
    x, y, cos, sin = (right - left) / 2, (bottom - top) / 2, abs(math.cos(angle)), abs(math.sin(angle))
    return around(left + x, top + y, x * cos + y * sin, x * sin + y * cos)
