"""Labels images and video with a target, and writes them as a data set for people to correct."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vocus.batch.job import Stage, as_failure
from vocus.batch.parts import Part
from vocus.batch.pictures import common_folder, is_recording
from vocus.batch.rasters import is_large, with_taught_bands
from vocus.batch.run import Batch, Inputs, Results, as_paths, thresholded
from vocus.core.files import PathLike, write_atomically
from vocus.core.regions import Regions
from vocus.core.scene import Scene, as_scene
from vocus.errors import FileError, InputError, file_access, number
from vocus.finding.finder import Finder
from vocus.imaging.orientation import UPRIGHT
from vocus.io.clouds import files_behind, write_rendering
from vocus.io.folders import suffix_of
from vocus.io.frames import Frame
from vocus.io.images import image_header, image_shape, write_image
from vocus.io.rasters import Raster
from vocus.io.sources import Source, estimated_frames, read_frame
from vocus.kernels.arrays import Array, Pixels
from vocus.labels.chips import labelled_chips
from vocus.labels.writing import DataSet, DataSetFormat, frame_file
from vocus.laser.options import ScanOptions
from vocus.top_down.search import Targets

EVERY = 0.5  # seconds

_GRID = 64  # cells across a frame, over which noise averages out
_CHANGE = 16  # levels, by which a cell's mean color must change
_CHANGED_CELLS = 3
_COPIED = (".jpg", ".jpeg", ".png")
_PHOTOS = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".heic", ".heif", ".hif", ".avif")


@dataclass(frozen=True)
class Labelled:
    """What `label_all` wrote: the folder, the number of images, and that of each class's boxes."""

    folder: Path
    images: int
    totals: dict[str, int]


def label_all(
    sources: Inputs,
    target: Targets | Finder,
    folder: PathLike,
    *,
    format: DataSetFormat = "yolo",
    every: float = EVERY,
    **options: Any,
) -> Labelled:
    """Write a model-labelled data set in `folder`: the images, and the boxes of the objects in them.

    `format` is "yolo", "coco" or "voc". An object must reach the target's own threshold, or another
    `min_score`. Of a recording, frames are written that differ visibly and lie at least `every` seconds
    apart. `force` replaces an earlier data set, once the new one is finished. `sources` and `options` are
    those of `search_all`.
    """
    options["keep"] = [*options.get("keep", ()), folder]
    finder, batch = thresholded(target, options)
    labelling = Labelling(as_paths(sources), finder, batch, folder, format, every)
    for _ in labelling.results():
        pass
    return Labelled(labelling.data.folder, labelling.data.images, labelling.data.totals)


