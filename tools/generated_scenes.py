"""Scenes of random shapes with known outlines, from which objectness.py learns. No photo is used.

Backgrounds follow the dead leaves model: shapes of all sizes lie on each other, which gives about the
statistics of natural images. Objects are further shapes, cut from such pictures and shaded.
"""

import cv2
import numpy as np

from vocus.core.boxes import iou, sizes
from vocus.top_down.neural.regression import within

SIDE, TEXTURE_SIDE = 192, 384
MATERIALS, TEXTURES = 60, 300


class Scenes:
    """Call it for a picture, a map with each object's number from 1, and the boxes and numbers of those."""

    def __init__(self, random):
        self.random = random
        self.materials = [self.material() for _ in range(MATERIALS)]
        self.textures = [self.dead_leaves() for _ in range(TEXTURES)]

    def __call__(self):
        random, owners, boxes = self.random, np.zeros((SIDE, SIDE), np.uint8), np.empty((0, 4))
        picture = self.texture(SIDE, SIDE, np.exp(random.uniform(-1.5, 0.7)))
        picture += (picture.mean((0, 1)) - picture) * random.random() ** 2
        size = np.exp(random.uniform(np.log(10), np.log(110)))
        for _ in range(min(random.integers(1, 2 + int((SIDE / size) ** 2 / 3)), 8)):
            colors, opacity, box = self.thing(size * random.lognormal(0, 0.25))
            y, x = random.integers(SIDE + 1 - np.array(opacity.shape))
            box, place = box + np.array([x, y, x, y]), np.s_[y : y + len(opacity), x : x + opacity.shape[1]]
            if iou(box[None], boxes).max(initial=0) <= 0.15:
                picture[place] += (
                    (colors - picture[place]) * opacity[..., None] * min(random.uniform(0.3, 2), 1)
                )
                boxes = np.vstack([boxes, box])
                owners[place][opacity > 0.5] = len(boxes)
        picture += random.standard_normal((SIDE, SIDE, 1), np.float32) * random.uniform(0, 4)
        return self.framed(picture.clip(0, 255).astype(np.uint8), owners, boxes)

    def framed(self, picture, owners, boxes):
        """Sometimes cut, so that objects cross the border, and then flipped."""
        numbers, (x, y) = np.arange(1, len(boxes) + 1), self.random.integers(SIDE // 3, size=2)
        cut = within(boxes - (x, y, x, y), (SIDE - y, SIDE - x))
        shown = sizes(cut) > 0.65 * sizes(boxes)
        if self.random.random() < 0.3 and shown.any():
            picture, owners, boxes, numbers = picture[y:, x:], owners[y:, x:], cut[shown], numbers[shown]
        for axis in np.flatnonzero(self.random.random(2) < 0.5):
            picture, owners = np.flip(picture, axis), np.flip(owners, axis)
            boxes[:, [1 - axis, 3 - axis]] = picture.shape[axis] - boxes[:, [3 - axis, 1 - axis]]
        return np.ascontiguousarray(picture), owners, boxes, numbers

    def thing(self, size):
        """The colors, opacity and box of an object, which has a body and up to four more parts."""
        random, parts = self.random, [self.outline()]
        for _ in range(random.choice([0, 0, 1, 2, 4])):
            parts.append(self.outline() * random.uniform(0.2, 0.7) + random.normal(0, 0.6, 2))
        corner, extent = np.vstack(parts).min(0), np.ptp(np.vstack(parts), axis=0)
        scale = min(size / np.sqrt(extent.prod()), (SIDE - 12) / extent.max())
        width, height = (extent * scale + 8).astype(int)
        zoom = np.exp(random.uniform(-0.7, 1.3)) * 60 / max(size, 40)
        body = self.texture(height, width, zoom)
        plain = body.mean((0, 1)) if random.random() < 0.6 else self.color(120, 1.5, 30)
        body += (plain - body) * min(1.3 * random.random() ** 2, 1)
        colors, opacity = body.copy(), np.zeros((height, width), np.float32)
        for number, points in enumerate(parts):
            own = filled((points - corner) * scale + 3.5, (height, width))
            if number:
                alike = random.random() < 0.6
                paint = body * random.lognormal(0, 0.3) if alike else self.texture(height, width, zoom)
                colors += (paint - colors) * own[..., None]
            opacity = np.maximum(opacity, own)
        rounding = cv2.GaussianBlur(opacity, (0, 0), np.clip(size * random.uniform(0.03, 0.15), 0.5, 5))
        shading = random.normal(0, 0.6) * random.random() ** 0.5
        colors *= 1 + shading * (np.roll(rounding, random.integers(-3, 4, 2), (0, 1)) - 0.9)[..., None]
        opacity = cv2.GaussianBlur(opacity, (0, 0), random.uniform(0.1, 1.3))
        return colors, opacity, np.array([4, 4, *(extent * scale + 4)])

    def outline(self):
        """The corners of a blob, a quadrilateral or a polygon, with a radius of about 1."""
        random, kind = self.random, self.random.random()
        irregular = random.random() * (random.random() < 0.75)  # made things are often exact, and upright
        if kind < 0.45:
            angles, counts = (
                np.linspace(0, 2 * np.pi, 40, endpoint=False),
                np.array([[2], [3], [4], [5], [7]]),
            )
            waves = random.normal(0, 0.5 * irregular / counts) * np.cos(
                counts * angles + random.uniform(0, 7, (5, 1))
            )
            points = np.exp(waves.sum(0) + 1j * angles)
        elif kind < 0.8:
            points = (1 + 1j) * 1j ** np.arange(4) + random.normal(0, 0.25 * irregular, (4, 2)) @ (1, 1j)
        else:
            count = random.integers(3, 8)
            points = np.exp(2j * np.pi * (np.arange(count) + random.normal(0, 0.2, count)) / count)
        stretch = random.lognormal(0, 0.4)
        turn = random.normal(
            0, random.choice([0, 0.1, 9], p=(0.3, 0.2, 0.5) if irregular else (0.7, 0.1, 0.2))
        )
        points = (points.real * stretch + 1j * points.imag / stretch) * np.exp(1j * turn)
        return np.column_stack([points.real, points.imag])

    def texture(self, height, width, zoom):
        """A random part of a dead leaves picture."""
        angle = self.random.uniform(0, 2 * np.pi) * (self.random.random() < 0.5)
        cos, sin = zoom * np.cos(angle), zoom * np.sin(angle)
        matrix = np.column_stack([[cos, sin], [-sin, cos], self.random.uniform(0, TEXTURE_SIDE, 2)])
        source, flags = self.textures[self.random.integers(TEXTURES)], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.float32(cv2.warpAffine(source, matrix, (width, height), None, flags, cv2.BORDER_REFLECT))

    def dead_leaves(self):
        random, base = self.random, self.color(120, 1)
        picture = np.zeros((TEXTURE_SIDE, TEXTURE_SIDE, 3), np.float32) + base
        variety, grain, all_alike = (
            random.uniform(0.3, 1.2),
            random.lognormal(2.6, 0.6),
            random.random() < 0.3,
        )
        shape, material = self.outline(), self.materials[random.integers(MATERIALS)]
        small = random.uniform(3, 14) / random.random(int(random.lognormal(3, 1.8)) % 900) ** 0.55
        for size in np.sort(np.append(random.uniform(60, 300, random.integers(1, 6)), small.clip(0, 300)))[
            ::-1
        ]:
            points = shape if all_alike else self.outline() * ((1, 0.1) if random.random() < 0.15 else 1)
            points = points * size + random.uniform(0, TEXTURE_SIDE, 2)
            left, top = points.min(0).clip(0, TEXTURE_SIDE - 2).astype(int)
            right, bottom = (points.max(0) + 2).clip(2, TEXTURE_SIDE).astype(int)
            place, own = np.s_[top:bottom, left:right], self.materials[random.integers(MATERIALS)]
            paint = (material if all_alike else own)[place] * grain * random.lognormal(0, 0.6)
            opacity = filled(points - (left, top), paint.shape[:2])[..., None]
            picture[place] += (self.color(base, variety) + paint - picture[place]) * opacity
        picture *= np.exp(self.noise(1.8) * random.uniform(0, 0.35))[..., None]
        picture += material * grain * random.random()
        return cv2.GaussianBlur(picture.clip(0, 255).astype(np.uint8), (0, 0), random.uniform(0.3, 1))

    def material(self):
        """Clouds, spots, stripes or veins, with a mean of about 0."""
        random, kind, values = self.random, self.random.random(), self.noise(self.random.uniform(0.4, 1.8))
        if kind < 0.2:
            values = np.tanh((values - random.normal(0, 0.7)) * random.uniform(2, 10))
        elif kind < 0.35:
            values = np.sin(
                np.arange(TEXTURE_SIDE) * random.uniform(0.1, 1.2) + self.noise(2) * random.uniform(0, 4)
            )
        elif kind < 0.45:
            values = 1.6 * abs(values) - 1.3
        return np.float32(values[..., None] * random.normal(1, 0.25, 3))

    def noise(self, smoothness):
        """Noise whose amplitude falls with this power of the frequency."""
        across = np.fft.rfftfreq(TEXTURE_SIDE) * self.random.lognormal(0, 0.6)
        frequencies = np.hypot(*np.meshgrid(across, np.fft.fftfreq(TEXTURE_SIDE)))
        frequencies[0, 0] = np.inf
        white = self.random.standard_normal((TEXTURE_SIDE, TEXTURE_SIDE))
        values = np.fft.irfft2(np.fft.rfft2(white) * frequencies**-smoothness)
        return np.float32(values / values.std())

    def color(self, near, spread, hue=12):
        shift = self.random.normal(0, 50 * spread) + self.random.normal(0, hue * spread, 3)
        return np.float32((near + shift).clip(0, 255))


def filled(points, shape):
    """A polygon's opacity, with smooth edges."""
    mask = cv2.fillPoly(np.zeros(shape, np.uint8), [np.int32(points * 16)], 255, cv2.LINE_AA, 4)
    return mask / np.float32(255)
