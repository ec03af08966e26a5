"""From examples to a target, by any method."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from msgspec.structs import replace

from vocus.core.bands import BandChoice, shared_bands
from vocus.core.examples import Example, as_examples
from vocus.core.files import PathLike
from vocus.core.metrics import hit_number
from vocus.core.progress import Progress, silent
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError, whole_number
from vocus.top_down.appearance.learning.learner import AppearanceLearner
from vocus.top_down.classes import learn_per_class
from vocus.top_down.cutouts import with_backgrounds
from vocus.top_down.method import Method
from vocus.top_down.model import Target
from vocus.top_down.neural.learning.learner import NeuralLearner
from vocus.top_down.paper.learner import PaperLearner
from vocus.top_down.partial import learn_partly_boxed
from vocus.top_down.selection import FOCI, Step, choose_examples
from vocus.top_down.training import Learned, Learner, LearnOptions


class Recipe(NamedTuple):
    """How a method learns, and what it can do."""

    learner: Callable[[Sequence[Example], LearnOptions], Learner]
    selects: bool = False  # it chooses among the examples by default
    several_classes: bool = False  # it learns them together; others learn one class at a time
    takes_model: bool = False
    needs_context: bool = False  # it must see the object on some background, which a mere crop lacks


METHODS = {
    "neural": Recipe(NeuralLearner, several_classes=True, takes_model=True, needs_context=True),
    "appearance": Recipe(AppearanceLearner),
    "paper": Recipe(PaperLearner, selects=True),
}
DEFAULT_METHOD = "neural"
SCAN_METHOD = "appearance"  # the default for scans, whose pictures are unlike those that the network knows


def learn(
    examples: Example | Iterable[Example],
    *,
    method: str | None = None,
    label: str | None = None,
    select: bool | None = None,
    start: int | str | None = None,
    seed: int = 0,
    rotate: bool = False,
    mirror: bool = True,
    partial: bool = False,
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Target:
    """Learn an object from images with boxes around it.

    `method="neural"`, the default for photos, learns on a small pretrained network, which the first call
    downloads. `"appearance"`, the fastest and the default for scans, learns templates of the object's
    shape and colors. `"paper"` learns one weight per feature map. Images without boxes teach background.
    Boxes with different labels give a target with a class for each. `label` makes them one class of
    that name.
    `select` turns the choice of training images on or off; `None` leaves that to the method. The
    choice begins at `start`, an example's index or name, or else at one drawn with `seed`.
    `rotate` is for objects that turn in the image plane, and `mirror=False` for those whose mirror
    image is something else. `partial` says that only some of the objects have a box. `model` is a
    folder with the pretrained network's weights, for a method that has one.
    """
    if not (method is None or (isinstance(method, str) and method in METHODS)):
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}.")
    given, seed = as_examples(examples, keep_partial=True), whole_number("seed", seed, 0)
    choices: set[BandChoice | None] = set()
    given = [_noting_bands(example, choices) for example in given]
    names = _boxed_names(given)
    method = method or _default_for(given[next(iter(names))])
    recipe = METHODS[method]
    if model is not None and not recipe.takes_model:
        raise InputError(f'method="{method}" has no pretrained network. Leave out the model.')
    if select is None:
        select = recipe.selects or start is not None
    if start is not None and not select:
        raise InputError("start names the first image of the choice, which is turned off. Leave one out.")
    first = None if start is None else _index_of(start, names)
    labels = _labels_of(given) if label is None else (str(label),)
    if len(labels) == 1:
        given = [example.replace(label=labels[0]) for example in given]
    options = LearnOptions(labels, select, seed, bool(rotate), bool(mirror), model, progress)
    steps: list[Step] = []

    def learn_one(some: Sequence[Example], own: LearnOptions) -> Learned:
        learned, tried = _choose_and_learn(recipe, some, own, first)
        steps.extend(tried if own.labels == labels else (replace(x, label=own.labels[0]) for x in tried))
        return learned

    def learn_all(some: Sequence[Example], draft: bool) -> Learned:
        steps.clear()
        own = options._replace(draft=draft)
        together = len(labels) == 1 or recipe.several_classes
        return learn_one(some, own) if together else learn_per_class(some, own, learn_one)

    given = [
        example.replace(partial=True) if partial and len(example.boxes) else example for example in given
    ]
    learned = learn_partly_boxed(with_backgrounds(given, crops=recipe.needs_context), labels, learn_all)
    figures = learned.min_score, tuple(steps), learned.quality, learned.advice
    return Target(learned.method, labels, *figures, *shared_bands(choices))


def _noting_bands(example: Example, choices: set[BandChoice | None]) -> Example:
    """The same example, which adds its raster's bands to `choices`. No image is loaded only for that."""

    def load() -> Any:
        choices.add(getattr(image := example.image, "band_choice", None))
        return image

    return example.replace(image=load if callable(example.source) else load())


def _default_for(example: Example) -> str:
    image = example.image
    modes = as_scene(image).planes if isinstance(image, Scene | Mapping) or hasattr(image, "to_scene") else ()
    return SCAN_METHOD if set(modes) - {"color"} else DEFAULT_METHOD


def _choose_and_learn(
    recipe: Recipe, examples: Sequence[Example], options: LearnOptions, first: int | None
) -> tuple[Learned, tuple[Step, ...]]:
    names = _boxed_names(examples)
    options = options._replace(select=options.select and len(names) > 1)
    learner = recipe.learner(examples, options)
    backgrounds = [index for index in range(len(examples)) if index not in names]

    def hit(method: Method, index: int) -> int:
        return hit_number(learner.peaks(method, index, FOCI), examples[index].boxes, examples[index].ignore)

    steps: tuple[Step, ...] = ()
    if options.select:
        if first is None or first not in names:
            first = random.Random(options.seed).choice(list(names))
        steps = choose_examples(
            names, first, lambda some: learner.learn([*some, *backgrounds]).method, hit, options.progress
        )
    chosen = [step.index for step in steps if step.kept] or list(names)
    return learner.learn([*chosen, *backgrounds]), steps


def _labels_of(examples: Sequence[Example]) -> tuple[str, ...]:
    """The boxes' labels, in the order in which they first occur."""
    found = dict.fromkeys(label for example in examples for label in example.regions.label.tolist())
    labels = tuple(filter(None, found))
    if len(labels) > 1 and "" in found:
        raise InputError(
            f"some boxes have no label, and the others have several ({', '.join(labels)}). "
            "Label every box, or give label=NAME to learn them all as one class."
        )
    return labels or ("target",)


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
