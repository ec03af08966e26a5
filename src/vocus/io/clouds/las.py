"""Read LAS files and their compressed form LAZ, through laspy."""

from pathlib import Path

import numpy as np

from vocus.errors import needs_extra
from vocus.io.clouds.records import check_complete
from vocus.laser.options import ScanOptions
from vocus.laser.scan import Scan, check_count

_CHUNK = 1 << 20


def read_las(path: Path, options: ScanOptions) -> Scan:
    """The points, except those marked as withheld, which the standard counts as deleted."""
    with needs_extra("laser", "Reading LAS and LAZ files"):
        import laspy
    # The parallel decoder starts threads of its own, which do not survive a fork.
    with laspy.open(path, laz_backend=laspy.LazBackend.Lazrs) as reader:
        check_count(declared := reader.header.point_count)
        layout, read, filled = reader.header.point_format, 0, 0
        wanted = {"intensity", "red", "green", "blue", "nir", *layout.extra_dimension_names}
        others = [
            (one.name, "u2" if one.is_standard else "f4")
            for one in layout.dimensions
            if one.name in wanted and one.num_elements == 1
        ]
        fields = np.empty(declared, np.dtype([("x", "f8"), ("y", "f8"), ("z", "f8"), *others], align=True))
        for chunk in reader.chunk_iterator(_CHUNK):
            withheld = np.asarray(chunk["withheld"], bool)
            kept = chunk[~withheld] if withheld.any() else chunk
            for name in fields.dtype.names or ():
                fields[name][filled : filled + len(kept)] = kept[name]
            read, filled = read + len(chunk), filled + len(kept)
    check_complete(read, declared)
    return Scan.from_fields(fields[:filled], options)
