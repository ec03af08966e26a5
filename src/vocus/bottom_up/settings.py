"""The levels, radii and thresholds of bottom-up attention, and the choice of pyramid level for an image."""

import math
from typing import Any

import msgspec
from msgspec.structs import asdict, force_setattr

from vocus.errors import InputError, number, whole_number

MAX_LEVEL = 8
_LEAST_SIDE = 80  # cells along the side of a square map; a 400×300 image gets level 2
_MOST_CELLS = 2**20  # bounds the memory of a search for small objects in a large image
_OBJECT_CELLS = (3, 6, 32)  # the shortest, best and longest object that three levels show
_LIMITS = {
    "level": (0, MAX_LEVEL),
    "scales": (1, 8),
    "peak_threshold": (0.0, 0.99),
    "region_threshold": (0.01, 1.0),
    "margin": (0, 32),
    "gaussian_levels": (0, MAX_LEVEL),
    "cross_inhibition": (0.0, 1.0),
    "color_gain": (0.0, 100.0),
    "border": (0, 1000),
    "weight_limit": (1.0, 1e6),
}


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Give these to `Scene(image, settings=...)`. Lengths are in cells of a pyramid level.

    `level`: the finest pyramid level, whose cells are `2**level` pixels wide. `None` follows the
    size of the image and of the target.
    `scales`: how many levels are added up.
    `radii`: of the surrounds.
    `peak_threshold`: uniqueness counts the maxima above this share of a map's largest value.
    `region_threshold`: a focus grows over the cells above this share of its peak.
    `margin`: how far inhibition of return reaches beyond a focus's region.
    `peaks_only`: only local maxima become foci, never the slope of an inhibited region.
    `gaussian_levels`: how many of the halvings down to `level` use a Gaussian, after the color
    conversion. The others average blocks of pixels before it. `None` is all of them.
    `cross_inhibition`: the share of the perpendicular orientation map that is taken from each, so
    that blobs and corners count for less than bars.
    `color_gain`: the color maps' factor. At 2.55, a Lab unit of color equals one of lightness.
    `equalize`: scale the conspicuity maps to one range, and not to their largest feature map.
    `near_only`: in range, what is farther than its surround is a gap, and adds no intensity contrast.
    `border`: over this distance, bottom-up saliency falls to half at the edge of the image.
    `weight_limit`: learned weights stay between this and its inverse.
    """

    level: int | None = None
    scales: int = 3
    radii: tuple[int, ...] = (3, 7)
    peak_threshold: float = 0.75
    region_threshold: float = 0.75
    margin: int = 1
    peaks_only: bool = True
    gaussian_levels: int | None = 0
    cross_inhibition: float = 0.5
    color_gain: float = 2.55
    equalize: bool = True
    near_only: bool = True
    border: int = 7
    weight_limit: float = 1000.0

    def __post_init__(self) -> None:
        if not isinstance(self.radii, tuple | list) or not 1 <= len(self.radii) <= 8:
            raise InputError(f"radii must be 1 to 8 radii, such as (3, 7), not {self.radii!r}.")
        force_setattr(self, "radii", tuple(whole_number("a radius", radius, 1, 100) for radius in self.radii))
        for name, (least, most) in _LIMITS.items():
            value = getattr(self, name)
            if value is not None or name not in ("level", "gaussian_levels"):
                check: Any = whole_number if isinstance(least, int) else number
                force_setattr(self, name, check(name, value, least, most))
        for name in ("peaks_only", "equalize", "near_only"):
            force_setattr(self, name, bool(getattr(self, name)))

    @classmethod
    def published(cls) -> "Settings":
        """The papers' equations, without any of the defaults' departures."""
        return cls(
            level=2,
            peak_threshold=0.5,
            peaks_only=False,
            gaussian_levels=None,
            cross_inhibition=0.0,
            color_gain=1.0,
            equalize=False,
            near_only=False,
            border=0,
            weight_limit=10_000.0,
        )

    def replace(self, **changes: Any) -> "Settings":
        """A copy with some values changed."""
        return Settings(**(asdict(self) | changes))

    def level_for(
        self, shape: tuple[int, int], shift: int = 0, size: tuple[float, float] | None = None
    ) -> int:
        """The finest level for an image of this (height, width).

        `shift` is a target's preference, in levels. `size` overrides it with the least and most
        pixels of the object's longer side.
        """
        level, area = self.level, shape[0] * shape[1]
        if level is None:
            level = _level_of_image(area) + shift if size is None else _level_of_objects(*size)
            level = max(level, 0, math.ceil(math.log2(area / _MOST_CELLS) / 2))
        return min(level, MAX_LEVEL, min(shape).bit_length() - 1)

    def reduction(self, shape: tuple[int, int], shift: int = 0) -> int:
        """By what power of two an image may shrink and still give maps of the same grid."""
        if self.level is not None or self.gaussian_levels is None:
            return 1
        level = min(self.level_for(shape, shift), _level_of_image(shape[0] * shape[1]))
        return 1 << max(level - self.gaussian_levels - 1, 0)


def shift_for(shape: tuple[int, int], side: float) -> int:
    """By how many levels to leave the image's own, so that an object this many pixels long shows.

    It is 0 for most objects, which lets their targets share one set of maps.
    """
    own = _level_of_image(shape[0] * shape[1])
    least = math.ceil(math.log2(side / _OBJECT_CELLS[2]))
    most = math.floor(math.log2(side / _OBJECT_CELLS[0]))
    return max(min(own, most), least, 0) - own


def _level_of_image(area: int) -> int:
    return max(math.floor(math.log2(area / _LEAST_SIDE**2) / 2), 0)


def _level_of_objects(least: float, most: float) -> int:
    middle = (math.log2(least) + math.log2(most)) / 2
    return min(
        round(middle - math.log2(_OBJECT_CELLS[1])),
        math.floor(math.log2(least) - math.log2(_OBJECT_CELLS[0])),
    )


DEFAULTS = Settings()
