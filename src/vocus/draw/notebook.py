"""Puts a picture into HTML, for notebooks and the teaching page."""

import base64
from typing import Any

from vocus.core.markup import as_png
from vocus.imaging.pixels import as_pixels


def data_address(image: Any) -> str:
    """An `img` element's source that holds the picture itself."""
    return f"data:image/png;base64,{base64.b64encode(as_png(as_pixels(image))).decode()}"
