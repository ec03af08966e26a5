"""Reads any part of a GeoTIFF or multispectral TIFF as a `Scene`, through rasterio (GDAL).

The file is opened anew for each piece. That keeps GDAL's cache small, and suits threads and forks.
"""

import math
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vocus.core.bands import BandChoice, RasterScene
from vocus.core.bands import checked_bands as checked_bands
from vocus.core.files import PathLike
from vocus.core.scene import Scene
from vocus.core.tiling import tile_grid
from vocus.errors import FileError, InputError, needs_extra, whole_number
from vocus.imaging.levels import Levels, as_bytes, fit_levels, is_measured
from vocus.imaging.pixels import check_pixel_count
from vocus.io.frames import Decoded
from vocus.io.grids import Grid
from vocus.kernels.arrays import Array, Mask, Pixels

Box = tuple[int, int, int, int]  # x1 y1 x2 y2, in whole pixels

TIFF_SUFFIXES = (".tif", ".tiff")
WHOLE_PIXELS = 4096**2  # a raster up to this size is worked on in one piece
OVERVIEW_SIDE = 4096

_PIECE_SIDE = 4096  # of what is read in one go
_PATCHES, _PATCH_SIDE = 8, 128  # across and down the raster, as a sample of its values
_USUAL_FILL = (-9999, -99999, -32767, -32768)  # "no data" in files that lost the tag that says so
_SOLID_ALPHA = 0.9  # the share of a true alpha band that is clear or opaque

_warnings_lock = threading.Lock()


