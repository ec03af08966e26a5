"""Pascal VOC: one XML file for each image, with a box for each object."""

from pathlib import Path
from xml.etree.ElementTree import Element

from vocus.labels.parsing import is_set, number, stated_size
from vocus.labels.records import Annotation, Corners, LabelSet, Mark, paired_names, unknown_format
from vocus.labels.shapes import bounds, turned_bounds


def matches(root: Element) -> bool:
    """Whether parsed XML is Pascal VOC. Other formats borrow the root's name."""
    return root.tag == "annotation" and any(child.tag in ("filename", "size", "object") for child in root)


def read(path: Path, root: Element) -> LabelSet:
    """Read one image's file."""
    objects = [item for item in root.iter("object") if not is_set(_text(item, "deleted"))]
    found = [_boxes(item) for item in objects]
    if objects and not any(found):
        raise unknown_format(path, "this XML, whose objects have no bndbox,")
    marks = [
        Mark(_text(item, "name"), box, is_set(_text(item, "difficult")))
        for item, boxes in zip(objects, found, strict=True)
        for box in boxes
    ]
    only_masks = not objects and is_set(_text(root, "segmented"))  # CVAT keeps those in separate pictures
    annotation = Annotation(
        path,
        paired_names(path, _text(root, "filename")),
        marks,
        stated_size(_text(root, "size/width"), _text(root, "size/height")),
        unread="mask" if only_masks else "" if all(found) else "object without bndbox",
    )
    return LabelSet([annotation], is_part=True)


def _boxes(item: Element) -> list[Corners]:
    attributes = {_text(one, "name"): _text(one, "value") for one in item.iterfind("attributes/attribute")}
    boxes = []
    for box in item.findall("bndbox"):  # not deeper: a person's parts have boxes too
        left, top, right, bottom = (number(_required(box, tag)) for tag in ("xmin", "ymin", "xmax", "ymax"))
        boxes.append(turned_bounds((left, top, right, bottom), attributes.get("rotation")))  # CVAT's
    if not boxes and (points := item.findall("polygon/pt")):  # as the LabelMe web site writes
        return [bounds(_required(point, axis) for point in points for axis in "xy")]
    return boxes


def _text(element: Element, tag: str) -> str:
    return element.findtext(tag, "").strip()


def _required(element: Element, tag: str) -> str:
    if not _text(element, tag):
        raise KeyError(tag)
    return _text(element, tag)
