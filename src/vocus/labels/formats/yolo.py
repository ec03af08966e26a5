"""YOLO: one text file for each image, described by data.yaml, obj.data or a list of classes.

This module finds the images, their text files and the classes. `yolo_lines` reads what the files say.
"""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vocus.core.boxes import centers, sides
from vocus.core.files import write_atomically
from vocus.core.regions import Regions
from vocus.errors import FileError
from vocus.io.folders import suffix_of, walk
from vocus.labels.formats.yolo_lines import YoloClasses, marks_of, parsed_lines
from vocus.labels.locating import LABEL_WORD, names_in
from vocus.labels.parsing import read_label_bytes, read_lines
from vocus.labels.records import Annotation, LabelSet, NotLabelsError, folded, is_picture
from vocus.labels.writer import MODEL_LABELLED, Writer

SPLITS = ("train", "val", "test")

_CLASS_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_STAND_INS = {"train": ("val", "test"), "val": ("test",), "test": ("val",)}  # never train, to evaluate on
_NOTHING = ("", "~", "null", "None")  # how YAML, and scripts that write it, leave an entry empty
_MAX_YAML_BYTES = 2**20  # the parser is slow, and real files are a few kilobytes


class _Image(NamedTuple):
    """An image of a data set, which need not exist, and its text file."""

    path: Path
    text: Path | None


def is_class_list(path: Path) -> bool:
    """Whether a file's name says that it lists classes."""
    return suffix_of(path) == ".names" or path.name.lower() in _CLASS_LISTS


def label_twins(folder: Path, *names: str) -> list[Path]:
    """Where the labels of a folder of images may be, nearest first: labels/val for images/val."""
    parts, names = folder.parts, (*names, *map(str.title, names))
    depths = [depth for depth, part in enumerate(parts) if part.lower() in ("images", "jpegimages")]
    return [Path(*parts[:depth], name, *parts[depth + 1 :]) for depth in reversed(depths) for name in names]


def read_data_set(path: Path, split: str | None) -> LabelSet:
    """Read what a data.yaml or obj.data names. An image without a text file shows no object."""
    settings = _settings(path)
    splits, notes = _chosen_splits(path, settings, split)
    base = os.path.expanduser(settings.get("path", ""))
    entries = [written for name in splits for written in _entries(settings, name)]
    images = [image for written in entries for image in _images_at(path.parent, base, written)]
    if split in ("val", "test"):
        taught, own = (_places(path.parent, base, _entries(settings, name)) for name in ("train", *splits))
        unseen = [one for one in images if taught.isdisjoint(Path(os.path.abspath(one.path)).parents)]
        if not unseen or (own and own <= taught):
            notes.append(f"{path}: its {splits[0]} part is its train part, so a score on it may be too good.")
        images = unseen or images
    labels = _label_set(path, images, _declared_classes(path, settings))
    if any(image.path.is_file() for image in images) and not any(
        len(one.regions) for one in labels.annotations
    ):
        raise FileError(
            f"{path}: none of its images has a box. YOLO looks for images/NAME.jpg's boxes in "
            "labels/NAME.txt, or beside the image."
        )
    return labels._replace(notes=notes)


def read_image_list(path: Path) -> LabelSet:
    """Read Darknet's train.txt, which lists images."""
    images, classes = list(_listed_images(path)), _nearest_classes(path.parent)
    if images and images[0].text and not classes.names:
        classes = _nearest_classes(images[0].text.parent)
    return _label_set(path, images, classes)


def read_files(paths: list[Path]) -> LabelSet:
    """Read images' text files, with the classes that are declared near them."""
    nearest = cache(partial(_nearest_classes, declared=cache(_classes_in)))
    classes = [nearest(path.parent) for path in paths]
    marks = marks_of([parsed_lines(*pair) for pair in zip(paths, classes, strict=True)], classes[0])
    annotations = [
        Annotation(path, (path.stem,), own, relative=True) for path, own in zip(paths, marks, strict=True)
    ]
    names = (
        name
        for folder in dict.fromkeys(path.parent for path in paths)
        for name in nearest(folder).names.values()
    )
    return LabelSet(annotations, list(dict.fromkeys(names)), is_part=True)


