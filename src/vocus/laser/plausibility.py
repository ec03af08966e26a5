"""Check that a scanner could have measured these points, under the default position, axes and unit.

A wrong default would give a wrong picture without any error, so each check refuses the scan and
names the option to set. An option that the user has set is never questioned.
"""

import math
from dataclasses import replace

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array, Floats
from vocus.laser.framing import is_vertical, sample_indices
from vocus.laser.options import ScanOptions, option
from vocus.laser.projection import Camera
from vocus.laser.zbuffer import SAME_SURFACE, ZBuffer

_NARROWEST = math.radians(10)  # no scanner sees so little
_MOST_HIDDEN = 0.15  # real scans reach 0.05
_SAME_BEAM = 0.15  # pixels between two returns of one pulse, whose coordinates may be rounded
_MOST_RETURNS = 4  # of one pulse, for most pulses
_LEAST_ECHOES = 0.3  # of the hidden points; chance puts less than 0.1 on another point's beam
_GRID_SHIFT = 0.38  # pixels, since regular beams may lie exactly on the borders between pixels
_SCANNER_HEIGHT = 1.8  # meters
_NEAREST_MEDIAN, _FARTHEST_MEDIAN = 0.04, 150.0  # meters
_AXES_HELP = "flu is x forward, y left, z up; rdf is a depth camera; rub has y up"


def check_directions(sample: Array, seen: Floats, options: ScanOptions) -> None:
    """Refuse points that no scanner at the origin, with z up and meters as the unit, would give."""
    if options.origin is None and _is_narrow(seen):
        raise _unknown_origin(sample, "all points lie in one narrow direction from 0,0,0", options)
    if _needs_axes(seen, options):
        raise InputError(
            "z does not seem to point up: the points lie along the z axis, not around it. "
            f"Set {option('axes')} to where x, y and z point ({_AXES_HELP})."
        )
    if _needs_unit(seen, options):
        raise _too_far(1 / float(np.median(seen[2])))


