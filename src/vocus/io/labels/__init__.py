"""Label files to Examples."""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path

from vocus.errors import FileError
from vocus.examples import Example
from vocus.files import PathLike, read_bytes
from vocus.io.images import read_image


def read_examples(path: PathLike, *, label: str | None = None) -> list[Example]:
    """Read a COCO file as one lazy Example per image."""
    coco = json.loads(read_bytes(path, limit=2**30, kind="label file"))
    classes = {entry["name"]: entry["id"] for entry in coco["categories"]}
    if label is None and len(classes) == 1:
        (label,) = classes
    if label not in classes:
        raise FileError(f"{path}: choose a label from {', '.join(classes)}.")
    boxes: dict[tuple[int, bool], list[list[float]]] = defaultdict(list)
    for entry in coco["annotations"]:
        if entry["category_id"] == classes[label]:
            x, y, width, height = entry["bbox"]
            boxes[entry["image_id"], bool(entry.get("iscrowd"))].append([x, y, x + width, y + height])
    return [
        Example(
            partial(read_image, Path(path).absolute().parent / image["file_name"]),
            boxes[image["id"], False],
            ignore=boxes[image["id"], True],
            name=image["file_name"],
            label=str(label),
        )
        for image in coco["images"]
    ]
