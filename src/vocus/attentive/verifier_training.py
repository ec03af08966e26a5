"""Learning a verifier against attention's own false foci."""

from collections.abc import Iterable

import numpy as np

from vocus.attention.scene import as_scene
from vocus.attentive.cropping import around, sides
from vocus.attentive.features import describe, object_crops
from vocus.attentive.verifier import Decision, Verifier
from vocus.examples import Example
from vocus.files import PathLike
from vocus.metrics import contains
from vocus.progress import Progress, silent
from vocus.target.model import Target
from vocus.target.search import search


def learn_verifier(
    examples: Iterable[Example],
    target: Target,
    *,
    model: PathLike = "facebook/dinov2-small",
    device: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Verifier:
    """Learn to tell the object from the other things that attention points to."""
    examples = list(examples)
    size = np.median(sides(np.vstack([example.boxes for example in examples])), axis=0)
    features, truth = [], []
    for index, example in enumerate(examples):
        progress("learning the verifier", index, len(examples))
        scene = as_scene(example.image)
        foci = search(scene, target, foci=20)
        foci = foci[~contains(np.vstack([example.boxes, example.ignore]), foci.peak).any(1)]
        boxes = np.vstack([example.boxes, foci.xyxy if target.fits_boxes else around(foci.peak, size)])
        features.append(describe(object_crops(scene.image, boxes), str(model), device))
        truth += [1.0] * len(example.boxes) + [-1.0] * len(foci)
    rows = np.vstack(features)
    weights = rows.T @ np.linalg.solve(rows @ rows.T + 0.3 * np.eye(len(rows)), truth)
    return Verifier(
        Decision(str(model), tuple(weights.tolist()), 0.5, (tuple(size.tolist()),)), target, device=device
    )
