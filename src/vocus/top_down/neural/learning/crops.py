"""Learning the crop head: kernel ridge regression on crops around objects, near misses and proposals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.random import Generator

from vocus.core.boxes import centers, contains, iou, paired_iou, sides
from vocus.kernels.arrays import Array, Boxes, Floats, Mask
from vocus.kernels.simd import LANES
from vocus.kernels.threads import parallel_map
from vocus.top_down.cholesky import gram
from vocus.top_down.neural.crops import (
    EVENING,
    CropHead,
    Cropping,
    Likeness,
    as_features,
    as_samples,
    change_features,
    trusted_changes,
)
from vocus.top_down.neural.features import CROP_LENGTH, crop_features
from vocus.top_down.neural.inputs import as_input, patches_of
from vocus.top_down.neural.learning.augmentation import jittered, random_tones, turned
from vocus.top_down.neural.learning.ridge import kernel_ridge, with_fewer_samples
from vocus.top_down.neural.learning.sampling import Photo, Sampler
from vocus.top_down.neural.objectness import Guess
from vocus.top_down.neural.pretrained import world
from vocus.top_down.neural.regression import CHANGES, changes_to, within
from vocus.top_down.neural.trunk import Network

_JITTERED, _CUT, _MIRRORED = 850, 130, 60  # crops in all
_REJECTED, _EACH_REJECTED = 400, 4  # crops of rejected boxes: the most in all, and of one
_SPREADS = (0.03, 0.06, 0.12, 0.25)
_MISSED, _MATCHED = 0.3, 0.75  # the IoUs at which a crop should score 0 and 1
_SHARPNESS, _RIDGE = 4.0, 0.4
_BOX_RIDGE = 5.0
_GAIN, _LEAST_GAIN = 0.9, 0.25  # of objectness
_KEPT = 896  # samples in a head for each unit of effort, since each costs time in every search
_MOST_HIDDEN = 0.55  # of an object that the image's border cuts
_FOLDS = 8
_BLOCK = 192  # crops whose likeness one thread computes
_OPEN = np.array([-np.inf, -np.inf, np.inf, np.inf])


class Crops(NamedTuple):
    """int8 `samples`, their (n, classes + CHANGES) `goals`, and their IoU with the nearest object."""

    samples: Array
    goals: Floats
    overlaps: Array

    @classmethod
    def joined(cls, parts: Sequence[Crops]) -> Crops:
        """All of several."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def is_known(photo: Photo, boxes: Boxes) -> Mask:
    """Which boxes can be judged: those on a boxed object, and those outside all unknown places."""
    on_object = iou(boxes, photo.boxes).max(1, initial=0) > _MISSED
    return np.asarray(on_object | ~contains(photo.unknown, centers(boxes)).any(1))


def crops_of(sampler: Sampler, cropping: Cropping, photo: Photo, proposed: Boxes, random: Generator) -> Crops:
    """The `proposed` boxes as a search sees them, followed by augmented crops of the photo's own boxes."""

    def cut(boxes: Boxes, mirrors: Array, angles: Array, frames: Boxes | Array = _OPEN) -> Crops:
        tones = random_tones(len(boxes), random) if boxes is not proposed else np.eye(3, 4)
        return _crops(sampler, cropping, photo, boxes, mirrors, angles, tones, frames)

    def near(boxes: Boxes, spreads: Sequence[float]) -> Boxes:
        return within(jittered(boxes, random.choice(spreads, (len(boxes), 1)), random), photo.pyramids.shape)

    def objects(budget: int) -> Boxes:
        return photo.boxes[sampler.draw_objects(photo, budget, random)]

    varied = near(objects(_JITTERED), _SPREADS)
    rejected = random.permutation(photo.rejected.repeat(_EACH_REJECTED, 0))[: sampler.share(_REJECTED)]
    varied = np.vstack([varied[is_known(photo, varied)], near(rejected, _SPREADS[:1])])
    whole = objects(_CUT)
    side = random.integers(4, size=(len(whole), 1)) == np.arange(4)
    hidden = random.uniform(0.1, _MOST_HIDDEN, (len(whole), 1)) * np.hstack([sides(whole), -sides(whole)])
    frames = np.where(side, whole + hidden, _OPEN)
    halves = _framed(near(_framed(whole, frames), _SPREADS[:2]), frames)
    parts = [
        cut(proposed, np.ones(len(proposed)), np.zeros(len(proposed))),
        cut(varied, sampler.random_mirrors(len(varied), random), sampler.random_angles(len(varied), random)),
        cut(halves, np.ones(len(halves)), np.zeros(len(halves)), frames),
    ]
    if not sampler.mirror:  # a mirror image is then something else
        others = near(objects(_MIRRORED), _SPREADS[:1])
        samples, goals, overlaps = cut(others, -np.ones(len(others)), np.zeros(len(others)))
        unlike = _differs_mirrored(sampler, cropping, photo, others)
        parts.append(Crops(samples[unlike], 0 * goals[unlike], 0 * overlaps[unlike]))
    return Crops.joined(parts)


class FittedCrops(NamedTuple):
    """A head, and what it gives for each crop when that crop's part is left out of learning."""

    head: CropHead
    scores: Floats
    changes: Floats
    guess: Guess
    counts: list[int]

    def finished(self, easy: bool) -> tuple[CropHead, list[Floats]]:
        """The head with its gain of objectness, and the left-out outputs of each part.

        An `easy` object always looks much the same, so its examples say more about it than objectness does.
        Nor can objectness tell classes apart, so it counts less among several.
        """
        gain = round(max(0 if easy else _GAIN / self.head.classes**0.5, _LEAST_GAIN), 2)
        head = replace(self.head, gain=gain)
        outputs = head.with_guess(self.scores, self.changes, self.guess)
        return head, np.split(outputs, np.cumsum(self.counts))[:-1]


