"""Combines one classifier for each mode of a scan, such as range and reflectance (section 6.1 of the paper).

A detection needs them all, which removes most false ones.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from vocus.cascade.grouping import group
from vocus.cascade.model import Cascade
from vocus.cascade.sizes import Meters, narrowed, sizes_in_meters, split_into_cells
from vocus.cascade.tiles import LEAST_PIXELS, MOST_PIXELS, areas_around, areas_within
from vocus.core.boxes import areas as box_areas
from vocus.core.boxes import iou
from vocus.core.classifier import Classifier, scan
from vocus.core.files import PathLike
from vocus.core.regions import Regions
from vocus.core.scene import MODES, Scene, as_scene
from vocus.core.stored import StoredFormat
from vocus.errors import FileError, InputError
from vocus.kernels.arrays import Array, Boxes, frozen

FORMAT = StoredFormat(
    "vocus-agreement", 1, "file of cascades for several modes", "Make one with `vocus train`."
)
_CELL = 16  # pixels
_CLIPPED = 1.15  # a window at the border may be reported a pixel smaller than it is


class _AgreementFile(msgspec.Struct):
    min_iou: float
    cascades: dict[str, str]  # mode: XML
    meters: Meters | None = None


@dataclass(frozen=True)
class Agreement:
    """Reports an object only where every mode's classifier finds it.

    Each of `classifiers` sees the plane of its mode alone. Cascades with one window and the same
    settings work in series: a window must pass them all, and the windows are then grouped. Other
    classifiers' boxes must overlap by `min_iou`, and the box and score reported are their means.

    `meters` is the least and most size of the object, as the side of a square with its box's area.
    Where a scene has distances, other scales are skipped and detections of another size dropped.
    """

    classifiers: Mapping[str, Classifier]
    min_iou: float = 0.3
    meters: Meters | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.classifiers, Mapping):
            raise InputError('classifiers must be given by mode, as in {"range": cascade}.')
        if not self.classifiers or not set(self.classifiers) <= set(MODES):
            raise InputError(f"the modes are {', '.join(MODES)}, not {list(self.classifiers)}.")
        for mode, classifier in self.classifiers.items():
            if not hasattr(classifier, "classify"):
                raise InputError(f"{mode} needs a classifier, such as a Cascade, not {classifier!r}.")
        if not 0 < self.min_iou <= 1:
            raise InputError(f"min_iou must lie above 0 and at most at 1, not {self.min_iou}.")
        if self.meters is not None and not (
            np.shape(self.meters) == (2,) and 0 < self.meters[0] <= self.meters[1] < np.inf
        ):
            raise InputError(f"meters must be the least and the most size, above 0, not {self.meters}.")
        vars(self).update(classifiers=dict(self.classifiers))

    @property
    def label(self) -> str:
        """The label of the first classifier."""
        return str(getattr(next(iter(self.classifiers.values())), "label", ""))

    @property
    def forks_safely(self) -> bool:
        """Whether all its classifiers work in a forked process."""
        return all(getattr(one, "forks_safely", False) for one in self.classifiers.values())

    def classify(self, scene: Scene, regions: Regions) -> Regions:
        """What all modes find around the foci."""
        if self._in_series:
            return self._scan_in_series(scene, areas_around(regions.xyxy))
        return self._agreed(scene, lambda classifier, view: classifier.classify(view, regions))

    def scan(self, scene: Scene, areas: Boxes) -> Regions:
        """What all modes find in these rectangles."""
        if self._in_series:
            return self._scan_in_series(
                scene, areas_within(split_into_cells(areas, scene.shape) if self.meters else areas)
            )
        return self._agreed(scene, lambda classifier, view: scan(classifier, view, areas))

    def detect(self, image: Any) -> Regions:
        """What all modes find in the whole of a Scene or Scan."""
        scene = as_scene(image)
        return self.scan(scene, np.array([[0, 0, *scene.shape[::-1]]], float))

    def with_settings(self, **settings: Any) -> Agreement:
        """A copy with other scan settings, as in `Cascade.with_settings`. `stages` is a cap."""
        changed = {}
        for mode, cascade in self._cascades().items():
            stages = settings.get("stages") and min(settings["stages"], len(cascade.stages))
            changed[mode] = cascade.with_settings(**settings | {"stages": stages})
        return replace(self, classifiers=changed)

    def save(self, path: PathLike) -> None:
        """Write one JSON file that holds each mode's cascade as XML."""
        texts = {mode: cascade.to_xml().decode() for mode, cascade in self._cascades().items()}
        FORMAT.write(path, _AgreementFile(self.min_iou, texts, self.meters))

    @classmethod
    def load(cls, path: PathLike) -> Agreement:
        """Read and check a file that `save` wrote."""
        stored = FORMAT.read(path, _AgreementFile)
        cascades = {
            mode: Cascade.from_xml(xml.encode(), name=str(path)) for mode, xml in stored.cascades.items()
        }
        try:
            return cls(cascades, stored.min_iou, stored.meters)
        except InputError as error:
            raise FileError(f"{path}: the file is damaged: {error} {FORMAT.remedy}") from error

    def _cascades(self) -> dict[str, Cascade]:
        cascades = {mode: one for mode, one in self.classifiers.items() if isinstance(one, Cascade)}
        if len(cascades) < len(self.classifiers):
            raise InputError("only an Agreement of cascades can be saved or given scan settings.")
        return cascades

    @property
    def _in_series(self) -> bool:
        grids = {
            (one.window, replace(one.settings, stages=None)) if isinstance(one, Cascade) else None
            for one in self.classifiers.values()
        }
        return len(grids) == 1 and None not in grids

    def _scan_in_series(self, scene: Scene, areas: Array) -> Regions:
        (first, view), *others = [(one, one_mode(scene, mode)) for mode, one in self._cascades().items()]
        if self.meters is not None and scene.pixels_per_meter is not None:
            areas = narrowed(areas, scene.pixels_per_meter, self.meters)
        passed = _windows(first, view, areas)
        for cascade, view in others:
            if len(passed):
                windows = _windows(cascade, view, _areas_holding(passed.xyxy))
                passed = _common_windows(passed, windows, scene.shape)
        return _grouped(self._of_right_size(passed, scene), first.settings.min_neighbors, self.label)

    def _of_right_size(self, found: Regions, scene: Scene) -> Regions:
        if self.meters is None or scene.pixels_per_meter is None:
            return found
        sizes = sizes_in_meters(found.xyxy, scene.pixels_per_meter)
        return found[(sizes >= self.meters[0]) & (sizes <= self.meters[1])]

    def _agreed(self, scene: Scene, run: Callable[[Classifier, Scene], Regions]) -> Regions:
        first, *others = [(one, one_mode(scene, mode)) for mode, one in self.classifiers.items()]
        agreed = run(*first)
        for votes, other in enumerate(others, 1):
            if len(agreed):
                agreed = _confirmed(agreed, votes, run(*other), self.min_iou)
        return self._of_right_size(agreed, scene).best_first()


