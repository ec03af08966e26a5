"""Sorting a class's boxes into objects, ignore boxes and slips, and telling the user of the slips."""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from vocus.errors import FileError
from vocus.kernels.arrays import Boxes
from vocus.labels.placing import Sheet, drawn_as_stored
from vocus.labels.records import Warn, listed

_MOST_MISPLACED = 0.1  # of the images with boxes; more is no slip but another convention


def sort_boxes(
    path: Path, images: list[tuple[str, Sheet]], spellings: set[str], warn: Warn
) -> dict[str, tuple[Boxes, Boxes]]:
    """Each usable image's boxes and ignore boxes, by its file."""
    sheets = [sheet for _, sheet in images]
    _refuse_corners_as_sizes(path, sheets)
    kept: dict[str, dict[tuple[float, ...], bool]] = defaultdict(dict)  # each box once, and if it is ignored
    faults: dict[str, str] = {}
    empty, turned, resized = [], [], []
    pointed_at: set[str] = set()
    for (file, sheet), as_stored in zip(images, drawn_as_stored(sheets), strict=True):
        boxes, name, own = sheet.boxes(as_stored), os.path.basename(file), kept[file]
        if as_stored and len(boxes):
            turned.append(name)
        if sheet.seems_resized():
            resized.append(name)
        for mark, box, misplaced in zip(
            sheet.entry.marks, boxes.tolist(), sheet.misplaced(boxes), strict=True
        ):
            if mark.label and mark.label not in spellings:
                continue
            if misplaced:
                faults[file] = _misplacement(name, box, sheet)
            elif min(box[2] - box[0], box[3] - box[1]) < 0.995:
                empty.append(name)
                if any(box):  # four zeros stand for no object
                    pointed_at.add(file)
            else:
                own[tuple(box)] = mark.ignore or mark.label not in spellings
    unusable = faults.keys() | {file for file in pointed_at if not kept[file]}  # these are no background
    usable = {file: boxes for file, boxes in kept.items() if file not in unusable}
    _report_slips(path, list(faults.values()), empty, sum(map(bool, usable.values())), warn)
    if turned:
        warn(f"{path}: boxes drawn without the photo's EXIF rotation were turned with it: {listed(turned)}.")
    if resized:
        warn(
            f"{path}: the stated size is not the image's for {listed(resized)}. The boxes are taken as "
            "they are; if the images were resized after labelling, use the originals."
        )
    return {file: _split(boxes) for file, boxes in usable.items()}


def _refuse_corners_as_sizes(path: Path, sheets: list[Sheet]) -> None:
    """A script that writes x2, y2 where width and height belong gives boxes that are valid, but wrong."""
    boxed = [sheet for sheet in sheets if sheet.entry.marks]
    if all(sheet.sizes_fit_as_corners() for sheet in boxed) and any(sheet.overflows() for sheet in boxed):
        raise FileError(
            f"{path}: boxes reach far beyond their images, and would all fit if their widths and heights "
            "were the right and bottom edges. Write each box's own width and height."
        )


def _split(boxes: dict[tuple[float, ...], bool]) -> tuple[Boxes, Boxes]:
    corners, ignored = np.array(list(boxes)).reshape(-1, 4), np.array(list(boxes.values()), bool)
    return corners[~ignored], corners[ignored]


def _misplacement(name: str, box: list[float], sheet: Sheet) -> str:
    text = f"the box {','.join(f'{value:g}' for value in box)} of {name}"
    if box[2] < box[0] or box[3] < box[1]:
        return f"{text} ends before it begins"
    stated = sheet.entry.size
    remark = f", which the labels call {stated[0]:g}×{stated[1]:g}" if stated and stated != sheet.size else ""
    return f"{text} lies outside the {sheet.size[0]}×{sheet.size[1]} image{remark}"


def _report_slips(path: Path, faults: list[str], empty: list[str], sound: int, warn: Warn) -> None:
    if len(faults) > _MOST_MISPLACED * (sound + len(faults)):
        raise FileError(
            f"{path}: {listed(faults, 1)}. Check which numbers are corners and which are sizes, "
            "and that the images were not resized after labelling."
        )
    if faults:
        warn(f"{path}: images with a misplaced box are left out ({len(faults)}): {listed(faults, 3)}.")
    if empty and not sound:
        raise FileError(f"{path}: every box is thinner than a pixel. Draw boxes, and save them in pixels.")
    if empty:
        names = list(dict.fromkeys(empty))
        warn(f"{path}: points and boxes thinner than a pixel are left out ({len(empty)}): {listed(names)}.")
