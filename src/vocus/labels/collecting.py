"""Recognizing label files by suffix and content, alone or in a folder, and calling their formats' readers."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from vocus.errors import FileError, naming_file
from vocus.io.folders import is_stray, matching, suffix_of, walk
from vocus.labels.formats import (
    coco,
    csv_boxes,
    cvat,
    geojson,
    label_studio,
    labelme,
    mot,
    via,
    voc,
    yolo,
    yolo_lines,
)
from vocus.labels.locating import Locator, splits_in
from vocus.labels.parsing import read_json, read_lines, read_xml
from vocus.labels.records import (
    FORMATS,
    Annotation,
    LabelSet,
    NotLabelsError,
    is_picture,
    listed,
    unknown_format,
)

# For each suffix: its parser, and the modules that have `matches(content)` and `read(path, content)`.
_PARSED: dict[str, tuple[Callable[[Path], Any], Sequence[Any]]] = {
    ".json": (read_json, (coco, labelme, label_studio, via)),
    ".geojson": (read_json, ()),
    ".xml": (read_xml, (voc, cvat)),
}
_TABLES = (".csv", ".tsv")
_DATA_SETS = (".yaml", ".yml", ".data")


class Collector:
    """Reads label files, folders of them and patterns. `split` picks a part of a data set."""

    def __init__(self, locator: Locator, split: str | None) -> None:
        self._locator, self._split = locator, split

    def collect(self, paths: list[Path]) -> LabelSet:
        """The labels of all the paths, as one set."""
        # A shell's folder/* brings the images and the list of classes along.
        named = [path for path in paths if not is_picture(str(path)) and not yolo.is_class_list(path)]
        parts = [self._at(path) for path in named or paths[:1]]
        return _merged(self._with_yolo(parts))

    def _at(self, path: Path) -> LabelSet | Path:
        if os.path.isdir(path):
            return self._in_folder(path)
        if not os.path.exists(path) and (matches := matching(str(path))):
            return self._one_set(path, [matches])
        if yolo.is_class_list(path):
            with suppress(NotLabelsError):
                return csv_boxes.read(path)
            return self._in_folder(path.parent)
        return self._read(path)

    def _read(self, path: Path, takes_layers: bool = True) -> LabelSet | Path:
        """One file's labels. A YOLO text file is only recognized, since those are read together."""
        suffix = suffix_of(path)
        with _naming_faults(path):
            if suffix in _PARSED:
                parse, formats = _PARSED[suffix]
                content = parse(path)
                if takes_layers and geojson.matches(content):
                    return geojson.read(path, content, self._locator.images)
                if reader := next((one for one in formats if one.matches(content)), None):
                    labels: LabelSet = reader.read(path, content)
                    return labels
                raise unknown_format(path, f"this {suffix[1:].upper()}")
            if suffix in _TABLES:
                return csv_boxes.read(path)
            if suffix in _DATA_SETS:
                return yolo.read_data_set(path, self._split)
            if suffix == ".txt":
                return self._read_text(path, is_named=True)
        if not os.path.exists(path):
            raise FileError(f"{path}: there is no such file or folder. Check the path.")
        remedy = "Save the sheet as CSV" if suffix in (".xlsx", ".xls", ".ods") else f"Use {FORMATS}"
        raise NotLabelsError(
            f"{path}: this is no label file that vocus reads. {'Unpack it' if suffix == '.zip' else remedy}."
        )

    def _read_text(self, path: Path, is_named: bool) -> LabelSet | Path:
        """In a folder, only YOLO and MOT files count, and a README may have any encoding."""
        try:
            lines = [line for _, line in read_lines(path)]
        except FileError as error:
            raise error if is_named or self._has_image(path) else NotLabelsError(error) from error.__cause__
        if mot.matches(lines) and (is_named or path.parts[-2:] != ("det", "det.txt")):
            with _naming_faults(path):
                return mot.read(path, self._locator.images)
        if (lines and yolo_lines.matches(lines[0])) or (
            (not lines or any(map(yolo_lines.may_be_line, lines))) and self._has_image(path)
        ):
            return path
        if is_named and lines:
            if 2 * sum(map(is_picture, lines)) > len(lines):
                return yolo.read_image_list(path)
            with suppress(NotLabelsError):
                return csv_boxes.read(path)
            if mot.matches(lines[-1:]):  # its first line is at fault, and reading says how
                return mot.read(path, self._locator.images)
        raise unknown_format(path, "this text")

    def _has_image(self, path: Path) -> bool:
        return self._locator.locate([Annotation(path, (path.stem,))]) != [None]

    def _with_yolo(self, parts: list[LabelSet | Path]) -> list[LabelSet]:
        texts = [part for part in parts if isinstance(part, Path)]
        sets = [part for part in parts if isinstance(part, LabelSet)]
        if texts:
            with _naming_faults(texts[0].parent):
                sets.append(yolo.read_files(texts))
        return sets

    def _in_folder(self, folder: Path) -> LabelSet:
        data_sets = []
        for file in walk(str(folder), lambda path: path == str(folder)):
            if suffix_of(file) in _DATA_SETS:
                is_usual_name = os.path.basename(file).lower().startswith(("data", "obj"))
                with suppress(NotLabelsError if is_usual_name else FileError):  # as a camera's calibration
                    data_sets.append(self._read(Path(file)))
        if data_sets:
            return _only(folder, self._with_yolo(data_sets))
        twins = yolo.label_twins(Path(os.path.abspath(folder)), "labels", "annotations")
        places = [folder, *filter(os.path.isdir, twins)]
        return self._of_split(folder, self._one_set(folder, (walk(str(one)) for one in places)))

    def _one_set(self, place: Path, listings: Iterable[Iterable[str]]) -> LabelSet:
        """The labels in the first listing that has any. Damaged files are errors; others are passed over."""
        passed_over: list[NotLabelsError] = []
        layers: list[str] = []  # they come last, since one beside other labels may well be a mere outline
        for listing in chain(listings, [layers]):
            parts = []
            for path in (Path(file) for file in listing if not is_stray(os.path.basename(file))):
                try:
                    if suffix_of(path) == ".txt":
                        parts.append(self._read_text(path, is_named=False))
                    elif suffix_of(path) == ".geojson" and listing is not layers:
                        layers.append(str(path))
                    elif suffix_of(path) in (*_PARSED, *_TABLES):
                        parts.append(self._read(path, takes_layers=listing is layers))
                except NotLabelsError as error:
                    passed_over.append(error)
            if found := [labels for labels in self._with_yolo(parts) if labels.annotations]:
                return _only(place, [labels for labels in found if not labels.are_results] or found)
        hint = passed_over[0] if passed_over else f"They may be {FORMATS}."
        raise FileError(f"{place}: found no labels there. {hint}")

    def _of_split(self, folder: Path, labels: LabelSet) -> LabelSet:
        """Keep subfolders called train apart from those called val or test, as a data.yaml would."""
        if self._split is None:
            return labels
        splits = [splits_in(os.path.relpath(one.origin.parent, folder)) for one in labels.annotations]
        if {"train"} not in splits:
            return labels
        kept = [
            one
            for one, own in zip(labels.annotations, splits, strict=True)
            if (not own or "train" in own if self._split == "train" else own != {"train"})
        ]
        note = f"{folder}: all its labels are for training, so a score on them may be too good."
        return labels._replace(annotations=kept) if kept else labels._replace(notes=[*labels.notes, note])


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    """The readers take a file's structure on trust. Here a breach of it becomes a message."""
    remedy = "Correct the file, or export it again."
    try:
        with naming_file(path):
            yield
    except KeyError as error:
        raise FileError(f"{path}: an entry lacks {error}. {remedy}") from error
    except ValueError as error:
        raise FileError(f"{path}: {error}. {remedy}") from error
    except (TypeError, AttributeError, IndexError) as error:
        raise FileError(f"{path}: an entry has the wrong structure ({error}). {remedy}") from error
    except RecursionError as error:
        raise FileError(f"{path}: it is nested more deeply than any label file. {remedy}") from error


def _only(place: Path, found: list[LabelSet]) -> LabelSet:
    """The one set of labels that the files make. Mixing two, such as train and test, is never meant."""
    groups: dict[str, list[LabelSet]] = defaultdict(list)
    for labels in found:
        origin = labels.annotations[0].origin if labels.annotations else place
        groups[f"'{place / '**' / f'*{suffix_of(origin)}'}'" if labels.is_part else str(origin)].append(
            labels
        )
    sets = [_merged(group) for group in groups.values()]
    if any(_content(labels) != _content(sets[0]) for labels in sets[1:]):
        raise FileError(f"{place}: it holds several sets of labels. Name one of {listed(list(groups))}.")
    return sets[0]


def _merged(parts: list[LabelSet]) -> LabelSet:
    return LabelSet(
        [one for labels in parts for one in labels.annotations],
        list(dict.fromkeys(name for labels in parts for name in labels.classes)),
        parts[0].is_part,
        notes=[note for labels in parts for note in labels.notes],
    )


def _content(labels: LabelSet) -> object:
    return sorted(
        (one.origin.parent, one.names, one.regions.xyxy.tolist(), one.regions.label.tolist())
        for one in labels.annotations
    )
