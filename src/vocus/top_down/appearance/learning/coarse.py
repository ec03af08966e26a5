"""Learn the glance: against background in general, then against its own mistakes."""

import numpy as np
from numpy.random import Generator

from vocus.kernels.arrays import Floats
from vocus.top_down.appearance.glance import TURNS
from vocus.top_down.appearance.learning import samples
from vocus.top_down.appearance.learning.course import Course
from vocus.top_down.appearance.learning.linear import by_mode, deviations, scaled, whitened
from vocus.top_down.appearance.learning.photos import Photo
from vocus.top_down.appearance.learning.survey import Survey
from vocus.top_down.appearance.model import glance_from
from vocus.top_down.appearance.poses import sizes_of

_OBJECTS, _ANYWHERE, _MISTAKES = 1000, 4000, 2400  # samples in all
_GRID_ERROR = (0.08, 0.08, 0.17, 0.0)  # the shifts and log size by which a window can miss an object
_SHRINKAGE = 0.5
_VARIATION = 0.3  # the weight of the objects' own covariance


def learn_coarse(course: Course, survey: Survey) -> Floats:
    """The (modes, turns, features + 1) templates."""
    objects = _objects(course, survey)
    means = objects.mean(1)
    variation = [deviations(turn, _VARIATION / len(objects)) for turn in objects]
    usual = np.concatenate(_anywhere(course, survey) or [np.zeros_like(means)])
    zero = usual.mean(0)

    def fit(against: Floats, *spreads: Floats) -> Floats:
        weights = whitened(np.concatenate([*spreads, *variation]), means - against, _SHRINKAGE)
        return by_mode(scaled(weights, zero, means), zero, len(survey.colors))

    mistakes = np.concatenate(_mistakes(course, survey, fit(zero, deviations(usual))) or [usual])
    return fit((zero + mistakes.mean(0)) / 2, deviations(usual, 0.5), deviations(mistakes, 0.5))


def _objects(course: Course, survey: Survey) -> Floats:
    """(turns, samples, features): the objects as each template should see them."""
    turns = TURNS if course.rotate else 1
    angles = np.arange(turns)[:, None] * (2 * np.pi / turns)
    spread, copies = (*_GRID_ERROR, np.pi / TURNS * course.rotate), course.copies(_OBJECTS // turns, 16)

    def look(index: int, photo: Photo, random: Generator) -> Floats:
        poses = survey.poses[index].copy()
        shape = survey.aspect ** np.array([0.5, -0.5])  # all windows have one shape
        poses[:, 2:4] = np.sign(poses[:, 2:4]) * sizes_of(poses)[:, None] * shape
        poses = np.tile(samples.jittered(poses, copies, spread, random), (turns, 1, 1))
        poses[..., 4] -= np.sign(poses[..., 2]) * angles
        features = samples.coarse_features(photo.view, poses.reshape(-1, 5), survey.window, survey.colors)
        return features.reshape(turns, -1, features.shape[1])

    return np.concatenate(course.visit("learning the outline", survey.poses, look), 1)


def _anywhere(course: Course, survey: Survey) -> list[Floats]:
    def look(index: int, photo: Photo, random: Generator) -> list[Floats]:
        count = course.share(_ANYWHERE, 1500)
        cells = samples.random_cells(photo, survey.window, survey.expected(photo), count, random)
        return samples.window_features(photo.view, cells, survey.window, survey.colors)

    return [
        rows for parts in course.visit("learning the background", course.backgrounds, look) for rows in parts
    ]


def _mistakes(course: Course, survey: Survey, templates: Floats) -> list[Floats]:
    glance = glance_from(survey.window, survey.colors, templates)

    def look(index: int, photo: Photo, random: Generator) -> list[Floats]:
        wrong = samples.false_candidates(photo, glance, survey.expected(photo), course.share(_MISTAKES, 160))
        return samples.window_features(photo.view, wrong.cells, survey.window, survey.colors)

    return [
        rows for parts in course.visit("learning from mistakes", course.backgrounds, look) for rows in parts
    ]
