"""`Tracker`, which follows a target's objects, or one object from one box, through one source's frames."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from vocus.bottom_up.settings import Settings
from vocus.core.examples import Example
from vocus.core.regions import Regions, as_boxes
from vocus.core.scene import Scene
from vocus.errors import InputError, number, whole_number
from vocus.finding.finder import Finder, MinScore
from vocus.top_down.model import Target
from vocus.top_down.search import Targets, as_targets
from vocus.tracking.clock import Clock
from vocus.tracking.many_objects import ManyObjects
from vocus.tracking.space import Space

if TYPE_CHECKING:
    from vocus.tracking.one_object import OneObject

PATIENCE = 3.0  # seconds


class Tracker:
    """Follows every object of a target, newcomers too, and gives each an id. Use one for each source.

    The arguments are those of `Finder`, or a `Finder` itself. An object must reach `min_score`, by default
    the target's own threshold, to start a track, and half of that to keep it. With a `classifier`, its
    detections are followed. An object that stays unseen for `patience` seconds, and ten frames, gets a new
    id. Every place is searched for newcomers once in `sweep` frames: by default in each frame, and in
    every fifth from a million pixels on.

    >>> tracker = vocus.Tracker(target)
    >>> for image in frames:
    ...     tracks = tracker.update(image)  # tracks.id, tracks.xyxy
    """

    def __init__(
        self,
        target: Targets | Finder = None,
        classifier: Any = None,
        *,
        patience: float = PATIENCE,
        sweep: int | None = None,
        **options: Any,
    ) -> None:
        finder = tracking_finder(target, classifier, **options)
        sweep = None if sweep is None else whole_number("sweep", sweep, 1)
        self._begin(finder, ManyObjects(finder, number("patience", patience, 0, math.inf), sweep))

    @classmethod
    def from_box(
        cls, image: Any, box: ArrayLike | Regions, *, label: str = "target", mask: ArrayLike | None = None
    ) -> Tracker:
        """Follow the one object in this x1 y1 x2 y2 box, as id 1, and learn its look along the way.

        Go on with `update`, on this image or the next one. It needs no pretrained network.
        """
        from vocus.tracking.one_object import OneObject  # loads what learning needs

        boxes = as_boxes(box, "box")
        if len(boxes) != 1:
            raise InputError(f"from_box follows one box, not {len(boxes)}. Make a tracker for each.")
        if abs(boxes).max() <= 1:
            raise InputError(
                "the box seems to be in shares of the image. Multiply it by the width and height."
            )
        tracker, finder = cls.__new__(cls), Finder(mask=mask)
        scene = finder.scene(image)
        tracker._begin(finder, OneObject(scene, boxes[0], str(label)))
        tracker._space.remap(_camera_of(image))
        return tracker

    def update(self, image: Any, time: float | None = None) -> Regions:
        """The objects that the next image, `Scene` or `Scan` shows, by `id`. Hidden ones are left out.

        `time` is the frame's, in seconds. Without it frames are taken to be evenly spaced, 30 a second.
        A scan's tracks have a `position` in meters, and with times a `velocity`.
        """
        return self.update_in(self._finder.scene(image), image, time)

    def update_in(self, scene: Scene, image: Any, time: float | None) -> Regions:
        """`update` for an image whose scene has its mask and settings already."""
        self._clock.tick(time)
        camera = _camera_of(image)
        tracks = self._objects.update(scene, self._clock, self._space.remap(camera))
        return tracks if camera is None else self._space.located(image, tracks, time)

    def to_target(self, method: str = "appearance", **options: Any) -> Target:
        """Learn a target from the `examples`. The `options` are those of `learn`."""
        from vocus.top_down.learn import learn

        return learn(self.examples, method=method, **options)

    @property
    def examples(self) -> list[Example]:
        """For a tracker `from_box`: its first frame, and a few later ones that show the object well."""
        if isinstance(self._objects, ManyObjects):
            raise InputError("only a tracker made by from_box learns. This one has its target already.")
        return list(self._objects.keyframes.examples)

    def _begin(self, finder: Finder, objects: ManyObjects | OneObject) -> None:
        self._finder, self._objects, self._clock, self._space = finder, objects, Clock(), Space()


def tracking_finder(
    target: Targets | Finder,
    classifier: Any = None,
    *,
    min_score: MinScore = None,
    settings: Settings | None = None,
    **options: Any,
) -> Finder:
    """The finder for a tracker's arguments, with the targets' own thresholds if all have one."""
    if isinstance(target, Finder):
        if options or any(one is not None for one in (classifier, min_score, settings)):
            raise InputError("a Finder holds its own classifier and options. Give them when you make it.")
        return target
    if min_score is None and classifier is None:
        has_thresholds = all(one is not None and one.min_score is not None for one in as_targets(target))
        min_score = "auto" if has_thresholds else None
    return Finder(target, classifier, min_score=min_score, settings=settings, **options)


def _camera_of(image: Any) -> Any:
    return image.to_scene().camera if getattr(image, "has_geometry", False) else None
