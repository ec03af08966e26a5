"""Random cascades and pictures, and OpenCV's answers for them."""

from pathlib import Path

import cv2
import numpy as np

from vocus import Cascade
from vocus.cascade.stages import Stages

STOCK = Path(cv2.data.haarcascades)
KINDS = ("stumps", "trees", "tilted", "lbp")


def picture(seed, shape=(90, 120)):
    """Gray texture of several grains, with a flat and a faint part."""
    rng, (height, width) = np.random.default_rng(seed), shape
    grains = [rng.normal(size=(height // grain + 2, width // grain + 2)) for grain in (2, 7, 19)]
    values = 35 * sum(cv2.resize(grain, (width, height)) for grain in grains)
    values[: height // 3, width // 4 : width // 2] = 0
    values[-height // 3 :, -width // 3 :] /= 3
    return (values + 128).clip(0, 255).astype(np.uint8)


def random_cascade(seed, kind="trees", window=(12, 10), stage_sizes=(3, 4, 5), **fields):
    """Each stage passes about half of the windows."""
    rng = np.random.default_rng(seed)
    tree_sizes = rng.integers(1, 2 if kind == "stumps" else 6, sum(stage_sizes))
    count = tree_sizes.sum()
    tilted = rng.random(count) < 0.5 * (kind == "tilted")
    rects, weights = zip(*(_feature(rng, window, kind, turned) for turned in tilted), strict=True)
    children = np.concatenate([_children(rng, size) for size in tree_sizes])
    stages = Stages(
        rects=rects,
        weights=weights,
        tilted=tilted,
        thresholds=rng.normal(0, 0.01, count) * (kind != "lbp"),
        children=children,
        leaves=rng.uniform(0.5, 1, (count, 2)) * [-1, 1] * (children == 0),
        tree_sizes=tree_sizes,
        stage_sizes=stage_sizes,
        stage_thresholds=rng.normal(-0.2, 0.2, len(stage_sizes)),
        subsets=rng.integers(-(2**31), 2**31, (count, 8)) if kind == "lbp" else (),
    )
    return Cascade(window, stages, **fields)


def _feature(rng, window, kind, tilted):
    rects, weights = np.zeros((3, 4), int), np.zeros(3)
    if kind == "lbp":
        cell = rng.integers(1, np.array(window) // 3 + 1)
        rects[0] = *rng.integers(0, window - 3 * cell + 1), *cell
        return rects, weights
    count = rng.integers(2, 4)
    rects[:count] = [_rect(rng, window, tilted) for _ in range(count)]
    if rng.random() < 0.5:  # a part of the first rectangle, on one of its sides
        axis, rects[1] = rng.integers(2), rects[0]
        cut = rects[0, 2 + axis] // 2
        rects[1, 2 + axis] -= cut
        rects[1, :2] += (
            rng.integers(2) * cut * np.array([[[1, 0], [0, 1]], [[1, 1], [-1, 1]]])[int(tilted), axis]
        )
    areas = rects[:count, 2] * rects[:count, 3]
    weights[:count] = -1, *(areas[0] / (count - 1) / areas[1:])
    return rects, weights


def _rect(rng, window, tilted):
    if tilted:
        w = rng.integers(1, min(window))
        h = rng.integers(1, min(window) - w + 1)
        return rng.integers(h, window[0] - w + 1), rng.integers(window[1] - w - h + 1), w, h
    size = rng.integers(1, np.array(window) + 1)
    return *rng.integers(0, window - size + 1), *size


def _children(rng, size):
    children = np.zeros((size, 2), int)
    for node in range(1, size):
        children.flat[rng.choice(np.flatnonzero(children[:node] == 0))] = node
    return children


def old_xml(cascade):
    """The cascade in the format of OpenCV 1."""
    stages = cascade.stages

    def node(index):
        rects = zip(stages.rects[index], stages.weights[index].tolist(), strict=True)
        listed = "".join(f"<_>{x} {y} {w} {h} {weight}</_>" for (x, y, w, h), weight in rects if weight)
        text = f"<feature><rects>{listed}</rects><tilted>{stages.tilted[index]:d}</tilted></feature>"
        text += f"<threshold>{stages.thresholds[index]:.9e}</threshold>"
        for side, child, leaf in zip(
            ("left", "right"), stages.children[index], stages.leaves[index], strict=True
        ):
            tag, value = (f"{side}_node", child) if child else (f"{side}_val", f"{leaf:.9e}")
            text += f"<{tag}>{value}</{tag}>"
        return f"<_>{text}</_>\n"

    nodes = map(node, range(len(stages.rects)))
    trees = (f"<_>{''.join(next(nodes) for _ in range(size))}</_>" for size in stages.tree_sizes)
    body = "".join(
        f"<_><!-- stage --><trees>{''.join(next(trees) for _ in range(size))}</trees>"
        f"<stage_threshold>{threshold:.9e}</stage_threshold><parent>-1</parent><next>-1</next></_>"
        for size, threshold in zip(stages.stage_sizes, stages.stage_thresholds, strict=True)
    )
    return (
        '<?xml version="1.0"?>\n<opencv_storage><thing type_id="opencv-haar-classifier">'
        f"<size>{cascade.window[0]} {cascade.window[1]}</size>"
        f"<stages>{body}</stages></thing></opencv_storage>"
    ).encode()


def in_opencv(cascade, folder):
    cascade.save(folder / "cascade.xml")
    return cv2.CascadeClassifier(str(folder / "cascade.xml"))


def opencv_boxes(peer, image, scale_factor=1.1, min_neighbors=3, min_size=(0, 0), max_size=(0, 0)):
    found = peer.detectMultiScale(image, scale_factor, min_neighbors, 0, min_size, max_size)
    return sorted([x, y, x + w, y + h] for x, y, w, h in np.reshape(found, (-1, 4)).tolist())


def boxes(regions):
    return sorted(regions.xyxy.tolist())
