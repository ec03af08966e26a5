"""The files and the picture of `vocus demo`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vocus.core.examples import Example
from vocus.core.files import write_atomically
from vocus.core.regions import Regions
from vocus.draw import draw_heat, draw_regions, draw_sheet
from vocus.io.images import write_image
from vocus.kernels.arrays import Array, Pixels
from vocus.top_down.model import Target
from vocus.top_down.search import explain, search


def save_examples(examples: Sequence[Example], folder: Path) -> Path:
    """Write the images to `folder` and their boxes to a COCO file beside it, whose path is returned."""
    names = [f"{folder.name}/{number:02}.jpg" for number in range(1, len(examples) + 1)]
    for name, example in zip(names, examples, strict=True):
        write_image(folder.parent / name, example.image)
    boxes = [(number, box) for number, example in enumerate(examples, 1) for box in example.boxes.tolist()]
    coco = {
        "images": [
            {"id": number, "file_name": name, "height": one.image.shape[0], "width": one.image.shape[1]}
            for number, (name, one) in enumerate(zip(names, examples, strict=True), 1)
        ],
        "categories": [{"id": 1, "name": examples[0].label}],
        "annotations": [
            {"id": number, "image_id": image, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            | {"area": (x2 - x1) * (y2 - y1), "iscrowd": 0}
            for number, (image, (x1, y1, x2, y2)) in enumerate(boxes, 1)
        ],
    }
    write_atomically(folder.with_suffix(".json"), json.dumps(coco, indent=1).encode())
    return folder.with_suffix(".json")


def overview(taught: Example, image: Any, target: Target) -> Pixels:
    """Four panels: an example, and a new image without the target, with its map, and with its focus."""
    found = explain(image, target, foci=1)
    panels: dict[str, Array] = {
        f"1. Taught: a box around the {target.label} in a few photos": draw_regions(
            taught.image, Regions(taught.boxes, label=target.label), scores=False
        ),
        "2. A new photo. Untaught, attention goes to what stands out": draw_regions(
            image, search(image, foci=5), scores=False
        ),
        f"3. Taught, it goes to what looks like the {target.label}": draw_heat(image, found.saliency),
        "4. The first focus": draw_regions(image, found.foci),
    }
    return draw_sheet(panels, columns=2, width=640)
