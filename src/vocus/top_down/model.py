"""A learned target."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import asdict

from vocus.core.files import PathLike
from vocus.top_down.format import FORMAT, TargetFile
from vocus.top_down.method import Method
from vocus.top_down.selection import Step


@dataclass(frozen=True, repr=False)
class Target:
    """What `learn` returns and `search` looks for: immutable, picklable and safe to share.

    `min_score` is the method's suggestion for telling the object from background, if it has one.
    `steps` tells how the training images were chosen, and is empty if all were used.
    """

    method: Method
    label: str = "target"
    min_score: float | None = None
    steps: tuple[Step, ...] = ()

    @property
    def fits_boxes(self) -> bool:
        """Whether a focus's box is the whole object."""
        return self.method.fits_boxes

    @property
    def method_name(self) -> str:
        """The `method` that was given to `learn`."""
        return str(self.method.__struct_config__.tag)  # type: ignore[attr-defined]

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
        return "\n\n".join(map(_table, self._tables()))

    def _repr_html_(self) -> str:
        from vocus.top_down.display import as_html  # loads Pillow's drawing

        return as_html(self.method, self._tables())

    def _tables(self) -> list[Sequence[tuple[str, ...]]]:
        rows = [("target", self.label), ("method", self.method_name)]
        if self.min_score is not None:
            rows.append(("min_score", f"{self.min_score:.3g}"))
        tables: list[Sequence[tuple[str, ...]]] = [rows, self.method.describe()]
        if self.steps:
            header = ("images", "added", "average hit number", "detection rate", "")
            tables.append([header, *(_step_row(*pair) for pair in enumerate(self.steps, 1))])
        return tables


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
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
