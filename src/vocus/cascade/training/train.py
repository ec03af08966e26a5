"""Trains Viola-Jones cascades: one from photos, or one for each mode of scans (section 6.1 of the paper)."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import chain
from typing import Any

import numpy as np

from vocus.cascade.agreement import Agreement
from vocus.cascade.model import Cascade
from vocus.cascade.sizes import sizes_in_meters, usual_range
from vocus.cascade.training.modes import useful_modes
from vocus.cascade.training.one_mode import train_one_mode
from vocus.cascade.training.settings import TrainingSettings, usual_stages
from vocus.core.examples import Example, as_examples
from vocus.core.progress import Progress, silent
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError, whole_number
from vocus.kernels.arrays import Array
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
    false_alarm: float = TrainingSettings.false_alarm,
    seed: int = 0,
    on_note: Callable[[str], object] | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Cascade | Agreement:
    """Train a cascade of Gentle AdaBoost stages over Haar features, from photos or from scans.

    Photos give a `Cascade`. Scans give an `Agreement`, which reports what all of its cascades find
    at the size in meters that the examples have. Both have `detect` and `save`. A mode in which
    the object does not show is left out, with a note.

    Parameters
    ----------
    examples
        Images, Scenes or Scans with boxes. Whatever is not boxed, ignored or masked is background.
    window
        (width, height) in pixels: the shape of every detection, and the least size found.
        By default the boxes' usual shape, with the area of 12×12 to 24×24.
    backgrounds
        More images without the object: arrays, Scenes, Examples, or functions that load one.
        `vocus.read_backgrounds` reads a folder or OpenCV's list.
    mode
        Learn from this mode alone: "color", "range" or "reflectance".
    views
        How many virtual views of each scan are learned from as well. By default up to 4, while
        there are fewer than 300 boxes.
    edges
        Learn on the thresholded Sobel image. True, or the threshold (True is 100).
    stages
        The most stages. By default enough to pass one background window in three million.
        Training ends sooner when the backgrounds run out. For scans, all but the best mode get a third.
    depth
        Levels of each tree. 1 gives stumps.
    hit_rate, false_alarm
        Each stage's goals: the share of objects to keep, and of backgrounds to pass at most.
    positives, negatives
        Samples that each stage learns from. Any count works with any number of boxes.
    max_trees
        The most trees in a stage.
    features, tilted
        How many random features each node tries, and whether those at 45° are among them.
    jitter, mirror
        How far copies of each box are moved, scaled and turned (0 for not at all), and whether half
        of them are mirrored.
    memory
        Megabytes for samples and decoded images. Images that do not fit are read again when needed.
        A small budget also lowers the default sample counts.
    label
        The name of what is detected. By default the examples' label.
    seed
        Fixes the result, whatever the number of threads.
    resume
        The cascade of an unfinished run. Its stages are kept if it had these inputs and options.
    on_stage
        Called with a `StageReport` after each stage. Its `cascade` can be saved and used.
    on_note
        Called with each remark, such as why training ended.
    """
    given = as_examples(examples)
    extra = list(backgrounds) if isinstance(backgrounds, Iterator) else backgrounds
    train: Callable[..., Cascade] = partial(
        train_one_mode, false_alarm=false_alarm, seed=seed, progress=progress, **options
    )
    first = _first_scan(given)
    if first is None:
        if views:
            raise InputError("views (--views) needs scans, or depth images with their camera. Leave it out.")
        return train(given, mode=mode, backgrounds=extra, stages=stages, on_note=on_note)

    count = _usual_views(given, first) if views is None else whole_number("views", views, 0, _MOST_VIEWS)
    groups, sizes = _with_views(given, count, whole_number("seed", seed, 0), progress)
    present = [mode] if mode else list(as_scene(first).planes)
    modes = useful_modes(groups, present, train)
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
            partial(load, index), given.regions, ignore=given.ignore, name=name, label=given.label
        )
        groups.append([example, *virtual_views(example, views, seed + index)])
        if len(example.boxes) and (scene := as_scene(example.image)).pixels_per_meter is not None:
            sizes.append(sizes_in_meters(example.boxes_within(scene.shape), scene.pixels_per_meter))
        progress("placing views", index + 1, len(examples))
    return groups, np.concatenate(sizes)
