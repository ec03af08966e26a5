"""A linear decision on pretrained features of small crops at the foci."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Annotated

import msgspec
import numpy as np

from vocus.arrays import Array, Boxes
from vocus.attention.scene import Scene
from vocus.attentive.cropping import around
from vocus.attentive.features import describe, object_crops
from vocus.attentive.protocol import has_size
from vocus.errors import InputError
from vocus.files import PathLike
from vocus.regions import Regions
from vocus.stored import Format
from vocus.target.model import Target

FORMAT = Format("vocus-verifier", 1, "verifier file", "Make one with `vocus learn --verifier`.")

_Side = Annotated[float, msgspec.Meta(gt=0, le=1e6)]


class Decision(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What was learned."""

    model: str
    weights: tuple[float, ...]
    bias: float
    sizes: Annotated[tuple[tuple[_Side, _Side], ...], msgspec.Meta(min_length=1, max_length=8)]


class _File(msgspec.Struct):
    min_score: float
    decision: Decision
    target: msgspec.Raw


@dataclass(frozen=True)
class Verifier:
    """What `learn_verifier` returns."""

    decision: Decision = field(repr=False)
    target: Target
    min_score: float = 0.0
    device: str | None = None

    @property
    def label(self) -> str:
        """The target's label."""
        return self.target.label

    def paired_with(self, target: Target | None) -> tuple[Verifier, Target]:
        """The verifier and the target to use for a search."""
        return replace(self, target=target or self.target), target or self.target

    def classify(self, scene: Scene, regions: Regions) -> Regions:
        """The foci that show the object, best first."""
        if not len(regions):
            return regions
        boxes = np.where(
            has_size(regions)[:, None], regions.xyxy, around(regions.peak, np.array(self.decision.sizes[0]))
        )
        features = describe(object_crops(scene.image, boxes), self.decision.model, self.device)
        scores: Array = features @ np.array(self.decision.weights) + self.decision.bias
        return Regions(boxes, regions.peak, scores, self.label)[scores >= self.min_score].best_first()

    def scan(self, scene: Scene, areas: Boxes) -> Regions:
        """Refuse: a verifier judges foci, and cannot search an area."""
        raise InputError("a verifier only judges foci. Use it without tiles, and not exhaustively.")

    def save(self, path: PathLike) -> None:
        """Write a JSON file that holds the target too, atomically."""
        FORMAT.write(path, _File(self.min_score, self.decision, msgspec.Raw(self.target.to_json())))

    @classmethod
    def load(cls, path: PathLike) -> Verifier:
        """Read and check a file that `save` wrote."""
        stored = FORMAT.read(path, _File)
        return cls(stored.decision, Target.from_json(bytes(stored.target), path), stored.min_score)
