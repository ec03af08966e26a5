"""Learn the fine template by linear discriminant analysis, and the box corrections by ridge regression."""

import numpy as np
from numpy.random import Generator

from vocus.kernels.arrays import Floats
from vocus.top_down.appearance.learning import samples
from vocus.top_down.appearance.learning.linear import by_mode, deviations, regression, scaled, whitened
from vocus.top_down.appearance.learning.loading import LoadedExample
from vocus.top_down.appearance.learning.statistics import Statistics
from vocus.top_down.appearance.learning.threshold import left_out_score
from vocus.top_down.appearance.learning.training_set import TrainingSet
from vocus.top_down.appearance.poses import MIRROR, correction, poses_of
from vocus.top_down.appearance.proposals import Proposer

_OBJECTS, _MISPLACED, _RANDOM_NEGATIVES, _HARD_NEGATIVES = 1000, 800, 300, 2400  # samples in all
_RIVALS = 400

# The largest shifts, log size, log aspect and angle: as labelling and viewpoint vary them, and as
# far as a correction should reach.
_VIEW_ERROR = (0.07, 0.07, 0.1, 0.15, 0.12)
_REACH = (0.15, 0.15, 0.25, 0.25, 0.12)
_TURNING_REACH = (0.15, 0.15, 0.25, 0.0, 0.45)

_SHRINKAGE, _CORRECTION_SHRINKAGE = 1.5, 0.5
_VARIATION = 0.1  # the weight of the objects' own covariance
_RIVALRY = 0.3  # the weight of the other classes' objects, which should score as background does


def learn_score(training: TrainingSet, statistics: Statistics, proposer: Proposer) -> tuple[Floats, float]:
    """The (modes, 1, features + 1) template, and what objects in photos that were left out score."""
    by_photo = _objects(training, statistics, "learning the details", np.ones(5, np.float32))
    objects = np.concatenate(by_photo)
    others = np.concatenate(_others(training, statistics, proposer))
    others = others if len(others) else np.zeros_like(objects)
    zero, mean = others.mean(0), objects.mean(0)
    direction = mean - zero
    if not training.mirror:  # whatever tells the object from its mirror image counts twice
        mirrored = np.concatenate(_objects(training, statistics, "learning its mirror image", MIRROR))
        direction += mean - mirrored.mean(0)
    spreads = [deviations(others), deviations(objects, _VARIATION)]
    if training.rivals:
        rivals = _rivals(training, statistics)
        spreads.append((rivals - zero) * np.float32((_RIVALRY / len(rivals)) ** 0.5))
    photos = np.array([some.mean(0) for some in by_photo]) - zero
    solved = whitened(np.concatenate(spreads), np.vstack([direction, photos]), _SHRINKAGE)
    weights = scaled(solved[:1], zero, mean)
    return by_mode(weights, zero, len(statistics.colors)), left_out_score(photos @ solved[1:].T)


def learn_corrections(training: TrainingSet, statistics: Statistics) -> Floats:
    """The (modes, corrections, features + 1) regressors."""
    reach, copies = _TURNING_REACH if training.rotate else _REACH, training.copies(_MISPLACED, 32)

    def look(index: int, photo: LoadedExample, random: Generator) -> tuple[Floats, Floats]:
        off = samples.jittered(statistics.poses[index], copies, reach, random)
        needed = correction(off, statistics.poses[index].repeat(copies, 0))
        return samples.fine_features(photo.pyramids, off, statistics.colors), needed

    seen = training.visit("learning to fit boxes", statistics.poses, look)
    features, needed = (np.concatenate(part) for part in zip(*seen, strict=True))
    needed[:, 3 if training.rotate else 4] = 0  # a pose changes its aspect or its angle, not both
    return by_mode(
        regression(features, needed, _CORRECTION_SHRINKAGE), features.mean(0), len(statistics.colors)
    )


def _objects(training: TrainingSet, statistics: Statistics, what: str, flip: Floats) -> list[Floats]:
    def look(index: int, photo: LoadedExample, random: Generator) -> Floats:
        poses = samples.jittered(
            statistics.poses[index] * flip, training.copies(_OBJECTS, 16), _VIEW_ERROR, random
        )
        return samples.fine_features(photo.pyramids, poses, statistics.colors)

    return training.visit(what, statistics.poses, look)


def _rivals(training: TrainingSet, statistics: Statistics) -> Floats:
    """The features of the other classes' objects, as a search for this class could frame them."""
    indices = [index for index in training.backgrounds if index in training.rivals] or [*training.rivals][:1]

    def look(index: int, photo: LoadedExample, random: Generator) -> Floats:
        poses = poses_of(training.rivals[index], training.rotate)
        poses = poses[random.integers(len(poses), size=min(training.share(_RIVALS, 64), 16 * len(poses)))]
        poses = samples.jittered(
            poses, 1, (*_VIEW_ERROR[:4], np.pi if training.rotate else _VIEW_ERROR[4]), random
        )
        return samples.fine_features(photo.pyramids, poses, statistics.colors)

    return np.concatenate(training.visit("learning the other classes", indices, look))


def _others(training: TrainingSet, statistics: Statistics, proposer: Proposer) -> list[Floats]:
    def look(index: int, photo: LoadedExample, random: Generator) -> Floats:
        expected = statistics.expected(photo)
        wrong = samples.hard_negatives(photo, proposer, expected, training.share(_HARD_NEGATIVES, 160))
        cells = samples.random_cells(
            photo, statistics.window, expected, training.share(_RANDOM_NEGATIVES, 150), random
        )
        poses = np.concatenate([wrong.poses, statistics.window.poses(*cells.T)])
        return samples.fine_features(photo.pyramids, poses, statistics.colors)

    return training.visit("learning what else is alike", training.backgrounds, look)
