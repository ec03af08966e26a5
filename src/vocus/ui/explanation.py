"""Explains the target's score for one place.

Which parts counted is found by occlusion: each part is covered in turn, and the place is scored again.
What it resembles are its nearest neighbors among the marked places, in the method's own features.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from vocus.core.boxes import iou, sides
from vocus.core.regions import Regions, as_boxes
from vocus.core.scene import Scene
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes
from vocus.kernels.threads import parallel_map
from vocus.top_down.model import Target
from vocus.top_down.search import search
from vocus.ui.catalog import Shot
from vocus.ui.marks import SMALLEST, Box, Marks, shorter_side
from vocus.ui.session import TeachingSession
from vocus.ui.teaching import Taught
from vocus.ui.views import crop

_GRID = 5  # parts along each side of a place
_LEAST_CONTEXT = 64  # pixels around it
_SIZES = (0.7, 1.4)  # that are searched, over its own
_SAME_PLACE = 0.4  # IoU
_NEAREST = 3
_MOST_COMPARED = 60  # marked pictures


class _MarkedPlace(NamedTuple):
    shot: Shot
    box: Box
    class_id: int | None  # None for a rejection


def explain_place(session: TeachingSession, shot: Shot, box: Box) -> dict[str, Any]:
    """The place's score, how much of it each part gave, and the boxes and rejections most like it."""
    taught = session.worker.round.taught or session.taught()
    picture, foci = session.teacher.search(shot, taught)
    box = Marks(picture.size).fitted(box)
    if shorter_side(box) < SMALLEST:
        raise InputError("this place is too small to explain. Choose another.")
    place = as_boxes(box) / np.tile(picture.scale, 2)
    whole, drops = occlusion(picture.scene, place, taught.target)
    focus = _best_at(foci, as_boxes(box)) or taught.by_id(whole)
    return {
        "score": focus.score.item(0) if focus else None,
        "classId": int(focus.label[0]) if focus else None,
        "parts": drops.tolist(),
        **crop(picture.scene.image, place[0].tolist()),
        **_neighbors(session, taught, shot, box),
    }


def occlusion(scene: Scene, place: Boxes, target: Target) -> tuple[Regions, Array]:
    """The focus at a (1, 4) place, if any, and by how much its score drops as each part is covered."""
    side = float(sides(place).max())
    reach = max(side, _LEAST_CONTEXT)
    left, top, right, bottom = (place[0] + [-reach, -reach, reach, reach]).clip(0).astype(int).tolist()
    window, local = np.s_[top:bottom, left:right], place - [left, top, left, top]
    planes = {mode: plane[window] for mode, plane in scene.planes.items()}
    fills = {mode: np.median(plane[::4, ::4], axis=(0, 1)) for mode, plane in planes.items()}
    scales = None if scene.pixels_per_meter is None else scene.pixels_per_meter[window]
    xs, ys = (
        np.linspace(local[0, axis], local[0, axis + 2], _GRID + 1).round().astype(int) for axis in (0, 1)
    )

    def covered(part: tuple[slice, slice]) -> Regions:
        copies = {mode: plane.copy() for mode, plane in planes.items()}
        for mode, plane in copies.items():
            plane[part] = fills[mode]
        return _scored(Scene(copies, pixels_per_meter=scales), local, target)

    parts = [np.s_[ys[y] : ys[y + 1], xs[x] : xs[x + 1]] for y, x in np.ndindex(_GRID, _GRID)]
    whole, *rest = parallel_map(covered, [np.s_[:0, :0], *parts])
    best = whole[:1]
    scores = np.array([[*one.score[np.isin(one.label, best.label)], 0][0] for one in (whole, *rest)])
    return best, (scores[0] - scores[1:]).reshape(_GRID, _GRID)


def _scored(scene: Scene, place: Boxes, target: Target) -> Regions:
    """The place as each class that the target sees in it, best first."""
    if (scores := target.method.box_scores(scene, place)) is not None:  # quicker and steadier than a search
        return Regions(place.repeat(scores.size, 0), None, scores[0], target.labels).best_first()
    side = float(sides(place).max())
    return _best_at(search(scene, target, foci=30, size=(_SIZES[0] * side, _SIZES[1] * side)), place)


def _best_at(foci: Regions, place: Boxes) -> Regions:
    return foci[iou(foci.xyxy, place)[:, 0] >= _SAME_PLACE][:1]


def _neighbors(session: TeachingSession, taught: Taught, shot: Shot, box: Box) -> dict[str, Any]:
    def embed(one: Shot, boxes: list[Box]) -> Array:
        scene = session.teacher.marked.exact(one).scratch_scene()
        vectors = taught.target.method.box_features(scene, as_boxes(boxes)).astype(np.float32)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9))

    places: dict[Shot, list[_MarkedPlace]] = defaultdict(list)
    for other, marks in taught.marks.items():
        for pair in (*marks.boxes, *((one, None) for one in marks.rejected)):
            if (other, pair[0]) != (shot, box):
                places[other].append(_MarkedPlace(other, *pair))
    own = embed(shot, [box])[0]
    ranked: list[tuple[float, _MarkedPlace]] = []
    for other in list(places)[:: -(-len(places) // _MOST_COMPARED) or 1]:
        ranked += zip(
            (embed(other, [one.box for one in places[other]]) @ own).tolist(), places[other], strict=True
        )
    ranked.sort(key=lambda pair: -pair[0])

    def nearest(rejected: bool) -> list[dict[str, Any]]:
        return [
            {"key": one.shot.key, "title": one.shot.title, "classId": one.class_id, "likeness": likeness}
            | crop(session.teacher.marked.exact(one.shot).scene.image, one.box)
            for likeness, one in [pair for pair in ranked if (pair[1].class_id is None) == rejected][
                :_NEAREST
            ]
        ]

    return {"examples": nearest(False), "rejections": nearest(True)}
