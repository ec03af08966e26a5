"""Bit masks that track which windows of a tile are still alive, one bit for each lane of a SIMD vector.

`vectors` has rows of (start in the integral images, live lanes, passing lanes), in rising order of start.
`lanes` has one mask for each vector of the tile's grid.
"""

from numba.cpython.unsafe.numbers import trailing_zeros

from vocus.cascade.tiles import Block
from vocus.kernels.arrays import Array
from vocus.kernels.jit import kernel

# Neighboring windows that are judged together. After the first stages few of them are alive, so a wider
# vector would mostly compute for dead ones.
LANES = 8
ALL = (1 << LANES) - 1
_EVEN = 0x55555555


@kernel(allocates=False)
def mark_wanted(blocks: Array, tile: Block, lanes: Array) -> None:
    """Set the bits of the tile's windows that lie in any of `blocks`."""
    for row in range(tile[3] - tile[1]):
        for vector in range(lanes.shape[1]):
            lanes[row, vector] = 0
    for block in range(len(blocks)):
        left, right = max(blocks[block, 0], tile[0]) - tile[0], min(blocks[block, 2], tile[2]) - tile[0]
        top, bottom = max(blocks[block, 1], tile[1]) - tile[1], min(blocks[block, 3], tile[3]) - tile[1]
        for start in range(left // LANES * LANES, right, LANES):
            wanted = (ALL << max(left - start, 0)) & ((1 << min(right - start, LANES)) - 1)
            for row in range(top, bottom):
                lanes[row, start // LANES] |= wanted


@kernel(allocates=False)
def hide_skipped(vectors: Array, at_border: bool, pitch: int, lanes: Array) -> None:
    """OpenCV's skip rule: a visited window that fails stage 0 hides the next one in its row.

    Where a row is entered in the middle, only the first window that does not fail depends on what
    came before. It stays alive for now, and `lanes` changes from the wanted lanes to those in doubt.
    """
    expected, carry, unsure, row = -1, 0, False, 0
    for index in range(len(vectors)):
        at, passed = vectors[index, 0], vectors[index, 2]
        if at != expected:
            row = at // pitch
            carry, unsure = 0, not (at_border and at == row * pitch)
        failed = vectors[index, 1] & ~passed
        others = ALL & ~failed
        doubt = others & -others if unsure else 0
        failed &= ~carry
        from_even = failed & ~(failed + (failed & ~(failed << 1) & _EVEN))  # runs that begin in an even lane
        hidden = carry | (from_even << 1) & ~_EVEN | ((failed ^ from_even) << 1) & _EVEN
        place = (at - row * pitch) // LANES
        vectors[index, 2] = passed & lanes[row, place] & (doubt | ~hidden)
        lanes[row, place] = doubt
        expected, carry, unsure = at + LANES, hidden >> LANES, unsure and not others


@kernel(allocates=False)
def repack(vectors: Array) -> int:
    """Cover the passing windows with as few vectors as possible, each beginning at a live window."""
    count, last, packed = 0, -LANES, 0
    for index in range(len(vectors)):
        at, live = vectors[index, 0], vectors[index, 2]
        shift = max(last + LANES - at, 0)  # the lanes that the last vector covers too
        packed |= (live << (LANES - shift)) & ALL
        vectors[max(count - 1, 0), 1] = packed
        live = live >> shift << shift
        # A branch on what is left would often be mispredicted, so masks choose: `new` is all ones or 0.
        first, new = trailing_zeros(live | 1 << LANES), -live >> 63
        last, packed = last + ((at + first - last) & new), live >> first | packed & ~new
        vectors[count, 0], vectors[count, 1] = last, packed
        count -= new
    return count
