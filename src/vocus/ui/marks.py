"""What the user has said about one picture: boxes with classes, rejected places, and whether that is all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import areas, contains, intersections, iou
from vocus.core.regions import Regions, as_boxes
from vocus.errors import FileError, InputError
from vocus.kernels.arrays import Mask

Box = tuple[float, float, float, float]  # x1 y1 x2 y2 in the full, upright picture

SMALLEST = 2  # pixels on a box's side
MOST_BOXES = 5000  # in one picture

_SAME_BOX = 0.7  # the IoU from which a new box is a correction of an old one
_SAME_PLACE = 0.3  # the IoU from which an answer also holds for a focus


class ClassBox(NamedTuple):
    """A box around an object, and the id of its class."""

    box: Box
    class_id: int


@dataclass(frozen=True)
class Marks:
    """The objects' `boxes` and the `rejected` foci in a picture whose `size` is (width, height).

    Only if it is `complete` has the user said that the picture holds no other object. `fingerprint`
    identifies the file's content, and is empty in old files. Marks that were `imported` from a label set may
    have `ignored` areas, such as crowds, whose classes are looked up in `ignored_classes`.
    """

    size: tuple[int, int]
    boxes: tuple[ClassBox, ...] = ()
    rejected: tuple[Box, ...] = ()
    complete: bool = False
    ignored: tuple[Box, ...] = ()
    fingerprint: str = ""
    imported: bool = False
    ignored_classes: tuple[ClassBox, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.boxes or self.rejected or self.complete or self.ignored)

    def regions(self) -> Regions:
        """The boxes, as `as_regions` gives them."""
        return as_regions(self.boxes)

    def classed_ignored(self, class_ids: Collection[int]) -> list[ClassBox]:
        """The ignored areas with their classes. One whose class is unknown or gone has the first."""
        left = set(self.ignored)
        known = [one for one in self.ignored_classes if one.box in left and one.class_id in class_ids]
        left -= {one.box for one in known}
        return [*known, *(ClassBox(box, min(class_ids)) for box in self.ignored if box in left)]

    def edited(
        self,
        add: Sequence[ClassBox] = (),
        reject: Sequence[Box] = (),
        remove: Sequence[Box] = (),
        complete: bool | None = None,
    ) -> "Marks":
        """Apply one edit. Edits name boxes and not positions, so those of two tabs combine.

        The newer answer wins: a box replaces an earlier box or a rejection of the same object. An edit
        that names a box to `remove`, as moving one does, leaves the other boxes alone.
        """
        growth = len(add) + len(reject) - len(remove)
        if not self.imported and len(self.boxes) + len(self.rejected) + growth > MOST_BOXES:
            raise InputError(f"a picture can hold {MOST_BOXES} boxes. Go on with another.")
        added = [ClassBox(self._checked(box), class_id) for box, class_id in add]
        refused = [self._checked(box) for box in reject]
        new, old = as_boxes([one.box for one in added]), as_boxes(self.rejected)
        is_redrawn = iou(self.regions().xyxy, new) >= (1 if remove else _SAME_BOX)
        is_overruled = 2 * intersections(old, new) >= np.minimum(areas(old)[:, None], areas(new))
        gone = {*remove, *refused}
        kept = (one for row, one in enumerate(self.boxes) if not (is_redrawn[row].any() or one.box in gone))
        still = (box for row, box in enumerate(self.rejected) if not (is_overruled[row].any() or box in gone))
        boxes = (*kept, *added)
        if complete is None:
            # What a deleted box held is unknown again, not background. But in a review the box was wrong,
            # and must not come back as a guess.
            complete = self.complete and (self.imported or len(boxes) >= len(self.boxes))
        ignored = tuple(box for box in self.ignored if box not in gone)
        return replace(self, boxes=boxes, rejected=(*still, *refused), complete=complete, ignored=ignored)

    def check_size(self, size: tuple[int, int], name: str) -> None:
        """Refuse a picture on which the boxes would no longer lie where they were drawn."""
        if size != self.size:
            raise FileError(
                f"{name} was {self.size[0]}×{self.size[1]} when it was marked, and is now {size[0]}×"
                f"{size[1]}. Bring back the file or the scan options of that time, or remove its marks."
            )

    def judged(self, foci: Regions) -> Mask:
        """Which of these foci the user has already decided. Their labels are class ids."""
        own = self.regions()
        is_part = contains(own.xyxy, foci.peak) & (foci.label[:, None] == own.label)
        is_answered = iou(foci.xyxy, as_boxes([*own.xyxy, *self.rejected])) >= _SAME_PLACE
        is_ignored = contains(as_boxes(self.ignored), foci.peak)
        return np.asarray(np.hstack([is_part, is_answered, is_ignored]).any(1) | self.complete)

    def fitted(self, box: Box) -> Box:
        """A box within the picture, in quarters of a pixel, which COCO's x y w h holds exactly."""
        x1, y1, x2, y2 = (
            round(min(max(value, 0), limit) * 4) / 4 for value, limit in zip(box, self.size * 2, strict=True)
        )
        return x1, y1, x2, y2

    def _checked(self, box: Box) -> Box:
        fitted = self.fitted(box)
        if shorter_side(fitted) < SMALLEST:
            raise InputError(f"a box must cover at least {SMALLEST}×{SMALLEST} pixels. Draw a larger one.")
        return fitted


def as_regions(boxes: Sequence[ClassBox]) -> Regions:
    """The boxes, each labelled with the id of its class."""
    return Regions([one.box for one in boxes], label=[str(one.class_id) for one in boxes])


def shorter_side(box: Box) -> float:
    """The smaller of a box's width and height."""
    return min(box[2] - box[0], box[3] - box[1])
