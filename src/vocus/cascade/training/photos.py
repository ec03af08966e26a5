"""Reads each training image once: checks it, cuts out its objects, and caches its gray or edge image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vocus.cascade.model import Cascade
from vocus.cascade.training.jitter import jittered_copies
from vocus.cascade.training.positives import fit_to_window
from vocus.cascade.training.settings import TrainingSettings
from vocus.core.boxes import areas
from vocus.core.cache import MemoryCache
from vocus.core.examples import Example
from vocus.core.progress import Progress
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.imaging.gray import to_gray
from vocus.kernels.arrays import Boxes, Mask, Pixels
from vocus.kernels.threads import parallel_map, thread_count

LEAST_SIZE = 0.6  # of the window's side: a smaller box is mostly blur, which the scan never meets


class MaskedPlane(NamedTuple):
    """The plane that the cascade sees, and where windows may be centered."""

    plane: Pixels
    mask: Mask | None


@dataclass(frozen=True)
class TrainingPhoto:
    """An example as a source of backgrounds. `objects` holds its boxes, as given and as windows."""

    example: Example
    shape: tuple[int, ...]
    objects: Boxes
    cache: MemoryCache[Example, MaskedPlane]  # shared by all photos

    def view(self, cascade: Cascade) -> MaskedPlane:
        """From memory, or read again."""
        return self.cache.get(self.example) or _view(self.example, cascade)


def read_photos(
    examples: Sequence[Example],
    blank: Cascade,
    copies: int,
    settings: TrainingSettings,
    room: float,
    progress: Progress,
) -> tuple[list[TrainingPhoto], Pixels]:
    """The photos, with planes kept up to `room` bytes, and (boxes, copies, height, width) patches."""
    # Which planes are kept may vary between runs, but the result does not.
    cache: MemoryCache[Example, MaskedPlane] = MemoryCache(int(room), _bytes_of)
    nothing = np.empty((0, copies, *blank.window[::-1]), np.uint8)

    def read(index: int) -> tuple[TrainingPhoto, Pixels]:
        example = examples[index]
        view = cache.put(example, _view(example, blank))
        if not len(example.boxes):
            return TrainingPhoto(example, view.plane.shape, example.boxes, cache), nothing
        boxes = example.boxes_within(view.plane.shape)
        windows = fit_to_window(boxes, blank.window)
        patches = jittered_copies(
            view.plane,
            windows[large_enough(windows, blank.window)],
            blank.window,
            copies,
            np.random.default_rng([settings.seed, 0, index]),
            jitter=settings.jitter,
            mirror=settings.mirror,
        )
        return TrainingPhoto(example, view.plane.shape, np.vstack([boxes, windows]), cache), patches

    photos, cut, batch = [], [], 4 * thread_count()
    for start in range(0, len(examples), batch):
        for photo, patches in parallel_map(read, range(start, min(start + batch, len(examples)))):
            photos.append(photo)
            cut.append(patches)
        progress("reading images", len(photos), len(examples))
    return photos, np.concatenate(cut)


def large_enough(boxes: Boxes, window: tuple[int, int]) -> Mask:
    """Which boxes to learn from."""
    return np.asarray(areas(boxes) >= LEAST_SIZE**2 * np.prod(window))


def scene_of(example: Example) -> Scene:
    """The example's image, or an error that names it."""
    try:
        return as_scene(example.image)
    except InputError as error:
        raise InputError(f"{example.name}: {error}") from error


def _view(example: Example, cascade: Cascade) -> MaskedPlane:
    scene, mode = scene_of(example), cascade.mode or "color"
    if mode not in scene.planes and list(scene.planes) != ["color"]:  # a plain image stands for any mode
        raise InputError(
            f"{example.name} has no {mode} mode, only {', '.join(scene.planes)}. Choose one of them."
        )
    return MaskedPlane(to_gray(scene.planes.get(mode, scene.image), cascade.edge_threshold), scene.mask)


def _bytes_of(view: MaskedPlane) -> int:
    return sum(part.nbytes for part in view if part is not None)
