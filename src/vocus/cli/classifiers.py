"""The options with which `detect` and `evaluate` load classifiers and run them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group

from vocus.cli.options import ATTENTION, Count, window_size
from vocus.cli.parameter import Parameter
from vocus.errors import InputError

Classifiers = Annotated[
    tuple[str, ...],
    Parameter(
        alias="-c",
        metavar="FILE|NAME",
        help="A cascade, a verifier, or a Hugging Face detector such as facebook/detr-resnet-50.",
    ),
]


@Parameter(name="*", group=ATTENTION)
@dataclass(kw_only=True)
class PlaceFlags:
    """Where classifiers look.

    Parameters
    ----------
    budget
        Time for each image. Regions that it does not reach are counted in the results.
    tile
        For large images: examine squares of this side, placed to hold the most attention.
    tiles
        How many squares. By default they add up to a quarter of the image.
    recheck
        With --tile: look again, in a smaller square, where attention is sure but nothing was found.
    """

    budget: Annotated[float | None, Parameter(metavar="SECONDS")] = None
    tile: Annotated[Count | None, Parameter(metavar="PIXELS")] = None
    tiles: Count | None = None
    recheck: bool = False


@Parameter(name="*", group=Group("Classifiers", sort_key=3))
@dataclass(kw_only=True)
class ClassifierFlags:
    """The classifiers' own settings.

    Parameters
    ----------
    scale_factor
        Cascades: the step between window sizes, 1.1 by default.
    min_neighbors
        Cascades: a detection needs more windows than this, 3 by default. 0 gives every window.
    min_size
        Cascades: the smallest window, as one side or as W,H.
    max_size
        Cascades: the largest window, likewise.
    stages
        Cascades: use only this many stages.
    threshold
        Detectors and verifiers: the least score of a detection.
    classes
        Detectors: keep only this class. Repeat it for several.
    crop
        Detectors: the side in pixels to which each region is scaled.
    device
        Detectors and verifiers: cpu, cuda or mps. By default a GPU, if there is one.
    """

    scale_factor: float | None = None
    min_neighbors: int | None = None
    min_size: Annotated[str | None, Parameter(metavar="W,H")] = None
    max_size: Annotated[str | None, Parameter(metavar="W,H")] = None
    stages: Count | None = None
    threshold: float | None = None
    classes: Annotated[tuple[str, ...], Parameter(name="--class", metavar="NAME")] = ()
    crop: Count | None = None
    device: str | None = None

    def load(self, name: str) -> Any:
        """One classifier, with these settings."""
        from vocus.attentive.loading import load_classifier

        settings: dict[str, Any] = vars(self) | {
            "min_size": window_size(self.min_size, "--min-size"),
            "max_size": window_size(self.max_size, "--max-size"),
            "classes": self.classes or None,
        }
        return load_classifier(name, min_score=settings.pop("threshold"), **settings)


def paired(classifiers: tuple[str, ...], targets: tuple[Path, ...], flags: ClassifierFlags) -> list[Any]:
    """Load (classifier, target) pairs: in the order given, or all with one target or with none."""
    from vocus.top_down.model import Target

    if 1 < len(targets) != len(classifiers) > 1:
        raise InputError(
            f"{len(classifiers)} classifiers and {len(targets)} targets do not pair up. "
            "Give one --target for each --classifier, or one for all."
        )
    loaded = [flags.load(name) for name in classifiers]
    sought: list[Target | None] = [Target.load(path) for path in targets]
    sought = sought or [None]
    count = max(len(loaded), len(sought))
    return [(loaded[place % len(loaded)], sought[place % len(sought)]) for place in range(count)]
