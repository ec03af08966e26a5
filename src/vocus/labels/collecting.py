"""Recognizing label files, alone or in a folder."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from vocus.errors import FileError
from vocus.io.folders import is_stray, matching, suffix_of, walk
from vocus.labels import yolo
from vocus.labels.csv_format import read_csv
from vocus.labels.json_formats import read_json
from vocus.labels.locating import Locator, is_picture, label_twins
from vocus.labels.records import Entry, Labels, NotLabelsError, listed
from vocus.labels.xml_formats import read_xml

FORMATS = "COCO, Pascal VOC, YOLO, CVAT, LabelMe, VIA or CSV"
ONE_FILE_PER_IMAGE = ("Pascal VOC", "LabelMe", "YOLO text")

_READERS = {".json": read_json, ".xml": read_xml, ".csv": read_csv, ".tsv": read_csv}
_DATASETS = (".yaml", ".yml", ".data")
_LABEL_TWINS = ("labels", "annotations", "Labels", "Annotations")


def collect(paths: list[Path], locator: Locator, split: str | None) -> Labels:
    """Read label files, folders of them and patterns as one set."""
    reader = _Reader(locator, split)
    # A shell's folder/* brings the images and the list of classes along.
    named = [path for path in paths if not is_picture(str(path)) and not _is_class_list(path)]
    return _merged([_at(path, reader) for path in named or paths[:1]])


def _is_class_list(path: Path) -> bool:
    return suffix_of(path) == ".names" or path.name.lower() in yolo.CLASS_LISTS


def _at(path: Path, reader: "_Reader") -> Labels:
    if os.path.isdir(path):
        return _in_folder(path, reader)
    if not os.path.exists(path) and (matches := matching(str(path))):
        return _joined(path, reader.read_all(matches), reader)
    if _is_class_list(path) and not reader.is_table(path):
        return _in_folder(path.parent, reader)
    return reader.read(path)


class _Reader:
    def __init__(self, locator: Locator, split: str | None) -> None:
        self._locator, self._split = locator, split
        self._classes = cache(yolo.nearest_classes)
        self.passed_over: list[NotLabelsError] = []

    def read(self, path: Path) -> Labels:
        """Read one file by its suffix and content."""
        suffix = suffix_of(path)
        with _naming_faults(path):
            if suffix in _READERS:
                return _READERS[suffix](path)
            if suffix in _DATASETS:
                return yolo.read_dataset(path, self._split)
            if suffix == ".txt":
                return self._read_text(path)
        if not os.path.exists(path):
            raise FileError(f"{path}: there is no such file or folder. Check the path.")
        remedy = "Save the sheet as CSV" if suffix in (".xlsx", ".xls", ".ods") else f"Use {FORMATS}"
        raise NotLabelsError(
            f"{path}: this is not a label file. {'Unpack it' if suffix == '.zip' else remedy}."
        )

    def read_all(self, paths: Iterable[str]) -> list[Labels]:
        """Read the files that hold labels. A damaged one is an error; one of another kind is passed over."""
        found = []
        for path in map(Path, paths):
            suffix = suffix_of(path)
            if not is_stray(path.name) and (
                suffix in _READERS or (suffix == ".txt" and self._is_boxes(path))
            ):
                try:
                    found.append(self.read(path))
                except NotLabelsError as error:
                    self.passed_over.append(error)
        return found

    def is_table(self, path: Path) -> bool:
        """Whether a text file is CSV labels."""
        try:
            read_csv(path)
        except NotLabelsError:
            return False
        return True

    def _is_boxes(self, path: Path) -> bool:
        with suppress(FileError):  # a README may have any encoding
            if yolo.looks_like_boxes(yolo.first_line(path)):
                return True
        return self._locator.locate(Entry(path, (path.stem,))) is not None

    def _read_text(self, path: Path) -> Labels:
        if self._is_boxes(path):
            return yolo.read_boxes(path, self._classes(path.parent))._replace(format="YOLO text")
        return yolo.read_image_list(path) if is_picture(yolo.first_line(path)) else read_csv(path)


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    """The readers take a file's structure on trust. Here a breach of it becomes a message."""
    remedy = "Correct the file, or export it again."
    try:
        yield
    except KeyError as error:
        raise FileError(f"{path}: an entry lacks {error}. {remedy}") from error
    except ValueError as error:
        raise FileError(f"{path}: {error}. {remedy}") from error
    except (TypeError, AttributeError, IndexError) as error:
        raise FileError(f"{path}: an entry has the wrong structure ({error}). {remedy}") from error
    except RecursionError as error:
        raise FileError(f"{path}: it is nested more deeply than any label file. {remedy}") from error


def _in_folder(folder: Path, reader: _Reader) -> Labels:
    datasets = []
    for file in walk(str(folder), lambda path: path == str(folder)):
        if suffix_of(file) in _DATASETS:
            is_usual_name = os.path.basename(file).lower().startswith(("data", "obj"))
            with suppress(NotLabelsError if is_usual_name else FileError):  # as a camera's calibration
                datasets.append(reader.read(Path(file)))
    found = datasets or reader.read_all(walk(str(folder)))
    for twin in filter(os.path.isdir, label_twins(Path(os.path.abspath(folder)), *_LABEL_TWINS)):
        found = found or reader.read_all(walk(str(twin)))
    return _joined(folder, found, reader)


def _joined(place: Path, found: list[Labels], reader: _Reader) -> Labels:
    """The one set of labels that the files make. Mixing two, such as train and test, is never meant."""
    groups: dict[str, list[Labels]] = defaultdict(list)
    for labels in found:
        if labels.entries:
            origin = labels.entries[0].origin
            is_part = labels.format in ONE_FILE_PER_IMAGE
            groups[f"'{place / '**' / f'*{suffix_of(origin)}'}'" if is_part else str(origin)].append(labels)
    sets = [_merged(group) for group in groups.values()]
    if not sets:
        hint = f" {reader.passed_over[0]}" if reader.passed_over else ""
        raise FileError(f"{place}: found no labels there. They may be {FORMATS}.{hint}")
    if any(_content(labels) != _content(sets[0]) for labels in sets[1:]):
        raise FileError(f"{place}: it holds several sets of labels. Name one of {listed(list(groups))}.")
    return sets[0]


def _merged(parts: list[Labels]) -> Labels:
    classes = dict.fromkeys(name for labels in parts for name in labels.classes)
    return Labels(parts[0].format, [entry for labels in parts for entry in labels.entries], list(classes))


def _content(labels: Labels) -> object:
    return sorted((entry.origin.parent, entry.names, entry.marks) for entry in labels.entries)
