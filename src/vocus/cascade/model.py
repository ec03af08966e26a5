"""A Viola-Jones cascade: its stages, its window and what it looks at."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from vocus.cascade.detection import detections, gray_plane
from vocus.cascade.feature_values import OPENCV_MIN_CONTRAST, corners, lbp_corners
from vocus.cascade.program import Program, lay_out
from vocus.cascade.settings import ScanSettings, SizeLike, pair
from vocus.cascade.stages import Stages
from vocus.cascade.tiles import EVERYWHERE, areas_around, areas_within
from vocus.cascade.xml_reader import MAX_BYTES, read_xml
from vocus.cascade.xml_writer import write_xml
from vocus.core.files import PathLike, read_bytes, write_atomically
from vocus.core.regions import Regions, as_boxes
from vocus.core.scene import MODES, Scene, as_scene
from vocus.errors import FileError, InputError, number, whole_number
from vocus.kernels.arrays import Array, Boxes

MAX_WINDOW = 1024  # pixels a side
MAX_LABEL = 256  # characters


@dataclass(frozen=True)
class Cascade:
    """An immutable cascade of boosted trees over Haar or LBP features.

    `window` is (width, height) in pixels: the smallest object that can be found. Windows whose
    standard deviation is `min_contrast` gray levels or less are rejected (Haar only). With an
    `edge_threshold`, the cascade looks at the edge image instead of the gray one. `mode` names the
    plane of a Scene to look at, by default its first. `settings` are the defaults of `detect`.
    """

    window: tuple[int, int]
    stages: Stages
    label: str = ""
    min_contrast: float = OPENCV_MIN_CONTRAST
    edge_threshold: float | None = None
    mode: str | None = None
    settings: ScanSettings = field(default_factory=ScanSettings)

    forks_safely = True  # see `Classifier`

    def __post_init__(self) -> None:
        sides = pair("window", self.window)
        vars(self).update(
            window=tuple(whole_number("a side of the window", side, 3, MAX_WINDOW) for side in sides),
            min_contrast=number("min_contrast", self.min_contrast, 0, 255),
        )
        if self.edge_threshold is not None:
            vars(self)["edge_threshold"] = number("edge_threshold", self.edge_threshold, 0, 2000)
        if not isinstance(self.label, str) or len(self.label) > MAX_LABEL:
            raise InputError(f"label must be text of at most {MAX_LABEL} characters.")
        if self.mode is not None and self.mode not in MODES:
            raise InputError(f"mode must be one of {', '.join(MODES)}, not {self.mode!r}.")
        self._settings_with()
        self._check_features()

    def __reduce__(self) -> tuple[type[Cascade], tuple[Any, ...]]:
        return Cascade, tuple(getattr(self, part.name) for part in fields(self))

    @classmethod
    def load(cls, path: PathLike) -> Cascade:
        """Read OpenCV's current or old XML. A file without a label is labeled with its own name."""
        data = read_bytes(path, limit=MAX_BYTES, kind="cascade file")
        return cls.from_xml(data, str(path), label=Path(path).stem[:MAX_LABEL])

    @classmethod
    def from_xml(cls, data: bytes | str, name: str = "the cascade's XML", *, label: str = "") -> Cascade:
        """Read a file's content. `name` stands in errors, and `label` is for files that store none."""
        defaults: dict[str, Any] = {"label": label}
        try:
            return cls(**defaults | read_xml(data))
        except InputError as error:
            raise FileError(
                f"{name}: not a usable cascade: {error} Use an XML file from OpenCV or `vocus train`."
            ) from error

    def save(self, path: PathLike) -> None:
        """Write XML that OpenCV loads too. OpenCV ignores all but `window` and `stages`."""
        write_atomically(path, self.to_xml())

    def to_xml(self) -> bytes:
        """The content of the file that `save` writes."""
        return write_xml(**{part.name: getattr(self, part.name) for part in fields(self)})

    def with_settings(self, **options: Any) -> Cascade:
        """A copy with other defaults for `detect`, which `classify` uses too. None keeps a value."""
        unknown = options.keys() - vars(self.settings).keys()
        if unknown:
            raise InputError(
                f"a cascade's settings are {', '.join(vars(self.settings))}, not {min(unknown)}."
            )
        return replace(self, settings=self._settings_with(**options))

    def detect(
        self,
        image: Any,
        *,
        scale_factor: float | None = None,
        min_neighbors: int | None = None,
        min_size: SizeLike | None = None,
        max_size: SizeLike | None = None,
        stages: int | None = None,
        regions: ArrayLike | Regions | None = None,
        threads: int | None = None,
    ) -> Regions:
        """Find objects in an image, Scene or Scan: the boxes of OpenCV's `detectMultiScale`, best first.

        Windows grow by `scale_factor` (default 1.1) from `min_size` to `max_size`, each (width,
        height) or one number. A detection needs more than `min_neighbors` (default 3) passing
        windows; 0 returns them ungrouped. `stages` uses only that many. With `regions`, (n, 4) as
        x1 y1 x2 y2, only the windows centered in them are examined (x1 ≤ x < x2). What a
        Scene's mask hides is not reported.

        A score is the number of windows in the group plus m / (1 + m), where m is the best margin
        by which one passed the last stage. So `min_neighbors=k` keeps the scores from k + 1.
        """
        settings = self._settings_with(
            scale_factor=scale_factor,
            min_neighbors=min_neighbors,
            min_size=min_size,
            max_size=max_size,
            stages=stages,
        )
        areas = EVERYWHERE if regions is None else areas_within(as_boxes(regions, "regions"))
        return self.detect_in(as_scene(image), areas, settings, threads)

    def classify(self, scene: Scene, foci: Regions) -> Regions:
        """Detect around `foci` only: in twice the expected object's width and height.

        A fitted box gives the expected size, and limits the scales to within 2.9 times of it: the
        cascade may frame the object half or twice as wide. Such windows lie inside the box or around it.
        For an empty box the size is unknown: every scale is scanned, and expects its own window.
        """
        return self.detect_in(as_scene(scene), areas_around(as_boxes(foci, "foci")), self.settings)

    def scan(self, scene: Scene, areas: Boxes) -> Regions:
        """Detect at every scale, in the windows that are centered in these rectangles."""
        return self.detect(scene, regions=areas)

    def detect_in(
        self, scene: Scene, areas: Array, settings: ScanSettings, threads: int | None = None
    ) -> Regions:
        """Detect in scan areas as `vocus.cascade.tiles` makes them, which limit the sizes too."""
        gray = gray_plane(scene, self.mode, self.edge_threshold, self.label)
        boxes, scores = detections(self.program, gray, scene.mask, areas, settings, threads)
        return Regions(boxes, score=scores, label=self.label)

    @cached_property
    def program(self) -> Program:
        """The stages as the scan's kernels take them."""
        return lay_out(self.window, self.stages, self.min_contrast)

    def _settings_with(self, **options: Any) -> ScanSettings:
        given = {name: value for name, value in options.items() if value is not None}
        settings = replace(self.settings, **given) if given else self.settings
        if (settings.stages or 0) > len(self.stages):
            raise InputError(f"stages is {settings.stages}, but the cascade has only {len(self.stages)}.")
        return settings

    def _check_features(self) -> None:
        rects, tilted = self.stages.rects, self.stages.tilted[:, None]
        points = lbp_corners(rects) if self.stages.lbp else corners(rects, tilted)
        if (rects < 0).any() or (points < 0).any() or (points > self.window).any():
            raise InputError(
                f"a feature reaches outside the window of {self.window[0]}×{self.window[1]} pixels."
            )
