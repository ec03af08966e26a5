"""Pascal VOC: one XML file for each image, with a box for each object."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from vocus.core.files import write_atomically
from vocus.core.regions import Regions
from vocus.core.text import one_line
from vocus.labels.parsing import is_set, number, stated_size
from vocus.labels.records import Annotation, Corners, LabelSet, Mark, paired_names, unknown_format
from vocus.labels.shapes import bounds, turned_bounds
from vocus.labels.writer import MODEL_LABELLED, Writer

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def matches(root: Element) -> bool:
    """Whether parsed XML is Pascal VOC. Other formats borrow the root's name."""
    return root.tag == "annotation" and any(child.tag in ("filename", "size", "object") for child in root)


def read(path: Path, root: Element) -> LabelSet:
    """Read one image's file."""
    objects = [item for item in root.iter("object") if not is_set(_text(item, "deleted"))]
    # The format counts pixels from 1, as VocWriter does. Most tools count from 0, so their boxes stay.
    first = int(_text(root, "source/annotation") == MODEL_LABELLED)
    found = [_boxes(item, first) for item in objects]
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


class VocWriter(Writer):
    """Writes JPEGImages/, Annotations/ and the list of images. A box is its first and last pixels, from 1."""

    image_folder, index = "JPEGImages", "ImageSets/Main/trainval.txt"

    def __init__(self, folder: Path, labels: Sequence[str]) -> None:
        super().__init__(folder, labels)
        self._stems: list[str] = []

    def add(self, file: str, size: tuple[int, int], regions: Regions, ignored: Regions) -> None:
        root = _filled(Element("annotation"), folder=self.image_folder, filename=file)
        _filled(SubElement(root, "source"), annotation=MODEL_LABELLED)
        _filled(SubElement(root, "size"), width=size[0], height=size[1], depth=3)
        both = Regions.concatenate([regions, ignored])
        corners = np.floor(np.add(both.xyxy, [1.5, 1.5, 0.5, 0.5])).astype(int)
        for row, (label, box) in enumerate(zip(both.label.tolist(), corners, strict=True)):
            difficult = int(row >= len(regions))
            item = _filled(SubElement(root, "object"), name=one_line(label), truncated=0, difficult=difficult)
            _filled(SubElement(item, "bndbox"), **dict(zip(_CORNERS, box, strict=True)))
        indent(root)
        self._stems.append(Path(file).stem)
        write_atomically(
            self.folder / "Annotations" / f"{self._stems[-1]}.xml", tostring(root, "utf-8") + b"\n"
        )

    def close(self) -> None:
        write_atomically(self.folder / self.index, "".join(f"{stem}\n" for stem in self._stems).encode())


def _filled(element: Element, **children: object) -> Element:
    for tag, value in children.items():
        SubElement(element, tag).text = str(value)
    return element


def _boxes(item: Element, first: int) -> list[Corners]:
    attributes = {_text(one, "name"): _text(one, "value") for one in item.iterfind("attributes/attribute")}
    boxes, turn = [], attributes.get("rotation")  # CVAT writes a turned box as it was before the turn
    for box in item.findall("bndbox"):  # not deeper: a person's parts have boxes too
        left, top, right, bottom = (number(_required(box, tag)) for tag in _CORNERS)
        boxes.append(turned_bounds((left - first, top - first, right, bottom), turn))
    if not boxes and (points := item.findall("polygon/pt")):  # as the LabelMe web site writes
        stated = re.search(r"\brotation=([^,\s]+)", _text(item, "attributes"))  # CVAT's, in that format
        outline = bounds(_required(point, axis) for point in points for axis in "xy")
        return [turned_bounds(outline, stated and stated[1])]
    return boxes


def _text(element: Element, tag: str) -> str:
    return element.findtext(tag, "").strip()


def _required(element: Element, tag: str) -> str:
    if not _text(element, tag):
        raise KeyError(tag)
    return _text(element, tag)
