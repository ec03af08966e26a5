"""Runs each classifier on its places, best places first, until they or the time budget run out."""

import time
from dataclasses import dataclass, field

import numpy as np

from vocus.attentive.answers import checked
from vocus.attentive.merging import UNCUT, Look, merge_looks
from vocus.attentive.places import PlaceList
from vocus.core.classifier import Classifier, name_of, scan, without_size
from vocus.core.regions import Regions
from vocus.errors import ClassifierError, MissingExtraError


@dataclass
class ClassifierRun:
    """One classifier, the places that it is to examine, and how far it has come."""

    classifier: Classifier
    places: PlaceList  # shared by the runs of one target
    image_name: str
    done: int = 0
    seconds: float = 0.0
    looks: list[Look] = field(default_factory=list)

    def examine(self, count: int) -> None:
        """Give the next places to the classifier, in one call."""
        places = self.places.all()[self.done : self.done + count]
        if len(places):
            start = time.perf_counter()
            windows = places.xyxy if self.places.options.scans_areas else UNCUT
            self.looks.append((self._call(places), windows))
            self.seconds += time.perf_counter() - start
            self.done += len(places)

    def found(self) -> Regions:
        """The detections of all calls. Those without a label take the target's."""
        looks = self.looks
        found = looks[0][0] if len(looks) == 1 else merge_looks(looks, self.places.scene.shape)
        unnamed = found.label == ""
        if not unnamed.any():
            return found
        return found.with_label(np.where(unnamed, self.places.labels_at(found.peak), found.label))

    def again(self) -> "ClassifierRun":
        """A run for a second look where this one found nothing. It adds to this one's detections."""
        return ClassifierRun(
            self.classifier, self.places.unconfirmed(self.found()), self.image_name, looks=self.looks
        )

    def _call(self, places: Regions) -> Regions:
        scene, target = self.places.scene, self.places.target
        try:
            if self.places.options.scans_areas:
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


def seen_and_left(runs: list[ClassifierRun]) -> tuple[Regions, Regions]:
    """The places that each classifier examined and did not, labelled with its name."""
    places = [run.places.so_far() for run in runs]
    names = np.repeat([name_of(run.classifier) for run in runs], [len(part) for part in places])
    seen = np.concatenate([np.arange(len(part)) < run.done for run, part in zip(runs, places, strict=True)])
    joined = Regions.concatenate(places).with_label(names)
    return joined[seen], joined[~seen]


def examine_all(runs: list[ClassifierRun], deadline: float | None) -> None:
    """Run the runs to their end, or to a deadline on `time.perf_counter`."""
    if deadline is not None:
        _examine_until(deadline, runs)
        return
    for run in runs:
        run.examine(len(run.places.all()))


def _examine_until(deadline: float, runs: list[ClassifierRun]) -> None:
    """Every classifier sees a place before any sees a worse one, for as long as there is time.

    The first round takes one place. Later ones take as many as should fill half of the time
    left, so that crops are still batched and overlapping regions scanned once.
    """
    count = 1
    while runs:
        for run in runs:
            if time.perf_counter() < deadline:
                run.places.all()
            if time.perf_counter() >= deadline:
                return
            run.examine(count)
        runs = [run for run in runs if run.done < len(run.places.all())]
        seconds_per_place = sum(run.seconds / run.done for run in runs)
        count = int(np.clip((deadline - time.perf_counter()) / max(2 * seconds_per_place, 1e-9), 1, 1e9))
