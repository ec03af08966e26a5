"""Overlapping tiles that cover an image, for work that cannot take all of it at once."""

import numpy as np

from vocus.kernels.arrays import Array


def tile_grid(shape: tuple[int, int], size: tuple[int, int], overlap: int) -> tuple[Array, Array]:
    """The tiles of an image, row by row, and the part of the image that each is responsible for.

    `shape` and `size` are the (height, width) of the image and of a tile. Neighbors share at least
    `overlap` pixels, and the last tile of a row or column ends at the image's border. Both results are
    (n, 4) whole pixels. The parts cover the image once, and end midway through what neighbors share: an
    object no longer than `overlap` lies whole in the tile whose part holds its center.
    """
    rows, columns = (
        _spans(length, min(side, length), overlap) for length, side in zip(shape, size, strict=True)
    )
    pairs = np.stack([np.tile(columns, (len(rows), 1)), rows.repeat(len(columns), 0)], -1)
    return pairs[:, :2].reshape(-1, 4), pairs[:, 2:].reshape(-1, 4)


def _spans(length: int, side: int, overlap: int) -> Array:
    """Along one axis: each tile's start and stop, and those of its own part."""
    starts = np.append(np.arange(0, length - side, max(side - overlap, 1)), length - side)
    seams = np.concatenate([[0], (starts[1:] + starts[:-1] + side) // 2, [length]])
    return np.column_stack([starts, starts + side, seams[:-1], seams[1:]])
