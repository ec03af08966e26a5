"""Points or a depth image to a Scene (Attentive Classification, section 6.1)."""

from collections.abc import Mapping

import numpy as np

from vocus.arrays import Array, Floats, Mask, Pixels, frozen
from vocus.attention.scene import Scene
from vocus.errors import InputError
from vocus.laser import doubts, framing, shading
from vocus.laser.backdrop import fill_holes
from vocus.laser.camera import Camera
from vocus.laser.gaps import close_gaps
from vocus.laser.options import ScanOptions, option
from vocus.laser.zbuffer import NEARNESS_BITS, ZBuffer

_LAYERED = 0.03  # with more points hidden, the scan was not taken from here, and surfaces overlap


class Rendering(Scene):
    """A scan's pictures, with the camera that took them. Pixels without a return are black and masked."""

    def __init__(
        self, planes: Mapping[str, Pixels], camera: Camera, returns: Mask, pixels_per_meter: Floats | None
    ) -> None:
        super().__init__(planes, mask=returns, pixels_per_meter=pixels_per_meter)
        self.camera = camera
        self._returns = frozen(returns)

    def attended(self, mode: str) -> Pixels:
        """The plane with its holes filled: an outline against nothing must not attract attention."""
        return self.cached(("attended", mode), lambda: frozen(fill_holes(self.planes[mode], self._returns)))


def render_points(
    points: Array, reflectance: Array | None, color: Array | None, options: ScanOptions
) -> Rendering:
    """Render (n, 3) points with optional (n,) reflectance and (n, 3) uint8 color."""
    scanner = Camera.at_scanner(options)
    rows, sample, seen, count = _sample_returns(points, scanner)
    doubts.check_directions(scanner, sample, seen, options)
    camera = framing.frame(scanner, sample, seen, count, options)
    modes = _modes(options, reflectance, color)
    reflectance, color = reflectance if "reflectance" in modes else None, color if "color" in modes else None
    buffers = _draw(points, reflectance, color, camera, rows)

    shown = camera.project(sample)
    shown = shown.compress(camera.sees(shown), axis=1)
    radius = 2 if buffers[0].hidden_share(shown) > _LAYERED else 1
    spare = np.zeros_like(buffers[0].keys)
    for buffer in buffers:
        buffer.hide_background(radius, spare)
        close_gaps(buffer, spare, camera)
    del spare
    doubts.check_hidden(scanner, sample, buffers[0].hidden_share(shown), options)

    planes = {}
    if reflectance is not None:
        planes["reflectance"] = shading.shade_plane(buffers[0])
    if color is not None:
        planes["color"] = np.dstack([shading.shade_plane(buffer) for buffer in buffers[-3:]])
    return _finish(buffers[0], planes, camera, options.span or shading.range_span(shown[2]), modes, True)


def render_image(
    distance: Floats,
    reflectance: Array | None,
    color: Pixels | None,
    camera: Camera,
    options: ScanOptions,
    calibrated: bool,
) -> Rendering:
    """Render (H, W) distances in meters pixel for pixel. `calibrated` says that the camera is known."""
    modes = _modes(options, reflectance, color)
    returns = (distance >= camera.limits[0]) & (distance <= camera.limits[1])
    nearness = np.divide(1, distance, out=np.zeros(distance.shape, np.float32), where=returns)
    rows = framing.sample_indices(distance.size)
    rows = rows[returns.flat[rows]]
    buffer = ZBuffer.empty(camera.shape)
    np.bitwise_and(nearness.view(np.uint32), NEARNESS_BITS, out=buffer.picture)
    lit = reflectance if "reflectance" in modes else None
    if lit is not None:
        shades = shading.Gain.of(lit.flat[rows]).shades(lit.ravel())
        np.bitwise_or(buffer.picture, shades.reshape(camera.shape), out=buffer.picture, where=returns)
    close_gaps(buffer, np.zeros_like(buffer.keys), camera)

    planes = {} if lit is None else {"reflectance": shading.shade_plane(buffer)}
    if color is not None and "color" in modes:
        planes["color"] = color
    span = options.span or shading.range_span(nearness.flat[rows])
    return _finish(buffer, planes, camera, span, modes, calibrated)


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
            f"Check {option('unit')}, {option('min_range')} and {option('max_range')}."
        )
    if count < len(points):
        sample = points[rows]
        seen = scanner.project(sample)
    return rows, sample, seen, count


def _modes(options: ScanOptions, reflectance: Array | None, color: Array | None) -> tuple[str, ...]:
    given = {"range": True, "reflectance": reflectance is not None, "color": color is not None}
    present = tuple(mode for mode, there in given.items() if there)
    if absent := set(options.modes or ()) - set(present):
        raise InputError(
            f"the scan has no {absent.pop()}, only {' and '.join(present)}. "
            f"Change {option('modes')}, or name the field with {option('fields')}."
        )
    return options.modes or present


def _draw(
    points: Array, reflectance: Array | None, color: Array | None, camera: Camera, rows: Array
) -> list[ZBuffer]:
    """One buffer for each channel of shades: reflectance, then red, green and blue."""
    gain = shading.Gain.of(reflectance[rows]) if reflectance is not None else shading.Gain(0, 1)
    channels = (reflectance is not None) + 3 * (color is not None)
    buffers = [ZBuffer.empty(camera.shape) for _ in range(channels or 1)]
    for part, projected in camera.project_in_chunks(points):
        shades = [] if reflectance is None else [gain.shades(reflectance[part])]
        shades += [] if color is None else list(color[part].T.copy())
        for buffer, channel in zip(buffers, shades or [np.zeros(projected.shape[1], np.uint8)], strict=True):
            buffer.add(projected, channel)
    return buffers


def _finish(
    buffer: ZBuffer,
    planes: dict[str, Pixels],
    camera: Camera,
    span: tuple[float, ...],
    modes: tuple[str, ...],
    calibrated: bool,
) -> Rendering:
    picture, returns, pixels_per_meter = shading.range_planes(buffer, span, camera.focal[1])
    if "range" in modes:
        planes["range"] = picture
    return Rendering(planes, camera, returns, pixels_per_meter if calibrated else None)