def fit_crops(network: Network, cropping: Cropping, parts: Sequence[Crops], effort: float) -> FittedCrops:
    """With more `effort` there are more samples, which can carry a narrower and less smoothed kernel."""
    things, outputs = world().samples, parts[0].goals.shape[1]
    general = Crops(things, np.zeros((len(things), outputs), np.float32), np.zeros(len(things)))
    samples, goals, overlaps = Crops.joined([*parts, general])
    counts = [len(part.samples) for part in parts]
    groups = np.append(np.arange(len(parts)) % _FOLDS, -1).repeat([*counts, len(things)])
    folds = [groups == fold for fold in range(min(len(parts), _FOLDS))]
    sharpness, ridge = round(_SHARPNESS * max(effort, 1) ** 0.3, 2), _RIDGE / max(effort, 1)
    features = as_features(samples)
    blocks, guess = np.split(features, range(_BLOCK, len(features), _BLOCK)), network.objectness(features)
    likeness = np.concatenate(parallel_map(Likeness(samples, sharpness), blocks))
    likeness += likeness.T  # rounding leaves it not quite symmetric
    likeness /= 2
    weights, scores = kernel_ridge(likeness, goals[:, :-CHANGES], ridge, folds)
    kept, weights = with_fewer_samples(likeness, weights, int(_KEPT * max(effort, 1)))

    near, described = overlaps > _MISSED, change_features(features, guess)
    some, rest = described[near], (goals[:, -CHANGES:] - trusted_changes(guess))[near]
    duals, left_out = kernel_ridge(gram(some), rest, _BOX_RIDGE, [fold[near] for fold in folds])
    box_weights = duals.T @ some
    changes = described @ box_weights.T
    changes[near] = left_out

    tightness = round(float(np.average(guess.tightness, weights=goals[:, :-CHANGES].max(1) ** 4 + 1e-9)), 3)
    arrays = samples[kept], weights.astype("<f4"), box_weights.astype("<f4")
    head = CropHead(cropping, outputs - CHANGES, sharpness, tightness, 0, *(one.tobytes() for one in arrays))
    return FittedCrops(head, scores, changes, guess, counts)


def _crops(
    sampler: Sampler,
    cropping: Cropping,
    photo: Photo,
    boxes: Boxes,
    mirrors: Array,
    angles: Array,
    tones: Array,
    frames: Boxes,
) -> Crops:
    """Crops of these boxes. Each sees the image as if it ended at its frame."""
    count, pivots = len(boxes), centers(boxes)
    seen = turned(boxes, pivots, angles)
    goals, overlaps = np.zeros((count, sampler.classes + CHANGES), np.float32), np.zeros(count)
    if len(photo.boxes):
        nearest = iou(boxes, photo.boxes).argmax(1)
        truth = _framed(photo.boxes[nearest], frames)
        overlaps = paired_iou(boxes, truth)
        goals[np.arange(count), photo.classes[nearest]] = ((overlaps - _MISSED) / (_MATCHED - _MISSED)).clip(
            0, 1
        )
        goals[:, -CHANGES:] = changes_to(seen, turned(truth, pivots, angles))
        goals[:, -CHANGES] *= mirrors
    poses = cropping.poses(seen)
    limits = ((frames - np.tile(pivots, 2)) / np.tile(poses[:, 2:4], 2) + 0.5).clip(0, 1) * (
        cropping.side - 1
    )
    poses[:, :2], poses[:, 2], poses[:, 4] = pivots, poses[:, 2] * mirrors, angles
    tones, parts = np.broadcast_to(tones, (count, 3, 4)), [np.empty((0, CROP_LENGTH), np.int16)]
    for start in range(0, count, LANES):
        some = slice(start, start + LANES)
        patches = patches_of(photo.pyramids.octaves[0], poses[some], (cropping.side,) * 2)
        batch = as_input(patches, len(poses[some]), tones[some], EVENING)
        if frames is not _OPEN:
            for crop, (left, top, right, bottom) in zip(batch, limits[some].round().astype(int), strict=True):
                places = np.arange(cropping.side)  # beyond a real border, too, its last pixels repeat
                crop[...] = crop[places.clip(top, bottom)][:, places.clip(left, right)]
        parts.append(crop_features(sampler.network(batch)))
    return Crops(as_samples(np.concatenate(parts)), goals, overlaps)


def _differs_mirrored(sampler: Sampler, cropping: Cropping, photo: Photo, boxes: Boxes) -> Mask:
    """Which boxes look different in a mirror. A symmetric object would be taught as its own opposite."""
    poses = cropping.poses(boxes) * (1, 1, 0.8, 0.8, 1)
    patches = patches_of(photo.pyramids.octaves[0], poses, (8, 8))
    colors = as_input(patches, len(boxes)).astype(np.float32)
    change = ((colors - colors[:, :, ::-1]) ** 2).mean((1, 2, 3))
    return np.asarray(change > colors.var((1, 2)).mean(1))


def _framed(boxes: Boxes, frames: Boxes) -> Boxes:
    first = np.maximum(boxes[:, :2], frames[..., :2])
    return np.hstack([first, np.maximum(np.minimum(boxes[:, 2:], frames[..., 2:]), first + 0.5)])
