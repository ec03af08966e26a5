"""Region proposals from the network: a linear head slides over the feature maps of an image pyramid.

The pyramid brings objects to about one size, the anchor's. At each cell, the head reads 3×3 cells that are
spread over the anchor, and gives a score for each class and the change from the anchor to the object's box.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from vocus.core.boxes import around
from vocus.core.stored import numbers_in
from vocus.core.tiling import tile_grid
from vocus.imaging.octaves import Octaves
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.kernels.jit import kernel
from vocus.top_down.appearance.sizes import Expectation
from vocus.top_down.neural.features import CELL, CELL_LENGTH, UNIT, cell_features
from vocus.top_down.neural.inputs import resized_input
from vocus.top_down.neural.keeping import kept
from vocus.top_down.neural.layers import Matrix, Quantized
from vocus.top_down.neural.regression import CHANGES
from vocus.top_down.neural.trunk import Network

TAPS = 9
LEAST_ANCHOR, MOST_ANCHOR = 24.0, 96.0  # pixels

_PIXELS = 200_000  # in a pyramid, unless a large image's objects need more
_STEP = 1.5  # between its levels
_REACH = 1.23  # a level finds sizes within this factor of its own
_MOST_SCALE = 0.7  # of such an image; finer levels would cost too much
_FIXED_SCALE = 0.6  # of one of such an image's levels
_SPREAD = 0.4  # the distance between taps, as a share of the anchor's side
_STRETCHING = 0.7  # how far levels are stretched toward making the anchor square
_TILE = 1024
_OUTPUT_UNIT = 2**11
_GROUP = 8  # outputs in a vector
_FAINT = 0.03  # a score that proposes nothing


class LevelTile(NamedTuple):
    """A tile of one level: its `box` in the image, the `shape` that it is resized to, and its `own` cells."""

    box: tuple[float, ...]
    shape: tuple[int, int]
    own: tuple[int, ...]  # x1 y1 x2 y2; the others belong to neighboring tiles

    def features(self, network: Network, octaves: Octaves) -> Array:
        """(rows, columns, CELL_LENGTH)."""
        batch = resized_input(octaves, np.array(self.box), self.shape)
        return kept(network, batch, lambda: np.asarray(cell_features(network(batch))[0]))

    def from_image(self, boxes: Boxes) -> Boxes:
        """Boxes in the image's pixels, in those of the tile."""
        return np.asarray((boxes - self.box[:2] * 2) / self.steps)

    @property
    def steps(self) -> tuple[float, ...]:
        """The image's pixels to one of the tile, as x y x y."""
        left, top, right, bottom = self.box
        return ((right - left) / self.shape[1], (bottom - top) / self.shape[0]) * 2


