"""Template matching: finds the patch of an object's last detection again, near its predicted place."""

import numpy as np

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Boxes, Floats, Pixels, as_int64
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

SIDE = LANES  # cells across a box
SHAPE = (3, SIDE, SIDE)

_REACH = 5  # cells
_SPAN = 2 * _REACH + 1
_RADII = np.hypot(*np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2) / (SIDE / 2)
_WEIGHTS = (1.1 - _RADII).clip(0, 0.3).astype(np.float32)  # a box's corners are mostly background
_WEIGHTS /= _WEIGHTS.sum()
_HALVES = np.array([np.rot90(2 * _WEIGHTS * (np.arange(SIDE) < SIDE / 2), turns) for turns in range(4)])
_NOISE = 100.0  # the variance, over three colors, that says nothing


def patches_of(image: Pixels, boxes: Boxes) -> Floats:
    """(n, 3, SIDE, SIDE): the mean color of each cell of each box."""
    return _sampled(image, boxes, 0)


def find_patches(
    image: Pixels, patches: Floats, boxes: Boxes, *, halves: bool = False
) -> tuple[Boxes, Array]:
    """Each box moved to where its patch fits best, and the squared error there over the patch's variance.

    With `halves`, only the left, right, upper or lower half has to fit. The rest may be hidden.
    """
    patches, weights = np.ascontiguousarray(patches), _HALVES if halves else _WEIGHTS[None]
    moved, errors = np.empty((len(boxes), len(weights), 4)), np.empty((len(boxes), len(weights)))
    _search(patches, _sampled(image, boxes, _REACH), weights, np.ascontiguousarray(boxes, np.float64), moved)
    there = patches_of(image, moved.reshape(-1, 4))  # half a cell off would look like a change
    _compare(patches, there, weights, errors)
    best = np.arange(len(boxes)), errors.argmin(1)
    return moved[best], errors[best]


def _sampled(image: Pixels, boxes: Boxes, rim: int) -> Floats:
    out = np.empty((len(boxes), 3, SIDE + 2 * rim, SIDE + 2 * rim), np.float32)
    _sample(np.atleast_3d(image), np.ascontiguousarray(boxes, np.float64), rim, out)
    return out


@kernel(brief=True)
def _sample(image: Pixels, boxes: Boxes, rim: int, out: Floats) -> None:
    """Each cell is the mean of four pixels. Past the image, its border repeats."""
    channels, cells = image.shape[2], out.shape[2]
    places = np.empty((2, 2 * cells), np.uint32)
    for index in range(len(boxes)):
        for axis in range(2):
            start, step = boxes[index, axis], (boxes[index, axis + 2] - boxes[index, axis]) / (2 * SIDE)
            for at in range(2 * cells):
                places[axis, at] = min(max(start + (at - 2 * rim + 0.5) * step, 0), image.shape[1 - axis] - 1)
        for y in range(cells):
            upper, lower = image[places[1, 2 * y]], image[places[1, 2 * y + 1]]
            for x in range(cells):
                left, right = places[0, 2 * x], places[0, 2 * x + 1]
                for color in range(3):
                    own = np.uint32(min(color, channels - 1))
                    total = upper[left, own] + upper[right, own] + lower[left, own] + lower[right, own]
                    out[index, color, y, x] = np.float32(np.int32(total)) * np.float32(0.25)


@kernel(brief=True)
def _search(patches: Floats, surroundings: Floats, weights: Floats, boxes: Boxes, out: Array) -> None:
    """The moved box for each patch and each set of weights."""
    errors = np.empty((_SPAN, _SPAN))
    for index in range(len(patches)):
        for kind in range(len(weights)):
            patch, best = patches[index], (_REACH, _REACH)
            errors[best] = np.inf
            for y in range(_SPAN):
                for x in range(_SPAN):
                    errors[y, x] = _error(patch, surroundings[index], weights[kind], x, y)
                    if errors[y, x] < errors[best]:
                        best = y, x
            (y, x), box = best, boxes[index]
            across = (x - _REACH + _vertex(errors[y], x)) * (box[2] - box[0]) / SIDE
            down = (y - _REACH + _vertex(errors[:, x], y)) * (box[3] - box[1]) / SIDE
            for edge in range(4):
                out[index, kind, edge] = box[edge] + (down if edge % 2 else across)


@kernel(brief=True, allocates=False)
def _compare(patches: Floats, others: Floats, weights: Floats, out: Array) -> None:
    for index in range(len(patches)):
        for kind in range(len(weights)):
            patch, other = patches[index], others[index * len(weights) + kind]
            error = _error(patch, other, weights[kind], as_int64(0), as_int64(0))
            out[index, kind] = error / (_variance(patch, weights[kind]) + _NOISE)


@kernel(inline=True, allocates=False)
def _error(patch: Floats, surroundings: Floats, weights: Floats, x: int, y: int) -> float:
    side, total = surroundings.shape[2], simd.splat(np.float32(0), LANES)
    for row in range(SIDE):
        squares = simd.splat(np.float32(0), LANES)
        for color in range(3):
            change = simd.load(patch, (color * SIDE + row) * SIDE, LANES)
            change -= simd.load(surroundings, (color * side + y + row) * side + x, LANES)
            squares = simd.multiply_add(change, change, squares)
        total = simd.multiply_add(squares, simd.load(weights, row * SIDE, LANES), total)
    return float(simd.total(total))


@kernel(allocates=False)
def _variance(patch: Floats, weights: Floats) -> float:
    variance = 0.0
    for color in range(3):
        mean = 0.0
        for y in range(SIDE):
            for x in range(SIDE):
                mean += weights[y, x] * patch[color, y, x]
                variance += weights[y, x] * patch[color, y, x] ** 2
        variance -= mean**2
    return variance


@kernel(inline=True, allocates=False)
def _vertex(errors: Array, at: int) -> float:
    """Where the parabola through the least value and its neighbors has its tip."""
    if not 0 < at < len(errors) - 1:
        return 0.0
    bend = errors[at - 1] + errors[at + 1] - 2 * errors[at]
    return float((errors[at - 1] - errors[at + 1]) / (2 * bend + 1e-6))
