"""One regression tree (CART) fitted to weighted samples.

A node is found in two rounds. Many random features compete on a few samples, drawn in proportion to
their weights, which is weight trimming without its bias. The best few then compete on all samples.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vocus.cascade.training.samples import CornerTable, FeatureRows, Samples, feature_values
from vocus.cascade.training.splitting import DRAWN, best_splits, drawn_merits
from vocus.kernels.arrays import Array, Floats, Mask
from vocus.kernels.jit import kernel
from vocus.kernels.threads import parallel_map

_FINALISTS = 24  # at least, and else one feature in 200
_SHRINKAGE = 0.5  # half steps spread a stage over more features, which carries over better
_SHARE = 2048  # features worth a thread's while
_LEAST_WEIGHT = 1e-3  # a node with less of either class is not split


class Node(NamedTuple):
    """A split by one of the candidate features. Children count from the root, and 0 is a leaf."""

    feature: int
    threshold: float
    children: list[int]
    leaves: list[float]


@dataclass
class Grower:
    """Grows trees on the first samples, `positives` objects and then backgrounds; the rest only follow."""

    samples: Samples
    positives: int
    candidates: FeatureRows
    tries: int  # features per node
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self._table = self.samples.table()

    def grow(self, weights: Floats, depth: int) -> tuple[list[Node], Floats]:
        """The nodes of a tree for `weights` that add up to 1, and its output for every sample."""
        nodes: list[Node] = []
        outputs = np.zeros(len(self.samples), np.float32)
        self._branch(np.ones(len(self.samples), np.bool_), weights, depth, nodes, outputs)
        return nodes, outputs

    def _branch(self, reached: Mask, weights: Floats, depth: int, nodes: list[Node], outputs: Floats) -> None:
        """Append the subtree for the samples that `reached` it, and add its leaves to their outputs."""
        feature, threshold, below = self._split(weights)
        node = Node(feature, threshold, [0, 0], [0.0, 0.0])
        nodes.append(node)
        for side, goes in enumerate((below, ~below)):
            share = weights * goes[: len(weights)]
            objects, backgrounds = float(share[: self.positives].sum()), float(share[self.positives :].sum())
            if depth > 1 and min(objects, backgrounds) > _LEAST_WEIGHT:
                node.children[side] = len(nodes)
                self._branch(reached & goes, share, depth - 1, nodes, outputs)
            else:
                # Gentle AdaBoost's weighted mean, drawn toward 0 where a leaf holds hardly a sample.
                mean = (objects - backgrounds) / (objects + backgrounds + 1 / len(weights))
                node.leaves[side] = _SHRINKAGE * mean
                outputs += (reached & goes) * np.float32(node.leaves[side])

    def _split(self, weights: Floats) -> tuple[int, float, Mask]:
        numbers = self._first_round(weights)
        finalists = self.candidates.take(numbers)
        thresholds, merits = best_splits(self._table, finalists, weights, self.positives, zooms=1)
        best = int(merits.argmax())
        values = feature_values(self._table, finalists.take(slice(best, best + 1)))[0, : len(self.samples)]
        return numbers.item(best), thresholds.item(best), values < thresholds[best]

    def _first_round(self, weights: Floats) -> Array:
        table, drawn_weights = self._draw(weights)
        count = min(self.tries, len(self.candidates.weights))
        first = int(self.rng.integers(len(self.candidates.weights) - count + 1))

        def merits(start: int) -> Floats:
            feature_rows = self.candidates.take(slice(start, min(start + _SHARE, first + count)))
            return drawn_merits(table, feature_rows, drawn_weights)

        merit = np.concatenate(parallel_map(merits, range(first, first + count, _SHARE)))
        finalists = min(max(_FINALISTS, count // 200), count)
        return first + np.flatnonzero(merit >= np.sort(merit)[-finalists])[:finalists]

    def _draw(self, weights: Floats) -> tuple[CornerTable, tuple[float, float]]:
        """Equally many samples of each class, and the weight that each of them stands for."""
        rows = np.empty(2 * DRAWN, np.int64)
        of_object = _resample(weights, 0, self.positives, self.rng.random(), rows[:DRAWN])
        of_background = _resample(weights, self.positives, len(weights), self.rng.random(), rows[DRAWN:])
        return self.samples.table(rows), (of_object, of_background)


@kernel(brief=True, allocates=False)
def _resample(weights: Floats, start: int, stop: int, offset: float, rows: Array) -> float:
    """Systematic resampling: take rows at even steps through the running weight. Returns the step."""
    total = 0.0
    for row in range(start, stop):
        total += weights[row]
    step, running, row = total / len(rows), np.float64(weights[start]), start
    for index in range(len(rows)):
        while row < stop - 1 and running <= (index + offset) * step:
            row += 1
            running += weights[row]
        rows[index] = row
    return step
