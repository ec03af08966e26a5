"""Chooses the modes of a scan that show the object, by a short trial cascade on each and held-out scans.

A flat sign is not in the range picture. A cascade would overfit to its examples' noise there, and then veto
every new sign.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain

import numpy as np

from vocus.cascade.model import Cascade
from vocus.cascade.training.jitter import jittered_copies
from vocus.cascade.training.positives import fit_to_window
from vocus.cascade.training.predictor import accepts
from vocus.core.examples import Example
from vocus.core.scene import as_scene
from vocus.errors import InputError
from vocus.imaging.gray import to_gray
from vocus.kernels.arrays import Mask

_MOST_SCANS = 30  # in a trial
_TRIAL = {"stages": 4, "false_alarm": 0.25, "positives": 500, "negatives": 500, "features": 500}
_LEAST_LEAD = 0.1  # of the hit rate over twice the rate beside the objects
_COPIES = 20


def useful_modes(groups: list[list[Example]], modes: list[str], train: Callable[..., Cascade]) -> list[str]:
    """The modes whose short trial cascade, learned from two thirds of the scans, works on the rest.

    The best comes first; if none works, all are kept. Each group is an example and its virtual views.
    """
    boxed = [group for group in groups if len(group[0].boxes)]
    boxed = boxed[:: -(-len(boxed) // _MOST_SCANS)]
    if len(modes) < 2 or len(boxed) < 2:
        return modes
    taught = list(chain(*(group for index, group in enumerate(boxed) if index % 3 != 1)))
    held_back = [group[0] for group in boxed[1::3]]
    leads = {}
    for mode in modes:
        with suppress(InputError):  # nothing to learn; if that holds for all modes, the real run says why
            trial = train(taught, mode=mode, resume=(), on_stage=None, on_note=lambda _: None, **_TRIAL)
            left, objects, right = np.hstack([_verdicts(trial, mode, one) for one in held_back]).mean(1)
            leads[mode] = objects - (left + right)
    best_first = sorted(leads, key=lambda mode: -leads[mode])
    return [mode for mode in best_first if leads[mode] >= _LEAST_LEAD] or modes


def _verdicts(cascade: Cascade, mode: str, example: Example) -> Mask:
    """(3, n): whether jittered copies pass to the left of the boxes, on them, and to their right."""
    scene = as_scene(example.image)
    plane = to_gray(scene.planes.get(mode, scene.image), cascade.edge_threshold)
    boxes = fit_to_window(example.boxes_within(scene.shape), cascade.window)
    step = (boxes[:, 2:3] - boxes[:, :1]) * [1, 0, 1, 0]
    places = np.vstack([boxes - step, boxes, boxes + step])
    patches = jittered_copies(plane, places, cascade.window, _COPIES, np.random.default_rng(0), mirror=False)
    return accepts(cascade, patches.reshape(-1, *patches.shape[2:])).reshape(3, -1)
