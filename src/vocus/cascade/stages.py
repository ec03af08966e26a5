"""Boosted stages of decision trees, as flat arrays that are checked once."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from vocus.errors import InputError
from vocus.kernels.arrays import Array, frozen

_PER_NODE = {
    "rects": (np.int32, (3, 4)),
    "weights": (np.float32, (3,)),
    "tilted": (np.bool_, ()),
    "thresholds": (np.float32, ()),
    "children": (np.int32, (2,)),
    "leaves": (np.float32, (2,)),
    "subsets": (np.int32, (8,)),
}
_PER_GROUP = {
    "tree_sizes": (np.int32, ()),
    "stage_sizes": (np.int32, ()),
    "stage_thresholds": (np.float32, ()),
}


@dataclass(frozen=True, eq=False, repr=False)
class Stages:
    """The stages of a cascade. Nodes lie tree after tree, and trees stage after stage.

    Each of the n nodes has its own feature, as `vocus.cascade.feature_values` defines it:

    - `rects` (n, 3, 4): x y w h in the window. A rectangle of weight 0 is unused.
    - `weights` (n, 3) and `tilted` (n,).
    - `thresholds` (n,): a window goes left when its value is below the threshold.
    - `children` (n, 2): left and right, as later nodes counted from the tree's root; 0 is a leaf.
    - `leaves` (n, 2): what the tree adds to the stage's sum where the child is 0.
    - `subsets` (n, 8), for LBP cascades only: the 256 bits of the codes that go left.

    `tree_sizes` counts the nodes of each tree, and `stage_sizes` the trees of each stage. A stage
    adds its leaves in float64, and passes sums that reach `stage_thresholds` less 1e-5.
    `Stages()` has no stage, and passes everything.
    """

    rects: Array = ()  # type: ignore[assignment]
    weights: Array = ()  # type: ignore[assignment]
    tilted: Array = ()  # type: ignore[assignment]
    thresholds: Array = ()  # type: ignore[assignment]
    children: Array = ()  # type: ignore[assignment]
    leaves: Array = ()  # type: ignore[assignment]
    tree_sizes: Array = ()  # type: ignore[assignment]
    stage_sizes: Array = ()  # type: ignore[assignment]
    stage_thresholds: Array = ()  # type: ignore[assignment]
    subsets: Array = ()  # type: ignore[assignment]

    def __post_init__(self) -> None:
        for name, (dtype, row) in (_PER_NODE | _PER_GROUP).items():
            vars(self)[name] = _checked_copy(name, getattr(self, name), dtype, row)
        self._check_counts()
        self._check_trees()

    def __len__(self) -> int:
        return len(self.stage_sizes)

    def __repr__(self) -> str:
        return f"<{len(self)} stages, {len(self.tree_sizes)} {'LBP' if self.lbp else 'Haar'} trees>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stages) and all(map(np.array_equal, self._arrays(), other._arrays()))

    def __hash__(self) -> int:
        return hash(self.stage_sizes.tobytes())

    def __reduce__(self) -> tuple[type[Stages], tuple[Array, ...]]:
        return Stages, self._arrays()

    @property
    def lbp(self) -> bool:
        """Whether the features are local binary patterns rather than Haar features."""
        return len(self.subsets) > 0

    @classmethod
    def concatenate(cls, parts: Iterable[Stages]) -> Stages:
        """Chain stages in the order given."""
        return cls(*map(np.concatenate, zip(*(part._arrays() for part in parts), strict=True)))

    def first(self, count: int) -> Stages:
        """The first `count` stages."""
        trees = int(self.stage_sizes[:count].sum())
        nodes = int(self.tree_sizes[:trees].sum())
        return Stages(
            **{name: getattr(self, name)[:nodes] for name in _PER_NODE},
            tree_sizes=self.tree_sizes[:trees],
            stage_sizes=self.stage_sizes[:count],
            stage_thresholds=self.stage_thresholds[:count],
        )

    def roots(self) -> Array:
        """For each node, the index of its tree's root."""
        return np.repeat(np.cumsum(self.tree_sizes) - self.tree_sizes, self.tree_sizes)

    def _arrays(self) -> tuple[Array, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    def _check_counts(self) -> None:
        if (self.tree_sizes < 1).any() or (self.stage_sizes < 1).any():
            raise InputError("every stage needs a tree, and every tree a node.")
        expected = dict.fromkeys(_PER_NODE, self.tree_sizes.sum(dtype=np.int64))
        expected |= {
            "tree_sizes": self.stage_sizes.sum(dtype=np.int64),
            "stage_thresholds": np.int64(len(self)),
        }
        for name, count in expected.items():
            if len(getattr(self, name)) != count and (name != "subsets" or self.lbp):
                raise InputError(f"{name} has {len(getattr(self, name))} rows, but {count} are needed.")

    def _check_trees(self) -> None:
        roots, sizes = self.roots()[:, None], np.repeat(self.tree_sizes, self.tree_sizes)[:, None]
        own, inner = np.arange(len(roots))[:, None] - roots, self.children != 0
        if (inner & ((self.children <= own) | (self.children >= sizes))).any():
            raise InputError("a node's child must be a leaf or a later node of the same tree.")
        parents = np.bincount((roots + self.children)[inner], minlength=len(roots))
        if (parents != (own[:, 0] > 0)).any():
            raise InputError("each node below a tree's root must have exactly one parent.")


def _checked_copy(name: str, values: Any, dtype: Any, row: tuple[int, ...]) -> Array:
    try:
        given = np.asarray(values, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers ({error}).") from error
    if given.size and (given.ndim == 0 or given.shape[1:] != row):
        raise InputError(f"{name} must have rows of shape {row}, but has shape {given.shape}.")
    with np.errstate(all="ignore"):
        array = given.astype(dtype)
    if dtype is np.float32 and not np.isfinite(array).all():
        raise InputError(f"{name} must be finite.")
    if dtype is not np.float32 and (array != given).any():
        raise InputError(f"{name} must be {'0 or 1' if dtype is np.bool_ else 'whole numbers of 32 bits'}.")
    return frozen(array.reshape(-1, *row))
