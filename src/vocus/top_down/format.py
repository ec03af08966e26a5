"""Target files: versioned JSON, with the method as a tagged union."""

from typing import Any

import msgspec

from vocus.core.bands import checked_bands
from vocus.core.stored import StoredFormat
from vocus.errors import InputError
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.classes import PerClass
from vocus.top_down.neural.model import Neural
from vocus.top_down.paper.weights import Weights
from vocus.top_down.selection import Step
from vocus.top_down.training import ExpectedQuality


class TargetFile(msgspec.Struct, kw_only=True):
    """A `Target`'s fields, as they are stored and checked."""

    labels: tuple[str, ...]
    min_score: float | None = None
    quality: ExpectedQuality | None = None
    advice: tuple[str, ...] = ()
    steps: tuple[Step, ...] = ()
    bands: tuple[int, ...] | None = None
    band_counts: tuple[int, ...] = ()
    method: Neural | Appearance | Weights | PerClass  # one member of the union per method, tagged by "name"

    def __post_init__(self) -> None:
        if not len(self.labels) == len(set(self.labels)) == self.method.classes:
            raise InputError(f"labels must be {self.method.classes} different names, one for each class")
        if self.bands is not None and max(checked_bands(self.bands)) > min(self.band_counts, default=0):
            raise InputError("bands must lie within each of band_counts")


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one `label`, and did not name its methods' features."""
    method = fields.get("method")
    if isinstance(method, dict):
        features = "saliency-maps-1" if method.get("name") == "paper" else "gradients-and-colors-1"
        method = method | {"features": features}
    return fields | {"labels": [fields.get("label")], "method": method}


FORMAT = StoredFormat(
    "vocus-target",
    2,
    "target file",
    "Make one with `vocus learn`.",
    indent=1,
    migrations={1: _from_version_1},
)
