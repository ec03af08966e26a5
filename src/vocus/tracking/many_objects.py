"""Tracking by detection: a Kalman filter for each object, and one assignment by place, size and colors.

A track gets its id once a detection reaches the threshold, and half of that keeps it going. Costs are
negative log likelihoods with heavy tails, so an object that bounces keeps its id unless another fits better.
"""

import numpy as np

from vocus.core.boxes import around, centers, clipped, in_view, sides
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.core.suppression import suppressors
from vocus.finding.finder import Finder
from vocus.kernels.arrays import Array, Boxes, Floats, Mask
from vocus.tracking.assignment import best_pairs, pairs_within
from vocus.tracking.attention import SWEEP, Expected, Lookout
from vocus.tracking.camera_motion import CameraMotion
from vocus.tracking.clock import Clock
from vocus.tracking.courses import Courses
from vocus.tracking.looks import differences, looks_of
from vocus.tracking.matching import find_patches, patches_of
from vocus.tracking.space import Remap
from vocus.tracking.tracks import BOX_ERROR, TRACK, at_border, coast, correct, crowded, sizes_of, unlikeness

# In sizes of the object, and frames.
_FIRST_AGILITY = 0.04
_REACH = 3.0  # of a kick
_SIZE_RATE = 0.3
_FIRST_JITTER, _MOST_JITTER = 0.1, 0.3
_HIDDEN = 3.0  # jitters by which a side must fall short for the object to count as partly hidden

_WORTH = 5.0  # what a pair gains before its costs
_WEAK_COST, _LOST_COST, _ENTRY_COST, _UNCONFIRMED_COST = 4.0, 1.0, 3.0, 1.5
_KICK_WORTH = 5.0  # what more for an object that just showed: it is rather kicked than replaced by another
_TURN_COST, _TURN_SPREAD = 1.0, 0.5  # for coming back where it vanished, and the squared sizes around that
_LEFTOVERS = 0.01  # the share of its gains that a track has before it reaches the threshold
_SURPRISE = 2.0  # from which a track may have taken another object's box
_LOOK_RATE, _FIRST_VARIATION = 0.1, 0.03
_FAINT, _CERTAIN = -0.3, 0.2  # the strength that starts a track on trial, and that which needs no trial
_CLOSE, _WATCHED = -0.2, 8  # from that strength, a track on trial gets a window until this many detections
_BRIDGED = SWEEP - 1  # frames in a row in which a patch may stand in for a detection: up to the next sweep
_PATCH_ERROR = 0.35
_LOST, _LEAST_PATIENCE = 3, 10  # frames
_NOBODY = Expected(np.empty((0, 4)), np.empty(0))
_GONE = 0.1  # sizes past the border
_INWARD = np.array([1, 1, -1, -1])


