"""The training set of one run: which examples and boxes it uses, and parallel passes over them."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from vocus.core.progress import silent
from vocus.kernels.threads import parallel_map, thread_count
from vocus.top_down.appearance.learning.loading import CLUTTER, LoadedExample, LoadedExamples
from vocus.top_down.training import LearnOptions

Result = TypeVar("Result")

_MOST_OBJECTS = 500
_MOST_TURNING_OBJECTS = 200  # each is held at 24 angles
_MOST_BACKGROUNDS = 250
_MOST_THREADS = 4
_FEWEST_SAMPLES = 10  # of one background


def photo_threads() -> int:
    """The threads for a pass over the examples. They are few, since each may hold a decoded photo."""
    return min(thread_count(), _MOST_THREADS)


class TrainingSet:
    """The `chosen` examples, or a sample of very many. The seed fixes all, whatever the threads.

    `objects` maps an example's index to the rows of its boxes that are used, and `backgrounds`
    lists the examples that are searched for what is not the object. `rivals` maps an index to the
    boxes of other classes, and those that were rejected.
    """

    def __init__(self, photos: LoadedExamples, chosen: Sequence[int], options: LearnOptions) -> None:
        self.photos, self.rotate, self.mirror = photos, options.rotate, options.mirror
        others = options.rivals or [np.empty((0, 4))] * len(photos.examples)
        rivals = {index: np.vstack([others[index], photos.examples[index].rejected]) for index in chosen}
        self.rivals = {index: boxes for index, boxes in rivals.items() if len(boxes)}
        self._seed, self._passes = options.seed, 0
        self._progress = silent if options.select else options.progress  # the choice reports its own steps
        random = np.random.default_rng(self._seed)
        boxes = [(index, row) for index in chosen for row in range(len(photos.examples[index].boxes))]
        self.objects: dict[int, list[int]] = {}
        for place in sorted(
            random.permutation(len(boxes))[: _MOST_TURNING_OBJECTS if self.rotate else _MOST_OBJECTS]
        ):
            self.objects.setdefault(boxes[place][0], []).append(boxes[place][1])
        shuffled = [chosen[place] for place in random.permutation(len(chosen))]
        self.backgrounds = [*sorted(shuffled[:_MOST_BACKGROUNDS]), CLUTTER]

    def visit(
        self, what: str, indices: Iterable[int], look: Callable[[int, LoadedExample, Generator], Result]
    ) -> list[Result]:
        """Call `look` on each of these examples, and report it as `what`."""
        self._passes += 1

        def visit(index: int) -> Result:
            random = np.random.default_rng([self._seed, self._passes, abs(index - CLUTTER)])
            return look(index, self.photos[index], random)

        waiting, threads = list(indices), photo_threads()
        results: list[Result] = []
        for start in range(0, len(waiting), 4 * threads):
            results += parallel_map(visit, waiting[start : start + 4 * threads], threads)
            self._progress(what, len(results), len(waiting))
        return results

    def copies(self, budget: int, most: int) -> int:
        """How many samples each pose gives, of a `budget` for all and at `most` so many an object."""
        poses = sum(map(len, self.objects.values())) * (1 + self.mirror)
        return min(max(budget // poses, 1), most // (1 + self.mirror))

    def share(self, budget: int, most: int) -> int:
        """How many samples each background gives."""
        return min(max(budget // len(self.backgrounds), _FEWEST_SAMPLES), most)
