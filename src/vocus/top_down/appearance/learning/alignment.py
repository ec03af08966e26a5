"""The angles of rotating examples, which boxes do not give.

They are found by congealing: each example in turn takes the angle at which it is most like the others.
"""

import numpy as np

from vocus.core.boxes import sides
from vocus.kernels.arrays import Array, Boxes, Floats

ANGLES = np.arange(24, dtype=np.float32) * np.float32(2 * np.pi / 24)

_ROUNDS = 6
_STARTS = 8


def best_turns(features: Floats) -> Array:
    """From (objects, angles, features), the index of the angle at which each object is most like the rest."""
    features = features - features.mean(1, keepdims=True)  # what turning does not change says nothing
    features /= np.linalg.norm(features, axis=2, keepdims=True) + 1e-9
    starts = np.unique(np.linspace(0, len(features) - 1, _STARTS).astype(int))
    trials = [_aligned_to(features, features[start, 0]) for start in starts]
    return max(trials, key=lambda turns: float(np.linalg.norm(features[np.arange(len(turns)), turns].sum(0))))


def stretch_of(boxes: Boxes, angles: Floats) -> tuple[float, float]:
    """Fit how the boxes' shape follows their objects' angle, as `Appearance.stretch`."""
    wide, tall = (sides(boxes) ** 2).T
    waves = np.column_stack([np.cos(2 * angles), np.sin(2 * angles)])
    fitted = np.linalg.solve(waves.T @ waves + 0.1 * np.eye(2), waves.T @ ((wide - tall) / (wide + tall)))
    p, q = fitted.clip(-1, 1).tolist()
    return p, q


def _aligned_to(features: Floats, template: Floats) -> Array:
    objects = np.arange(len(features))
    turns = (features @ template).argmax(1)
    for _ in range(_ROUNDS):
        total = features[objects, turns].sum(0)
        for index in objects if len(features) > 1 else ():
            total -= features[index, turns[index]]
            turns[index] = (features[index] @ total).argmax()
            total += features[index, turns[index]]
    return np.asarray(turns)
