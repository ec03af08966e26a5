"""The trainer's options: checked before any work, and derived from the boxes where not given."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vocus.cascade.settings import pair
from vocus.cascade.training.samples import bytes_per_sample
from vocus.core.boxes import sides
from vocus.errors import InputError, number, whole_number
from vocus.kernels.arrays import Boxes

DEFAULT_EDGE_THRESHOLD = 100.0  # a sharp step of 25 gray levels
HELD_BACK = 0.25  # samples that judge a stage, for each one that it learns from
MOST_STAGES = 100
RARE = 3e-7  # share of background windows: a photo has about a million, and a detection needs four
_FALSE_ALARMS = (0.001, 0.9)
_SIDES = (4, 128)  # of a window; within these, every feature's sum is exact in float32
_DERIVED_SIDES = (12, 24)  # of a square with the derived window's area


@dataclass(frozen=True)
class TrainingSettings:
    """How each stage is learned. `train_cascade` explains the fields."""

    stages: int | None = None
    depth: int = 2
    hit_rate: float = 0.995
    false_alarm: float = 0.25
    max_trees: int = 150
    features: int = 1000
    tilted: bool = True
    jitter: float = 1.0
    mirror: bool = True
    memory: float = 1024
    seed: int = 0

    def __post_init__(self) -> None:
        if self.stages is not None:
            whole_number("stages", self.stages, 1, MOST_STAGES)
        whole_number("depth", self.depth, 1, 6)
        whole_number("max_trees", self.max_trees, 1, 2000)
        whole_number("features", self.features, 1, 1_000_000)
        whole_number("seed", self.seed, 0)
        number("hit_rate", self.hit_rate, 0.6, 1.0)
        number("false_alarm", self.false_alarm, *_FALSE_ALARMS)
        number("jitter", self.jitter, 0.0, 5.0)
        number("memory", self.memory, 1.0, 1e7)


def usual_stages(false_alarm: float) -> int:
    """How many stages make false detections rare, if each just meets its goal."""
    enough = np.log(RARE) / np.log(number("false_alarm", false_alarm, *_FALSE_ALARMS))
    return min(int(np.ceil(enough)), MOST_STAGES)


def edge_threshold(edges: bool | float) -> float | None:
    """The Sobel threshold that the `edges` option stands for."""
    if edges is None or isinstance(edges, bool | np.bool_):
        return DEFAULT_EDGE_THRESHOLD if edges else None
    return number("edges", edges, 2, 1400)


def choose_window(window: Any, boxes: Boxes) -> tuple[int, int]:
    """The given (width, height), or the boxes' usual shape at a size that nine in ten reach."""
    if window is None:
        sizes = sides(boxes)
        side = np.quantile(np.sqrt(sizes.prod(1)), 0.1).clip(*_DERIVED_SIDES)
        stretch = np.sqrt(np.median(sizes[:, 0] / sizes[:, 1]))
        window = np.round([side * stretch, side / stretch]).clip(*_SIDES).astype(int).tolist()
    width, height = (whole_number("a side of the window", side, *_SIDES) for side in pair("window", window))
    return width, height


def choose_counts(
    positives: int | None, negatives: int | None, boxes: int, window: tuple[int, int], memory: float
) -> tuple[int, int]:
    """Samples of each class that a stage learns from, within half of `memory` megabytes."""
    room = int(memory * 2**20 / 2 / sample_bytes(1, window))
    if positives is None:
        positives = max(min(max(5000, boxes), room * 5 // 8), 20)
    if negatives is None:
        negatives = max(min(3000, room * 3 // 8), 20)
    whole_number("positives", positives, 20, 1_000_000)
    whole_number("negatives", negatives, 20, 1_000_000)
    if positives + negatives > room:
        needed = 2 * sample_bytes(positives + negatives, window) / 2**20
        raise InputError(
            f"{positives:,} positives and {negatives:,} negatives of {window[0]}×{window[1]} pixels "
            f"need a memory budget of {np.ceil(needed):,.0f} MB, not {memory:g}. "
            "Raise it, or use fewer samples or a smaller window."
        )
    return positives, negatives


def sample_bytes(count: int, window: tuple[int, int]) -> int:
    """The memory for learning from `count` samples: their tables, held-back ones and spare patches."""
    return int(count * (1 + HELD_BACK) * (bytes_per_sample(window) + 8 * window[0] * window[1]))
