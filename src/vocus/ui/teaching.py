"""From marks to a target, without taking instances that nobody has boxed for background."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.io.frames import Shape
from vocus.kernels.threads import parallel_map
from vocus.top_down.learn import learn
from vocus.top_down.model import Target
from vocus.top_down.search import search
from vocus.ui.boxes_file import Options
from vocus.ui.catalog import Catalog, Shot
from vocus.ui.copies import Copies
from vocus.ui.marks import Box, Marks

_FULL_BYTES, _REDUCED_BYTES = 768 << 20, 512 << 20
_DETAIL = 32  # pixels that the smallest box keeps in a reduced copy
_LARGE = 3_200_000  # pixels from which a photo is reduced
_MOST_SKETCHED = 8  # pictures that the first, cautious target is learned from
_ALIKE = 0.3  # its score for what may be an instance
_FEW, _MOST_FOCI = 5, 500  # in one picture


@dataclass(frozen=True)
class Shrinking:
    """How far large photos are reduced for searching, given the smallest box's side and share."""

    side: float = math.inf
    share: float = math.inf

    @classmethod
    def keeping(cls, marked: Mapping[Shot, Marks]) -> "Shrinking":
        """The one that keeps the detail of all these boxes."""
        areas = [
            ((x2 - x1) * (y2 - y1), math.prod(marks.size))
            for marks in marked.values()
            for x1, y1, x2, y2 in marks.boxes
        ]
        return cls(min(box for box, _ in areas) ** 0.5, min(box / whole for box, whole in areas) ** 0.5)

    def __call__(self, shape: Shape) -> int:
        pixels, factor = math.prod(shape), 1
        side = min(self.side, self.share * pixels**0.5)
        while pixels / factor**2 > _LARGE and side / factor >= 2 * _DETAIL:
            factor *= 2
        return factor


class Taught(NamedTuple):
    """A target, the examples and ignore boxes that it came from, and how to search with it."""

    target: Target
    examples: list[Example]
    ignored: Mapping[Shot, tuple[Box, ...]]
    shrinking: Shrinking


class Teacher:
    """Learns from full pictures, as `vocus learn` does, and searches reduced ones."""

    def __init__(self, catalog: Catalog) -> None:
        self._full = Copies(catalog, _FULL_BYTES)
        self.reduced = Copies(catalog, _REDUCED_BYTES)

    def teach(self, marked: Mapping[Shot, Marks], options: Options) -> Taught:
        """Learn from the marks, in the order given. At least one must have a box.

        A picture's own background is the best there is, but unless the picture is complete it may
        hide further instances. So a first target, which takes nothing unknown for background, points
        out all that looks alike; that is ignored, and the rest of the picture is background.
        """
        self._full.keep_only(marked)
        shrinking = Shrinking.keeping(marked)
        learned = partial(learn, label=options.label, rotate=options.rotate, mirror=options.mirror)
        ignored = {shot: marks.unknown() for shot, marks in marked.items()}
        boxed = [shot for shot, marks in marked.items() if marks.boxes]
        if unfinished := [shot for shot in boxed if not marked[shot].complete]:
            some = boxed[:: math.ceil(len(boxed) / _MOST_SKETCHED)]
            sketch = learned([self._reduced_example(shot, marked[shot], shrinking) for shot in some])

            def alike(shot: Shot) -> tuple[Box, ...]:
                copy = self.reduced.get(shot, shrinking)
                foci = search(copy.scene(), sketch, foci=_MOST_FOCI, min_score=_ALIKE).transformed(copy.scale)
                return marked[shot].ignorable(foci.xyxy[~marked[shot].judged(foci.peak)].tolist())

            ignored.update(zip(unfinished, parallel_map(alike, unfinished), strict=True))
        examples = [self._example(shot, marks, ignored[shot]) for shot, marks in marked.items()]
        return Taught(learned(examples), examples, ignored, shrinking)

    def search(self, shot: Shot, taught: Taught) -> tuple[tuple[int, int], Regions]:
        """The picture's (width, height), and its first few foci, or all that count as found."""
        copy, target = self.reduced.get(shot, taught.shrinking), taught.target
        scene = copy.scene()
        foci = search(scene, target, foci=_FEW)
        if len(foci) == _FEW and foci.score[-1] >= (target.min_score or 0):
            foci = search(scene, target, foci=_MOST_FOCI, min_score=target.min_score)
        return copy.size, foci.transformed(copy.scale)

    def _example(self, shot: Shot, marks: Marks, ignore: tuple[Box, ...]) -> Example:
        return Example(partial(self._scene, shot, marks), marks.boxes, ignore=ignore, name=shot.file)

    def _reduced_example(self, shot: Shot, marks: Marks, shrinking: Shrinking) -> Example:
        copy = self.reduced.get(shot, shrinking)
        marks.check_size(copy.size, shot.file)
        boxes, unknown = (Regions(one).transformed(1 / copy.scale) for one in (marks.boxes, marks.unknown()))
        return Example(copy.scene(), boxes, ignore=unknown, name=shot.file)

    def _scene(self, shot: Shot, marks: Marks) -> Scene:
        copy = self._full.get(shot)
        marks.check_size(copy.size, shot.file)
        return copy.scene()
