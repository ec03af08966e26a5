"""Background subtraction for one box: did this place look the same while the object was elsewhere?

A tracker that adapts can slip onto a post or a patch of ground, and learn that. Earlier frames expose it.
Where the camera travels, they match nothing, and so change nothing.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import around, centers, sides
from vocus.core.scene import Scene
from vocus.kernels.arrays import Array, Boxes, Pixels
from vocus.tracking.camera_motion import CameraMotion
from vocus.tracking.matching import SIDE, find_patches, patches_of
from vocus.tracking.windows import copied

_KEPT = 4  # frames
_APART = 0.8  # sizes of the object
_SAME = 0.2  # the squared difference over the patch's variance

_SURROUNDS = (1.8, 2.8)  # times the box, which may hold only a part of what has moved
_TURNED = 0.25  # of the picture; after a wider pan, one shift no longer aligns two frames
_FAINT = 20.0  # a change, summed over the colors, that says nothing
_LEAST_CHANGED, _LONE = 0.04, 0.5  # the share that must have changed, and the most of that share on the rim
_PLACES = (np.mgrid[:SIDE, :SIDE][::-1] + 0.5) / SIDE - 0.5
_RIM = abs(_PLACES).max(0) > 0.45


class Mover(NamedTuple):
    """A patch that has changed: the x y from a box's center to its own, and its area over the box's."""

    off: Array
    fill: float


class _Snapshot(NamedTuple):
    scene: Scene
    offset: Array
    box: Boxes


class Backdrop:
    """A few frames, each with the object at another place, and how far the camera has turned since."""

    def __init__(self, scene: Scene, box: Boxes) -> None:
        self._camera, self._offset = CameraMotion(), np.zeros(4)
        self._camera.shift(scene.image, box)
        self._snapshots = deque([_Snapshot(copied(scene), self._offset, box)], _KEPT)
        find_patches(scene.image, patches_of(scene.image, box), box)  # or loading its kernels stalls a frame

    def shift(self, image: Pixels, box: Boxes) -> Array:
        """Go on to the next frame. Return the x y by which the background moved."""
        shift = self._camera.shift(image, box)
        self._offset = self._offset + np.concatenate([shift, shift])
        return shift

    def offer(self, scene: Scene, box: Boxes) -> None:
        """A frame in which the object is surely in this box."""
        if self._is_elsewhere(self._snapshots[-1], box):
            self._snapshots.append(_Snapshot(copied(scene), self._offset, box))

    def holds(self, image: Pixels, box: Boxes) -> bool:
        """Whether what is in the box was there before the object came."""
        patch = patches_of(image, box)
        return any(
            find_patches(one.scene.image, patch, box + one.offset - self._offset)[1][0] < _SAME
            for one in self._snapshots
            if self._is_elsewhere(one, box)
        )

    def mover(self, image: Pixels, box: Boxes) -> Mover | None:
        """What has come to the box's place. None unless that stands alone."""
        reach = _TURNED * max(image.shape)
        aligned = [one for one in self._snapshots if abs(one.offset - self._offset).max() < reach]
        for surround in _SURROUNDS if aligned else ():
            wider = around(centers(box), surround * sides(box))
            before = [
                patches_of(one.scene.image, wider + one.offset - self._offset)[0]
                for one in aligned
                if self._is_elsewhere(one, wider)
            ]
            if not before:
                break
            changes = abs(patches_of(image, wider) - before).sum(1).min(0)  # any one may show another mover
            noise = 2 * np.sort(changes[_RIM])[_RIM.sum() // 2] + _FAINT
            shown = np.minimum(np.maximum(changes / noise - 1, 0), 1)
            share = float(shown.mean())
            if shown[_RIM].mean() < _LONE * share and share > _LEAST_CHANGED:
                return Mover((_PLACES * shown).mean((1, 2)) / share * sides(wider)[0], share * surround**2)
        return None

    def _is_elsewhere(self, snapshot: _Snapshot, box: Boxes) -> bool:
        x1, y1, x2, y2 = (box[0] + snapshot.offset - self._offset).tolist()
        left, top, right, bottom = snapshot.box[0].tolist()
        across, down = abs(x1 + x2 - left - right), abs(y1 + y2 - top - bottom)
        return bool(across > _APART * (x2 - x1 + right - left) or down > _APART * (y2 - y1 + bottom - top))
