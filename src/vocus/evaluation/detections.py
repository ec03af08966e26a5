"""A classifier's detections, misses and false detections, with attention and on the whole image."""

import time
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from vocus.attentive.detect import Pair, as_pairs, detect
from vocus.core.boxes import centers, contains, sides
from vocus.core.classifier import can_scan
from vocus.core.examples import Example, as_examples
from vocus.core.metrics import RIGHT, WRONG, fits_any, judge_boxes, match_boxes
from vocus.core.progress import Progress, silent
from vocus.core.regions import Regions
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Mask
from vocus.top_down.model import Target


class DetectionCounts(msgspec.Struct, frozen=True):
    """Counts over images, and the seconds that finding took in all, without decoding."""

    detections: int = 0
    misses: int = 0
    false_detections: int = 0
    seconds: float = 0.0

    def __add__(self, other: "DetectionCounts") -> "DetectionCounts":
        pairs = zip(msgspec.structs.astuple(self), msgspec.structs.astuple(other), strict=True)
        return DetectionCounts(*(mine + theirs for mine, theirs in pairs))


class Comparison(msgspec.Struct, frozen=True):
    """`kept` is the share of the objects found exhaustively that are also found with attention.

    `exhaustive` is None if it was not run, and `kept` also if it found nothing.
    """

    images: int
    exhaustive: DetectionCounts | None
    attentive: DetectionCounts
    kept: float | None


def evaluate_detections(
    examples: Iterable[Example],
    classifier: Any,
    target: Target | None = None,
    *,
    min_iou: float = 0.5,
    min_size: float | tuple[float, float] | None = None,
    exhaustive: bool = True,
    progress: Progress = silent,
    **options: Any,
) -> Comparison:
    """Run `detect` with these `options` on labelled examples, and the same classifier everywhere.

    A detection is right if it overlaps a box not yet found by `min_iou`. Boxes narrower or lower
    than `min_size` pixels count neither way, like ignore boxes. A verifier has no exhaustive run.
    """
    examples = as_examples(examples)
    if not examples:
        raise InputError("there are no examples to evaluate on. Give labelled images.")
    if not 0 < min_iou <= 1:
        raise InputError(f"min_iou must lie above 0 and at most at 1, not {min_iou}.")
    pairs = as_pairs(classifier, target)
    runs = [options]
    if exhaustive and all(can_scan(one) for one, _ in pairs):
        runs.append({"exhaustive": True, "tile": options.get("tile")})
    tallies, both = [DetectionCounts()] * len(runs), 0
    for index, example in enumerate(examples):
        progress("evaluating", index, len(examples))
        image, name = example.image, example.name or f"example {index + 1}"
        if index == 0:
            _warm_up(image, pairs, name, options)
        reached = []
        for place, run in enumerate(runs):
            scene = _unused(image)
            start = time.perf_counter()
            found = detect(scene, pairs, name=name, **run)
            seconds = time.perf_counter() - start
            counts, objects = tally(found, example, min_iou=min_iou, min_size=min_size)
            tallies[place] += counts + DetectionCounts(seconds=seconds)
            reached.append(objects)
        both += int((reached[0] & reached[-1]).sum())
    progress("evaluating", len(examples), len(examples))
    everywhere = tallies[1] if len(runs) > 1 else None
    kept = both / everywhere.detections if everywhere and everywhere.detections else None
    return Comparison(len(examples), everywhere, tallies[0], kept)


def tally(
    found: Regions, example: Example, *, min_iou: float = 0.5, min_size: Any = None
) -> tuple[DetectionCounts, Mask]:
    """Count one image's detections, and tell which of the boxes that count were found."""
    counted = (sides(example.boxes) >= (min_size or 0)).all(1)
    boxes, small = example.boxes[counted], example.boxes[~counted]
    detections = found.best_first().xyxy
    verdicts = judge_boxes(detections, boxes, example.ignore, min_iou)
    right, wrong = detections[verdicts == RIGHT], detections[verdicts == WRONG]
    reached = np.isin(np.arange(len(boxes)), match_boxes(right, boxes, min_iou))
    # A window on a small box is larger than the box, so its center decides.
    false = ~fits_any(wrong, small, lambda some, others: contains(others, centers(some)))
    return DetectionCounts(len(right), len(boxes) - len(right), int(np.sum(false))), reached


def _warm_up(image: Any, pairs: list[Pair], name: str, options: dict[str, Any]) -> None:
    """Keep compiling and loading out of the times, with one short run."""
    short: dict[str, Any] = {**options, "tiles" if options.get("tile") else "foci": 1, "budget": None}
    detect(_unused(image), pairs, name=name, **short)


def _unused(image: Any) -> Scene:
    """The image as a scene that holds no work from an earlier run."""
    return as_scene(image).with_options()