class Raster:
    """A raster file of any size, bands and number type. It holds nothing open, and is picklable.

    `bands` are one or three numbers from 1, shown as gray or as red, green and blue. By default they are
    those that the file calls so, or else the first. `levels` is the one scale for all of a deep raster.
    `grid` places it on the map, or is None. `search` and `Example` take a raster that fits in memory.
    """

    def __init__(self, path: PathLike, bands: Sequence[int] | None = None, *, name: str = "") -> None:
        self.path, self.name = os.path.abspath(path), name or str(path)
        with self._opened(sidecars=True) as dataset:
            self.grid, self._no_data = _grid_of(dataset), dataset.nodata
        with self._opened() as dataset:
            self.shape: tuple[int, int] = dataset.shape
            self.is_striped: bool = dataset.block_shapes[0][1] >= dataset.width
            kinds = [kind.name for kind in dataset.colorinterp]
            self.bands = self._chosen(bands, kinds, dataset.descriptions)
            self.band_choice = BandChoice(self.bands, len(kinds), bands is None)
            flags = {flag.name for flag in dataset.mask_flag_enums[self.bands[0] - 1]}
            self._has_mask_band = flags == {"per_dataset"}
            self._palette = _palette_of(dataset) if kinds[self.bands[0] - 1] == "palette" else None
            self._is_deep = dataset.dtypes[0] != "uint8" and self._palette is None
        alphas = [band for band, kind in enumerate(kinds, 1) if kind == "alpha" and band not in self.bands]
        self._alpha: list[int] = []
        self._alpha = [band for band in alphas[:1] if _is_transparency(self._sample([band])[0])]

    @property
    def is_on_earth(self) -> bool:
        """Whether its pixels have a longitude and a latitude."""
        return self.pixels_per_meter() > 0

    @cached_property
    def levels(self) -> Levels | None:
        """The stored values that become black and white. None where 8-bit values are taken as they are."""
        if not self._is_deep:
            return None
        values, known = self._sample(self.bands)
        if not known.any():
            return Levels(0, 1)
        return fit_levels([values if known.all() else np.where(known, values, np.nan)])

    def read(self, box: Sequence[int] | None = None, reduction: float = 1) -> Scene:
        """The part within x1, y1, x2, y2, or all, shrunk by `reduction`.

        The scene's mask leaves out "no data", and its `pixels_per_meter` is that of the part's center.
        """
        left, top, right, bottom = box = self._checked(box)
        pixels, mask = self._picture(box, reduction)
        scale = self.pixels_per_meter(((left + right) / 2, (top + bottom) / 2))
        scale *= math.sqrt(pixels.shape[0] * pixels.shape[1] / ((right - left) * (bottom - top)))
        scales = np.full(pixels.shape[:2], scale, np.float32) if scale else None
        return RasterScene(pixels, self.band_choice, mask=mask, pixels_per_meter=scales)

    def to_scene(self) -> Scene:
        """All of it."""
        return self.read()

    def overview(self, side: int = OVERVIEW_SIDE) -> Pixels:
        """A picture of all of it, with at most `side` pixels to a side."""
        return self._picture(self._checked(None), max(self.shape) / whole_number("side", side, 1))[0]

    def pixels_per_meter(self, at: tuple[float, float] | None = None) -> float:
        """The scale on the ground at a pixel position, by default the center. 0 if it is unknown."""
        at = at or (self.shape[1] / 2, self.shape[0] / 2)
        return float(self.grid.pixels_per_meter(at)[0]) if self.grid else 0.0

    def __repr__(self) -> str:
        return f"<Raster {self.name!r}, {self.shape[1]}×{self.shape[0]}, bands {self.bands}>"

    def _checked(self, box: Sequence[int] | None) -> Box:
        height, width = self.shape
        if box is None:
            return 0, 0, width, height
        if len(box) != 4:
            raise InputError(f"box must be x1, y1, x2, y2, not {box!r}.")
        left, top = whole_number("x1", box[0], 0, width - 1), whole_number("y1", box[1], 0, height - 1)
        return (
            left,
            top,
            whole_number("x2", box[2], left + 1, width),
            whole_number("y2", box[3], top + 1, height),
        )

    def _chosen(
        self, bands: Sequence[int] | None, kinds: list[str], titles: Sequence[Any]
    ) -> tuple[int, ...]:
        if bands is not None:
            if max(bands := checked_bands(bands)) > len(kinds):
                raise FileError(f"{self.name} has no band {max(bands)}. Choose from 1 to {len(kinds)}.")
            return bands
        for names in ([str(title).strip().lower() for title in titles], kinds):
            if {"red", "green", "blue"} <= set(names):
                return tuple(names.index(color) + 1 for color in ("red", "green", "blue"))
        return (1, 2, 3) if len(kinds) >= 3 and "alpha" not in kinds[:3] else (1,)

    def _picture(self, box: Box, reduction: float) -> tuple[Pixels, Mask | None]:
        pieces, shape = self._pieces(box, reduction)
        is_gray = len(self.bands) == 1 and self._palette is None
        pixels, mask = np.empty((*shape, 1 if is_gray else 3), np.uint8), None
        for place, piece in pieces:
            with self._opened() as dataset:
                values, known = self._values(
                    dataset, self.bands, piece, pixels[place].shape[:2], averages=self._palette is None
                )
            if self._palette is not None:
                values = self._palette[:, values[0]]
            for channel, plane in enumerate(values):
                pixels[place][..., channel] = as_bytes(plane, self.levels)
            if known is not None:
                mask = np.ones(shape, np.bool_) if mask is None else mask
                mask[place] = known
                # As "no data", 255 is often just a highlight, which a black spot would spoil.
                if self.levels or self._alpha or self._has_mask_band:
                    pixels[place] *= known[..., None]
        return pixels[..., 0] if is_gray else pixels, mask

    def _pieces(self, box: Box, reduction: float) -> tuple[list[tuple[Any, Array]], tuple[int, int]]:
        """Slices of the result, each with the box that it is read from, and the result's shape."""
        corner, size = np.array(box[:2]), np.subtract(box[2:], box[:2])
        width, height = np.ceil(size / max(reduction, 1) - 1e-9).astype(int).tolist()
        try:
            check_pixel_count(height, width)
        except InputError as error:
            raise FileError(
                f"{self.name}: {width}×{height} is too large to read at once. Commands that search go "
                "through it window by window, and 'vocus learn' takes boxes on it from a label file."
            ) from error
        scale = size / (width, height)
        side = max(1, int(_PIECE_SIDE / scale.max()))
        rows = max(1, int(_PIECE_SIDE**2 / self.shape[1] / scale[1]))
        parts = tile_grid((height, width), (rows, width) if self.is_striped else (side, side), 0)[1]
        boxes = parts * np.tile(scale, 2) + np.tile(corner, 2)
        places = (np.s_[top:bottom, left:right] for left, top, right, bottom in parts)
        return list(zip(places, boxes, strict=True)), (height, width)

    def _values(
        self, dataset: Any, bands: Sequence[int], box: Array, shape: tuple[int, ...], averages: bool
    ) -> tuple[Array, Mask | None]:
        """The stored (bands, H, W), and which pixels hold data, unless all do."""
        from rasterio.enums import Resampling
        from rasterio.windows import Window

        how = {"window": Window(*box[:2], *(box[2:] - box[:2])), "out_shape": shape}
        resampling = Resampling.average if averages else Resampling.nearest
        values = dataset.read(list(bands), resampling=resampling, **how)
        values = abs(values) if values.dtype.kind == "c" else values  # a radar's amplitude
        masks = [dataset.read(band, **how) > 0 for band in self._alpha]
        if self._has_mask_band:
            masks.append(dataset.read_masks(bands[0], **how) > 0)
        if self._no_data is not None or values.dtype.kind in "fi":
            masks.append(self._is_data(values).any(0))
        known = np.logical_and.reduce(masks) if masks else None
        return values, None if known is None or known.all() else known

    def _is_data(self, values: Array) -> Mask:
        known: Mask = is_measured(values) if values.dtype.kind == "f" else np.ones(values.shape, np.bool_)
        if self._no_data is not None:
            is_whole = values.dtype.kind != "f" and float(self._no_data).is_integer()
            known &= values != (int(self._no_data) if is_whole else self._no_data)
        elif values.dtype.kind in "fi" and (values <= max(_USUAL_FILL)).any():
            known &= ~np.isin(values, _USUAL_FILL)
        return known

    def _sample(self, bands: Sequence[int]) -> tuple[Array, Mask]:
        """Values from all over the raster as one (H, W, bands), and which of them are data."""

        def read(boxes: Sequence[Array], shape: tuple[int, ...]) -> Iterator[tuple[Array, Mask]]:
            with self._opened() as dataset:
                for box in boxes:
                    values, known = self._values(dataset, bands, box, shape, averages=False)
                    known = self._is_data(values) & (True if known is None else known)
                    yield values.transpose(1, 2, 0), known.transpose(1, 2, 0)

        sides, most, patches = np.array(self.shape[::-1]), _PATCHES * _PATCH_SIDE, []
        if sides.prod() > most**2:
            size = np.minimum(sides, _PATCH_SIDE)
            lefts, tops = np.linspace(0, sides - size, 2 * _PATCHES + 1).astype(int)[1::2].T
            for top in tops:
                row = read(
                    [np.array([left, top, left + size[0], top + size[1]]) for left in lefts],
                    tuple(size[::-1]),
                )
                patches += [(values, known) for values, known in row if values[known].any()]
        if len(patches) >= _PATCHES:
            return np.concatenate([one for one, _ in patches]), np.concatenate([one for _, one in patches])
        # It is small or nearly empty, so take evenly spaced pixels of all of it.
        pieces, shape = self._pieces(self._checked(None), math.sqrt(sides.prod()) / most)
        known = np.empty((*shape, len(bands)), np.bool_)
        parts = [(place, *pair) for place, box in pieces for pair in read([box], known[place].shape[:2])]
        values = np.empty(known.shape, parts[0][1].dtype)
        for place, *pair in parts:
            values[place], known[place] = pair
        return values, known

    @contextmanager
    def _opened(self, *, sidecars: bool = False) -> Iterator[Any]:
        """Only the georeference comes from `sidecars`: overviews and masks there could name any address."""
        with needs_extra("geo", f"{self.name}: reading rasters"):
            import rasterio
        if not os.path.isfile(self.path):
            raise FileError(f"{self.name}: there is no such file. Check the path.")
        try:
            with rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE" if sidecars else "EMPTY_DIR"):
                with _warnings_lock, warnings.catch_warnings():
                    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
                    dataset = rasterio.open(self.path, driver="GTiff")
                with dataset:
                    if not sidecars and dataset.tags(ns="OVERVIEWS"):
                        raise FileError(f"{self.name} names another file as its overviews. Save it anew.")
                    yield dataset
        except (OSError, rasterio.errors.RasterioError, rasterio.errors.CRSError, UnicodeError) as error:
            raise FileError(
                f"{self.name}: the raster cannot be read ({error.__cause__ or error}). Copy it again."
            ) from error


