"""Encodes pictures as PNG, for notebooks and HTML."""

import base64
import io
from typing import Any

from vocus.draw.canvas import as_picture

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
