"""The choice of training images (Frintrop, Backer and Rome 2005, section 3.2), for any method."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TypeVar

import msgspec

from vocus.core.progress import Progress, silent

Learned = TypeVar("Learned")

FOCI = 10  # a target beyond these counts as missed


class Step(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How the training set is searched once `image` has joined the images of the earlier steps."""

    image: str
    index: int  # among the examples given to `learn`
    detection_rate: float  # within ten foci, from 0 to 1
    average_hit_number: float | None  # over the detected targets
    kept: bool  # false for the last try, which brought no gain
    label: str = ""  # of the class, where each of several had a choice of its own


def choose_examples(
    names: Mapping[int, str],
    start: int,
    learn: Callable[[Sequence[int]], Learned],
    hit_number: Callable[[Learned, int], int],
    progress: Progress = silent,
) -> tuple[Step, ...]:
    """Add the worst-searched image to the chosen ones for as long as the training set gains.

    `names` maps the index of each example with a box to its name. `learn` takes such indices, and
    `hit_number` searches one example, giving 0 for a miss. Two images are always kept.
    """

    @cache
    def self_test(index: int) -> int:
        return hit_number(learn([index]), index) or FOCI + 1

    steps: list[Step] = []
    newcomer: int | None = start
    while newcomer is not None:
        chosen = [*(step.index for step in steps), newcomer]
        learned, hits = learn(chosen), {}
        for index in names:
            hits[index] = hit_number(learned, index) or FOCI + 1
            progress(f"choosing image {len(chosen) + 1}", len(hits), len(names))
        found = [hit for hit in hits.values() if hit <= FOCI]
        rate, average = len(found) / len(hits), sum(found) / len(found) if found else None
        kept = len(steps) < 2 or _quality(rate, average) > _quality(
            steps[-1].detection_rate, steps[-1].average_hit_number
        )
        steps.append(Step(names[newcomer], newcomer, rate, average, kept))
        if not kept:
            break
        worst_first = sorted((index for index in names if index not in chosen), key=lambda i: -hits[i])
        newcomer = next((i for i in worst_first if hits[i] > 1 and self_test(i) < hits[i]), None)
        if newcomer is None and len(steps) == 1 and worst_first:
            newcomer = worst_first[0]
    return tuple(steps)


def _quality(rate: float, average: float | None) -> tuple[float, float]:
    return rate, -(average or 0)
