"""Judging regions class by class, and a detector's figures for each class and for all."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from vocus.core.examples import Example
from vocus.core.metrics import DetectionScores, Verdicts, judge_boxes, score_detections
from vocus.core.regions import Regions
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes


def class_names(examples: Sequence[Example], labels: Sequence[str]) -> dict[str, str]:
    """Which of a target's `labels` each label of the examples stands for. Others are background.

    If no example has the label of a target with one class, all boxes are its objects. A label that
    differs only in letter case is the same.
    """
    present = sorted({name for example in examples for name in example.regions.label.tolist()})
    known = {label.casefold(): label for label in labels}
    names = {name: name if name in labels else known.get(name.casefold(), "") for name in present}
    if len(labels) == 1:
        names |= dict.fromkeys([""] if any(names.values()) else present, labels[0])
    if not any(names.values()):
        raise InputError(
            f"the examples show {', '.join(map(repr, present[:10]))}, but the target finds "
            f"{', '.join(map(repr, labels[:10]))}. Give the boxes the target's labels."
        )
    return {name: label for name, label in names.items() if label}


def by_class(found: Regions, truth: Regions, judge: Callable[[Regions, Boxes], Array]) -> Array:
    """One value for each found region, from `judge` on each class's regions and labelled boxes."""
    values = np.zeros(len(found), np.int64)
    for label in set(found.label.tolist()):
        own = found.label == label
        values[own] = judge(found[own], truth.xyxy[truth.label == label])
    return values


def judge_regions(found: Regions, truth: Regions, ignore: Boxes) -> Verdicts:
    """`judge_boxes` for detections of several classes, given best first."""
    return by_class(found, truth, lambda own, boxes: judge_boxes(own.xyxy, boxes, ignore)).astype(np.int8)


def score_classes(
    images: Iterable[tuple[Regions, Verdicts]], objects: Mapping[str, int]
) -> dict[str, DetectionScores]:
    """Each class's figures, from every image's detections and their verdicts."""
    found, judged = zip(*images, strict=True)
    pooled, verdicts = Regions.concatenate(found), np.concatenate(judged)
    return {
        label: score_detections(pooled.score[pooled.label == label], verdicts[pooled.label == label], count)
        for label, count in objects.items()
    }


def overall(classes: Iterable[DetectionScores]) -> DetectionScores:
    """The counts of all classes together, and the mean AP50 of those that have objects."""
    objects, detections, right, ap50 = zip(*classes, strict=True)
    known = [value for value in ap50 if not math.isnan(value)]
    return DetectionScores(sum(objects), sum(detections), sum(right), sum(known) / (len(known) or math.nan))
