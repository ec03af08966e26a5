"""Turns any function over batches of crops into a classifier: cuts the crops, and maps the answers back."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from vocus.attentive.answers import read_answers
from vocus.attentive.cropping import cut_crops, squares
from vocus.attentive.merging import UNCUT, Look, merge_looks
from vocus.core.boxes import areas, around, centers, clipped, iou, sides
from vocus.core.classifier import has_size, name_of
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes, Mask, Pixels

LARGEST_CROP = 4096
_SMALLEST_WINDOW = 4.0
_SAME_WINDOW = 0.8  # the overlap above which a second crop would show nothing new


@dataclass(frozen=True)
class CropClassifier:
    """Runs `function` on crops at the foci, and brings its answers back to the image.

    The function gets uint8 RGB crops, (n, height, width, 3), at most `batch` at a time. It returns
    one score per crop, or per crop its detections in the crop's pixels: rows of
    x1 y1 x2 y2 [score [class]], `Regions`, `supervision.Detections`, or a dictionary with "boxes",
    "scores" and "labels". Answers below `min_score` are dropped. `label` names those without a
    class, and `labels` names the classes 0, 1, 2 and so on.

    Crops are `size` pixels square. With `size=None`, crops at foci have 224 pixels and tiles keep
    their own size. A crop shows `context` times the expected object's longer side. Where that is
    unknown it shows `span` image pixels: by default the crop's size, up to half of the image.
    """

    function: Callable[[Pixels], Any]
    _: KW_ONLY
    size: int | None = None
    context: float = 2.0
    span: float | None = None
    batch: int = 8
    min_score: float = 0.5
    label: str = ""
    labels: tuple[str, ...] = ()
    focus_crop: ClassVar[int] = 224

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"function must be callable, not {type(self.function).__name__}.")
        if self.size is not None and self.size not in range(1, LARGEST_CROP + 1):
            raise InputError(f"the crop size must be 1 to {LARGEST_CROP} whole pixels, not {self.size}.")
        for name in ("context", "span", "batch"):
            value = getattr(self, name)
            if value is not None and not 0 < value < np.inf:
                raise InputError(f"{name} must be above 0, not {value}.")

    @property
    def name(self) -> str:
        """What messages call this classifier."""
        return self.label or name_of(self.function)

    def classify(self, scene: Scene, regions: Regions) -> Regions:
        """Look at a crop around each focus. A score is reported with the focus's own box."""
        side = int(self.size or self.focus_crop)
        span = self.span or min(side, max(scene.shape) / 2)
        unsized = around(regions.peak, np.full((len(regions), 1), span / self.context))
        objects = np.where(has_size(regions)[:, None], regions.xyxy, unsized)
        windows = self.windows_around(objects, scene.shape)
        foci = Regions(objects, regions.peak)
        needed, shown = _needed_and_shown(objects, windows)
        looks, scored = self._look(scene, windows[needed], foci[needed], (side, side))
        if scored:  # a score speaks only for the middle of its crop
            looks += self._look(scene, windows[shown], foci[shown], (side, side))[0]
        return merge_looks(looks, scene.shape)

    def scan(self, scene: Scene, areas: Boxes) -> Regions:
        """Look at each area, all of one size, as one crop."""
        if not len(areas):
            return Regions()
        if self.size:
            looks, _ = self._look(scene, squares(areas), Regions(areas), (int(self.size), int(self.size)))
        else:
            looks, _ = self._look(scene, areas, Regions(areas), self.area_crop(*sides(areas)[0]))
        return merge_looks(looks, scene.shape)

    def windows_around(self, objects: Boxes, shape: tuple[int, int]) -> Boxes:
        """The square to crop for each expected object, in an image of this (height, width)."""
        side = self.context * sides(objects).max(1, keepdims=True)
        return around(centers(objects), side.clip(_SMALLEST_WINDOW))

    def area_crop(self, width: float, height: float) -> tuple[int, int]:
        """The width and height of an area's crop, where `size` does not fix them."""
        return round(width), round(height)

    def _look(
        self, scene: Scene, windows: Boxes, foci: Regions, size: tuple[int, int]
    ) -> tuple[list[Look], bool]:
        """What each window shows, and whether the function answered with scores."""
        looks, scored = [], False
        for start in range(0, len(windows), self.batch):
            batch = windows[start : start + self.batch]
            answers = read_answers(self.function(cut_crops(scene.image, batch, *size)), len(batch))
            scored = isinstance(answers, np.ndarray)
            for index, (window, answer) in enumerate(zip(batch, answers, strict=True), start):
                if isinstance(answer, Regions):
                    found = answer.transformed((window[2:] - window[:2]) / size, window[:2])
                    looks.append((self._accepted(found, scene.shape), window[None]))
                else:
                    found = Regions(foci.xyxy[index], foci.peak[index], answer)
                    looks.append((self._accepted(found, scene.shape), UNCUT))
        return looks, scored

    def _accepted(self, found: Regions, shape: tuple[int, int]) -> Regions:
        """The detections that score enough, labelled and clipped to the image."""
        boxes = clipped(found.xyxy, shape)
        names = {"": self.label, **{str(number): name for number, name in enumerate(self.labels)}}
        label = [names.get(given, given) for given in found.label.tolist()]
        named = Regions(boxes, found.peak.clip(boxes[:, :2], boxes[:, 2:]), found.score, label)
        return named[(found.score >= self.min_score) & (areas(boxes) > 0)]


def _needed_and_shown(objects: Boxes, windows: Boxes) -> tuple[Mask, Mask]:
    """Which foci need a crop of their own, and which lie off the middle of such a crop, whole.

    The rest have nearly the same window as a better focus.
    """
    needed, shown = np.zeros((2, len(windows)), bool)
    side: Array = sides(windows)[:, 0]
    for index, box in enumerate(objects):
        if (iou(windows[[index]], windows[needed | shown]) > _SAME_WINDOW).any():
            continue
        holds = ((windows[:, :2] <= box[:2]) & (box[2:] <= windows[:, 2:])).all(1)
        shown[index] = (needed & holds & (side <= 2 * side[index])).any()
        needed[index] = not shown[index]
    return needed, shown
