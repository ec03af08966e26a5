"""Learn the coarse template by linear discriminant analysis, with one round of hard negative mining."""

import numpy as np
from numpy.random import Generator

from vocus.kernels.arrays import Floats
from vocus.top_down.appearance.learning import samples
from vocus.top_down.appearance.learning.linear import by_mode, covariance, scaled, whitened_by
from vocus.top_down.appearance.learning.loading import LoadedExample
from vocus.top_down.appearance.learning.statistics import Statistics
from vocus.top_down.appearance.learning.training_set import TrainingSet
from vocus.top_down.appearance.model import proposer_from
from vocus.top_down.appearance.poses import sizes_of
from vocus.top_down.appearance.proposals import TURNS

_OBJECTS, _RANDOM_NEGATIVES, _HARD_NEGATIVES = 1000, 4000, 2400  # samples in all
_GRID_ERROR = (0.08, 0.08, 0.17, 0.0)  # the shifts and log size by which a window can miss an object
_SHRINKAGE = 0.5
_VARIATION = 0.3  # the weight of the objects' own covariance


def learn_coarse(training: TrainingSet, statistics: Statistics) -> Floats:
    """The (modes, turns, features + 1) templates."""
    objects = _objects(training, statistics)
    means = objects.mean(1)
    variation = covariance((objects - means[:, None]).reshape(-1, means.shape[1]), _VARIATION)
    usual = np.concatenate(_random_negatives(training, statistics) or [np.zeros_like(means)])
    zero, spread = usual.mean(0), covariance(usual)

    def fit(against: Floats, background: Floats) -> Floats:
        weights = whitened_by(background + variation, means - against, _SHRINKAGE)
        return by_mode(scaled(weights, zero, means), zero, len(statistics.colors))

    hard = np.concatenate(_hard_negatives(training, statistics, fit(zero, spread)) or [usual])
    return fit((zero + hard.mean(0)) / 2, (spread + covariance(hard)) / 2)


def _objects(training: TrainingSet, statistics: Statistics) -> Floats:
    """(turns, samples, features): the objects as each template should see them."""
    turns = TURNS if training.rotate else 1
    angles = np.arange(turns)[:, None] * (2 * np.pi / turns)
    spread, copies = (*_GRID_ERROR, np.pi / TURNS * training.rotate), training.copies(_OBJECTS // turns, 16)

    def look(index: int, photo: LoadedExample, random: Generator) -> Floats:
        poses = statistics.poses[index].copy()
        shape = statistics.aspect ** np.array([0.5, -0.5])  # all windows have one shape
        poses[:, 2:4] = np.sign(poses[:, 2:4]) * sizes_of(poses)[:, None] * shape
        poses = np.tile(samples.jittered(poses, copies, spread, random), (turns, 1, 1))
        poses[..., 4] -= np.sign(poses[..., 2]) * angles
        features = samples.coarse_features(
            photo.pyramids, poses.reshape(-1, 5), statistics.window, statistics.colors
        )
        return features.reshape(turns, -1, features.shape[1])

    return np.concatenate(training.visit("learning the outline", statistics.poses, look), 1)


def _random_negatives(training: TrainingSet, statistics: Statistics) -> list[Floats]:
    def look(index: int, photo: LoadedExample, random: Generator) -> list[Floats]:
        count = training.share(_RANDOM_NEGATIVES, 1500)
        cells = samples.random_cells(photo, statistics.window, statistics.expected(photo), count, random)
        return samples.window_features(photo.pyramids, cells, statistics.window, statistics.colors)

    return [
        rows
        for parts in training.visit("learning the background", training.backgrounds, look)
        for rows in parts
    ]


def _hard_negatives(training: TrainingSet, statistics: Statistics, templates: Floats) -> list[Floats]:
    proposer = proposer_from(statistics.window, statistics.colors, templates)

    def look(index: int, photo: LoadedExample, random: Generator) -> list[Floats]:
        wrong = samples.hard_negatives(
            photo, proposer, statistics.expected(photo), training.share(_HARD_NEGATIVES, 160)
        )
        return samples.window_features(photo.pyramids, wrong.cells, statistics.window, statistics.colors)

    return [
        rows
        for parts in training.visit("learning from false detections", training.backgrounds, look)
        for rows in parts
    ]
