"""Checks what a user's function returned for a batch of crops, and converts it to scores or `Regions`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vocus.attentive.conversions import from_supervision
from vocus.core.regions import Regions
from vocus.errors import ClassifierError, InputError
from vocus.kernels.arrays import Array

_MOST_AS_FRACTION = 1.5
_EXPECTED = "Return one score per crop, or per crop its boxes as rows of x1 y1 x2 y2 [score [class]]."


def read_answers(answers: Any, count: int) -> Array | list[Regions]:
    """Return the scores of `count` crops as an array, or the detections in each as a list."""
    try:
        entries = [_plain(entry) for entry in _plain(answers)]
    except TypeError as error:
        raise ClassifierError(f"it returned {type(answers).__name__}. {_EXPECTED}") from error
    if len(entries) != count:
        raise ClassifierError(f"it returned {len(entries)} answers for {count} crops. {_EXPECTED}")
    try:
        if all(_is_score(entry) for entry in entries):
            return _finite(np.array([np.ravel(entry)[0] for entry in entries], float))
        return [checked(found) for found in _in_pixels([_detections(entry) for entry in entries])]
    except (InputError, TypeError, ValueError) as error:
        raise ClassifierError(f"it returned malformed boxes: {error} {_EXPECTED}") from error


def checked(found: Any) -> Regions:
    """Return a classifier's result if it is well formed."""
    if not isinstance(found, Regions):
        raise ClassifierError(f"it returned {type(found).__name__}. Return vocus.Regions.")
    turned = (found.xyxy[:, 2:] < found.xyxy[:, :2]).any(1)
    if turned.any():
        box = found.xyxy[turned][0].round(2).tolist()
        raise ClassifierError(f"it returned the box {box}. Give corners x1 y1 x2 y2, not x y width height.")
    _finite(found.score)
    return found


def _in_pixels(answers: list[Regions]) -> list[Regions]:
    corners = np.vstack([found.xyxy for found in answers])
    if (corners % 1).any() and np.abs(corners).max() < _MOST_AS_FRACTION:
        raise ClassifierError(
            f"it returned {corners[0].round(2).tolist()}, which looks like fractions or class "
            "probabilities. Give boxes in the crop's pixels, or one class's score for each crop."
        )
    return answers


def _finite(scores: Array) -> Array:
    if not np.isfinite(scores).all():
        raise ClassifierError("it returned a score that is NaN or infinite.")
    return scores


def _plain(value: Any) -> Any:
    """Bring a PyTorch tensor, on any device, to lists."""
    return value.tolist() if hasattr(value, "detach") else value


def _is_score(entry: Any) -> bool:
    if isinstance(entry, list | tuple | np.ndarray) and np.shape(entry) in ((), (1,)):
        entry = np.ravel(entry)[0]
    return isinstance(entry, int | float | np.number | np.bool_)


def _detections(entry: Any) -> Regions:
    if isinstance(entry, Regions):
        return entry
    if hasattr(entry, "class_id"):
        return from_supervision(entry)
    if isinstance(entry, Mapping):  # as torchvision and transformers give them
        if "boxes" not in entry:
            raise ValueError(f"a dictionary needs the key 'boxes', but has {list(entry)}.")
        score, label = _plain(entry.get("scores", 1.0)), _plain(entry.get("labels", ""))
        return Regions(_plain(entry["boxes"]), score=score, label=label)
    return _rows(np.atleast_2d(np.asarray(() if entry is None else entry, float)))


def _rows(rows: Array) -> Regions:
    if not rows.size:
        return Regions()
    if rows.ndim != 2 or not 4 <= rows.shape[1] <= 6:
        raise ValueError(f"one crop's answer has shape {rows.shape}.")
    score = rows[:, 4] if rows.shape[1] > 4 else 1.0
    label = [f"{number:g}" for number in rows[:, 5]] if rows.shape[1] > 5 else ""
    return Regions(rows[:, :4], score=score, label=label)
