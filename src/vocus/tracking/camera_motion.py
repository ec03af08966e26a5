"""How far the background moved from one frame to the next, by matching thumbnails from coarse to fine."""

import numpy as np

from vocus.kernels.arrays import Array, Boxes, Pixels
from vocus.kernels.jit import kernel

_SIDE = 128  # of a thumbnail
_REACH = 10  # pixels of a thumbnail of half that size
_LARGEST = 24  # a difference in gray counts no more, so that things which move on their own count little
_CLEAR, _FAINT = 0.8, 0.2  # a shift must leave at most this share of the difference, and remove this much
_SHARP = 0.5  # of the difference two pixels further on


class CameraMotion:
    """Follows a camera that pans, tilts or shakes."""

    def __init__(self) -> None:
        self._last: tuple[Pixels, Pixels] | None = None

    def shift(self, image: Pixels, objects: Boxes) -> Array:
        """The x y pixels by which the background moved. `objects` are what to leave out of the last frame."""
        step = max(-(-max(image.shape[:2]) // _SIDE), 2)
        fine = np.empty((image.shape[0] // step, image.shape[1] // step), np.uint8)
        coarse = np.empty((fine.shape[0] // 2, fine.shape[1] // 2), np.uint8)
        _shrink(np.atleast_3d(image), step, fine, coarse)
        last, self._last = self._last, (fine, coarse)
        if last is None or last[0].shape != fine.shape or min(coarse.shape) < 4:
            return np.zeros(2)
        return np.asarray(
            np.multiply(_match(*last, fine, coarse, np.ascontiguousarray(objects / step)), step)
        )


@kernel(allocates=False)
def _shrink(image: Pixels, step: int, fine: Pixels, coarse: Pixels) -> None:
    green, near, far = image.shape[2] // 2, step // 4, 3 * step // 4
    for y in range(fine.shape[0]):
        upper, lower = image[y * step + near], image[y * step + far]
        for x in range(fine.shape[1]):
            left, right = x * step + near, x * step + far
            fine[y, x] = (
                upper[left, green] + upper[right, green] + lower[left, green] + lower[right, green]
            ) // 4
    for y in range(coarse.shape[0]):
        above, below = fine[2 * y], fine[2 * y + 1]
        for x in range(coarse.shape[1]):
            coarse[y, x] = (above[2 * x] + above[2 * x + 1] + below[2 * x] + below[2 * x + 1]) // 4


@kernel
def _match(
    old_fine: Pixels, old_coarse: Pixels, fine: Pixels, coarse: Pixels, objects: Boxes
) -> tuple[float, float]:
    limits = _limits(fine, objects, 1.0)
    x, y = _best(old_fine, fine, limits, 0, 0, 1, 1, 1)
    least = _difference(old_fine, fine, limits, x, y, 1)
    further = min(
        _difference(old_fine, fine, limits, x + 2, y, 1), _difference(old_fine, fine, limits, x, y + 2, 1)
    )
    if least > _SHARP * further:  # most cameras move so little that the wide search is not needed
        across, down = min(_REACH, coarse.shape[1] // 4), min(_REACH, coarse.shape[0] // 4)
        x, y = _best(old_coarse, coarse, _limits(coarse, objects, 0.5), 0, 0, across, down, 2)
        x, y = _best(old_fine, fine, limits, 2 * x, 2 * y, 1, 1, 1)
        least = _difference(old_fine, fine, limits, x, y, 1)
    still = _difference(old_fine, fine, limits, 0, 0, 1)
    if still - least < _FAINT or (max(abs(x), abs(y)) > 1 and least > _CLEAR * still):
        x, y, least = 0, 0, still
    left, right = (
        _difference(old_fine, fine, limits, x - 1, y, 1),
        _difference(old_fine, fine, limits, x + 1, y, 1),
    )
    above, below = (
        _difference(old_fine, fine, limits, x, y - 1, 1),
        _difference(old_fine, fine, limits, x, y + 1, 1),
    )
    return x + _vertex(left, least, right), y + _vertex(above, least, below)


@kernel
def _limits(thumbnail: Pixels, objects: Boxes, scale: float) -> Pixels:
    """The most that each pixel's difference counts: nothing on the objects."""
    limits: Pixels = np.full(thumbnail.shape, _LARGEST, np.uint8)
    for box in objects:
        for y in range(max(int(box[1] * scale) - 1, 0), min(int(box[3] * scale) + 2, limits.shape[0])):
            for x in range(max(int(box[0] * scale) - 1, 0), min(int(box[2] * scale) + 2, limits.shape[1])):
                limits[y, x] = 0
    return limits


@kernel(allocates=False)
def _best(
    old: Pixels, new: Pixels, limits: Pixels, x: int, y: int, across: int, down: int, rows: int
) -> tuple[int, int]:
    """The best shift around x y. A slight cost for distance settles the ties of a blank background."""
    best, least = (x, y), np.inf
    for dy in range(y - down, y + down + 1):
        for dx in range(x - across, x + across + 1):
            difference = _difference(old, new, limits, dx, dy, rows) + 0.005 * (abs(dx) + abs(dy))
            if difference < least:
                best, least = (dx, dy), difference
    return best


@kernel(allocates=False)
def _difference(old: Pixels, new: Pixels, limits: Pixels, dx: int, dy: int, rows: int) -> float:
    """The mean difference over every `rows`th row of what both show."""
    height, width = old.shape
    start, stop, total, count = max(-dx, 0), min(width, width - dx), 0, 0
    for y in range(max(-dy, 0), min(height, height - dy), rows):
        before, after, most = old[y, start:stop], new[y + dy, start + dx : stop + dx], limits[y, start:stop]
        line, counted = np.uint16(0), np.uint16(0)
        for x in range(len(before)):
            change = np.uint8(max(before[x], after[x]) - min(before[x], after[x]))
            line, counted = np.uint16(line + min(change, most[x])), np.uint16(counted + most[x])
        total, count = total + int(line), count + int(counted)
    return (total + _LARGEST) / (count / _LARGEST + 1)


@kernel(inline=True)
def _vertex(before: float, least: float, after: float) -> float:
    """Where the tip of a V through three values lies."""
    return min(max((before - after) / (2 * max(max(before, after) - least, 0.5)), -0.5), 0.5)
