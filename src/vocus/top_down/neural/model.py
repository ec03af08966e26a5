"""What the neural method stores, and its search: proposals, a close look at each, then exact copies."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated

import msgspec
import numpy as np

from vocus.core.boxes import around, centers, sides
from vocus.core.regions import Regions
from vocus.core.scene import MODES, Scene
from vocus.core.suppression import suppress
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.appearance.poses import boxes_of, poses_of, sizes_of
from vocus.top_down.appearance.proposals import longer_sides
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import Expectation, Sizes, first_octave
from vocus.top_down.appearance.strips import find_in_parts
from vocus.top_down.method import Method
from vocus.top_down.neural.copies import Fingerprint, copies_in
from vocus.top_down.neural.crops import CropHead
from vocus.top_down.neural.dense import DenseHead, LevelTile
from vocus.top_down.neural.objects import Objects, examine
from vocus.top_down.neural.proposals import FEWEST, Candidates, clearest, from_dense, from_template, in_turns
from vocus.top_down.neural.regression import CHANGES
from vocus.top_down.neural.trunk import Trunk, network_of
from vocus.top_down.options import SearchOptions

MOST_FINGERPRINTS = 12
COPY_SCORE = 2.0  # above what the network gives

_LOOKS = {64: 24, 96: 12}  # by the side of a crop, for an image of the usual size without a crowd
_USUAL_PIXELS, _MOST_CACHED = 1 << 20, 1 << 22
_USUAL_ROOM = 2000  # objects of the least size that fit into an image
_EASY_LOOKS = 16
_WEAK_TEMPLATE, _WEAK_DENSE = 0.4, 0.3  # shares of a source's best score that are not worth a look
_DETAIL = 2  # crops show an object in this much more detail than templates need


class Neural(Method, frozen=True, tag="neural"):
    """A frozen `trunk`, and the heads that were learned on its features.

    `templates` has an appearance template for each class, or none where they would not help, and `dense`
    is missing for objects that are too small for it. An easy target has a `sure` score: once the templates
    find an object that reaches it, the dense head does not run on that image. `promising` is the threshold.
    """

    FEATURES = "mobilenetv4-small-2"

    mode: str
    sizes: Sizes
    mirror: bool
    sure: float | None
    promising: float
    fingerprints: Annotated[tuple[Fingerprint, ...], msgspec.Meta(max_length=MOST_FINGERPRINTS)]
    templates: tuple[Appearance, ...]
    dense: DenseHead | None
    crops: CropHead
    trunk: Trunk

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mode not in MODES or any(one.modes != (self.mode,) for one in self.templates):
            raise InputError(f"the mode must be one of {', '.join(MODES)}, and that of the templates")
        if len(self.templates) != self.classes and (self.templates or self.sure or self.dense is None):
            raise InputError("there must be a template for each class")
        if any(one.label >= self.classes for one in self.fingerprints):
            raise InputError("a fingerprint has no class")

    @property
    def classes(self) -> int:
        """How many classes it tells apart."""
        return self.crops.classes

    @property
    def mirrors(self) -> bool:
        """Whether the object's mirror image counts as the object."""
        return self.mirror

    @property
    def rotates(self) -> bool:
        """Whether the object is found at any angle."""
        return any(template.rotates for template in self.templates)

    def find(self, scene: Scene, options: SearchOptions, labels: Sequence[str]) -> Regions:
        """One region for each object, best first."""

        def find(part: Scene, expected: Expectation) -> tuple[Floats, Floats]:
            pyramids = self._pyramids(part, expected.least)
            objects = self._objects(part, pyramids, expected, options)
            rows = np.column_stack([poses_of(objects.boxes, square=False), objects.classes])
            rows[:, 4] = self._angles(pyramids, objects)
            return rows, objects.scores

        rows, scores = find_in_parts(scene, self.sizes.expected(scene, self.aspect, options.size), find)
        found = Regions(boxes_of(rows), None, scores, np.array(labels)[rows[:, 5].astype(int)])
        return found.replace(angle=rows[:, 4]) if self.rotates else found

    def box_scores(self, scene: Scene, boxes: Boxes) -> Floats:
        """The (n, classes) scores of these boxes' crops."""
        return self.crops.outputs(network_of(self.trunk), self.box_features(scene, boxes))[:, : self.classes]

    def box_features(self, scene: Scene, boxes: Boxes) -> Array:
        """Those of their crops."""
        octaves = self._pyramids(scene, float(sides(boxes).min(initial=math.inf))).octaves[0]
        return self.crops.cropping.features(network_of(self.trunk), octaves, boxes)

    def taught_sizes(self) -> list[tuple[Sizes, float]]:
        """The same for all classes."""
        return [(self.sizes, self.aspect)]

    def size_range(self, shape: tuple[int, int]) -> tuple[float, float]:
        """The least and most longer side that a search of an image of this (height, width) covers."""
        return longer_sides(self.sizes, self.aspect, shape)

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what power of two an image of this shape may shrink before it is searched."""
        return max(self.sizes.reduction(shape) // _DETAIL, 1)

    def describe(self) -> list[tuple[str, str]]:
        """Rows for a target's table."""
        sources = ["templates"] * bool(self.templates) + ["the network"] * (self.dense is not None)
        return [
            *self.sizes.describe(),
            ("rotates", "yes" if self.rotates else "no"),
            ("mirror images count", "yes" if self.mirror else "no"),
            ("proposals from", (", or else " if self.sure else " and ").join(sources)),
        ]

    @property
    def aspect(self) -> float:
        """The objects' usual width over height."""
        return self.crops.cropping.aspect

    def _pyramids(self, scene: Scene, least: float) -> Pyramids:
        if self.mode not in scene.planes:
            raise InputError(
                f"the target was taught on {self.mode}, but the scene has {' and '.join(scene.planes)}. "
                "Search the mode that it was taught on."
            )
        return Pyramids.of(scene, (self.mode,), first_octave(min(least, *scene.shape) / _DETAIL))

    def _objects(
        self, scene: Scene, pyramids: Pyramids, expected: Expectation, options: SearchOptions
    ) -> Objects:
        judge, pixels = partial(self._judge, pyramids, expected, options, {}), math.prod(scene.shape)
        copies, cued = self._copies(scene, options), []
        for template in self.templates:
            own = expected
            if self.classes > 1:  # each class is searched only at its own sizes
                own = expected.within(template.sizes.expected(scene, template.aspect, options.size))
            cued.append(from_template(template, pyramids, own, options.count))
        if self.sure:
            objects = examine(clearest(cued), judge, _EASY_LOOKS, self.promising, options.count)
            if len(copies.boxes) or (objects.scores >= self.sure).any():
                return _with_copies(objects, copies)
        features = partial(self._features, scene, pyramids)
        dense = (
            None if self.dense is None else from_dense(self.dense, pyramids, expected, features, _WEAK_DENSE)
        )
        # A large image gets more looks if it has room for more objects, and a tracker's small window fewer.
        room = max(pixels / expected.least**2, FEWEST)
        looks = _LOOKS[self.crops.cropping.side] * max(min(pixels / _USUAL_PIXELS, room / _USUAL_ROOM), 1)
        proposals = in_turns(
            [one.above(_WEAK_TEMPLATE) for one in cued], dense, easy=bool(self.sure) or dense is None
        )
        return _with_copies(
            examine(proposals, judge, int(min(looks, room)), self.promising, options.count), copies
        )

    def _features(self, scene: Scene, pyramids: Pyramids, window: LevelTile) -> Array:
        """A window's features. The scene keeps them for its other targets, unless it is very large."""
        network = network_of(self.trunk)
        compute = partial(window.features, network, pyramids.octaves[0])
        if math.prod(scene.shape) > _MOST_CACHED:
            return compute()
        return scene.cached((network, self.mode, window), compute)

    def _judge(
        self,
        pyramids: Pyramids,
        expected: Expectation,
        options: SearchOptions,
        known: dict[bytes, Floats],
        proposals: Candidates,
    ) -> Objects:
        """`known` has the outputs of the boxes that this search has looked at."""
        proposals = proposals._replace(boxes=_limited(proposals.boxes, options))
        network, keys = network_of(self.trunk), [box.tobytes() for box in proposals.boxes]
        if new := [index for index, key in enumerate(keys) if key not in known]:
            features = self.crops.cropping.features(network, pyramids.octaves[0], proposals.boxes[new])
            known.update(
                zip([keys[index] for index in new], self.crops.outputs(network, features), strict=True)
            )
        outputs = np.array([known[key] for key in keys], np.float32).reshape(-1, self.classes + CHANGES)
        boxes, scores, classes = Objects.judged(proposals, outputs, pyramids.shape)
        boxes = _limited(boxes, options)
        poses = poses_of(boxes, square=False)
        scores += expected.bonus(sizes_of(poses)) + expected.metric_bonus(pyramids, poses)
        return Objects(boxes, scores, classes).part(pyramids.allows(poses))

    def _copies(self, scene: Scene, options: SearchOptions) -> Objects:
        least, most = options.size or (0, math.inf)
        fitting = tuple(one for one in self.fingerprints if least <= max(one.shape[:2]) <= most)
        found = copies_in(scene.planes[self.mode], fitting)
        boxes = np.concatenate([np.empty((0, 4)), *found.values()])
        classes = np.array([one.label for one, own in found.items() for _ in own], int)
        return Objects(boxes, np.full(len(classes), COPY_SCORE), classes)

    def _angles(self, pyramids: Pyramids, objects: Objects) -> Array:
        angles = np.zeros(len(objects.boxes))
        for number, template in enumerate(self.templates if self.rotates else ()):
            if (own := objects.classes == number).any():
                rescorer = template.stages(template.modes)[1]
                angles[own] = template.degrees(rescorer.angles(pyramids, objects.boxes[own]))
        return angles


def _limited(boxes: Boxes, options: SearchOptions) -> Boxes:
    """The boxes, scaled until their longer side has the size that was asked for."""
    if options.size is None:
        return boxes
    longer = sides(boxes).max(1, keepdims=True)
    return around(centers(boxes), sides(boxes) * longer.clip(*options.size) / longer)


def _with_copies(objects: Objects, copies: Objects) -> Objects:
    if not len(copies.boxes):
        return objects
    both = Objects.joined([copies, objects])
    return both.part(suppress(both.boxes, both.scores))
