"""Decoded pictures, kept within a budget so that teaching again reads no file."""

import math
import threading
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from vocus.core.scene import Scene, as_scene
from vocus.io.folders import suffix_of
from vocus.io.frames import Reduction, Shape
from vocus.kernels.arrays import Array
from vocus.ui.catalog import Catalog, Shot


class Copy(NamedTuple):
    """A picture, perhaps reduced by `factor`, and the (width, height) of the full one."""

    kept: Scene
    size: tuple[int, int]
    factor: int

    def scene(self) -> Scene:
        """A scene to work on. What is computed on it does not stay in memory with the copy."""
        return self.kept.with_options()

    @property
    def scale(self) -> Array:
        """The factors, x and y, from its pixels to the full picture's."""
        return np.divide(self.size, self.kept.shape[::-1])

    @property
    def nbytes(self) -> int:
        """The memory that it takes."""
        planes = [*self.kept.planes.values(), self.kept.mask, self.kept.pixels_per_meter]
        return sum(plane.nbytes for plane in planes if plane is not None)


def unreduced(shape: Shape) -> int:
    """The reduction that keeps every pixel."""
    return 1


class Copies:
    """Keeps the first that fit. Dropping the oldest would keep nothing of use for a pass over all."""

    def __init__(self, catalog: Catalog, budget: int) -> None:
        self._catalog, self._lock = catalog, threading.Lock()
        self._kept: dict[Shot, tuple[Copy, bool, int]] = {}  # with whether it can shrink, and its stamp
        self._turns = [threading.Lock() for _ in range(256)]
        self.room = budget

    def get(self, shot: Shot, reduction: Reduction = unreduced) -> Copy:
        """The picture, reduced by the power of two that `reduction` gives for its shape."""
        with self._turns[hash(shot) % len(self._turns)]:  # a thumbnail and a search often ask at once
            return self._get(shot, reduction)

    def keep_only(self, shots: Collection[Shot]) -> None:
        """Free the room of all others."""
        with self._lock:
            for shot in self._kept.keys() - shots:
                self._drop(shot)

    def _get(self, shot: Shot, reduction: Reduction) -> Copy:
        stamp = self._catalog.stamp(shot.file)
        copy, is_photo, read_at = self._kept.get(shot, (None, False, 0))
        if copy is None or read_at != stamp or (is_photo and copy.factor != reduction(copy.size[::-1])):
            image, size = self._read(shot, reduction)
            is_photo = isinstance(image, np.ndarray)
            copy = reduced(image, size, reduction)
            with self._lock:
                self._drop(shot)
                if copy.nbytes <= self.room:
                    self.room -= copy.nbytes
                    self._kept[shot] = copy, is_photo, stamp
        return copy

    def _drop(self, shot: Shot) -> None:
        if shot in self._kept:
            self.room += self._kept.pop(shot)[0].nbytes

    def _read(self, shot: Shot, reduction: Reduction) -> tuple[Any, Shape | None]:
        if suffix_of(shot.file) == ".png":
            return self._catalog.labelled(shot.file), None
        frame = self._catalog.frame(shot, reduction)
        return frame.image, frame.shape


def reduced(image: Any, full_shape: Shape | None, reduction: Reduction) -> Copy:
    """Finish the reduction that a decoder began or could not do. Scans keep their size."""
    scene = as_scene(image)
    height, width = full_shape or scene.shape
    factor = int(reduction((height, width))) if isinstance(image, np.ndarray) else 1
    rest = factor // 2 ** round(math.log2(width / scene.shape[1]))
    if rest > 1:
        scene = Scene(np.asarray(Image.fromarray(scene.image).reduce(rest)))
    return Copy(scene.with_options(), (width, height), factor)
