"""Seeded laser scans of a room whose geometry is known.

The scanner stands at the origin, with x forward, y left and z up. Chairs reflect like the walls,
so they show in range only. Signs lie flat on the far wall, so they show in reflectance only.
"""

from dataclasses import dataclass

import numpy as np

from vocus.core.examples import Example
from vocus.errors import InputError
from vocus.kernels.arrays import Array
from vocus.laser.boxes import example_from_3d_boxes
from vocus.laser.scan import Scan

FLOOR, CEILING, FAR_WALL, SIDE_WALL = -1.0, 3.0, 6.0, 8.0
WALL_REFLECTANCE, SIGN_REFLECTANCE = 0.3, 0.9

_CHAIR_SIZE = (0.5, 0.5, 1.0)
# Center x y z above the floor, then length, width and height: seat, back and four legs.
_CHAIR_PARTS = np.array(
    [
        (0, 0, 0.45, 0.5, 0.5, 0.1),
        (0.22, 0, 0.75, 0.06, 0.5, 0.5),
        *((x, y, 0.2, 0.06, 0.06, 0.4) for x in (-0.22, 0.22) for y in (-0.22, 0.22)),
    ]
)
_PLACES = np.radians([-32, -16, 0, 16, 32])  # where furniture may stand without hiding other furniture
_ELEVATION = (20.0, -28.0)
_WIDTH = 90.0


@dataclass(frozen=True, eq=False)
class Room:
    """A scan, and (n, 7) boxes as center x y z, length, width, height and yaw for what is in it."""

    scan: Scan
    chairs: Array
    signs: Array
    name: str

    def example(self, label: str = "chair") -> Example:
        """The scan with the boxes of its "chair" or "sign" objects."""
        if label not in ("chair", "sign"):
            raise InputError(f"a room holds a chair or a sign, not {label!r}.")
        boxes = self.chairs if label == "chair" else self.signs
        return example_from_3d_boxes(self.scan, boxes, name=self.name, label=label)


def room(seed: int = 0, *, chairs: int = 1, signs: int = 1, crates: int = 0, step: float = 0.4) -> Room:
    """Scan a room, with rays `step` degrees apart. Crates are distractors of any size and reflectance."""
    if min(chairs, signs, crates) < 0 or max(chairs + crates, signs) > len(_PLACES) or not step >= 0.01:
        raise InputError(
            f"a room has {len(_PLACES)} places for furniture and for signs, and a step of 0.01 or more."
        )
    random = np.random.default_rng(seed)
    places = random.permutation(_PLACES)
    chair_boxes = [_standing(place, _CHAIR_SIZE, random) for place in places[:chairs]]
    crate_boxes = [
        _standing(place, random.uniform(0.25, (0.6, 0.6, 1.5)), random) for place in places[chairs:][:crates]
    ]
    sign_boxes = [
        (FAR_WALL, FAR_WALL * np.tan(place), random.uniform(0.7, 1.2), 0.002, 0.6, 0.6, 0)
        for place in random.permutation(_PLACES)[:signs]
    ]
    blocks = [(part, WALL_REFLECTANCE) for box in chair_boxes for part in _chair_parts(box)]
    blocks += [(box, random.uniform(0.1, 0.6)) for box in crate_boxes]
    blocks += [(np.array(box), SIGN_REFLECTANCE) for box in sign_boxes]
    scan = _scan(blocks, step, random)
    return Room(scan, np.reshape(chair_boxes, (-1, 7)), np.reshape(sign_boxes, (-1, 7)), f"room-{seed}")


def _standing(place: float, size: Array | tuple[float, ...], random: np.random.Generator) -> Array:
    distance, bearing = random.uniform(3.0, 4.2), place + random.uniform(-0.03, 0.03)
    x, y = distance * np.cos(bearing), distance * np.sin(bearing)
    return np.array([x, y, FLOOR + size[2] / 2, *size, bearing + random.uniform(-0.5, 0.5)])


def _turn(yaw: float) -> Array:
    return np.array([[np.cos(yaw), -np.sin(yaw), 0], [np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])


def _chair_parts(box: Array) -> Array:
    centers = _CHAIR_PARTS[:, :3] @ _turn(box[6]).T + (box[0], box[1], FLOOR)
    return np.column_stack([centers, _CHAIR_PARTS[:, 3:], np.full(len(centers), box[6])])


def _scan(blocks: list[tuple[Array, float]], step: float, random: np.random.Generator) -> Scan:
    azimuth, elevation = np.radians(
        np.mgrid[-_WIDTH / 2 : _WIDTH / 2 : step, _ELEVATION[1] : _ELEVATION[0] : step]
    )
    level = np.cos(elevation)
    rays = np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)]).reshape(3, -1)
    walls = np.array([0, 0, (CEILING + FLOOR) / 2, 2 * FAR_WALL, 2 * SIDE_WALL, CEILING - FLOOR, 0])
    distance = _crossings(rays, walls)[1]
    reflectance = np.full(len(distance), WALL_REFLECTANCE)
    for box, value in blocks:
        enters, leaves = _crossings(rays, box)
        hit = (enters < leaves) & (enters > 0) & (enters < distance)
        distance[hit], reflectance[hit] = enters[hit], value
    distance += random.normal(0, 0.004, len(distance))
    reflectance *= random.normal(1, 0.03, len(distance))
    return Scan(np.vstack([rays * distance, reflectance]).T.astype(np.float32, order="C"))


def _crossings(rays: Array, box: Array) -> tuple[Array, Array]:
    """The distances at which (3, n) rays from the origin enter and leave a box."""
    back = _turn(-box[6])
    local, center = back @ rays, back @ box[:3]
    local[local == 0] = 1e-12
    first, second = ((center + side * box[3:6])[:, None] / local for side in (-0.5, 0.5))
    return np.minimum(first, second).max(0), np.maximum(first, second).min(0)
