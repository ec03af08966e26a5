"""What scan formats share: a header of text lines, then one record of numbers for each point."""

import io
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import BinaryIO

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array

_HEADER_LINES = 10_000
_LONGEST_LINE = 1 << 16
_WINDOWS_NAN = re.compile(r"1\.#(QNAN|SNAN|IND|INF)0*|nan\(\w*\)")


def read_header(stream: BinaryIO, last: str, kind: str) -> list[list[str]]:
    """The words of each line, up to the line that starts with `last`. The stream then stands at the data."""
    lines = []
    for line in islice(iter(lambda: stream.readline(_LONGEST_LINE), b""), _HEADER_LINES):
        if words := line.decode("utf-8-sig", "replace").split():
            lines.append(words)
            if words[0].lower() == last.lower():
                return lines
    raise InputError(f"it is cut short or no {kind} file, as its header has no line {last}. Copy it again.")


def record_type(fields: Sequence[tuple[str, str, int]]) -> np.dtype:
    """The packed layout of fields given as name, NumPy type and count.

    Only single numbers get a name. Padding, arrays and a name's later uses just take up their room.
    """
    named: dict[str, tuple[str, int]] = {}
    offset = 0
    for name, kind, count in fields:
        if count == 1 and name != "_":
            named.setdefault(name, (kind, offset))
        offset += count and count * np.dtype(kind).itemsize
    kinds, offsets = ([entry[part] for entry in named.values()] for part in (0, 1))
    layout = {"names": list(named), "formats": kinds, "offsets": offsets, "itemsize": offset}
    return np.dtype(layout)  # type: ignore[call-overload, no-any-return]


def binary_records(stream: BinaryIO, fields: Sequence[tuple[str, str, int]], count: int) -> Array:
    """The next `count` records of a file, as a structured array."""
    dtype, start = record_type(fields), stream.tell()
    check_complete((stream.seek(0, io.SEEK_END) - start) // dtype.itemsize, count)
    stream.seek(start)
    return np.frombuffer(stream.read(count * dtype.itemsize), dtype)


def text_records(lines: Iterable[bytes], fields: Sequence[tuple[str, str, int]], count: int) -> Array:
    """The next `count` lines that are not blank, as a structured array."""
    # In a layout of one byte for each number, a field's offset is its column.
    layout = record_type([(name, "u1", many) for name, _, many in fields])
    columns = {name: entry[1] for name, entry in layout.fields.items()} if layout.fields else {}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about an empty file, which is refused below
            rows = islice(filter(bytes.strip, lines), count)
            table = np.loadtxt(
                (plain_nans(row.decode("latin-1")) for row in rows), usecols=list(columns.values()), ndmin=2
            )
    except ValueError as error:
        raise InputError(f"a point does not fit the header ({error}). Export the file again.") from error
    check_complete(len(table), count)
    records = np.zeros(count, record_type(fields))
    with np.errstate(invalid="ignore"):  # writers put "nan" in whole-number fields too
        for name, column in zip(columns, table.T, strict=True):
            # A packed color of type float is written as its whole number, or as the float with those bits.
            is_packed = (
                name.lower() in ("rgb", "rgba") and records[name].itemsize == 4 and (column >= 1).any()
            )
            records[name] = column.astype(np.uint32).view(records[name].dtype) if is_packed else column
    return records


def plain_nans(line: str) -> str:
    """Respell the missing values that programs built for Windows write, such as -1.#IND and -nan(ind)."""
    return _WINDOWS_NAN.sub("nan", line) if "#" in line or "(" in line else line


def check_complete(found: int, declared: int) -> None:
    """Refuse a file that holds fewer points than it declares."""
    if found < declared:
        raise InputError(f"the file is cut short: it holds {found:,} of {declared:,} points. Copy it again.")
