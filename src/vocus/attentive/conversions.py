"""Regions to and from the result types of other tools."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vocus.core.regions import Regions
from vocus.errors import InputError, MissingExtraError


def to_supervision(regions: Regions, categories: Mapping[str, int] | None = None) -> Any:
    """Convert to `supervision.Detections`, with the labels under `data["class_name"]`.

    `categories` gives each label's `class_id`. Without it, a label that is a whole number is its
    own id, and other labels are numbered from 0 in alphabetical order: give it to keep the ids
    equal across images.
    """
    try:
        import supervision
    except ImportError as error:
        raise MissingExtraError("to_supervision needs supervision: pip install supervision") from error
    names = sorted(set(regions.label.tolist()))
    if categories is None:
        numbers = all(name.isdecimal() for name in names)
        categories = {name: int(name) if numbers else index for index, name in enumerate(names)}
    return supervision.Detections(
        xyxy=regions.xyxy.copy(),
        confidence=regions.score.copy(),
        class_id=np.array(_ids(regions, categories), int),
        data={"class_name": regions.label.copy()},
    )


def from_supervision(detections: Any) -> Regions:
    """Convert `supervision.Detections`. Labels are the class names, or else the class ids."""
    labels = detections.data.get("class_name", detections.class_id)
    score = 1.0 if detections.confidence is None else detections.confidence
    return Regions(detections.xyxy, score=score, label="" if labels is None else labels)


def to_coco(
    regions: Regions, image_id: int | str, categories: Mapping[str, int] | None = None
) -> list[dict[str, Any]]:
    """Convert to entries of a COCO results file, whose boxes are x, y, width and height.

    `categories` gives each label's `category_id`. It may be left out for one kind of object, whose
    id is then 1.
    """
    if categories is None:
        categories = dict.fromkeys(regions.label.tolist(), 1)
        if len(categories) > 1:
            raise InputError(f"the labels {sorted(categories)} need ids: give categories={{label: id}}.")
    rows = zip(regions.xyxy.tolist(), regions.score.tolist(), _ids(regions, categories), strict=True)
    return [
        {"image_id": image_id, "category_id": category, "bbox": [x1, y1, x2 - x1, y2 - y1], "score": score}
        for (x1, y1, x2, y2), score, category in rows
    ]


def _ids(regions: Regions, categories: Mapping[str, int]) -> list[int]:
    try:
        return [int(categories[label]) for label in regions.label.tolist()]
    except KeyError as error:
        raise InputError(f"categories has no id for the label {error}. Add one.") from error
