"""Data augmentation for scans: render the same points from places near the scanner, and move the boxes.

These are the virtual views of Attentive Classification, section 6.1.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vocus.core.examples import Example
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes
from vocus.laser.boxes import outlines
from vocus.laser.projection import Camera
from vocus.laser.rendering import Rendering, render_through
from vocus.laser.scan import Scan

# How far a view moves along the ground and up or down, as shares of the nearest object's distance.
# Farther away, the sides that the scanner never saw would show as holes.
_REACH = 0.15
_RISE = 0.02
_OUTWARD = np.array([-1, -1, 1, 1])
_GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def virtual_views(example: Example, count: int, seed: int = 0) -> list[Example]:
    """`count` examples that show this example's scan from other places, with the boxes moved along.

    Their images are rendered when they are used. An example without boxes has no views.
    """
    if count < 0:
        raise InputError(f"views must be 0 or more, not {count}.")
    if not count or not len(example.boxes):
        return []
    scan = example.image
    if not (isinstance(scan, Scan) and scan.has_geometry):
        raise InputError(
            f"{example.name or 'example'}: virtual views need points, or a depth image with its camera."
        )
    camera, boxes = scan.to_scene().camera, example.boxes_within(scan.to_scene().shape)
    objects, others = scan.locate(boxes), scan.locate(example.ignore)
    if np.isnan(objects.distance).all():
        return []
    views = []
    for number, step in enumerate(_steps(count, np.random.default_rng(seed)), 1):
        offset = np.linalg.solve(camera.matrix, step * np.nanmin(objects.distance))
        moved = replace(camera, origin=camera.origin + offset)
        whole, cut = _moved_boxes(boxes, objects.points, camera, moved)
        ignore = cut + [
            box for part in _moved_boxes(example.ignore, others.points, camera, moved) for box in part
        ]
        name = f"{example.name or 'example'}, view {number}"
        views.append(
            Example(
                partial(_render, example.source, moved), whole, ignore=ignore, name=name, label=example.label
            )
        )
    return views


def _steps(count: int, random: np.random.Generator) -> Iterator[Array]:
    """Moves right, down and forward, spread around the scanner."""
    start = random.uniform(0, 2 * np.pi)
    for angle in start + _GOLDEN_ANGLE * np.arange(count):
        reach = _REACH * random.uniform(0.5, 1)
        yield np.array([reach * np.sin(angle), random.uniform(-_RISE, _RISE), reach * np.cos(angle)])


def _render(source: Any, camera: Camera) -> Rendering:
    scan = source() if callable(source) else source
    return render_through(scan.points, scan.reflectance, scan.color, camera, scan.options)


def _moved_boxes(
    boxes: Boxes, points: list[Array], old: Camera, new: Camera
) -> tuple[list[Array], list[Array]]:
    """Each box as its points move: those that the new view shows whole, and the rest."""
    whole, cut = [], []
    for box, own in zip(boxes, points, strict=True):
        if not len(own):
            cut.append(box)
            continue
        after = new.project(own)
        seen = new.sees(after)
        before, parts = outlines(old.project(own)[:2], old), outlines(after[:2, seen], new)
        if len(before) == len(parts) == 1 and seen.mean() > 0.9:
            margins = np.maximum((box - before[0]) * _OUTWARD, 0) * _OUTWARD
            zoom = np.median(after[2]) / np.median(old.project(own)[2])
            whole.append(parts[0] + margins * zoom)
        else:
            cut += parts
    return whole, cut
