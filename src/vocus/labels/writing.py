"""Writing a data set image by image, so that memory stays small and a stopped run leaves a valid one."""

import os
import re
import secrets
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from vocus.core.boxes import clipped, sides
from vocus.core.files import FOLDER, PathLike, check_outputs
from vocus.core.regions import Regions
from vocus.errors import FileError, InputError, file_access
from vocus.labels.formats.coco import CocoWriter
from vocus.labels.formats.voc import VocWriter
from vocus.labels.formats.yolo import YoloWriter
from vocus.labels.records import folded
from vocus.labels.writer import Writer

DataSetFormat = Literal["yolo", "coco", "voc"]

_WRITERS: dict[str, type[Writer]] = {"yolo": YoloWriter, "coco": CocoWriter, "voc": VocWriter}
_INVENTORY = ".vocus-data-set"  # the stems that were written, so that `force` removes nothing else
_PICTURES = (".jpg", ".jpeg", ".png")
_SUFFIXES = {"images": _PICTURES, "JPEGImages": _PICTURES, "labels": (".txt",), "Annotations": (".xml",)}
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff<>:"/\\|?*]')
_FRAME_ENDING = re.compile(r"_frame([0-9]{6,})$")
_LONGEST_STEM = 200  # bytes; file systems allow 255


class DataSet:
    """A folder of images and their labels, being written. Close it, or use it in a `with` block.

    `force` replaces an earlier data set in the folder, but never other files, nor one of the `inputs`.
    The new one is then written as a hidden draft, and the earlier one is untouched until that is finished.
    """

    def __init__(
        self,
        folder: PathLike,
        format: DataSetFormat,
        labels: Sequence[str],
        *,
        force: bool = False,
        inputs: Iterable[PathLike] = (),
    ) -> None:
        if format not in _WRITERS:
            raise InputError(f"format must be one of {', '.join(_WRITERS)}, not {format!r}.")
        self.folder, self.images, self.totals = Path(folder), 0, dict.fromkeys(labels, 0)
        self._earlier = _earlier_files(self.folder)
        check_outputs([folder], FOLDER, force=force, inputs=inputs)
        self.is_draft = any(not _is_hidden(file, self.folder) for file in self._earlier)
        draft = self.folder / f".vocus-{secrets.token_hex(8)}"
        self._writer = _WRITERS[format](draft if self.is_draft else self.folder, list(self.totals))
        # A draft's images lie as deep as they will later, since a rendered scan holds a relative path.
        images = f"{draft.name}-images" if self.is_draft else self._writer.image_folder
        self.image_folder = self.folder / images
        self._numbers = Counter({"classes": 1, "labels": 1})  # YOLO's tools take those for lists of classes

    def __enter__(self) -> "DataSet":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        self.close(finished=error is None)

    def new_stem(self, name: str) -> str:
        """A file name without suffix that every system allows and no other image has, made from `name`."""
        safe = _UNSAFE.sub("_", name).encode()[-_LONGEST_STEM:].decode(errors="ignore").strip(". ") or "image"
        safe = _FRAME_ENDING.sub(r"-frame\1", safe)  # that ending is kept for the frames of recordings
        stem, key = safe, folded(safe)
        while folded(stem) in self._numbers:
            self._numbers[key] += 1
            stem = f"{safe}-{self._numbers[key]}"
        self._numbers[folded(stem)] = 1
        return stem

    def begin(self, stems: Iterable[str]) -> None:
        """Make the folders, and note which `stems` the new files begin with."""
        with file_access(self.folder, "write there"):
            for folder in (self._writer.folder, self.image_folder):
                folder.mkdir(parents=True, exist_ok=True)
            (self._writer.folder / _INVENTORY).write_text("".join(f"{stem}\n" for stem in stems), "utf-8")

    def add(
        self, file: str, shape: tuple[int, int], regions: Regions, ignored: Regions | None = None
    ) -> None:
        """Add the labels of a file in `image_folder`, whose (height, width) is `shape`.

        `ignored` areas, of known classes, become COCO's crowds or VOC's difficult objects. YOLO has none.
        """
        regions, ignored = _within(regions, shape), _within(ignored or Regions(), shape)
        self.totals |= {label: 0 for label in regions.label.tolist() if label not in self.totals}
        self._writer.labels = list(self.totals)  # a classifier may not know all of its labels beforehand
        self._writer.add(file, (shape[1], shape[0]), regions, ignored)
        self.images += 1
        for label in regions.label.tolist():
            self.totals[label] += 1

    def close(self, *, finished: bool = True) -> None:
        """Write what lists the images. A draft replaces the earlier set if it is `finished` and has any."""
        if self.images and (finished or not self.is_draft):
            self._writer.close()
            if self.is_draft:
                self._replace_earlier()
        elif self.is_draft:
            for folder in (self._writer.folder, self.image_folder):
                shutil.rmtree(folder, ignore_errors=True)
        else:
            with suppress(OSError):  # leave the folder empty for the next try
                self.image_folder.rmdir()
                (self.folder / _INVENTORY).unlink()

    def _replace_earlier(self) -> None:
        draft = self._writer.folder
        with file_access(self.folder, "replace the data set", f"The new one is in {draft}."):
            self.image_folder.rename(draft / self._writer.image_folder)
            for file in self._earlier:
                file.unlink(missing_ok=True)
            for file in _files_in(draft):
                os.renames(file, self.folder / file.relative_to(draft))
        self.is_draft = False
        for place, _, _ in os.walk(self.folder, topdown=False):
            with suppress(OSError):  # only an empty folder goes
                os.rmdir(place)


def frame_file(stem: Path, index: int) -> Path:
    """The image of a recording's frame. `stem` is in `image_folder`, and comes from `new_stem`."""
    return Path(f"{stem}_frame{index:06}.jpg")


def _within(regions: Regions, shape: tuple[int, int]) -> Regions:
    regions = regions.replace(xyxy=clipped(regions.xyxy, shape).round(2))
    return regions[(sides(regions.xyxy) >= 1).all(1)]


def _is_hidden(file: Path, folder: Path) -> bool:
    """Whether it is the inventory, the system's, or part of a draft that a killed run left."""
    return any(name.startswith((".vocus-", ".DS_Store")) for name in file.relative_to(folder).parts)


def _files_in(folder: Path) -> list[Path]:
    return [Path(place, name) for place, _, names in os.walk(folder) for name in names]


def _earlier_files(folder: Path) -> list[Path]:
    """The files of an earlier data set. A folder that holds anything else is refused."""
    inventory, files = folder / _INVENTORY, []
    stems = set(inventory.read_text("utf-8", "replace").splitlines()) if inventory.is_file() else set()
    indexes = {folder / writer.index for writer in _WRITERS.values()} if stems else set()
    for file in _files_in(folder):
        is_listed = _FRAME_ENDING.sub("", file.stem) in stems and file.suffix in _SUFFIXES.get(
            file.parent.name, ()
        )
        if not (is_listed or file in indexes or _is_hidden(file, folder)):
            raise FileError(
                f"{folder} holds files that vocus did not write, such as {file}. Name a new folder."
            )
        files.append(file)
    return files
