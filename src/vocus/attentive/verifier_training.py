"""Learns a verifier by ridge regression: the examples against hard negatives, attention's own false foci."""

import os
from collections.abc import Iterable, Sequence

import numpy as np

from vocus.attentive.embedding import Embedder
from vocus.attentive.verifier import Decision, Verifier, candidates
from vocus.core.boxes import around, centers, contains, iou, sides
from vocus.core.classifier import without_size
from vocus.core.examples import Example, as_examples
from vocus.core.files import PathLike
from vocus.core.progress import Progress, silent
from vocus.core.regions import Regions
from vocus.core.scene import Scene, as_scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes, Floats, Pixels
from vocus.top_down.model import Target
from vocus.top_down.search import search

_MOST_IMAGES = 200
_POSITIVES = (48, 400)  # crops in all: what few boxes are multiplied to, and the most
_NEGATIVES = (100, 400)
_NEGATIVES_PER_IMAGE = 20
_SHIFT, _RESCALE = 0.1, 0.15  # standard deviations of a jittered box, as shares of its side
_RIDGE = 0.0015
_LIKENESS = 0.3  # the share of plain similarity to the examples, which keeps unseen backgrounds low
_CERTAIN_MARGIN = 0.2  # above the best false focus
_SIZE_STEP = 1.7


def learn_verifier(
    examples: Iterable[Example],
    target: Target,
    *,
    model: PathLike = "facebook/dinov2-small",
    device: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Verifier:
    """Learn to tell the object from the other things that `target` draws attention to.

    The examples that taught the target are enough. `model` is the Hugging Face name or folder of a
    vision transformer, and `device` a PyTorch device, by default a GPU where present. Of many
    examples, 200 spread evenly are used. Needs the `models` extra.
    """
    if not isinstance(target, Target):
        raise InputError(f"target must be a Target from vocus.learn, not {type(target).__name__}.")
    chosen = _spread(as_examples(examples))
    boxes = np.vstack([example.boxes for example in chosen])
    name = os.path.abspath(model) if os.path.isdir(model) else os.fspath(model)
    embedder, random, sizes = Embedder.load(name, device), np.random.default_rng(seed), _sizes(boxes)
    copies = -(-_POSITIVES[0] // len(boxes))
    positives, negatives, best_false = [], [], 0.0
    for index, example in enumerate(chosen):
        progress("learning the verifier", index, len(chosen))
        scene = as_scene(example.image)
        true = example.boxes_within(scene.shape)
        true = true[random.permutation(len(true))[: -(-_POSITIVES[1] * len(true) // len(boxes))]]
        if len(true):
            crops = embedder.crops(scene.image, _jittered(true, max(copies, 2), random))
            positives.append(embedder.embed(_turned(crops, target, random)))
        wanted = _negatives_per_image(len(chosen))
        false = _false_foci(scene, example, target, wanted)
        best_false = float(false.score.max(initial=best_false))
        tried = candidates(false if target.fits_boxes else without_size(false), sizes)[0]
        if len(false) < wanted:  # a good target is seldom wrong in its own examples
            salient = _false_foci(scene, example, None, wanted - len(false))
            tried = np.vstack([tried, around(salient.peak, random.choice(sizes, len(salient)))])
        if len(tried):
            negatives.append(embedder.embed(embedder.crops(scene.image, tried)))
    progress("learning the verifier", len(chosen), len(chosen))
    if not negatives:
        raise InputError(
            "attention finds nothing but the object in the examples. Add photos with background."
        )
    weights, bias = _linear_decision(np.vstack(positives), np.vstack(negatives))
    certain = max(1.0, best_false + _CERTAIN_MARGIN)
    decision = Decision(
        name, tuple(weights.round(6).tolist()), bias, certain, tuple(map(tuple, sizes.tolist()))
    )
    return Verifier(decision, target, device=device)


def _spread(examples: Sequence[Example]) -> list[Example]:
    """All examples, or an even choice in which backgrounds do not crowd out the few with boxes."""
    kinds = [[one for one in examples if bool(len(one.boxes)) == boxed] for boxed in (True, False)]
    if not kinds[0]:
        raise InputError("no example has a box. Mark the object in at least one image.")
    most = _MOST_IMAGES - min(_MOST_IMAGES // 2, *map(len, kinds))
    return [example for kind in kinds if kind for example in kind[:: -(-len(kind) // most)]]


def _sizes(boxes: Boxes) -> Array:
    """One to three box shapes that span most of the examples' sizes."""
    extents = sides(boxes)
    longer = extents.max(1)
    least, most = np.percentile(longer, [10, 90])
    count = int(np.clip(np.log(most / least) / np.log(_SIZE_STEP) + 1, 1, 3))
    steps = np.geomspace(least, most, 2 * count + 1)[1::2]
    shapes: Array = steps[:, None] * np.median(extents / longer[:, None], axis=0)
    return shapes


def _negatives_per_image(images: int) -> int:
    return int(np.clip(_NEGATIVES_PER_IMAGE * images, *_NEGATIVES)) // images or 1


def _false_foci(scene: Scene, example: Example, target: Target | None, count: int) -> Regions:
    known = np.vstack([example.boxes, example.ignore])
    foci = search(scene, target, foci=count + 2 * len(known))
    on_object = contains(known, foci.peak).any(1) | (iou(foci.xyxy, known) > 0.3).any(1)
    return foci[~on_object][:count]


def _jittered(boxes: Boxes, copies: int, random: np.random.Generator) -> Boxes:
    """The boxes, then copies that are off as much as a fitted box may be."""
    more = np.tile(boxes, (copies - 1, 1))
    middles = centers(more) + random.normal(0, _SHIFT, (len(more), 2)) * sides(more)
    return np.vstack(
        [boxes, around(middles, sides(more) * np.exp(random.normal(0, _RESCALE, (len(more), 1))))]
    )


def _turned(crops: Pixels, target: Target, random: np.random.Generator) -> Pixels:
    """Mirror and rotate crops at random, as far as the target was taught that way."""
    mirrors, rotates = target.method.mirrors, target.method.rotates
    for crop in crops:
        turned = np.rot90(crop, int(random.integers(4)) if rotates else 0)
        crop[...] = turned[:, ::-1] if mirrors and random.random() < 0.5 else turned
    return crops


def _linear_decision(positives: Floats, negatives: Floats) -> tuple[Array, float]:
    """Weights and bias that give the negatives a mean score of 0 and the positives of 1.

    It is ridge regression with both classes weighted equally, blended with the positives' mean.
    """
    first, second = positives.astype(float), negatives.astype(float)
    likeness, background = first.mean(0), second.mean(0)
    moments = (first.T @ first / len(first) + second.T @ second / len(second)) / 2
    ridge = np.linalg.solve(moments + _RIDGE * np.eye(len(moments)), likeness)
    gaps = np.array([ridge, likeness]) @ (likeness - background)
    if not (gaps > 1e-6).all():
        raise InputError(
            "the model sees no difference between the boxes and their background. Check the boxes."
        )
    weights = (1 - _LIKENESS) * ridge / gaps[0] + _LIKENESS * likeness / gaps[1]
    return weights, float(-weights @ background)
