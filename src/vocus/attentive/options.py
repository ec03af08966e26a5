"""The options of `detect`, with their defaults and checks, for everything that runs classifiers."""

import math
from dataclasses import dataclass

from vocus.errors import InputError, number, whole_number
from vocus.top_down.options import SearchOptions

FOCI = 5
FOCI_WITH_BUDGET = 30
SMALLEST_TILE = 16


@dataclass(frozen=True, kw_only=True)
class DetectOptions(SearchOptions):
    """The keyword arguments of `detect`, which explains them. `detect(..., **vars(options))` works."""

    foci: int | None = None  # None leaves the number to the other options
    budget: float | None = None
    tile: int | None = None
    tiles: int | None = None
    recheck: bool = False
    exhaustive: bool = False

    def __post_init__(self) -> None:
        for name, least in (("foci", 1), ("tile", SMALLEST_TILE), ("tiles", 1)):
            if getattr(self, name) is not None:
                vars(self)[name] = whole_number(name, getattr(self, name), least)
        if self.budget is not None:
            number("budget", self.budget, 0, math.inf)
        for name in ("tiles", "recheck"):
            if getattr(self, name) and self.tile is None:
                raise InputError(f"{name} needs tile, the side of a tile in pixels.")
            if getattr(self, name) and self.exhaustive:
                raise InputError(f"an exhaustive run examines every tile once. Leave out {name}.")
        vars(self).update(vars(self.for_search()) | {"foci": self.foci})

    @property
    def scans_areas(self) -> bool:
        """Whether classifiers get rectangles to examine in full, not foci."""
        return self.exhaustive or self.tile is not None

    def for_search(self, usual_foci: int | None = None) -> SearchOptions:
        """The options of the search. `usual_foci` counts if neither `foci` nor `min_score` is set."""
        usual = usual_foci or (FOCI if self.budget is None else FOCI_WITH_BUDGET)
        foci = usual if self.foci is None and self.min_score is None else self.foci
        return SearchOptions(foci=foci, top_down=self.top_down, min_score=self.min_score, size=self.size)