def one_mode(scene: Scene, mode: str) -> Scene:
    """The scene with only this mode's plane."""
    if mode not in scene.planes:
        raise InputError(
            f"the classifier needs {mode}, but this input has only {' and '.join(scene.planes)}. "
            "Use a classifier trained on those."
        )
    plane = {mode: scene.planes[mode]}
    return scene.cached(
        ("one mode", mode), lambda: Scene(plane, mask=scene.mask, pixels_per_meter=scene.pixels_per_meter)
    )


def _windows(cascade: Cascade, view: Scene, areas: Array) -> Regions:
    """The windows that pass, ungrouped."""
    return cascade.detect_in(view, areas, replace(cascade.settings, min_neighbors=0))


def _areas_holding(windows: Boxes) -> Array:
    """Few scan areas that include these windows: the cells of their centers, at their sizes."""
    cells = ((windows[:, :2] + windows[:, 2:]) // (2 * _CELL)).astype(np.int64)
    sizes = box_areas(windows)
    keys = (sizes.astype(np.int64) << 32) + (cells[:, 0] << 16) + cells[:, 1]
    rows = np.unique(keys, return_index=True)[1]
    areas = areas_within(np.hstack([cells[rows], cells[rows] + 1], dtype=np.float64) * _CELL).copy()
    areas[:, LEAST_PIXELS], areas[:, MOST_PIXELS] = sizes[rows], sizes[rows] * _CLIPPED
    return frozen(areas)


def _common_windows(first: Regions, second: Regions, shape: tuple[int, int]) -> Regions:
    """The windows in both, each with the lower of its scores."""
    weights = np.uint64(max(shape) + 1) ** np.arange(4, dtype=np.uint64)
    keys = (windows.xyxy.astype(np.uint64) @ weights for windows in (first, second))
    _, mine, theirs = np.intersect1d(next(keys), next(keys), return_indices=True)
    return Regions(first.xyxy[mine], score=np.minimum(first.score[mine], second.score[theirs]))


def _grouped(windows: Regions, min_neighbors: int, label: str) -> Regions:
    """Group and score as a single cascade does. A window's score is 1 + m / (1 + m) for its margin m."""
    corners = windows.xyxy.astype(np.int64)
    corners[:, 2:] -= corners[:, :2]
    boxes, scores = group(corners, (windows.score - 1) / (2 - windows.score), min_neighbors)
    boxes[:, 2:] += boxes[:, :2]
    return Regions(boxes, score=scores, label=label).best_first()


def _confirmed(agreed: Regions, votes: int, found: Regions, min_iou: float) -> Regions:
    """Pair the means of `votes` modes one to one with another's detections, and update the means."""
    agreed = agreed.best_first()
    overlap = iou(agreed.xyxy, found.xyxy)
    rows, columns = [], []
    for row, fit in enumerate(overlap):
        if fit.max(initial=0) >= min_iou:
            rows.append(row)
            columns.append(int(fit.argmax()))
            overlap[:, columns[-1]] = 0
    boxes = (votes * agreed.xyxy[rows] + found.xyxy[columns]) / (votes + 1)
    scores = (votes * agreed.score[rows] + found.score[columns]) / (votes + 1)
    return Regions(boxes, score=scores, label=agreed.label[rows])
