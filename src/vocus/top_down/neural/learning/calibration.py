"""The threshold, the quality to expect and advice, from searches of photos that were left out.

Each photo is judged by a crop head that did not learn from it. The proposals did, and the examples are
often more alike than later photos will be, so the quality is a hopeful estimate.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vocus.core.metrics import IGNORED, RIGHT, WRONG, DetectionScores, Verdicts, judge_boxes, score_detections
from vocus.kernels.arrays import Array, Boxes
from vocus.top_down.neural.objects import Objects
from vocus.top_down.training import ExpectedQuality

_THRESHOLDS = np.linspace(0.05, 1.5, 146)
_TOLERANCE = 0.05  # of F1: thresholds about this near the best one have a say
_SHARES = (0.3, 0.2, 0.3)  # of the best threshold for left-out photos, a typical object's score and clutter's
_MARGIN, _TINY_MARGIN = 0.08, 0.12  # on top of those
_ONE_PHOTO_MARGIN, _ONE_PHOTO_LEAST = 0.16, 0.38  # over those scores, and in any case
_DRAWN_THRESHOLD = 1.15  # a drawing looks the same each time, and then scores 1.3 or more
_WELL_BELOW = 0.7  # later objects often score only this share of what the examples do
_SURE = 0.2  # the share of the way from the threshold to a typical score, at which a search may stop early
_GOOD = 0.8  # precision or recall
_ONE_PHOTO = "One image cannot show how the object varies, so the threshold is an estimate. Add a few more."


class Trial(NamedTuple):
    """The scores of what was found in one photo, whether each was right, and how many objects it has."""

    name: str
    scores: Array
    verdicts: Verdicts
    objects: int

    @classmethod
    def of(cls, name: str, found: Objects, boxes: Boxes, classes: Array, unknown: Boxes) -> Trial:
        """Judge what was found, best first, against a photo's boxes."""
        verdicts = np.zeros(len(found.boxes), np.int8)
        for number in np.unique(found.classes):
            own = found.classes == number
            verdicts[own] = judge_boxes(found.boxes[own], boxes[classes == number], unknown)
        return cls(name, found.scores, verdicts, len(boxes))

    def at(self, min_score: float) -> DetectionScores:
        """Its figures at a threshold."""
        return score_detections(self.scores, self.verdicts, self.objects, min_score)


class Calibration(NamedTuple):
    """The threshold, a score that is clearly above it, and what to tell the user."""

    min_score: float
    sure: float
    quality: ExpectedQuality | None
    advice: tuple[str, ...]


def calibrate(trials: Sequence[Trial], tiny: bool, drawn: bool) -> Calibration:
    """A threshold from what suits the left-out photos, and from what their objects and clutter score.

    The last trial is that of generated clutter, which stands for the photos of other things that will be
    searched. `tiny` objects are more often mistaken, and `drawn` ones are graphics.
    """
    clutter = float(np.append(trials[-1].scores, (0, 0, 0))[:3].mean())
    if sum(trial.objects > 0 for trial in trials) < 2:
        min_score = (
            _DRAWN_THRESHOLD if drawn else round(max(clutter + _ONE_PHOTO_MARGIN, _ONE_PHOTO_LEAST), 2)
        )
        return Calibration(min_score, max(min_score, 1.0), None, () if drawn else (_ONE_PHOTO,))
    pooled = _pooled(trials)
    typical = float(np.median(np.append(pooled.scores[pooled.verdicts == RIGHT], 1)))
    blend = np.dot(_SHARES, (_best_threshold(pooled), typical, clutter)) + (_TINY_MARGIN if tiny else _MARGIN)
    min_score = round(max(float(blend), _above_mistakes(pooled)), 2)
    own = _pooled(trials[:-1]).at(min_score)
    quality = ExpectedQuality(*np.nan_to_num([own.ap50, own.precision, own.recall, own.f1]).round(2).tolist())
    sure = round(min_score + _SURE * max(typical - min_score, 0), 2)
    return Calibration(min_score, sure, quality, _advice(trials[:-1], quality, min_score))


def _pooled(trials: Sequence[Trial]) -> Trial:
    _, scores, verdicts, objects = zip(*trials, strict=True)
    return Trial("", np.concatenate(scores), np.concatenate(verdicts), sum(objects))


def _best_threshold(trial: Trial) -> float:
    """The middle of the thresholds with about the best F1, since the very best is a matter of luck."""
    passing = (trial.scores >= _THRESHOLDS[:, None]) & (trial.verdicts != IGNORED)
    f1 = 2 * (passing & (trial.verdicts == RIGHT)).sum(1) / (passing.sum(1) + trial.objects)
    return float(np.average(_THRESHOLDS, weights=np.exp(f1 / _TOLERANCE)))


def _above_mistakes(trial: Trial) -> float:
    """A threshold above all that was wrongly found, as far as that stays well below most of the objects."""
    right = trial.scores[trial.verdicts == RIGHT]
    most = np.quantile(np.pad(right, (0, trial.objects - len(right))), 0.2, method="higher")
    return float(min(trial.scores[trial.verdicts == WRONG].max(initial=0) + 0.02, _WELL_BELOW * most))


def _advice(trials: Sequence[Trial], quality: ExpectedQuality, min_score: float) -> tuple[str, ...]:
    if min(quality.precision, quality.recall) >= _GOOD:
        return ()
    figures = [(trial.name, trial.at(min_score)) for trial in trials]
    if quality.recall <= quality.precision or not quality.precision:
        name, _ = max(figures, key=lambda one: one[1].objects - one[1].right)
        return (f"The objects vary more than the examples show. More images like {name} would help most.",)
    name, _ = max(figures, key=lambda one: one[1].detections - one[1].right)
    return (
        f"Other things are taken for the object, most often in {name}. Check that all objects there have "
        "a tight box. Images of such places, even without the object, would help most.",
    )
