"""Read the vertices of a PLY file. What follows them, such as a mesh's faces, is never looked at."""

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import numpy as np

from vocus.errors import InputError
from vocus.io.clouds.records import binary_records, read_header, text_records
from vocus.laser.options import ScanOptions
from vocus.laser.scan import Scan, check_count

_FORMS = ("ascii", "binary_little_endian", "binary_big_endian")
_OLD_TYPE_NAMES = {"int": "int32", "uint": "uint32", "float": "float32", "char": "int8", "uchar": "uint8"}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    length_bytes: int  # of the number that starts a list, or 0 for a single value


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


def read_ply(path: Path, options: ScanOptions) -> Scan:
    """The vertices with their single-valued properties, such as color and intensity."""
    with path.open("rb") as stream:
        header = read_header(stream, "end_header", "PLY")
        form = next((words[1] for words in header if words[0] == "format"), "")
        if form not in _FORMS:
            raise InputError(f"its format is {form!r}, and vocus reads {', '.join(_FORMS)}. Save it as one.")
        order: Literal["big", "little"] = "big" if "big" in form else "little"
        *earlier, vertices = _elements_to_vertices(header, order)
        check_count(vertices.rows)
        fields = [(one.name, one.dtype.str, 1) for one in vertices.properties if not one.length_bytes]
        has_lists = len(fields) < len(vertices.properties)
        if form == "ascii":
            lines = islice(filter(bytes.strip, stream), sum(one.rows for one in earlier), None)
            rows = (_text_without_lists(line, vertices) for line in lines) if has_lists else lines
            return Scan.from_fields(text_records(rows, fields, vertices.rows), options)
        for element in earlier:
            for _ in _binary_without_lists(stream, element, order):
                pass
        data = io.BytesIO(b"".join(_binary_without_lists(stream, vertices, order))) if has_lists else stream
        return Scan.from_fields(binary_records(data, fields, vertices.rows), options)


def _elements_to_vertices(header: list[list[str]], order: Literal["big", "little"]) -> list[_Element]:
    """The elements that have data, in the file's order, ending with the vertices."""

    def dtype(name: str) -> np.dtype:
        return np.dtype(_OLD_TYPE_NAMES.get(name, name)).newbyteorder(order)

    elements: list[_Element] = []
    for key, *words in header:
        if key == "element":
            if elements and elements[-1].name == "vertex":
                break
            elements.append(_Element(words[0].lower(), int(words[1]), []))
        elif key == "property" and words[0] == "list":
            elements[-1].properties.append(_Property(words[3], dtype(words[2]), dtype(words[1]).itemsize))
        elif key == "property":
            elements[-1].properties.append(_Property(words[1], dtype(words[0]), 0))
    elements = [element for element in elements if element.rows > 0 and element.properties]
    if not elements or elements[-1].name != "vertex":
        raise InputError("the file declares no vertices. Export it again with its points.")
    return elements


def _text_without_lists(line: bytes, element: _Element) -> bytes:
    words, kept = iter(line.split()), []
    for one, word in zip(element.properties, words, strict=False):
        if one.length_bytes:
            list(islice(words, int(word)))
        else:
            kept.append(word)
    return b" ".join(kept)


def _binary_without_lists(
    stream: BinaryIO, element: _Element, order: Literal["big", "little"]
) -> Iterator[bytes]:
    """Each row's single values. Lists differ in length, so the rows can only be found one by one."""
    for _ in range(element.rows):
        row = b""
        for one in element.properties:
            if not (value := stream.read(one.length_bytes or one.dtype.itemsize)):
                return
            if one.length_bytes:
                stream.seek(int.from_bytes(value, order) * one.dtype.itemsize, io.SEEK_CUR)
            else:
                row += value
        yield row
