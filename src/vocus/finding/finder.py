"""A target or a classifier together with its options: checked once, then applied to image after image."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from vocus.bottom_up.settings import Settings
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
        self._detection: _Detection | None = None
        if classifier is None:
            options = options if min_score is None else {"foci": None, **options}
            self.targets: Sequence[Target | None] = as_targets(target)
            self.searches = [
                SearchOptions(min_score=resolved_min_score(min_score, one), **options) for one in self.targets
            ]
            labels = [label for one in self.targets for label in _labels_of(one)]
        else:
            detection = self._detection = _Detection(classifier, target, min_score, options)
            self.targets, labels = detection.targets, detection.labels
            self.searches = [detection.search] * len(self.targets)
        self.labels = tuple(dict.fromkeys(labels))  # as far as they are known beforehand
        if settings is not None:
            self._warn_of_idle_settings(settings)

    @property
    def has_classifier(self) -> bool:
        """Whether it detects, and does not only search."""
        return self._detection is not None

    @property
    def detect_options(self) -> DetectOptions | None:
        """Where its classifiers look, if it has any."""
        return None if self._detection is None else self._detection.options

    @property
    def forks_safely(self) -> bool:
        """Whether it works in a forked process. PyTorch, which other classifiers may use, does not."""
        return self._detection is None or self._detection.has_only_cascades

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
        if self._detection is not None:
            return self._detection.find(scene, name)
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

    def _warn_of_idle_settings(self, settings: Settings) -> None:
        if self._detection is not None and self._detection.exhaustive:
            warnings.warn("the settings change nothing: an exhaustive run uses no attention.", stacklevel=3)
            return
        for target in filter(None, self.targets):
            own = getattr(target.method, "settings", None)
            if own is not None and own != settings:
                cause = "which keeps those that it was learned with. Give them to learn"
            elif own is None and self.searches[0].top_down == 1:
                cause = "since they shape only bottom-up saliency. Blend that in with --top-down below 1"
            else:
                continue
            warnings.warn(
                f"the settings do not change the search for {target.label!r}, {cause}.", stacklevel=3
            )


class _Detection:
    """The classifiers' side of a finder. Its imports are local, so that a search does not wait for them."""

    def __init__(self, classifier: Any, target: Any, min_score: MinScore, options: dict[str, Any]) -> None:
        from vocus.attentive.detect import as_pairs
        from vocus.attentive.options import DetectOptions
        from vocus.cascade.agreement import Agreement
        from vocus.cascade.model import Cascade

        self._pairs = as_pairs(classifier, target)
        self.targets = list({id(one): one for _, one in self._pairs}.values())
        if min_score == "auto" and len(self.targets) > 1:
            raise InputError("a minimum score of 'auto' needs one target for all classifiers. Give a number.")
        self.options = DetectOptions(min_score=resolved_min_score(min_score, self.targets[0]), **options)
        self.search = SearchOptions(top_down=self.options.top_down, size=self.options.size)
        groups = [one.classifiers.values() if isinstance(one, Agreement) else [one] for one, _ in self._pairs]
        self.has_only_cascades = all(isinstance(one, Cascade) for group in groups for one in group)
        self.exhaustive = self.options.exhaustive
        self.labels = [label for one, sought in self._pairs for label in labels_of(one) or _labels_of(sought)]

    def find(self, scene: Scene, name: str) -> Regions:
        from vocus.attentive.detect import detect

        return detect(scene, self._pairs, name=name, **vars(self.options))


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


def _labels_of(target: Target | None) -> Sequence[str]:
    return ("",) if target is None else target.labels
