"""Attentive classification (section 5 of the paper): attention proposes, classifiers decide."""

import os
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vocus.attention.scene import as_scene
from vocus.attentive.adapter import CropClassifier
from vocus.attentive.answers import checked
from vocus.attentive.findings import Findings
from vocus.attentive.loading import load_classifier
from vocus.attentive.merging import UNCUT, Look, merge_looks
from vocus.attentive.places import Plan, Search
from vocus.attentive.protocol import Classifier, name_of, scan, without_size
from vocus.attentive.verifier import Verifier
from vocus.errors import ClassifierError, InputError, MissingExtraError
from vocus.regions import Regions
from vocus.target.model import Target

Pair = tuple[Classifier, Target | None]


def detect(
    image: Any,
    classifier: Any,
    target: Target | None = None,
    *,
    foci: int | None = None,
    budget: float | None = None,
    tile: int | None = None,
    tiles: int | None = None,
    exhaustive: bool = False,
    top_down: float = 1.0,
    min_score: float | None = None,
    size: tuple[float, float] | None = None,
    name: str = "the image",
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
        What attention looks for. Without one, regions come in order of bottom-up saliency.
    foci
        How many foci to examine for each target: 5 by default, 30 with a `budget`, and with a
        `min_score` all above it.
    budget
        Seconds, including attention but not the loading of a classifier. No classifier call starts
        later; the result's `unexamined` lists what was left.
    tile, tiles
        Examine `tiles` squares of `tile` pixels, placed to hold the most attention. By default
        they add up to a quarter of the image.
    exhaustive
        Use no attention: examine the whole image, or with `tile` every tile.
    top_down, min_score, size
        As for `search`.
    name
        What errors call the image.
    """
    plan = Plan(foci, budget, tile, tiles, exhaustive, top_down, min_score, size)
    pairs = as_pairs(classifier, target, top_down)
    start = time.perf_counter()
    scene = as_scene(image)
    searches = {id(sought): Search(plan, scene, sought) for _, sought in pairs}
    jobs = [_Job(one, searches[id(sought)], name) for one, sought in pairs]
    if budget is None:
        for job in jobs:
            job.examine(len(job.search.run()))
    else:
        _examine_until(start + budget, jobs)
    return Findings(Regions.concatenate(job.found() for job in jobs).best_first(), *_seen_and_left(jobs))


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
    if isinstance(classifier, Verifier):
        return classifier.paired_with(target, top_down)
    if hasattr(classifier, "classify"):
        return classifier, target
    if callable(classifier):
        return CropClassifier(classifier), target
    raise InputError(
        f"{type(given).__name__} is not a classifier. Give a Cascade, an object with classify(scene, "
        "regions), a function over crops, a file or a model name; in a pair, the classifier comes first."
    )


@dataclass
class _Job:
    """One classifier's way through its places."""

    classifier: Classifier
    search: Search  # shared by the jobs of one target
    image_name: str
    done: int = 0
    seconds: float = 0.0
    looks: list[Look] = field(default_factory=list)

    def examine(self, count: int) -> None:
        """Give the next places to the classifier, in one call."""
        places = self.search.run()[self.done : self.done + count]
        if len(places):
            start = time.perf_counter()
            windows = places.xyxy if self.search.plan.scans_areas else UNCUT
            self.looks.append((self._call(places), windows))
            self.seconds += time.perf_counter() - start
            self.done += len(places)

    def found(self) -> Regions:
        """The detections of all calls. Those without a label take the target's."""
        looks, target = self.looks, self.search.target
        found = looks[0][0] if len(looks) == 1 else merge_looks(looks, self.search.scene.shape)
        if target is not None and (found.label == "").any():
            return found.with_label(np.where(found.label == "", target.label, found.label))
        return found

    def _call(self, places: Regions) -> Regions:
        scene, target = self.search.scene, self.search.target
        try:
            if self.search.plan.scans_areas:
                return checked(scan(self.classifier, scene, places.xyxy))
            # A box that is not fitted may cover only a part of the object, and must limit no scale.
            foci = places if target is not None and target.fits_boxes else without_size(places)
            return checked(self.classifier.classify(scene, foci))
        except MissingExtraError:
            raise
        except Exception as error:
            cause = error if isinstance(error, ClassifierError) else f"{type(error).__name__}: {error}"
            raise ClassifierError(
                f"the classifier {name_of(self.classifier)!r} failed on {self.image_name}: {cause}"
            ) from error


def _seen_and_left(jobs: list[_Job]) -> tuple[Regions, Regions]:
    """The places that each classifier examined and did not, labelled with its name."""
    places = [job.search.so_far() for job in jobs]
    names = np.repeat([name_of(job.classifier) for job in jobs], [len(part) for part in places])
    seen = np.concatenate([np.arange(len(part)) < job.done for job, part in zip(jobs, places, strict=True)])
    joined = Regions.concatenate(places).with_label(names)
    return joined[seen], joined[~seen]


def _examine_until(deadline: float, jobs: list[_Job]) -> None:
    """Every classifier sees a place before any sees a worse one, for as long as there is time.

    The first round takes one place. Later ones take as many as should fill half of the time
    left, so that crops are still batched and overlapping regions scanned once.
    """
    count = 1
    while jobs:
        for job in jobs:
            if time.perf_counter() < deadline:
                job.search.run()
            if time.perf_counter() >= deadline:
                return
            job.examine(count)
        jobs = [job for job in jobs if job.done < len(job.search.run())]
        seconds_per_place = sum(job.seconds / job.done for job in jobs)
        count = int(np.clip((deadline - time.perf_counter()) / max(2 * seconds_per_place, 1e-9), 1, 1e9))
