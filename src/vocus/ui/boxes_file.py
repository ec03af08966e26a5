"""The file that keeps the page's boxes: COCO, with extra keys for the page that other readers pass over."""

import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from vocus.core.stored import Format
from vocus.errors import FileError
from vocus.labels.formats.coco import CocoCategory, CocoImage, CocoObject, as_bbox, coco_object
from vocus.labels.shapes import corner_and_size
from vocus.ui.catalog import Shot
from vocus.ui.marks import Box, Marks

FORMAT = Format(
    "vocus-boxes", 1, "file of boxes from vocus ui", "It is left as it is. Name another with --boxes.", 1
)

# COCO names only images, so marked video frames are copied. Searches of the folder skip hidden ones.
_FRAMES = ".vocus-frames"


class Options(Struct, frozen=True):
    """The arguments of `vocus.learn` that the page offers."""

    label: Annotated[str, Meta(max_length=60)] = "target"
    rotate: bool = False
    mirror: bool = True


class Lesson(NamedTuple):
    """All that the user has said."""

    options: Options
    marks: Mapping[Shot, Marks]


class _Image(CocoImage):
    video: str = ""
    frame: Annotated[int, Meta(ge=0)] | None = None
    rejected: tuple[Box, ...] = ()
    complete: bool = False


class _File(Struct):
    rotate: bool
    mirror: bool
    categories: tuple[CocoCategory]
    images: list[_Image]
    annotations: list[CocoObject]


class BoxesFile:
    """Reads and writes the boxes in `path` of the pictures under `root`. Names are relative to `path`."""

    def __init__(self, path: Path, root: str) -> None:
        self.path, self._root = path, root

    def image_path(self, shot: Shot) -> str:
        """The file that `vocus learn` reads for a shot."""
        if shot.frame is None:
            return os.path.normpath(os.path.join(self._root, shot.file))
        return os.path.normpath(
            self.path.parent / _FRAMES / self.path.stem / f"{shot.file}.{shot.frame:06}.png"
        )

    def encode(self, lesson: Lesson, ignored: Mapping[Shot, tuple[Box, ...]]) -> bytes:
        """The file's content. Ignore boxes are crowds; a shot that `ignored` lacks has all its unknown."""
        images: list[_Image] = []
        annotations: list[CocoObject] = []
        for number, shot in enumerate(sorted(lesson.marks, key=self.image_path), 1):
            marks = lesson.marks[shot]
            name = _relative(self.image_path(shot), self.path.parent)
            video = "" if shot.frame is None else _relative(Path(self._root, shot.file), self.path.parent)
            rejected = tuple(map(as_bbox, marks.rejected))
            images.append(_Image(number, name, *marks.size, video, shot.frame, rejected, marks.complete))
            for crowd, boxes in enumerate([marks.boxes, ignored.get(shot, marks.unknown())]):
                for box in boxes:
                    annotations.append(coco_object(len(annotations) + 1, number, 1, box, bool(crowd)))
        options = lesson.options
        category = CocoCategory(1, options.label)
        return FORMAT.encode(_File(options.rotate, options.mirror, (category,), images, annotations))

    def decode(self, data: bytes) -> Lesson:
        """What `encode` was given. The crowds follow from the rest."""
        content = FORMAT.decode(data, self.path, _File)
        boxes: dict[int, list[Box]] = {image.id: [] for image in content.images}
        for annotation in content.annotations:
            if annotation.image_id not in boxes:
                raise FileError(f"{self.path}: no image has the id {annotation.image_id}. {FORMAT.remedy}")
            if not annotation.iscrowd:
                boxes[annotation.image_id].append(corner_and_size(*annotation.bbox))
        marks = {}
        for image in content.images:
            file = _relative(self.path.parent / (image.video or image.file_name), self._root)
            if PurePosixPath(file).parts[:1] == ("..",):
                raise FileError(f"{self.path} holds the boxes of another folder. {FORMAT.remedy}")
            rejected = tuple(corner_and_size(*bbox) for bbox in image.rejected)
            marks[Shot(file, image.frame)] = Marks(
                (image.width, image.height), tuple(boxes[image.id]), rejected, image.complete
            )
        return Lesson(Options(content.categories[0].name, content.rotate, content.mirror), marks)


def _relative(path: str | Path, start: str | Path) -> str:
    return os.path.relpath(path, start).replace(os.sep, "/")
