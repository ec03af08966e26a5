"""The options of a search, with their defaults and checks, for everything that searches."""

import math
import sys
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from vocus.errors import InputError, whole_number

Size = tuple[float, float] | None  # the least and most pixels of an object's longer side


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The keyword arguments of `search`, checked once. `search(image, target, **vars(options))` works.

    `foci` is the most regions for each target, or `None` for all that reach `min_score`. `top_down`
    is the target's share against bottom-up saliency, from 0 to 1. `min_score` drops regions that the
    target's method scores lower. `size` is the least and most pixels of the object's longer side.
    """

    foci: int | None = 10
    top_down: float = 1.0
    min_score: float | None = None
    size: Size = None

    def __post_init__(self) -> None:
        if self.foci is None and self.min_score is None:
            raise InputError("foci=None asks for every focus above min_score, so give a min_score too.")
        if not (_is_number(self.top_down) and 0 <= self.top_down <= 1):
            raise InputError(f"top_down must lie between 0 and 1, not {self.top_down!r}.")
        if not (self.min_score is None or _is_number(self.min_score)):
            raise InputError(f"min_score must be a number, not {self.min_score!r}.")
        vars(self).update(
            foci=None if self.foci is None else whole_number("foci", self.foci, 0),
            top_down=float(self.top_down),
            min_score=None if self.min_score is None else float(self.min_score),
            size=_checked_size(self.size),
        )

    @property
    def count(self) -> int:
        """`foci`, or a huge number for no limit."""
        return sys.maxsize if self.foci is None else self.foci

    @property
    def least(self) -> float:
        """`min_score`, or minus infinity for no limit."""
        return -math.inf if self.min_score is None else self.min_score


def _checked_size(size: Any) -> Size:
    if size is None:
        return None
    if not (
        isinstance(size, tuple | list | np.ndarray)
        and len(size) == 2
        and all(map(_is_number, size))
        and 0 < size[0] <= size[1] < math.inf
        and size[1] > 1  # shares of the image would otherwise give specks
    ):
        raise InputError(
            f"size must be (least, most) in pixels, with 0 < least <= most and 1 < most, not {size!r}."
        )
    return float(size[0]), float(size[1])


def _is_number(value: Any) -> bool:
    return isinstance(value, (float, Real)) and not math.isnan(value)
