"""`Frame`, which every reader yields. It decodes lazily, in the thread that first uses its image."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vocus.io.grids import Grid

Shape = tuple[int, int]  # height, width
Reduction = Callable[[Shape], float]  # from the full shape to the largest factor to shrink it by


class Decoded(NamedTuple):
    """Pixels or a Scan. Reduced pixels come with the full image's shape, and a way to get it.

    A raster's come with the `scene` that holds its mask and scale, and with its `grid` on the map.
    """

    image: Any
    full_shape: Shape | None = None
    decode_full: Callable[[], Any] | None = None
    scene: Any = None
    grid: Grid | None = None


class Frame:
    """One image or scan of a source.

    `source` is its name, `index` counts from 0, and `time` is in seconds, or None. `pixel_aspect` is the
    width of a pixel over its height, as a player shows it. The rest is decoded on first use and may raise
    FileError, so one thread can list frames while others decode them.
    """

    __slots__ = ("_content", "index", "pixel_aspect", "source", "time")

    def __init__(
        self,
        source: str,
        index: int,
        time: float | None,
        decode: Callable[[], Decoded],
        pixel_aspect: float = 1.0,
    ) -> None:
        self.source, self.index, self.time, self.pixel_aspect = source, index, time, pixel_aspect
        self._content: Decoded | Callable[[], Decoded] = decode

    @property
    def image(self) -> Any:
        """Upright uint8 pixels, gray (H, W) or RGB (H, W, 3), or a Scan."""
        return self._decoded().image

    @property
    def view(self) -> Any:
        """What to search or learn from: `image`, or for a raster a Scene with its mask and its scale."""
        return self._decoded().scene or self.image

    @property
    def grid(self) -> Grid | None:
        """Where a raster lies on the map."""
        return self._decoded().grid

    @property
    def full_image(self) -> Any:
        """`image` at full size, to draw on. If that was reduced, each use decodes it again."""
        image, _, decode_full, *_ = self._decoded()
        return decode_full() if decode_full else image

    @property
    def shape(self) -> Shape | None:
        """Height and width of the full image. A Scan has none."""
        image, full_shape, *_ = self._decoded()
        return None if hasattr(image, "to_scene") else full_shape or image.shape[:2]

    @property
    def scale(self) -> tuple[float, float]:
        """The factors, x and y, from pixels of `image` to pixels of the full image."""
        image, full_shape, *_ = self._decoded()
        return (full_shape[1] / image.shape[1], full_shape[0] / image.shape[0]) if full_shape else (1.0, 1.0)

    def __repr__(self) -> str:
        return f"Frame(source={self.source!r}, index={self.index}, time={self.time})"

    def _decoded(self) -> Decoded:
        content = self._content
        if not isinstance(content, Decoded):
            content = self._content = content()
        return content
