"""Tracking in a batch: one tracker for each recording or folder of frames, as an ordered stage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from vocus.batch.job import Stage
from vocus.batch.run import Batch, Inputs, Results
from vocus.core.regions import Regions, as_boxes
from vocus.core.scene import Scene
from vocus.draw import Trails, draw_regions
from vocus.errors import FileError, InputError, number, whole_number
from vocus.finding.finder import Finder
from vocus.io.frames import Frame
from vocus.io.sources import Source, read_frame
from vocus.kernels.arrays import Pixels
from vocus.top_down.search import Targets
from vocus.tracking.tracker import PATIENCE, Tracker, tracking_finder


@dataclass(frozen=True)
class Tracking:
    """How each sequence is tracked: with the `finder`, or from the `box` in one `frame`. Call it for a stage.

    `fps` gives a time to frames that have none. `patience` and `sweep` are those of `Tracker`.
    """

    finder: Finder
    box: ArrayLike | None = None
    frame: int = 0
    label: str = "target"
    fps: float | None = None
    patience: float = PATIENCE
    sweep: int | None = None

    def __post_init__(self) -> None:
        if whole_number("frame", self.frame, 0) and self.box is None:
            raise InputError("a frame says where the box is drawn. Give a box too, or leave it out.")
        if self.fps is not None:
            number("fps", self.fps, 1e-6, 1e6)
        if self.box is not None:
            boxes = as_boxes(self.box, "box")
            if len(boxes) != 1 or (boxes[0, 2:] <= boxes[0, :2]).any():
                raise InputError(f"give one box as x1,y1,x2,y2, with x2 > x1 and y2 > y1, not {self.box!r}.")
        self.tracker()

    def __call__(self) -> TrackingStage:
        return TrackingStage(self)

    def tracker(self) -> Tracker:
        """A new tracker for the finder."""
        return Tracker(self.finder, patience=self.patience, sweep=self.sweep)


class TrackingStage(Stage):
    """Tracks one sequence. With a box, `tracker` is None until the box's frame has come."""

    def __init__(self, tracking: Tracking) -> None:
        self._tracking, self._trails, self._seen = tracking, Trails(), 0
        self._time: float | None = None
        self._tried = False
        self.tracker = tracking.tracker() if tracking.box is None else None

    def update(self, frame: Frame, scene: Scene, found: Regions) -> Regions:
        tracking, index = self._tracking, max(frame.index, self._seen)  # each file of a folder is frame 0
        self._seen += 1
        if frame.time is None and tracking.fps:
            frame.time = index / tracking.fps
        self._time = frame.time
        if self.tracker is None:
            if tracking.box is None or index < tracking.frame:
                return Regions(id=())
            if self._tried or index > tracking.frame > 0:  # in any later frame the box holds something else
                raise InputError(
                    f"there is nothing to follow, since the box's frame {tracking.frame} failed."
                )
            self._tried = True
            box, mask = tracking.box, tracking.finder.mask
            self.tracker = Tracker.from_box(frame.image, box, label=tracking.label, mask=mask)
        return self.tracker.update_in(scene, frame.image, frame.time)

    def draw(self, image: Pixels, regions: Regions) -> Pixels:
        labels = self._tracking.finder.labels if self._tracking.box is None else [self._tracking.label]
        return draw_regions(image, regions, labels=labels, trails=self._trails.update(regions, self._time))


def sequence_frame(sources: Sequence[Source], index: int) -> Frame:
    """A frame, counted from 0, of one recording or of the files that are a sequence together."""
    if len(sources) == 1:
        return read_frame(sources[0], index)
    if index >= len(sources):
        raise FileError(f"there is no frame {index} among {len(sources)} files. Choose an earlier one.")
    return read_frame(sources[index])


def track_all(
    sources: Inputs,
    target: Targets | Finder = None,
    *,
    box: ArrayLike | None = None,
    frame: int = 0,
    fps: float | None = None,
    patience: float = PATIENCE,
    sweep: int | None = None,
    **options: Any,
) -> Results:
    """`search_all` with a `Tracker` for each recording or folder of frames. Several run side by side.

    In place of a target, `box` is the one object to follow, from the `frame` with that number on. `fps`
    gives times to frames that have none. The `options` are those of `Tracker` and of `find_all`.
    """
    batch = Batch.taken_from(options)
    if box is not None and (target is not None or set(options) - {"mask"}):
        raise InputError("a box takes the place of a target, a classifier and their options. Give either.")
    tracking = Tracking(
        tracking_finder(target, **options), box, frame, fps=fps, patience=patience, sweep=sweep
    )
    return batch.results(tracking.finder, batch.plan(sources), tracking, finds=False)
