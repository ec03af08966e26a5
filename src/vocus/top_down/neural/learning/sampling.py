"""The examples of one run as the neural method visits them, and how samples are shared out among them."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from vocus.core.boxes import sides, sizes
from vocus.core.cache import MemoryCache
from vocus.core.examples import Example
from vocus.kernels.arrays import Array, Boxes
from vocus.top_down.appearance.learning.loading import LoadedExample, LoadedExamples
from vocus.top_down.appearance.learning.statistics import usual_range
from vocus.top_down.appearance.learning.training_set import TrainingSet
from vocus.top_down.appearance.poses import poses_of
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import Expectation, Sizes
from vocus.top_down.neural.dense import LevelTile
from vocus.top_down.neural.keeping import kept_bytes
from vocus.top_down.neural.trunk import Network
from vocus.top_down.training import LearnOptions

Result = TypeVar("Result")

_DETAIL = 0.12  # the network sees an object at about five times the size that a template does
_DRAFT_EFFORT, _MOST_EFFORT = 0.3, 3.0
_KEPT_BYTES = 100 << 20  # of the network's maps
_TILT, _TURNING_TILT = 0.1, 0.3  # radians
_THIN = 3.0  # the aspect from which a tilt changes a box too much, and is made smaller


class Photo(NamedTuple):
    """An example, or generated clutter. Places in `unknown` are neither object nor background."""

    number: int
    pyramids: Pyramids
    boxes: Boxes
    classes: Array
    unknown: Boxes
    rejected: Boxes


class Sampler:
    """The `chosen` examples, and the sizes and usual width over height of their objects.

    `boxed` lists those that show objects, and `backgrounds` those that show what else there is. Every
    budget of samples grows by `effort` with the number of photos and classes, but only so far.
    """

    def __init__(
        self, examples: Sequence[Example], chosen: Sequence[int], options: LearnOptions, network: Network
    ) -> None:
        self._examples, self._options, self.network = examples, options, network
        self._training = TrainingSet(LoadedExamples(examples, _DETAIL, for_network=True), chosen, options)
        self._features: MemoryCache[tuple[int, LevelTile], Array] = MemoryCache(
            max(_KEPT_BYTES, kept_bytes()), lambda x: x.nbytes
        )
        self.mode, self.classes, self.mirror = (
            self._training.photos.modes[0],
            len(options.labels),
            options.mirror,
        )
        self.boxed = [index for index in chosen if len(examples[index].boxes)]
        self.backgrounds = sorted({*self._training.backgrounds, *self._training.objects}, reverse=True)
        lessons = max(len(self.boxed) / 5, (1 + self.classes) / 2)
        self.effort = _DRAFT_EFFORT if options.draft else min(lessons ** (2 / 3), _MOST_EFFORT)

        def measure(photo: Photo, random: Generator) -> tuple[Array, ...]:
            shares = sizes(photo.boxes) / math.sqrt(math.prod(photo.pyramids.shape))
            return photo.boxes, photo.classes, shares, photo.pyramids.meters(poses_of(photo.boxes, False))

        seen = self.visit("reading examples", self.boxed, measure)
        self.boxes, classes, self.shares, meters = map(np.concatenate, zip(*seen, strict=True))
        metric = usual_range(meters[meters > 0]) if (meters > 0).any() else None
        self.sizes = Sizes(usual_range(sizes(self.boxes)), usual_range(self.shares), metric)
        aspects = np.log(np.divide(*sides(self.boxes).T)).clip(-6, 6)
        self.aspect = 1.0 if options.rotate else round(math.exp(np.median(aspects)), 4)
        # Each class gets an equal share, and a crowded photo less than its number of objects.
        counts = np.array([len(boxes) for boxes, *_ in seen])
        weights = counts.repeat(counts) ** -0.5
        weights /= np.bincount(classes, weights)[classes]
        self._weights = dict(
            zip(self.boxed, np.split(weights / weights.sum(), counts.cumsum()[:-1]), strict=True)
        )

    def visit(
        self, what: str, indices: Iterable[int], look: Callable[[Photo, Generator], Result]
    ) -> list[Result]:
        """Call `look` on each of these examples, in parallel, and report it as `what`."""

        def visit(index: int, loaded: LoadedExample, random: Generator) -> Result:
            example = Example(None) if loaded.generated else self._examples[index]
            classes = np.array(
                [self._options.labels.index(one) for one in example.regions.label.tolist()], int
            )
            return look(
                Photo(index, loaded.pyramids, loaded.boxes, classes, example.ignore, example.rejected), random
            )

        return self._training.visit(what, indices, visit)

    def draw_objects(self, photo: Photo, budget: int, random: Generator) -> Array:
        """The rows of its boxes that give the photo's part of `budget` samples. Rows may repeat."""
        ends = np.cumsum(self._weights.get(photo.number, [0]) * np.array(budget * self.effort))
        return np.searchsorted(ends, np.arange(random.random(), ends[-1]))

    def share(self, budget: int) -> int:
        """Each background's part of `budget` samples."""
        return math.ceil(budget * self.effort / len(self.backgrounds))

    def random_mirrors(self, count: int, random: Generator) -> Array:
        """Factors for x: −1 for a mirror image."""
        return np.asarray(random.choice([1, -1] if self.mirror else [1], count))

    def random_angles(self, count: int, random: Generator) -> Array:
        """Clockwise radians. A turning object stays near quarter turns, at which its box is still known."""
        if self._options.rotate:
            return random.integers(4, size=count) * (np.pi / 2) + random.normal(0, _TURNING_TILT, count)
        return random.normal(0, _TILT * _THIN / max(self.aspect, 1 / self.aspect, _THIN), count)

    def expected(self, photo: Photo) -> Expectation:
        """The sizes that a search of this photo would cover."""
        return self.sizes.expected(photo.pyramids, self.aspect, None)

    def forget(self) -> None:
        """Free the memory of the examples' pixels and maps."""
        self._features.keep_only(lambda _: False)
        self._training.photos.forget()

    def features(self, photo: Photo, window: LevelTile) -> Array:
        """A window's cell features, which several passes need."""
        octaves = photo.pyramids.octaves[0]
        return self._features.fetch((photo.number, window), lambda: window.features(self.network, octaves))
