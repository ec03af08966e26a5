"""Where classifiers are to look: foci, tiles or everywhere."""

import math
from dataclasses import dataclass, field, replace

from vocus.attentive.tiles import all_tiles, choose_tiles
from vocus.core.boxes import iou
from vocus.core.checks import number, whole_number
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.top_down.model import Target
from vocus.top_down.search import search

FOCI = 5
FOCI_WITH_BUDGET = 30
SMALLEST_TILE = 16
_TILED_SHARE = 0.25
_FOCI_PER_TILE = 4
_SALIENT_SIZES = (1 / 16, 1 / 2)  # of a tile's side
_RECHECK_SIDE = 0.75  # likewise: smaller, so that it never repeats a first tile
_CONFIRMING_IOU = 0.3


@dataclass(frozen=True)
class Plan:
    """The options of `detect` that decide where to look."""

    foci: int | None
    budget: float | None
    tile: int | None
    tiles: int | None
    exhaustive: bool
    top_down: float
    min_score: float | None
    size: tuple[float, float] | None
    recheck: bool = False

    def __post_init__(self) -> None:
        for name, least in (("foci", 1), ("tile", SMALLEST_TILE), ("tiles", 1)):
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), least)
        if self.budget is not None:
            number("budget", self.budget, 0, math.inf)
        for name in ("tiles", "recheck"):
            if getattr(self, name) and self.tile is None:
                raise InputError(f"{name} needs tile, the side of a tile in pixels.")
            if getattr(self, name) and self.exhaustive:
                raise InputError(f"an exhaustive run examines every tile once. Leave out {name}.")

    @property
    def scans_areas(self) -> bool:
        """Whether the places are rectangles to examine in full, not foci."""
        return self.exhaustive or self.tile is not None


@dataclass
class Search:
    """The places for one target in one scene, found when they are first needed."""

    plan: Plan
    scene: Scene
    target: Target | None
    _foci: Regions = field(default_factory=Regions)
    _places: Regions | None = None

    def run(self) -> Regions:
        """The foci or rectangles, in the order to examine them."""
        if self._places is None:
            self._places = self._find_places()
        return self._places

    def so_far(self) -> Regions:
        """The places, or the whole image if there was no time to find them."""
        return _whole_image(self.scene) if self._places is None else self._places

    def unconfirmed(self, found: Regions) -> "Search":
        """New tiles, no more than before, on the convincing foci at which nothing was `found`."""
        foci, count = self._foci, len(self.so_far())
        least = self.target.min_score if self.target and self.plan.top_down == 1 else None
        foci = foci[:count] if least is None else foci[foci.score >= least]
        foci = foci[~(iou(foci.xyxy, found.xyxy) > _CONFIRMING_IOU).any(1)]
        side = round(_RECHECK_SIDE * (self.plan.tile or 0))
        return replace(self, _places=choose_tiles(foci, self.scene.shape, side, count))

    def _find_places(self) -> Regions:
        plan, shape, side = self.plan, self.scene.shape, self.plan.tile
        if plan.exhaustive:
            return Regions(all_tiles(shape, side)) if side else _whole_image(self.scene)
        if not side:
            return self._search(FOCI if plan.budget is None else FOCI_WITH_BUDGET, plan.size)
        count = plan.tiles or max(1, int(_TILED_SHARE * shape[0] * shape[1] / side**2))
        # Left to itself, saliency favors things that no tile can hold.
        small = None if self.target else (_SALIENT_SIZES[0] * side, _SALIENT_SIZES[1] * side)
        self._foci = self._search(_FOCI_PER_TILE * count, plan.size or small)
        return choose_tiles(self._foci, shape, side, count)

    def _search(self, usual: int, size: tuple[float, float] | None) -> Regions:
        plan = self.plan
        count = usual if plan.foci is None and plan.min_score is None else plan.foci
        return search(
            self.scene, self.target, foci=count, top_down=plan.top_down, min_score=plan.min_score, size=size
        )


def _whole_image(scene: Scene) -> Regions:
    return Regions([0, 0, *scene.shape[::-1]])
