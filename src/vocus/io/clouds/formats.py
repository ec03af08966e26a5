"""Formats that name their fields, each through its library."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from vocus.errors import InputError, needs_extra
from vocus.kernels.arrays import Array
from vocus.laser.options import ScanOptions, option
from vocus.laser.scan import Scan, check_count

_HEADER_LINES = 1000
_LAS_CHUNK = 1 << 20


def read_pcd(path: Path, options: ScanOptions) -> Scan:
    """The Point Cloud Library's format. VIEWPOINT gives the scanner's position."""
    with needs_extra("laser", "Reading PCD files"):
        from pypcd4.pypcd4 import MetaData, PointCloud
    header = _header(path, b"DATA")
    declared = MetaData.parse_header(header)
    check_count(declared.points)
    if declared.data == "ascii" and declared.points:  # pypcd4 takes no tab and no space at a line's end
        fields = np.loadtxt(path, declared.build_dtype(), skiprows=len(header), ndmin=1, encoding="latin-1")
    else:
        fields = PointCloud.from_path(path).pc_data
    check_complete(len(fields), declared.points)
    if declared.height > 1 and declared.height * declared.width == len(fields):
        fields = fields.reshape(declared.height, declared.width)
    position = declared.viewpoint[:3]
    return Scan.from_fields(fields, options.with_defaults(origin=position) if any(position) else options)


def read_ply(path: Path, options: ScanOptions) -> Scan:
    """The vertices of a PLY file."""
    with needs_extra("laser", "Reading PLY files"):
        from trimesh.exchange.ply import load_ply
    counts = [
        int(line.split()[2]) for line in _header(path, b"end_header") if line.startswith("element vertex")
    ]
    if not sum(counts):
        raise InputError("the file declares no vertices. Export it again with its points.")
    check_count(counts[0])
    with path.open("rb") as stream:
        vertices = load_ply(stream, fix_texture=False, skip_materials=True)["metadata"]["_ply_raw"]["vertex"]
    fields = {name: np.ravel(vertices["data"][name]) for name in vertices["properties"]}
    check_complete(min(len(values) for values in fields.values()), counts[0])
    return Scan.from_fields(fields, options)


def read_las(path: Path, options: ScanOptions) -> Scan:
    """LAS, and its compressed form LAZ."""
    with needs_extra("laser", "Reading LAS and LAZ files"):
        import laspy
    # The parallel decoder starts threads of its own, which do not survive a fork.
    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs) as reader:
        check_count(declared := reader.header.point_count)
        layout, filled = reader.header.point_format, 0
        wanted = {"intensity", "red", "green", "blue", "nir", *layout.extra_dimension_names}
        others = [
            (one.name, "u2" if one.is_standard else "f4")
            for one in layout.dimensions
            if one.name in wanted and one.num_elements == 1
        ]
        fields = np.empty(declared, np.dtype([("x", "f8"), ("y", "f8"), ("z", "f8"), *others], align=True))
        for chunk in reader.chunk_iterator(_LAS_CHUNK):
            for name in fields.dtype.names or ():
                fields[name][filled : filled + len(chunk)] = chunk[name]
            filled += len(chunk)
    check_complete(filled, declared)
    return Scan.from_fields(fields, options)


def read_e57(path: Path, options: ScanOptions) -> Scan:
    """One scan of an E57 file, in the file's common coordinates. Its pose gives the scanner's position."""
    with needs_extra("laser", "Reading E57 files"):
        import pye57
    with pye57.E57(str(path)) as file:
        count, station = file.scan_count, options.station or 0
        if not 0 <= station < count or (count > 1 and options.station is None):
            raise InputError(
                f"the file holds {count} scans. Choose one with {option('station')}, counted from 0."
            )
        header = file.get_header(station)
        check_count(header.point_count)
        fields = _e57_fields(file, header)
        posed = header.has_pose()
        rotation, position = (
            (header.rotation_matrix, header.translation) if posed else (np.eye(3), np.zeros(3))
        )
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


def _e57_fields(file: Any, header: Any) -> dict[str, Array]:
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


def _header(path: Path, last: bytes) -> list[str]:
    lines = []
    with path.open("rb") as stream:
        for line in islice(stream, _HEADER_LINES):
            lines.append(line.decode(errors="replace").strip())
            if line.startswith(last):
                break
    return lines


def check_complete(found: int, declared: int) -> None:
    """Refuse a file that holds fewer points than it declares."""
    if found < declared:
        raise InputError(f"the file is cut short: it holds {found:,} of {declared:,} points. Copy it again.")
