"""Attentive classification (section 5 of the paper): attention proposes, classifiers decide."""

import os
import time
from typing import Any

from vocus.attentive.adapter import CropClassifier
from vocus.attentive.findings import Findings
from vocus.attentive.loading import load_classifier
from vocus.attentive.options import DetectOptions
from vocus.attentive.places import PlaceList
from vocus.attentive.runs import ClassifierRun, examine_all, seen_and_left
from vocus.core.classifier import Classifier
from vocus.core.regions import Regions
from vocus.core.scene import as_scene
from vocus.errors import InputError
from vocus.top_down.model import Target

Pair = tuple[Classifier, Target | None]


def detect(
    image: Any,
    classifier: Any,
    target: Target | None = None,
    *,
    name: str = "the image",
    **options: Any,
) -> Findings:
    """Run classifiers where attention points, and return their detections, best first.

    Parameters
    ----------
    image
        An RGB array, a `Scene` or a `Scan`.
    classifier
        A `Cascade` or any other `Classifier`, a function over batches of crops (see
        `CropClassifier`), or a file or model name for `load_classifier`. Or a list of these, or of
        (classifier, target) pairs.
    target
        What attention looks for. Without one, regions come in order of bottom-up saliency. A
        detection without a label takes the target's, or with several classes the nearest focus's.
    foci
        How many foci to examine for each target: 5 by default, 30 with a `budget`, and with a
        `min_score` all above it.
    budget
        Seconds, including attention but not the loading of a classifier. No classifier call starts
        later; the result's `unexamined` lists what was left.
    tile, tiles
        Examine `tiles` squares of `tile` pixels, placed to hold the most attention. By default
        they add up to a quarter of the image.
    recheck
        With `tile`: where a convincing focus gave no detection, look again in a smaller tile
        centered on it. A network's answer often depends on the framing.
    exhaustive
        Use no attention: examine the whole image, or with `tile` every tile.
    top_down, min_score, size
        As for `search`.
    name
        What errors call the image.
    """
    checked = DetectOptions(**options)
    pairs = as_pairs(classifier, target, checked.top_down)
    deadline = None if checked.budget is None else time.perf_counter() + checked.budget
    scene = as_scene(image)
    places = {id(sought): PlaceList(checked, scene, sought) for _, sought in pairs}
    runs = [ClassifierRun(one, places[id(sought)], name) for one, sought in pairs]
    examine_all(runs, deadline)
    rechecks = [run.again() for run in runs if checked.recheck and run.done == len(run.places.so_far())]
    examine_all(rechecks, deadline)
    found = Regions.concatenate(run.found() for run in runs).best_first()
    return Findings(found, *seen_and_left(runs + rechecks))


def as_pairs(classifier: Any, target: Target | None = None, top_down: float = 1.0) -> list[Pair]:
    """Bring whatever `detect` accepts to a list of (classifier, target)."""
    several = isinstance(classifier, list | tuple) and not _is_pair(classifier)
    entries = list(classifier) if several else [classifier]
    if not entries:
        raise InputError("classifier is an empty list. Give at least one.")
    return [_pair(*(entry if _is_pair(entry) else (entry, target)), top_down=top_down) for entry in entries]


def _is_pair(entry: Any) -> bool:
    return isinstance(entry, list | tuple) and len(entry) == 2 and isinstance(entry[1], Target | None)


def _pair(given: Any, target: Any, *, top_down: float) -> Pair:
    if not isinstance(target, Target | None):
        raise InputError(
            f"target must be one Target, not {type(target).__name__}. "
            "For several, give a list of (classifier, target) pairs."
        )
    classifier = load_classifier(given) if isinstance(given, str | os.PathLike) else given
    if hasattr(classifier, "paired_with"):
        pair: Pair = classifier.paired_with(target, top_down)
        return pair
    if hasattr(classifier, "classify"):
        return classifier, target
    if callable(classifier):
        return CropClassifier(classifier), target
    raise InputError(
        f"{type(given).__name__} is not a classifier. Give a Cascade, an object with classify(scene, "
        "regions), a function over crops, a file or a model name; in a pair, the classifier comes first."
    )
