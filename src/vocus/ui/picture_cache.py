"""Decoded pictures, kept within a budget of memory so that learning and searching again read no file."""

import math
import threading
from collections import deque
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from vocus.core.bands import RasterScene
from vocus.core.cache import MemoryCache
from vocus.core.scene import Scene, as_scene
from vocus.io.folders import suffix_of
from vocus.io.frames import Reduction
from vocus.io.sources import read_frame
from vocus.kernels.arrays import Array
from vocus.ui.catalog import Catalog, Shot

_MOST_RECENT = 3  # pictures that are kept beyond the budget, since the open one is asked for again and again


class DecodedShot(NamedTuple):
    """A picture's `scene`, and the (width, height) of the full picture.

    The decoder was allowed to shrink it by `factor`, which only a JPEG decoder does.
    """

    shot: Shot
    stamp: str
    scene: Scene
    size: tuple[int, int]
    factor: int
    cutout: Array | None = None  # the pixels with their alpha, if some are transparent
    time: float | None = None  # of a video's frame

    @property
    def scale(self) -> Array:
        """The factors, x and y, from the scene's pixels to the full picture's."""
        return np.divide(self.size, self.scene.shape[::-1])

    @property
    def is_reduced(self) -> bool:
        """Whether the scene is smaller than the full picture."""
        return self.size != self.scene.shape[::-1]

    def scratch_scene(self) -> Scene:
        """A scene to work on. What is computed on it does not stay in the cache."""
        return self.scene.with_options()

    def example_image(self) -> Any:
        """What `vocus learn` gets from the file."""
        if self.cutout is not None:
            return self.cutout
        is_photo = (
            list(self.scene.planes) == ["color"]
            and not isinstance(self.scene, RasterScene)
            and self.scene.mask is None
            and self.scene.pixels_per_meter is None
        )
        return self.scene.image if is_photo else self.scratch_scene()


class PictureCache:
    """Decodes the catalog's pictures, and again only if their files change. Safe across threads.

    It shares the pixels of those that a `lender` has already.
    """

    def __init__(self, catalog: Catalog, budget: int, lender: "PictureCache | None" = None) -> None:
        self._catalog, self._lender = catalog, lender
        self._kept: MemoryCache[Shot, DecodedShot] = MemoryCache(budget, _bytes_of)
        self._recent: deque[DecodedShot] = deque(maxlen=_MOST_RECENT)
        self._turns = [threading.Lock() for _ in range(256)]

    def exact(self, shot: Shot, reduction: Reduction | None = None) -> DecodedShot:
        """The very pixels that a batch gets with this `reduction`."""
        with self._turn(shot):
            for known in self._known(shot) + (self._lender._known(shot) if self._lender else []):
                factor = _factor(reduction, known.size)
                if known.factor == factor or (known.factor > 1 and not known.is_reduced):
                    return self._kept.put(shot, known)
            return self._kept.put(shot, self._decode(shot, reduction))

    def at_least(self, shot: Shot, reduction: Reduction) -> DecodedShot:
        """The picture with the detail that `reduction` leaves, or with more."""
        with self._turn(shot):
            known = self._known(shot)
            for one in known:
                if not one.is_reduced or one.factor <= _factor(reduction, one.size):
                    return one
            decoded = self._decode(shot, reduction)
            return decoded if known else self._kept.put(shot, decoded)

    def kept(self, shot: Shot) -> DecodedShot | None:
        """The picture if there was room for it, whatever has become of its file since."""
        return self._kept.get(shot)

    def keep_only(self, shots: Collection[Shot]) -> None:
        """Free the room of all others."""
        self._kept.keep_only(lambda shot: shot in shots)

    def _turn(self, shot: Shot) -> threading.Lock:
        """A thumbnail and a search often ask at once, and should not both decode."""
        return self._turns[hash(shot) % len(self._turns)]

    def _known(self, shot: Shot) -> list[DecodedShot]:
        wanted = shot, self._catalog.stamp(shot.file)
        return [one for one in (self._kept.get(shot), *self._recent.copy()) if one and one[:2] == wanted]

    def _decode(self, shot: Shot, reduction: Reduction | None) -> DecodedShot:
        stamp = self._catalog.stamp(shot.file)
        if suffix_of(shot.file) == ".png":
            image, shape, time = self._catalog.labelled(shot.file), None, None
        else:
            frame = read_frame(self._catalog.source(shot.file), shot.frame or 0, reduction)
            image, shape, time = frame.view, frame.shape, frame.time
        scene = as_scene(image)
        size = (shape or scene.shape)[::-1]
        has_alpha = isinstance(image, np.ndarray) and image.shape[2:] in ((2,), (4,))
        decoded = DecodedShot(
            shot, stamp, scene, size, _factor(reduction, size), image if has_alpha else None, time
        )
        self._recent.append(decoded)
        return decoded


def _factor(reduction: Reduction | None, size: tuple[int, int]) -> int:
    return 1 << int(math.log2(max(reduction(size[::-1]), 1))) if reduction else 1


def _bytes_of(decoded: DecodedShot) -> int:
    scene = decoded.scene
    planes = [*scene.planes.values(), scene.mask, scene.pixels_per_meter, decoded.cutout]
    return sum(plane.nbytes for plane in planes if plane is not None)
