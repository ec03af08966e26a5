"""Render points or a depth image to aligned range, reflectance and color pictures.

Points are projected into a z-buffer, the gaps between them are filled, and distances become gray
levels (Attentive Classification, section 6.1).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Floats, Mask, Pixels
from vocus.laser import framing, plausibility, seam, shading
from vocus.laser.gaps import close_gaps
from vocus.laser.options import ScanOptions, option
from vocus.laser.projection import Camera
from vocus.laser.zbuffer import NEARNESS_BITS, ZBuffer

_LAYERED = 0.03  # with a larger share of hidden points, surfaces overlap and need a wider filter


class Rendering(Scene):
    """A scan's pictures, with the camera that took them. Pixels without a return are black and masked.

    `steady` says that scans of one sensor share their pixels' directions. It is false for a full turn
    without a `heading`, whose seam moves to avoid objects.
    """

    steady = True

    def __init__(
        self, planes: Mapping[str, Pixels], camera: Camera, returns: Mask, pixels_per_meter: Floats | None
    ) -> None:
        super().__init__(planes, mask=returns, pixels_per_meter=pixels_per_meter)
        self.camera = camera


class _PointValues(NamedTuple):
    """What is drawn besides range."""

    reflectance: Array | None
    color: Array | None
    gain: shading.Gain

    @classmethod
    def chosen(
        cls, reflectance: Array | None, color: Array | None, rows: Array, options: ScanOptions
    ) -> "_PointValues":
        """The modes that the options ask for. The returns in `rows` set the gain."""
        given = {"range": rows, "reflectance": reflectance, "color": color}
        present = [mode for mode, values in given.items() if values is not None]
        if absent := set(options.modes or ()) - set(present):
            raise InputError(
                f"the scan has no {absent.pop()}, only {' and '.join(present)}. "
                f"Change {option('modes')}, or name the field with {option('fields')}."
            )
        modes = options.modes or present
        color = color if "color" in modes else None
        if reflectance is None or "reflectance" not in modes:
            return cls(None, color, shading.Gain(0, 1))
        return cls(reflectance, color, shading.Gain.of(reflectance[rows]))

    def shades(self, part: slice) -> list[Array]:
        """Bytes for these points: reflectance, then red, green and blue, or else zeros."""
        shades = [] if self.reflectance is None else [self.gain.shades(self.reflectance[part])]
        shades += [] if self.color is None else list(self.color[part].T.copy())
        return shades or [np.zeros(part.stop - part.start, np.uint8)]


def render_points(
    points: Array, reflectance: Array | None, color: Array | None, options: ScanOptions
) -> Rendering:
    """Render (n, 3) points with optional (n,) reflectance and (n, 3) uint8 color."""
    scanner = Camera.at_scanner(options)
    rows, sample, seen, count = _sample_returns(points, scanner)
    plausibility.check_directions(sample, seen, options)
    camera = framing.frame(scanner, sample, seen, count, options)
    channels = _PointValues.chosen(reflectance, color, rows, options)
    buffers = _draw(points, channels, camera)
    if buffers[0].missed > 2 * framing.STRAYS and not (camera.perspective or options.fov):
        wider = framing.widened(camera, points)
        if wider.shape != camera.shape:
            del buffers
            camera, buffers = wider, _draw(points, channels, wider)
    steady = options.heading is not None or not seam.is_full_turn(camera)
    if not steady:
        camera = seam.cut_elsewhere(buffers, camera)
    shown = camera.project_visible(sample)
    rendering = _to_pictures(buffers, channels, camera, shown, options)
    rendering.steady = steady
    plausibility.check_hidden(points, sample, shown, camera, buffers[0], options)
    return rendering


def render_through(
    points: Array, reflectance: Array | None, color: Array | None, camera: Camera, options: ScanOptions
) -> Rendering:
    """Render points with a given camera."""
    rows, sample, _, _ = _sample_returns(points, camera)
    channels = _PointValues.chosen(reflectance, color, rows, options)
    return _to_pictures(
        _draw(points, channels, camera), channels, camera, camera.project_visible(sample), options
    )


def render_image(
    distance: Floats,
    reflectance: Array | None,
    color: Pixels | None,
    camera: Camera,
    options: ScanOptions,
    calibrated: bool,
) -> Rendering:
    """Render (H, W) distances in meters pixel for pixel. `calibrated` says that the camera is known."""
    returns = (distance >= camera.limits[0]) & (distance <= camera.limits[1])
    nearness = np.divide(1, distance, out=np.zeros(distance.shape, np.float32), where=returns)
    rows = framing.sample_indices(distance.size)
    rows = rows[returns.flat[rows]]
    buffer = ZBuffer.empty(camera.shape)
    np.bitwise_and(nearness.view(np.uint32), NEARNESS_BITS, out=buffer.picture)
    channels = _PointValues.chosen(reflectance, color, rows, options)
    if channels.reflectance is not None:
        shades = channels.gain.shades(channels.reflectance).reshape(camera.shape)
        np.bitwise_or(buffer.picture, shades, out=buffer.picture, where=returns)
    close_gaps(buffer, buffer.spare(), camera)

    planes = {} if channels.reflectance is None else {"reflectance": shading.shade_plane(buffer)}
    if channels.color is not None:
        planes["color"] = channels.color
    span = options.span or shading.range_span(nearness.flat[rows])
    return _finish(buffer, planes, camera, span, options, calibrated)


def _to_pictures(
    buffers: list[ZBuffer], channels: _PointValues, camera: Camera, shown: Floats, options: ScanOptions
) -> Rendering:
    """Close the gaps in z-buffers that hold all points, and turn them into pictures.

    `shown` is a sample of the points, as the camera sees them.
    """
    _close(buffers, camera, layered=np.count_nonzero(buffers[0].hides(shown)) > _LAYERED * shown.shape[1])
    planes = {} if channels.reflectance is None else {"reflectance": shading.shade_plane(buffers[0])}
    if channels.color is not None:
        planes["color"] = np.dstack([shading.shade_plane(buffer) for buffer in buffers[-3:]])
    span = options.span or shading.range_span(shown[2])
    return _finish(buffers[0], planes, camera, span, options, True)


def _close(buffers: list[ZBuffer], camera: Camera, layered: bool) -> None:
    spare = buffers[0].spare()
    for buffer in buffers:
        buffer.hide_background(2 if layered else 1, spare)
        close_gaps(buffer, spare, camera)


def _sample_returns(points: Array, scanner: Camera) -> tuple[Array, Array, Floats, int]:
    """Rows, coordinates and directions of some returns, and about how many returns there are."""
    rows = framing.sample_indices(len(points))
    sample = points[rows]
    seen = scanner.project(sample)
    valid = seen[2] > 0
    count = len(points) * int(np.count_nonzero(valid)) // max(len(rows), 1)
    if np.count_nonzero(valid) < len(rows) // 8:  # too few to go by: look at all
        rows = np.concatenate(
            [part.start + np.flatnonzero(chunk[2]) for part, chunk in scanner.project_in_chunks(points)]
        )
        count, rows = len(rows), rows[framing.sample_indices(len(rows))]
    elif count < len(points):
        rows = rows[valid]
    if not len(rows):
        raise InputError(
            f"the scan has no point with a return among its {len(points)}. "
            f"Check {option('origin')}, {option('unit')}, {option('min_range')} and {option('max_range')}."
        )
    if count < len(points):
        sample = points[rows]
        seen = scanner.project(sample)
    return rows, sample, seen, count


def _draw(points: Array, channels: _PointValues, camera: Camera) -> list[ZBuffer]:
    """One buffer for each channel of shades."""
    buffers: list[ZBuffer] = []
    for part, projected in camera.project_in_chunks(points):
        shades = channels.shades(part)
        buffers = buffers or [ZBuffer.empty(camera.shape) for _ in shades]
        for buffer, channel in zip(buffers, shades, strict=True):
            buffer.add(projected, channel)
    return buffers


def _finish(
    buffer: ZBuffer,
    planes: dict[str, Pixels],
    camera: Camera,
    span: tuple[float, ...],
    options: ScanOptions,
    calibrated: bool,
) -> Rendering:
    picture, returns, pixels_per_meter = shading.range_planes(buffer, span, camera.focal[1])
    if not options.modes or "range" in options.modes:
        planes["range"] = picture
    return Rendering(planes, camera, returns, pixels_per_meter if calibrated else None)