class YoloWriter(Writer):
    """Writes images/, labels/ and data.yaml, as Ultralytics reads them."""

    image_folder, index = "images", "data.yaml"

    def add(self, file: str, size: tuple[int, int], regions: Regions, ignored: Regions) -> None:
        boxes = np.hstack([centers(regions.xyxy) / size, sides(regions.xyxy) / size])
        lines = (
            f"{self.labels.index(label)} {' '.join(f'{value:.7f}' for value in box)}\n"
            for label, box in zip(regions.label.tolist(), boxes.tolist(), strict=True)
        )
        write_atomically(self.folder / "labels" / f"{Path(file).stem}.txt", "".join(lines).encode())

    def close(self) -> None:
        import yaml

        settings = {
            "train": self.image_folder,
            "val": self.image_folder,
            "names": dict(enumerate(self.labels)),
        }
        text = yaml.safe_dump(
            {"description": MODEL_LABELLED, **settings}, allow_unicode=True, sort_keys=False
        )
        advice = (
            "# Trainers need a val part. For a true score, point it to other images, with checked labels.\n"
        )
        write_atomically(self.folder / self.index, (advice + text).encode())


def _label_set(path: Path, images: list[_Image], classes: YoloClasses) -> LabelSet:
    marks = marks_of([parsed_lines(image.text, classes) if image.text else [] for image in images], classes)
    annotations = []
    for image, own in zip(images, marks, strict=True):
        is_there = os.path.isfile(image.path)
        name = os.path.abspath(image.path) if is_there else str(image.path)
        annotations.append(Annotation(path, (name,), own, relative=True, is_lost=not is_there))
    return LabelSet(annotations, list(classes.names.values()))


def _chosen_splits(path: Path, settings: dict[str, Any], split: str | None) -> tuple[list[str], list[str]]:
    """The parts to read, and warnings."""
    present = [name for name in SPLITS if settings.get(name)]
    if not present:
        raise NotLabelsError(f"{path}: it has no train, val or test entry, as a YOLO data.yaml would.")
    if split is None:
        return present, []
    chosen = next((name for name in (split, *_STAND_INS[split]) if name in present), None)
    if chosen is None:
        raise FileError(
            f"{path}: it has no {split} part, and a score on the training images says little. Add one. If "
            f"nothing was learned from these images, name their folder or list ({settings['train']}) instead."
        )
    return [chosen], [f"{path}: it has no {split} part, so its {chosen} part is read."] * (chosen != split)


def _entries(settings: dict[str, Any], split: str) -> list[str]:
    """The folders or lists of one part, of which there may be one or several."""
    written = settings.get(split, [])
    return written if isinstance(written, list) else [written]


def _places(folder: Path, base: str, entries: list[str]) -> set[Path]:
    return {
        Path(os.path.abspath(place)) for written in entries if (place := _existing(folder, base, written))
    }


def _classes_in(folder: Path) -> YoloClasses | None:
    for name in sorted(names_in(str(folder)), key=_trust):
        if re.fullmatch(r"(?i)data(set)?\.ya?ml", name) and (folder / name).is_file():
            return _declared_classes(folder / name, _settings(folder / name))
        if is_class_list(Path(name)):
            return _listed_classes(folder / name)
    return None


def _nearest_classes(
    folder: Path, declared: Callable[[Path], YoloClasses | None] = _classes_in
) -> YoloClasses:
    """The classes declared in `folder`, or above it within the data set."""
    nearby = [folder := Path(os.path.abspath(folder)), *folder.parents]
    labels = next((at for at, one in enumerate(nearby[:3]) if LABEL_WORD.search(one.name.lower())), -1)
    return next(filter(None, map(declared, nearby[: labels + 3])), YoloClasses({}))


def _trust(name: str) -> tuple[bool, bool, str]:
    return suffix_of(name) not in (".yaml", ".yml"), name.lower() == "labels.txt", name


def _settings(path: Path) -> dict[str, Any]:
    if suffix_of(path) == ".data":
        content: Any = {
            line.partition("=")[0]: line.partition("=")[2].strip() for _, line in read_lines(path)
        }
    else:
        import yaml

        try:  # the base loader builds nothing but text, so a class called "no" or "007" keeps its name
            content = yaml.load(read_label_bytes(path, _MAX_YAML_BYTES), yaml.BaseLoader)
        except yaml.YAMLError as error:
            cause = " ".join(str(error).replace('in "<byte string>", ', "").split())
            raise FileError(f"{path}: this is not valid YAML ({cause:.200}). Correct it.") from error
    if not isinstance(content, dict):
        raise NotLabelsError(f"{path}: it has no train or names entry, as a YOLO data.yaml would.")
    keys = {"valid": "val", "validation": "val"}
    settings = {str(key).strip().lower(): value for key, value in content.items()}
    return {keys.get(key, key): value for key, value in settings.items() if value not in _NOTHING}


