"""YOLO labels: one text file per image, described by data.yaml, obj.data or a list of classes."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from vocus.errors import FileError
from vocus.io.folders import suffix_of, walk
from vocus.labels.locating import is_picture, label_ancestor, label_twins, names_in
from vocus.labels.records import (
    Entry,
    Labels,
    Mark,
    NotLabelsError,
    around,
    bounds,
    folded,
    number,
    read_label_bytes,
    read_text,
)

CLASS_LISTS = ("classes.txt", "labels.txt", "classes.names", "obj.names", "_darknet.labels")
SPLITS = ("train", "val", "test")

_MAX_YAML_BYTES = 2**20  # the parser is slow, and real files are a few kilobytes
_SLACK = 0.5  # of the image's side, by which a box may reach beyond it


class Classes(NamedTuple):
    """The names of class numbers, if known, and whether lines go on with key points."""

    names: Mapping[int, str]
    has_key_points: bool = False


def read_dataset(path: Path, split: str | None) -> Labels:
    """Read what a data.yaml or obj.data names. An image without a text file shows no object."""
    settings = _settings(path)
    splits = [name for name in SPLITS if settings.get(name)]
    if not splits:
        raise NotLabelsError(f"{path}: it has no train, val or test entry, as a YOLO data.yaml would.")
    classes = _declared_classes(path, settings)
    entries: list[Entry] = []
    absent = []
    for name in [split] if split in splits else splits:
        for written in settings[name] if isinstance(settings[name], list) else [settings[name]]:
            place = _existing(path.parent, settings.get("path", ""), written)
            if place is None:
                absent.append(Entry(path, (os.path.join(written, "*"),), is_lost=True))
            else:
                entries += (_image_entry(path, image, classes) for image in _images_in(place))
    if entries and not any(entry.marks for entry in entries):
        raise FileError(
            f"{path}: none of its images has a box. YOLO looks for images/NAME.jpg's boxes in "
            "labels/NAME.txt, or beside the image."
        )
    return Labels("YOLO", entries + absent, list(classes.names.values()))


def read_boxes(path: Path, classes: Classes) -> Labels:
    """Read one image's text file."""
    entry = Entry(path, (path.stem,), _marks(path, classes), relative=True)
    return Labels("YOLO", [entry], list(classes.names.values()))


def read_image_list(path: Path) -> Labels:
    """Read Darknet's train.txt, which lists images."""
    images = list(_images_in(path))
    classes = nearest_classes(path.parent) if images else Classes({})
    if images and not classes.names:
        classes = nearest_classes(_label_file(images[0]).parent)
    return Labels(
        "YOLO", [_image_entry(path, image, classes) for image in images], list(classes.names.values())
    )


def first_line(path: Path) -> str:
    """Enough of a text file to tell boxes from a list of images, and both from other text."""
    return next((line for _, line in _lines(path)), "")


def looks_like_boxes(line: str) -> bool:
    """Whether a line is a class number and at least four numbers."""
    return bool(re.fullmatch(r"[0-9]+(\.0*)?([\s,;]+[-+.0-9eE]+){4,}", line[:200].rstrip(" \t,;")))


def nearest_classes(folder: Path) -> Classes:
    """The classes declared in `folder`, or above it within the data set."""
    folder = Path(os.path.abspath(folder))
    ancestor = label_ancestor(folder)
    top = ancestor.parent.parent if ancestor else folder.parent
    for place in [folder, *folder.parents]:
        for name in sorted(names_in(str(place)), key=_trust):
            file = place / name
            if name.lower() in ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml"):
                return _declared_classes(file, _settings(file))
            if name.lower() in CLASS_LISTS or suffix_of(name) == ".names":
                return _listed_classes(file)
        if place == top:
            break
    return Classes({})


def _trust(name: str) -> tuple[bool, bool, str]:
    return suffix_of(name) not in (".yaml", ".yml"), name.lower() == "labels.txt", name


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    for count, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("# "):
            yield count, line.strip()


