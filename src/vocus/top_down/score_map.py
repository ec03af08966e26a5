"""Score maps, and the foci that are taken from them with inhibition of return.

Bottom-up saliency and the paper method compute a map, and their regions are grown in it. Methods that
find boxes have no map of their own, so their regions are painted into one when it is asked for.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vocus.bottom_up.foci import Fixations
from vocus.bottom_up.settings import Settings
from vocus.core.boxes import clipped, in_view, sides
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.imaging.resample import at_cell_centers
from vocus.kernels.arrays import Array, Boxes, Floats, Mask
from vocus.kernels.jit import kernel
from vocus.top_down.options import SearchOptions

_FEWEST_CELLS = 64  # along the image's longer side, so that a painted map is fit to look at


class Foci(NamedTuple):
    """Regions of a map. `cells()` is int32 on the map's grid: i + 1 within `regions[i]`, else 0."""

    regions: Regions
    cells: Callable[[], Array]


class ScoreMap:
    """`values` of zero or more, on a grid that spans the scene evenly. A cell's value is its score.

    `settings` say how regions grow in it, and which bottom-up map it is blended with.
    """

    def __init__(self, scene: Scene, values: Floats, settings: Settings, label: str) -> None:
        self.scene, self.values, self.settings, self.label = scene, values, settings, label

    def parts(self) -> tuple[Floats | None, Floats | None]:
        """The excitation and the inhibition map, if this one is their difference."""
        return None, None

    def masked(self, values: Floats) -> Floats:
        """A map of the scene, with 0 where attention may not look."""
        mask = self.scene.mask
        return values if mask is None else values * at_cell_centers(mask, values.shape)

    def foci(self, options: SearchOptions) -> Foci:
        """The best regions by this map's own scores."""
        fixations = Fixations(self.masked(self.values), self.scene.shape, self.settings)
        rows = fixations.take(options.count, options.least)
        return Foci(Regions(rows[:, :4], rows[:, 4:6], rows[:, 6], self.label), fixations.ranks)

    def foci_of_blend(self, blend: Floats, options: SearchOptions) -> Foci:
        """The best regions of a blend with this map. They get the blend's scores, and pass by their own."""
        fixations = Fixations(blend, self.scene.shape, self.settings)
        found: list[Regions] = []
        ranks: list[int] = []
        while len(found) < options.count and (seed := fixations.next_seed()):
            x, y, value = seed
            score, region = self._object_at(x, y)
            if region is None:
                region = Regions(fixations.take(1)[:, :4], (x, y), label=self.label)
            elif not fixations.claim(region.xyxy[0].tolist(), region.peak[0].tolist()):
                continue
            if score >= options.least:
                region.score[0] = value
                found.append(region)
                ranks.append(fixations.taken)

        def cells() -> Array:
            renumbered = np.zeros(fixations.taken + 1, np.int32)
            renumbered[ranks] = np.arange(1, len(ranks) + 1)
            return np.asarray(renumbered[fixations.ranks()])

        return Foci(Regions.concatenate(found), cells)

    def _object_at(self, x: float, y: float) -> tuple[float, Regions | None]:
        """The score at an image position, and the object there if its box is known."""
        return self.values.item(self._cell_at(x, y)), None

    def _cell_at(self, x: float, y: float) -> tuple[int, int]:
        (rows, columns), (height, width) = self.values.shape, self.scene.shape
        return int(y * rows / height), int(x * columns / width)


class PaintedMap(ScoreMap):
    """One hill on each of a method's regions, given best first, and higher with its score."""

    def __init__(self, scene: Scene, found: Regions, labels: Sequence[str]) -> None:
        height, width = scene.shape
        found = found[in_view(found.peak, scene.shape, scene.mask)]
        narrowest = float(sides(found.xyxy).min(initial=np.inf))
        cell = max(min(narrowest / 2, max(scene.shape) / _FEWEST_CELLS), 2)
        values = np.zeros((int(height // cell) or 1, int(width // cell) or 1), np.float32)
        super().__init__(scene, values, scene.settings, labels[0] if len(labels) == 1 else "")
        self._found = found.replace(xyxy=clipped(found.xyxy, scene.shape))
        self._owners = np.full(values.shape, -1, np.int32)
        scale = (values.shape[1] / width, values.shape[0] / height) * 2
        _raise_hills(found.xyxy * scale, found.score.astype(np.float32), values, self._owners)

    def foci(self, options: SearchOptions) -> Foci:
        """The best of the regions that were painted."""
        found = best_regions(self.scene, self._found, options)

        def cells() -> Array:
            fixations = Fixations(self.values, self.scene.shape, self.settings)
            for box in found.xyxy.tolist():
                fixations.inhibit(box)
            return fixations.ranks()

        return Foci(found, cells)

    def _object_at(self, x: float, y: float) -> tuple[float, Regions | None]:
        owner = self._owners.item(self._cell_at(x, y))
        return (0.0, None) if owner < 0 else (self._found.score.item(owner), self._found[owner])


def best_regions(scene: Scene, found: Regions, options: SearchOptions) -> Regions:
    """Of a method's regions, given best first, those that a search returns."""
    wanted = np.empty(len(found), np.bool_)
    count = _clip_and_mark(found.xyxy, found.peak, found.score, *scene.shape, options.least, wanted)
    if scene.mask is not None:
        wanted &= in_view(found.peak, scene.shape, scene.mask)
    elif count == len(found) <= options.count:
        return found
    return found[wanted.nonzero()[0][: options.count]]


@kernel(brief=True, allocates=False)
def _clip_and_mark(
    boxes: Boxes, peaks: Array, scores: Array, height: int, width: int, least: float, wanted: Mask
) -> int:
    """Cut the boxes to the image, and mark and count those whose peak lies in it and that score enough."""
    count = 0
    for index in range(len(boxes)):
        for edge in range(4):
            boxes[index, edge] = min(max(boxes[index, edge], 0), height if edge & 1 else width)
        wanted[index] = (
            0 <= peaks[index, 0] < width and 0 <= peaks[index, 1] < height and scores[index] >= least
        )
        count += wanted[index]
    return count


@kernel(brief=True, allocates=False)
def _raise_hills(boxes: Boxes, scores: Floats, heights: Floats, owners: Array) -> None:
    rows, columns = heights.shape
    for index in range(len(boxes)):
        box = boxes[index]
        if scores[index] <= 0:
            break
        top = scores[index] ** 3  # so that a picture of the map shows the few good places
        center_x = min(int((box[0] + box[2]) / 2), columns - 1)
        center_y = min(int((box[1] + box[3]) / 2), rows - 1)
        reach_x, reach_y = max((box[2] - box[0]) * 0.6, 1), max((box[3] - box[1]) * 0.6, 1)
        for y in range(max(center_y - int(reach_y), 0), min(center_y + int(reach_y) + 1, rows)):
            for x in range(max(center_x - int(reach_x), 0), min(center_x + int(reach_x) + 1, columns)):
                height = top * (1 - ((x - center_x) / reach_x) ** 2 - ((y - center_y) / reach_y) ** 2)
                if height > heights[y, x]:
                    heights[y, x], owners[y, x] = height, index
