"""What the user has said about one picture, and which parts of it that leaves unknown."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from vocus.core.boxes import contains
from vocus.core.regions import as_boxes
from vocus.errors import FileError, InputError
from vocus.kernels.arrays import Array, Mask

Box = tuple[float, float, float, float]  # x1 y1 x2 y2 in the full, upright picture

SMALLEST = 2  # pixels on a box's side
MOST_BOXES = 1000  # in one picture


@dataclass(frozen=True)
class Marks:
    """The object's `boxes` and the `rejected` foci in a picture whose `size` is (width, height).

    Only if it is `complete` has the user said that the picture holds no other instance.
    """

    size: tuple[int, int]
    boxes: tuple[Box, ...] = ()
    rejected: tuple[Box, ...] = ()
    complete: bool = False

    def __bool__(self) -> bool:
        return bool(self.boxes or self.rejected or self.complete)

    def edited(
        self,
        *,
        add: Box | None = None,
        reject: Box | None = None,
        remove: Box | None = None,
        complete: bool | None = None,
    ) -> "Marks":
        """Apply one edit. Edits name boxes and not positions, so those of two tabs combine."""
        added, refused = (() if box is None else (self._checked(box),) for box in (add, reject))
        gone = {remove, *added, *refused}
        boxes = (*(box for box in self.boxes if box not in gone), *added)
        rejected = (*(box for box in self.rejected if box not in gone), *refused)
        if len(boxes) + len(rejected) > MOST_BOXES:
            raise InputError(f"a picture can hold {MOST_BOXES} boxes. Go on with another.")
        if complete is None:  # what a deleted box held is unknown again, not background
            complete = self.complete and len(boxes) >= len(self.boxes)
        return replace(self, boxes=boxes, rejected=rejected, complete=complete)

    def check_size(self, size: tuple[int, int], name: str) -> None:
        """Refuse a picture on which the boxes would no longer lie where they were drawn."""
        if size != self.size:
            raise FileError(
                f"{name} was {self.size[0]}×{self.size[1]} when it was marked, and is now {size[0]}×"
                f"{size[1]}. Bring back the file or the scan options of that time, or remove its marks."
            )

    def judged(self, peaks: Array) -> Mask:
        """Which of these (n, 2) points the user has already decided."""
        return np.asarray(contains(as_boxes([*self.boxes, *self.rejected]), peaks).any(1) | self.complete)

    def unknown(self) -> tuple[Box, ...]:
        """Boxes that cover all but the rejected foci, or nothing if the picture is complete."""
        if self.complete:
            return ()
        width, height = self.size
        cover = []
        edges = sorted({0, height, *(y for box in self.rejected for y in box[1::2])})
        for top, bottom in pairwise(edges):
            left = 0.0
            gaps = sorted(box[::2] for box in self.rejected if box[1] <= top and box[3] >= bottom)
            for start, end in [*gaps, (width, width)]:
                cover.append((left, top, start, bottom))
                left = max(left, end)
        return self.ignorable(cover)

    def ignorable(self, boxes: list[Box]) -> tuple[Box, ...]:
        """The boxes that a label reader would keep as ignore boxes: a pixel wide, and none twice."""
        unique = dict.fromkeys(map(self.fitted, boxes))
        return tuple(box for box in unique if _shorter_side(box) >= 1 and box not in self.boxes)

    def fitted(self, box: Box) -> Box:
        """A box within the picture, in quarters of a pixel, which COCO's x y w h holds exactly."""
        x1, y1, x2, y2 = (
            round(min(max(value, 0), limit) * 4) / 4 for value, limit in zip(box, self.size * 2, strict=True)
        )
        return x1, y1, x2, y2

    def _checked(self, box: Box) -> Box:
        fitted = self.fitted(box)
        if _shorter_side(fitted) < SMALLEST:
            raise InputError(f"a box must cover at least {SMALLEST}×{SMALLEST} pixels. Draw a larger one.")
        return fitted


def _shorter_side(box: Box) -> float:
    return min(box[2] - box[0], box[3] - box[1])