def _settings(path: Path) -> dict[str, Any]:
    if suffix_of(path) == ".data":
        content: Any = {line.partition("=")[0]: line.partition("=")[2].strip() for _, line in _lines(path)}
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
    return {keys.get(key, key): value for key, value in settings.items() if value not in ("null", "~", "")}


def _declared_classes(path: Path, settings: dict[str, Any]) -> Classes:
    names = settings.get("names", [])
    if isinstance(names, str):
        file = _existing(path.parent, "", names)
        if file is None or not file.is_file():
            raise FileError(f"{path}: names is {names!r}, which is neither a list nor a file. Write [a, b].")
        return _listed_classes(file)
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return Classes({int(key): name.strip() for key, name in pairs}, "kpt_shape" in settings)


def _listed_classes(path: Path) -> Classes:
    return Classes(dict(enumerate(line for _, line in _lines(path))))


def _existing(folder: Path, base: str, written: str) -> Path | None:
    """Where a path leads, though it was written on another machine or from another folder."""
    bases, parts = ([part for part in re.split(r"[\\/]", text) if part] for text in (base, written))
    whole = os.path.join(base, written).replace("\\", "/")
    if os.path.isabs(whole) and not whole.startswith("//") and os.path.exists(whole):
        return Path(whole)
    for dropped in range(len(bases) + max(len(parts), 1)):
        if place := _in_any_case(folder, [*bases, *parts][dropped:]):
            return Path(os.path.normpath(place))
        # Dropping "val" from val/images would lead to the images of another split.
        if dropped >= len(bases) and parts and parts[dropped - len(bases)].lower().startswith(SPLITS):
            break
    return None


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


def _images_in(place: Path) -> Iterator[Path]:
    if place.is_dir():
        yield from (Path(file) for file in walk(str(place)) if is_picture(file))
    else:
        for _, line in _lines(place):
            yield _existing(place.parent, "", line) or Path(line.replace("\\", "/"))


def _label_file(image: Path) -> Path:
    """The text file in the "labels" twin of the last "images" folder, or else beside the image."""
    places = [*label_twins(image.parent, "labels", "Labels"), image.parent]
    files = [place / (image.stem + suffix) for place in places for suffix in (".txt", ".TXT")]
    return next((file for file in files if os.path.isfile(file)), files[0])


def _image_entry(dataset: Path, image: Path, classes: Classes) -> Entry:
    if not os.path.isfile(image):
        return Entry(dataset, (str(image),), is_lost=True)
    file = _label_file(image)
    marks = _marks(file, classes) if os.path.isfile(file) else []
    return Entry(dataset, (os.path.abspath(image),), marks, relative=True)


def _marks(path: Path, classes: Classes) -> list[Mark]:
    marks = []
    for count, line in _lines(path):
        try:
            marks.append(_mark(line, classes))
        except ValueError as error:
            raise FileError(
                f"{path}, line {count}: {error}. A YOLO line is a class number and the box's center x, "
                "center y, width and height, as fractions of the image."
            ) from error
    return marks


def _mark(line: str, classes: Classes) -> Mark:
    cells = re.split(r"[,;]?\s+|;", line) if re.search(r"[\s;]", line) else line.split(",")
    first, *rest = cells[:5] if classes.has_key_points else cells
    if len(rest) != 4 and (len(rest) < 6 or len(rest) % 2):
        raise ValueError(f"it has {len(cells)} values")
    values = [number(cell) for cell in rest]
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise ValueError(f"{max(values, key=abs):g} is not between 0 and 1")
    box = around(values[0], values[1], values[2] / 2, values[3] / 2) if len(values) == 4 else bounds(values)
    return Mark(first if first[:1].isalpha() else _class_name(number(first), classes.names), box)


def _class_name(value: float, names: Mapping[int, str]) -> str:
    if not value.is_integer() or value < 0 or (names and int(value) not in names):
        raise ValueError(f"{value:g} is not the number of one of the {len(names) or 'known'} classes")
    return names.get(int(value), str(int(value)))
