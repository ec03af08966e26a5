"""Follows one object from one box: a local search with box regression, and a wider one to find it again.

Scores are rescaled so that the usual false detection gets 0, and the object as it lately looked gets 1.
"""

import math
from typing import NamedTuple

import numpy as np

from vocus.core.boxes import around, clipped, in_view
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes, Floats
from vocus.top_down.appearance.poses import boxes_of, sizes_of
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import Expectation, first_octave
from vocus.tracking.backdrop import Backdrop
from vocus.tracking.clock import Clock
from vocus.tracking.keyframes import Keyframes
from vocus.tracking.space import Remap
from vocus.tracking.templates import OnlineTemplates
from vocus.tracking.windows import cut

_KEPT, _FOUND = 0.62, 0.68  # the rank that keeps a track going, and that which ends a loss
_SURE, _LEARNED = 0.6, 0.5  # the score that needs no wider search, and that which teaches
_SHOWN_WELL = 0.9  # to be kept as a key frame
_NEAR_BONUS = 0.4  # for being where the object was expected
_BETTER = 0.2  # what another place must gain over a sure one
_TRUER = 0.3  # a lead by the first frame's template, which suggests that the track has slipped
_RESIZED_COST, _UNTAUGHT_COST = 0.2, 0.05  # per squared octave from the last size, and from the first
_MARGIN, _NEAR_VETO, _FAR_VETO = 0.1, 0.6, 5.0  # the lead in likeness over rivals, and what a lack costs
_SAME_RIVAL = 0.7  # likeness
_ALIKE = 0.3  # the score from which a false detection is a look-alike
_TWIN = (0.75, 0.85)  # and those over which it becomes a twin, whose motion would pass for the object's
_LURE_FADING, _WARINESS = 0.99, 0.97  # per wide search, and per frame since it was lost
_DRIFTED = 0.1  # a score by the first frame's template
_LEVEL_RATE, _LEAST_LEVEL, _LEAST_GAP = 0.02, 0.65, 0.3
_SIZE_RATE, _ASPECT_RATE, _ASPECT_PULL = 0.4, 0.25, 0.02
_TURN_RATE, _TURN_PULL = 0.5, 0.02
_FAMILIAR, _FAMILIAR_RATE = (0.3, 0.7), 0.3  # the first frame's scores over which the next two change
_ANCHOR, _CENTERING = (0.3, 0.55), (0.7, 0.0)  # that frame's share, and the pull toward what has moved
_CENTERED, _ROUGHLY = 0.15, 0.3  # sizes
_MOVER_BONUS = (0.3, 0.4)  # the rank that a candidate may lack if it alone has moved: far off, and nearby
_USUAL_FILL, _FILL_RATE, _FILL_PULL = 0.7, 0.1, 0.075
_SMALLEST = 4.0  # pixels
_TILE = 14  # the side of a wide search, in sizes of the object
_PROPOSALS = 48
_PAUSE = 1.5  # usual intervals between two frames
_GRID = np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3)], np.float32) * 0.22


class _View(NamedTuple):
    """A window of the frame. Its poses plus `corner` are those of the frame."""

    pyramids: Pyramids
    corner: Floats


class _Search(NamedTuple):
    """Poses in the frame, found in one `view`. `ranks` are their scores with what is expected counted in."""

    view: _View
    poses: Floats
    scores: Floats
    first_scores: Floats
    nearness: Array
    ranks: Array
    cells: Array | None


