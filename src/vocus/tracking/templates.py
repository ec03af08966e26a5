"""The appearance method's two templates and its box regression, for one object and learned frame by frame.

Each template is a mean of the object's features, whitened against a memory of the backgrounds that came
closest. The first frame always keeps a share of that mean, and its own template stays as a check on drift.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vocus.core.examples import Example
from vocus.core.progress import silent
from vocus.core.scene import Scene
from vocus.kernels.arrays import Array, Floats, Mask
from vocus.top_down.appearance.descriptor import FEATURES, GRID
from vocus.top_down.appearance.learning import samples
from vocus.top_down.appearance.learning.linear import by_mode
from vocus.top_down.appearance.learning.loading import CLUTTER, LoadedExample, LoadedExamples
from vocus.top_down.appearance.learning.statistics import gather_statistics
from vocus.top_down.appearance.learning.training_set import TrainingSet
from vocus.top_down.appearance.model import proposer_from
from vocus.top_down.appearance.poses import MIRROR, corrected, sizes_of
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.rescoring import Rescorer
from vocus.top_down.training import LearnOptions
from vocus.tracking.discriminant import RunningTemplate
from vocus.tracking.exemplars import Exemplars

_OPTIONS = LearnOptions(("",), select=False, seed=0, rotate=False, mirror=False, model=None, progress=silent)
_FINE_SHRINKAGE, _COARSE_SHRINKAGE = 1.5, 0.5
_CONTEXT = 1.25  # the fine template sees this much more than the box, or it could shrink onto a part
_COLOR_SHARE, _CLEAR_CONTRAST = 0.35, 0.3  # of a score, where the object's colors stand out that much
_TAPER_RADII, _RIM_WEIGHT = (2.0, 4.0), 0.3  # in cells; the box itself reaches to 2.8
_TWIN = 0.4  # likeness. Whitening against a look-alike would erase what the object shares with it

# Shifts, log size, log aspect and angle.
_VIEW_ERROR = (0.07, 0.07, 0.1, 0.15, 0.12)
_GRID_ERROR = (0.08, 0.08, 0.17, 0.0, 0.0)  # by which a coarse window can miss the object
_STEPS = np.array([0.12, 0.12, 0.16, 0.16, 0.2], np.float32)  # over which the slopes are measured
_PARTS = ((-0.45, -0.45, -0.9, 0, 0), (0.45, 0.45, -0.5, 0, 0))  # boxes around only a part of the object
_FURTHEST = 0.3  # of a correction


class Answers(NamedTuple):
    """For each pose: the pose that fits better, its score, and its score by the first frame alone."""

    poses: Floats
    scores: Floats
    first_scores: Floats


class OnlineTemplates:
    """What one object looks like. `proposer` finds its likely places, and `answers` scores and fits them."""

    def __init__(self, scene: Scene, box: Array) -> None:
        photos = LoadedExamples([Example(scene, box)])
        self._known = gather_statistics(TrainingSet(photos, [0], _OPTIONS))
        self.modes, self.pose = photos.modes, self._known.poses[0][0]
        self._window, self._colors = self._known.window, self._known.colors
        self._random = np.random.default_rng(0)
        self._surround = np.tile(_center_surround(), len(self.modes))
        self._taper = np.tile(_taper(), len(self.modes))
        self._rows: Floats | None = None  # the score, the regression and the first frame's score
        self._start_coarse(photos[0], photos[CLUTTER])
        self._start_fine(photos[0], photos[CLUTTER])

    def answers(self, pyramids: Pyramids, poses: Floats) -> Answers:
        """Score the poses, from about 0 for background to 1 for the object, and correct them."""
        answers = self._rescorer.answers(pyramids, _with_context(poses))
        changes = -answers[:, 1:6] / np.maximum(answers[:, :1], 0.6)
        fitted = corrected(poses, np.minimum(np.maximum(changes, -_FURTHEST), _FURTHEST))
        return Answers(fitted, answers[:, 0], answers[:, 6])

    def likeness(self, pyramids: Pyramids, pose: Floats) -> tuple[float, float]:
        """How like the nearest view of the object a pose is, and how like the nearest false detection."""
        features = self._describe(pyramids, pose[None]) - self._origin
        return float(self._views.likeness(features)[0]), float(self._rivals.likeness(features)[0])

    def learn_object(self, pyramids: Pyramids, pose: Floats, *, thoroughly: bool) -> None:
        """Take in a view of the object: for the fine template's score, or `thoroughly` for everything."""
        self._fine.add_object(self._fine_view(pyramids, pose))
        if thoroughly:
            features = self._describe(pyramids, np.concatenate([pose[None], self._parts(pose, 2)]))
            self._views.add(features[:1] - self._origin)
            self._fine.add_backgrounds(features[1:])
            self._coarse.add_object(self._coarse_view(pyramids, pose))
            self._refit_coarse()
        self._refit_fine(score_only=not thoroughly)

    def learn_backgrounds(self, pyramids: Pyramids, poses: Floats, cells: Array, alike: Mask) -> None:
        """Take in false detections, best first, with the cells of the windows that proposed them.

        Those that are much `alike` the object are only remembered as its rivals.
        """
        features = self._describe(pyramids, poses)
        self._rivals.add(features[: max(2, alike.sum())] - self._origin)
        if not alike.all():
            self._fine.add_backgrounds(features[~alike])
            windows = samples.window_features(pyramids, cells[~alike], self._window, self._colors)
            self._coarse.add_backgrounds(np.concatenate(windows))

    def learn_rival(self, pyramids: Pyramids, pose: Floats) -> None:
        """Remember a new view of a look-alike."""
        self._rivals.add(self._describe(pyramids, pose[None]) - self._origin)

    def anchor(self, share: float) -> None:
        """Set the first frame's share of the templates, from the next view on."""
        self._fine.first_share = self._coarse.first_share = share

    def unlearn(self) -> None:
        """Move back toward the first frame, after signs of drift."""
        self._fine.unlearn()
        self._refit_fine(score_only=True)

    def _start_coarse(self, photo: LoadedExample, clutter: LoadedExample) -> None:
        windows = []
        for one in (photo, clutter):
            cells = samples.random_cells(one, self._window, self._known.expected(one), 400, self._random)
            windows += samples.window_features(one.pyramids, cells, self._window, self._colors)
        self._coarse = self._template(self._coarse_view, photo, windows, _COARSE_SHRINKAGE)
        self._refit_coarse()

    def _start_fine(self, photo: LoadedExample, clutter: LoadedExample) -> None:
        def backgrounds(one: LoadedExample, count: int) -> Floats:
            expected = self._known.expected(one)
            wrong = samples.hard_negatives(one, self.proposer, expected, count)
            cells = samples.random_cells(one, self._window, expected, 64, self._random)
            return self._describe(one.pyramids, np.concatenate([wrong.poses, self._window.poses(*cells.T)]))

        near, generated = backgrounds(photo, 240), backgrounds(clutter, 80)
        self._origin = np.concatenate([near, generated]).mean(0)
        own = self._describe(photo.pyramids, np.array([self.pose, self.pose * MIRROR]))
        self._views = Exemplars(own - self._origin, 32)
        likeness = self._views.likeness(near - self._origin)
        self._rivals = Exemplars(near[np.argsort(-likeness)[:8]] - self._origin, 96)
        others = [
            near[likeness < _TWIN],
            generated,
            self._describe(photo.pyramids, self._parts(self.pose, 32)),
        ]
        self._fine = self._template(
            self._fine_view, photo, others, _FINE_SHRINKAGE, np.reciprocal(self._taper)
        )
        self._refit_fine()

    def _template(
        self,
        view: Callable[[Pyramids, Floats], Floats],
        photo: LoadedExample,
        others: list[Floats],
        shrinkage: float,
        emphasis: Floats | float = 1,
    ) -> RunningTemplate:
        """The first frame's template. It counts the mirror image in, since objects turn around."""
        means = np.mean([view(photo.pyramids, pose) for pose in (self.pose, self.pose * MIRROR) * 4], 0)
        return RunningTemplate(means, self._random.permutation(np.concatenate(others)), shrinkage, emphasis)

    def _describe(self, pyramids: Pyramids, poses: Floats) -> Floats:
        return samples.fine_features(pyramids, _with_context(poses), self._colors) * self._taper

    def _parts(self, pose: Floats, count: int) -> Floats:
        return corrected(pose[None].repeat(count, 0), self._random.uniform(*_PARTS, (count, 5)))

    def _fine_view(self, pyramids: Pyramids, pose: Floats) -> Floats:
        """The features around a pose, and their slope along each correction, by central differences."""
        near, steps = self._random.uniform(-1, 1, (3, 5)) * _VIEW_ERROR, np.diag(_STEPS)
        changes = np.concatenate([near, -near, steps, -steps])
        features = self._describe(pyramids, corrected(pose[None].repeat(16, 0), changes))
        slopes = (features[6:11] - features[11:]) / (2 * _STEPS[:, None])
        return np.concatenate([features[:6].mean(0, keepdims=True), slopes])

    def _coarse_view(self, pyramids: Pyramids, pose: Floats) -> Floats:
        poses = pose[None].copy()
        poses[:, 4] = 0  # the proposer does not turn
        poses[:, 2:4] = np.sign(pose[2:4]) * sizes_of(poses) * self._known.aspect ** np.array([0.5, -0.5])
        poses = samples.jittered(poses, 8, _GRID_ERROR, self._random)
        features = samples.coarse_features(pyramids, poses, self._window, self._colors)
        return np.asarray(features.mean(0, keepdims=True))

    def _refit_fine(self, *, score_only: bool = False) -> None:
        """The regression changes slowly, and would take most of the time."""
        weights = self._fine.weights(score_only=score_only)
        # Colors outlast a change of shape, which edges do not.
        contrast = float((self._surround * self._fine.direction()).sum())
        share = _COLOR_SHARE * min(max(contrast, 0) / _CLEAR_CONTRAST, 1)
        weights[0] += share * (self._surround / max(contrast, 1e-3) - weights[0])
        rows = by_mode(weights * self._taper, self._fine.zero / self._taper, len(self.modes))
        kept = rows[:, :1] if self._rows is None else self._rows[:, len(weights) :]
        rows = self._rows = np.concatenate([rows, kept], 1)
        biases = rows[..., -1].sum(0)
        self._rescorer = Rescorer(self._colors, np.ascontiguousarray(rows[..., :-1]), biases, rotates=False)

    def _refit_coarse(self) -> None:
        rows = by_mode(self._coarse.weights(), self._coarse.zero, len(self.modes))
        self.proposer = proposer_from(self._window, self._colors, rows)


def _with_context(poses: Floats) -> Floats:
    return poses * np.array([1, 1, _CONTEXT, _CONTEXT, 1], np.float32)


def _center_surround() -> Floats:
    """Weights that give how much more typical of the object the middle's colors are than the rim's."""
    weights = np.zeros((GRID, GRID, FEATURES), np.float32)
    typicality = weights[..., -1]
    typicality[:] = -1 / (4 * GRID - 4)
    typicality[1:-1, 1:-1] = 0
    typicality[2:-2, 2:-2] = 1 / (GRID - 4) ** 2
    return weights.ravel()


def _taper() -> Floats:
    """The rim counts less, or the box would cling to the background (spatial regularization)."""
    radii = np.hypot(*np.mgrid[:GRID, :GRID] - (GRID - 1) / 2)
    weights = np.ones((GRID, GRID, FEATURES), np.float32)
    weights[..., :-1] = np.interp(radii[..., None], _TAPER_RADII, (1, _RIM_WEIGHT))
    return weights.ravel()
