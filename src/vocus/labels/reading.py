"""From label files to Examples: collect the labels, choose the classes, find the images, check the boxes."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from vocus.core.examples import Example
from vocus.core.files import PathLike
from vocus.core.regions import Regions
from vocus.core.scene import as_scene
from vocus.errors import FileError, InputError
from vocus.imaging.orientation import UPRIGHT
from vocus.imaging.pixels import as_rgb
from vocus.io.clouds import is_scan, read_labelled
from vocus.io.folders import natural_order, suffix_of, walk
from vocus.io.images import IMAGE_SUFFIXES, decode_image, image_header
from vocus.io.sources import VIDEO_SUFFIXES, is_media
from vocus.io.tiff_tags import raster_tags
from vocus.kernels.arrays import Pixels
from vocus.labels.checking import checked_boxes
from vocus.labels.chips import raster_examples
from vocus.labels.classes import Wanted, choose_classes
from vocus.labels.collecting import Collector
from vocus.labels.formats import boxes_3d, opencv
from vocus.labels.formats.yolo import SPLITS
from vocus.labels.frames import Recordings
from vocus.labels.locating import Locator
from vocus.labels.placing import LabelledImage
from vocus.labels.records import Annotation, LabelSet, Warn, listed
from vocus.laser.options import ScanOptions


class WholeExample(NamedTuple):
    """An example before any cutting into chips, and its ignore boxes with their classes.

    `file` is its image's path, if that may be a raster.
    """

    example: Example
    ignored: Regions
    file: str = ""


class WholeLabels(NamedTuple):
    """The examples of a set, and the classes that it declares, in its order, also those without a box."""

    examples: list[WholeExample]
    classes: Sequence[str] = ()


def read_examples(
    path: PathLike | Sequence[PathLike],
    label: str | Sequence[str] | None = None,
    *,
    all_labels: bool = False,
    images: PathLike | None = None,
    split: str | None = None,
    scan: ScanOptions | None = None,
    bands: Sequence[int] | None = None,
    warn: Warn | None = None,
) -> list[Example]:
    """Read labels as one Example per image or frame, in the order of the names. Images load on use.

    `path` is a COCO, Pascal VOC, YOLO, CVAT, LabelMe, Label Studio, VIA, MOT, GeoJSON or CSV file, a folder,
    a pattern, or a list of these. Where the labels have several classes, `label` names one or a list of
    them, or `all_labels` takes them all. Other classes are background; crowds and difficult objects become
    ignore boxes. `images` is the images' folder, if they are not near the labels. `split` is the part of
    a YOLO data set to read: "train", "val" or "test". `scan` says how to read scans. What is left out,
    such as missing images, is named to `warn`, or else in a Python warning.

    For GeoJSON, `images` may be the raster itself. `bands` picks those of rasters, and a large raster gives
    an Example for each chip that holds a box.
    """
    given: list[Any] = list(path) if isinstance(path, list | tuple) else [path]
    if not given or not all(isinstance(one, str | os.PathLike) for one in given):
        raise InputError(f"path must name label files or folders, not be {path!r:.60}.")
    names = [] if label is None else list(label) if isinstance(label, list | tuple | set) else [label]
    if names and all_labels:
        raise InputError("name some labels or ask for all of them, but not both.")
    images = None if images is None else Path(os.path.expanduser(images))
    if images is not None and not os.path.isdir(images) and not raster_tags(images):
        raise FileError(f"{images}: there is no such folder of images. Check the path.")
    if split not in (None, *SPLITS):
        raise InputError(f"split must be one of {', '.join(SPLITS)}, not {split!r}.")
    paths = [Path(os.path.expanduser(one)) for one in given]
    wanted = Wanted(list(dict.fromkeys(map(str, names))), all_labels)
    notes: list[str] = []
    whole = read_whole(paths, wanted, images, split, scan, notes.append).examples
    examples = [part for one in whole for part in raster_examples(one.example, one.file, bands)]
    for note in notes:
        if warn:
            warn(note)
        else:
            warnings.warn(note, stacklevel=2)
    return examples


def read_whole(
    paths: list[Path],
    wanted: Wanted,
    images: Path | None,
    split: str | None,
    scan: ScanOptions | None,
    warn: Warn,
) -> WholeLabels:
    """`read_examples` without its checks of arguments and its chips, for writing the labels out again."""
    if len(paths) == 1 and opencv.matches(paths[0]):
        examples = opencv.read(paths[0], wanted)
    elif len(paths) == 1 and boxes_3d.matches(paths[0]):
        locator = Locator(images, lambda file: is_scan(file, scan))
        examples = boxes_3d.read(paths[0], wanted, locator, scan or ScanOptions(), warn)
    else:
        locator = Locator(images, lambda file: is_media(file) or is_scan(file, scan))
        labels = Collector(locator, split).collect(paths)
        return WholeLabels(_as_examples(paths, labels, wanted, locator, scan, warn), labels.classes)
    return WholeLabels([WholeExample(one, Regions(one.ignore)) for one in examples])


def _as_examples(
    paths: list[Path],
    labels: LabelSet,
    wanted: Wanted,
    locator: Locator,
    scan: ScanOptions | None,
    warn: Warn,
) -> list[WholeExample]:
    path = paths[0] if len(paths) == 1 else Path(f"{paths[0]} and {len(paths) - 1} more")
    for note in labels.notes:
        warn(note)
    annotations = _readable(path, labels.annotations, warn)
    counts = Counter(label for one in annotations for label in one.regions.label.tolist())
    classes = choose_classes(path, counts, labels.classes, wanted, warn)
    unnamed = sum(int(((one.regions.label == "") & ~one.ignored).sum()) for one in annotations)
    if unnamed and "" not in classes:
        warn(f"{path}: boxes without a class count as neither object nor background ({unnamed} of them).")
    found = _with_images(path, annotations, locator, scan, warn)
    if path.is_dir() and labels.is_part and annotations[0].is_paired:
        _name_unlabelled(path, {one.file for one in found}, warn)
    boxes = checked_boxes(path, found, classes, warn)
    folders = {os.path.abspath(paths[0]), *(os.path.dirname(one.file) for one in found)}
    root = os.path.commonpath(list(folders)) if len({Path(one).drive for one in folders}) == 1 else ""
    label = next(iter(classes.values())) if len(set(classes.values())) == 1 else ""
    images, examples = {one.name: one for one in found}, []
    for name, (regions, ignore) in sorted(boxes.items(), key=lambda item: natural_order(item[0])):
        example = Example(
            images[name].load,
            regions,
            ignore=ignore,
            rejected=images[name].annotation.rejected,
            partial=images[name].annotation.partial,
            name=_relative(name, root),
            label="" if regions else label,
        )
        examples.append(WholeExample(example, ignore, name))
    return examples


def _readable(path: Path, annotations: list[Annotation], warn: Warn) -> list[Annotation]:
    """Leave out the images with a shape that gives no box, since its object would count as background."""
    if not annotations:
        raise FileError(f"{path}: it lists no image with labels. Label some, and export it again.")
    if unread := [f"{one.names[0]} ({one.unread})" for one in annotations if one.unread]:
        if not any(len(one.regions) for one in annotations if not one.unread):
            raise FileError(
                f"{path}: vocus does not read its shapes: {listed(unread, 3)}. Export it as COCO."
            )
        warn(f"{path}: images with shapes that vocus does not read are left out: {listed(unread)}.")
    return [one for one in annotations if not one.unread]


def _relative(file: str, root: str) -> str:
    return file.removeprefix(root).replace(os.sep, "/").lstrip("/")


def _with_images(
    path: Path, annotations: list[Annotation], locator: Locator, scan: ScanOptions | None, warn: Warn
) -> list[LabelledImage]:
    found, missing, damaged = [], [], {}
    recordings = Recordings(scan)
    load: Callable[[], Any]
    shapes = cache(lambda file, frame: as_scene(recordings.image(file, frame)).shape)
    for one, file in zip(annotations, locator.locate(annotations), strict=True):
        try:
            if file is not None and one.frame is not None:  # a video's frames are all of one size
                shape = shapes(file, 0 if suffix_of(file) in VIDEO_SUFFIXES else one.frame)
                found.append(
                    LabelledImage(one, file, partial(recordings.image, file, one.frame), shape, UPRIGHT)
                )
            elif file is not None:
                load = partial(read_labelled, file, scan)
                header = (as_scene(load()).shape, UPRIGHT) if is_scan(file, scan) else image_header(file)
                found.append(LabelledImage(one, file, load, *header))
            elif one.embedded is not None:
                file = os.path.abspath(one.origin)
                load = partial(_decode_embedded, one.embedded, file)
                found.append(LabelledImage(one, file, load, *image_header(one.embedded(), file)))
            else:
                missing.append(one.names[0])
        except FileError as error:
            damaged[file] = error
    if damaged and not found:
        raise next(iter(damaged.values()))
    count, names = len(annotations), listed(list(dict.fromkeys(missing)))
    if not found:
        raise FileError(
            f"{path}: found none of its {count} images: {names}. Put them beside the "
            "labels or in a folder called images, or name their folder with --images."
        )
    if missing:
        hint = "" if locator.images else " If they are in another folder, name it with --images."
        warn(f"{path}: {len(missing)} of {count} images are missing and left out: {names}.{hint}")
    for fault in damaged.values():
        warn(f"{fault} It is left out.")
    return found


def _decode_embedded(read: Callable[[], bytes], name: str) -> Pixels:
    return as_rgb(decode_image(read(), None, name).image)


def _name_unlabelled(folder: Path, labelled: set[str], warn: Warn) -> None:
    """Such images may well show the object, so they cannot serve as background."""
    places = set(map(os.path.dirname, labelled))
    root = os.path.abspath(folder)
    files = (file for file in walk(root) if suffix_of(file) in IMAGE_SUFFIXES and file not in labelled)
    if names := [_relative(file, root) for file in files if os.path.dirname(file) in places]:
        warn(f"{folder}: images without a label file are left out ({len(names)}): {listed(names)}.")
