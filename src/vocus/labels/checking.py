"""Sorting the chosen classes' boxes into objects, ignore boxes and mistakes, which the user is told of."""

import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from vocus.core.regions import Regions
from vocus.errors import FileError
from vocus.labels.placing import LabelledImage, drawn_as_stored
from vocus.labels.records import Warn, listed

_MOST_MISPLACED = 0.1  # of the images with boxes; more is no slip but another convention

_Kept = dict[tuple[str, tuple[float, ...]], bool]  # each label and box once, and whether it is ignored


def checked_boxes(
    path: Path, images: list[LabelledImage], classes: Mapping[str, str], warn: Warn
) -> dict[str, tuple[Regions, Regions]]:
    """Each usable image's objects and ignore boxes, by its name. `classes` has each spelling's class."""
    _refuse_corners_as_sizes(path, images)
    kept: dict[str, _Kept] = defaultdict(dict)
    faults: dict[str, str] = {}
    empty, turned, resized = [], [], []
    pointed_at: set[str] = set()
    for image, as_stored in zip(images, drawn_as_stored(images), strict=True):
        boxes, name, own = image.boxes(as_stored), os.path.basename(image.name), kept[image.name]
        if as_stored and len(boxes):
            turned.append(name)
        if image.seems_resized():
            resized.append(name)
        columns = (image.annotation.regions.label, boxes, image.annotation.ignored, image.misplaced(boxes))
        for label, box, ignored, misplaced in zip(*(column.tolist() for column in columns), strict=True):
            if label and label not in classes:
                continue
            if misplaced and image.annotation.are_tracks and box[0] < box[2] and box[1] < box[3]:
                continue
            if misplaced:
                faults[image.name] = _misplacement(name, box, image)
            elif min(box[2] - box[0], box[3] - box[1]) < 0.995:
                empty.append(name)
                if any(box):  # four zeros stand for no object
                    pointed_at.add(image.name)
            else:
                own[classes.get(label, ""), tuple(box)] = ignored or label not in classes
    unusable = faults.keys() | {name for name in pointed_at if not kept[name]}  # these are no background
    usable = {name: boxes for name, boxes in kept.items() if name not in unusable}
    _report_slips(path, list(faults.values()), empty, sum(map(bool, usable.values())), warn)
    if turned:
        warn(f"{path}: boxes drawn without the photo's EXIF rotation were turned with it: {listed(turned)}.")
    if resized:
        warn(
            f"{path}: the stated size is not the image's for {listed(resized)}. The boxes are taken as "
            "they are; if the images were resized after labelling, use the originals."
        )
    return {file: _split(boxes) for file, boxes in usable.items()}


def _refuse_corners_as_sizes(path: Path, images: list[LabelledImage]) -> None:
    """A script that writes x2, y2 where width and height belong gives boxes that are valid, but wrong."""
    boxed = [image for image in images if len(image.annotation.regions)]
    if all(image.sizes_fit_as_corners() for image in boxed) and any(image.overflows() for image in boxed):
        raise FileError(
            f"{path}: boxes reach far beyond their images, and would all fit if their widths and heights "
            "were the right and bottom edges. Write each box's own width and height."
        )


def _split(kept: _Kept) -> tuple[Regions, Regions]:
    def chosen(is_ignored: bool) -> Regions:
        keys = [key for key, ignored in kept.items() if ignored == is_ignored]
        return Regions([box for _, box in keys], label=[label for label, _ in keys])

    return chosen(False), chosen(True)


def _misplacement(name: str, box: list[float], image: LabelledImage) -> str:
    text = f"the box {','.join(f'{value:g}' for value in box)} of {name}"
    if box[2] < box[0] or box[3] < box[1]:
        return f"{text} ends before it begins"
    stated = image.annotation.size
    remark = f", which the labels call {stated[0]:g}×{stated[1]:g}" if stated and stated != image.size else ""
    return f"{text} lies outside the {image.size[0]}×{image.size[1]} image{remark}"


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
