"""Pixel-exact copies of an example's box, as screens and drawings have them.

The network cannot tell a copy from a near miss, such as a button with another word. A few of the box's
bytes are compared at every place in the image, many places at once, and a checksum confirms each match.
"""

from __future__ import annotations

import zlib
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
_WIDTH = 64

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

    def copies(self, image: Pixels) -> Boxes:
        """The boxes of its copies."""
        (height, width), line = self.shape[:2], image[0].size
        if image.shape[2:] != self.shape[2:] or height > image.shape[0] or width > image.shape[1]:
            return np.empty((0, 4))
        probes, starts, depth = np.array(self.probes), np.empty(_MOST_COPIES, np.int64), image[0, 0].size
        last = (image.shape[0] - height) * line + line - width * depth
        count = _matches(
            image.reshape(-1), last, probes[:, 0] * line + probes[:, 1], probes[:, 2].copy(), starts
        )
        boxes = []
        for start in starts[:count].tolist():
            y, x = divmod(start // depth, image.shape[1])
            pixels = np.ascontiguousarray(image[y : y + height, x : x + width])
            if start % depth == 0 and pixels.shape == self.shape and zlib.crc32(pixels.data) == self.checksum:
                boxes.append((x, y, x + width, y + height))
        return np.array(boxes, float).reshape(-1, 4)


@kernel(allocates=False)
def _matches(data: Array, last: int, offsets: Array, values: Array, starts: Array) -> int:
    """Fill `starts` with the places up to `last` from which all offsets lead to their value."""
    count = 0
    for start in range(0, last + 1, _WIDTH):
        alive = -1
        if start + _WIDTH <= last:
            for probe in range(len(offsets)):
                alive &= simd.bits(simd.load(data, start + offsets[probe], _WIDTH) == values[probe])
                if alive == 0:
                    break
        for lane in range(min(_WIDTH, last + 1 - start) if alive else 0):
            same = (alive >> lane) & 1 == 1
            for probe in range(len(offsets) if same else 0):
                same = same and data[start + lane + offsets[probe]] == values[probe]
            if same and count < len(starts):
                starts[count] = start + lane
                count += 1
    return count
