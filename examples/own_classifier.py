"""Run a classifier of your own only where attention points.

    python examples/own_classifier.py

It works on generated scenes. Put your examples, your image and your model in their places.
"""

import numpy as np

import vocus
from vocus.demo.scenes import scene, scenes
from vocus.draw import draw_regions
from vocus.io.images import write_image


def red_with_white(crops: np.ndarray) -> np.ndarray:
    """One score for each of the (n, 32, 32, 3) RGB crops. A network would run here."""
    red, green, blue = np.moveaxis(crops.astype(float), 3, 0)
    reddish = (red > 1.8 * np.maximum(green, blue)).mean((1, 2))
    whitish = ((blue > 0.8 * red) & (blue > 120))[:, 10:22, 10:22].mean((1, 2))
    return np.minimum(reddish / 0.4, whitish / 0.3).clip(0, 1)


target = vocus.learn(scenes(5), method="appearance")  # or vocus.read_examples("labels.json")
classifier = vocus.CropClassifier(red_with_white, size=32, context=1.0, min_score=0.5)

image = scene(seed=50, count=3).image  # or vocus.read_image("desk.jpg")
found = vocus.detect(image, classifier, target, foci=6)

print(f"{len(found)} found in {len(found.examined)} crops")
write_image("found.jpg", draw_regions(image, found))
