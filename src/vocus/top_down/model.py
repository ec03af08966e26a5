"""A learned target."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from msgspec.structs import asdict, astuple

from vocus.core.bands import BandChoice, RasterScene, as_option
from vocus.core.files import PathLike
from vocus.core.scene import Scene
from vocus.core.text import one_line
from vocus.errors import InputError
from vocus.top_down.format import FORMAT, TargetFile
from vocus.top_down.method import Method
from vocus.top_down.selection import Step
from vocus.top_down.training import ExpectedQuality


@dataclass(frozen=True, repr=False)
class Target:
    """What `learn` returns and `search` looks for: immutable, picklable and safe to share.

    `labels` names its classes. `min_score` is the method's suggestion for telling the objects from
    background, if it has one, and holds for all classes. `steps` tells how the training images were
    chosen, and is empty if all were used. Some methods also tell the `quality` to expect on new images,
    and give `advice` on what would improve it. If `bands` of rasters were chosen to teach it, it keeps them,
    for rasters with one of `band_counts` bands.
    """

    method: Method
    labels: tuple[str, ...] = ("target",)
    min_score: float | None = None
    steps: tuple[Step, ...] = ()
    quality: ExpectedQuality | None = None
    advice: tuple[str, ...] = ()
    bands: tuple[int, ...] | None = None
    band_counts: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        """The name of its class, or those of all its classes, joined by commas."""
        return ", ".join(self.labels)

    @property
    def fits_boxes(self) -> bool:
        """Whether a focus's box is the whole object."""
        return self.method.fits_boxes

    @property
    def rotates(self) -> bool:
        """Whether the object is found at any angle, which foci then report."""
        return self.method.rotates

    @property
    def method_name(self) -> str:
        """The `method` that was given to `learn`."""
        return self.method.name

    def check_scene(self, scene: Scene) -> None:
        """`check_bands`, if the scene is a raster's."""
        if isinstance(scene, RasterScene):
            self.check_bands(scene.band_choice)

    def check_bands(self, choice: BandChoice) -> None:
        """Refuse a raster's default bands, unless they are those that taught the target."""
        if self.bands and choice.is_default:
            taught = f"the target {self.label!r} was taught on bands {as_option(self.bands)}"
            if choice.out_of not in self.band_counts:
                raise InputError(
                    f"{taught} of {' or '.join(map(str, self.band_counts))}, but this raster has "
                    f"{choice.out_of}. Name those that show the same with --bands (bands=...)."
                )
            if choice.numbers != self.bands:
                raise InputError(f"{taught}. Read the raster with bands=target.bands.")

    def save(self, path: PathLike) -> None:
        """Write a JSON file, atomically."""
        FORMAT.write(path, TargetFile(**vars(self)))

    @classmethod
    def load(cls, path: PathLike) -> "Target":
        """Read and check a file that `save` wrote."""
        return cls(**asdict(FORMAT.read(path, TargetFile)))

    def to_json(self) -> bytes:
        """What `save` writes."""
        return FORMAT.encode(TargetFile(**vars(self)))

    @classmethod
    def from_json(cls, data: bytes, name: PathLike = "target") -> "Target":
        """Check and read what `to_json` gave. `name` is for errors."""
        return cls(**asdict(FORMAT.decode(data, name, TargetFile)))

    def __repr__(self) -> str:
        return f"<Target {self.label!r}, method {self.method_name!r}>"

    def __str__(self) -> str:
        return "\n\n".join([*map(_table, self._tables()), *map(one_line, self.advice)])

    def _repr_html_(self) -> str:
        from vocus.top_down.display import as_html  # loads Pillow's drawing

        return as_html(self.method, [*self._tables(), *([(line,)] for line in self.advice)])

    def _tables(self) -> list[Sequence[tuple[str, ...]]]:
        rows = [("target", self.label), ("method", self.method_name)]
        if self.min_score is not None:
            rows.append(("min_score", f"{self.min_score:.3g}"))
        if self.bands:
            rows.append(("bands", as_option(self.bands)))
        tables: list[Sequence[tuple[str, ...]]] = [rows, self.method.describe()]
        if self.quality is not None:
            figures = (f"{value:.2f}" for value in astuple(self.quality))
            tables.append([("", "AP50", "precision", "recall", "F1"), ("on left-out examples", *figures)])
        for label, steps in groupby(self.steps, lambda step: step.label):
            header = ("images", "added", "average hit number", "detection rate", label)
            tables.append([header, *(_step_row(*pair) for pair in enumerate(steps, 1))])
        return [table for table in tables if table]


def _step_row(count: int, step: Step) -> tuple[str, ...]:
    average = "-" if step.average_hit_number is None else f"{step.average_hit_number:.2f}"
    return (
        str(count),
        step.image,
        average,
        f"{step.detection_rate:.0%}",
        "" if step.kept else "no gain: left out",
    )


def _table(rows: Sequence[tuple[str, ...]]) -> str:
    rows = [tuple(map(one_line, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
