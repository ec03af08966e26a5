"""Hard negatives: the background windows that the detector still takes for the object.

Backgrounds are scanned in visits: one photo, turned one way, at some of the scales. A window that a
stage rejects never comes back, so a visit whose false alarms were all taken is never made again.
Deep stages thus share one pass over the backgrounds, and it is known when they have run out.
"""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from vocus.arrays import Boxes, Floats, Mask, Pixels, frozen
from vocus.cascade.levels import scales_for
from vocus.cascade.model import Cascade
from vocus.cascade.scan import Hits, scan, window_pixels
from vocus.cascade.training.boosting import Patches
from vocus.cascade.training.photos import Photo
from vocus.cascade.training.predictor import accepts
from vocus.cascade.training.settings import HELD_BACK
from vocus.metrics import areas, intersections, iou
from vocus.progress import Progress
from vocus.threads import parallel_map

_PHASES = 8  # visits that share a photo's scales, at most
_PHASE_PIXELS = 40_000  # a small photo needs fewer
_CROP = 0.8  # an image that an object fills this far has no background
_SOURCES = 96  # visits that a fresh set of negatives comes from, at least
_BATCH = 16  # visits made together; fixed, so that the thread count cannot change the result
_ENOUGH_PIXELS = 1e8  # fewer are stretched by mirroring and turning the photos
_PATIENCE = 2.5e7  # pixels that a stage scans before it settles for a share of its negatives
_SETTLE = 0.2  # that share
_SLACK = 0.6  # parts shrink until visits yield this share of what they may
_LEAST_PART = 5  # windows across a part of a photo
_TRIED = 16  # hits that are checked against the boxes and the mask, for each one wanted
_MOST_OVERLAP = 0.3  # intersection over union of a negative and an object
_MOST_IGNORED = 0.1  # share of a negative that lies in an ignore box


class _Visit(NamedTuple):
    photo: int
    turn: int  # bits: mirrored, upside down, transposed
    phase: int


class _Haul(NamedTuple):
    patches: Pixels
    area: float  # pixels scanned, divided among the photo's phases
    complete: bool