class Labelling:
    """One run of `label_all`. Making it checks the output, and `results` does the work."""

    def __init__(
        self,
        inputs: Sequence[PathLike],
        finder: Finder,
        batch: Batch,
        folder: PathLike,
        format: DataSetFormat,
        every: float,
    ) -> None:
        if not finder.has_classifier and not all(one and one.fits_boxes for one in finder.targets):
            raise InputError("labelling needs a target that fits boxes. Learn one with the default method.")
        self._finder, self._batch, self._every = finder, batch, number("every", every, 0, 86_400)
        self._sources = {one.name: with_taught_bands(one, finder) for one in batch.sources(inputs)}
        files = (one.location for one in self._sources.values() if not one.live)  # as patterns name them
        self.data = DataSet(folder, format, finder.labels, force=batch.force, inputs=chain(inputs, files))
        root = common_folder(inputs)
        self._stems = {name: self.data.new_stem(_stem(one, root)) for name, one in self._sources.items()}
        self._chip_stems: list[str] = []

    def results(self) -> Results:
        """Yield each frame's result once it is written. Frames that are thinned out have no regions."""
        if any(source.kind != "missing" for source in self._sources.values()):
            self.data.begin(self._stems.values())
        finished = any(source.live for source in self._sources.values())  # those end only by being stopped
        try:
            for has_frames, sources in groupby(self._sources.values(), _has_frames):
                yield from (self._of_recordings if has_frames else self._of_stills)(list(sources))
            finished = True
        finally:
            self.data.close(finished=finished)

    def _of_stills(self, sources: list[Source]) -> Results:
        with closing(self._batch.results(self._finder, map(Part, sources))) as results:
            for result in results:
                source = self._sources[result.source]
                try:
                    self._add_still(source, result.regions)
                except FileError as error:  # it went or changed after its search
                    self._batch.on_error(as_failure(Part(source), None, error).error)
                    continue
                yield result

    def _add_still(self, source: Source, regions: Regions) -> None:
        """A large raster is written as chips, since no tool takes it whole."""
        data, stem = self.data, self._stems[source.name]
        if not is_large(source):
            file = save_still(source, data.image_folder / stem)
            data.add(file.name, image_shape(file), regions)
            return
        raster = Raster(source.location, source.bands, name=source.name)
        chips = {
            data.new_stem(f"{stem}_x{box[0]}_y{box[1]}"): (box, own)
            for box, own in labelled_chips(raster, regions)
        }
        self._chip_stems += chips
        data.begin([*self._stems.values(), *self._chip_stems])
        for name, (box, own) in chips.items():
            write_image(data.image_folder / f"{name}.png", pixels := raster.read(box).image)
            data.add(f"{name}.png", (pixels.shape[0], pixels.shape[1]), own)

    def _of_recordings(self, sources: list[Source]) -> Results:
        stems = {one.name: self.data.image_folder.absolute() / self._stems[one.name] for one in sources}
        stage = partial(_KeyFrames, self._finder, stems, self._every)
        parts = [Part(source, stop=self._batch.max_frames) for source in sources]
        with closing(self._batch.results(self._finder, parts, stage, finds=False)) as results:
            for result in results:
                if (file := frame_file(stems[result.source], result.frame)).exists():
                    self.data.add(file.name, image_shape(file), result.regions)
                yield result


class _KeyFrames(Stage):
    """Thins a recording by frame differencing. Only the frames that it keeps are searched and saved."""

    def __init__(self, finder: Finder, stems: Mapping[str, Path], every: float) -> None:
        self._finder, self._stems, self._every = finder, stems, every
        self._source, self._time, self._cells = "", 0.0, np.empty(0)  # of the last frame that was kept

    def update(self, frame: Frame, scene: Scene, found: Regions) -> Regions:
        follows = frame.source == self._source
        if follows and frame.time is not None and 0 <= frame.time - self._time < self._every - 1e-6:
            return Regions()
        cells = _cells(scene.image)
        if follows and not _differ(cells, self._cells):
            return Regions()
        found = self._finder.find_in(scene, frame.source)
        write_image(frame_file(self._stems[frame.source], frame.index), scene.image)
        self._source, self._time, self._cells = frame.source, frame.time or 0.0, cells
        return found


def _cells(image: Pixels) -> Array:
    small = Image.fromarray(image).reduce(max(1, max(image.shape[:2]) // _GRID))
    return np.atleast_3d(np.asarray(small, np.int16))


def _differ(cells: Array, others: Array) -> bool:
    if cells.shape != others.shape:
        return True
    return bool(np.count_nonzero(abs(cells - others).max(2) > _CHANGE) >= _CHANGED_CELLS)


def _has_frames(source: Source) -> bool:
    return is_recording(source) or (source.kind == "image" and (estimated_frames(source) or 0) > 1)


def _stem(source: Source, root: PathLike) -> str:
    """The path below the inputs' common folder, which keeps namesakes apart."""
    if source.live:
        return source.kind
    return os.path.splitext(os.path.relpath(source.location, root))[0]


def save_still(source: Source, stem: Path) -> Path:
    """Copy a file that every tool reads alike. Write any other as upright pixels, since few obey EXIF."""
    suffix = suffix_of(source.location)
    if source.kind == "scan":
        plane = as_scene(read_frame(source).image).image
        write_rendering(file := Path(f"{stem}.png"), plane, source.location, source.scan or ScanOptions())
    elif (
        suffix in _COPIED
        and image_header(source.location)[1] == UPRIGHT
        and not files_behind(source.location)
    ):
        with file_access(source.name, "copy it"):
            write_atomically(file := Path(f"{stem}{suffix}"), Path(source.location).read_bytes())
    else:
        file = Path(f"{stem}.jpg" if suffix in _PHOTOS else f"{stem}.png")
        write_image(file, read_frame(source).image)
    return file
