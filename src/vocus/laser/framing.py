"""Choose a picture's direction, extent and resolution from a sample of the points.

The picture covers the directions that have points, at a resolution that follows their density.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array, Floats, frozen
from vocus.kernels.jit import kernel
from vocus.laser.options import ScanOptions, option
from vocus.laser.projection import Camera

MAX_PIXELS = 1 << 26
STRAYS = 3  # outliers that may be left outside each side of a panorama

_SAMPLE = 2048
_USUAL_PIXELS = 1 << 24  # at most, unless a resolution is given
_PIXELS_PER_POINT = 2  # finer than the beams, which lie farther apart than the points along them
_MOST_PIXELS_PER_POINT = 10
_WANTED_ROWS = 128  # scanners with few beams get finer pixels, for attention's coarse levels
_LEAST_SIDE = 32
_WIDEST_PERSPECTIVE = math.radians(60)  # to each side, unless fov is given
_SECTORS = 72
_LEAST_BLIND_SECTORS = 6  # with fewer, the panorama is a full turn


def sample_indices(count: int) -> Array:
    """The same scattered rows on each call. A stride could land on one beam only."""
    if count <= _SAMPLE:
        return np.arange(count)
    fractions = (
        _fractions() if count <= 128 * _SAMPLE else np.sort(np.random.default_rng(0).random(count // 128))
    )
    return (fractions * count).astype(np.intp)


def mean_direction(seen: Floats) -> tuple[float, float, float]:
    """Radians right and down of the mean of these directions, and its length: 1 if all agree."""
    level = np.cos(seen[1])
    right, down, forward = level @ np.sin(seen[0]), np.sin(seen[1]).sum(), level @ np.cos(seen[0])
    length = math.hypot(right, down, forward) / len(level)
    return math.atan2(right, forward), math.atan2(down, math.hypot(right, forward)), length


def is_vertical(seen: Floats) -> bool:
    """Whether the points lie above or below the scanner, where a panorama would smear them."""
    if seen[1].min() < 0 < seen[1].max():
        return False
    _, down, length = mean_direction(seen)
    return abs(down) > math.radians(60) and length > 0.7


def frame(scanner: Camera, sample: Array, seen: Floats, count: int, options: ScanOptions) -> Camera:
    """The camera for a scan of about `count` returns. `seen` is `sample` as `scanner` projects it."""
    perspective = options.view == "perspective" or (options.view is None and is_vertical(seen))
    camera = _aim(scanner, seen, perspective, options)
    positions = seen if camera is scanner else camera.project(sample)
    low, high, inside = _extent(positions, perspective, options)
    if options.resolution:
        focal = 1 / math.radians(options.resolution)
    else:
        density = _points_per_cell_area(inside, low, high) * count / len(sample)
        focal = _focal_for(density, high - low)
    width, height = (max(round(side * focal), _LEAST_SIDE) for side in high - low)
    if width * height > MAX_PIXELS:
        raise InputError(
            f"a picture of {width}×{height} is past the limit of {MAX_PIXELS >> 20} million pixels. "
            f"Raise {option('resolution')}, which is in degrees per pixel."
        )
    middle = (low + high) / 2 * focal
    center = (width / 2 - float(middle[0]), height / 2 - float(middle[1]))
    return replace(camera, focal=(focal, focal), center=center, shape=(height, width))


def widened(camera: Camera, points: Array) -> Camera:
    """A panorama that also holds what the sample missed, such as a thin mast, but not stray points."""
    parts = [part[:2, (part[2] > 0) & ~camera.sees(part)] for _, part in camera.project_in_chunks(points)]
    outside, size = np.sort(np.hstack(parts)), np.array(camera.shape[::-1])
    if outside.shape[1] <= 2 * STRAYS:
        return camera
    before = np.ceil(np.maximum(-outside[:, STRAYS], 0))
    width, height = before + np.maximum(np.floor(outside[:, -1 - STRAYS]) + 1, size)
    if width * height > min(8 * size.prod(), MAX_PIXELS):
        return camera
    center = (camera.center[0] + float(before[0]), camera.center[1] + float(before[1]))
    return replace(camera, center=center, shape=(int(height), int(width)))


@cache
def _fractions() -> Array:
    return np.sort(np.random.default_rng(0).random(_SAMPLE))


def _aim(scanner: Camera, seen: Floats, perspective: bool, options: ScanOptions) -> Camera:
    """Look forward if that keeps the points together, else at them."""
    right = down = 0.0
    if perspective:
        mean_right, mean_down, length = mean_direction(seen)
        if is_vertical(seen):
            down = math.copysign(math.pi / 2, mean_down)
        elif length > 0.5:
            right = math.radians(15 * round(math.degrees(mean_right) / 15))
    else:
        right = _opposite_blind_side(seen[0], always=options.fov is not None)
    if options.heading is not None:
        right = -math.radians(options.heading)
    return replace(scanner.turned(right, down), perspective=perspective) if right or perspective else scanner


@kernel
def _blind_sectors(across: Floats) -> tuple[int, int]:
    """The first sector and the length of the longest run without points, counted from behind."""
    used = np.zeros(_SECTORS, np.bool_)
    for angle in across:
        used[int((angle + math.pi) * (_SECTORS / (2 * math.pi))) % _SECTORS] = True
    first = longest = run = 0
    for sector in range(2 * _SECTORS):
        run = 0 if used[sector % _SECTORS] else run + 1
        if run > longest:
            first, longest = sector + 1 - run, run
    return first, longest


def _opposite_blind_side(across: Array, always: bool) -> float:
    first, length = _blind_sectors(across)
    blind_behind = first == 0 or first + length >= _SECTORS
    if length < _LEAST_BLIND_SECTORS or (blind_behind and not always):
        return 0.0
    return (first + length / 2) * math.tau / _SECTORS


def _extent(positions: Floats, perspective: bool, options: ScanOptions) -> tuple[Array, Array, Floats]:
    """The corners of the picture for a focal length of 1, and the (2, n) positions within them."""
    half_width = (
        math.radians(options.fov / 2) if options.fov else _WIDEST_PERSPECTIVE if perspective else math.pi
    )
    angles = np.arctan(positions[:2]) if perspective else positions[:2]
    limits = (half_width, _WIDEST_PERSPECTIVE if perspective else math.pi / 2)
    if perspective or options.fov:
        within = (positions[2] > 0) & (abs(angles[0]) <= limits[0]) & (abs(angles[1]) <= limits[1])
        if not within.any():
            raise InputError(f"no point lies in the view. Change {option('heading')} or {option('fov')}.")
        angles, positions = angles[:, within], positions[:, within]
    ends = zip(angles.min(1).tolist(), angles.max(1).tolist(), limits, strict=True)
    low, high = np.array([_rounded_outward(*side) for side in ends]).T
    if options.fov or high[0] - low[0] > math.tau * (1 - _LEAST_BLIND_SECTORS / _SECTORS):
        low[0], high[0] = -half_width, half_width
    return (np.tan(low), np.tan(high), positions[:2]) if perspective else (low, high, positions[:2])


def _rounded_outward(low: float, high: float, limit: float) -> tuple[float, float]:
    """To whole degrees, or finer for a narrow view: one sensor then gives one picture size."""
    step = math.radians(min(2.0 ** math.floor(math.log2(max(math.degrees(high - low) / 20, 1e-3))), 1))
    return max(math.floor(low / step - 0.3) * step, -limit), min(math.ceil(high / step + 0.3) * step, limit)


@kernel
def _count_in_cells(positions: Floats, low: Array, high: Array, counts: Array) -> None:
    rows, columns = counts.shape
    for index in range(positions.shape[1]):
        column = int((positions[0, index] - low[0]) / (high[0] - low[0]) * columns)
        row = int((positions[1, index] - low[1]) / (high[1] - low[1]) * rows)
        counts[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)] += 1


def _points_per_cell_area(positions: Floats, low: Array, high: Array) -> float:
    """The typical density where there are points at all, from cells that hold 10 to 40 of them."""
    width, height = (high - low).tolist()
    side = math.sqrt(width * height * 16 / positions.shape[1])
    for _ in range(4):
        columns, rows = max(round(width / side), 1), max(round(height / side), 1)
        counts = np.zeros((rows, columns), np.int64)
        _count_in_cells(frozen(positions), frozen(low), frozen(high), counts)
        counts = np.sort(counts[counts > 0])
        typical = float(counts[len(counts) // 4 : len(counts) - len(counts) // 4].mean())
        if typical < 40:
            break
        side /= 2
    return float(typical * columns * rows / (width * height))


def _focal_for(density: float, sides: Array) -> float:
    """Pixels per radian for this density of points.

    A full turn gets 2^k or 1.5 × 2^k columns, so that the scans of one sensor get the same resolution.
    """
    usual, finest = math.sqrt(density * _PIXELS_PER_POINT), math.sqrt(density * _MOST_PIXELS_PER_POINT)
    focal = min(max(usual, _WANTED_ROWS / float(sides[1])), finest)
    rung = round(2 * math.log2(focal * math.tau) + 0.35)  # in doubt, the finer one
    while True:
        focal = 2.0 ** (rung // 2) * (1.5 if rung % 2 else 1) / math.tau
        if focal * focal * sides[0] * sides[1] <= _USUAL_PIXELS:
            return float(focal)
        rung -= 1
