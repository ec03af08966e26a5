"""Fingerprints of the first boxes, and boxes for their exact copies within the examples."""

import math
from collections.abc import Sequence

import numpy as np

from vocus.core.examples import Example
from vocus.core.metrics import overlap_any
from vocus.core.regions import Regions
from vocus.core.scene import as_scene
from vocus.kernels.arrays import Boxes
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.learning.training_set import photo_threads
from vocus.top_down.neural.copies import Fingerprint, copies_in
from vocus.top_down.neural.model import MOST_FINGERPRINTS


def fingerprints_of(
    examples: Sequence[Example], chosen: Sequence[int], labels: Sequence[str]
) -> tuple[tuple[Fingerprint, ...], list[Example], int]:
    """The fingerprints, the examples with unboxed copies boxed, and how many those are.

    A copy of an object cannot be taught as background. Only the first few examples are compared.
    """
    some = [index for index in chosen if len(examples[index].boxes)][:MOST_FINGERPRINTS]
    found: dict[Fingerprint, None] = {}
    for index in some:
        example, image = examples[index], as_scene(examples[index].image).image
        boxes = example.boxes_within(image.shape)[: MOST_FINGERPRINTS // len(some)]
        for box, label in zip(boxes, example.regions.label.tolist(), strict=False):
            if (own := Fingerprint.of(image, box, labels.index(label))) is not None:
                found[own] = None

    def copies_of(index: int) -> dict[Fingerprint, Boxes]:
        return copies_in(as_scene(examples[index].image).image, tuple(found))

    completed, added, matches = list(examples), 0, parallel_map(copies_of, some, photo_threads())
    for index, matched in zip(some, matches, strict=True):
        example = completed[index]
        for own, copies in matched.items():
            if overlap_any(copies, example.rejected).any():  # then only what lies around it tells them apart
                found.pop(own, None)
            if own not in found:
                continue
            new = copies[~overlap_any(copies, np.vstack([example.boxes, example.ignore]))]
            example = example.replace(
                boxes=Regions.concatenate([example.regions, Regions(new, label=labels[own.label])])
            )
            added += len(new)
        completed[index] = example
    return tuple(found), completed, added


def is_drawn(example: Example) -> bool:
    """Whether the first box shows graphics, such as an icon: a few exact colors then fill most of it."""
    image = as_scene(example.image).image
    left, top, right, bottom = example.boxes_within(image.shape)[0]
    pixels = np.atleast_3d(image[int(top) : math.ceil(bottom), int(left) : math.ceil(right)])
    colors = pixels.astype(np.int32) @ 256 ** np.arange(pixels.shape[2])
    counts = np.sort(np.unique(colors, return_counts=True)[1])[::-1]
    # A product photo has one such color too, around the object.
    return bool(counts[:4].sum() > 0.55 * colors.size and counts[1:4].sum() > 0.15 * counts[1:].sum())
