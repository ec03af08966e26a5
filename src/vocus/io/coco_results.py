"""Results as the COCO array that pycocotools and its relatives score."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import PurePath, PureWindowsPath

import msgspec

from vocus.attentive.conversions import to_coco
from vocus.core.files import PathLike, read_bytes
from vocus.errors import FileError
from vocus.io.results import Format, Result
from vocus.labels.records import MAX_LABEL_BYTES


class _Image(msgspec.Struct):
    id: int | str
    file_name: str


class _Category(msgspec.Struct):
    id: int
    name: str


class _Ids(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]


class Coco(Format):
    """Entries that also name their file, frame and label.

    Images are numbered from 1 in the order of the results, and categories in the order of `labels`.
    """

    header, footer = "[", "\n]\n"

    def __init__(self, labels: Sequence[str]) -> None:
        self.categories = {label: number for number, label in enumerate(dict.fromkeys(labels), 1)}

    def image_id(self, result: Result, number: int) -> int | str:
        """The id of a result's image."""
        return number

    def text(self, result: Result, number: int, first: bool) -> str:
        entries = to_coco(result.regions, self.image_id(result, number), self.categories)
        text = "".join(
            ",\n" + json.dumps({**entry, "file_name": result.source, "frame": result.frame, "label": label})
            for entry, label in zip(entries, result.regions.label.tolist(), strict=True)
        )
        return text[1:] if first else text


class CocoWithIds(Coco):
    """Entries with the image and category ids of a COCO label file, to be scored against it.

    Labels that the file lacks get ids of their own, which scoring passes over.
    """

    def __init__(self, labels: Sequence[str], path: PathLike) -> None:
        try:
            ids = msgspec.convert(json.loads(read_bytes(path, limit=MAX_LABEL_BYTES, kind="COCO file")), _Ids)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise FileError(f"{path}: cannot take ids from it ({error}). Give a COCO label file.") from error
        self._path = path
        self._images: dict[str, list[_Image]] = defaultdict(list)
        for image in ids.images:
            self._images[PureWindowsPath(image.file_name).name].append(image)
        self.categories = {category.name: category.id for category in ids.categories}
        if len(self.categories) == 1 and len(set(labels)) == 1:
            self.categories = {labels[0]: ids.categories[0].id}
        elif self.categories.keys().isdisjoint(labels):
            raise FileError(f"{path}: it has no category named {' or '.join(map(repr, labels[:5]))}.")
        unused = count(max(category.id for category in ids.categories) + 1)
        self.categories = dict(zip(labels, unused, strict=False)) | self.categories

    def image_id(self, result: Result, number: int) -> int | str:
        parts = PurePath(os.path.abspath(result.source)).parts
        matches = self._images.get(parts[-1], [])
        if len(matches) > 1:  # the folders tell them apart
            listed = ((image, PureWindowsPath(image.file_name).parts) for image in matches)
            matches = [image for image, tail in listed if parts[-len(tail) :] == tail]
        if len(matches) != 1 or result.frame:
            raise FileError(
                f"{self._path}: it has no single entry for {result.source}. "
                "Search only the images that it lists."
            )
        return matches[0].id
