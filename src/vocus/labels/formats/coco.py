"""COCO: reading label files and results, and writing results and data sets.

A label file lists images, categories and annotations. A results file is one array of scored boxes.
Both give a box as x, y, width and height.
"""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path, PurePath, PureWindowsPath
from typing import Annotated, Any

from msgspec import Meta, Struct, ValidationError, convert, to_builtins

from vocus.attentive.conversions import to_coco
from vocus.core.files import PathLike
from vocus.core.regions import Regions
from vocus.errors import FileError, file_access
from vocus.io.results import Format, Result
from vocus.labels.parsing import first_keys, frame_number, is_set, name_of, read_label_bytes, stated_size
from vocus.labels.records import Annotation, Corners, LabelSet, Mark, NotLabelsError, from_results
from vocus.labels.shapes import bounds, corner_and_size, turned_bounds
from vocus.labels.writer import MODEL_LABELLED, Writer

_Side = Annotated[int, Meta(gt=0, lt=2**31)]


class CocoImage(Struct, omit_defaults=True):
    """An entry of "images", as vocus writes it."""

    id: int
    file_name: str
    width: _Side
    height: _Side


class CocoObject(Struct):
    """An entry of "annotations", as vocus writes it."""

    id: int
    image_id: int
    category_id: int
    bbox: Corners
    area: float
    iscrowd: int


class CocoCategory(Struct):
    """An entry of "categories"."""

    id: int
    name: str


def as_bbox(box: Corners) -> Corners:
    """From corners to COCO's x, y, width and height. `corner_and_size` leads back."""
    return box[0], box[1], box[2] - box[0], box[3] - box[1]


def coco_object(number: int, image: int, category: int, box: Corners, crowd: bool = False) -> CocoObject:
    """The annotation of a box that is given by its corners."""
    bbox = as_bbox(box)
    return CocoObject(number, image, category, bbox, bbox[2] * bbox[3], int(crowd))


def matches(content: Any) -> bool:
    """Whether parsed JSON is a COCO label file or COCO results."""
    if isinstance(content, dict):
        is_other_task = {"caption", "segments_info"} & first_keys(content.get("annotations"))  # or panoptic
        return (
            "images" in content and bool({"annotations", "categories"} & content.keys()) and not is_other_task
        )
    return {"image_id", "bbox"} <= first_keys(content)


def read(path: Path, content: Any) -> LabelSet:
    """Read a label file, or results that name their images."""
    if isinstance(content, list):
        return _read_results(path, content)
    categories = _by_id(content.get("categories") or [], "categories")
    classes = {key: name_of(category["name"]) for key, category in categories.items()}
    images = _by_id(content["images"], "images")
    marks: dict[str, list[Mark]] = {key: [] for key in images}
    for item in content["annotations"] or []:
        key, category = name_of(item["image_id"]), name_of(item.get("category_id"))
        if key not in images:
            raise ValueError(f"an annotation has the image_id {key}, which no image has")
        if classes and category and category not in classes:
            raise ValueError(f"an annotation has the category_id {category}, which no category has")
        marks[key].append(_mark(classes.get(category, category), item))
    # Version 1 of the teaching page's file covered what was not yet answered with crowds.
    from_page = content.get("format") == "vocus-boxes" and content.get("version") != 1
    annotations = [
        Annotation(
            path,
            (name_of(image.get("file_name") or image.get("coco_url") or image["file_name"]),),
            marks[key],
            stated_size(image.get("width"), image.get("height")),
            has_sizes=True,
            rejected=[corner_and_size(*bbox) for bbox in image.get("rejected", ())] if from_page else (),
            partial=from_page and not image.get("complete"),
        )
        for key, image in images.items()
    ]
    return LabelSet(annotations, list(classes.values()))


def _read_results(path: Path, items: list[dict[str, Any]]) -> LabelSet:
    if "file_name" not in items[0]:
        raise NotLabelsError(
            f"{path}: these COCO results give each image only a number. Add its file_name to each entry."
        )
    marks = defaultdict(list)
    for item in items:
        label = name_of(item.get("label", item.get("category_id")))
        marks[name_of(item["file_name"]), frame_number(item.get("frame", 0))].append(_mark(label, item))
    return LabelSet([from_results(path, *key, found) for key, found in marks.items()], are_results=True)