class Anchor(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The root of the area, in pixels of a level, and the width over height of the objects."""

    size: Annotated[float, msgspec.Meta(ge=LEAST_ANCHOR, le=MOST_ANCHOR)]
    aspect: Annotated[float, msgspec.Meta(ge=1e-3, le=1e3)]

    @property
    def stretch(self) -> Array:
        """By how much levels are squeezed in x and y. It has few values, so that targets share levels."""
        return np.asarray(np.exp2(round(_STRETCHING * math.log2(self.aspect)) * np.array([0.5, -0.5])))

    @property
    def sides(self) -> Array:
        """Its width and height in a level."""
        return np.asarray(self.size * self.aspect ** np.array([0.5, -0.5]) / self.stretch)

    @property
    def taps(self) -> Array:
        """(TAPS, 2): the x y distances, in cells, of those that the head reads."""
        steps = np.maximum(np.round(self.sides * _SPREAD / CELL), 1).astype(np.int64)
        return np.asarray(np.indices((3, 3)).reshape(2, -1).T[:, ::-1] * steps - steps, order="C")

    def boxes(self, cells: Array, columns: int) -> Boxes:
        """The anchor at these flat indices of a level's cells."""
        return around(np.column_stack(np.divmod(cells, columns)[::-1]) * CELL + 0.5, self.sides)

    def windows(self, shape: tuple[int, int], expected: Expectation) -> list[LevelTile]:
        """The tiles of all levels that a search of these sizes needs, in an image of this (height, width)."""
        usual = usual_scale(shape)
        affordable = max(usual, min(self.size / expected.usual[0], _MOST_SCALE))
        finest = min(affordable, _REACH * self.size / expected.least)
        coarsest = self.size / min(expected.most, 1.1 * math.sqrt(shape[0] * shape[1])) / _REACH
        # Where the objects decide the scale, a part of the image gets the same levels as the whole.
        base = _FIXED_SCALE if finest >= _STEP * usual else usual
        first = math.ceil(math.log(base / finest, _STEP) - 1e-9)
        levels = range(first, max(math.floor(math.log(base / coarsest, _STEP)), first) + 1)
        return [tile for level in levels for tile in _tiles(self, shape, base / _STEP**level)]


class DenseHead(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`weights` are float32 (classes + CHANGES, TAPS × CELL_LENGTH + 1); each row ends in its bias."""

    anchor: Anchor
    classes: Annotated[int, msgspec.Meta(ge=1)]
    weights: bytes

    def __post_init__(self) -> None:
        self.rows()

    def rows(self) -> Floats:
        """The weights as an array."""
        return numbers_in("weights", self.weights, "<f4", (self.classes + CHANGES, TAPS * CELL_LENGTH + 1))

    def outputs(self, features: Array) -> Floats:
        """(rows × columns, classes + CHANGES) for a window's features."""
        matrix, biases, taps, _ = _prepared(self)
        rows, columns, _ = features.shape
        out = np.empty((rows * columns + 2, self.classes + CHANGES), np.float32)  # with slack
        _add_taps(matrix.padded(features.reshape(-1, CELL_LENGTH)), rows, columns, taps, biases, out)
        return out[:-2]

    def propose(self, window: LevelTile, features: Array) -> Array:
        """For the promising cells: the anchor in the image's pixels, its best class's score, its changes."""
        outputs = self.outputs(features)
        rows = np.empty((len(outputs), 5 + CHANGES))
        steps, corner, sides = np.array(window.steps[:2]), np.array(window.box[:2]), _prepared(self)[3]
        count = _collect(outputs, features.shape[1], np.array(window.own), sides, steps, corner, rows)
        most = max(len(outputs) // 5, 100)
        return rows[np.argpartition(rows[:count, 4], -most)[-most:]] if count > most else rows[:count]


def usual_scale(shape: tuple[int, int]) -> float:
    """The scale of the finest level of a pyramid that has the usual number of pixels."""
    return math.sqrt(_PIXELS * (1 - _STEP**-2) / (shape[0] * shape[1]))


@lru_cache(maxsize=1024)
def _tiles(anchor: Anchor, shape: tuple[int, int], scale: float) -> list[LevelTile]:
    """A level's tiles. Their sides are multiples of 16 pixels, which is how the input is sampled."""
    size, tiles = np.array(shape[::-1]), []
    width, height = np.maximum(np.round(size * scale / anchor.stretch / 16), 1).astype(int).tolist()
    grid = tile_grid((height, width), (_TILE // 16,) * 2, int(2 * MOST_ANCHOR) // 16)
    for tile, own in zip(*grid, strict=True):
        box = tile * np.tile(size / (width, height), 2)
        cells = (own - np.tile(tile[:2], 2)) * (16 // CELL)
        columns, rows = (16 * (tile[2:] - tile[:2])).tolist()
        tiles.append(LevelTile(tuple(box.tolist()), (rows, columns), tuple(cells.tolist())))
    return tiles


@lru_cache(maxsize=64)
def _prepared(head: DenseHead) -> tuple[Matrix, Floats, Array, Array]:
    """Each cell is multiplied once with the weights of all taps, which then only need adding up."""
    rows = head.rows()
    by_tap = rows[:, :-1].reshape(len(rows), TAPS, -1).transpose(1, 0, 2).reshape(-1, CELL_LENGTH)
    numbers = Quantized.of(by_tap * (_OUTPUT_UNIT / UNIT), np.zeros(len(by_tap)))
    return Matrix(numbers), np.pad(rows[:, -1], (0, _GROUP)), head.anchor.taps, head.anchor.sides


@kernel(allocates=False)
def _add_taps(products: Array, rows: int, columns: int, taps: Array, biases: Floats, out: Floats) -> None:
    """Each cell's outputs, a group at a time. The last group runs into the next cell's, or into slack."""
    outputs, width = len(biases) - _GROUP, products.shape[1]
    for y in range(rows):
        for x in range(columns):
            for first in range(0, outputs, _GROUP):
                total = simd.splat(np.int32(0), _GROUP)
                for tap in range(TAPS):
                    column, row = x + taps[tap, 0], y + taps[tap, 1]
                    if 0 <= row < rows and 0 <= column < columns:
                        at = (row * columns + column) * width + tap * outputs + first
                        total += simd.convert(simd.load(products, at, _GROUP), np.int32)
                result = simd.convert(total, np.float32) * (1 / _OUTPUT_UNIT) + simd.load(
                    biases, first, _GROUP
                )
                simd.store(out, (y * columns + x) * outputs + first, result)


@kernel(allocates=False)
def _collect(
    outputs: Floats, columns: int, own: Array, sides: Array, steps: Array, corner: Array, rows: Array
) -> int:
    classes, count = outputs.shape[1] - CHANGES, 0
    for y in range(own[1], own[3]):
        for x in range(own[0], own[2]):
            cell, row = outputs[y * columns + x], rows[count]
            row[4] = cell[0]
            for output in range(1, classes):
                row[4] = max(row[4], cell[output])
            if row[4] > _FAINT:
                for axis in range(2):
                    middle = corner[axis] + ((y if axis else x) * CELL + 0.5) * steps[axis]
                    reach = sides[axis] * steps[axis] / 2
                    row[axis], row[axis + 2] = middle - reach, middle + reach
                for change in range(CHANGES):
                    row[5 + change] = cell[classes + change]
                count += 1
    return count