class Negatives:
    """A supply of background patches that pass the cascade so far."""

    def __init__(self, photos: Sequence[Photo], window: tuple[int, int], seed: int) -> None:
        self._photos = [photo for photo in photos if _has_background(photo, window)]
        self._patches = np.empty((0, window[1], window[0]), np.uint8)
        self._seed = seed
        self._area_per_hit = 0.0
        pixels = sum(photo.shape[0] * photo.shape[1] for photo in self._photos)
        turns = int(np.clip(np.ceil(_ENOUGH_PIXELS / max(pixels, 1)), 1, 8))
        visits = np.indices((len(self._photos), turns, _PHASES)).reshape(3, -1).T
        visits = visits[visits[:, 2] < np.array([_phases(photo) for photo in self._photos])[visits[:, 0]]]
        visits = np.random.default_rng([seed, 1]).permutation(visits)
        upright_first = visits[np.argsort(visits[:, 1] > 1, kind="stable")]
        self._waiting = deque(map(_Visit._make, upright_first.tolist()))

    def draw(self, cascade: Cascade, count: int, rng: np.random.Generator, progress: Progress) -> Patches:
        """`count` patches to learn the next stage from and others to judge it, or all that are left."""
        wanted = round(count * (1 + HELD_BACK))
        self._patches = self._patches[accepts(cascade, self._patches)]
        self._mine(cascade, wanted, progress)
        # Neighbors in the supply overlap in the photo, so they are held back in runs.
        rows = np.sort(rng.permutation(len(self._patches))[:wanted])
        held_back = (np.arange(len(rows)) * 50 // max(len(rows), 1) + len(cascade.stages)) % 5 == 0
        return Patches(self._patches[rows[~held_back]], self._patches[rows[held_back]])

    def _mine(self, cascade: Cascade, wanted: int, progress: Progress) -> None:
        """Fill the supply from many photos if they allow it, and else from whichever have false alarms."""
        found, count, effort = [self._patches], len(self._patches), 0.0
        for most in (-(-wanted // max(min(_SOURCES, len(self._waiting)), 1)), wanted):
            left = len(self._waiting)
            while left and count < (wanted if effort < _PATIENCE else wanted * _SETTLE):
                visits = [self._waiting.popleft() for _ in range(min(_BATCH, left))]
                left -= len(visits)
                area = np.inf if most == wanted else _SLACK * most * self._area_per_hit
                hauls = parallel_map(partial(self._make, cascade, most, area), visits)
                self._waiting += (
                    visit for visit, haul in zip(visits, hauls, strict=True) if not haul.complete
                )
                found += (haul.patches for haul in hauls)
                gained = sum(len(haul.patches) for haul in hauls)
                self._area_per_hit = sum(haul.area for haul in hauls) / max(gained, 1)
                count, effort = count + gained, effort + sum(haul.area for haul in hauls)
                progress("mining backgrounds", min(count, wanted), wanted)
        self._patches = np.concatenate(found)

    def _make(self, cascade: Cascade, most: int, area: float, visit: _Visit) -> _Haul:
        """Up to `most` false alarms at random, from a part of the visit that costs about `area`."""
        photo, phases = self._photos[visit.photo], _phases(self._photos[visit.photo])
        view = photo.view(cascade)
        rng = np.random.default_rng([self._seed, 3, len(cascade.stages), most, *visit])
        left, top, right, bottom = _random_part(photo.shape, area * phases, cascade.window, rng)
        plane = _turned(view.plane[top:bottom, left:right], visit.turn)
        hits = scan(cascade, plane, _scales(cascade.window, plane.shape)[visit.phase :: phases])
        patches, complete = self._patches[:0], plane.size == view.plane.size
        if len(hits):
            tried = hits[rng.choice(len(hits), min(len(hits), _TRIED * most), replace=False)]
            boxes = _turned_back(_boxes(tried, cascade.window), plane.shape, visit.turn) + 2 * [left, top]
            false = np.flatnonzero(is_background(boxes, photo, view.mask))
            patches = window_pixels(plane, cascade.window, tried[false[:most]])
            complete &= len(tried) == len(hits) and len(false) <= most
        return _Haul(patches, plane.size / phases, complete)


def _random_part(
    shape: tuple[int, ...], area: float, window: tuple[int, int], rng: np.random.Generator
) -> tuple[int, int, int, int]:
    """x1 y1 x2 y2 of about `area` pixels, in the photo's shape, with room for windows at many scales."""
    share = min(area / (shape[0] * shape[1]), 1) ** 0.5
    height, width = (min(max(round(side * share), _LEAST_PART * max(window)), side) for side in shape)
    left, top = int(rng.integers(shape[1] - width + 1)), int(rng.integers(shape[0] - height + 1))
    return left, top, left + width, top + height


def is_background(boxes: Boxes, photo: Photo, mask: Mask | None) -> Mask:
    """Which windows show no object, hardly touch an ignore box, and are centered in the mask."""
    good = np.ones(len(boxes), np.bool_)
    if len(photo.objects):
        good &= (iou(boxes, photo.objects) <= _MOST_OVERLAP).all(1)
    if len(photo.example.ignore):
        good &= intersections(boxes, photo.example.ignore).sum(1) <= _MOST_IGNORED * areas(boxes)
    if mask is not None:
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).astype(np.intp).T
        good &= mask[y, x]
    return good


def _has_background(photo: Photo, window: tuple[int, int]) -> bool:
    """False for a photo smaller than the window, and for a mere crop of an object."""
    height, width = photo.shape
    fits = width >= window[0] and height >= window[1]
    return fits and not (areas(photo.objects) >= _CROP * width * height).any()


def _phases(photo: Photo) -> int:
    return min(-(-photo.shape[0] * photo.shape[1] // _PHASE_PIXELS), _PHASES)


@lru_cache(maxsize=1024)
def _scales(window: tuple[int, int], shape: tuple[int, ...]) -> Floats:
    return scales_for(window, shape)


def _turned(plane: Pixels, turn: int) -> Pixels:
    flipped = plane[:: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]
    return frozen(flipped.T if turn & 4 else flipped)


def _turned_back(boxes: Boxes, shape: tuple[int, ...], turn: int) -> Boxes:
    """Boxes on a turned plane of this `shape`, in the photo's own coordinates."""
    if turn & 4:
        boxes, shape = boxes[:, [1, 0, 3, 2]], shape[::-1]
    if turn & 2:
        boxes[:, [1, 3]] = shape[0] - boxes[:, [3, 1]]
    if turn & 1:
        boxes[:, [0, 2]] = shape[1] - boxes[:, [2, 0]]
    return boxes


def _boxes(hits: Hits, window: tuple[int, int]) -> Boxes:
    corners = np.column_stack([hits.x, hits.y, hits.x + window[0], hits.y + window[1]])
    return np.asarray(corners * hits.scale[:, None], np.float64)
