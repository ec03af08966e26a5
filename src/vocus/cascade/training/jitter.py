"""Data augmentation: shifted, scaled, turned and softened copies of an object, as the scan will meet it."""

import numpy as np

from vocus.core.boxes import centers, sides
from vocus.kernels.arrays import Array, Boxes, Pixels, frozen
from vocus.kernels.jit import kernel

# The scan steps by up to two window pixels and by 10% in size, and grouping needs several hits.
_SHIFT = 1.25  # window pixels, each way
_SCALE = 0.1
_STRETCH = 0.08
_ROTATION = np.deg2rad(9)
_SOFTNESS = 0.3  # window pixels between a pixel's center and its four taps, at most


def jittered_copies(
    plane: Pixels,
    boxes: Boxes,
    window: tuple[int, int],
    copies: int,
    rng: np.random.Generator,
    *,
    jitter: float = 1.0,
    mirror: bool = True,
) -> Pixels:
    """(boxes, copies, height, width) patches. `jitter` scales every disturbance; odd copies are mirrored."""
    boxes = np.repeat(boxes, copies, axis=0)
    noise = jitter * rng.uniform(-1, 1, (6, len(boxes)))
    step = sides(boxes) / window * np.exp(_SCALE * noise[0, :, None])
    step *= np.exp(_STRETCH * noise[1, :, None] * [1, -1])
    center = centers(boxes) + _SHIFT * noise[2:4].T * step
    if mirror:
        step[np.arange(len(boxes)) % copies % 2 == 1, 0] *= -1
    cos, sin = np.cos(_ROTATION * noise[4]), np.sin(_ROTATION * noise[4])
    axes = [step[:, 0] * cos, step[:, 0] * sin, step[:, 1] * -sin, step[:, 1] * cos]
    poses = np.column_stack([center, *axes, _SOFTNESS * noise[5].clip(0, 1)]).astype(np.float32)
    patches = np.empty((len(boxes), window[1], window[0]), np.uint8)
    _warp(frozen(plane), poses, patches)
    return patches.reshape(-1, copies, window[1], window[0])


@kernel
def _warp(plane: Pixels, poses: Array, patches: Pixels) -> None:
    """Sample without smoothing, as the detector's pyramid does: else smoothness would give objects away."""
    _, height, width = patches.shape
    for index in range(len(patches)):
        center_x, center_y, right_x, right_y, down_x, down_y, softness = poses[index]
        reach_x, reach_y = softness * right_x, softness * down_y
        for row in range(height):
            for column in range(width):
                across, down = np.float32(column - (width - 1) / 2), np.float32(row - (height - 1) / 2)
                x = center_x + across * right_x + down * down_x
                y = center_y + across * right_y + down * down_y
                value = _bilinear(plane, x - reach_x, y - reach_y)
                if softness > 0:
                    value += _bilinear(plane, x + reach_x, y - reach_y)
                    value += _bilinear(plane, x - reach_x, y + reach_y)
                    value += _bilinear(plane, x + reach_x, y + reach_y)
                    value *= np.float32(0.25)
                patches[index, row, column] = np.uint8(value + np.float32(0.5))


@kernel(inline=True)
def _bilinear(plane: Pixels, x: np.float32, y: np.float32) -> np.float32:
    """The value at a point, where pixel centers lie at halves and the border repeats."""
    height, width = plane.shape
    x = min(max(x - np.float32(0.5), np.float32(0)), np.float32(width - 1))
    y = min(max(y - np.float32(0.5), np.float32(0)), np.float32(height - 1))
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(min(left + 1, width - 1)), np.uint32(min(top + 1, height - 1))
    across, down = x - np.float32(left), y - np.float32(top)
    upper = plane[top, left] + across * (np.float32(plane[top, right]) - plane[top, left])
    lower = plane[bottom, left] + across * (np.float32(plane[bottom, right]) - plane[bottom, left])
    return np.float32(upper + down * (lower - upper))
