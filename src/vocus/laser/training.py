"""Cascades from scans: one for each mode, and the object's size in meters (section 6.1)."""

from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from vocus.arrays import Array
from vocus.attention.scene import as_scene
from vocus.attentive.agreement import Agreement
from vocus.attentive.sizes import sizes_in_meters, usual_range
from vocus.cascade.model import Cascade
from vocus.cascade.settings import whole_number
from vocus.cascade.training.train import train_cascade as train_one_cascade
from vocus.errors import InputError
from vocus.examples import Example
from vocus.laser.scan import Scan
from vocus.laser.views import virtual_views
from vocus.progress import Progress, silent

_WANTED_BOXES = 300  # by default, views multiply the boxes up to this many
_MOST_USUAL_VIEWS = 4
_MOST_VIEWS = 100


def train_cascade(
    examples: Iterable[Example],
    *,
    mode: str | None = None,
    views: int | None = None,
    backgrounds: Iterable[Any] = (),
    seed: int = 0,
    progress: Progress = silent,
    **options: Any,
) -> Cascade | Agreement:
    """Train a Viola-Jones cascade from photos, or one for each mode from scans.

    Photos give a `Cascade`. Scans give an `Agreement`, which reports what all of its cascades find
    at the size in meters that the examples have. Both have `detect` and `save`.

    Parameters
    ----------
    examples
        Images, Scenes or Scans with boxes.
    mode
        Learn from this mode alone: "range", "reflectance" or "color".
    views
        How many virtual views of each scan are learned from as well. By default up to 4, while
        there are fewer than 300 boxes.
    backgrounds, seed, progress, options
        As for `vocus.cascade.training.train.train_cascade`, which lists `window`, `stages` and the rest.
    """
    given = [examples] if isinstance(examples, Example) else list(examples)
    train = partial(train_one_cascade, seed=seed, progress=progress, **options)
    first = next((one.image for one in given if isinstance(one, Example) and len(one.boxes)), None)
    is_scan = hasattr(first, "to_scene") or hasattr(first, "planes")
    modes = list(as_scene(first).planes) if is_scan else []
    has_size = is_scan and as_scene(first).pixels_per_meter is not None
    if not (len(modes) > 1 or has_size) or not all(isinstance(one, Example) for one in given):
        if views:
            raise InputError("views (--views) needs scans, or depth images with their camera. Leave it out.")
        return train(given, mode=mode, backgrounds=backgrounds)
    if views is None:
        boxes = sum(len(example.boxes) for example in given)
        views = min(_WANTED_BOXES // boxes, _MOST_USUAL_VIEWS) if isinstance(first, Scan) and has_size else 0
    whole_number("views", views, 0, _MOST_VIEWS)
    whole_number("seed", seed, 0, 2**64)
    enlarged, sizes = _with_views(given, views, seed, progress)
    extra = list(backgrounds) if isinstance(backgrounds, Iterator) else backgrounds
    cascades = {name: train(enlarged, mode=name, backgrounds=extra) for name in ([mode] if mode else modes)}
    return Agreement(cascades, meters=usual_range(sizes))


def _with_views(
    examples: list[Example], views: int, seed: int, progress: Progress
) -> tuple[list[Example], Array]:
    """Each example followed by its views, and the size of each given box in meters."""

    @lru_cache(maxsize=2)  # a scan is read once for all of its views
    def load(index: int) -> Any:
        return examples[index].image

    enlarged, sizes = [], [np.empty(0)]
    for index, given in enumerate(examples):
        example = Example(
            partial(load, index), given.boxes, ignore=given.ignore, name=given.name, label=given.label
        )
        enlarged += [example, *virtual_views(example, views, seed + index)]
        if len(example.boxes) and (scene := as_scene(example.image)).pixels_per_meter is not None:
            sizes.append(sizes_in_meters(example.boxes_within(scene.shape), scene.pixels_per_meter))
        progress("placing views", index + 1, len(examples))
    return enlarged, np.concatenate(sizes)