class ManyObjects:
    """The tracks of all that a finder finds. One that stays unseen for `patience` seconds ends."""

    def __init__(self, finder: Finder, patience: float, sweep: int | None) -> None:
        self._lookout, self._patience, self._camera = Lookout(finder, sweep), patience, CameraMotion()
        self._tracks, self._courses = np.zeros(0, TRACK), Courses()
        self._labels: dict[str, int] = {}
        self._last_id, self._has_angles = 0, "angle" in finder.columns

    def update(self, scene: Scene, clock: Clock, remap: Remap | None) -> Regions:
        """The objects that the next frame shows, by id. `remap` says how the picture moved, if known."""
        self._predict(scene, clock, remap)
        tracks, afresh = self._tracks, clock.frames == 1 or clock.step > _LEAST_PATIENCE * clock.interval
        predicted = tracks.copy()
        sweeps = self._lookout.sweeps(scene)
        held, places = self._matched(scene, np.full(len(tracks), sweeps), halves=True)
        # A track whose patch has just failed gets a window. One that is going out of sight, or stays
        # missing, is left to the sweep.
        sought = ~held & (tracks["missed"] == 1) & ~tracks["is_part"]
        on_trial = tracks["id"] == 0
        if on_trial.any():  # its score may pass the threshold between two sweeps only
            close = (tracks["strength"] >= _CLOSE) & (tracks["hits"] < _WATCHED) & (tracks["missed"] <= 2)
            sought = np.where(on_trial, close, sought)
        found, strengths = self._lookout.find(scene, self._expected(scene, sought), everywhere=afresh)
        if len(found):
            found = found.replace(xyxy=around(centers(found.xyxy), np.maximum(sides(found.xyxy), 1)))
            looks = looks_of(scene.image, found.xyxy)
            labels = np.array(
                [self._labels.setdefault(one, len(self._labels)) for one in found.label.tolist()]
            )
            rows, columns = self._associate(scene, found.xyxy, strengths, looks, labels)
            self._take(rows, scene, found.xyxy[columns], looks[columns], labels[columns])
            tracks["score"][rows] = found.score[columns]
            tracks["strength"][rows] = np.maximum(strengths[columns], tracks["strength"][rows])
        if not sweeps:
            held, places = self._matched(scene, tracks["missed"] > 0, halves=False)
        bridged = np.flatnonzero(held & (tracks["missed"] > 0))
        correct(tracks, bridged, places[bridged], np.zeros(len(bridged)))
        self._note_unclear(scene, predicted)
        detections = np.full(len(tracks), -1)
        if len(found):
            new = self._newcomers(found.xyxy, strengths, columns, labels)
            self._start(scene, found[new], strengths[new], looks[new], labels[new])
            detections[rows] = columns
            detections = np.concatenate([detections, new])
            self._tracks, kept = self._courses.reviewed(self._tracks, clock)
            detections = np.append(detections, -1)[kept]
            self._confirm(at_once=afresh or sweeps)
        return self._report(scene, found, detections)

    def _expected(self, scene: Scene, sought: Mask) -> Expected:
        if not sought.any():
            return _NOBODY
        tracks = self._tracks[sought & in_view(self._tracks["center"], scene.shape, scene.mask)]
        errors = 2 * np.minimum(np.sqrt(tracks["covariance"][:, 0]), sizes_of(tracks["sides"]))
        return Expected(around(tracks["center"], tracks["sides"]), errors)

    def _boxes(self) -> Boxes:
        return around(self._tracks["center"], self._tracks["sides"])

    def _predict(self, scene: Scene, clock: Clock, remap: Remap | None) -> None:
        tracks = self._tracks
        shift = self._camera.shift(scene.image, self._boxes()[tracks["missed"] < 2])
        for records in (tracks, self._courses.records):
            coast(records, clock, remap or (lambda points: points + shift))
        # An object that has left on its own must not hand its id to the next one that enters there.
        beyond = tracks["center"] - tracks["center"].clip(0, scene.shape[::-1])
        outward = np.sign(beyond) * tracks["velocity"] * clock.interval > 0.02 * tracks["sides"]
        ended = (outward & (abs(beyond) > _GONE * tracks["sides"])).any(1) & (tracks["missed"] > 1)
        ended |= tracks["away"] > max(self._patience, _LEAST_PATIENCE * clock.interval)
        ended |= (tracks["id"] == 0) & (tracks["missed"] > self._lookout.period(scene) + 1)
        if ended.any():
            self._tracks = tracks[~ended]

    def _associate(
        self, scene: Scene, boxes: Boxes, strengths: Array, looks: Floats, labels: Array
    ) -> tuple[Array, Array]:
        """The rows of the tracks that were detected, and those of their detections."""
        tracks, middles = self._tracks, centers(boxes)
        sizes = sizes_of(tracks["sides"])
        spreads = tracks["covariance"][:, 0] / sizes**2 + BOX_ERROR**2
        rows, columns = pairs_within(tracks["center"], (4 * np.sqrt(spreads) + _REACH) * sizes, middles)
        distances = ((middles[columns] - tracks["center"][rows]) ** 2).sum(1) / sizes[rows] ** 2
        costs = np.log(spreads[rows]) + 3 * np.log1p(distances / (4 * spreads[rows]))
        vanished = (tracks["center"] - tracks["velocity"] * tracks["away"][:, None])[rows]
        back = ((middles[columns] - vanished) ** 2).sum(1) / sizes[rows] ** 2
        costs = np.minimum(costs, _TURN_COST + 3 * np.log1p(back / _TURN_SPREAD))
        costs += unlikeness(tracks, rows, sides(boxes)[columns], looks[columns], labels[columns])
        weak, lost = np.maximum(-strengths[columns], 0), tracks["missed"][rows] > _LOST
        costs += _WEAK_COST * weak * (1 + 2 * lost)
        entering = at_border(middles, sides(boxes), scene.shape)[columns].any(1)
        on_trial, fresh = tracks["id"][rows] == 0, tracks["missed"][rows] == 1
        costs += lost * (_LOST_COST + _ENTRY_COST * entering) + _UNCONFIRMED_COST * on_trial
        if not self._lookout.sweeps(scene):  # a sweep meets too many newcomers for that
            costs -= _KICK_WORTH * (fresh & (weak == 0) & ~(on_trial | entering))
        faint = tracks["strength"][rows] < 0
        chosen = best_pairs(rows, columns, (_WORTH - costs) * np.where(faint, _LEFTOVERS, 1))
        return rows[chosen], columns[chosen]

    def _take(self, rows: Array, scene: Scene, boxes: Boxes, looks: Floats, labels: Array) -> None:
        """Give tracks their detections. One that another track or the border may cut off says less."""
        if not len(rows):
            return
        outward, lengths = _outward(boxes, scene.shape), self._tracks["sides"][rows]
        whole, is_part = _completed(boxes, self._tracks[rows], outward)
        cut_off = is_part | at_border(centers(boxes), sides(boxes), scene.shape).any(1)
        cut_off |= crowded(self._tracks)[rows]
        resized = np.log(sides(boxes) / lengths)
        correct(self._tracks, rows, whole, 3 * BOX_ERROR**2 * cut_off + (resized**2).mean(1) / 4)
        seen = self._tracks[rows]
        seen["patch"], seen["framed"] = patches_of(scene.image, boxes), sides(boxes)
        seen["hits"], seen["is_part"] = seen["hits"] + 1, is_part
        early, trust = 1 / seen["hits"], np.where(cut_off, 0.2, 1)
        entering = (outward != 0) & (resized > 0)  # it is at least as large as what shows of it
        size_rates = np.where(entering, 1, (np.maximum(early, _SIZE_RATE) * trust)[:, None])
        seen["sides"] *= np.exp(resized * size_rates)
        seen["center"] += outward * (seen["sides"] - lengths) / 2
        rates = np.maximum(early, _LOOK_RATE) * trust
        seen["jitter"] += (
            _LOOK_RATE * trust * (np.minimum(abs(resized).mean(1), _MOST_JITTER) - seen["jitter"])
        )
        seen["variation"] += rates * (differences(seen["look"], looks) - seen["variation"])
        mixed = seen["look"] + rates[:, None] * (looks - seen["look"])
        seen["look"] = mixed / np.sqrt((mixed**2).sum(1, keepdims=True))
        seen["votes"] = np.minimum(seen["votes"] + np.where(labels == seen["label"], 1, -1), 30)
        seen["label"], seen["votes"] = np.where(seen["votes"] < 0, labels, seen["label"]), abs(seen["votes"])
        seen["undetected"] = seen["away"] = 0
        self._tracks[rows] = seen

    def _note_unclear(self, scene: Scene, predicted: Array) -> None:
        """A track that is missing, partly hidden, in a crowd or off its course may have the wrong object."""
        tracks = self._tracks
        unclear = (tracks["missed"] > 0) | tracks["is_part"] | crowded(tracks)
        unclear |= at_border(tracks["center"], tracks["sides"], scene.shape).any(1)
        unclear |= tracks["surprise"] > _SURPRISE
        tracks["calm"] = np.where(unclear, 0, tracks["calm"] + 1)
        self._courses.keep(predicted, tracks, scene.shape)

    def _matched(self, scene: Scene, among: Mask, *, halves: bool) -> tuple[Mask, Boxes]:
        """Which tracks still show the patch of a recent detection, and where. That needs no finder.

        With `halves`, half of the patch will do.
        """
        tracks = self._tracks
        held = among & (tracks["missed"] == 1) & (tracks["undetected"] <= _BRIDGED) & (tracks["id"] > 0)
        places = around(tracks["center"], tracks["framed"])
        if held.any():
            moved, errors = find_patches(scene.image, tracks["patch"][held], places[held])
            rows, failed = np.flatnonzero(held), errors >= _PATCH_ERROR
            if halves and failed.any():
                some = rows[failed]
                moved[failed], errors[failed] = find_patches(
                    scene.image, tracks["patch"][some], places[some], halves=True
                )
                tracks["is_part"][some] |= errors[failed] < _PATCH_ERROR
            places[rows], held[rows] = moved, errors < _PATCH_ERROR
        return held, places

    def _newcomers(self, boxes: Boxes, strengths: Array, taken: Array, labels: Array) -> Array:
        """The rows of the detections that are strong enough, and neither a track's nor a part of one."""
        free = strengths >= _FAINT
        free[taken] = False
        new = np.flatnonzero(free)
        if not len(new):
            return new
        seen = self._tracks["missed"] == 0
        known, kinds = self._boxes()[seen], np.concatenate([self._tracks["label"][seen], labels[new]])
        groups = np.concatenate([np.full(len(known), -1), np.arange(len(new))])
        owners = suppressors(np.concatenate([known, boxes[new]]), 0.4, 0.6, groups)[len(known) :]
        return np.asarray(new[(owners >= len(known)) | (kinds[owners] != labels[new])])

    def _start(self, scene: Scene, found: Regions, strengths: Array, looks: Floats, labels: Array) -> None:
        if not len(found):
            return
        new = np.zeros(len(found), TRACK)
        new["center"], new["sides"], new["score"] = centers(found.xyxy), sides(found.xyxy), found.score
        new["covariance"][:, 0] = (BOX_ERROR * sizes_of(new["sides"])) ** 2
        new["strength"], new["look"], new["label"], new["hits"] = strengths, looks, labels, 1
        new["patch"], new["framed"] = patches_of(scene.image, found.xyxy), new["sides"]
        new["agility"], new["variation"], new["jitter"] = _FIRST_AGILITY, _FIRST_VARIATION, _FIRST_JITTER
        self._tracks = np.concatenate([self._tracks, new], dtype=TRACK)

    def _confirm(self, *, at_once: bool) -> None:
        """Give ids to what has reached the threshold: `at_once` or if certain, and else if seen twice."""
        tracks = self._tracks
        ready = at_once | (tracks["strength"] >= _CERTAIN) | (tracks["hits"] > 1)
        ready &= tracks["strength"] >= 0
        rows = np.flatnonzero(ready & (tracks["id"] == 0) & (tracks["missed"] == 0))
        tracks["id"][rows] = self._last_id + 1 + np.arange(len(rows))
        self._last_id += len(rows)

    def _report(self, scene: Scene, found: Regions, detections: Array) -> Regions:
        tracks = self._tracks
        shown = (
            (tracks["id"] > 0) & (tracks["missed"] == 0) & in_view(tracks["center"], scene.shape, scene.mask)
        )
        rows = np.flatnonzero(shown)[np.argsort(tracks["id"][shown])]
        detections, boxes = detections[rows], clipped(self._boxes()[rows], scene.shape)
        peaks, detected = centers(boxes), detections >= 0
        peaks[detected] = found.peak[detections[detected]]
        if found.angle is not None:
            tracks["angle"][rows[detected]] = found.angle[detections[detected]]
        angles = tracks["angle"][rows] if self._has_angles else None
        labels = np.array(list(self._labels), np.str_)[tracks["label"][rows]]
        return Regions(boxes, peaks, tracks["score"][rows], labels, id=tracks["id"][rows], angle=angles)


