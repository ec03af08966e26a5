"""Project points to pixels and back, with a spherical (panorama) or a pinhole (perspective) camera.

Projections carry inverse distance, called nearness: a larger value is nearer, and 0 is no point.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Mask, frozen
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES
from vocus.laser.options import DIRECTIONS, ScanOptions

CHUNK = 16384  # points per step: their working arrays stay in the cache
_MIN_RANGE = 0.01  # drivers write a missing return as a point at the scanner
_MAX_RANGE = 1e9

f32 = np.float32


@dataclass(frozen=True, eq=False)
class Camera:
    """A view of points. Pixel (0, 0) covers x and y from 0 to 1.

    `matrix` takes a point minus `origin` to meters right, down and forward, and `up` is the points'
    axis that rises. `limits` are the distances seen. `focal` is pixels per radian in the middle of
    the view, as x y, and `center` is where the forward direction lands.
    Nearness is 1 / distance in a panorama and 1 / depth in a perspective view.
    """

    origin: Array
    matrix: Array
    up: Array
    limits: tuple[float, float]
    perspective: bool = False
    focal: tuple[float, float] = (1.0, 1.0)
    center: tuple[float, float] = (0.0, 0.0)
    shape: tuple[int, int] = (0, 0)

    @classmethod
    def at_scanner(cls, options: ScanOptions) -> Camera:
        """A panorama that looks forward and measures in radians."""
        axes = np.array([DIRECTIONS[letter] for letter in options.axes or "flu"], np.float64).T
        limits = (
            max(options.min_range or _MIN_RANGE, 1e-6),
            min(options.max_range or _MAX_RANGE, _MAX_RANGE),
        )
        origin = np.array(options.origin or (0.0, 0.0, 0.0))
        return cls(origin, axes * options.meters_per_unit, -axes[1], limits)

    @property
    def meters_per_unit(self) -> float:
        """The length of one unit of the points' coordinates."""
        return float(np.linalg.norm(self.matrix[0]))

    def turned(self, right: float, down: float = 0.0) -> Camera:
        """Look to the right and then down, by these radians."""
        cos, sin = math.cos(right), math.sin(right)
        yaw = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
        cos, sin = math.cos(down), math.sin(down)
        pitch = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
        return replace(self, matrix=pitch @ yaw @ self.matrix)

    def project(self, points: Array) -> Floats:
        """(3, n): x, y and nearness of (n, 3) points. All are 0 for a point that cannot be seen."""
        return self._project_into(np.empty((3, len(points)), f32), *_flattened(points))

    def project_in_chunks(self, points: Array) -> Iterator[tuple[slice, Floats]]:
        """Like `project`, a part at a time. Each part overwrites the one before."""
        buffer, (values, stride) = np.empty(3 * CHUNK, f32), _flattened(points)
        for start in range(0, len(points), CHUNK):
            count = min(CHUNK, len(points) - start)
            out = buffer[: 3 * count].reshape(3, count)
            yield slice(start, start + count), self._project_into(out, values[start * stride :], stride)

    def project_visible(self, points: Array) -> Floats:
        """Like `project`, but only the points that lie in the picture."""
        projected = self.project(points)
        return projected.compress(self.sees(projected), axis=1)

    def sees(self, projected: Floats) -> Mask:
        """Which projected points lie in the picture."""
        x, y, nearness = projected
        return np.asarray((nearness > 0) & (x >= 0) & (x < self.shape[1]) & (y >= 0) & (y < self.shape[0]))

    def unproject(self, x: Array, y: Array, distance: Array) -> Array:
        """(..., 3): the points at these image positions and distances (depths in a perspective view)."""
        across, down = (x - self.center[0]) / self.focal[0], (y - self.center[1]) / self.focal[1]
        if self.perspective:
            parts = (across * distance, down * distance, distance)
        else:
            level = np.cos(down) * distance
            parts = (np.sin(across) * level, np.sin(down) * distance, np.cos(across) * level)
        return np.asarray(np.stack(parts, -1) @ np.linalg.inv(self.matrix).T + self.origin)

    def _project_into(self, out: Floats, values: Array, stride: int) -> Floats:
        _center(values, stride, self.origin, out)
        _project(out, self.matrix, self.perspective, *self.focal, *self.center, *self.limits)
        return out


