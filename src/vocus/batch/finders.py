"""What a batch does with each scene: a search or a detection, with its options."""

from collections.abc import Sequence
from dataclasses import fields
from inspect import signature
from typing import Any, Literal, Protocol

from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.kernels.arrays import Floats
from vocus.top_down.model import Target
from vocus.top_down.search import Size, Targets, checked_options, explain, reduction, search

MinScore = float | Literal["auto"] | None


class Finder(Protocol):
    """A picklable way to find regions."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The labels that its regions may have, as far as they are known."""

    def find(self, scene: Scene, name: str) -> Regions:
        """The regions of one scene. `name` is for errors."""

    def maps(self, scene: Scene) -> dict[str, Floats]:
        """The maps that guide it, by name."""

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what factor an image of this shape may be decoded smaller."""


def resolved_min_score(min_score: MinScore, target: Target | None) -> float | None:
    """Turn "auto" into the target's learned suggestion."""
    if min_score != "auto":
        return min_score
    if target is None or target.min_score is None:
        lacking = "there is no target" if target is None else f"the target {target.label!r} has none"
        raise InputError(f"a minimum score of 'auto' is a target's suggestion, but {lacking}. Give a number.")
    return target.min_score


class Searching:
    """`vocus.search` with its options."""

    def __init__(
        self, target: Targets, *, foci: int | None, top_down: float, min_score: MinScore, size: Size
    ) -> None:
        self._targets = checked_options(
            target, foci, top_down, 0 if min_score == "auto" else min_score, size
        )[0]
        self._least = [resolved_min_score(min_score, one) for one in self._targets]
        self._foci, self._top_down, self._size = foci, top_down, size
        self.labels = tuple("" if one is None else one.label for one in self._targets)

    def find(self, scene: Scene, name: str) -> Regions:
        parts = [
            search(scene, one, foci=self._foci, top_down=self._top_down, min_score=least, size=self._size)
            for one, least in zip(self._targets, self._least, strict=True)
        ]
        return parts[0] if len(parts) == 1 else Regions.concatenate(parts)

    def maps(self, scene: Scene) -> dict[str, Floats]:
        return _guiding_maps(scene, self._targets, self._top_down, self._size)

    def reduction(self, shape: tuple[int, int]) -> int:
        return reduction(
            shape, [one for one in self._targets if one], top_down=self._top_down, size=self._size
        )


class Detecting:
    """`vocus.detect` with its options."""

    def __init__(self, classifier: Any, target: Target | None, *, min_score: MinScore = None, **options: Any):
        from vocus.attentive.detect import as_pairs, detect  # a search need not load the classifiers
        from vocus.attentive.places import Plan

        self.pairs = as_pairs(classifier, target)
        self._targets = list({id(one): one for _, one in self.pairs}.values())
        if min_score == "auto" and len(self._targets) > 1:
            raise InputError("a minimum score of 'auto' needs one target for all classifiers. Give a number.")
        self.options = {**options, "min_score": resolved_min_score(min_score, self._targets[0])}
        defaults = {field.name: signature(detect).parameters[field.name].default for field in fields(Plan)}
        self._plan = Plan(**(defaults | self.options))  # checks the options before any file is read
        self.labels = tuple(label for pair in self.pairs for label in _labels_of(*pair))

    def find(self, scene: Scene, name: str) -> Regions:
        from vocus.attentive.detect import detect

        return detect(scene, self.pairs, name=name, **self.options)

    def maps(self, scene: Scene) -> dict[str, Floats]:
        return _guiding_maps(scene, self._targets, self._plan.top_down, self._plan.size)

    def reduction(self, shape: tuple[int, int]) -> int:
        return 1


def _labels_of(classifier: Any, target: Target | None) -> list[str]:
    from vocus.attentive.protocol import labels_of

    return [label or (target.label if target else "") for label in labels_of(classifier) or [""]]


def _guiding_maps(
    scene: Scene, targets: Sequence[Target | None], top_down: float, size: Size
) -> dict[str, Floats]:
    maps = {}
    for place, target in enumerate(targets, 1):
        stages = explain(scene, target, foci=0, top_down=top_down, size=size)
        for name in ("saliency", "bottom_up", "excitation", "inhibition") if target else ("saliency",):
            if getattr(stages, name) is not None:
                maps[f"{name}_{place}" if len(targets) > 1 else name] = getattr(stages, name)
    return maps | dict(scene.maps)
