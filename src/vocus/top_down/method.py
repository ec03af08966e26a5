"""What a top-down method supplies. Blending, inhibition of return and files are shared."""

from typing import NamedTuple, Protocol

from vocus.core.scene import Scene
from vocus.kernels.arrays import Floats


class Fit(NamedTuple):
    """What a method makes of one peak of its map, in image pixels."""

    score: float  # raw, so that it compares across images
    box: tuple[float, float, float, float] | None = None  # None: take the grown region's
    peak: tuple[float, float] | None = None  # None: take the map cell's center


class Guidance(Protocol):
    """A method's answer for one scene."""

    @property
    def map(self) -> Floats:
        """Top-down saliency, zero or more, on any grid that spans the whole scene evenly."""

    def fit(self, x: float, y: float) -> Fit:
        """Describe the peak at this image position."""


class Method(Protocol):
    """What was learned about a target: an immutable, tagged `msgspec.Struct`."""

    @property
    def fits_boxes(self) -> bool:
        """Whether a focus's box is the whole object, and so may limit a classifier's scales."""

    def guide(self, scene: Scene, size: tuple[float, float] | None) -> Guidance:
        """Look at the scene. `size` limits the object's longer side, in pixels."""

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what power of two an image of this shape may shrink before it is searched."""

    def describe(self) -> list[tuple[str, str]]:
        """Rows for a target's table."""
