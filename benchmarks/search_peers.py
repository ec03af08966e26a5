"""Other ways to find a taught object. Each learns from examples and returns a search function."""

from functools import cache

import cv2
import numpy as np

import vocus

FOCI = 10


def _peaks(scores, width, height, cell=1.0):
    """The best places of a map as Regions with boxes of one size, each inhibited in turn."""
    scores, rows = scores.copy(), []
    reach_x, reach_y = max(int(width / cell / 2), 1), max(int(height / cell / 2), 1)
    for _ in range(FOCI):
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        scores[max(y - reach_y, 0) : y + reach_y + 1, max(x - reach_x, 0) : x + reach_x + 1] = -1e9
        rows.append(((x + 0.5) * cell, (y + 0.5) * cell, best))
    rows, half = np.array(rows), np.array([width, height]) / 2
    return vocus.Regions(np.hstack([rows[:, :2] - half, rows[:, :2] + half]), score=rows[:, 2])


def _crops(examples):
    boxes = [(one.image, box.round().astype(int).clip(0)) for one in examples for box in one.boxes]
    return [image[top:bottom, left:right] for image, (left, top, right, bottom) in boxes]


def _usual_sides(examples):
    boxes = np.concatenate([one.boxes for one in examples])
    return np.median(boxes[:, 2:] - boxes[:, :2], 0)


def back_projection(examples):
    """The ratio of the object's Lab histogram to the images', averaged over the object's size."""
    ranges, (width, height) = [0, 256] * 3, _usual_sides(examples)

    def histogram(images):
        labs = (cv2.cvtColor(image, cv2.COLOR_RGB2Lab) for image in images)
        counts = sum(cv2.calcHist([lab], [0, 1, 2], None, [6, 24, 24], ranges) for lab in labs)
        return counts / counts.sum()

    def middle(crop):  # a box's corners are background
        rows, columns = crop.shape[0] // 5, crop.shape[1] // 5
        return crop[rows : len(crop) - rows, columns : crop.shape[1] - columns]

    on, off = histogram(map(middle, _crops(examples))), histogram(one.image for one in examples)
    ratio = cv2.Mat((on / (on + 10 * off + 1e-5)).astype(np.float32), wrap_channels=False)

    def search(image):
        lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab)
        odds = cv2.calcBackProject([lab], [0, 1, 2], ratio, ranges, 255)
        small = cv2.resize(odds, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        blurred = cv2.boxFilter(small, cv2.CV_32F, (int(width / 2) | 1, int(height / 2) | 1))
        return _peaks(blurred, width, height, 2)

    return search


def match_template(examples):
    """The mean of the examples by normalized correlation, from half to twice their sizes."""
    crops, sides = _crops(examples), _usual_sides(examples)
    shape = (sides * 16 / np.sqrt(sides.prod())).round().astype(int)
    resized = [cv2.resize(crop, shape.tolist(), interpolation=cv2.INTER_AREA) for crop in crops]
    template = np.mean(resized, 0).astype(np.uint8)
    sizes = [np.sqrt(crop.shape[0] * crop.shape[1]) for crop in crops]
    factors = np.exp(np.arange(np.log(max(min(sizes) / 32, 0.75)), np.log(max(sizes) / 8), np.log(1.25)))

    def search(image):
        parts = []
        for factor in factors:
            level = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
            if level.shape[0] > shape[1] and level.shape[1] > shape[0]:
                found = _peaks(cv2.matchTemplate(level, template, cv2.TM_CCOEFF_NORMED), *shape)
                parts.append(found.transformed(factor, (shape - 1) / 2 * factor))
        found = vocus.Regions.concatenate(parts).best_first()
        boxes = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]])
        return found[cv2.dnn.NMSBoxes(boxes.tolist(), (found.score + 1).tolist(), 0, 0.2)[:FOCI]]

    return search


@cache
def _dino():
    import torch
    from transformers import AutoModel

    torch.set_num_threads(1)
    return AutoModel.from_pretrained("facebook/dinov2-small").eval()


_last = [None, None]


def _patch_features(image):
    """(rows, columns, 384) features with the longer side at 644 px. The last image's are kept."""
    import torch

    if _last[0] is not image:
        rows, columns = (max(round(46 * side / max(image.shape)), 1) for side in image.shape[:2])
        pixels = cv2.resize(image, (14 * columns, 14 * rows), interpolation=cv2.INTER_AREA) / 255
        pixels = (pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        with torch.inference_mode():
            tokens = _dino()(torch.from_numpy(pixels).float().permute(2, 0, 1)[None]).last_hidden_state
        _last[:] = image, tokens[0, 1:].numpy().reshape(rows, columns, -1)
    return _last[1]


def dinov2(examples):
    """A linear discriminant on the patches of facebook/dinov2-small, with a box of fixed size."""
    on, off = [], []
    for one in examples:
        features = _patch_features(one.image)
        inside = np.zeros(features.shape[:2], bool)
        for box in one.boxes * features.shape[1] / one.image.shape[1]:
            center = ((box[:2] + box[2:]) / 2).astype(int)
            left, top = np.minimum(box[:2].round().astype(int), center).clip(0)
            right, bottom = np.maximum(box[2:].round().astype(int), center + 1)
            inside[top:bottom, left:right] = True
            on.append(features[top:bottom, left:right].mean((0, 1)))
        off.append(features[~inside])
    off = np.concatenate(off)
    covariance = np.cov(off.T)
    covariance += 0.5 * covariance.trace() / len(covariance) * np.eye(len(covariance))
    weights = np.linalg.solve(covariance, np.mean(on, 0) - off.mean(0)).astype(np.float32)
    width, height = _usual_sides(examples)

    def search(image):
        features = _patch_features(image)
        return _peaks(features @ weights, width, height, image.shape[1] / features.shape[1])

    return search
