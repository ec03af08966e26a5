"""Examples as image pyramids, kept between the passes of learning while memory lasts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import areas
from vocus.core.cache import MemoryCache
from vocus.core.examples import Example
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Boxes
from vocus.top_down.appearance.learning.clutter import clutter
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import first_octave

CLUTTER, UNSEEN_CLUTTER = -1, -2  # the indices of the generated pictures: one to learn from, one to test on

_KEPT_BYTES = 400 << 20


class LoadedExample(NamedTuple):
    """An example's pixels and boxes. `avoided` holds its boxes and its ignore boxes."""

    pyramids: Pyramids
    boxes: Boxes
    avoided: Boxes
    generated: bool


class LoadedExamples:
    """The examples by index. All must have the first one's `modes`.

    `detail` is the least size, over that of an example's objects, that its pyramid shows in full detail.
    `for_network` takes only the first mode, and leaves memory for the network's own learning.
    """

    def __init__(self, examples: Sequence[Example], detail: float = 0.65, for_network: bool = False) -> None:
        self.examples, self._detail = examples, detail
        self._first = first_octave(
            min(float(areas(one.boxes).min(initial=np.inf)) for one in examples) ** 0.5 * self._detail
        )
        self._kept: MemoryCache[int, LoadedExample] = MemoryCache(
            _KEPT_BYTES // (2 if for_network else 1), _bytes_of
        )
        start = next(index for index, example in enumerate(examples) if len(example.boxes))
        scene = as_scene(examples[start].image)
        self.modes = tuple(scene.planes)[: 1 if for_network else None]
        self._prepare(start, examples[start], scene)

    def __getitem__(self, index: int) -> LoadedExample:
        if (kept := self._kept.get(index)) is not None:
            return kept
        if index < 0:
            planes = {
                mode: clutter(-index) if mode == "color" else clutter(-index)[..., 1] for mode in self.modes
            }
            return self._prepare(index, Example(planes), Scene(planes))
        return self._prepare(index, self.examples[index], as_scene(self.examples[index].image))

    def forget(self) -> None:
        """Free the memory of all that was loaded."""
        self._kept.keep_only(lambda _: False)

    def _prepare(self, index: int, example: Example, scene: Scene) -> LoadedExample:
        if not set(self.modes) <= set(scene.planes):
            raise InputError(
                f"{example.name or 'example'}: it has {' and '.join(scene.planes)}, but the first "
                f"example has {' and '.join(self.modes)}. Learn from scenes of one kind."
            )
        boxes = example.boxes_within(scene.shape)
        first = first_octave(float(areas(boxes).min()) ** 0.5 * self._detail) if len(boxes) else self._first
        pyramids = Pyramids(scene, self.modes, 0 if index < 0 else min(first, first_octave(min(scene.shape))))
        return self._kept.put(
            index, LoadedExample(pyramids, boxes, np.concatenate([example.boxes, example.ignore]), index < 0)
        )


def _bytes_of(example: LoadedExample) -> int:
    pyramids = example.pyramids
    size = 2 * sum(octaves.buffer.nbytes for octaves in pyramids.octaves)  # channels take as much again
    return size + sum(
        plane.nbytes for plane in (pyramids.mask, pyramids.pixels_per_meter) if plane is not None
    )
