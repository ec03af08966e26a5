"""The files that OpenCV's cascade trainer takes: lists of boxes (info), samples (vec) and backgrounds."""

import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from vocus.core.examples import Example
from vocus.core.files import PathLike, read_bytes
from vocus.errors import FileError
from vocus.io.clouds import read_scan
from vocus.io.images import read_image
from vocus.io.sources import find_sources
from vocus.kernels.arrays import Array
from vocus.labels.classes import Wanted
from vocus.labels.records import is_picture
from vocus.laser.options import ScanOptions

_LIST_SUFFIXES = (".txt", ".lst", ".dat")
_LIST_LIMIT = 64 << 20
_VEC_LIMIT = 512 << 20
_VEC_HEADER = struct.Struct("<ii4x")  # samples, pixels in each
_VEC_SIDES = (4, 1024)
_MOST_SAMPLES = 500_000
_NUMBER = re.compile(r"[-+]?[0-9]{1,9}(\.[0-9]*)?")


def matches(path: Path) -> bool:
    """Whether a file is an info or vec file."""
    return path.suffix.lower() == ".vec" or is_info_file(path)


def read(path: Path, wanted: Wanted) -> list[Example]:
    """Read either kind. They have no classes, so a wanted one only names the objects."""
    if len(wanted.names) > 1:
        raise FileError(f"{path}: its boxes have no classes to choose from. Give one --label, or none.")
    label = "".join(wanted.names)
    return read_vec(path, label=label) if path.suffix.lower() == ".vec" else read_info(path, label=label)


def is_info_file(path: PathLike) -> bool:
    """Whether the name says so, or the first line of a text file is an image with counted boxes."""
    suffix = Path(path).suffix.lower()
    if suffix in (*_LIST_SUFFIXES, "") and os.path.isfile(path):
        with suppress(FileError):
            place, line = next(_lines(path, "info file"))
            return suffix == ".dat" or is_picture(_split_record(place, line)[0].strip('"'))
    return suffix in (".info", ".dat")


def read_info(path: PathLike, *, label: str = "") -> list[Example]:
    """Read lines of `image count x y w h ...`, with images relative to the file, as lazy Examples.

    Paths may hold spaces. Lines that name the same image are joined.
    """
    boxes: dict[Path, list[list[float]]] = {}
    for place, line in _lines(path, "info file"):
        name, numbers = _split_record(place, line)
        own = boxes.setdefault(_existing(place, name, [Path(path).parent]), [])
        for x, y, width, height in np.reshape(numbers, (-1, 4)).tolist():
            if width <= 0 or height <= 0:
                raise FileError(
                    f"{place}: a box is {width:g}×{height:g} pixels. Give boxes as x y width height."
                )
            own.append([x, y, x + width, y + height])
    return [_lazy(image, own, label) for image, own in boxes.items()]


def read_backgrounds(path: PathLike, *, scan: ScanOptions | None = None) -> list[Example]:
    """Read images or scans without the object as lazy Examples without boxes.

    `path` is a folder, a pattern, one file, or OpenCV's list (.txt) with an image on each line. Paths
    in a list are relative to the working directory, as in OpenCV, or else to the list.
    """
    if Path(path).suffix.lower() in _LIST_SUFFIXES and not os.path.isdir(path):
        folders = [Path(), Path(path).parent]
        return [
            _lazy(_existing(place, line, folders), [], "") for place, line in _lines(path, "background list")
        ]
    examples = []
    for source in find_sources(path, scan=scan):
        if source.kind == "missing":
            raise FileError(f"{source.name}: {source.problem}")
        if source.kind in ("image", "scan"):
            load = read_image if source.kind == "image" else partial(read_scan, options=scan)
            examples.append(Example(partial(load, source.location), name=source.name))
    if not examples:
        raise FileError(f"{path}: it holds no image or scan. Save a recording's frames as images first.")
    return examples


