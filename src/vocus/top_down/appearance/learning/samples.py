"""Feature vectors for learning: jittered objects, random background and hard negatives."""

import numpy as np
from numpy.random import Generator

from vocus.imaging.octaves import Octaves
from vocus.imaging.patches import as_pictures, sample_patches
from vocus.kernels.arrays import Array, Floats, frozen
from vocus.top_down.appearance.channels import CELL, MARGIN, Channels
from vocus.top_down.appearance.colors import histogram
from vocus.top_down.appearance.descriptor import describe
from vocus.top_down.appearance.learning.loading import LoadedExample
from vocus.top_down.appearance.poses import CORRECTIONS, away_from, corrected
from vocus.top_down.appearance.proposals import Proposals, Proposer, Window
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import Expectation

_CONTEXT = 3  # cells around a window that its channels depend on
_FINE = 2 * CELL  # samples per cell; halving them blurs as the pyramid does
_SIDE = 12  # samples across an object, for its colors
_RADII = np.hypot(*np.mgrid[:_SIDE, :_SIDE] - (_SIDE - 1) / 2) / (_SIDE / 2)
_CENTRAL = (1.15 - _RADII).clip(0, 0.5)[..., None]  # a box's corners are mostly background


def jittered(poses: Floats, copies: int, spread: tuple[float, ...], random: Generator) -> Floats:
    """Each pose `copies` times in a row, with random corrections of up to `spread` each."""
    changes = random.uniform(-1, 1, (len(poses) * copies, CORRECTIONS)) * spread
    return corrected(poses.repeat(copies, 0), changes)


def object_colors(pyramids: Pyramids, poses: Floats, random: Generator) -> Array:
    """(modes, bins): the colors of the objects, under lights that vary a little."""
    counts = []
    for octaves in pyramids.octaves:
        patches = sample_patches(octaves, poses.repeat(16, 0), (_SIDE, _SIDE), (_SIDE, _SIDE))
        light = random.normal(0, 0.15, (len(poses), 1, 1, 16, 1)) + random.normal(
            0, 0.05, (len(poses), 1, 1, 16, 4)
        )
        relit = (patches[..., None].view(np.uint8) * np.exp(light, dtype=np.float32)).clip(0, 255)
        counts.append(histogram(relit.round().astype(np.uint8).view(np.uint32)[..., 0], _CENTRAL))
    return np.array(counts)


def image_colors(pyramids: Pyramids) -> Array:
    """(modes, bins): the colors of the whole image."""
    height, width = pyramids.shape
    tiles = [
        ((x + 0.5) * width / 4, (y + 0.5) * height / 4, width / 4, height / 4, 0)
        for x in range(4)
        for y in range(4)
    ]
    poses = np.array(tiles, np.float32)
    return np.array(
        [histogram(sample_patches(octaves, poses, (32, 32), (32, 32))) for octaves in pyramids.octaves]
    )


def fine_features(pyramids: Pyramids, poses: Floats, typicality: Floats) -> Floats:
    """What the rescorer sees at these poses, modes side by side."""
    return np.hstack(
        [describe(octaves, poses, table) for octaves, table in zip(pyramids.octaves, typicality, strict=True)]
    )


def coarse_features(pyramids: Pyramids, poses: Floats, window: Window, typicality: Floats) -> Floats:
    """What the proposer would see if a window lay exactly on each pose."""
    rows, columns = window.rows + 2 * _CONTEXT, window.columns + 2 * _CONTEXT
    span, shape = (window.width * _FINE, window.height * _FINE), (rows * _FINE, columns * _FINE)
    left = np.full(len(poses), MARGIN + _CONTEXT)
    top = left + np.arange(len(poses)) * rows
    mosaics = []
    for octaves in pyramids.octaves:
        pictures = as_pictures(sample_patches(octaves, poses, span, shape), len(poses))
        mosaics.append(Octaves(frozen(pictures.reshape(-1, shape[1], 3)), 1))
    return Channels(mosaics, [2]).windows(2, left, top, window[:2], typicality)


def window_features(pyramids: Pyramids, cells: Array, window: Window, typicality: Floats) -> list[Floats]:
    """What the proposer sees in the windows at these rows of x y level, in one array per level."""
    parts = []
    for level in np.unique(cells[:, 2]).tolist():
        x, y, _ = cells[cells[:, 2] == level].T
        parts.append(pyramids.channels([level])[0].windows(level, x, y, window[:2], typicality))
    return parts


def random_cells(
    photo: LoadedExample, window: Window, expected: Expectation, count: int, random: Generator
) -> Array:
    """Rows of x y level: up to `count` background windows, spread over the levels."""
    parts, levels = [np.empty((0, 3), np.intp)], window.levels(photo.pyramids, expected)
    for level, channels in zip(levels, photo.pyramids.channels(levels), strict=True):
        _, rows, columns, _, _ = channels.places[level]
        room = (max(columns - window.columns + 1, 0), max(rows - window.rows + 1, 0))
        places = (random.random((min(count // len(levels) + 1, room[0] * room[1] // 4), 2)) * room).astype(
            np.intp
        )
        parts.append(np.column_stack([places, np.full(len(places), level)]))
    cells = np.concatenate(parts)
    poses = window.poses(*cells.T)
    return np.asarray(cells[photo.pyramids.allows(poses) & away_from(poses, photo.avoided)])


def hard_negatives(photo: LoadedExample, proposer: Proposer, expected: Expectation, count: int) -> Proposals:
    """The proposer's best `count` places that hold no object."""
    found = proposer.propose(photo.pyramids, expected, count + 4 * len(photo.avoided))
    wrong = np.flatnonzero(away_from(found.poses, photo.avoided))[:count]
    return Proposals(*(column[wrong] for column in found))
