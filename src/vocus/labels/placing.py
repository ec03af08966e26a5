"""Putting an annotation's boxes on its upright image, whose true size outranks the stated one.

Phones store a photo sideways, with an EXIF tag that says how to turn it. Most labelling tools obey the
tag, but some do not, and their boxes must be turned with the photo.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vocus.imaging.orientation import UPRIGHT, Turn
from vocus.kernels.arrays import Boxes, Mask
from vocus.labels.records import Annotation

_DECIMALS = 2  # finer than anyone labels, and coarser than what YOLO's fractions lose
_OVERHANG = 0.02  # of a side, by which a box may pass the border and still fit
_FAR = 0.1


@dataclass
class LabelledImage:
    """An annotation, with the image that was found for it."""

    annotation: Annotation
    file: str
    load: Callable[[], Any]
    shape: tuple[int, int]  # height and width, upright
    turn: Turn

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright."""
        return self.shape[1], self.shape[0]

    @property
    def name(self) -> str:
        """The file, and the frame of a recording."""
        frame = self.annotation.frame
        return self.file if frame is None else f"{self.file}, frame {frame}"

    def boxes(self, as_stored: bool) -> Boxes:
        """Every box in upright pixels. `as_stored`: they were drawn before the EXIF turn."""
        boxes = self._written() * (np.tile(self.size, 2) if self.annotation.relative else 1)
        if as_stored:
            transpose, *flips = self.turn
            boxes = boxes[:, [1, 0, 3, 2]] if transpose else boxes
            for axis in np.flatnonzero(flips):
                boxes[:, [axis, axis + 2]] = self.size[axis] - boxes[:, [axis + 2, axis]]
        return np.asarray(np.round(boxes, _DECIMALS) + 0.0)  # the sum turns -0 into 0

    def misplaced(self, boxes: Boxes) -> Mask:
        """Which boxes are inside out, beside the image, or drawn on a larger copy of it."""
        beside = (boxes[:, :2] >= self.size) | (boxes[:, 2:] <= 0) & (boxes[:, :2] < 0)
        overhanging = (boxes[:, 2:] > np.multiply(self.size, 1 + _OVERHANG)) & self.seems_resized()
        return np.asarray((beside | overhanging | (boxes[:, 2:] < boxes[:, :2])).any(1))

    def overflows(self) -> bool:
        """Whether a box ends far past the image, whichever way up it was drawn."""
        ends = self._written()[:, 2:].max(0) / (1 + _FAR)
        return bool((ends > self.size).any() and (not self.turn[0] or (ends > self.size[::-1]).any()))

    def sizes_fit_as_corners(self) -> bool:
        """Whether each box's width and height could be meant as its x2 and y2."""
        starts, ends = np.hsplit(self._written(), 2)
        sizes = ends - starts
        fit = (starts < sizes) & (sizes <= np.multiply(self.size, 1 + _OVERHANG))
        return bool(self.annotation.has_sizes and not self.annotation.relative and fit.all())

    def seems_resized(self) -> bool:
        """Whether the stated size has the image's proportions at another scale."""
        if self.annotation.size is None or self.annotation.relative:
            return False
        across, down = np.divide(self.annotation.size, self.size)
        return bool(abs(across - 1) > _OVERHANG and abs(across / down - 1) < _OVERHANG)

    def stored_by_boxes(self) -> bool | None:
        """Whether the boxes fit only the stored pixels, or only the upright ones; None if both or neither."""
        if not self.turn[0] or self.annotation.relative:
            return None
        ends = self._written()[:, 2:] / (1 + _OVERHANG)
        fit_stored, fit_upright = bool((ends <= self.size[::-1]).all()), bool((ends <= self.size).all())
        return None if fit_stored == fit_upright else fit_stored

    def stored_by_size(self) -> bool | None:
        """The same, going by the stated size."""
        if not self.turn[0] or self.size[0] == self.size[1]:
            return None
        answers: dict[object, bool] = {self.size: False, self.size[::-1]: True}
        return answers.get(self.annotation.size)

    def _written(self) -> Boxes:
        return self.annotation.regions.xyxy


def drawn_as_stored(images: list[LabelledImage]) -> list[bool]:
    """For each image, whether its tool ignored the EXIF turn. Most tools obey it.

    Boxes that fit one way only decide. Next comes the stated size, unless boxes elsewhere prove the
    sizes wrong. Photos that show nothing either way, such as those upside down, follow the others.
    """
    clues = [(image.stored_by_boxes(), image.stored_by_size()) for image in images]
    sizes_hold = not any(None not in pair and pair[0] != pair[1] for pair in clues)
    own = [boxes if boxes is not None or not sizes_hold else size for boxes, size in clues]
    usual = own.count(True) > own.count(False)
    return [
        image.turn != UPRIGHT and (usual if verdict is None else verdict)
        for image, verdict in zip(images, own, strict=True)
    ]
