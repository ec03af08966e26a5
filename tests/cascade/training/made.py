"""Small generated training sets."""

import numpy as np

from vocus import Example
from vocus.core.metrics import RIGHT, judge_boxes

QUICK = {"window": (16, 16), "positives": 400, "negatives": 300, "features": 200}


def ground(rng, shape=(120, 150)):
    blotches = rng.integers(40, 160, (shape[0] // 6, shape[1] // 6)).repeat(6, 0).repeat(6, 1)
    return (blotches + rng.integers(0, 12, shape)).astype(np.uint8)


def draw_ring(image, center, radius, value=235):
    distance = np.hypot(*(np.indices(image.shape[:2])[::-1] + 0.5 - np.reshape(center, (2, 1, 1))))
    image[distance < radius] = value
    image[distance < 0.55 * radius] = 20
    return [*np.subtract(center, radius), *np.add(center, radius)]


def rings(count=12, seed=0, change=lambda image: image):
    """Examples with one ring each, on blotchy ground."""
    rng, examples = np.random.default_rng(seed), []
    for _ in range(count):
        image = ground(rng)
        box = draw_ring(image, rng.uniform(30, 90, 2), rng.uniform(11, 24))
        examples.append(Example(change(image), box, label="ring"))
    return examples


def tally(cascade, examples):
    """Right and wrong detections under the detector's defaults."""
    verdicts = np.concatenate(
        [judge_boxes(cascade.detect(one.image).xyxy, one.boxes, one.ignore) for one in examples]
    )
    return int((verdicts == RIGHT).sum()), int((verdicts != RIGHT).sum())


def plain_value(patch, rects, weights, tilted):
    """A feature's value from the pixels themselves, in float64."""
    y, x = np.indices(patch.shape)
    total = 0.0
    for (left, top, width, height), weight in zip(rects, weights, strict=True):
        if tilted:
            down_right, down_left = (x - left + 1) + (y - top), (y - top) - (x - left + 1)
            inside = (
                (down_right >= 0) & (down_right < 2 * width) & (down_left >= 0) & (down_left < 2 * height)
            )
        else:
            inside = (x >= left) & (x < left + width) & (y >= top) & (y < top + height)
        total += weight * patch[inside].sum(dtype=np.float64)
    inner = patch[1:-1, 1:-1]
    return total / (inner.size * inner.std())
