"""An image with the labelled boxes of the objects in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vocus.core.boxes import clipped, sides
from vocus.core.regions import Regions, as_boxes
from vocus.errors import InputError
from vocus.kernels.arrays import Boxes


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Example:
    """An image, Scene or Scan, and where the object is in it.

    `image` may be a function that loads it; it is then called on each use, so that many examples
    cost little memory. `boxes` is (n, 4) as x1 y1 x2 y2, or `Regions`. With none, the whole image is
    background. `ignore` boxes are neither object nor background, and `rejected` boxes are known not to be
    the object. `label` names the objects, as one name for all or a name for each box.
    Without it, `Regions` keep their own labels.
    `partial` says that the image may hold objects without a box.
    """

    source: Any
    regions: Regions
    ignore: Boxes
    rejected: Boxes
    partial: bool
    name: str
    label: str  # the one that all boxes share, or empty

    def __init__(
        self,
        image: Any | Callable[[], Any],
        boxes: ArrayLike | Regions = (),
        *,
        ignore: ArrayLike | Regions = (),
        rejected: ArrayLike | Regions = (),
        partial: bool = False,
        name: str = "",
        label: str | Sequence[str] = "",
    ) -> None:
        regions = boxes if isinstance(boxes, Regions) else Regions(as_boxes(boxes))
        if len(label):
            regions = regions.with_label(label)
        if not (isinstance(label, str) and label):
            found = set(regions.label.tolist())
            label = found.pop() if len(found) == 1 else ""
        vars(self).update(source=image, regions=regions, ignore=as_boxes(ignore, "ignore"))
        vars(self).update(
            rejected=as_boxes(rejected, "rejected"), partial=bool(partial), name=name, label=label
        )
        self._refuse((sides(self.boxes) <= 0).any(1), "is empty")

    @property
    def boxes(self) -> Boxes:
        """The (n, 4) boxes of `regions`."""
        return self.regions.xyxy

    @property
    def image(self) -> Any:
        """The image, loaded now if it is lazy."""
        return self.source() if callable(self.source) else self.source

    def replace(self, **changes: Any) -> "Example":
        """A copy with some of the arguments changed. New `boxes` keep the label that all old ones shared."""
        kept: dict[str, Any] = {"image": self.source, "boxes": self.regions, "ignore": self.ignore}
        boxes = changes.get("boxes")
        label = "" if isinstance(boxes, Regions) and any(boxes.label) else self.label
        kept |= {"rejected": self.rejected, "partial": self.partial, "name": self.name, "label": label}
        return Example(**(kept | changes))

    def boxes_within(self, shape: tuple[int, ...]) -> Boxes:
        """The boxes clipped to an image of this (height, width); one wholly outside is an error."""
        boxes = clipped(self.boxes, shape)
        self._refuse((sides(boxes) <= 0).any(1), f"lies outside the {shape[1]}×{shape[0]} image")
        return boxes

    def __repr__(self) -> str:
        return f"Example(name={self.name!r}, label={self.label!r}, boxes={self.boxes.tolist()})"

    def _refuse(self, bad: Any, fault: str) -> None:
        if np.any(bad):
            box = ",".join(f"{value:g}" for value in self.boxes[bad][0])
            raise InputError(
                f"{self.name or 'example'}: the box {box} {fault}. "
                "Give its corners in pixels as x1,y1,x2,y2, with x2 > x1 and y2 > y1."
            )


def as_complete(example: Example) -> Example:
    """The example, safe to take at its word: if it is partial, all that has no box is ignored."""
    return example.replace(ignore=(-1e6, -1e6, 1e6, 1e6)) if example.partial else example


def as_examples(examples: Any, *, keep_partial: bool = False) -> list[Example]:
    """Check one example or many, and list them, by default `as_complete`."""
    given = list(examples) if isinstance(examples, Iterable) else [examples]
    if not all(isinstance(example, Example) for example in given):
        raise InputError("examples must be vocus.Example(image, boxes) values, or vocus.read_examples(path).")
    return given if keep_partial else list(map(as_complete, given))
