"""Classifiers' ways through their places, within a time budget."""

import time
from dataclasses import dataclass, field

import numpy as np

from vocus.attentive.answers import checked
from vocus.attentive.merging import UNCUT, Look, merge_looks
from vocus.attentive.places import Search
from vocus.attentive.protocol import Classifier, name_of, scan, without_size
from vocus.core.regions import Regions
from vocus.errors import ClassifierError, MissingExtraError


@dataclass
class Job:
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

    def again(self) -> "Job":
        """A job for a second look where this one found nothing. It adds to this one's detections."""
        return Job(self.classifier, self.search.unconfirmed(self.found()), self.image_name, looks=self.looks)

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


def seen_and_left(jobs: list[Job]) -> tuple[Regions, Regions]:
    """The places that each classifier examined and did not, labelled with its name."""
    places = [job.search.so_far() for job in jobs]
    names = np.repeat([name_of(job.classifier) for job in jobs], [len(part) for part in places])
    seen = np.concatenate([np.arange(len(part)) < job.done for job, part in zip(jobs, places, strict=True)])
    joined = Regions.concatenate(places).with_label(names)
    return joined[seen], joined[~seen]


def examine_all(jobs: list[Job], deadline: float | None) -> None:
    """Run the jobs to their end, or to a deadline on `time.perf_counter`."""
    if deadline is not None:
        _examine_until(deadline, jobs)
        return
    for job in jobs:
        job.examine(len(job.search.run()))


def _examine_until(deadline: float, jobs: list[Job]) -> None:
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
