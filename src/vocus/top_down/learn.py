"""From examples to a target, by any method."""

import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple, Protocol

from vocus.core.checks import whole_number
from vocus.core.examples import Example, as_examples
from vocus.core.metrics import hit_number
from vocus.core.progress import Progress, silent
from vocus.errors import InputError
from vocus.kernels.arrays import Array
from vocus.top_down.appearance.learning.lessons import AppearanceLessons
from vocus.top_down.method import Method
from vocus.top_down.model import Target
from vocus.top_down.paper.weights import PaperLessons
from vocus.top_down.selection import FOCI, Step, choose_examples


class Lessons(Protocol):
    """A method's view of the examples, from which it can learn any subset."""

    def learn(self, chosen: Sequence[int]) -> tuple[Method, float | None]:
        """What these examples teach, and a suggested `min_score`. Some may have no box."""

    def peaks(self, method: Any, index: int, foci: int) -> Array:
        """The (n, 2) peaks that a method from `learn` finds in an example, best first."""


class Options(NamedTuple):
    """The arguments of `learn` that concern a method."""

    select: bool
    seed: int
    rotate: bool
    mirror: bool
    progress: Progress


class Recipe(NamedTuple):
    """How a method studies examples, and whether it chooses among them by default."""

    study: Callable[[Sequence[Example], Options], Lessons]
    selects: bool


def _study_paper(examples: Sequence[Example], options: Options) -> Lessons:
    if options.rotate:
        raise InputError('method="paper" cannot rotate a target. Show it examples at several angles instead.')
    return PaperLessons(examples, keep=options.select, progress=options.progress)


def _study_appearance(examples: Sequence[Example], options: Options) -> Lessons:
    return AppearanceLessons(examples, **options._asdict())


METHODS = {
    "appearance": Recipe(_study_appearance, selects=False),
    "paper": Recipe(_study_paper, selects=True),
}


def learn(
    examples: Example | Iterable[Example],
    *,
    method: str = "appearance",
    label: str | None = None,
    select: bool | None = None,
    start: int | str | None = None,
    seed: int = 0,
    rotate: bool = False,
    mirror: bool = True,
    progress: Progress = silent,
) -> Target:
    """Learn an object from images with boxes around it.

    `method="appearance"` learns templates of the object's shape and colors, and fits boxes;
    `method="paper"` learns one weight per feature map. Images without boxes teach background.
    `label` defaults to the examples' own.
    `select` turns the choice of training images on or off; `None` leaves that to the method. The
    choice begins at `start`, an example's index or name, or else at one drawn with `seed`.
    `rotate` is for objects that turn in the image plane, and `mirror=False` for those whose mirror
    image is something else.
    """
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    given, seed = as_examples(examples), whole_number("seed", seed, 0)
    names = _boxed_names(given)
    if select is None:
        select = METHODS[method].selects or start is not None
    if start is not None and not select:
        raise InputError("start names the first image of the choice, which is turned off. Leave one out.")
    first = random.Random(seed).choice(list(names)) if start is None else _index_of(start, names)
    select = select and len(names) > 1
    lessons = METHODS[method].study(given, Options(select, seed, bool(rotate), bool(mirror), progress))
    backgrounds = [index for index in range(len(given)) if index not in names]

    def hit(learned: Method, index: int) -> int:
        return hit_number(lessons.peaks(learned, index, FOCI), given[index].boxes, given[index].ignore)

    steps: tuple[Step, ...] = ()
    if select:
        steps = choose_examples(
            names, first, lambda some: lessons.learn([*some, *backgrounds])[0], hit, progress
        )
    chosen = [step.index for step in steps if step.kept] or list(names)
    learned, min_score = lessons.learn([*chosen, *backgrounds])
    if label is None:
        label = next((given[index].label for index in names if given[index].label), "target")
    return Target(learned, str(label), min_score, steps)


def _boxed_names(examples: Sequence[Example]) -> dict[int, str]:
    """The names of the examples that show the object, by index."""
    names = {i: example.name or f"example {i}" for i, example in enumerate(examples) if len(example.boxes)}
    if not names:
        raise InputError("no example has a box. Give at least one image with a box around the object.")
    for index, name in names.items():
        if abs(examples[index].boxes).max() <= 1:
            raise InputError(
                f"{name}: its boxes lie within the first pixel, so they seem to be shares of the image. "
                "Multiply them by its width and height."
            )
    return names


def _index_of(start: int | str, names: dict[int, str]) -> int:
    matches = [index for index, name in names.items() if start in (index, name)]
    matches = matches or [index for index, name in names.items() if PurePath(name).name == start]
    if len(matches) != 1:
        some = ", ".join(list(names.values())[:3])
        raise InputError(
            f"start={start!r} matches {len(matches)} examples with a box. "
            f"Give the index or name of one, such as {some}."
        )
    return matches[0]
