"""The interface of a classifier, which decides what is at the places that attention proposes."""

from typing import Any, Protocol, runtime_checkable

from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.kernels.arrays import Boxes, Mask


@runtime_checkable
class Classifier(Protocol):
    """Anything that looks around foci and reports the objects there.

    Only `classify` is required. A classifier may also have:

    - `scan(scene, areas) -> Regions`, which looks at all of each rectangle of an (n, 4) array. Without
      it, tiles are handed to `classify` as foci. `scan = None` says that it can only judge foci.
    - `paired_with(target, top_down) -> (classifier, target)`, to adapt itself to the search that will
      supply its foci, or to bring a target of its own.
    - `label` or `labels`, the names of what it reports.
    - `forks_safely = True`, if it works in a forked process. Batches then use those, and not only threads.
    """

    def classify(self, scene: Scene, regions: Regions) -> Regions:
        """Return detections in the scene's pixels, for foci given best first.

        A focus's box is the expected object. An empty box (x1 == x2) says that its size is unknown.
        """


def has_size(foci: Regions) -> Mask:
    """Which foci carry the expected object's box."""
    return foci.xyxy[:, 2] > foci.xyxy[:, 0]


def without_size(foci: Regions) -> Regions:
    """The same foci as empty boxes at their peaks."""
    return Regions(foci.peak[:, [0, 1, 0, 1]], foci.peak, foci.score, foci.label)


def can_scan(classifier: Any) -> bool:
    """Whether a classifier can examine tiles or a whole image, and not only foci."""
    return getattr(classifier, "scan", True) is not None


def scan(classifier: Any, scene: Scene, areas: Boxes) -> Regions:
    """Let a classifier look at all of each area, for objects of any size."""
    if not can_scan(classifier):
        raise InputError("it only judges foci. Use it without tiles, and not exhaustively.")
    found: Regions = (
        classifier.scan(scene, areas)
        if hasattr(classifier, "scan")
        else classifier.classify(scene, Regions(areas))
    )
    return found


def labels_of(classifier: Any) -> tuple[str, ...]:
    """The labels that a classifier reports, as far as they are known before it runs."""
    label = getattr(classifier, "label", "")
    return tuple(getattr(classifier, "labels", ())) or ((label,) if label else ())


def name_of(classifier: Any) -> str:
    """What to call a classifier or a function in messages."""
    names = (getattr(classifier, attribute, None) for attribute in ("name", "label", "__name__"))
    return next((name for name in names if name and isinstance(name, str)), type(classifier).__name__)
