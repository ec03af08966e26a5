"""Examples as the learner revisits them: loaded once while memory lasts, and again beyond that."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import areas
from vocus.core.examples import Example
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Boxes
from vocus.top_down.appearance.learning.clutter import clutter
from vocus.top_down.appearance.sizes import first_octave
from vocus.top_down.appearance.view import View

CLUTTER = -1  # the index of the generated background

_SMALLER = 0.65  # the least size, over an example's own, at which mistakes are seen in full detail
_KEPT_BYTES = 400 << 20


class Photo(NamedTuple):
    """An example's pixels and boxes. `avoided` holds its boxes and its ignore boxes."""

    view: View
    boxes: Boxes
    avoided: Boxes


class Photos:
    """The examples by index. All must have the first one's `modes`."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        self._first = first_octave(
            min(float(areas(one.boxes).min(initial=np.inf)) for one in examples) ** 0.5 * _SMALLER
        )
        self._kept: dict[int, Photo] = {}
        self._room, self._lock = _KEPT_BYTES, threading.Lock()
        start = next(index for index, example in enumerate(examples) if len(example.boxes))
        scene = as_scene(examples[start].image)
        self.modes = tuple(scene.planes)
        self._prepare(start, examples[start], scene)

    def __getitem__(self, index: int) -> Photo:
        if index in self._kept:
            return self._kept[index]
        if index == CLUTTER:
            planes = {mode: clutter() if mode == "color" else clutter()[..., 1] for mode in self.modes}
            return self._prepare(index, Example(planes), Scene(planes))
        return self._prepare(index, self.examples[index], as_scene(self.examples[index].image))

    def _prepare(self, index: int, example: Example, scene: Scene) -> Photo:
        if not set(self.modes) <= set(scene.planes):
            raise InputError(
                f"{example.name or 'example'}: it has {' and '.join(scene.planes)}, but the first "
                f"example has {' and '.join(self.modes)}. Learn from scenes of one kind."
            )
        boxes = example.boxes_within(scene.shape)
        first = first_octave(float(areas(boxes).min()) ** 0.5 * _SMALLER) if len(boxes) else self._first
        view = View(scene, self.modes, 0 if index == CLUTTER else min(first, first_octave(min(scene.shape))))
        photo = Photo(view, boxes, np.concatenate([example.boxes, example.ignore]))
        size = 2 * sum(octaves.buffer.nbytes for octaves in view.octaves)  # channels take as much again
        size += sum(plane.nbytes for plane in (view.mask, view.pixels_per_meter) if plane is not None)
        with self._lock:
            if size <= self._room:
                self._room -= size
                self._kept[index] = photo
        return photo