def _declared_classes(path: Path, settings: dict[str, Any]) -> YoloClasses:
    names = settings.get("names", [])
    if isinstance(names, str):
        file = _existing(path.parent, "", names)
        if file is None or not file.is_file():
            raise FileError(f"{path}: names is {names!r}, which is neither a list nor a file. Write [a, b].")
        return _listed_classes(file)
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    has_key_points = (
        True if "kpt_shape" in settings else False if settings.get("task") in ("segment", "obb") else None
    )
    return YoloClasses({int(key): name.strip() for key, name in pairs}, has_key_points)


def _listed_classes(path: Path) -> YoloClasses:
    return YoloClasses(dict(enumerate(line for _, line in read_lines(path))))


def _existing(folder: Path, base: str, written: str) -> Path | None:
    """Where a path leads, though it was written on another machine or from another folder."""
    bases, parts = ([part for part in re.split(r"[\\/]", text) if part] for text in (base, written))
    whole = os.path.join(base, written).replace("\\", "/")
    if os.path.isabs(whole) and not whole.startswith("//") and os.path.exists(whole):
        return Path(whole)
    # Ultralytics starts `path` at the working folder, or at its datasets folder.
    starts = [folder, Path(), *filter(Path.is_dir, [Path("datasets")])] if bases else [folder]
    for dropped in range(len(bases) + max(len(parts), 1)):
        for start in [folder] if dropped else starts:
            if place := _in_any_case(start, [*bases, *parts][dropped:]):
                return Path(os.path.normpath(place))
        # Dropping "val" from val/images would lead to the images of another split.
        if dropped >= len(bases) and parts and parts[dropped - len(bases)].lower().startswith(SPLITS):
            break
    # Darknet and YOLOv5 start at the working folder. A bare "images" there may be another data set's.
    is_there = os.path.exists(whole) if len(parts) > 1 else os.path.isfile(whole)
    return Path(whole) if is_there and not whole.startswith("//") else None


def _in_any_case(place: Path, parts: list[str]) -> Path | None:
    """The existing path that Windows would take these parts for."""
    for part in parts:
        if not os.path.exists(place / part):
            part = _folded_listing(place, os.stat(place).st_mtime_ns).get(folded(part), "")
        if not part:
            return None
        place /= part
    return place


@lru_cache(maxsize=8)  # a list names thousands of files in one folder
def _folded_listing(folder: Path, changed: int) -> dict[str, str]:
    return {folded(name): name for name in names_in(str(folder))}


def _images_at(folder: Path, base: str, written: str) -> Iterator[_Image]:
    """The images of one part of a data set. An export without images still has their text files."""
    place = _existing(folder, base, written)
    if place is not None and not place.is_dir():
        yield from _listed_images(place)
    elif place is not None and (files := [Path(file) for file in walk(str(place)) if is_picture(file)]):
        yield from (_Image(file, _text_file(file)) for file in files)
    elif texts := next(
        filter(None, (_existing(folder, base, str(twin)) for twin in label_twins(Path(written), "labels"))),
        place,
    ):
        files = [
            Path(file)
            for file in walk(str(texts))
            if suffix_of(file) == ".txt" and not is_class_list(Path(file))
        ]
        yield from (_Image(written / file.relative_to(texts).with_suffix(""), file) for file in files)
    else:
        yield _Image(Path(written, "*"), None)


def _listed_images(path: Path) -> Iterator[_Image]:
    for _, line in read_lines(path):
        if image := _existing(path.parent, "", line):
            yield _Image(image, _text_file(image))
        else:
            image = Path(line.replace("\\", "/"))
            texts = (_existing(path.parent, "", str(file)) for file in _text_files(image))
            yield _Image(image, next(filter(None, texts), None))


def _text_files(image: Path) -> list[Path]:
    """A text file lies in the "labels" twin of the last "images" folder, or else beside the image."""
    places = [*label_twins(image.parent, "labels"), image.parent]
    return [place / (image.stem + suffix) for place in places for suffix in (".txt", ".TXT")]


def _text_file(image: Path) -> Path | None:
    return next(filter(os.path.isfile, _text_files(Path(os.path.abspath(image)))), None)
