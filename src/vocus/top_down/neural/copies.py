"""Pixel-exact copies of an example's box, as screens and drawings have them.

The network cannot tell a copy from a near miss, such as a button with another word. A few of the box's
bytes are compared at every place in the image, many places at once, and a checksum confirms each match.
"""

from __future__ import annotations

import math
import zlib
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np

from vocus.errors import InputError
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Boxes, Pixels
from vocus.kernels.jit import kernel

_PROBES = 48
_RARE = 8  # of the probes are taken from the rarest values, which rule out most places
_LEAST_DETAIL = 0.05  # changes from row to row, and from column to column, per pixel of the longer side
_MOST_COPIES = 20_000
_WIDTH = 64  # bytes that are compared at once
_BAND = 1 << 16  # bytes that stay in the cache for all fingerprints

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class Fingerprint(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A box's class, the `shape` of its pixels, their CRC-32, and `probes` as row, byte in the row, value."""

    label: _Count
    shape: Annotated[tuple[_Count, ...], msgspec.Meta(min_length=2, max_length=3)]
    checksum: int
    probes: Annotated[
        tuple[tuple[_Count, _Count, _Count], ...], msgspec.Meta(min_length=3, max_length=_PROBES)
    ]

    def __post_init__(self) -> None:
        if (np.max(self.probes, 0) >= (self.shape[0], np.prod(self.shape[1:]), 256)).any():
            raise InputError("probes must be bytes within the shape")

    @classmethod
    def of(cls, image: Pixels, box: Array, label: int) -> Fingerprint | None:
        """The box's fingerprint, unless it is so plain or striped that it also matches when shifted."""
        left, top, right, bottom = np.round(box).astype(int)
        pixels = np.ascontiguousarray(image[top:bottom, left:right])
        if min(pixels.shape[:2]) < 3:
            return None
        edges = [np.diff(pixels, axis=axis).astype(bool) for axis in (0, 1)]
        if min(some.sum() / max(pixels.shape[:2]) for some in edges) < _LEAST_DETAIL:
            return None
        flat = pixels.ravel()
        places = np.random.default_rng(0).integers(len(flat), size=16 * _PROBES)
        rarest = places[np.argsort(np.bincount(flat[places])[flat[places]], kind="stable")[:_RARE]]
        places = np.append(rarest, places[: _PROBES - _RARE])
        probes = np.column_stack([*np.divmod(places, pixels[0].size), flat[places]]).tolist()
        return cls(label, pixels.shape, zlib.crc32(flat.data), tuple(map(tuple, probes)))

    def confirmed(self, image: Pixels, starts: Array) -> Boxes:
        """The boxes that start at these bytes of the image and have the checksum."""
        (height, width), depth, boxes = self.shape[:2], image[0, 0].size, []
        for start in starts.tolist():
            y, x = divmod(start // depth, image.shape[1])
            pixels = np.ascontiguousarray(image[y : y + height, x : x + width])
            if start % depth == 0 and pixels.shape == self.shape and zlib.crc32(pixels.data) == self.checksum:
                boxes.append((x, y, x + width, y + height))
        return np.array(boxes, float).reshape(-1, 4)


def copies_in(image: Pixels, fingerprints: tuple[Fingerprint, ...]) -> dict[Fingerprint, Boxes]:
    """The boxes of the copies of each fingerprint. Those that match nowhere may be left out."""
    lasts, offsets, values = _probes_for(image.shape, fingerprints)
    starts, counts = np.empty((len(lasts), _MOST_COPIES), np.int64), np.zeros(len(lasts), np.int64)
    _matches(image.reshape(-1), lasts, offsets, values, starts, counts)
    found = zip(fingerprints, starts, counts.tolist(), strict=True)
    return {one: one.confirmed(image, own[:count]) for one, own, count in found if count}


@lru_cache(maxsize=64)
def _probes_for(shape: tuple[int, ...], fingerprints: tuple[Fingerprint, ...]) -> tuple[Array, Array, Array]:
    """For each, the last byte of such an image at which it may start, and its probes' offsets and values."""
    line, depth = math.prod(shape[1:]), math.prod(shape[2:])
    lasts, probes = np.full(len(fingerprints), -1), np.zeros((len(fingerprints), _PROBES, 3), np.int64)
    for index, one in enumerate(fingerprints):
        height, width = one.shape[:2]
        if shape[2:] == one.shape[2:] and height <= shape[0] and width <= shape[1]:
            lasts[index] = (shape[0] - height + 1) * line - width * depth
            probes[index] = np.resize(one.probes, (_PROBES, 3))
    return lasts, probes[..., 0] * line + probes[..., 1], probes[..., 2].astype(np.uint8)


@kernel(allocates=False)
def _matches(data: Array, lasts: Array, offsets: Array, values: Array, starts: Array, counts: Array) -> None:
    """Fill each row of `starts` with the places up to its last from which all offsets lead to their value."""
    for band in range(0, len(data), _BAND):
        for index in range(len(lasts)):
            last, own, wanted = lasts[index], offsets[index], values[index]
            first, second, first_value, second_value = own[0], own[1], wanted[0], wanted[1]
            for start in range(band, min(band + _BAND, last + 1), _WIDTH):
                alive = -1
                if start + _WIDTH <= last:  # two probes rule out nearly all places, so the branch is foreseen
                    alive = simd.bits(
                        (simd.load(data, start + first, _WIDTH) == first_value)
                        & (simd.load(data, start + second, _WIDTH) == second_value)
                    )
                    if alive == 0:
                        continue
                    for probe in range(2, _PROBES):
                        alive &= simd.bits(simd.load(data, start + own[probe], _WIDTH) == wanted[probe])
                        if alive == 0:
                            break
                for lane in range(min(_WIDTH, last + 1 - start) if alive else 0):
                    same = (alive >> lane) & 1 == 1
                    for probe in range(_PROBES if same else 0):
                        same = same and data[start + lane + own[probe]] == wanted[probe]
                    if same and counts[index] < starts.shape[1]:
                        starts[index, counts[index]] = start + lane
                        counts[index] += 1
