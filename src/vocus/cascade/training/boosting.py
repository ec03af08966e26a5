"""Learns one stage by Gentle AdaBoost, and sets its threshold on samples that the trees have not seen."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from vocus.cascade.model import Cascade
from vocus.cascade.stages import Stages
from vocus.cascade.training.feature_space import Features
from vocus.cascade.training.samples import FeatureRows, Samples
from vocus.cascade.training.settings import TrainingSettings
from vocus.cascade.training.trees import Grower, Node
from vocus.core.progress import Progress
from vocus.kernels.arrays import Array, Pixels

# A stage has a budget of trees, which doubles whenever only a quarter as many windows reach it.
_FIRST_TREES = 4  # the first stage's budget
_ENOUGH_TREES = 32  # up to here a stage spends its whole budget, since fewer trees generalize badly
_CLEARANCE = 1e-4  # more than the detector's margin and a threshold's rounding


class Patches(NamedTuple):
    """(n, height, width) patches of one class: those to learn from, and those held back."""

    training: Pixels
    held_back: Pixels


def boost(
    objects: Patches,
    backgrounds: Patches,
    cascade: Cascade,
    features: Features,
    settings: TrainingSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> Stages:
    """The next stage of `cascade`, from the candidate `features`.

    It is done when both goals hold on held-back samples. Few examples may never allow that, so once
    it has spent its budget of trees, the hit rate need only hold on the training samples.
    """
    parts = [objects.training, backgrounds.training, objects.held_back, backgrounds.held_back]
    positives, trained, judged, _ = np.cumsum([len(part) for part in parts]).tolist()
    samples = Samples(np.concatenate(parts), cascade.min_contrast)
    grower = Grower(samples, positives, FeatureRows.of(features, cascade.window), settings.features, rng)
    labels = np.where(np.arange(trained) < positives, 1, -1)
    weights = np.where(labels > 0, 1 / positives, 1 / (trained - positives))
    affordable = _FIRST_TREES * settings.false_alarm ** (-len(cascade.stages) / 2)
    sums, trees = np.zeros(len(samples)), []
    while True:
        weights /= weights.sum()
        nodes, outputs = grower.grow(weights.astype(np.float32), settings.depth)
        trees.append(nodes)
        sums += outputs
        weights *= np.exp(-labels * outputs[:trained])
        progress("adding trees", len(trees), 0)
        if len(trees) < min(affordable, _ENOUGH_TREES, settings.max_trees):
            continue
        needed = _rejecting(sums[judged:], settings.false_alarm)
        allowed = _keeping(sums[:positives], settings.hit_rate)
        safe = min(allowed, _keeping_unseen(sums[trained:judged], settings.hit_rate))
        if needed <= (allowed if len(trees) >= affordable else safe) or len(trees) == settings.max_trees:
            # Half of any room between the goals goes to objects that are unlike the examples.
            return _as_stage(trees, features, min(max(needed, (needed + safe) / 2), allowed))


def _rejecting(sums: Array, false_alarm: float) -> float:
    """The lowest threshold that at most a share `false_alarm` of `sums` reach."""
    return float(np.sort(sums)[-1 - int(false_alarm * len(sums))] + _CLEARANCE)


def _keeping(sums: Array, hit_rate: float) -> float:
    """The highest threshold that at least a share `hit_rate` of `sums` reach."""
    return float(np.sort(sums)[int((1 - hit_rate) * len(sums))])


def _keeping_unseen(sums: Array, hit_rate: float) -> float:
    """A few objects say little about the worst in two hundred, so the normal curve's tail counts too."""
    tail = sums.mean() - NormalDist().inv_cdf(min(hit_rate, 0.9999)) * sums.std()
    return min(_keeping(sums, hit_rate), float(tail))


def _as_stage(trees: list[list[Node]], features: Features, threshold: float) -> Stages:
    chosen, thresholds, children, leaves = map(
        np.array, zip(*(node for tree in trees for node in tree), strict=True)
    )
    return Stages(
        *features.take(chosen),
        thresholds,
        children,
        leaves,
        tree_sizes=np.array([len(tree) for tree in trees]),
        stage_sizes=np.array([len(trees)]),
        stage_thresholds=np.array([threshold]),
    )