class OneObject:
    """The state of one object's track, and what has been learned about its look."""

    def __init__(self, scene: Scene, box: Array, label: str) -> None:
        self._templates, self._label = OnlineTemplates(scene, box), label
        self._first = self._templates.pose
        self._pose, self._velocity = self._first.copy(), np.zeros(2, np.float32)
        self._leap: Array | None = None  # how far it was predicted to move during a pause
        self._level, self._background = 0.85, 0.3
        self._familiar, self._backdrop = 1.0, Backdrop(scene, boxes_of(self._first[None]))
        self._fill = _USUAL_FILL  # the share of its box that differs from the backdrop
        self._lure = 0.0  # the best score that a false detection has lately had
        self._missed = self._frames = self._sweeps = 0
        self.keyframes = Keyframes(scene, Regions(boxes_of(self._first[None]), label=label))

    def update(self, scene: Scene, clock: Clock, remap: Remap | None) -> Regions:
        """The object in the next frame, or no region. `remap` says how the picture moved, if known."""
        if not set(self._templates.modes) <= set(scene.planes):
            raise InputError(
                f"the box was drawn on {' and '.join(self._templates.modes)}, but this frame has "
                f"{' and '.join(scene.planes)}. Use one tracker for each source."
            )
        self._frames += 1
        shift = self._backdrop.shift(scene.image, boxes_of(self._pose[None]))
        self._pose[:2] = self._pose[:2] + shift if remap is None else remap(self._pose[None, :2])[0]
        before = self._pose[:2].copy()
        self._velocity *= clock.tempo
        self._pose[:2] += self._velocity * min(clock.step, 10 * clock.interval)
        self._pose[:2] = self._pose[:2].clip(0, scene.shape[::-1])  # it may come back where it left
        self._leap = self._pose[:2] - before if clock.step > _PAUSE * clock.interval else None
        near = self._search_near(scene)
        doubtful = self._missed > 0 or near.scores[near.ranks.argmax()] < _SURE
        wide = self._search_wide(scene, doubtful) if doubtful or self._frames % 4 == 0 else None
        if wide is not None and not doubtful:
            lead = wide.first_scores - near.first_scores[near.ranks.argmax()]
            wide.ranks[:] += np.maximum(lead - _TRUER, 0) - _BETTER
        least = _FOUND if self._missed else _KEPT
        chosen = self._choose(scene, [near] if wide is None else [near, wide], least, doubtful)
        if chosen is None:
            self._missed += 1
            self._velocity *= 0.97
            self._level += _LEVEL_RATE * (_LEAST_LEVEL - self._level)
            return Regions(id=())
        found, row = chosen
        pose, score = found.poses[row], float(found.scores[row])
        steady = not self._missed and bool((abs(pose[:2] - self._pose[:2]) < self._pose[2:4]).all())
        self._move(pose, score, steady, clock)
        stands_out = self._center(scene) or found.ranks[row] < least
        box = _upright_box(self._pose)
        shown = clipped(box, scene.shape)
        tracks = Regions(shown, None, score, self._label, id=1)
        if steady and wide is not None:
            self._learn_backgrounds(wide, float(found.first_scores[row]))
        if steady and self._frames % 2 and (abs(shown - box).reshape(2, 2) < 0.15 * self._pose[2:4]).all():
            self._learn_object(near.view, score, float(found.first_scores[row]), stands_out)
            if score >= _SHOWN_WELL:
                self.keyframes.offer(scene, tracks)
            if score >= _SURE:
                self._backdrop.offer(scene, box)
        return tracks

    @property
    def _size(self) -> float:
        return math.sqrt(self._pose[2] * self._pose[3])

    @property
    def _gap(self) -> float:
        return max(self._level - self._background, _LEAST_GAP)

    def _search_near(self, scene: Scene) -> _Search:
        view = self._view(scene, self._pose[:2], 2.2 * self._pose[2:4], self._size / 1.3)
        starts = (self._pose - view.corner)[None].repeat(len(_GRID), 0)
        starts[:, :2] += _GRID * self._pose[2:4]
        return self._fitted(scene, view, starts, 4)

    def _search_wide(self, scene: Scene, doubtful: bool) -> _Search | None:
        """Search around the object. Every second time, unless it has just gone, take the next tile."""
        size, reach = self._size, min(1.25 + 0.05 * self._missed, 1.8)
        least, most = size / reach, size * reach
        if self._missed > 5:
            first = float(sizes_of(self._first[None])[0])
            least, most = min(size, first) / 1.3, max(size, first) * reach
        frame = np.array(scene.shape[::-1])
        sides, center = np.minimum(_TILE * math.sqrt(least * most), frame), self._pose[:2]
        self._sweeps += 1
        if (self._missed or not doubtful) and self._sweeps % 2:
            columns, rows = np.ceil((frame - sides) / (0.8 * sides)).astype(int) + 1
            row, column = divmod(self._sweeps // 2 % (rows * columns), columns)
            center = sides * (0.5 + 0.8 * np.array([column, row]))
        view = self._view(
            scene, np.minimum(np.maximum(center, sides / 2), frame - sides / 2), sides / 2, least
        )
        sizes = Expectation(least, most, 1.0, (least, most), None)
        starts, _, cells = self._templates.proposer.propose(view.pyramids, sizes, _PROPOSALS)
        if not len(starts):
            return None
        starts[:, 2:4] = sizes_of(starts)[:, None] * self._pose[2:4] / size
        starts[::2, 4] = self._pose[4]
        return self._fitted(scene, view, starts, 16, cells)

    def _view(self, scene: Scene, center: Array, reach: Array, least: float) -> _View:
        part, corner = cut(scene, np.concatenate([center - reach, center + reach]))
        pyramids = Pyramids(part, self._templates.modes, first_octave(min(least, *part.shape)))
        return _View(pyramids, np.array([*corner, 0, 0, 0], np.float32))

    def _fitted(
        self, scene: Scene, view: _View, starts: Floats, count: int, cells: Array | None = None
    ) -> _Search:
        """Correct the best `count` poses twice, and rank them."""
        rough = self._templates.answers(view.pyramids, starts)
        rows = np.argsort(-rough.scores)[:count]
        poses, scores, first_scores = self._templates.answers(view.pyramids, rough.poses[rows])
        poses += view.corner
        np.maximum(scores, first_scores, out=scores)
        scores = (scores - self._background) / self._gap
        offsets = poses[:, :2] - self._pose[:2]
        if self._leap is not None:  # the pause may have been the network's, so anywhere on the way will do
            offsets -= np.outer(
                (offsets @ self._leap / (self._leap @ self._leap + 1)).clip(-1, 0), self._leap
            )
        distances = ((offsets / self._pose[2:4]) ** 2).sum(1)
        nearness = np.exp(-distances / (2 * min(0.7 + 0.05 * self._missed, 3) ** 2))
        octaves = np.log2(poses[:, 2] * poses[:, 3]) / 2
        ranks = scores + _NEAR_BONUS * (0.4 + 0.6 * 0.8**self._missed) * nearness
        # Where look-alikes score well, a jump soon after a loss would most likely land on one.
        ranks -= max(self._lure - _ALIKE, 0) * _WARINESS**self._missed * (1 - nearness) ** 2
        ranks -= _RESIZED_COST / (1 + 0.1 * self._missed) * (octaves - math.log2(self._size)) ** 2
        ranks -= _UNTAUGHT_COST * np.minimum(
            (octaves - math.log2(self._first[2] * self._first[3]) / 2) ** 2, 2
        )
        ranks[~in_view(poses, scene.shape, scene.mask)] = -np.inf
        cells = None if cells is None else cells[rows]
        return _Search(view, poses, scores, first_scores, nearness, ranks, cells)

    def _choose(
        self, scene: Scene, searches: list[_Search], least: float, doubtful: bool
    ) -> tuple[_Search, int] | None:
        """The best candidate, once those that are backdrop or more like a rival have lost their rank."""
        checked = set()
        while True:
            which = max(range(len(searches)), key=lambda index: searches[index].ranks.max())
            found = searches[which]
            row = int(found.ranks.argmax())
            lack = least - found.ranks[row]
            if not lack <= _MOVER_BONUS[1]:
                return None
            if lack > 0 and not self._has_moved(scene, found, row, lack):
                found.ranks[row] = -np.inf
                continue
            if (which, row) in checked or not (doubtful or which or self._frames % 4 == 3):
                return found, row
            checked.add((which, row))
            if self._backdrop.holds(scene.image, boxes_of(found.poses[None, row])):
                found.ranks[row] = -np.inf
                continue
            if not (doubtful or which):
                return found, row
            pose = found.poses[row] - found.view.corner
            own, rival = self._templates.likeness(found.view.pyramids, pose)
            trust = found.nearness[row] ** 2 * 0.98**self._missed
            found.ranks[row] -= (_FAR_VETO + trust * (_NEAR_VETO - _FAR_VETO)) * max(_MARGIN - own + rival, 0)
            if self._missed and found.ranks[row] < _FOUND and max(own, _SAME_RIVAL) < rival < 0.95:
                self._templates.learn_rival(found.view.pyramids, pose)  # it stays known as its look changes

    def _has_moved(self, scene: Scene, found: _Search, row: int, lack: float) -> bool:
        """Whether motion makes up for a candidate's `lack` of rank, as when the object shows a new side."""
        pose = found.poses[row]
        bonus = np.interp(found.nearness[row] * 0.95**self._missed, (0, 1), _MOVER_BONUS)
        if lack > bonus * np.interp(self._lure, _TWIN, (1, 0)):
            return False
        mover = self._backdrop.mover(scene.image, boxes_of(pose[None]))
        if mover is None or (abs(mover.off) > _ROUGHLY * pose[2:4]).any():
            return False
        pose[:2] += mover.off / 2
        return True

    def _move(self, pose: Floats, score: float, steady: bool, clock: Clock) -> None:
        """Go to the pose. Size and shape follow slowly, since one frame says little about them."""
        if steady:
            step = max(clock.step, clock.interval)  # frames that are timed as they arrive come in bursts
            self._velocity += 0.3 * min(max(score, 0), 1) * (pose[:2] - self._pose[:2]) / step
        else:
            self._velocity *= 0.5
        wider, taller = np.log(pose[2:4] / self._pose[2:4]).tolist()
        grown = (wider + taller) / 2 * (0.7 if self._missed > 5 else _SIZE_RATE) * min(max(score, 0), 1)
        untaught = math.log(self._first[2] / self._first[3] * self._pose[3] / self._pose[2])
        stretched = ((wider - taller) * _ASPECT_RATE + untaught * _ASPECT_PULL) / 2
        self._pose[:2] = pose[:2]
        self._pose[4] += _TURN_RATE * (pose[4] - self._pose[4]) - _TURN_PULL * math.sin(self._pose[4])
        self._pose[2:4] = np.maximum(
            self._pose[2:4] * np.exp([grown + stretched, grown - stretched]), _SMALLEST
        )
        self._level += _LEVEL_RATE * (self._background + score * self._gap - self._level)
        self._level, self._missed = max(self._level, _LEAST_LEVEL), 0

    def _center(self, scene: Scene) -> bool:
        """Once the first frame says little, fit the box to what has moved. Return whether it holds that."""
        pull = np.interp(self._familiar, _FAMILIAR, _CENTERING)
        wanted = pull or self._frames % 4 == 0
        mover = self._backdrop.mover(scene.image, _upright_box(self._pose)) if wanted else None
        if mover is None:
            return False
        grown = min(max(math.log(mover.fill / self._fill), -1), 1)
        if not pull:
            self._fill *= math.exp(_FILL_RATE * grown)
            return False
        self._pose[:2] += pull * mover.off
        self._pose[2:4] *= math.exp(pull * _FILL_PULL * grown)
        return bool((abs(mover.off) < _CENTERED * self._pose[2:4]).all())

    def _learn_backgrounds(self, wide: _Search, first_score: float) -> None:
        away = (abs(wide.poses[:, :2] - self._pose[:2]) > 0.75 * self._pose[2:4]).any(1)
        away &= wide.first_scores < first_score + _TRUER  # or the object itself could become a rival
        wrong = np.flatnonzero(away)[np.argsort(-wide.scores[away])[:6]]
        if len(wrong) and wide.cells is not None:
            scores, poses = wide.scores[wrong], wide.poses[wrong] - wide.view.corner
            self._lure = max(_LURE_FADING * self._lure, float(scores[0]))
            # The last of them stands for the background, as the first few may be look-alikes.
            self._background = min(self._background + 0.05 * self._gap * min(scores[-1] + 0.15, 0.5), 0.5)
            self._templates.learn_backgrounds(wide.view.pyramids, poses, wide.cells[wrong], scores > _ALIKE)

    def _learn_object(self, view: _View, score: float, first_score: float, stands_out: bool) -> None:
        self._familiar += _FAMILIAR_RATE * (first_score - self._familiar)
        self._templates.anchor(float(np.interp(self._familiar, _FAMILIAR, _ANCHOR)))
        if first_score < _DRIFTED and not stands_out:
            self._templates.unlearn()
        elif score >= (0 if stands_out else _LEARNED):
            pose = self._pose - view.corner
            self._templates.learn_object(view.pyramids, pose, thoroughly=self._frames % 8 == 1)


def _upright_box(pose: Floats) -> Boxes:
    """(1, 4): the box around the ellipse in a turned pose."""
    turned = math.sin(pose[4]) ** 2
    sides = np.sqrt((1 - turned) * pose[None, 2:4] ** 2 + turned * pose[None, 3:1:-1] ** 2, dtype=np.float64)
    return around(pose[None, :2], sides)
