"""Runs a cascade on a stack of window-sized patches, with the same sums as the detector's."""

import numpy as np

from vocus.cascade.feature_values import STAGE_MARGIN
from vocus.cascade.model import Cascade
from vocus.cascade.training.samples import FeatureRows, Samples, feature_values
from vocus.kernels import simd
from vocus.kernels.arrays import Array, Floats, Mask, Pixels
from vocus.kernels.jit import kernel
from vocus.kernels.simd import LANES

_CHUNK = 256  # patches judged together, within the cache


def stage_sums(cascade: Cascade, patches: Pixels) -> Array:
    """(stages, patches): the sum of each stage, or −∞ for a patch at or below the contrast floor."""
    stages = cascade.stages
    feature_rows, roots = FeatureRows.of(stages, cascade.window), stages.roots()
    children = np.where(stages.children > 0, stages.children + roots[:, None], 0)
    trees_by_stage = np.split(np.unique(roots), np.cumsum(stages.stage_sizes)[:-1])
    sums = np.empty((len(stages), len(patches)))
    for start in range(0, len(patches), _CHUNK):
        samples = Samples(patches[start : start + _CHUNK], cascade.min_contrast)
        values = feature_values(samples.table(), feature_rows)
        _decide(values, stages.thresholds, children, stages.leaves)
        for stage, trees in zip(sums, trees_by_stage, strict=False):
            total = values[trees, : len(samples)].sum(0, dtype=np.float64)
            stage[start : start + _CHUNK] = np.where(samples.gains > 0, total, -np.inf)
    return sums


def accepts(cascade: Cascade, patches: Pixels) -> Mask:
    """Whether each of the (n, height, width) patches passes every stage."""
    floors = cascade.stages.stage_thresholds - STAGE_MARGIN
    return np.asarray((stage_sums(cascade, patches) >= floors[:, None]).all(0))


@kernel
def _decide(values: Floats, thresholds: Floats, children: Array, leaves: Floats) -> None:
    """Replace each node's feature values by the leaves that its samples reach, last node first."""
    length = values.shape[1]
    for node in range(len(values) - 1, -1, -1):
        left, right = children[node, 0], children[node, 1]
        for at in range(0, length, LANES):
            low = simd.load(values, left * length + at, LANES) if left else simd.splat(leaves[node, 0], LANES)
            high = (
                simd.load(values, right * length + at, LANES) if right else simd.splat(leaves[node, 1], LANES)
            )
            below = simd.load(values, node * length + at, LANES) < thresholds[node]
            simd.store(values, node * length + at, simd.where(below, low, high))
