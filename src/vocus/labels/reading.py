"""From label files to Examples: find the images, choose the class, place the boxes."""

import os
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from vocus.core.examples import Example
from vocus.core.files import PathLike
from vocus.errors import FileError, InputError
from vocus.imaging.pictures import UPRIGHT
from vocus.imaging.pixels import as_rgb
from vocus.io.clouds import is_scan, read_labelled
from vocus.io.folders import natural_order, suffix_of, walk
from vocus.io.images import IMAGE_SUFFIXES, decode_image, image_header
from vocus.io.training_files import is_info_file, read_info, read_vec
from vocus.kernels.arrays import Pixels
from vocus.labels.classes import choose_class
from vocus.labels.collecting import ONE_FILE_PER_IMAGE, collect
from vocus.labels.locating import Locator, shared_length
from vocus.labels.placing import Sheet
from vocus.labels.records import Entry, Warn, listed
from vocus.labels.sorting import sort_boxes
from vocus.labels.yolo import SPLITS
from vocus.laser.options import ScanOptions

_Found = tuple[str, Callable[[], Any], Sheet]  # an image's path, its loader and its labels


def read_examples(
    path: PathLike | Sequence[PathLike],
    label: str | None = None,
    *,
    images: PathLike | None = None,
    split: str | None = None,
    scan: ScanOptions | None = None,
    warn: Warn | None = None,
) -> list[Example]:
    """Read labels as one Example per image, in the order of the names. Images load on use.

    `path` is a COCO, Pascal VOC, YOLO, CVAT, LabelMe, VIA or CSV file, a folder, a pattern, or a list of
    these. `label` picks one of several classes; images without it are background, and its crowds and
    difficult objects become ignore boxes. `images` is the images' folder, if they are not near the
    labels. `split` is the part of a YOLO data.yaml to read if it has it: "train", "val" or "test".
    `scan` says how to read scans. What is left out, such as missing images, is named to `warn`,
    or else in a Python warning.
    """
    given: list[Any] = list(path) if isinstance(path, list | tuple) else [path]
    if not given or not all(isinstance(one, str | os.PathLike) for one in given):
        raise InputError(f"path must name label files or folders, not be {path!r:.60}.")
    images = None if images is None else os.path.expanduser(images)
    if images is not None and not os.path.isdir(images):
        raise FileError(f"{images}: there is no such folder of images. Check the path.")
    if split not in (None, *SPLITS):
        raise InputError(f"split must be one of {', '.join(SPLITS)}, not {split!r}.")
    paths = [Path(os.path.expanduser(one)) for one in given]
    notes: list[str] = []
    examples = _read_special(paths[0], label, images, scan, notes.append) if len(paths) == 1 else None
    if examples is None:
        examples = _read(paths, label, Locator(Path(images) if images else None), split, scan, notes.append)
    for note in notes:
        if warn:
            warn(note)
        else:
            warnings.warn(note, stacklevel=2)
    return examples


def _read_special(
    path: Path, label: str | None, images: PathLike | None, scan: ScanOptions | None, warn: Warn
) -> list[Example] | None:
    """OpenCV's training files and 3D boxes have readers of their own."""
    from vocus.io.clouds.boxes import holds_3d_boxes, read_3d_examples  # it imports this package

    if suffix_of(path) == ".vec":
        return read_vec(path, label=label or "")
    if is_info_file(path):
        return read_info(path, label=label or "")
    if suffix_of(path) in (".csv", ".tsv") and path.is_file() and holds_3d_boxes(path):
        return read_3d_examples(path, label, scan, folder=images, warn=warn)
    return None


def _read(
    paths: list[Path],
    label: str | None,
    locator: Locator,
    split: str | None,
    scan: ScanOptions | None,
    warn: Warn,
) -> list[Example]:
    labels = collect(paths, locator, split)
    path = paths[0] if len(paths) == 1 else Path(f"{paths[0]} and {len(paths) - 1} more")
    if not labels.entries:
        raise FileError(f"{path}: it lists no image. Label some, and export it again.")
    name, spellings = choose_class(path, labels, label, warn)
    found = _find_images(path, labels.entries, locator, scan, warn)
    if path.is_dir() and labels.format in ONE_FILE_PER_IMAGE:
        _name_unlabelled(path, {file for file, _, _ in found}, warn)
    boxes = sort_boxes(path, [(file, sheet) for file, _, sheet in found], spellings, warn)
    loaders = {file: load for file, load, _ in found}
    root = _common_folder([os.path.abspath(paths[0]), *map(os.path.dirname, loaders)])
    return [
        Example(loaders[file], objects, ignore=ignore, name=_relative(file, root), label=name)
        for file, (objects, ignore) in sorted(boxes.items(), key=lambda item: natural_order(item[0]))
    ]


def _common_folder(paths: list[str]) -> str:
    parts = [Path(path).parts for path in set(paths)]
    return str(Path(*parts[0][: shared_length(*parts)]))


def _relative(file: str, root: str) -> str:
    return Path(file).as_posix().removeprefix(Path(root).as_posix()).lstrip("/")


def _find_images(
    path: Path, entries: list[Entry], locator: Locator, scan: ScanOptions | None, warn: Warn
) -> list[_Found]:
    found, missing, damaged = [], [], []
    for entry, file in zip(entries, locator.locate_all(entries), strict=True):
        try:
            if file is not None:
                found.append(_from_file(entry, file, scan))
            elif entry.embedded is not None:
                found.append(_from_label_file(entry, entry.embedded))
            else:
                missing.append(entry.names[0])
        except FileError as error:
            damaged.append(error)
    if damaged and not found:
        raise damaged[0]
    if not found:
        raise FileError(
            f"{path}: found none of its {len(entries)} images: {listed(missing)}. Put them beside the "
            "labels or in a folder called images, or name their folder with --images."
        )
    if missing:
        warn(f"{path}: {len(missing)} of {len(entries)} images are missing and left out: {listed(missing)}.")
    for fault in damaged:
        warn(f"{fault} It is left out.")
    return found


def _from_file(entry: Entry, file: str, scan: ScanOptions | None) -> _Found:
    load = partial(read_labelled, file, scan)
    if is_scan(file, scan):
        scanned: Any = load()  # a rendering's size is known only once it is made
        (height, width), turn = scanned.to_scene().shape, UPRIGHT
    else:
        (height, width), turn = image_header(file)
    return file, load, Sheet(entry, (width, height), turn)


def _from_label_file(entry: Entry, read: Callable[[], bytes]) -> _Found:
    file = os.path.abspath(entry.origin)
    (height, width), turn = image_header(read(), file)
    return file, partial(_decode_embedded, read, file), Sheet(entry, (width, height), turn)


def _decode_embedded(read: Callable[[], bytes], name: str) -> Pixels:
    return as_rgb(decode_image(read(), None, name).image)


def _name_unlabelled(folder: Path, labelled: set[str], warn: Warn) -> None:
    """Such images may well show the object, so they cannot serve as background."""
    places = set(map(os.path.dirname, labelled))
    root = os.path.abspath(folder)
    files = (file for file in walk(root) if suffix_of(file) in IMAGE_SUFFIXES and file not in labelled)
    if names := [_relative(file, root) for file in files if os.path.dirname(file) in places]:
        warn(f"{folder}: images without a label file are left out ({len(names)}): {listed(names)}.")