def _by_id(items: list[dict[str, Any]], kind: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for item in items:
        if found.setdefault(name_of(item["id"]), item) != item:
            raise ValueError(f"two {kind} have the id {item['id']}")
    return found


def _mark(label: str, item: dict[str, Any]) -> Mark:
    outline, attributes = item.get("segmentation"), item.get("attributes")
    from_cvat = attributes if isinstance(attributes, dict) else {}
    if not item.get("bbox") and outline and isinstance(outline, list):
        box = bounds(chain.from_iterable(outline))
    elif isinstance(item["bbox"], list) and len(item["bbox"]) == 4:
        # CVAT writes a turned rectangle as it was before the turn.
        box = turned_bounds(corner_and_size(*item["bbox"]), None if outline else from_cvat.get("rotation"))
    else:
        raise ValueError(f"the bbox {item['bbox']!r:.60} is not the four numbers x, y, width and height")
    # CVAT sets iscrowd on every mask, where it only says that the outline is run-length encoded.
    is_cvat_mask = outline and "occluded" in from_cvat
    crowd = from_cvat.get("is_crowd") if is_cvat_mask else item.get("iscrowd")
    return Mark(label, box, is_set(crowd) or is_set(item.get("ignore")))


class CocoWriter(Writer):
    """Writes images/ and annotations.json. That file grows under another name until it is closed."""

    image_folder, index = "images", "annotations.json"

    def __init__(self, folder: Path, labels: Sequence[str]) -> None:
        super().__init__(folder, labels)
        self._images: list[CocoImage] = []
        self._objects = 0
        self._draft = folder / ".vocus-annotations.tmp"

    def add(self, file: str, size: tuple[int, int], regions: Regions, ignored: Regions) -> None:
        if not self._images:
            head = {"info": {"description": MODEL_LABELLED}, "licenses": []}
            self._append(json.dumps(head)[:-1] + ',\n"annotations": [')
        image, text = CocoImage(len(self._images) + 1, file, *size), ""
        both = Regions.concatenate([regions, ignored])
        rows = zip(both.xyxy.tolist(), both.label.tolist(), both.score.tolist(), strict=True)
        for number, (box, label, score) in enumerate(rows, self._objects + 1):
            is_crowd = number > self._objects + len(regions)
            entry = to_builtins(coco_object(number, image.id, self.labels.index(label) + 1, box, is_crowd))
            entry |= {"bbox": [round(value, 2) for value in entry["bbox"]], "area": round(entry["area"], 2)}
            entry |= {"segmentation": [], "score": round(score, 4)}
            text += (",\n" if number > 1 else "\n") + json.dumps(entry)
        self._append(text)
        self._images.append(image)
        self._objects += len(both)

    def close(self) -> None:
        images = ",\n".join(json.dumps(to_builtins(image)) for image in self._images)
        categories = json.dumps(to_builtins([CocoCategory(*pair) for pair in enumerate(self.labels, 1)]))
        self._append(f'\n],\n"images": [\n{images}\n],\n"categories": {categories}}}\n')
        os.replace(self._draft, self.folder / self.index)

    def _append(self, text: str) -> None:
        with file_access(self.folder / self.index, "write it"), open(self._draft, "ab") as draft:
            draft.write(text.encode())


class CocoResults(Format):
    """Results as the array that pycocotools scores. Each entry also names its file, frame and label.

    Images are numbered from 1 in the order of the results, and categories in the order of `labels`.
    With `ids_from`, both have the ids of that label file, so that they can be scored against it.
    """

    header, footer = "[", "\n]\n"

    def __init__(self, labels: Sequence[str], ids_from: PathLike | None = None) -> None:
        names = list(dict.fromkeys(labels))
        self._ids = None if ids_from is None else _Ids(Path(ids_from))
        self._categories = self._ids.categories(names) if self._ids else dict(zip(names, count(1)))

    def text(self, result: Result, number: int, first: bool) -> str:
        entries = to_coco(result.regions, self._ids.image(result) if self._ids else number, self._categories)
        text = "".join(
            ",\n" + json.dumps({**entry, "file_name": result.source, "frame": result.frame, "label": label})
            for entry, label in zip(entries, result.regions.label.tolist(), strict=True)
        )
        return text[1:] if first else text


class _ListedImage(Struct):
    id: int | str
    file_name: str


class _Lists(Struct):
    images: list[_ListedImage]
    categories: list[CocoCategory]


class _Ids:
    """The ids that a label file gives its images and categories."""

    def __init__(self, path: Path) -> None:
        try:
            lists = convert(json.loads(read_label_bytes(path)), _Lists)
        except (ValueError, RecursionError, ValidationError) as error:
            raise FileError(f"{path}: cannot take ids from it ({error}). Give a COCO label file.") from error
        self._path, self._categories = path, {category.name: category.id for category in lists.categories}
        self._by_name: dict[str, list[int | str]] = defaultdict(list)
        self._by_path: dict[tuple[str, ...], list[int | str]] = defaultdict(list)
        for image in lists.images:
            written = PureWindowsPath(image.file_name)
            self._by_name[written.name].append(image.id)
            self._by_path[written.parts[bool(written.anchor) :]].append(image.id)

    def categories(self, labels: list[str]) -> dict[str, int]:
        """Each label's id. Labels that the file lacks get ids of their own, which scoring passes over."""
        if len(self._categories) == len(labels) == 1:
            return dict(zip(labels, self._categories.values(), strict=True))
        if self._categories.keys().isdisjoint(labels):
            raise FileError(f"{self._path}: it has no category named {' or '.join(map(repr, labels[:5]))}.")
        return dict(zip(labels, count(max(self._categories.values()) + 1))) | self._categories

    def image(self, result: Result) -> int | str:
        """The id of the image with this file name or, among namesakes, with the longest fitting path."""
        parts = PurePath(os.path.abspath(result.source)).parts
        ids = self._by_name.get(parts[-1], [])
        if len(ids) > 1:
            ids = next(filter(None, (self._by_path.get(parts[start:]) for start in range(len(parts)))), [])
        if len(ids) != 1 or result.frame:
            raise FileError(
                f"{self._path}: it has no single entry for {result.source}. "
                "Search only the images that it lists."
            )
        return ids[0]
