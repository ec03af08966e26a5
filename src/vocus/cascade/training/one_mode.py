"""Trains one cascade on one plane of the examples: checks the options, reads the images, runs the trainer."""

import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from vocus.cascade.model import Cascade
from vocus.cascade.stages import Stages
from vocus.cascade.training import settings as options
from vocus.cascade.training.photos import LEAST_SIZE, large_enough, read_photos, scene_of
from vocus.cascade.training.positives import Positives, contrast_floor, copies_per_box
from vocus.cascade.training.settings import TrainingSettings
from vocus.cascade.training.trainer import StageReport, Trainer
from vocus.core.examples import Example, as_examples
from vocus.core.progress import Progress, silent
from vocus.core.scene import MODES
from vocus.errors import InputError


def train_one_mode(
    examples: Iterable[Example],
    *,
    window: tuple[int, int] | None = None,
    backgrounds: Iterable[Any] = (),
    mode: str | None = None,
    edges: bool | float = False,
    positives: int | None = None,
    negatives: int | None = None,
    label: str | None = None,
    resume: Cascade | Iterable[Cascade] = (),
    on_stage: Callable[[StageReport], object] | None = None,
    on_note: Callable[[str], object] | None = None,
    progress: Progress = silent,
    **chosen: Any,
) -> Cascade:
    """Train a cascade on one mode of the examples. `train_cascade` explains the arguments."""
    settings = TrainingSettings(**chosen)
    note = on_note or (lambda _: None)
    unfinished = list(resume) if isinstance(resume, Iterable) else [resume]
    if not all(isinstance(cascade, Cascade) for cascade in unfinished):
        raise InputError("resume must be a Cascade. Read the file with vocus.Cascade.load.")
    inputs = _inputs(examples, backgrounds)
    boxes = np.vstack([example.boxes for example in inputs])
    window = options.choose_window(window, boxes)
    usable = _check_sizes(int(large_enough(boxes, window).sum()), window)
    counts = options.choose_counts(positives, negatives, usable, window, settings.memory)
    blank = Cascade(
        window,
        Stages(),
        label=_shared_label(inputs) if label is None else label,
        edge_threshold=options.edge_threshold(edges),
        mode=_choose_mode(mode, inputs[0]),
    )
    room = settings.memory * 2**20 - options.sample_bytes(sum(counts), window)
    photos, copies = read_photos(inputs, blank, copies_per_box(counts[0], usable), settings, room, progress)
    if left_out := len(boxes) - _check_sizes(len(copies), window):
        note(f"Left out {left_out} of {len(boxes)} boxes: under {LEAST_SIZE:.0%} of the window's size.")
    objects = Positives(copies)
    blank = replace(blank, min_contrast=contrast_floor(objects.patches))
    trainer = Trainer(blank, objects, photos, counts, settings, progress)
    for report in trainer.run(unfinished, note):
        if on_stage:
            on_stage(report)
    if trainer.ending:
        note(trainer.ending)
        if settings.stages is not None and on_note is None:
            warnings.warn(trainer.ending, stacklevel=2)
    return trainer.cascade


def _inputs(examples: Iterable[Example], backgrounds: Iterable[Any]) -> list[Example]:
    """Examples and then backgrounds, each with a name for errors."""
    given = as_examples(examples)
    if not any(len(example.boxes) for example in given):
        raise InputError("no example has a box, so there is no object to learn. Check the label.")
    listed = isinstance(backgrounds, Iterable) and not isinstance(backgrounds, np.ndarray)
    images = list(backgrounds) if listed else []
    if not listed or any(isinstance(image, str | os.PathLike) for image in images):
        raise InputError(
            "backgrounds must be a list of images, Examples or functions that load an image. "
            "Read a folder or a list of files with vocus.read_backgrounds."
        )
    extra = [image if isinstance(image, Example) else Example(image) for image in images]
    return [
        Example(item.source, item.regions, ignore=item.ignore, name=f"{kind} {number}", label=item.label)
        if not item.name
        else item
        for kind, items in (("example", given), ("background", extra))
        for number, item in enumerate(items, 1)
    ]


def _shared_label(examples: list[Example]) -> str:
    """A cascade does not tell classes apart. With several it has no label, and `detect` takes the foci's."""
    labels = {label for example in examples for label in example.regions.label.tolist()} - {""}
    return str(labels.pop()) if len(labels) == 1 else ""


def _check_sizes(usable: int, window: tuple[int, int]) -> int:
    if not usable:
        raise InputError(
            f"every box is far smaller than the {window[0]}×{window[1]} window, the least size that a "
            "cascade finds. Choose a smaller window or enlarge the images. Boxes are in pixels."
        )
    return usable


def _choose_mode(mode: str | None, example: Example) -> str | None:
    """None stands for whatever an image shows, as in OpenCV's own cascades."""
    if mode is None:
        first = next(iter(scene_of(example).planes))
        return None if first == "color" else first
    if mode not in MODES:
        raise InputError(f"mode must be one of {', '.join(MODES)}, not {mode!r}.")
    return mode
