"""Where classifiers are to look: foci, tiles or everywhere."""

from dataclasses import dataclass, replace
from numbers import Integral

from vocus.attention.scene import Scene
from vocus.attentive.tiles import all_tiles, choose_tiles
from vocus.errors import InputError
from vocus.regions import Regions
from vocus.target.model import Target
from vocus.target.search import search

FOCI = 5
FOCI_WITH_BUDGET = 30
SMALLEST_TILE = 16
_TILED_SHARE = 0.25
_FOCI_PER_TILE = 4
_SALIENT_SIZES = (1 / 16, 1 / 2)  # of a tile's side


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

    def __post_init__(self) -> None:
        for name, least in (("foci", 1), ("tile", SMALLEST_TILE), ("tiles", 1)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
        if self.budget is not None and not self.budget >= 0:
            raise InputError(f"budget must be 0 or more seconds, not {self.budget}.")
        if self.tiles is not None and self.tile is None:
            raise InputError("tiles needs tile, the side of a tile in pixels.")
        if self.tiles is not None and self.exhaustive:
            raise InputError("an exhaustive run examines every tile. Leave out tiles, or exhaustive.")

    @property
    def scans_areas(self) -> bool:
        """Whether the places are rectangles to examine in full, not foci."""
        return self.exhaustive or self.tile is not None

    def places(self, scene: Scene, target: Target | None) -> Regions:
        """The foci or rectangles, in the order to examine them."""
        if self.exhaustive:
            return Regions(all_tiles(scene.shape, self.tile)) if self.tile else _whole_image(scene)
        if self.tile:
            return self._tiles(scene, target, self.tile)
        return self._search(scene, target, FOCI if self.budget is None else FOCI_WITH_BUDGET)

    def _tiles(self, scene: Scene, target: Target | None, side: int) -> Regions:
        height, width = scene.shape
        count = self.tiles or max(1, int(_TILED_SHARE * height * width / side**2))
        count = min(count, len(all_tiles(scene.shape, side)))
        plan = self
        if target is None and self.size is None:  # or saliency would favor what no tile can hold
            plan = replace(self, size=(_SALIENT_SIZES[0] * side, _SALIENT_SIZES[1] * side))
        return choose_tiles(plan._search(scene, target, _FOCI_PER_TILE * count), scene.shape, side, count)

    def _search(self, scene: Scene, target: Target | None, usual: int) -> Regions:
        count = usual if self.foci is None and self.min_score is None else self.foci
        return search(
            scene, target, foci=count, top_down=self.top_down, min_score=self.min_score, size=self.size
        )


@dataclass
class Search:
    """The places for one target in one scene, found when they are first needed."""

    plan: Plan
    scene: Scene
    target: Target | None
    _places: Regions | None = None

    def run(self) -> Regions:
        """The places."""
        if self._places is None:
            self._places = self.plan.places(self.scene, self.target)
        return self._places

    def so_far(self) -> Regions:
        """The places, or the whole image if there was no time to find them."""
        return _whole_image(self.scene) if self._places is None else self._places


def _whole_image(scene: Scene) -> Regions:
    return Regions([0, 0, *scene.shape[::-1]])
