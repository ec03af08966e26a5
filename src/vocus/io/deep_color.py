"""Reads the 16-bit colors of PNG, TIFF and PPM files, of which Pillow keeps only the high bytes."""

import re
from typing import IO

import numpy as np
from PIL import ImageFile

from vocus.errors import InputError
from vocus.kernels.arrays import Array

_BITS, _PLANES = 258, 284  # TIFF tags
_DEEP_LAYOUT = re.compile("(RGB[AX]?|LA);16")  # as Pillow names the stored layout


def is_deep_color(picture: ImageFile.ImageFile) -> bool:
    """Whether the current page, which must not be decoded yet, is one for `read_deep_color`."""
    codec, _, _, layout = picture.tile[0] if picture.tile else ("", None, 0, "")
    tags = getattr(picture, "tag_v2", {})
    if codec == "raw" and picture.mode[:3] == "RGB" and tags.get(_PLANES) == 2 and tags[_BITS][0] > 8:
        raise InputError("its 16-bit colors lie in separate planes. Save it interleaved or compressed.")
    if getattr(picture, "is_animated", False) and picture.format == "PNG":  # frames build on each other
        return False
    return bool(_DEEP_LAYOUT.search(str(layout))) or (codec == "ppm" and layout == ("RGB", 65535))


def read_deep_color(picture: ImageFile.ImageFile, twin: ImageFile.ImageFile, stream: IO[bytes]) -> Array:
    """The current page as uint16 (H, W, 3 or 4). `twin` is the same file, opened a second time."""
    codec, _, offset, layout = picture.tile[0]
    if codec == "ppm":
        stream.seek(offset)
        values = np.frombuffer(stream.read(6 * picture.width * picture.height), ">u2")
        return values.astype(np.uint16).reshape(picture.height, picture.width, 3)
    if layout == "LA;16B":  # its four bytes pass through unchanged as 8-bit RGBA
        picture.tile = [tile._replace(args="RGBA") for tile in picture.tile]
        return np.asarray(picture).view(">u2").astype(np.uint16)[..., [0, 0, 0, 1]]
    high = np.asarray(picture).astype(np.uint16)
    if _fills_its_range(high) and "transparency" not in picture.info:  # spare the second decoding
        return high * np.uint16(257)
    twin.seek(picture.tell())
    twin.tile = [  # told the other byte order, Pillow keeps the low bytes
        tile._replace(args=_swapped(args) if isinstance(args, str) else (_swapped(args[0]), *args[1:]))
        for tile in twin.tile
        if (args := tile.args)
    ]
    return np.asarray(high << 8 | np.asarray(twin))


def _fills_its_range(high_bytes: Array) -> bool:
    """Whether the bulk of the colors spans so much that the low bytes make no visible difference."""
    sample = high_bytes[::8, ::8, :3]
    sample = sample[sample < 255]  # saturated pixels say nothing of the range
    return bool(sample.size and np.ptp(np.percentile(sample, [2, 98])) >= 128)


def _swapped(layout: str) -> str:
    return re.sub(";16[BLN]", ";16L" if layout.endswith("B") else ";16B", layout)
