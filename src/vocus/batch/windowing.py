"""Cuts a raster into overlapping windows that suit a finder, and joins what was found in them.

Neighbors overlap by more than the largest object, so each object lies whole in the window that owns its
center. Both windows report what is near their seam, and non-maximum suppression keeps it once.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from vocus.core.boxes import centers
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.core.suppression import suppress
from vocus.core.tiling import tile_grid
from vocus.finding.finder import Finder
from vocus.finding.scenes import check_proportions, prepared
from vocus.imaging.pixels import MAX_PIXELS
from vocus.io.rasters import WHOLE_PIXELS, Raster, RasterWindow
from vocus.top_down.appearance.sizes import Sizes

if TYPE_CHECKING:
    from vocus.attentive.options import DetectOptions

WINDOW_SIDE = 2048

_USUAL_OBJECT = 256  # pixels, where nothing tells the size
_LARGEST_OBJECT = 512  # pixels; a raster in which it is larger is read smaller
_LEAST_DETAIL = 32  # pixels, to which that may shrink the smallest object
_ROOM = 1.5  # the overlap over the largest object, which leaves it some surroundings
_SEAM = 1 / 8  # of the overlap: how far past its own part a window reports


class Windowing:
    """The `windows` of one raster, row by row. With `full_size`, none is read smaller."""

    def __init__(self, raster: Raster, finder: Finder, full_size: bool = False) -> None:
        self.raster, self._finder = raster, finder
        size, self._overlap, reduction = _layout(raster, finder, full_size)
        height, width = (
            _evened(*pair, self._overlap, 64 * reduction) for pair in zip(raster.shape, size, strict=True)
        )
        boxes, self._parts = tile_grid(raster.shape, (height, width), self._overlap)
        _ = raster.levels  # fitted once, before the workers get their copies
        self.windows = [RasterWindow(raster, tuple(box), reduction) for box in boxes.tolist()]

    def owned(self, number: int, found: Regions) -> Regions:
        """Of a window's regions, those in or near its own part, in the raster's pixels."""
        found = found.transformed(shift=self.windows[number].box[:2])
        part, middles, margin = self._parts[number], centers(found.xyxy), _SEAM * self._overlap
        return found[((part[:2] - margin <= middles) & (middles <= part[2:] + margin)).all(1)]

    def joined(self, owned: Sequence[Regions]) -> Regions:
        """What one search of the raster gives, from the `owned` regions of every window."""
        finder = self._finder
        if finder.has_classifier:
            from vocus.attentive.merging import merge_looks

            boxes = (np.array([window.box], float) for window in self.windows)
            return merge_looks(list(zip(owned, boxes, strict=True)), self.raster.shape)
        found = Regions.concatenate(owned)
        windows = np.repeat(np.arange(len(owned)), [len(some) for some in owned])
        counts = Counter[tuple[str, ...]]()
        for target, how in zip(finder.targets, finder.searches, strict=True):
            counts[target.labels if target else ("",)] += how.count
        left, kept = np.ones(len(found), np.bool_), []
        for labels, count in counts.items():
            rows = np.flatnonzero(np.isin(found.label, labels) & left)
            left[rows] = False
            firsts = suppress(found.xyxy[rows], found.score[rows], groups=windows[rows])
            kept.append(rows[firsts[: min(count, len(rows))]])
        return found[np.concatenate(kept)]


def window_scene(finder: Finder, window: RasterWindow, scene: Scene) -> Scene:
    """`finder.scene` for a window, which gets its own part of the finder's mask."""
    mask = finder.mask
    if mask is not None:
        check_proportions(mask, window.raster.shape)
        for axis, (start, stop) in enumerate((window.box[1::2], window.box[::2])):
            places = start + (np.arange(scene.shape[axis]) + 0.5) * (stop - start) / scene.shape[axis]
            mask = mask.take((places * mask.shape[axis] / window.raster.shape[axis]).astype(int), axis)
    return prepared(scene, mask, finder.settings)


def _layout(raster: Raster, finder: Finder, full_size: bool) -> tuple[tuple[int, int], int, int]:
    """A window's (height, width) and the overlap, in the raster's pixels, and the reduction."""
    pixels, detection = math.prod(raster.shape), finder.detect_options
    if detection is not None and _has_quota(detection) and pixels <= MAX_PIXELS:
        return raster.shape, 0, 1
    least, most, is_metric = _object_sizes(raster, finder)
    reduction = 1
    if not most and not full_size:  # what stands out depends on the whole view, and needs little detail
        reduction = finder.reduction(raster.shape)
        if pixels / reduction**2 <= WHOLE_PIXELS:
            return raster.shape, 0, reduction
    if is_metric and not (full_size or finder.has_classifier):
        while most / reduction > _LARGEST_OBJECT and least / reduction >= 2 * _LEAST_DETAIL:
            reduction *= 2
    most = max(most / reduction or _USUAL_OBJECT, ((detection and detection.tile) or 0) / _ROOM)
    overlap = 64 * math.ceil(_ROOM * most / 64)
    height = width = max(WINDOW_SIDE, min(6 * overlap, 2 * WINDOW_SIDE), 2 * overlap)
    if raster.is_striped:  # each of its rows is decoded whole, however little of it is wanted
        height = min(height, max(4 * overlap, WINDOW_SIDE // 4))
        width = max(width, 2 * WINDOW_SIDE**2 // height)
    return (height * reduction, width * reduction), overlap * reduction, reduction


def _evened(length: int, side: int, overlap: int, unit: int) -> int:
    """The least side, in whole units, that needs no more windows. Otherwise the last two overlap widely."""
    count = max(math.ceil((length - overlap) / (side - overlap)), 1) if side < length else 1
    return min(unit * math.ceil((length + (count - 1) * overlap) / count / unit), side)


def _has_quota(options: "DetectOptions") -> bool:
    """Whether it allows so many places or seconds for an image, which every window would then take."""
    by_threshold = options.scans_areas or options.min_score is not None
    return not by_threshold or any(one is not None for one in (options.foci, options.tiles, options.budget))


def _object_sizes(raster: Raster, finder: Finder) -> tuple[float, float, bool]:
    """The least and most pixels of an object's longer side, or zeros, and whether meters gave them."""
    if size := finder.searches[0].size:
        return *size, False
    taught = [one for target in finder.targets if target for one in target.method.taught_sizes()]
    if not taught:
        return 0, 0, False
    height, width = raster.shape
    scales = [raster.pixels_per_meter((width / 2, row)) for row in (0, height / 2, height)]
    spans = [_span(*one, [scale for scale in scales if scale]) for one in taught]
    is_metric = all(scales) and all(sizes.meters for sizes, _ in taught)
    return min(least for least, _ in spans), max(most for _, most in spans), is_metric


def _span(sizes: Sizes, aspect: float, scales: list[float]) -> tuple[float, float]:
    """Asks the sizes about a stand-in for a window, so that both always agree."""
    view = Scene(np.zeros((1, len(scales) or 1), np.uint8), pixels_per_meter=[scales] if scales else None)
    expected = sizes.expected(view, aspect, None)
    most = expected.most * expected.elongation
    return (expected.meters[0] * min(scales) if expected.meters else expected.least), most
