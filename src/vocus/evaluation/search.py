"""How well a search finds labelled objects: hit numbers, detection rate and average precision."""

import math
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vocus.core import metrics
from vocus.core.boxes import iou
from vocus.core.checks import whole_number
from vocus.core.examples import Example, as_examples
from vocus.core.progress import Progress, silent
from vocus.core.scene import as_scene
from vocus.draw import draw_plot
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Mask, Pixels
from vocus.kernels.threads import parallel_map
from vocus.top_down.model import Target
from vocus.top_down.search import Size, search


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The outcome of `evaluate`. Printing it gives a summary.

    `names`, `hit_numbers` and `boxed` have one entry per image that holds the object. A hit number
    is the rank of the first focus whose peak lies in a box, or 0 if none of the `foci` does.
    `precision`, `recall` and `thresholds` trace one curve over all images, empty ones included.
    """

    foci: int
    names: tuple[str, ...]
    hit_numbers: Array
    boxed: Mask  # whether the first focus's box overlaps a labelled one by IoU 0.5 or more
    empty_images: int
    objects: int
    precision: Array
    recall: Array
    thresholds: Array
    seconds: float  # the median search, without reading the image

    @property
    def average_hit_number(self) -> float:
        """The mean over the images in which the object was found, or NaN if there are none."""
        hits = self.hit_numbers[self.hit_numbers > 0]
        return float(hits.mean()) if len(hits) else math.nan

    @property
    def average_precision(self) -> float:
        """The area under the precision-recall curve. Only the first peak in a box is right."""
        return metrics.average_precision(self.precision, self.recall)

    def detection_rate(self, within: int | None = None) -> float:
        """The share of images with a hit among the first `within` foci; by default among all."""
        within = self.foci if within is None else within
        if not 1 <= within <= self.foci:
            raise InputError(f"within must be from 1 to the {self.foci} foci evaluated, not {within}.")
        return float(np.mean((self.hit_numbers > 0) & (self.hit_numbers <= within)))

    def at_score(self, min_score: float) -> tuple[float, float]:
        """Precision and recall of the foci that reach `min_score`. Precision is NaN without any."""
        last = np.count_nonzero(self.thresholds >= min_score) - 1
        return (float(self.precision[last]), float(self.recall[last])) if last >= 0 else (math.nan, 0.0)

    def worst(self, count: int = 5) -> list[tuple[str, int]]:
        """Names and hit numbers of images that the first focus missed, outright misses (0) first."""
        late = [pair for pair in zip(self.names, self.hit_numbers.tolist(), strict=True) if pair[1] != 1]
        return sorted(late, key=lambda pair: -(pair[1] or math.inf))[:count]

    def plot(self) -> Pixels:
        """The precision-recall curve as an RGB picture."""
        return draw_plot(
            {"": (self.recall, self.precision)},
            title=f"Average precision {self.average_precision:.2f}",
            x_label="recall: share of objects found",
            y_label="precision: share of foci that are right",
            x_range=(0, 1),
            y_range=(0, 1),
        )

    def as_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON, with `None` for what was not found."""
        average = self.average_hit_number
        return {
            "images": len(self.names) + self.empty_images,
            "empty_images": self.empty_images,
            "objects": self.objects,
            "foci": self.foci,
            "detection_rate": self.detection_rate(),
            "detection_rate_within": {str(n): self.detection_rate(n) for n in self._milestones()},
            "average_hit_number": None if math.isnan(average) else average,
            "boxed": float(self.boxed.mean()),
            "average_precision": self.average_precision,
            "seconds_per_image": self.seconds,
            "worst": [name for name, _ in self.worst()],
            "hit_numbers": [
                {"source": name, "hit_number": hit or None}
                for name, hit in zip(self.names, self.hit_numbers.tolist(), strict=True)
            ],
        }

    def __str__(self) -> str:
        average = self.average_hit_number
        rows = {
            "Images with the object": f"{len(self.names)}",
            "Images without": f"{self.empty_images}",
            **{
                f"Found within {n} foci"
                if n > 1
                else "Found at the first focus": f"{self.detection_rate(n):.0%}"
                for n in self._milestones()
            },
            "Average hit number": "-" if math.isnan(average) else f"{average:.2f}",
            "First box fits (IoU 0.5)": f"{self.boxed.mean():.0%}",
            "Average precision": f"{self.average_precision:.2f}",
            "Median search time": f"{1000 * self.seconds:.1f} ms",
        }
        return "\n".join(f"{name:<26}{value:>9}" for name, value in rows.items())

    __repr__ = __str__

    def _milestones(self) -> list[int]:
        return [*(n for n in (1, 3, 5, 10) if n < self.foci), self.foci]


class _Trial(NamedTuple):
    hit_number: int
    boxed: bool
    scores: Array
    verdicts: metrics.Verdicts
    seconds: float


def evaluate(
    examples: Iterable[Example],
    target: Target | None = None,
    *,
    foci: int = 10,
    top_down: float = 1.0,
    min_score: float | None = None,
    size: Size = None,
    progress: Progress = silent,
) -> Evaluation:
    """Search each example as `search` would, and compare the foci with its boxes.

    Without a target it measures bottom-up attention. Peaks in ignore boxes count neither way.
    """
    given, foci = as_examples(examples), whole_number("foci", foci, 1)
    if not any(len(example.boxes) for example in given):
        raise InputError("no example has a box, so there is nothing to find. Give labelled images.")
    done, lock = iter(range(1, len(given) + 1)), threading.Lock()

    def run(example: Example) -> _Trial:
        scene = as_scene(example.image)
        boxes = example.boxes_within(scene.shape)
        start = time.perf_counter()
        found = search(scene, target, foci=foci, top_down=top_down, min_score=min_score, size=size)
        seconds = time.perf_counter() - start
        with lock:
            progress("searching", next(done), len(given))
        verdicts = metrics.judge_peaks(found.peak, boxes, example.ignore)
        first = found.xyxy[verdicts != metrics.IGNORED][:1]
        boxed = bool((iou(first, boxes) >= 0.5).any())
        return _Trial(
            metrics.hit_number(found.peak, boxes, example.ignore), boxed, found.score, verdicts, seconds
        )

    return _summarized(given, parallel_map(run, given), foci)


def _summarized(examples: list[Example], trials: list[_Trial], foci: int) -> Evaluation:
    holding = [index for index, example in enumerate(examples) if len(example.boxes)]
    objects = sum(len(example.boxes) for example in examples)
    scores = np.concatenate([trial.scores for trial in trials])
    verdicts = np.concatenate([trial.verdicts for trial in trials])
    return Evaluation(
        int(foci),
        tuple(examples[index].name or f"example {index}" for index in holding),
        np.array([trials[index].hit_number for index in holding]),
        np.array([trials[index].boxed for index in holding]),
        len(examples) - len(holding),
        objects,
        *metrics.precision_recall(scores, verdicts, objects),
        seconds=float(np.median([trial.seconds for trial in trials])),
    )
