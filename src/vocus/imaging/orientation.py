"""The eight ways in which stored pixels can be rotated and mirrored, and how to undo them."""

from vocus.kernels.arrays import Pixels

Turn = tuple[bool, bool, bool]  # transpose, then mirror x, then mirror y

UPRIGHT: Turn = (False, False, False)
EXIF_TURNS: dict[object, Turn] = {
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


def upright(pixels: Pixels, turn: Turn) -> Pixels:
    """Apply a turn to gray or RGB pixels."""
    if turn == UPRIGHT:
        return pixels
    from vocus.imaging.rearrange import turned  # loads Numba, which most images do not need

    return turned(pixels, *turn)
