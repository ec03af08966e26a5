"""Learns a target from the marks, as `vocus learn` does, and searches with it, as `vocus count` does."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np
import psutil

from vocus.batch.job import Job
from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.errors import VocusError
from vocus.finding.finder import Finder
from vocus.io.clouds import is_scan
from vocus.kernels.threads import parallel_map
from vocus.top_down.learn import SCAN_METHOD, learn
from vocus.top_down.model import Target
from vocus.top_down.neural.keeping import KeptMaps
from vocus.top_down.search import search
from vocus.ui.catalog import Catalog, Shot
from vocus.ui.marks import Marks
from vocus.ui.picture_cache import DecodedShot, PictureCache

_MEMORY_SHARE, _MOST_BYTES = 1 / 4, 3 << 30  # of the machine's, for all that is kept
_LOWEST = 0.4  # of the target's own threshold: the weakest foci that are kept, and so the slider's end


class MethodChoice(NamedTuple):
    """The `method` and `model` of `vocus.learn`. None leaves each to it."""

    method: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Material:
    """All that a target depends on: the usable marks, their files' stamps, and the options.

    Names do not count, since a renamed class needs no new learning.
    """

    marks: Mapping[Shot, Marks]
    stamps: Mapping[Shot, str]
    rotate: bool
    mirror: bool
    names: Mapping[int, str] = field(compare=False)


class Taught(NamedTuple):
    """A target, the ids of its classes, and a finder for every focus that some threshold may count.

    `marks` are those that it learned from, and `skipped` says why others could not be used.
    """

    target: Target
    class_ids: tuple[int, ...]
    finder: Finder
    marks: Mapping[Shot, Marks]
    skipped: Mapping[Shot, str]

    @property
    def own_threshold(self) -> float:
        """The threshold that learning suggests."""
        return self.target.min_score or 0.0

    @property
    def lowest_threshold(self) -> float:
        """The score from which the finder reports foci."""
        return self.finder.searches[0].least

    def by_id(self, foci: Regions) -> Regions:
        """The target's foci, labelled with their classes' ids."""
        ids = dict(zip(self.target.labels, map(str, self.class_ids), strict=True))
        return foci.with_label([ids[label] for label in foci.label.tolist()])


class Teacher:
    """Holds the `marked` pictures in full with the network's maps, and all as they are `searched`."""

    def __init__(self, catalog: Catalog, choice: MethodChoice) -> None:
        self._catalog, self.choice = catalog, choice
        budget = min(int(_MEMORY_SHARE * psutil.virtual_memory().total), _MOST_BYTES)
        self.searched = PictureCache(catalog, budget * 5 // 8)
        self.marked = PictureCache(catalog, budget // 4, lender=self.searched)
        self._maps = KeptMaps(budget // 8)

    def teach(self, material: Material) -> Taught | None:
        """Learn from the marks in the order given. Without any box, only get ready to."""
        self.marked.keep_only(material.marks)
        problems = parallel_map(lambda pair: self._problem(*pair), material.marks.items())
        skipped = {shot: text for shot, text in zip(material.marks, problems, strict=True) if text}
        marks = {shot: one for shot, one in material.marks.items() if shot not in skipped}
        if not any(one.boxes for one in marks.values()):
            if cause := next((skipped[shot] for shot in skipped if material.marks[shot].boxes), None):
                raise VocusError(cause)
            _warm_up(self._likely_choice())
            return None
        examples = [self._example(shot, one, material.names) for shot, one in marks.items()]
        with self._maps.in_use():
            target = learn(examples, rotate=material.rotate, mirror=material.mirror, **self.choice._asdict())
        ids = {name: class_id for class_id, name in material.names.items()}
        finder = Finder(target, min_score=round(_LOWEST * (target.min_score or 0), 2))
        return Taught(target, tuple(ids[name] for name in target.labels), finder, marks, skipped)

    def search(self, shot: Shot, taught: Taught) -> tuple[DecodedShot, Regions]:
        """A picture's foci, best first and labelled with class ids. If all are weak, the best one."""
        picture = self.searched.exact(shot, Job(taught.finder).reduction)
        scene = picture.scratch_scene()
        foci = taught.finder.find_in(scene, shot.title) or search(scene, taught.target, foci=1)
        return picture, taught.by_id(foci).transformed(picture.scale)

    def read_ahead(self, shot: Shot) -> bool:
        """Decode a picture in full, as a search for a small object needs it. False once memory is full."""
        with suppress(Exception):  # its search will say what is wrong with it
            return self.searched.exact(shot) is self.searched.kept(shot)
        return True

    def _likely_choice(self) -> MethodChoice:
        """A folder of scans needs no network, and so should not wait for its download."""
        catalog = self._catalog
        has_scans = any(
            is_scan(os.path.join(catalog.root, file), catalog.scan) for file in catalog.listing.stamps
        )
        return MethodChoice(SCAN_METHOD) if has_scans and self.choice == MethodChoice() else self.choice

    def _example(self, shot: Shot, marks: Marks, names: Mapping[int, str]) -> Example:
        return Example(
            lambda: (self.marked.kept(shot) or self.marked.exact(shot)).example_image(),
            marks.regions().with_label([names[one.class_id] for one in marks.boxes]),
            ignore=marks.ignored,
            rejected=marks.rejected,
            partial=not marks.complete,
            name=shot.title,
        )

    def _problem(self, shot: Shot, marks: Marks) -> str:
        try:
            marks.check_size(self.marked.exact(shot).size, shot.title)
        except VocusError as error:
            return str(error)
        return ""


@cache
def _warm_up(choice: MethodChoice) -> None:
    """Load the kernels and the network while the user looks for the first object."""
    noise = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
    search(noise, learn(Example(noise, (32, 32, 64, 64)), **choice._asdict()))
