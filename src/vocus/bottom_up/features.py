"""From pixels to feature maps: contrasts and orientations on each level, added across levels."""

from functools import cache

import numpy as np

from vocus.bottom_up.contrast import PROTOTYPES, add_contrast, color_nearness
from vocus.bottom_up.orientation import add_orientations, inhibit_across
from vocus.bottom_up.settings import Settings
from vocus.imaging.color import rgb_to_gray_a_b
from vocus.imaging.planes import empty_planes
from vocus.imaging.pyramid import block_means, double, halve, visible_block_means
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Mask, Pixels
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

GRAY_FEATURES = 6  # on, off and four orientations; the four colors follow

_CELLS_PER_BAND = 1 << 20  # before the halvings: a large image as floats would take four times its size


def grid_of(shape: tuple[int, ...], level: int) -> tuple[int, int]:
    """The rows and columns of cells on a level."""
    return -(-shape[0] >> level), -(-shape[1] >> level)


def finest_planes(pixels: Pixels, mask: Mask | None, level: int, settings: Settings) -> Floats:
    """Gray, and for a color image a and b, on the grid of `level`."""
    halvings = level if settings.gaussian_levels is None else min(level, settings.gaussian_levels)
    rows, columns = grid_of(pixels.shape, level)
    block, shape = 1 << (level - halvings), (rows << halvings, columns << halvings)
    if mask is not None:  # holes are filled from far away, so the image is taken whole
        return _reduced(visible_block_means(pixels, mask, block, shape), shape[1], halvings)
    step = max(_CELLS_PER_BAND // (shape[1] << halvings), 8)
    if not halvings or rows <= step:
        return _reduced(block_means(pixels, block, shape), shape[1], halvings)
    planes = empty_planes(1 if pixels.ndim == 2 else 3, rows, columns)
    for top in range(0, rows, step):
        start, stop = max(top - 1, 0), min(top + step + 1, rows)  # the blur reaches into the next row
        band = block_means(pixels, block, shape, range(start << halvings, stop << halvings))
        planes[:, top : top + step] = _reduced(band, shape[1], halvings)[:, top - start :][:, :step]
    return planes


def _reduced(planes: Floats, width: int, halvings: int) -> Floats:
    if len(planes) == 3:
        rgb_to_gray_a_b(planes)
    for done in range(halvings):
        planes = halve(planes, width >> done)
    return planes


def fill_features(planes: Floats, width: int, settings: Settings, out: Floats) -> None:
    """Write the 6 or 10 feature maps of `planes` to `out`. The gray plane is used up."""
    radii = _as_array(settings.radii)
    _add_across_scales(planes, width, settings.scales, radii, settings.color_gain, out)
    inhibit_across(out[2:GRAY_FEATURES], settings.cross_inhibition)


@kernel
def _add_across_scales(
    planes: Floats, width: int, scales: int, radii: Array, color_gain: float, out: Floats
) -> None:
    """From coarse to fine. One call does it all, since each return to Python holds up other threads."""
    total = out
    for scale in range(scales - 1, -1, -1):
        level, columns = planes, width
        for _ in range(scale):
            level, columns = halve(level, columns), (columns + 1) // 2
        coarser, total = total, empty_planes(len(out), level.shape[1], columns) if scale else out
        if scale == scales - 1:
            for cell in range(0, total.size, LANES):
                simd.store(total, cell, simd.splat(np.float32(0), LANES))
        else:
            double(coarser, (columns + 1) // 2, total)
        gray = level[0]
        add_contrast(gray, columns, radii, 1.0, total[:2])
        add_orientations(gray, columns, total[2:GRAY_FEATURES])
        for index in range(GRAY_FEATURES, len(out)):  # gray's plane is free now
            color_nearness(level, PROTOTYPES[index - GRAY_FEATURES], gray)
            add_contrast(gray, columns, radii, color_gain, total[index : index + 1])


@cache
def _as_array(radii: tuple[int, ...]) -> Array:
    return np.array(radii, np.int64)
