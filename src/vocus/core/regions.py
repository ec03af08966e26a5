"""The one result type."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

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
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite, but hold NaN or infinity.")
    return array.reshape(-1, 4)


@dataclass(frozen=True, eq=False, init=False)
class Regions:
    """Foci or detections as parallel arrays, in float pixels of the upright image.

    `xyxy` is (n, 4), `peak` is (n, 2) as x y, `score` and `label` are (n,). Unless given, peaks
    are the boxes' centers and scores are 1. Index with a mask, a slice or positions.
    """

    xyxy: Boxes
    peak: Array
    score: Array
    label: Array

    def __init__(
        self,
        xyxy: ArrayLike = (),
        peak: ArrayLike | None = None,
        score: ArrayLike = 1.0,
        label: ArrayLike = "",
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

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, index: Any) -> Regions:
        rows = np.atleast_1d(np.arange(len(self))[index])
        return Regions(self.xyxy[rows], self.peak[rows], self.score[rows], self.label[rows])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Regions) and all(
            np.array_equal(mine, vars(other)[name]) for name, mine in vars(self).items()
        )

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
        """Join several results, keeping their order."""
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(column) for column in columns))

    def best_first(self) -> Regions:
        """Sort by falling score."""
        return self[np.argsort(-self.score, kind="stable")]

    def with_label(self, label: ArrayLike) -> Regions:
        """The same regions under another label."""
        return Regions(self.xyxy, self.peak, self.score, label)

    def transformed(self, scale: ArrayLike = 1.0, shift: ArrayLike = 0.0) -> Regions:
        """Map to another image's coordinates: times `scale`, plus `shift`, each a number or x y."""
        corners = self.xyxy.reshape(-1, 2, 2) * np.asarray(scale) + np.asarray(shift)
        peak = self.peak * np.asarray(scale) + np.asarray(shift)
        return Regions(corners.reshape(-1, 4), peak, self.score, self.label)


def _column(name: str, values: ArrayLike, dtype: type, shape: tuple[int, ...]) -> Array:
    try:
        given: Array = np.asarray(values, dtype)
        column = np.empty(shape, given.dtype)
        if column.size or given.size:
            column[...] = given
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must have shape {shape}, one entry per box ({error}).") from error
    return column
