"""Seeded pictures of a cluttered desk, with a known target among the toys on it."""

from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from vocus.core.examples import Example
from vocus.demo.toys import BLUE, COLORS, RED, Color, lit, toy
from vocus.errors import InputError
from vocus.kernels.arrays import Array

TARGETS = {"ball": RED, "sign": BLUE}  # a red ball with a white star; a blue sign with a white arrow
DESKS = {"wood": (196, 160, 120), "dark": (66, 62, 66), "bright": (222, 214, 200), "green": (112, 140, 128)}
_DISTRACTORS = ("marble", "marble", "brick", "brick", "button", "ring", "star", "die", "pencil")
_TILT = 12  # degrees by which a target may lean


def scene(
    seed: int = 0,
    *,
    target: str = "ball",
    count: int = 1,
    size: tuple[float, float] = (40, 60),
    shape: tuple[int, int] = (480, 640),
    clutter: int = 45,
    lookalikes: int = 0,
    desk: str | None = None,
) -> Example:
    """Draw a scene with `count` targets, which may be 0, and return it with their boxes.

    `size` is the range of the target's longer side in pixels and `shape` is (height, width).
    `clutter` is the number of other toys, as far as they fit. `lookalikes` adds that many of the
    target's shape, and as many of its color. `desk` is random unless named.
    """
    if target not in TARGETS or (desk is not None and desk not in DESKS):
        raise InputError(f"targets are {', '.join(TARGETS)}, and desks are {', '.join(DESKS)}.")
    random = np.random.default_rng(seed)
    layout = _Desk(_desk(shape, DESKS[desk or str(random.choice(list(DESKS)))], random), random)
    for _ in range(clutter // 12):
        layout.put(turned_toy("note", _any_color(random), 2.4 * size[1], random.uniform(0, 360)), solid=False)
    boxes = []
    for _ in range(count):
        box = layout.put(
            turned_toy(target, TARGETS[target], random.uniform(*size), random.uniform(-_TILT, _TILT))
        )
        if box is None:
            raise InputError(f"{count} targets of size {size} do not fit in a scene of shape {shape}.")
        boxes.append(box)
    for _ in range(lookalikes):
        layout.put(
            turned_toy(target, _any_color(random), random.uniform(*size), random.uniform(-_TILT, _TILT))
        )
        layout.put(_distractor(size, random, TARGETS[target]))
    for _ in range(clutter):
        layout.put(_distractor(size, random))
    return Example(_photographed(layout.picture, random), boxes, name=f"scene-{seed}", label=target)


def scenes(number: int, seed: int = 0, **options: Any) -> list[Example]:
    """Draw the scenes of `number` consecutive seeds, with the options of `scene`."""
    return [scene(seed + step, **options) for step in range(number)]


class _Desk:
    """A picture, and the parts of it that toys already cover."""

    def __init__(self, picture: Image.Image, random: np.random.Generator) -> None:
        self.picture, self.random = picture, random
        self.covered = np.zeros((picture.height, picture.width), bool)

    def put(self, sprite: Image.Image, solid: bool = True) -> tuple[int, int, int, int] | None:
        """Lay a toy on a free spot and return its box. Others may lie on one that is not `solid`."""
        room = np.subtract(self.picture.size, sprite.size)
        outline = np.asarray(sprite.getchannel("A")) > 0
        for x, y in self.random.integers(0, room + 1, (60, 2)).tolist() if room.min() >= 0 else ():
            spot = self.covered[y : y + sprite.height, x : x + sprite.width]
            if not (spot & outline).any():
                spot |= outline & solid
                self._paste_with_shadow(sprite, x, y, height=min(sprite.size) / 16 if solid else 1)
                return (x, y, x + sprite.width, y + sprite.height)
        return None

    def _paste_with_shadow(self, sprite: Image.Image, x: int, y: int, height: float) -> None:
        rim, fall = int(3 * height) + 1, round(height)
        shadow = sprite.getchannel("A").crop((-rim, -rim, sprite.width + rim, sprite.height + rim))
        shadow = shadow.filter(ImageFilter.GaussianBlur(height)).point(lambda value: value * 0.45)
        self.picture.paste((20, 14, 16), (x - rim + fall, y - rim + fall), shadow)
        self.picture.paste(sprite, (x, y), sprite)


def _any_color(random: np.random.Generator) -> Color:
    return COLORS[random.integers(len(COLORS))]


def _distractor(
    size: tuple[float, float], random: np.random.Generator, color: Color | None = None
) -> Image.Image:
    kind = str(random.choice(_DISTRACTORS))
    side = random.uniform(0.6 * size[0], 1.15 * size[1]) * (2.2 if kind == "pencil" else 1)
    return turned_toy(kind, color or _any_color(random), side, random.uniform(0, 360))


def turned_toy(kind: str, color: Color, side: float, degrees: float) -> Image.Image:
    """A toy, turned, cropped tightly and lit, whose longer side is `side` pixels."""
    picture = toy(kind, color).rotate(degrees, Image.Resampling.BILINEAR)
    picture = picture.crop(picture.getbbox())
    width, height = (max(1, round(length * side / max(picture.size))) for length in picture.size)
    return lit(picture.resize((width, height), Image.Resampling.HAMMING), kind in ("ball", "marble"))


def _desk(shape: tuple[int, int], color: Color, random: np.random.Generator) -> Image.Image:
    """Planks with a grain that runs along them."""
    height = shape[0]
    grain = sum(_smooth_noise(shape, (height // step + 2, 6), random) for step in (3, 14))
    plank, within = np.divmod(np.arange(height) + random.integers(100), max(height // 5, 8))
    tone = random.normal(1, 0.03, plank.max() + 1)[plank] - 0.16 * (within == 0)
    wood = (tone[:, None] + 0.022 * grain).astype(np.float32)[..., None] * np.array(color, np.float32)
    return Image.fromarray(wood.clip(0, 255).astype(np.uint8))


def _photographed(picture: Image.Image, random: np.random.Generator) -> Array:
    """Add uneven, slightly tinted light and sensor noise."""
    shape = (picture.height, picture.width)
    light = random.uniform(0.9, 1.04) + 0.04 * _smooth_noise(shape, (3, 3), random)
    pixels = np.asarray(picture) * light[..., None] * random.uniform(0.97, 1.03, 3).astype(np.float32)
    pixels += random.integers(-2, 3, (*shape, 1), np.int8)
    return np.asarray(pixels.clip(0, 255), np.uint8)


def _smooth_noise(shape: tuple[int, int], knots: tuple[int, int], random: np.random.Generator) -> Array:
    coarse = Image.fromarray(random.standard_normal(knots, np.float32))
    return np.asarray(coarse.resize(shape[::-1], Image.Resampling.BICUBIC))
