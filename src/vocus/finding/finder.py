"""A target or a classifier together with its options: checked once, then applied to image after image."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from vocus.bottom_up.settings import DEFAULTS, Settings
from vocus.core.classifier import labels_of
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.finding.scenes import prepared
from vocus.kernels.arrays import Floats
from vocus.top_down.model import Target
from vocus.top_down.options import SearchOptions
from vocus.top_down.search import Targets, as_targets, explain, reduction, search

if TYPE_CHECKING:
    from vocus.attentive.detect import Pair
    from vocus.attentive.options import DetectOptions

MinScore = float | Literal["auto"] | None


class Finder:
    """What to look for, and how. It is picklable, keeps no state, and threads may share it.

    Without a `classifier`, `find` is `vocus.search` for `target`, and `options` are those of `search`.
    With one it is `vocus.detect`, with the options of `detect`. `min_score="auto"` is each target's own
    threshold, and with any `min_score` the default is all regions that reach it. `mask` is true where
    attention may look, and is scaled to each image. `settings` are those of a `Scene`.

    >>> finder = vocus.Finder(target, min_score="auto")
    >>> regions = finder.find(image)
    """

    def __init__(
        self,
        target: Targets = None,
        classifier: Any = None,
        *,
        min_score: MinScore = None,
        mask: ArrayLike | None = None,
        settings: Settings | None = None,
        **options: Any,
    ) -> None:
        if mask is not None and (np.ndim(mask) != 2 or not np.size(mask)):
            raise InputError(f"mask must have shape (H, W), not {np.shape(mask)}.")
        self.mask = None if mask is None else np.asarray(mask, np.bool_)
        self.settings = settings
        self.detect_options: DetectOptions | None = None  # where its classifiers look, if it has any
        self._pairs: list[Pair] = []
        if classifier is None:
            options = options if min_score is None else {"foci": None, **options}
            self.targets: Sequence[Target | None] = as_targets(target)
            self.searches = [
                SearchOptions(min_score=resolved_min_score(min_score, one), **options) for one in self.targets
            ]
        else:
            self._take_classifiers(classifier, target, min_score, options)
        pairs: Sequence[tuple[Any, Target | None]] = self._pairs or [(None, one) for one in self.targets]
        labels = (labels_of(one) or (sought.labels if sought else ("",)) for one, sought in pairs)
        self.labels = tuple(dict.fromkeys(chain.from_iterable(labels)))  # as far as they are known beforehand
        for note in self._idle_options():
            warnings.warn(note, stacklevel=2)

    @property
    def has_classifier(self) -> bool:
        """Whether it detects, and does not only search."""
        return bool(self._pairs)

    @property
    def forks_safely(self) -> bool:
        """Whether it works in a forked process. PyTorch, which a classifier may use, does not."""
        return all(getattr(one, "forks_safely", False) for one, _ in self._pairs)

    @property
    def columns(self) -> tuple[str, ...]:
        """The optional columns of `Regions` that it fills."""
        rotates = any(one is not None and one.rotates for one in self.targets)
        return ("angle",) if rotates and not self.has_classifier else ()

    def find(self, image: Any, name: str = "the image") -> Regions:
        """The regions of an image, a `Scene` or a `Scan`. `name` is what errors call it."""
        return self.find_in(self.scene(image), name)

    def scene(self, image: Any) -> Scene:
        """The image as a `Scene` with this finder's mask and settings."""
        return prepared(image, self.mask, self.settings)

    def find_in(self, scene: Scene, name: str = "the image") -> Regions:
        """`find` for a scene that has its mask and settings already."""
        if self.detect_options is not None:
            from vocus.attentive.detect import detect

            return detect(scene, self._pairs, name=name, **vars(self.detect_options))
        parts = [
            search(scene, one, **vars(how)) for one, how in zip(self.targets, self.searches, strict=True)
        ]
        return parts[0] if len(parts) == 1 else Regions.concatenate(parts)

    def maps(self, scene: Scene) -> dict[str, Floats]:
        """The saliency and feature maps that guide it, by name."""
        maps = {}
        for place, (target, how) in enumerate(zip(self.targets, self.searches, strict=True), 1):
            stages = explain(scene, target, foci=0, top_down=how.top_down, size=how.size)
            for name in ("saliency", "bottom_up", "excitation", "inhibition") if target else ("saliency",):
                if getattr(stages, name) is not None:
                    maps[f"{name}_{place}" if len(self.targets) > 1 else name] = getattr(stages, name)
        return maps | dict(scene.maps)

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what factor an image of this (height, width) may be decoded smaller."""
        if self.has_classifier or self.settings is not None:
            return 1
        how = self.searches[0]
        return reduction(shape, [one for one in self.targets if one], top_down=how.top_down, size=how.size)

    def _take_classifiers(
        self, classifier: Any, target: Any, min_score: MinScore, options: dict[str, Any]
    ) -> None:
        from vocus.attentive.detect import as_pairs  # a search does not wait for these imports
        from vocus.attentive.options import DetectOptions

        self._pairs = as_pairs(classifier, target)
        self.targets = list({id(one): one for _, one in self._pairs}.values())
        if min_score == "auto" and len(self.targets) > 1:
            raise InputError("a minimum score of 'auto' needs one target for all classifiers. Give a number.")
        how = DetectOptions(min_score=resolved_min_score(min_score, self.targets[0]), **options)
        self.detect_options = how
        self.searches = [SearchOptions(top_down=how.top_down, size=how.size)] * len(self.targets)

    def _idle_options(self) -> Iterator[str]:
        """A warning for each option that was given, but cannot change the results."""
        how, blends = self.detect_options, self.searches[0].top_down != 1
        if how is not None and how.exhaustive:
            given = {
                "foci": how.foci,
                "min_score": how.min_score,
                "size": how.size,
                "settings": self.settings,
            }
            for name in [*(name for name in given if given[name] is not None), *["top_down"] * blends]:
                yield f"the option {name} changes nothing: an exhaustive run uses no attention."
            return
        if blends and not any(self.targets):
            yield "the option top_down changes nothing: it blends a target with what stands out. Give one."
        for target in filter(None, self.targets if self.settings is not None else ()):
            own = getattr(target.method, "settings", None)
            if own is not None and own != self.settings == DEFAULTS:  # any other settings override its own
                cause = "which keeps those that it was learned with. Give them to learn"
            elif own is None and not blends:
                cause = "since they shape only bottom-up saliency. Blend that in with --top-down below 1"
            else:
                continue
            yield f"the settings do not change the search for {target.label!r}, {cause}."


def resolved_min_score(min_score: MinScore, target: Target | None) -> float | None:
    """Turn "auto" into the target's own threshold."""
    if min_score != "auto":
        return min_score
    if target is None or target.min_score is None:
        lacking = "there is no target" if target is None else f"the target {target.label!r} has none"
        raise InputError(
            f"a minimum score of 'auto' is a target's own threshold, but {lacking}. "
            "Give a number with --min-score."
        )
    return target.min_score
