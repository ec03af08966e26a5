"""What passes between `learn` and a method: the options that it gets, and what it hands back."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple, Protocol

import msgspec

from vocus.core.files import PathLike
from vocus.core.progress import Progress
from vocus.kernels.arrays import Array, Boxes
from vocus.top_down.method import Method

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class LearnOptions(NamedTuple):
    """The arguments of `learn` that concern a method.

    Every box of the examples has one of `labels`, whose order numbers the classes. Where a method
    learns several classes one at a time, `rivals` has the other classes' boxes for each example.
    """

    labels: tuple[str, ...]
    select: bool
    seed: int
    rotate: bool
    mirror: bool
    model: PathLike | None
    progress: Progress
    rivals: Sequence[Boxes] = ()
    draft: bool = False  # the result only serves a further round, so it may be rough


class ExpectedQuality(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How well examples that were left out of learning were searched. All but AP50 are at `min_score`."""

    ap50: _Share
    precision: _Share
    recall: _Share
    f1: _Share


class Learned(NamedTuple):
    """A method, its suggested threshold, the quality to expect, and sentences on what would help most."""

    method: Method
    min_score: float | None = None
    quality: ExpectedQuality | None = None
    advice: tuple[str, ...] = ()
    margin: float = 0.0  # how far left-out objects score above the best background, if the method measures it


class Learner(Protocol):
    """A method's hold on the examples. The choice of training images has it learn many subsets of them."""

    def learn(self, chosen: Sequence[int]) -> Learned:
        """What the examples with these indices teach. Some may have no box."""

    def peaks(self, method: Any, index: int, foci: int) -> Array:
        """The (n, 2) peaks that a method from `learn` finds in an example, best first."""
