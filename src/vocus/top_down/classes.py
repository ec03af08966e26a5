"""Several classes from a method that learns one: one model for each class, learned against the rest.

Each model is taught with the other classes' objects as negatives. Its scores are then scaled so that all
share one threshold, and non-maximum suppression across the classes leaves each object its best label.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean, median
from typing import Annotated

import msgspec
import numpy as np

from vocus.bottom_up.settings import Settings
from vocus.core.boxes import contains
from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.core.scene import Scene, as_scene
from vocus.core.suppression import suppress
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes, Pixels
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.appearance.sizes import Sizes
from vocus.top_down.method import Method
from vocus.top_down.options import SearchOptions
from vocus.top_down.paper.weights import Weights
from vocus.top_down.training import Learned, LearnOptions

_MOST_SEARCHED = 9  # examples of a class, for its typical score
_SAME_OBJECT = (0.5, 0.85)  # IoU and cover; looser than within a class, since a ball may lie before a goal


class PerClass(Method, frozen=True, tag="per-class"):
    """One of `members` for each class, and the factor in `scales` that its scores get."""

    FEATURES = "of-members"

    members: Annotated[tuple[Appearance | Weights, ...], msgspec.Meta(min_length=2)]
    scales: tuple[Annotated[float, msgspec.Meta(ge=1e-9, le=1e9)], ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.scales) != len(self.members):
            raise InputError(f"there are {len(self.scales)} scales for {len(self.members)} classes")

    @property
    def name(self) -> str:
        """The members' method."""
        return self.members[0].name

    @property
    def classes(self) -> int:
        """One for each member."""
        return len(self.members)

    @property
    def fits_boxes(self) -> bool:
        """As the members do."""
        return self.members[0].fits_boxes

    @property
    def mirrors(self) -> bool:
        """As the members do."""
        return self.members[0].mirrors

    @property
    def rotates(self) -> bool:
        """As the members do."""
        return self.members[0].rotates

    @property
    def settings(self) -> Settings | None:
        """The settings of attention that the members were learned with, if their method has any."""
        return getattr(self.members[0], "settings", None)

    def taught_sizes(self) -> list[tuple[Sizes, float]]:
        """Those of each member."""
        return [one for member in self.members for one in member.taught_sizes()]

    def box_features(self, scene: Scene, boxes: Boxes) -> Array:
        """Those of all members, side by side."""
        return np.hstack([member.box_features(scene, boxes) for member in self.members])

    def find(self, scene: Scene, options: SearchOptions, labels: Sequence[str]) -> Regions:
        """Each object once, with the class that scores it highest."""
        parts, foci = [], options.foci and 4 * options.foci + 16  # some will go to other classes
        for member, scale, label in zip(self.members, self.scales, labels, strict=True):
            own = replace(options, foci=foci, min_score=options.least / scale * (1 - 1e-9))
            parts.append(member.find(scene, own, [label]))
            parts[-1].score[:] *= scale
        found = Regions.concatenate(parts)
        classes = np.arange(len(parts)).repeat([len(part) for part in parts])
        return found[suppress(found.xyxy, found.score, *_SAME_OBJECT, classes)]

    def reduction(self, shape: tuple[int, int]) -> int:
        """What all members allow."""
        return min(member.reduction(shape) for member in self.members)

    def size_range(self, shape: tuple[int, int]) -> tuple[float, float] | None:
        """The sizes of all members together."""
        ranges = [sizes for member in self.members if (sizes := member.size_range(shape))]
        return (min(one[0] for one in ranges), max(one[1] for one in ranges)) if ranges else None

    def describe(self) -> list[tuple[str, str]]:
        """The members' rows, with the classes side by side."""
        tables = [dict(member.describe()) for member in self.members]
        columns = [[table.get(name, "") for name in tables[0]] for table in tables]
        padded = [[text.ljust(max(map(len, column))) for text in column] for column in columns]
        return [(name, "  ".join(texts)) for name, *texts in zip(tables[0], *padded, strict=True)]

    def pictures(self) -> dict[str, Pixels]:
        """The members' pictures, with the number of their class."""
        return {
            f"{caption} of class {number}": picture
            for number, member in enumerate(self.members, 1)
            for caption, picture in member.pictures().items()
        }


def learn_per_class(
    examples: Sequence[Example],
    options: LearnOptions,
    learn_one: Callable[[Sequence[Example], LearnOptions], Learned],
) -> Learned:
    """Call `learn_one` for each label, on the same images with only that class boxed."""
    results, levels = [], []
    for label in options.labels:
        own, own_options = one_class(examples, options, label)
        results.append(learn_one(own, own_options))
        levels.append(results[-1].min_score or _typical_score(results[-1].method, own))
    common = round(fmean(levels), 2)
    members = tuple(result.method for result in results)
    scales = tuple(float(f"{common / level:.6g}") for level in levels)
    return Learned(
        PerClass(members, scales, features=PerClass.FEATURES),  # type: ignore[arg-type]
        None if results[0].min_score is None else common,
        advice=tuple(dict.fromkeys(line for result in results for line in result.advice)),
    )


def one_class(
    examples: Sequence[Example], options: LearnOptions, label: str
) -> tuple[list[Example], LearnOptions]:
    """The examples with only this class boxed, and options that have the other classes as its rivals."""
    own = [one.replace(boxes=one.regions[one.regions.label == label]) for one in examples]
    rivals = [one.boxes[one.regions.label != label] for one in examples]
    return own, options._replace(labels=(label,), rivals=rivals)


def _typical_score(method: Method, examples: Sequence[Example]) -> float:
    """What the taught objects score, for a method that suggests no threshold."""
    scores = []
    for example in [one for one in examples if len(one.boxes)][:_MOST_SEARCHED]:
        found = method.find(as_scene(example.image), SearchOptions(foci=100), [""])
        scores += found.score[contains(example.boxes, found.peak).any(1)][:1].tolist()
    return max(median(scores or [1.0]), 0.01)
