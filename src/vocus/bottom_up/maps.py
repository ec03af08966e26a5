"""The feature and conspicuity maps of a scene, and its bottom-up saliency."""

from collections.abc import Iterator, Mapping
from functools import cache, lru_cache

import numpy as np

from vocus.bottom_up.features import GRAY_FEATURES, fill_features, finest_planes, grid_of
from vocus.bottom_up.fusion import FAINT, fill_conspicuities, uniqueness, weighted_sum
from vocus.bottom_up.settings import Settings
from vocus.imaging.planes import as_planes, empty_planes
from vocus.imaging.resample import at_cell_centers
from vocus.kernels.arrays import Floats, Mask, Pixels, frozen
from vocus.kernels.simd import LANES

FEATURES = (
    *("intensity_on", "intensity_off"),
    *("orientation_0", "orientation_45", "orientation_90", "orientation_135"),
    *("green", "blue", "red", "yellow"),
)
CONSPICUITIES = ("intensity", "orientation", "color")


class Maps(Mapping[str, Floats]):
    """Maps by name, as (h, w) arrays on a grid that spans the scene evenly.

    The color mode has 13. Range and reflectance have 8 each, without colors, named as in
    "range.intensity_on". `saliency` is the bottom-up map that they fuse into.
    """

    def __init__(
        self, planes: Mapping[str, Pixels], mask: Mask | None, level: int, settings: Settings
    ) -> None:
        self.settings = settings
        self.names = _names(tuple(planes))
        self._grid = grid_of(next(iter(planes.values())).shape, level)
        self._stack = empty_planes(len(self.names), *self._grid)
        allowed = (
            _everywhere(self._grid) if mask is None else as_planes(at_cell_centers(mask, self._grid)[None])
        )
        saliencies, start = [], 0
        for mode, pixels in planes.items():
            stack = self._stack[start : (start := start + len(_names((mode,))))]
            finest = finest_planes(pixels, mask, level, settings)
            saliencies.append(self._fill_mode(mode, finest, allowed, stack))
        fused = saliencies[0] if len(planes) == 1 else self._fuse_modes(saliencies, allowed)
        fused *= _border_fade(self._grid, settings.border)
        self.saliency = frozen(fused)

    @property
    def stack(self) -> Floats:
        """All maps as one read-only (maps, h, w) view."""
        view = self._stack[..., : self._grid[1]]
        view.flags.writeable = False
        return view

    def weighted_sum(self, gains: Floats) -> Floats:
        """The sum of the maps times their `gains`, clipped at 0."""
        return self._sum(self._stack, gains)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.names:
            raise KeyError(f"{name!r} is not a map of this scene. Its maps are {', '.join(self.names)}.")
        return frozen(self.stack[self.names.index(name)])

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __repr__(self) -> str:
        return f"<Maps {self._grid[1]}×{self._grid[0]}: {', '.join(self.names)}>"

    def _fill_mode(self, mode: str, planes: Floats, allowed: Floats, stack: Floats) -> Floats:
        """Fill one mode's maps, and return its saliency: W(I) + W(O) + W(C)."""
        settings, groups = self.settings, 3 if len(stack) > len(FEATURES) else 2
        features, conspicuities = stack[:-groups], stack[-groups:]
        if len(planes) == 1 or groups == 2:
            features, groups = stack[:GRAY_FEATURES], 2
            stack[GRAY_FEATURES:] = 0
        fill_features(planes, self._grid[1], settings, features)
        ignored = FEATURES.index("intensity_off") if mode == "range" and settings.near_only else -1
        weights = fill_conspicuities(
            features, ignored, allowed, settings.peak_threshold, settings.equalize, conspicuities[:groups]
        )
        return self._sum(conspicuities, weights)

    def _fuse_modes(self, saliencies: list[Floats], allowed: Floats) -> Floats:
        """Modes share no unit, so they are scaled to one range, and uniqueness weighs them."""
        stack = as_planes(np.array(saliencies))
        peaks, weights = np.zeros((2, len(stack)), np.float32)
        uniqueness(stack, 1.0, allowed, self.settings.peak_threshold, peaks, weights)
        return self._sum(stack, weights / (peaks + np.float32(FAINT)))

    def _sum(self, stack: Floats, gains: Floats) -> Floats:
        rows, columns = self._grid
        flat = np.empty((1, 1, rows * columns + LANES), np.float32)
        weighted_sum(stack, gains, columns, flat)
        return flat[0, 0, :-LANES].reshape(rows, columns)


@cache
def _names(modes: tuple[str, ...]) -> tuple[str, ...]:
    gray = FEATURES[:GRAY_FEATURES] + CONSPICUITIES[:2]
    parts = (
        FEATURES + CONSPICUITIES if mode == "color" else (f"{mode}.{name}" for name in gray) for mode in modes
    )
    return tuple(name for part in parts for name in part)


@lru_cache(maxsize=4)
def _border_fade(grid: tuple[int, int], border: int) -> Floats:
    """What is cut by the frame looks like a small, separate thing, and would be overrated."""
    distances = (np.minimum(np.arange(count), np.arange(count)[::-1]) + 0.5 for count in grid)
    ramps = (np.minimum(0.5 + 0.5 * distance / max(border, 0.5), 1) for distance in distances)
    return np.outer(*ramps).astype(np.float32)


@lru_cache(maxsize=4)
def _everywhere(grid: tuple[int, int]) -> Floats:
    return as_planes(np.ones((1, *grid), np.float32))
