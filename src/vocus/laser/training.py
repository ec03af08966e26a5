"""Cascades from scans: one for each mode, and the object's size in meters (section 6.1)."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from vocus.attentive.agreement import Agreement
from vocus.attentive.sizes import sizes_in_meters, usual_range
from vocus.cascade.model import Cascade
from vocus.cascade.training.settings import usual_stages
from vocus.cascade.training.train import train_cascade as train_one_cascade
from vocus.core.checks import whole_number
from vocus.core.examples import Example, as_examples
from vocus.core.progress import Progress, silent
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array
from vocus.laser.modes import telling_modes
from vocus.laser.scan import Scan
from vocus.laser.views import virtual_views

_WANTED_BOXES = 300  # by default, views multiply the boxes up to this many
_MOST_USUAL_VIEWS = 4
_MOST_VIEWS = 100


def train_cascade(
    examples: Iterable[Example],
    *,
    mode: str | None = None,
    views: int | None = None,
    backgrounds: Iterable[Any] = (),
    stages: int | None = None,
    false_alarm: float = 0.25,
    seed: int = 0,
    on_note: Callable[[str], object] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Cascade | Agreement:
    """Train a Viola-Jones cascade from photos, or one for each mode from scans.

    Photos give a `Cascade`. Scans give an `Agreement`, which reports what all of its cascades find
    at the size in meters that the examples have. Both have `detect` and `save`. A mode in which
    the object does not show is left out, with a note.

    Parameters
    ----------
    examples
        Images, Scenes or Scans with boxes.
    mode
        Learn from this mode alone: "range", "reflectance" or "color".
    views
        How many virtual views of each scan are learned from as well. By default up to 4, while
        there are fewer than 300 boxes.
    stages
        The most stages of each cascade. By default, all but the best mode get a third of the usual.
    backgrounds, false_alarm, seed, on_note, progress, options
        As for `vocus.cascade.training.train.train_cascade`, which also lists `window` and the rest.
    """
    given = as_examples(examples)
    extra = list(backgrounds) if isinstance(backgrounds, Iterator) else backgrounds
    train: Callable[..., Cascade] = partial(
        train_one_cascade, false_alarm=false_alarm, seed=seed, progress=progress, **options
    )
    first = _first_scan(given)
    if first is None:
        if views:
            raise InputError("views (--views) needs scans, or depth images with their camera. Leave it out.")
        return train(given, mode=mode, backgrounds=extra, stages=stages, on_note=on_note)

    count = _usual_views(given, first) if views is None else whole_number("views", views, 0, _MOST_VIEWS)
    groups, sizes = _with_views(given, count, whole_number("seed", seed, 0), progress)
    present = [mode] if mode else list(as_scene(first).planes)
    modes = telling_modes(groups, present, train)
    for name in present:
        if name not in modes:
            note = f"The {name} mode is left out: what it learns from some scans does not fit the others."
            (on_note or warnings.warn)(note)
    train = partial(train, list(chain(*groups)), backgrounds=extra)
    cascades = {modes[0]: train(mode=modes[0], stages=stages, on_note=on_note)}
    for name in modes[1:]:
        # The other modes only veto. Their late stages would fit the examples too closely, and lose objects.
        few = stages or -(-usual_stages(false_alarm) // 3)
        cascades[name] = train(mode=name, stages=few, on_note=on_note or (lambda _: None))
    return Agreement(cascades, meters=usual_range(sizes))


def _first_scan(examples: list[Example]) -> Scan | Scene | None:
    """The first image with a box, if it has several modes or distances."""
    image = next((example.image for example in examples if len(example.boxes)), None)
    if not isinstance(image, Scan | Scene):
        return None
    scene = as_scene(image)
    return image if len(scene.planes) > 1 or scene.pixels_per_meter is not None else None


def _usual_views(examples: list[Example], first: Scan | Scene) -> int:
    if not (isinstance(first, Scan) and first.has_geometry):
        return 0
    return min(_WANTED_BOXES // sum(len(example.boxes) for example in examples), _MOST_USUAL_VIEWS)


def _with_views(
    examples: list[Example], views: int, seed: int, progress: Progress
) -> tuple[list[list[Example]], Array]:
    """Each example followed by its views, and the size of each given box in meters."""

    @lru_cache(maxsize=2)  # a scan is read once for all of its views
    def load(index: int) -> Any:
        return examples[index].image

    groups, sizes = [], [np.empty(0)]
    for index, given in enumerate(examples):
        name = given.name or f"example {index + 1}"
        example = Example(
            partial(load, index), given.boxes, ignore=given.ignore, name=name, label=given.label
        )
        groups.append([example, *virtual_views(example, views, seed + index)])
        if len(example.boxes) and (scene := as_scene(example.image)).pixels_per_meter is not None:
            sizes.append(sizes_in_meters(example.boxes_within(scene.shape), scene.pixels_per_meter))
        progress("placing views", index + 1, len(examples))
    return groups, np.concatenate(sizes)
