"""Which bands of a raster a scene shows, so that a target is searched in the bands that taught it."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from vocus.core.scene import Scene
from vocus.errors import InputError, whole_number


class BandChoice(NamedTuple):
    """The `numbers` of some bands, from 1, `out_of` so many. `is_default` unless the user chose them."""

    numbers: tuple[int, ...]
    out_of: int
    is_default: bool


class RasterScene(Scene):
    """A scene that was read from a raster."""

    def __init__(self, image: Any, band_choice: BandChoice, **options: Any) -> None:
        super().__init__(image, **options)
        self.band_choice = band_choice


def checked_bands(bands: Any) -> tuple[int, ...]:
    """One band's number, or three."""
    if np.ndim(bands) != 1 or len(bands) not in (1, 3):
        raise InputError(
            f"bands must be one number for gray, or three for red, green and blue, not {bands!r}."
        )
    return tuple(whole_number("a band", band, 1) for band in bands)


def shared_bands(choices: Collection[BandChoice | None]) -> tuple[tuple[int, ...] | None, tuple[int, ...]]:
    """The bands that the user chose in all of these rasters, if any, and how many those rasters have."""
    chosen = [one for one in choices if one and not one.is_default]
    if len({one.numbers for one in chosen}) != 1:
        return None, ()
    return chosen[0].numbers, tuple(sorted({one.out_of for one in chosen}))


def as_option(bands: tuple[int, ...]) -> str:
    """The numbers as --bands takes them."""
    return ",".join(map(str, bands))
