"""What notebooks show: HTML tables, in which users' text stays text, and a scene's planes as a picture."""

import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np

from vocus.imaging.pixels import as_rgb
from vocus.kernels.arrays import Pixels

_COLUMN = 960  # pixels


def planes_as_png(planes: Mapping[str, Pixels]) -> bytes:
    """The planes side by side, but panoramas one above the other."""
    height, width = next(iter(planes.values())).shape[:2]
    return as_png(np.concatenate([as_rgb(plane) for plane in planes.values()], int(width <= 2 * height)))


def as_png(pixels: Pixels) -> bytes:
    """A PNG file's content, reduced to fit a notebook's column."""
    from PIL import Image  # slow to load, and not needed for a search

    picture, stream = Image.fromarray(pixels), io.BytesIO()
    picture.thumbnail((_COLUMN, _COLUMN))
    picture.save(stream, "PNG", compress_level=1)
    return stream.getvalue()


def html_table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), caption: str = "") -> str:
    """A table without styles, so that it follows the notebook's theme."""
    top = f"<caption>{escape(caption)}</caption>" if caption else ""
    head = f"<thead>{_row(header, 'th')}</thead>" if header else ""
    return f"<table>{top}{head}<tbody>{''.join(_row(row, 'td') for row in rows)}</tbody></table>"


def _row(cells: Sequence[object], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"
