"""Pictures as notebooks and pages take them."""

import base64
import io
from collections.abc import Mapping
from typing import Any

from vocus.draw.canvas import as_picture
from vocus.draw.sheets import draw_sheet
from vocus.kernels.arrays import Pixels

_WIDTH = 960


def png(image: Any) -> bytes:
    """A PNG file's content, reduced to fit a notebook's column."""
    picture, stream = as_picture(image), io.BytesIO()
    picture.thumbnail((_WIDTH, _WIDTH))
    picture.save(stream, "PNG", compress_level=1)
    return stream.getvalue()


def data_address(image: Any) -> str:
    """An `img` element's source that holds the picture itself."""
    return f"data:image/png;base64,{base64.b64encode(png(image)).decode()}"


def planes_as_png(planes: Mapping[str, Pixels]) -> bytes:
    """One plane alone, or several under their names: side by side, but panoramas one above the other."""
    first, *others = planes.values()
    if not others:
        return png(first)
    columns = 1 if first.shape[1] > 2 * first.shape[0] else len(planes)
    return png(draw_sheet(planes, columns=columns, width=_WIDTH // columns - 20))
