"""Cuts windows from a scene, and packs many of them into one mosaic that a single search covers."""

import math

import numpy as np

from vocus.core.boxes import centers, contains
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.kernels.arrays import Array


def cut(scene: Scene, box: Array) -> tuple[Scene, tuple[int, int]]:
    """The part of a scene under a box, at least one pixel, and the x y of its corner."""
    height, width = scene.shape
    left, top = min(max(int(box[0]), 0), width - 1), min(max(int(box[1]), 0), height - 1)
    part = slice(top, max(math.ceil(box[3]), top + 1)), slice(left, max(math.ceil(box[2]), left + 1))
    return scene.rearranged(lambda plane: plane[part]), (left, top)


def copied(scene: Scene) -> Scene:
    """A scene to keep. A camera may write its next frame into the same array."""
    planes = {mode: plane.copy() for mode, plane in scene.planes.items()}
    return Scene(planes, mask=scene.mask, pixels_per_meter=scene.pixels_per_meter)


class Mosaic:
    """`windows` of a scene, as whole pixels within it, side by side in rows."""

    def __init__(self, scene: Scene, windows: Array) -> None:
        sides = windows[:, 2:] - windows[:, :2]
        room = max(int(1.3 * math.sqrt(sides.prod(1).sum())), int(sides[:, 0].max()))
        self._places = np.empty_like(windows)
        x = top = bottom = 0
        for row in np.argsort(-sides[:, 1]).tolist():
            width, height = sides[row].tolist()
            if x + width > room:
                x, top = 0, bottom
            self._places[row] = x, top, x + width, top + height
            x, bottom = x + width, max(bottom, top + height)
        self._windows, self._frame = windows, np.array([0, 0, *scene.shape[::-1]])
        self.scene = scene.rearranged(self._packed)

    def placed_back(self, found: Regions) -> Regions:
        """Regions of the mosaic in the scene's pixels, without those that a window cuts off."""
        rows, owners = np.nonzero(contains(self._places, centers(found.xyxy)))
        windows = self._windows[owners]
        shifts = windows[:, :2] - self._places[owners, :2]
        boxes = found.xyxy[rows] + np.tile(shifts, 2)
        whole = (((boxes - windows) * (1, 1, -1, -1) >= 0) | (windows == self._frame)).all(1)
        return found[rows].replace(xyxy=boxes, peak=found.peak[rows] + shifts)[whole]

    def _packed(self, plane: Array) -> Array:
        width, height = self._places[:, 2:].max(0)
        packed = np.zeros((height, width, *plane.shape[2:]), plane.dtype)
        for window, place in zip(self._windows.tolist(), self._places.tolist(), strict=True):
            packed[place[1] : place[3], place[0] : place[2]] = plane[
                window[1] : window[3], window[0] : window[2]
            ]
        return packed
