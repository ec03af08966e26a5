"""`Scene`: an image, or several aligned images of one view, with a cache of the features computed from it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from vocus.bottom_up.settings import DEFAULTS, Settings
from vocus.core.markup import planes_as_png
from vocus.errors import InputError
from vocus.imaging.pixels import as_pixels
from vocus.kernels.arrays import Array, Floats, Mask, Pixels, frozen

if TYPE_CHECKING:
    from vocus.bottom_up.maps import Maps

Value = TypeVar("Value")

MODES = ("color", "range", "reflectance")


class Scene:
    """An image, or several aligned modes of one view, that shares feature work between searches.

    `image` is the "color" mode, also when it is gray; `layout="bgr"` names OpenCV's order. Pass a
    mapping from mode to image for several modes. `mask` is true where attention may look.
    `pixels_per_meter` gives, per pixel, the size that a meter has at the surface seen there, or 0.
    `settings` holds the levels, radii and thresholds of attention. Arrays are copied only if they
    must be converted, so leave them unchanged while the scene is in use.
    """

    def __init__(
        self,
        image: Any,
        *,
        mask: ArrayLike | None = None,
        layout: str = "rgb",
        pixels_per_meter: ArrayLike | None = None,
        settings: Settings = DEFAULTS,
    ) -> None:
        self.settings = _checked(settings)
        if isinstance(image, Scene) or hasattr(image, "to_scene"):
            raise InputError(
                "a Scene is made from images. For a mask or settings on a scene or scan, call "
                "scene.with_options(...) or scan.to_scene().with_options(...)."
            )
        given = image if isinstance(image, Mapping) else {"color": image}
        if not given or not set(given) <= set(MODES):
            raise InputError(f"a Scene's modes are {', '.join(MODES)}, not {list(given)}.")
        self.planes: Mapping[str, Pixels] = {
            mode: as_pixels(given[mode], layout) for mode in MODES if mode in given
        }
        height, width = next(iter(self.planes.values())).shape[:2]
        self.shape = (height, width)
        for mode, plane in self.planes.items():
            self._check_aligned(mode, plane.shape[:2])
        self.mask: Mask | None = self._aligned("mask", mask, np.bool_)
        self.pixels_per_meter: Floats | None = self._aligned("pixels_per_meter", pixels_per_meter, np.float32)
        self._cache: dict[Hashable, Any] = {}

    @property
    def image(self) -> Pixels:
        """The first plane: the picture to draw on, and what a one-mode classifier sees."""
        return next(iter(self.planes.values()))

    def with_options(self, mask: ArrayLike | None = None, settings: Settings | None = None) -> Scene:
        """The same view with a further mask or other settings, and nothing computed yet."""
        scene = copy.copy(self)
        scene.settings = self.settings if settings is None else _checked(settings)
        if mask is not None:
            given = self._aligned("mask", mask, np.bool_)
            scene.mask = given if self.mask is None else frozen(given & self.mask)
        return scene

    def rearranged(self, change: Callable[[Array], Array]) -> Scene:
        """A scene of what `change` cuts or packs from each plane, the mask and the scale alike."""
        mask, scales = (None if one is None else change(one) for one in (self.mask, self.pixels_per_meter))
        planes = {mode: change(plane) for mode, plane in self.planes.items()}
        return Scene(planes, mask=mask, pixels_per_meter=scales, settings=self.settings)

    @property
    def maps(self) -> Maps:
        """The feature and conspicuity maps by name, float32 on a grid coarser than the image."""
        return self.maps_at(self.settings.level_for(self.shape), self.settings)

    def maps_at(self, level: int, settings: Settings) -> Maps:
        """The maps whose cells are `2**level` pixels wide."""
        key = ("maps", level, settings)
        if key not in self._cache:
            from vocus.bottom_up.maps import Maps  # loads Numba

            self._cache[key] = Maps(self.planes, self.mask, level, settings)
        return cast("Maps", self._cache[key])

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the value stored under `key`, computing it on first use."""
        if key not in self._cache:
            self._cache[key] = compute()  # two threads may both compute; the values are equal
        return cast(Value, self._cache[key])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}  # quicker to compute again than to send

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.planes = {mode: frozen(plane) for mode, plane in self.planes.items()}
        self.mask = self._aligned("mask", self.mask, np.bool_)
        self.pixels_per_meter = self._aligned("pixels_per_meter", self.pixels_per_meter, np.float32)

    def __repr__(self) -> str:
        return f"<Scene {self.shape[1]}×{self.shape[0]}, {' and '.join(self.planes)}>"

    def _repr_png_(self) -> bytes:
        return planes_as_png(self.planes)

    def _aligned(self, name: str, values: ArrayLike | None, dtype: type) -> Any:
        if values is None:
            return None
        try:
            array = frozen(np.asarray(values, dtype))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be an array of shape {self.shape} ({error}).") from error
        self._check_aligned(name, array.shape)
        return array

    def _check_aligned(self, name: str, shape: tuple[int, ...]) -> None:
        if shape != self.shape:
            raise InputError(f"{name} has shape {shape}, but must match the image's {self.shape}.")


def _checked(settings: Settings) -> Settings:
    if not isinstance(settings, Settings):
        raise InputError(f"settings must be a vocus.Settings, not {settings!r}.")
    return settings


def as_scene(image: Any) -> Scene:
    """Accept a Scene, anything with a `to_scene` method (a Scan), or an image."""
    if isinstance(image, Scene):
        return image
    return cast(Scene, image.to_scene()) if hasattr(image, "to_scene") else Scene(image)
