"""Signs that a default for the scanner's position, the axes or the unit would give a wrong picture."""

import math

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array, Floats
from vocus.laser.camera import Camera
from vocus.laser.framing import is_vertical, sample_indices
from vocus.laser.options import ScanOptions, option

_NARROWEST = math.radians(10)  # no scanner sees so little
_MOST_HIDDEN = 0.15  # real scans reach 0.05
_NEAREST_MEDIAN, _FARTHEST_MEDIAN = 0.04, 150.0  # meters
_AXES_HELP = "flu is x forward, y left, z up; rdf is a depth camera; rub has y up"


def check_directions(scanner: Camera, sample: Array, seen: Floats, options: ScanOptions) -> None:
    """Refuse points that no scanner at the origin, with z up and meters as the unit, would give."""
    if options.origin is None and _is_narrow(seen):
        raise _unknown_origin(scanner, sample, "all points lie in one narrow direction from 0,0,0")
    if options.axes is None and (is_vertical(seen) or _spins_on_its_side(seen)):
        raise InputError(
            "z does not seem to point up: the points lie along the z axis, not around it. "
            f"Set {option('axes')} to where x, y and z point ({_AXES_HELP})."
        )
    if options.unit is None and np.count_nonzero(seen[2] < 1 / _FARTHEST_MEDIAN) > len(sample) / 2:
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


def check_hidden(scanner: Camera, sample: Array, share: float, options: ScanOptions) -> None:
    """Refuse points that hide each other: a scanner sees one surface in each direction."""
    if options.origin is None and share > _MOST_HIDDEN:
        raise _unknown_origin(scanner, sample, f"from 0,0,0, {share:.0%} of the points are hidden by others")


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


def _unknown_origin(scanner: Camera, sample: Array, sign: str) -> InputError:
    low, high = sample.min(0).astype(np.float64), sample.max(0).astype(np.float64)
    size = max(float(np.linalg.norm(high - low)), 1e-3)
    forward = scanner.matrix[2] / np.linalg.norm(scanner.matrix[2])
    decimals = max(2 - math.floor(math.log10(size)), 0)

    def text(point: Array) -> str:
        return ",".join(f"{value:.{decimals}f}" for value in point)

    outside = text((low + high) / 2 - forward * size)
    return InputError(
        f"the scanner's position is unknown: {sign}. Set {option('origin')} to its position. The points "
        f"reach from {text(low)} to {text(high)}; --origin={outside} looks at them from outside, and "
        f"--origin=0,0,0 confirms the default. If z is not up, set {option('axes')} too ({_AXES_HELP})."
    )