def check_depths(meters: Floats, options: ScanOptions) -> None:
    """Refuse a depth image whose distances no camera would give in the default unit."""
    sample = meters.flat[sample_indices(meters.size)]
    sample = np.sort(sample[np.isfinite(sample) & (sample != 0)])
    median = float(sample[len(sample) // 2]) if len(sample) else 1.0
    if sample.size and sample[-1] < 0 and sample[0] < sample[-1]:  # one negative value means "missing"
        raise InputError("the depth image's distances are negative. Negate them.")
    if options.unit is None and median > _FARTHEST_MEDIAN:
        raise _too_far(median)
    if options.unit is None and 0 < median < _NEAREST_MEDIAN:
        raise InputError(
            f"half of the distances are {1000 * median:.0f} mm or less, which is near for a camera. "
            f"Set {option('unit')} to mm, cm, ft or m."
        )


def check_hidden(
    points: Array, sample: Array, shown: Floats, camera: Camera, buffer: ZBuffer, options: ScanOptions
) -> None:
    """Refuse points that hide each other: a scanner sees only the nearest surface in each direction.

    The exception is a scanner that reports several returns of one pulse, from a hedge and from the
    wall behind it. Those lie exactly in line with the scanner, which confirms its position. `shown`
    is what the camera sees of the `sample`.
    """
    if options.origin is not None:
        return
    hidden = buffer.hides(shown)
    share = np.count_nonzero(hidden) / max(len(hidden), 1)
    if share > _MOST_HIDDEN and _share_of_echoes(shown[:, hidden], points, camera) < _LEAST_ECHOES:
        raise _unknown_origin(sample, f"from 0,0,0, {share:.0%} of the points are hidden by others", options)


def _share_of_echoes(hidden: Floats, points: Array, camera: Camera) -> float:
    """The share of these projected points that have a much nearer point in the very same direction.

    A long row of points in one direction does not count: that is a floor seen edge-on.
    """

    def cells(projected: Floats) -> tuple[Array, Array]:
        x, y = (projected[:2] + _GRID_SHIFT).astype(np.intp)
        return y, x

    tested = np.full(np.add(camera.shape, 1), -1, np.int32)  # one hidden point for each cell
    tested[cells(hidden)] = np.arange(hidden.shape[1])
    has_nearer, returns = np.zeros(hidden.shape[1], np.bool_), np.zeros(hidden.shape[1], np.intp)
    for _, projected in camera.project_in_chunks(points):
        seen = projected[:, camera.sees(projected)]
        behind = tested[cells(seen)]
        seen, behind = seen[:, behind >= 0], behind[behind >= 0]
        in_line = (abs(seen[:2] - hidden[:2, behind]) < _SAME_BEAM).all(0)
        np.add.at(returns, behind[in_line], 1)
        has_nearer[behind[in_line & (seen[2] > hidden[2, behind] * SAME_SURFACE)]] = True
    return float(np.count_nonzero(has_nearer & (returns <= _MOST_RETURNS)) / np.count_nonzero(tested >= 0))


def _needs_axes(seen: Floats, options: ScanOptions) -> bool:
    return options.axes is None and (is_vertical(seen) or _spins_on_its_side(seen))


def _needs_unit(seen: Floats, options: ScanOptions) -> bool:
    return options.unit is None and bool((seen[2] < 1 / _FARTHEST_MEDIAN).sum() > seen.shape[1] / 2)


def _too_far(median: float) -> InputError:
    return InputError(
        f"half of the points are {median:.0f} or more from the scanner, which is "
        f"far for meters. Set {option('unit')} to mm, cm, ft or m."
    )


def _is_narrow(seen: Floats) -> bool:
    turn = seen[0] - seen[0, 0]
    return bool(np.ptp(turn - np.rint(turn * np.float32(1 / math.tau)) * np.float32(math.tau)) < _NARROWEST)


def _spins_on_its_side(seen: Floats) -> bool:
    """Whether the points form a ring through both poles, as a spinning scanner with y up gives."""
    if min(-seen[1].min(), seen[1].max()) < math.radians(80):
        return False
    level = np.cos(seen[1])
    sideways = (abs(np.sin(seen[0]) * level).max(), abs(np.cos(seen[0]) * level).max())
    return bool(min(sideways) < math.sin(math.radians(50)))


def _unknown_origin(sample: Array, sign: str, options: ScanOptions) -> InputError:
    """The refusal, with origins to try. Each comes with all other options that its view needs."""
    low, high = sample.min(0).astype(np.float64), sample.max(0).astype(np.float64)
    decimals = max(3 - math.floor(math.log10(max(math.dist(low, high), 1e-3))), 0)

    def text(point: Array) -> str:
        return ",".join(f"{value:.{decimals if point.any() else 0}f}" for value in point)

    choices = []
    for effect, origin in _viewpoints(sample.astype(np.float64), options).items():
        seen = Camera.at_scanner(replace(options, origin=tuple(origin.round(decimals)))).project(sample)
        seen = seen[:, seen[2] > 0]
        if seen.size:
            more = " --unit=m" * _needs_unit(seen, options) + " --axes=flu" * _needs_axes(seen, options)
            choices.append((bool(more), f"--origin={text(origin)}{more} {effect}"))
    choices.sort(key=lambda choice: choice[0])
    return InputError(
        f"the scanner's position is unknown: {sign}. Set {option('origin')} to its position. The points "
        f"reach from {text(low)} to {text(high)}; {', '.join(advice for _, advice in choices)}. If the unit "
        f"is not meters or z is not up, set {option('unit')} or {option('axes')} to match ({_AXES_HELP})."
    )


def _viewpoints(sample: Array, options: ScanOptions) -> dict[str, Array]:
    """Origins by what they do, the likeliest first: within a site, and outside an object."""
    scanner, extent = Camera.at_scanner(options), np.ptp(sample, axis=0)
    size = max(float(np.linalg.norm(extent)), 1e-3)
    forward = scanner.matrix[2] / options.meters_per_unit
    outside = sample.min(0) + extent / 2 - forward * size
    # Points lie densest around a scanner, so their median is near it.
    median, ground = np.median(sample, 0), np.quantile(sample @ scanner.up, 0.05)
    height = ground + min(_SCANNER_HEIGHT / options.meters_per_unit, size / 10)
    within = median + (height - median @ scanner.up) * scanner.up
    views = [("looks at them from outside", outside), ("looks around from their middle", within)]
    is_site = size > 4 * abs(extent @ scanner.up)
    return dict([*(views[::-1] if is_site else views), ("confirms the default", np.zeros(3))])
