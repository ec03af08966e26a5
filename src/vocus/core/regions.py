"""`Regions`, the one result type: boxes with their peaks, scores and labels, as parallel arrays."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vocus.core.boxes import centers
from vocus.core.markup import html_table
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes

_MOST_SHOWN = 20  # rows in a notebook


def as_boxes(boxes: ArrayLike | Regions, name: str = "boxes") -> Boxes:
    """Check and copy one box or many to an (n, 4) array of x1 y1 x2 y2."""
    try:
        array = np.array(boxes.xyxy if isinstance(boxes, Regions) else boxes, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, as rows of x1 y1 x2 y2 ({error}).") from error
    if array.size and (array.ndim not in (1, 2) or array.shape[-1] != 4):
        raise InputError(f"{name} must have shape (n, 4), as x1 y1 x2 y2, not {array.shape}.")
    if np.count_nonzero(np.isfinite(array)) < array.size:  # quicker than `all`
        raise InputError(f"{name} must be finite, but hold NaN or infinity.")
    return array.reshape(-1, 4)


class _Optional(NamedTuple):
    """A column that only some regions have, and what stands in it for those that lack it."""

    dtype: type
    shape: tuple[int, ...]
    missing: float


_OPTIONAL = {
    "id": _Optional(np.int64, (), -1),
    "angle": _Optional(np.float64, (), np.nan),
    "position": _Optional(np.float64, (3,), np.nan),
    "velocity": _Optional(np.float64, (3,), np.nan),
}


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Regions:
    """Foci, detections, tracks or annotations as parallel arrays, in float pixels of the upright image.

    `xyxy` is (n, 4), `peak` is (n, 2) as x y, `score` and `label` are (n,). Unless given, peaks
    are the boxes' centers and scores are 1. Index with a mask, a slice or positions.

    The other columns are `None` unless given, and stay with their rows through indexing and joining:
    a track's `id`, the `angle` of a turned object in degrees clockwise, and (n, 3) `position` and
    `velocity` in meters and meters per second.
    """

    xyxy: Boxes
    peak: Array
    score: Array
    label: Array
    id: Array | None = None
    angle: Array | None = None
    position: Array | None = None
    velocity: Array | None = None

    def __init__(
        self,
        xyxy: ArrayLike = (),
        peak: ArrayLike | None = None,
        score: ArrayLike = 1.0,
        label: ArrayLike = "",
        **optional: ArrayLike | None,
    ) -> None:
        boxes = as_boxes(xyxy, "xyxy")
        count = len(boxes)
        peaks = centers(boxes) if peak is None else peak
        vars(self).update(
            xyxy=boxes,
            peak=_column("peak", peaks, np.float64, (count, 2)),
            score=_column("score", score, np.float64, (count,)),
            label=_column("label", label, np.str_, (count,)),
        )
        for name, values in optional.items():
            if name not in _OPTIONAL:
                raise InputError(f"Regions has no column {name!r}. Optional ones are {', '.join(_OPTIONAL)}.")
            if values is not None:
                kind = _OPTIONAL[name]
                vars(self)[name] = _column(name, values, kind.dtype, (count, *kind.shape))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Any) -> Regions:
        rows = np.atleast_1d(np.arange(len(self))[index])
        part = object.__new__(Regions)  # its columns were checked already
        vars(part).update({name: column.take(rows, 0) for name, column in vars(self).items()})
        return part

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Regions)
            and vars(self).keys() == vars(other).keys()
            and all(
                np.array_equal(mine, vars(other)[name], equal_nan=name in _OPTIONAL)
                for name, mine in vars(self).items()
            )
        )

    def __repr__(self) -> str:
        return f"Regions({', '.join(f'{name}={column!r}' for name, column in vars(self).items())})"

    def _repr_html_(self) -> str:
        numbers = np.column_stack([self.xyxy, self.peak])[:_MOST_SHOWN]
        rows = (
            (index, self.label[index], f"{self.score[index]:.3g}", *(f"{value:.1f}" for value in row))
            for index, row in enumerate(numbers)
        )
        header = ("", "label", "score", "x1", "y1", "x2", "y2", "peak x", "peak y")
        shown = f", the first {_MOST_SHOWN} shown" * (len(self) > _MOST_SHOWN)
        return html_table(rows, header, f"{len(self):,} region{'s' * (len(self) != 1)}{shown}")

    @classmethod
    def concatenate(cls, parts: Iterable[Regions]) -> Regions:
        """Join several results, keeping their order. Rows that lack an optional column get -1 or NaN."""
        given = list(parts)
        names = dict.fromkeys(name for part in given for name in vars(part))
        return Regions(**{name: np.concatenate([part._filled(name) for part in given]) for name in names})

    def best_first(self) -> Regions:
        """Sort by falling score."""
        return self[np.argsort(-self.score, kind="stable")]

    def replace(self, **columns: Any) -> Regions:
        """The same regions with some columns changed or added. `None` removes an optional one."""
        return Regions(**(vars(self) | columns))

    def with_label(self, label: ArrayLike) -> Regions:
        """The same regions under another label."""
        return self.replace(label=label)

    def transformed(self, scale: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> Regions:
        """Map to another image's coordinates: times `scale`, plus `shift`, each a number or x y."""
        corners = self.xyxy.reshape(-1, 2, 2) * np.asarray(scale) + np.asarray(shift)
        peak = self.peak * np.asarray(scale) + np.asarray(shift)
        return self.replace(xyxy=corners.reshape(-1, 4), peak=peak)

    def _filled(self, name: str) -> Array:
        column: Array | None = getattr(self, name)
        if column is None:
            kind = _OPTIONAL[name]
            return np.full((len(self), *kind.shape), kind.missing, kind.dtype)
        return column


def _column(name: str, values: ArrayLike, dtype: type, shape: tuple[int, ...]) -> Array:
    try:
        given: Array = np.asarray(values, dtype)
        column = np.empty(shape, given.dtype)
        if column.size or given.size:
            column[...] = given
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must have shape {shape}, one entry per box ({error}).") from error
    return column
