"""Seeded videos of look-alike toys that roll over a cluttered desk, cross, hide behind posts and leave."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from vocus.core.boxes import around, clipped
from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.demo.scenes import TARGETS, scene, turned_toy
from vocus.kernels.arrays import Array

_POST = (92, 84, 78)
_NOISES = 7  # patterns of sensor noise, used in turn


class ToyVideo:
    """`count` equal toys on curved paths, which each leave at the other side. Iterate for its frames.

    A frame is an `Example` whose regions have ids. A toy of which less than half shows has no box. `size`
    is the range of their sides and `speed` that of their sizes a frame. `posts` hide them, and the camera
    sways by `sway` pixels. `paths` holds the (frames, count, 2) centers, also where they are hidden.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        count: int = 20,
        frames: int = 300,
        shape: tuple[int, int] = (480, 640),
        size: tuple[float, float] = (30, 42),
        speed: tuple[float, float] = (0.1, 0.2),
        posts: int = 2,
        sway: int = 0,
        target: str = "ball",
    ) -> None:
        random = np.random.default_rng([seed, count])
        self._label, self._frame = target, np.array(shape[::-1])
        world = (shape[0] + 2 * sway, shape[1] + 2 * sway)
        self._desk = Image.fromarray(scene(seed, count=0, shape=world, size=size, clutter=25).image)
        self._toys = [
            turned_toy(target, TARGETS[target], random.uniform(*size), random.uniform(-12, 12))
            for _ in range(count)
        ]
        self._sides = np.array([toy.size for toy in self._toys], float).reshape(-1, 2)
        lefts = np.linspace(0, world[1], posts + 2)[1:-1] - 0.75 * size[1]
        self._posts = [(round(left), round(left + 1.5 * size[1])) for left in lefts]
        self._noises = random.integers(0, 5, (_NOISES, *shape, 1), np.uint8)
        times = np.arange(frames)[:, None]
        self._views = np.round(sway * (1 + np.sin(times / (9, 13)))).astype(int)
        paths = [self._path(side, frames, speed, random) for side in self._sides.max(1)]
        self.paths: Array = np.reshape(paths, (count, frames, 2)).swapaxes(0, 1) + sway - self._views[:, None]

    def __len__(self) -> int:
        return len(self._views)

    def __iter__(self) -> Iterator[Example]:
        return map(self.frame, range(len(self)))

    def frame(self, index: int) -> Example:
        """One frame, with the toys that show."""
        view = self._views[index]
        picture = self._desk.crop((*view.tolist(), *(view + self._frame).tolist()))
        owners = Image.new("I", picture.size)
        corners = (self.paths[index] - self._sides / 2).round().astype(int)
        for number, (toy, corner) in enumerate(zip(self._toys, corners.tolist(), strict=True), 1):
            picture.paste(toy, tuple(corner), toy)
            owners.paste(number, tuple(corner), _outline(toy))
        for left, right in self._posts:
            for canvas, fill in ((picture, _POST), (owners, 0)):
                canvas.paste(fill, (left - view[0], 0, right - view[0], picture.height))
        boxes = clipped(around(corners + self._sides / 2, self._sides), picture.size[::-1])
        shown = [
            number
            for number, (toy, box) in enumerate(zip(self._toys, boxes.tolist(), strict=True), 1)
            if 2 * np.count_nonzero(np.asarray(owners.crop(box)) == number) >= np.asarray(_outline(toy)).sum()
        ]
        pixels = np.minimum(np.asarray(picture), 251) + self._noises[index % _NOISES]
        regions = Regions(boxes[np.array(shown, int) - 1], label=self._label, id=shown)
        return Example(pixels, regions, name=f"frame-{index}")

    def _path(
        self, side: float, frames: int, speed: tuple[float, float], random: np.random.Generator
    ) -> Array:
        """An arc that passes a point of the frame at some time."""
        times = np.arange(frames) - random.integers(frames)
        heading = random.uniform(0, 2 * np.pi) + (times * random.uniform(-0.006, 0.006)).clip(-0.6, 0.6)
        steps = random.uniform(*speed) * side * np.column_stack([np.cos(heading), np.sin(heading)])
        path = steps.cumsum(0)
        return np.asarray(path - path[times == 0] + random.uniform(0.2, 0.8, 2) * self._frame)


def _outline(toy: Image.Image) -> Image.Image:
    return toy.getchannel("A").point(lambda value: 255 * (value > 127), "1")
