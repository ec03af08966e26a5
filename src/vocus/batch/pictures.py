"""Names the drawings and maps of each source, so that no two sources share one, and writes the maps."""

import io
import os
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from vocus.core.files import FOLDER, PICTURE, PathLike, check_outputs, write_atomically
from vocus.draw import draw_sheet
from vocus.draw.overlays import heat_levels
from vocus.io.images import write_image
from vocus.io.sources import Source
from vocus.kernels.arrays import Floats, Pixels
from vocus.kernels.threads import parallel_map


@dataclass(frozen=True)
class Destination:
    """The outputs of one source, as absolute paths."""

    drawing: str | None = None  # a picture, or a video for a recording
    maps: str | None = None  # a folder

    @property
    def main(self) -> str | None:
        """The path that stands for all of them in a journal."""
        return self.drawing or self.maps

    def page(self, frame: int) -> str:
        """The picture of one page of an image file."""
        return f"{self.drawing}.pages/{frame:06}.jpg" if frame else str(self.drawing)

    def paths(self) -> list[str]:
        """Every file or folder that may be written."""
        return [*filter(None, [self.drawing]), *self.folders()]

    def folders(self) -> list[str]:
        """Those of the paths that are folders."""
        return list(filter(None, [self.drawing and f"{self.drawing}.pages", self.maps]))


def is_recording(source: Source) -> bool:
    """Whether a source's drawings make a video."""
    return source.kind not in ("image", "scan", "missing")


def plan_destinations(
    inputs: Sequence[PathLike], sources: Sequence[Source], *, draw: PathLike | None, maps: PathLike | None
) -> list[Destination]:
    """Name each source's outputs after its path below the inputs' common folder."""
    root = common_folder(inputs)
    taken: set[str] = set()
    plan = []
    for source in sources:
        options = (_destination(source, name, draw, maps) for name in output_names(source, root))
        plan.append(next(one for one in options if taken.isdisjoint(map(str.casefold, one.paths()))))
        taken.update(map(str.casefold, plan[-1].paths()))
    return plan


def check_destinations(
    plan: Sequence[Destination], inputs: Sequence[PathLike], replaceable: Container[Destination]
) -> None:
    """Refuse, before any work, to replace one of the `inputs`, or anything that is not `replaceable`."""
    for force in (True, False):
        some = [one for one in plan if (one in replaceable) == force]
        check_outputs([one.drawing for one in some if one.drawing], PICTURE, force=force, inputs=inputs)
        check_outputs([path for one in some for path in one.folders()], FOLDER, force=force, inputs=inputs)


def save_maps(folder: str, picture: Pixels, maps: Mapping[str, Floats]) -> None:
    """Write an overview, each map as a gray picture of the image's size, and the raw values."""

    def save(name: str) -> None:
        write_image(Path(folder, f"{name}.png"), np.asarray(heat_levels(maps[name], picture.shape[1::-1])))

    write_image(Path(folder, "overview.jpg"), draw_sheet({"image": picture, **maps}, columns=5))
    parallel_map(save, maps)
    archive = io.BytesIO()
    np.savez(archive, **maps)  # type: ignore[arg-type]
    write_atomically(Path(folder, "maps.npz"), archive.getvalue())


def common_folder(inputs: Sequence[PathLike]) -> str:
    """The deepest folder that holds all inputs, whether they are files, folders or patterns."""
    paths = [Path(os.path.abspath(os.path.expanduser(given))) for given in inputs]
    folders = [next((part for part in (path, *path.parents) if os.path.isdir(part)), path) for path in paths]
    on_one_drive = [str(folder) for folder in folders if folder.anchor == folders[0].anchor]
    return os.path.commonpath(on_one_drive or ["."])


def output_names(source: Source, root: str) -> Iterator[str]:
    """The best name for a source's outputs, and then numbered ones."""
    path = Path(source.location)
    if source.live:
        name = re.sub(r"\W+", "-", source.name).strip("-")[:100]
    else:
        name = str(path.relative_to(root)) if path.parent.is_relative_to(root) else path.name
    yield name
    stem, suffix = os.path.splitext(name)
    yield from (f"{stem}-{number}{suffix}" for number in count(2))


def _destination(source: Source, name: str, draw: PathLike | None, maps: PathLike | None) -> Destination:
    if source.kind == "missing":
        return Destination()
    suffixes = (".mp4",) if is_recording(source) else (".jpg", ".jpeg", ".png")
    drawing = name if name.lower().endswith(suffixes) else name + suffixes[0]
    return Destination(
        None if draw is None else os.path.abspath(Path(draw, drawing)),
        None if maps is None else os.path.abspath(Path(maps, f"{name}.maps")),
    )
