"""Learn the inspection: its score, its corrections of a box, and the score that means "found"."""

import numpy as np
from numpy.random import Generator

from vocus.kernels.arrays import Floats
from vocus.top_down.appearance.glance import Glance
from vocus.top_down.appearance.learning import samples
from vocus.top_down.appearance.learning.course import Course
from vocus.top_down.appearance.learning.linear import by_mode, deviations, regression, scaled, whitened
from vocus.top_down.appearance.learning.photos import Photo
from vocus.top_down.appearance.learning.survey import Survey
from vocus.top_down.appearance.poses import MIRROR, correction

_OBJECTS, _MISPLACED, _ANYWHERE, _MISTAKES = 1000, 800, 300, 2400  # samples in all

# The largest shifts, log size, log aspect and angle: as labelling and viewpoint vary them, and as
# far as a correction should reach.
_VIEW_ERROR = (0.07, 0.07, 0.1, 0.15, 0.12)
_REACH = (0.15, 0.15, 0.25, 0.25, 0.12)
_TURNING_REACH = (0.15, 0.15, 0.25, 0.0, 0.45)

_SHRINKAGE, _CORRECTION_SHRINKAGE = 1.5, 0.5
_VARIATION = 0.1  # the weight of the objects' own covariance
_ONE_PHOTO_SCORE = 0.6  # what a new view of an object scores when one photo taught it


def learn_score(course: Course, survey: Survey, glance: Glance) -> tuple[Floats, float]:
    """The (modes, 1, features + 1) template, and the suggested `min_score`."""
    by_photo = _objects(course, survey, "learning the details", np.ones(5, np.float32))
    objects = np.concatenate(by_photo)
    others = np.concatenate(_others(course, survey, glance))
    others = others if len(others) else np.zeros_like(objects)
    zero, mean = others.mean(0), objects.mean(0)
    direction = mean - zero
    if not course.mirror:  # whatever tells the object from its mirror image counts twice
        mirrored = np.concatenate(_objects(course, survey, "learning its mirror image", MIRROR))
        direction += mean - mirrored.mean(0)
    photos = np.array([some.mean(0) for some in by_photo]) - zero
    spread = np.concatenate([deviations(others), deviations(objects, _VARIATION)])
    solved = whitened(spread, np.vstack([direction, photos]), _SHRINKAGE)
    weights = scaled(solved[:1], zero, mean)
    min_score = _threshold(photos @ solved[1:].T, (others - zero) @ weights[0])
    return by_mode(weights, zero, len(survey.colors)), min_score


def _threshold(likeness: Floats, mistakes: Floats) -> float:
    """Between the best mistakes and what each photo's objects score when only the others teach.

    `likeness` holds the whitened products of the photos' mean objects.
    """
    unseen = _ONE_PHOTO_SCORE
    if len(likeness) > 1:
        with_others = likeness.sum(1) - likeness.diagonal()
        among_others = likeness.sum() - likeness.sum(1) - with_others
        unseen = float(np.median(with_others * (len(likeness) - 1) / np.maximum(among_others, 1e-6)))
    # The template has seen these mistakes, so new ones score a little higher.
    mistaken = float(np.sort(mistakes)[-3:][0]) + 0.1
    return round((min(max(unseen, 0.5), 1) + min(mistaken, 1)) / 2, 2)


def learn_corrections(course: Course, survey: Survey) -> Floats:
    """The (modes, corrections, features + 1) regressors."""
    reach, copies = _TURNING_REACH if course.rotate else _REACH, course.copies(_MISPLACED, 32)

    def look(index: int, photo: Photo, random: Generator) -> tuple[Floats, Floats]:
        off = samples.jittered(survey.poses[index], copies, reach, random)
        needed = correction(off, survey.poses[index].repeat(copies, 0))
        return samples.fine_features(photo.view, off, survey.colors), needed

    seen = course.visit("learning to fit boxes", survey.poses, look)
    features, needed = (np.concatenate(part) for part in zip(*seen, strict=True))
    needed[:, 3 if course.rotate else 4] = 0  # a pose changes its aspect or its angle, not both
    return by_mode(regression(features, needed, _CORRECTION_SHRINKAGE), features.mean(0), len(survey.colors))


def _objects(course: Course, survey: Survey, what: str, flip: Floats) -> list[Floats]:
    def look(index: int, photo: Photo, random: Generator) -> Floats:
        poses = samples.jittered(survey.poses[index] * flip, course.copies(_OBJECTS, 16), _VIEW_ERROR, random)
        return samples.fine_features(photo.view, poses, survey.colors)

    return course.visit(what, survey.poses, look)


def _others(course: Course, survey: Survey, glance: Glance) -> list[Floats]:
    def look(index: int, photo: Photo, random: Generator) -> Floats:
        expected = survey.expected(photo)
        wrong = samples.false_candidates(photo, glance, expected, course.share(_MISTAKES, 160))
        cells = samples.random_cells(photo, survey.window, expected, course.share(_ANYWHERE, 150), random)
        poses = np.concatenate([wrong.poses, survey.window.poses(*cells.T)])
        return samples.fine_features(photo.view, poses, survey.colors)

    return course.visit("learning what else is alike", course.backgrounds, look)
