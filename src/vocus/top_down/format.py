"""Target files: versioned JSON, with the method as a tagged union."""

import msgspec

from vocus.core.stored import Format
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.paper.weights import Weights
from vocus.top_down.selection import Step

FORMAT = Format("vocus-target", 1, "target file", "Make one with `vocus learn`.", indent=1)


class TargetFile(msgspec.Struct, kw_only=True):
    """A `Target`'s fields, as they are stored and checked."""

    label: str
    min_score: float | None = None
    steps: tuple[Step, ...] = ()
    method: Appearance | Weights  # one member of the union per method, tagged by "name"