def read_vec(path: PathLike, window: tuple[int, int] | None = None, *, label: str = "") -> list[Example]:
    """Read the samples that `opencv_createsamples` wrote, each as an Example whose box fills it.

    The file does not hold their (width, height). Without `window`, the pixels show it.
    """
    samples = _vec_samples(path)
    area = samples.shape[1]
    width = _chosen_width(path, area, _row_length(samples), window)
    box = (0, 0, width, area // width)
    patches = samples.astype(np.uint8).reshape(len(samples), -1, width)
    return [
        Example(patch, box, name=f"{path}, sample {n}", label=label) for n, patch in enumerate(patches, 1)
    ]


def _vec_samples(path: PathLike) -> Array:
    data = read_bytes(path, limit=_VEC_LIMIT, kind="vec file")
    remedy = "Make it again with opencv_createsamples, or train from the info file."
    count, area = _VEC_HEADER.unpack_from(data) if len(data) >= _VEC_HEADER.size else (0, 0)
    if count < 1 or not _VEC_SIDES[0] ** 2 <= area <= _VEC_SIDES[1] ** 2:
        raise FileError(
            f"{path}: not a vec file, or an empty one ({count} samples of {area} pixels). {remedy}"
        )
    record = np.dtype([("unused", "u1"), ("pixels", "<i2", (area,))])
    # opencv_createsamples writes the count that was asked for, even if it had fewer samples.
    present, rest = divmod(len(data) - _VEC_HEADER.size, record.itemsize)
    if rest or not present:
        raise FileError(f"{path}: the vec file ends inside sample {present + 1}. {remedy}")
    if min(count, present) > _MOST_SAMPLES:
        raise FileError(f"{path}: a vec file may hold {_MOST_SAMPLES:,} samples at most. Use fewer.")
    samples: Array = np.frombuffer(data, record, min(count, present), _VEC_HEADER.size)["pixels"]
    if samples.min() < 0 or samples.max() > 255:
        raise FileError(f"{path}: the vec file is damaged: it has gray values outside 0 to 255. {remedy}")
    return samples


def _row_length(samples: Array) -> int | None:
    """A pixel differs less from the one below it than from that one's neighbors. None if unclear."""
    area, least = samples.shape[1], _VEC_SIDES[0]
    some = samples[:: 1 + samples.size // 500_000]

    def dip(width: int) -> float:
        before, at, after = (np.abs(some[:, n:] - some[:, :-n]).mean() for n in range(width - 1, width + 2))
        return float(min(before, after) - at)

    widths = [width for width in range(least, min(area // least, _VEC_SIDES[1]) + 1) if area % width == 0]
    ranked = [*sorted(((dip(width), width) for width in widths), reverse=True), (0.0, 0), (0.0, 0)]
    return ranked[0][1] if ranked[0][0] > 1.2 * max(ranked[1][0], 0) else None


def _chosen_width(path: PathLike, area: int, shown: int | None, window: tuple[int, int] | None) -> int:
    remedy = "Give the window that the file was made with"
    if window is None:
        if shown is None:
            raise FileError(f"{path}: the shape of its {area}-pixel samples is unclear. {remedy}.")
        return shown
    width, height = window
    if width * height != area or width < 1:
        raise FileError(
            f"{path}: its samples have {area} pixels, so they are not {width}×{height}. {remedy}."
        )
    if shown == height != width:
        raise FileError(f"{path}: its samples are {height}×{width}, not {width}×{height}. {remedy}.")
    return width


def _lines(path: PathLike, kind: str) -> Iterator[tuple[str, str]]:
    """Each line that is neither empty nor a comment, after the words that name it in errors."""
    text = read_bytes(path, limit=_LIST_LIMIT, kind=kind).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise FileError(f"{path}: the {kind} is not UTF-8 text. Save it as UTF-8.")
    lines = [
        (n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()[:1] not in ("", "#")
    ]
    if not lines:
        raise FileError(f"{path}: the {kind} names no image. Put one on each line.")
    return ((f"{path}, line {n}", line) for n, line in lines)


def _split_record(place: str, line: str) -> tuple[str, list[float]]:
    """The path, which ends before the first number that counts the boxes after it, and their numbers."""
    words = list(re.finditer(r"[^\s,;]+", line))
    first = len(words)
    while first > 1 and _NUMBER.fullmatch(words[first - 1][0]):
        first -= 1
    for at in range(first, len(words)):
        if 4 * float(words[at][0]) == len(words) - at - 1 and (len(words) - at) % 4 == 1:
            return line[: words[at - 1].end()], [float(word[0]) for word in words[at + 1 :]]
    raise FileError(
        f"{place}: expected an image, the number of boxes, and x y width height for each of them."
    )


def _existing(place: str, name: str, folders: list[Path]) -> Path:
    spellings = (name, name.strip('"').replace("\\", "/"))
    for image in (folder / spelling for folder in folders for spelling in spellings):
        if os.path.isfile(image):
            return image
    searched = " or ".join(dict.fromkeys(str(folder.absolute()) for folder in folders))
    raise FileError(f"{place}: there is no image '{name[:300]}' in {searched}. Correct or remove the line.")


def _lazy(image: Path, boxes: list[list[float]], label: str) -> Example:
    return Example(partial(read_image, image.absolute()), boxes, name=str(image), label=label)
