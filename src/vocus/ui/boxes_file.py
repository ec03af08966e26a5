"""The file that keeps a lesson: COCO, with extra keys for the page that other readers pass over."""

import os
from pathlib import Path, PurePosixPath
from typing import Annotated, Any

from msgspec import Meta, Struct

from vocus.core.stored import StoredFormat
from vocus.errors import FileError
from vocus.labels.formats.coco import CocoCategory, CocoImage, CocoObject, as_bbox, coco_object
from vocus.labels.shapes import corner_and_size
from vocus.ui.catalog import Shot
from vocus.ui.lesson import Lesson
from vocus.ui.marks import Box, ClassBox, Marks


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one category and no threshold. Its crowds were not the user's: they covered guesses."""
    objects = fields.get("annotations")
    if isinstance(objects, list):
        objects = [one for one in objects if not (isinstance(one, dict) and one.get("iscrowd"))]
    return fields | {"min_score": None, "annotations": objects}


FORMAT = StoredFormat(
    "vocus-boxes",
    2,
    "file of boxes from vocus ui",
    "It is left as it is. Name another with --boxes. To review other labels, give them with --labels.",
    indent=1,
    migrations={1: _from_version_1},
)

# COCO names only images, so marked video frames are copied. Searches of the folder skip hidden ones.
_FRAMES = ".vocus-frames"


class _MarkedImage(CocoImage):
    video: str = ""
    frame: Annotated[int, Meta(ge=0)] | None = None
    rejected: tuple[Box, ...] = ()
    complete: bool = False
    fingerprint: str = ""
    imported: bool = False


class _StoredLesson(Struct):
    rotate: bool
    mirror: bool
    min_score: float | None
    categories: Annotated[list[CocoCategory], Meta(min_length=1)]
    images: list[_MarkedImage]
    annotations: list[CocoObject]


class BoxesFile:
    """Encodes and decodes the lesson in `path`, for pictures under `root`. Names are relative to `path`."""

    def __init__(self, path: Path, root: str) -> None:
        self.path, self._root = path, root

    def image_path(self, shot: Shot) -> str:
        """The file that `vocus learn` reads for a shot."""
        if shot.frame is None:
            return os.path.normpath(os.path.join(self._root, shot.file))
        return os.path.normpath(
            self.path.parent / _FRAMES / self.path.stem / f"{shot.file}.{shot.frame:06}.png"
        )

    def encode(self, lesson: Lesson) -> bytes:
        """The file's content. Ignored areas are crowds."""
        images: list[_MarkedImage] = []
        objects: list[CocoObject] = []
        for number, shot in enumerate(sorted(lesson.marks, key=self.image_path), 1):
            marks = lesson.marks[shot]
            images.append(self._image(number, shot, marks))
            rows = [(*one, False) for one in marks.boxes]
            rows += [(*one, True) for one in marks.classed_ignored(lesson.classes)]
            for box, class_id, is_crowd in rows:
                objects.append(coco_object(len(objects) + 1, number, class_id, box, is_crowd))
        categories = [CocoCategory(*pair) for pair in lesson.classes.items()]
        options = lesson.rotate, lesson.mirror, lesson.min_score
        return FORMAT.encode(_StoredLesson(*options, categories, images, objects))

    def decode(self, data: bytes) -> Lesson:
        """The lesson that `encode` was given."""
        content = FORMAT.decode(data, self.path, _StoredLesson)
        classes = dict(sorted((category.id, category.name) for category in content.categories))
        boxes: dict[int, list[ClassBox]] = {image.id: [] for image in content.images}
        crowds: dict[int, list[ClassBox]] = {image.id: [] for image in content.images}
        for one in content.annotations:
            if one.image_id not in boxes or one.category_id not in classes:
                raise FileError(f"{self.path}: annotation {one.id} has no image or category. {FORMAT.remedy}")
            kind = crowds if one.iscrowd else boxes
            kind[one.image_id].append(ClassBox(corner_and_size(*one.bbox), one.category_id))
        marks = {}
        for image in content.images:
            file = _relative(self.path.parent / (image.video or image.file_name), self._root)
            if PurePosixPath(file).parts[:1] == ("..",):
                raise FileError(f"{self.path} holds the boxes of another folder. {FORMAT.remedy}")
            marks[Shot(file, image.frame)] = Marks(
                (image.width, image.height),
                tuple(boxes[image.id]),
                tuple(corner_and_size(*bbox) for bbox in image.rejected),
                image.complete,
                tuple(dict.fromkeys(one.box for one in crowds[image.id])),
                image.fingerprint,
                image.imported,
                tuple(crowds[image.id]),
            )
        return Lesson(classes, marks, content.rotate, content.mirror, content.min_score)

    def _image(self, number: int, shot: Shot, marks: Marks) -> _MarkedImage:
        folder = self.path.parent
        return _MarkedImage(
            number,
            _relative(self.image_path(shot), folder),
            *marks.size,
            video="" if shot.frame is None else _relative(Path(self._root, shot.file), folder),
            frame=shot.frame,
            rejected=tuple(map(as_bbox, marks.rejected)),
            complete=marks.complete,
            fingerprint=marks.fingerprint,
            imported=marks.imported,
        )


def _relative(path: str | Path, start: str | Path) -> str:
    return os.path.relpath(path, start).replace(os.sep, "/")