def _flattened(points: Array) -> tuple[Array, int]:
    """The points' memory as one line, and the step from row to row: they may be columns of a wider table."""
    stride, rest = divmod(points.strides[0], points.itemsize)
    if rest or stride < 3 or points.strides[1] != points.itemsize or not len(points):
        return frozen(points).reshape(-1), 3
    return as_strided(points, (stride * (len(points) - 1) + 3,), (points.itemsize,), writeable=False), stride


@kernel
def _center(values: Array, stride: int, origin: Array, out: Floats) -> None:
    """Subtract in double precision: map coordinates do not fit a float32."""
    count, done = out.shape[1], 0
    if stride == 4:  # x y z and reflectance, as most scanners give them
        done = (count - 1) // LANES * LANES if count else 0
        for start in range(0, done, LANES):
            rows = simd.load(values, 4 * start, 64)
            _store_centered(out, start, simd.pick(rows, 0, 64, 4), origin[0])
            _store_centered(out, count + start, simd.pick(rows, 1, 64, 4), origin[1])
            _store_centered(out, 2 * count + start, simd.pick(rows, 2, 64, 4), origin[2])
    x, y, z = origin[0], origin[1], origin[2]
    for index in range(done, count):
        out[0, index] = values[stride * index] - x
        out[1, index] = values[stride * index + 1] - y
        out[2, index] = values[stride * index + 2] - z


@kernel(inline=True)
def _store_centered(out: Floats, start: int, coordinates: Any, origin: float) -> None:
    simd.store(out, start, simd.convert(simd.convert(coordinates, np.float64) - origin, np.float32))


@kernel(inline=True)
def _atan2(y: np.float32, x: np.float32) -> np.float32:
    """Within 2e-6 radians, and without branches or calls, so that it vectorizes."""
    steep = abs(y) > abs(x)
    ratio = (abs(x) if steep else abs(y)) / ((abs(y) if steep else abs(x)) + f32(1e-30))
    square = ratio * ratio
    series = f32(-0.11643287) + square * (f32(0.05265332) - square * f32(0.01172120))
    angle = ratio * (
        f32(0.99997726) + square * (f32(-0.33262347) + square * (f32(0.19354346) + square * series))
    )
    angle = f32(math.pi / 2) - angle if steep else angle
    angle = f32(math.pi) - angle if x < 0 else angle
    return f32(-angle if y < 0 else angle)


@kernel
def _project(
    rows: Floats,
    matrix: Array,
    perspective: bool,
    focal_x: float,
    focal_y: float,
    center_x: float,
    center_y: float,
    near: float,
    far: float,
) -> None:
    """Replace centered x, y, z by image x, y and nearness."""
    xs, ys, zs = rows[0], rows[1], rows[2]
    r0, r1, r2 = f32(matrix[0, 0]), f32(matrix[0, 1]), f32(matrix[0, 2])
    d0, d1, d2 = f32(matrix[1, 0]), f32(matrix[1, 1]), f32(matrix[1, 2])
    f0, f1, f2 = f32(matrix[2, 0]), f32(matrix[2, 1]), f32(matrix[2, 2])
    for index in range(len(xs)):
        x, y, z = xs[index], ys[index], zs[index]
        right, down, forward = r0 * x + r1 * y + r2 * z, d0 * x + d1 * y + d2 * z, f0 * x + f1 * y + f2 * z
        level = right * right + forward * forward
        distance = np.sqrt(level + down * down)
        nearness = f32(1) / (forward if perspective else distance)
        across = right * nearness if perspective else _atan2(right, forward)
        below = down * nearness if perspective else _atan2(down, np.sqrt(level))
        seen = (distance >= f32(near)) & (distance <= f32(far)) & ((forward > f32(1e-6)) | (not perspective))
        xs[index] = across * f32(focal_x) + f32(center_x) if seen else f32(0)
        ys[index] = below * f32(focal_y) + f32(center_y) if seen else f32(0)
        zs[index] = nearness if seen else f32(0)
