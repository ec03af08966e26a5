"""Read E57 files, through pye57."""

from pathlib import Path
from typing import Any

import numpy as np

from vocus.errors import InputError, MissingExtraError
from vocus.io.clouds.records import check_complete
from vocus.kernels.arrays import Array
from vocus.laser.options import ScanOptions, option
from vocus.laser.scan import Scan, check_count


def read_e57(path: Path, options: ScanOptions) -> Scan:
    """One scan of an E57 file, in the file's common coordinates. Its pose gives the scanner's position."""
    try:
        import pye57
    except ImportError as error:
        raise MissingExtraError(
            f"Reading E57 files needs pye57 ({error}). The 'laser' extra installs it, except on ARM Linux, "
            "where 'pip install pye57' builds it with a C++ compiler and libxerces-c-dev."
        ) from error
    with pye57.E57(str(path)) as file:
        count, station = file.scan_count, options.station or 0
        if not 0 <= station < count or (count > 1 and options.station is None):
            raise InputError(
                f"the file holds {count} scans. Choose one with {option('station')}, counted from 0."
            )
        header = file.get_header(station)
        check_count(header.point_count)
        fields = _fields(file, header)
        rotation, position = _pose(header.node)
    if "sphericalRange" in fields and "cartesianX" not in fields:
        level = fields["sphericalRange"] * np.cos(fields["sphericalElevation"])
        height = fields["sphericalRange"] * np.sin(fields["sphericalElevation"])
        azimuth = fields["sphericalAzimuth"]
        local = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), height])
        options = options.with_defaults(origin=position, axes="flu")  # the standard defines both
    else:
        local = np.stack([fields["cartesianX"], fields["cartesianY"], fields["cartesianZ"]])
        options = options.with_defaults(origin=position) if position.any() else options
    for state in ("cartesianInvalidState", "sphericalInvalidState"):
        local[:, fields.get(state, np.zeros(local.shape[1])) != 0] = np.nan
    named = dict(zip("xyz", rotation @ local + position[:, None], strict=True))
    named |= {name.removeprefix("color"): values for name, values in fields.items()}
    return Scan.from_fields(named, options.with_defaults(unit="m"))


def _pose(scan: Any) -> tuple[Array, Array]:
    """The rotation matrix and position. Parts go by name: pye57 takes them in the order they are stored."""

    def numbers(part: str, names: str) -> Array:
        if not (scan.isDefined("pose") and scan["pose"].isDefined(part)):
            return np.zeros(len(names))
        return np.array([scan["pose"][part][name].value() for name in names], np.float64)

    quaternion = numbers("rotation", "wxyz")
    w, x, y, z = quaternion / (np.linalg.norm(quaternion) or 1)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross, numbers("translation", "xyz")


def _fields(file: Any, header: Any) -> dict[str, Array]:
    """Read the fields as floats: pye57's own buffers hold no 16-bit color."""
    from pye57 import libe57

    starts = ("cartesian", "spherical", "intensity", "color")
    fields, buffers = {}, libe57.VectorSourceDestBuffer()
    for name in filter(lambda name: name.startswith(starts), header.point_fields):
        fields[name] = np.empty(header.point_count, "d" if name.startswith(starts[:2]) else "f")
        buffers.append(
            libe57.SourceDestBuffer(file.image_file, name, fields[name], header.point_count, True, True)
        )
    reader = header.points.reader(buffers)
    try:
        check_complete(reader.read(), header.point_count)
    finally:
        reader.close()
    return fields
