"""A classifier that confirms or rejects foci: a linear probe on pretrained features of a crop at each."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar

import msgspec
import numpy as np

from vocus.attentive.embedding import FEATURES, Embedder
from vocus.attentive.merging import UNCUT, merge_looks
from vocus.core.boxes import around, clipped
from vocus.core.classifier import has_size
from vocus.core.files import PathLike
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.core.stored import StoredFormat
from vocus.errors import FileError, InputError
from vocus.kernels.arrays import Array, Boxes
from vocus.top_down.model import Target

FORMAT = StoredFormat(
    "vocus-verifier",
    2,
    "verifier file",
    "Make one with `vocus learn --verifier`.",
    migrations={1: lambda fields: fields | {"features": "vit-patches-1"}},
)

# Attention and the crops both score about 0 for background and 1 for the examples.
_CROP_SHARE = 0.6  # of the final score
_HOPELESS = 0.4  # a focus below this attention score gets no crop,
_NEAR_BEST = 0.2  # unless it is this near to the best
_ROUGH_OVERLAP = 0.1  # foci without a fitted box may lie on opposite rims of one object

_Side = Annotated[float, msgspec.Meta(gt=0, le=1e6)]
_Number = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]


class Decision(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a verifier has learned.

    A crop scores `weights` · features + `bias`. A focus whose attention score is above `certain`
    needs no crop. One of unknown size is tried at each of `sizes`, as width and height in pixels.
    """

    model: str
    weights: tuple[_Number, ...]
    bias: _Number
    certain: _Number
    sizes: Annotated[tuple[tuple[_Side, _Side], ...], msgspec.Meta(min_length=1, max_length=8)]


class _VerifierFile(msgspec.Struct):
    features: str
    min_score: float
    decision: Decision
    target: dict[str, Any]  # a whole target file


@dataclass(frozen=True)
class Verifier:
    """What `learn_verifier` returns: a classifier that keeps the foci which show the object.

    Its scores are about 0 for background and 1 for the examples; it keeps those from `min_score`.
    `target` is the one it was learned with, which `detect` uses unless it is given another.
    `device` is a PyTorch device; by default a GPU is used where present.
    """

    decision: Decision = field(repr=False)
    target: Target
    min_score: float = 0.5
    device: str | None = None
    trusts_attention: bool = True  # whether the foci's scores are those of its own target
    scan: ClassVar[None] = None  # it judges foci, and cannot search an area

    @property
    def label(self) -> str:
        """The target's label."""
        return self.target.label

    @property
    def labels(self) -> tuple[str, ...]:
        """The target's classes. Of several, a verified focus keeps the one that attention gave it."""
        return self.target.labels

    def paired_with(self, target: Target | None, top_down: float) -> tuple[Verifier, Target]:
        """The verifier for the foci of this search, and the target to search for."""
        target = target or self.target
        return (
            self if target == self.target and top_down == 1 else replace(self, trusts_attention=False)
        ), target

    def classify(self, scene: Scene, regions: Regions) -> Regions:
        """The foci that show the object, best first. Only those in doubt cost a crop."""
        sized = has_size(regions)
        known = np.isin(regions.label, self.labels)
        guided = sized & known & self.trusts_attention & self.target.fits_boxes
        attention = regions.score
        least = min(_HOPELESS, attention[guided].max(initial=-np.inf) - _NEAR_BEST)
        in_doubt = ~guided | ((least <= attention) & (attention <= self.decision.certain))
        boxes, scores = regions.xyxy.copy(), attention.copy()
        if in_doubt.any():
            boxes[in_doubt], seen = self._look(scene, regions[in_doubt])
            share = np.where(guided[in_doubt], _CROP_SHARE, 1)
            scores[in_doubt] = share * seen + (1 - share) * attention[in_doubt]
        labels = np.where(known, regions.label, self.label)
        found = regions.replace(xyxy=clipped(boxes, scene.shape), score=scores, label=labels)
        accepted = np.flatnonzero(scores >= self.min_score)
        looks = [(found[index], UNCUT) for index in accepted]
        return merge_looks(looks, scene.shape, 0.5 if sized.all() else _ROUGH_OVERLAP)

    def save(self, path: PathLike) -> None:
        """Write a JSON file, atomically. It holds the target too, and the model's name."""
        FORMAT.write(
            path,
            _VerifierFile(
                FEATURES, self.min_score, self.decision, msgspec.json.decode(self.target.to_json())
            ),
        )

    @classmethod
    def load(cls, path: PathLike) -> Verifier:
        """Read and check a file that `save` wrote. The model loads on first use."""
        stored = FORMAT.read(path, _VerifierFile)
        if stored.features != FEATURES:
            raise FileError(
                f"{path}: the verifier was learned on the features {stored.features!r}, and this vocus "
                f"computes {FEATURES!r}. {FORMAT.remedy}"
            )
        return cls(
            stored.decision, Target.from_json(msgspec.json.encode(stored.target), path), stored.min_score
        )

    def _look(self, scene: Scene, foci: Regions) -> tuple[Boxes, Array]:
        """Each focus's best box, and the score of its crop."""
        embedder = Embedder.load(self.decision.model, self.device)
        boxes, owners = candidates(foci, np.array(self.decision.sizes))
        features = embedder.embed(embedder.crops(scene.image, boxes))
        if features.shape[1] != len(self.decision.weights):
            raise InputError(f"{self.decision.model} is not the model it was learned with. Learn it again.")
        scores = features @ np.array(self.decision.weights) + self.decision.bias
        order = np.lexsort((-scores, owners))
        best = order[np.unique(owners[order], return_index=True)[1]]
        return boxes[best], scores[best]


def candidates(foci: Regions, sizes: Array) -> tuple[Boxes, Array]:
    """The boxes to try, and the focus of each: its fitted box, or else one of each size."""
    sized = has_size(foci)
    unsized = np.flatnonzero(~sized)
    boxes = [foci.xyxy[sized], *(around(foci.peak[unsized], size) for size in sizes)]
    return np.vstack(boxes), np.concatenate([np.flatnonzero(sized), np.tile(unsized, len(sizes))])