class RasterWindow(NamedTuple):
    """The part of a raster that one worker reads, and by how much it shrinks."""

    raster: Raster
    box: Box
    reduction: float = 1

    def decode(self) -> Decoded:
        """Its pixels and its scene."""
        scene, (left, top, right, bottom) = self.raster.read(self.box, self.reduction), self.box
        shape = (bottom - top, right - left)
        return Decoded(scene.image, None if scene.shape == shape else shape, scene=scene)


def decode_raster(path: PathLike, bands: Sequence[int] | None = None, name: str = "") -> Decoded:
    """All of a raster, as `decode_image` gives it."""
    raster = Raster(path, bands, name=name)
    scene = raster.read()
    return Decoded(np.array(scene.image), scene=scene, grid=raster.grid)


def _grid_of(dataset: Any) -> Grid | None:
    if dataset.transform.is_identity or dataset.transform.is_degenerate:
        return None
    crs = dataset.crs
    code = crs.to_authority(confidence_threshold=100) if crs else None
    return Grid(tuple(dataset.transform)[:6], ":".join(code) if code else crs.to_wkt() if crs else None)


def _palette_of(dataset: Any) -> Pixels:
    """(3, values): the color of each stored value."""
    colors = dataset.colormap(1)
    values = range(np.iinfo(dataset.dtypes[0]).max + 1)
    return np.array([colors.get(value, (0, 0, 0))[:3] for value in values], np.uint8).T


def _is_transparency(values: Array) -> bool:
    """GDAL calls a fourth 8-bit band alpha unless told otherwise, also when it holds infrared."""
    shown = values[values > 0]
    return bool(shown.size and np.mean(shown == shown.max()) >= _SOLID_ALPHA)
