"""Draws a contact sheet: several pictures or maps side by side, each under its name."""

from collections.abc import Mapping

import numpy as np
from PIL import Image

from vocus.draw.canvas import INK, PAPER, as_picture
from vocus.draw.overlays import colored, heat_levels
from vocus.draw.text import draw_text
from vocus.kernels.arrays import Array, Pixels

_GAP, _CAPTION = 10, 26


def draw_sheet(panels: Mapping[str, Array], *, columns: int = 4, width: int = 320) -> Pixels:
    """Lay out named panels in a grid, each `width` pixels wide and shaped like the first.

    uint8 panels are pictures. Others are maps, each scaled to its own largest value.
    """
    shape = next(iter(panels.values())).shape
    height = min(max(1, round(width * shape[0] / shape[1])), 4 * width)
    columns = min(columns, len(panels))
    rows = -(-len(panels) // columns)
    across, down = width + _GAP, height + _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * across + _GAP, rows * down + _GAP // 2), PAPER)
    for place, (name, panel) in enumerate(panels.items()):
        x, y = _GAP + place % columns * across, _GAP // 2 + place // columns * down
        draw_text(sheet, (x, y + _CAPTION / 2), name, INK, 15)
        sheet.paste(_thumbnail(panel, (width, height)), (x, y + _CAPTION))
    return np.asarray(sheet)


def _thumbnail(panel: Array, size: tuple[int, int]) -> Image.Image:
    if panel.dtype == np.uint8:
        return as_picture(panel).resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    return colored(heat_levels(panel, size))
