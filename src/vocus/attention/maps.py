"""The feature and conspicuity maps of a scene, and its bottom-up saliency."""

from collections.abc import Iterator, Mapping

import numpy as np

from vocus.arrays import Floats, Mask, Pixels
from vocus.attention import plain
from vocus.attention.settings import Settings

NAMES = (
    *("intensity_on", "intensity_off"),
    *("orientation_0", "orientation_45", "orientation_90", "orientation_135"),
    *("green", "blue", "red", "yellow"),
    *("intensity", "orientation", "color"),
)


class Maps(Mapping[str, Floats]):
    """Read-only maps by name, on a grid that spans the scene evenly."""

    def __init__(self, planes: Mapping[str, Pixels], mask: Mask | None, level: int, settings: Settings):
        self.settings = settings
        parts = [plain.all_maps(pixels, level, settings) for pixels in planes.values()]
        self.names = tuple(name if mode == "color" else f"{mode}.{name}" for mode in planes for name in NAMES)
        self.stack = np.concatenate([part[0] for part in parts]).astype(np.float32)
        self.saliency = sum(part[1] for part in parts).astype(np.float32)

    def weighted_sum(self, gains: Floats) -> Floats:
        """The sum of the maps times their `gains`, clipped at 0."""
        return np.tensordot(gains, self.stack, 1).clip(0)

    def __getitem__(self, name: str) -> Floats:
        return self.stack[self.names.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)
