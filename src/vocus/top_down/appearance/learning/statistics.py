"""The first pass over the training set, which measures the objects' colors, sizes, shape and poses."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.top_down.appearance.colors import BINS, typicality
from vocus.top_down.appearance.learning import samples
from vocus.top_down.appearance.learning.alignment import ANGLES, best_turns, stretch_of
from vocus.top_down.appearance.learning.loading import LoadedExample
from vocus.top_down.appearance.learning.training_set import TrainingSet
from vocus.top_down.appearance.poses import poses_of, sizes_of, with_mirror_images
from vocus.top_down.appearance.proposals import MOST_ASPECT, Window
from vocus.top_down.appearance.sizes import Expectation, Sizes

_CLUTTER_SIZES = (24.0, 160.0)  # pixels


class Statistics(NamedTuple):
    """What is known before any template exists. `poses` are by example, mirror images last."""

    colors: Floats  # (modes, bins)
    sizes: Sizes
    aspect: float
    stretch: tuple[float, float] | None
    poses: dict[int, Floats]

    @property
    def window(self) -> Window:
        """The proposer's window."""
        return Window.around(self.aspect)

    def expected(self, photo: LoadedExample) -> Expectation:
        """The sizes that a search of this photo would cover. Generated clutter looks alike at all sizes."""
        return self.sizes.expected(photo.pyramids, self.aspect, _CLUTTER_SIZES if photo.generated else None)


class _Measures(NamedTuple):
    boxes: Boxes
    shares: Floats
    meters: Array
    object_colors: Array
    image_colors: Array


def gather_statistics(training: TrainingSet) -> Statistics:
    """Measure the examples, and align those that rotate."""

    def measure(index: int, photo: LoadedExample, random: Generator) -> _Measures:
        pyramids, boxes = photo.pyramids, photo.boxes[training.objects.get(index, [])]
        poses = poses_of(boxes, training.rotate)
        shares = sizes_of(poses) / math.sqrt(pyramids.shape[0] * pyramids.shape[1])
        colors = (
            samples.object_colors(pyramids, poses, random)
            if len(poses)
            else np.zeros((len(pyramids.octaves), BINS))
        )
        return _Measures(boxes, shares, pyramids.meters(poses), colors, samples.image_colors(pyramids))

    indices = sorted({*training.objects, *training.backgrounds})
    all_boxes, shares, meters, on, off = zip(
        *training.visit("reading examples", indices, measure), strict=True
    )
    colors = np.array([typicality(*mode) for mode in zip(np.sum(on, 0), np.sum(off, 0), strict=True)])
    every, heights = poses_of(np.concatenate(all_boxes), training.rotate), np.concatenate(meters)
    metric = usual_range(heights[heights > 0]) if (heights > 0).any() else None
    sizes = Sizes(usual_range(sizes_of(every)), usual_range(np.concatenate(shares)), metric)
    aspect = min(max(math.exp(np.median(np.log(every[:, 2] / every[:, 3]))), 1 / MOST_ASPECT), MOST_ASPECT)

    boxes = {index: some for index, some in zip(indices, all_boxes, strict=True) if len(some)}
    poses = {index: poses_of(some, training.rotate) for index, some in boxes.items()}
    if training.mirror:
        poses = {index: with_mirror_images(some) for index, some in poses.items()}
    stretch = None
    if training.rotate:
        _align(training, poses, colors)
        angles = np.concatenate([poses[index][: len(some), 4] for index, some in boxes.items()])
        stretch = stretch_of(np.concatenate(all_boxes), angles)
    return Statistics(colors, sizes, aspect, stretch, poses)


def _align(training: TrainingSet, poses: dict[int, Floats], colors: Floats) -> None:
    """Turn each pose, in place, so that all show the object alike."""

    def at_every_angle(index: int, photo: LoadedExample, random: Generator) -> Floats:
        turned = poses[index].repeat(len(ANGLES), 0)
        turned[:, 4] = np.resize(ANGLES, len(turned))
        return samples.fine_features(photo.pyramids, turned, colors)

    features = np.concatenate(training.visit("aligning examples", poses, at_every_angle))
    angles = iter(ANGLES[best_turns(features.reshape(-1, len(ANGLES), features.shape[1]))])
    for some in poses.values():
        some[:, 4] = [next(angles) for _ in some]


def usual_range(values: Floats) -> tuple[float, float]:
    """The least and most, without the rare extremes of many values."""
    ordered, rare = np.sort(values).clip(1e-6), len(values) // 40
    return float(f"{ordered[rare]:.4g}"), float(f"{ordered[-1 - rare]:.4g}")
