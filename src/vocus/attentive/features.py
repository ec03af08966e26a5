"""Pretrained features of small crops."""

import numpy as np

from vocus.arrays import Boxes, Floats, Pixels
from vocus.attentive.cropping import cut_crops, squares
from vocus.attentive.pretrained import load_pretrained

CROP = 70
CONTEXT = 1.6
_BATCH = 32


def object_crops(image: Pixels, boxes: Boxes) -> Pixels:
    """(n, CROP, CROP, 3): each box with a little of its surroundings."""
    return cut_crops(image, squares(boxes, CONTEXT), CROP, CROP)


def describe(crops: Pixels, model: str, device: str | None) -> Floats:
    """(n, d): one vector of unit length for each of at least one crop."""
    pretrained = load_pretrained("AutoModel", model, device)
    parts = []
    for start in range(0, len(crops), _BATCH):
        tokens = pretrained.run(crops[start : start + _BATCH]).last_hidden_state
        parts.append(tokens[:, 0].cpu().numpy())
    features = np.concatenate(parts)
    return np.asarray(features / np.linalg.norm(features, axis=1, keepdims=True), np.float32)
