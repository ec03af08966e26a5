"""From pixels to feature maps: contrasts and orientations on each level, added across levels."""

from functools import cache

import numpy as np

from vocus.arrays import Array, Floats, Mask, Pixels
from vocus.attention.contrast import PROTOTYPES, add_contrast, color_nearness
from vocus.attention.orientation import add_orientations, inhibit_across
from vocus.attention.settings import Settings
from vocus.imaging.color import rgb_to_gray_a_b
from vocus.imaging.planes import empty_planes
from vocus.imaging.pyramid import block_means, double, halve, visible_block_means

GRAY_FEATURES = 6  # on, off and four orientations; the four colors follow


def grid_of(shape: tuple[int, ...], level: int) -> tuple[int, int]:
    """The rows and columns of cells on a level."""
    return -(-shape[0] >> level), -(-shape[1] >> level)


def finest_planes(pixels: Pixels, mask: Mask | None, level: int, settings: Settings) -> Floats:
    """Gray, and for a color image a and b, on the grid of `level`."""
    halvings = level if settings.gaussian_levels is None else min(level, settings.gaussian_levels)
    rows, columns = grid_of(pixels.shape, level)
    block, shape = 1 << (level - halvings), (rows << halvings, columns << halvings)
    planes = (
        block_means(pixels, block, shape) if mask is None else visible_block_means(pixels, mask, block, shape)
    )
    if len(planes) == 3:
        rgb_to_gray_a_b(planes)
    for above in range(halvings, 0, -1):
        planes = halve(planes, columns << above)
    return planes


def fill_features(planes: Floats, width: int, settings: Settings, out: Floats) -> None:
    """Write the 6 or 10 feature maps of `planes` to `out`. The gray plane is used up."""
    _add_across_scales(planes, width, settings.scales, settings, out)
    inhibit_across(out[2:GRAY_FEATURES], settings.cross_inhibition)


def _add_across_scales(planes: Floats, width: int, scales: int, settings: Settings, out: Floats) -> None:
    if scales > 1:
        half, half_width = halve(planes, width), (width + 1) // 2
        coarser = empty_planes(len(out), half.shape[1], half_width)
        _add_across_scales(half, half_width, scales - 1, settings, coarser)
        double(coarser, half_width, out)
    else:
        out.fill(0)
    gray, radii = planes[0], _as_array(settings.radii)
    add_contrast(gray, width, radii, 1.0, out[:2])
    add_orientations(gray, width, out[2:GRAY_FEATURES])
    for index in range(GRAY_FEATURES, len(out)):  # gray's plane is free now
        color_nearness(planes, PROTOTYPES[index - GRAY_FEATURES], gray)
        add_contrast(gray, width, radii, settings.color_gain, out[index : index + 1])


@cache
def _as_array(radii: tuple[int, ...]) -> Array:
    return np.array(radii, np.int64)
