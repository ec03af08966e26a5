"""Found objects as a top-down map: one hill each, as high as its score."""

import numpy as np

from vocus.core.boxes import centers, sides
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.jit import kernel
from vocus.top_down.method import Fit

_FEWEST_CELLS = 64  # along the image's longer side, so that the map is fit to look at


class Hills:
    """The map of these boxes, given best first, in an image of this (height, width)."""

    def __init__(self, shape: tuple[int, int], boxes: Boxes, scores: Floats) -> None:
        height, width = shape
        self._peaks = centers(boxes)
        self._boxes, self._scores = np.minimum(np.maximum(boxes, 0), (width, height, width, height)), scores
        narrowest = float(sides(boxes).min(initial=np.inf))
        cell = max(min(narrowest / 2, max(shape) / _FEWEST_CELLS), 2)
        self.map = np.zeros((int(height // cell) or 1, int(width // cell) or 1), np.float32)
        self._owners = np.full(self.map.shape, -1, np.int32)
        self._scale = (self.map.shape[1] / width, self.map.shape[0] / height)
        _raise_hills(boxes * (self._scale * 2), scores.astype(np.float32), self.map, self._owners)

    def fit(self, x: float, y: float) -> Fit:
        """The object whose hill is highest at this image position, if any."""
        owner = self._owners.item(int(y * self._scale[1]), int(x * self._scale[0]))
        if owner < 0:
            return Fit(0.0)
        return Fit(
            self._scores.item(owner), tuple(self._boxes[owner].tolist()), tuple(self._peaks[owner].tolist())
        )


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
