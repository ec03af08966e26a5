"""What a top-down method supplies: scored regions for a scene, and a score map when one is asked for.

Thresholds, masks, blending with bottom-up saliency and files are shared by all methods.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import msgspec

from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.core.stored import UnknownFeaturesError
from vocus.kernels.arrays import Array, Boxes, Floats, Pixels
from vocus.top_down.appearance.sizes import Sizes
from vocus.top_down.options import SearchOptions
from vocus.top_down.score_map import PaintedMap, ScoreMap


class Method(msgspec.Struct, frozen=True, kw_only=True, tag_field="name", forbid_unknown_fields=True):
    """What was learned about a target. A subclass has a `tag`, and its fields are what a file stores.

    Learned numbers mean something only with the image features that they were learned on. A subclass
    names those that it computes in `FEATURES`, and changes that name whenever they change. Files with
    other `features` are then refused, where they would otherwise give wrong results.
    """

    FEATURES: ClassVar[str]

    features: str

    def __post_init__(self) -> None:
        if self.features != self.FEATURES:
            raise UnknownFeaturesError(
                f"the target was learned on the features {self.features!r}, and this vocus computes "
                f"{self.FEATURES!r}. Use the version of vocus that made it, or learn it again."
            )

    @property
    def name(self) -> str:
        """The `method` that was given to `learn`."""
        return str(self.__struct_config__.tag)

    @property
    def classes(self) -> int:
        """How many classes it tells apart."""
        return 1

    @property
    def fits_boxes(self) -> bool:
        """Whether a region's box is the whole object, and so may limit a classifier's scales."""
        return True

    @property
    def mirrors(self) -> bool:
        """Whether the object's mirror image counts as the object."""
        return True

    @property
    def rotates(self) -> bool:
        """Whether the object is found at any angle."""
        return False

    def find(self, scene: Scene, options: SearchOptions, labels: Sequence[str]) -> Regions:
        """One region for each object, best first, under the name that `labels` has for its class.

        It must heed `options.size`. The caller clips the boxes, and drops regions that are masked,
        below `min_score` or past `foci`, so a method reads those options only to save work. Regions
        that it has at hand beyond them make its score map fuller.
        """
        raise NotImplementedError

    def score_map(self, scene: Scene, options: SearchOptions, labels: Sequence[str]) -> ScoreMap:
        """Top-down saliency, for blending and explanations. By default, a hill on each region."""
        return PaintedMap(scene, self.find(scene, replace(options, min_score=-math.inf), labels), labels)

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what power of two an image of this (height, width) may shrink before it is searched."""
        return 1

    def size_range(self, shape: tuple[int, int]) -> tuple[float, float] | None:
        """The least and most longer side that a search of an image of this (height, width) covers.

        With that as `size`, a tracker searches parts of the image. None: it must be searched whole.
        """
        return None

    def taught_sizes(self) -> list[tuple[Sizes, float]]:
        """The sizes and the width over height of its objects, for each part that knows them."""
        return []

    def box_scores(self, scene: Scene, boxes: Boxes) -> Floats | None:
        """The (n, classes) scores of given boxes, or None if it can score only what it finds itself."""
        return None

    def box_features(self, scene: Scene, boxes: Boxes) -> Array:
        """(n, d): the features by which it scores these boxes. The teaching page compares places by them."""
        raise NotImplementedError

    def describe(self) -> list[tuple[str, str]]:
        """Rows for a target's table."""
        return []

    def pictures(self) -> dict[str, Pixels]:
        """What it looks for, as pictures by their captions, if it can be drawn. Notebooks show them."""
        return {}