def _completed(boxes: Boxes, tracks: Array, outward: Array) -> tuple[Boxes, Mask]:
    """The boxes, extended to their tracks' sides where they are cut short, and which are partly hidden.

    One edge of such a box is where it was expected, and the other is further in. Taken as it is, the box
    would slow the track down just before it has to coast. A box at the border is extended `outward`.
    """
    expected, jitters = around(tracks["center"], tracks["sides"]), tracks["jitter"]
    inward = (boxes - expected) * _INWARD
    opposite, lengths = inward[:, [2, 3, 0, 1]], sides(expected)[:, [0, 1, 0, 1]]
    hidden = (inward + opposite > _HIDDEN * jitters[:, None] * lengths) & (inward > 2 * abs(opposite))
    whole = boxes - hidden * (inward + opposite) * _INWARD
    if outward.any():
        middles = centers(boxes) + outward * (tracks["sides"] - sides(boxes)) / 2
        whole = np.where(np.tile(outward, 2), around(middles, tracks["sides"]), whole)
    return whole, hidden.any(1)


def _outward(boxes: Boxes, shape: tuple[int, int]) -> Array:
    """Along x and y, -1 or 1 for a box that the lower or the upper border alone cuts off, and else 0."""
    return np.asarray((boxes[:, 2:] > np.subtract(shape[::-1], 1)).astype(int) - (boxes[:, :2] < 1))
