"""How well a search finds labelled objects, by two kinds of measure.

The papers ask how soon attention reaches an object: the hit number is the rank of the first focus whose
peak lies in a labelled box. Detectors are asked for every object's box: AP50, precision, recall and F1.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vocus.core import metrics
from vocus.core.boxes import iou
from vocus.core.examples import Example, as_examples
from vocus.core.metrics import DetectionScores, Verdicts
from vocus.core.progress import Progress, silent
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.core.text import one_line
from vocus.draw import draw_plot
from vocus.errors import InputError, whole_number
from vocus.evaluation.classes import by_class, class_names, judge_regions, overall, score_classes
from vocus.evaluation.mistakes import Mistake, draw_mistakes, mistakes_in, worst_first
from vocus.finding.finder import Finder, MinScore
from vocus.kernels.arrays import Array, Mask, Pixels
from vocus.kernels.threads import parallel_map
from vocus.top_down.model import Target
from vocus.top_down.options import SearchOptions, Size
from vocus.top_down.search import search

_USUAL_FOCI = 10
_RANKED = 100  # detections of each class in an image that AP50 takes at least, as COCO does


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The outcome of `evaluate`. Printing it gives a summary.

    `names`, `hit_numbers` and `boxed` have one entry per image that holds the object. A hit number
    is the rank of the first focus whose peak lies in a box, or 0 if none of the `foci` does.
    `precision`, `recall` and `thresholds` trace one curve over all images, empty ones included.

    For a target that fits boxes, `classes` has each label's figures as a detector, and `mistakes` its
    worst ones. Precision, recall and F1 are those at `min_score`.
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
    min_score: float | None
    classes: Mapping[str, DetectionScores]
    mistakes: tuple[Mistake, ...]

    @property
    def detection(self) -> DetectionScores | None:
        """The figures of all classes together, with the mean of their AP50. None without `classes`."""
        return overall(self.classes.values()) if self.classes else None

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

    def draw_mistakes(self, count: int = 16) -> Pixels:
        """A sheet of the worst mistakes: false detections in red, and missed objects in yellow."""
        if not self.classes:
            raise InputError("only a target that fits boxes has a sheet of mistakes. See `worst()`.")
        return draw_mistakes(self.mistakes, whole_number("count", count, 1, 400))

    def as_dict(self) -> dict[str, Any]:
        """The figures as plain values for JSON, with `None` for what was not found."""
        average = self.average_hit_number
        return {
            "images": len(self.names) + self.empty_images,
            "empty_images": self.empty_images,
            "objects": self.objects,
            "min_score": self.min_score,
            "detection": self.detection and _as_dict(self.detection),
            "classes": {label: _as_dict(scores) for label, scores in self.classes.items()},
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
            "Average precision by peak": f"{self.average_precision:.2f}",
            "Median search time": f"{1000 * self.seconds:.1f} ms",
        }
        text = "\n".join(f"{name:<26}{value:>9}" for name, value in rows.items())
        return f"{self._detection_table()}\n\n{text}" if self.classes else text

    __repr__ = __str__

    def _detection_table(self) -> str:
        rows = [(one_line(label), scores) for label, scores in self.classes.items()]
        rows += [("All", overall(self.classes.values()))] * (len(rows) > 1)
        width = max(len("Class"), *(len(label) for label, _ in rows))
        header = ("Objects", "Detections", "AP50", "Precision", "Recall", "F1")
        lines = [f"{'Class':<{width}}" + "".join(f"{name:>11}" for name in header)]
        for label, one in rows:
            shares = (
                "-" if math.isnan(x) else f"{x:.2f}" for x in (one.ap50, one.precision, one.recall, one.f1)
            )
            lines.append(
                f"{label:<{width}}" + "".join(f"{x:>11}" for x in (one.objects, one.detections, *shares))
            )
        threshold = "" if self.min_score is None else f" Detections score {self.min_score:.3g} or more."
        return "\n".join([*lines, f"A box is right from an IoU of 0.5.{threshold}"])

    def _milestones(self) -> list[int]:
        return [*(n for n in (1, 3, 5, 10) if n < self.foci), self.foci]


def _as_dict(scores: DetectionScores) -> dict[str, Any]:
    values = scores._asdict() | {name: getattr(scores, name) for name in ("precision", "recall", "f1")}
    return {name: None if math.isnan(value) else value for name, value in values.items()}


class _ImageOutcome(NamedTuple):
    """What one image gave."""

    example: Example  # with the boxes of the target's classes
    scores: Array  # of the foci
    peaks: Verdicts
    boxed: bool
    seconds: float
    ranked: tuple[Regions, Verdicts] | None = None  # the detections for AP50
    kept: tuple[Regions, Verdicts] | None = None  # those that reach the threshold
    mistakes: tuple[Mistake, ...] = ()


def evaluate(
    examples: Iterable[Example],
    target: Target | None = None,
    *,
    foci: int | None = None,
    top_down: float = 1.0,
    min_score: MinScore = None,
    size: Size = None,
    progress: Progress = silent,
) -> Evaluation:
    """Search each example as `search` would, and compare what it finds with the example's boxes.

    The options are those of a `Finder`: `foci` is by default 10, or with `min_score` all that reach it.
    With `min_score`, every figure is of those foci. Without it, AP50 takes weak detections too, and
    precision, recall and F1 are at the target's own threshold. Without a target it measures bottom-up
    attention. What lies in an ignore box counts neither way.
    """
    given = as_examples(examples)
    if not any(len(example.boxes) for example in given):
        raise InputError("no example has a box, so there is nothing to find. Give labelled images.")
    if not (target is None or isinstance(target, Target)):
        raise InputError(
            f"target must be one Target, not a {type(target).__name__}. Evaluate each by itself."
        )
    count = (_USUAL_FOCI if min_score is None else None) if foci is None else whole_number("foci", foci, 1)
    finder = Finder(target, foci=count, top_down=top_down, min_score=min_score, size=size)
    names = class_names(given, target.labels) if target else None
    done, lock = iter(range(1, len(given) + 1)), threading.Lock()

    def run(example: Example) -> _ImageOutcome:
        trial = _try(example, names, finder)
        with lock:
            progress("searching", next(done), len(given))
        return trial

    return _summarized(parallel_map(run, given), target, finder.searches[0])


def _try(example: Example, names: Mapping[str, str] | None, finder: Finder) -> _ImageOutcome:
    (target,), (options,) = finder.targets, finder.searches
    scene, ignore = finder.scene(example.image), example.ignore
    labels = ["" if names is None else names.get(name) for name in example.regions.label.tolist()]
    counts = np.array([label is not None for label in labels], bool)
    truth = Regions(example.boxes_within(scene.shape), label=[label or "" for label in labels])[counts]
    example = Example(example.source, truth, ignore=ignore, name=example.name)
    foci, seconds, ranked, kept = _search(scene, target, options, len(truth))
    peaks = by_class(foci, truth, lambda own, boxes: metrics.judge_peaks(own.peak, boxes, ignore))
    first = foci[peaks != metrics.IGNORED][:1]
    boxed = bool(((iou(first.xyxy, truth.xyxy) >= 0.5) & (first.label[:, None] == truth.label)).any())
    trial = _ImageOutcome(example, foci.score, peaks.astype(np.int8), boxed, seconds)
    if target is None or not target.fits_boxes:
        return trial
    verdicts = judge_regions(ranked, truth, ignore)
    # The best detections are matched first, so weaker ones change nothing for them.
    is_head = np.array_equal(kept.xyxy, ranked.xyxy[: len(kept)])
    of_kept = verdicts[: len(kept)] if is_head else judge_regions(kept, truth, ignore)
    return trial._replace(
        ranked=(ranked, verdicts), kept=(kept, of_kept), mistakes=tuple(mistakes_in(example, kept, of_kept))
    )


def _search(
    scene: Scene, target: Target | None, options: SearchOptions, objects: int
) -> tuple[Regions, float, Regions, Regions]:
    """The foci, their seconds, enough detections to trace the curve, and all that reach the threshold."""

    def timed(view: Scene, **changes: Any) -> tuple[Regions, float]:
        start = time.perf_counter()
        return search(view, target, **vars(options) | changes), time.perf_counter() - start

    if target is None or not target.fits_boxes or options.min_score is not None:
        foci, seconds = timed(scene)
        return foci, seconds, foci, foci
    most = max(_RANKED * len(target.labels), 2 * objects)
    ranked, seconds = timed(scene, foci=most)
    kept = ranked if target.min_score is None else ranked[ranked.score >= target.min_score]
    # Only in a crowd, or in a blend, does a search for fewer foci take another course.
    if len(kept) < options.count <= most and options.top_down == 1:
        return ranked[: options.count], seconds, ranked, kept
    if target.min_score is not None and (len(kept) == most or options.top_down < 1):
        kept = timed(scene, foci=None, min_score=target.min_score)[0]
    return *timed(scene.with_options()), ranked, kept  # timed with nothing computed yet


def _summarized(trials: list[_ImageOutcome], target: Target | None, options: SearchOptions) -> Evaluation:
    holding = {index: trial for index, trial in enumerate(trials) if len(trial.example.boxes)}
    objects = Counter(label for trial in trials for label in trial.example.regions.label.tolist())
    scores = np.concatenate([trial.scores for trial in trials])
    peaks = np.concatenate([trial.peaks for trial in trials])
    classes, min_score = {}, options.min_score
    if target is not None and target.fits_boxes:
        counts = {label: objects[label] for label in target.labels}
        ranked = score_classes(filter(None, (trial.ranked for trial in trials)), counts)
        kept = score_classes(filter(None, (trial.kept for trial in trials)), counts)
        classes = {label: kept[label]._replace(ap50=ranked[label].ap50) for label in counts}
        min_score = target.min_score if min_score is None else min_score
    return Evaluation(
        options.foci or max(_USUAL_FOCI, *(len(trial.scores) for trial in trials)),
        tuple(trial.example.name or f"example {index}" for index, trial in holding.items()),
        np.array([metrics.first_right(trial.peaks) for trial in holding.values()]),
        np.array([trial.boxed for trial in holding.values()]),
        len(trials) - len(holding),
        objects.total(),
        *metrics.precision_recall(scores, peaks, objects.total()),
        seconds=float(np.median([trial.seconds for trial in trials])),
        min_score=min_score,
        classes=classes,
        mistakes=tuple(worst_first([mistake for trial in trials for mistake in trial.mistakes])),
    )
