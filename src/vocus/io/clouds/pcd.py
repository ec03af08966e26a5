"""Read the Point Cloud Library's PCD files, of every version, as text, binary or LZF-compressed."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np

from vocus.errors import InputError, needs_extra
from vocus.io.clouds.records import binary_records, read_header, record_type, text_records
from vocus.kernels.arrays import Array
from vocus.laser.options import ScanOptions
from vocus.laser.scan import Scan, check_count


def read_pcd(path: Path, options: ScanOptions) -> Scan:
    """The points, as a grid if the cloud is organized. VIEWPOINT gives the scanner's position."""
    with path.open("rb") as stream:
        header = {words[0].upper(): words[1:] for words in read_header(stream, "DATA", "PCD")}
        width, height = int(header.get("WIDTH", [0])[0]), int(header.get("HEIGHT", [1])[0])
        check_count(count := int(header.get("POINTS", [width * height])[0]))
        readers = {"ascii": text_records, "binary": binary_records, "binary_compressed": _compressed_records}
        if (form := " ".join(header["DATA"]).lower()) not in readers:
            raise InputError(f"its data are {form!r}, and vocus reads {', '.join(readers)}. Save it as one.")
        if count <= 0:
            raise InputError("the file declares no points. Export it again with them.")
        records = readers[form](stream, _fields(header), count)
    if height > 1 and height * width == count:
        records = records.reshape(height, width)
    position = [float(word) for word in header.get("VIEWPOINT", ())[:3]]
    return Scan.from_fields(records, options.with_defaults(origin=position) if any(position) else options)


def _fields(header: dict[str, list[str]]) -> list[tuple[str, str, int]]:
    """Each field's name, NumPy type and count. Early versions say COLUMNS, and may give only the names."""
    names = header.get("FIELDS") or header.get("COLUMNS") or []
    kinds, sizes, counts = (
        header.get(key, [usual] * len(names)) for key, usual in (("TYPE", "F"), ("SIZE", "4"), ("COUNT", "1"))
    )
    if not 0 < len(names) == len(kinds) == len(sizes) == len(counts):
        raise InputError("its header lacks a SIZE, TYPE or COUNT for some of its FIELDS. Export it again.")
    return [
        (name, f"V{size}" if name == "_" else f"<{kind.lower()}{size}", int(count))
        for name, kind, size, count in zip(names, kinds, sizes, counts, strict=True)
    ]


def _compressed_records(stream: BinaryIO, fields: list[tuple[str, str, int]], count: int) -> Array:
    """The compressed block holds all values of one field, then all of the next."""
    with needs_extra("laser", "Reading compressed PCD files"):
        import lzf
    packed_size, size = struct.unpack("<II", stream.read(8))
    if size < count * record_type(fields).itemsize:  # PCL leaves padding out of the block
        fields = [field for field in fields if field[0] != "_"]
    dtype, packed = record_type(fields), stream.read(packed_size)
    if len(packed) < packed_size:
        raise InputError(f"the file is cut short by {packed_size - len(packed):,} bytes. Copy it again.")
    block = lzf.decompress(packed, size) if size == count * dtype.itemsize else None
    if block is None or len(block) != size:
        raise InputError("the file is damaged: its compressed points do not fit its header. Export it again.")
    records = np.zeros(count, dtype)
    for name, (kind, offset, *_) in (dtype.fields or {}).items():
        records[name] = np.frombuffer(block, kind, count, offset * count)
    return records
