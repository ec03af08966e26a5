import numpy as np
import pytest

from vocus.core.boxes import areas, centers, contains, intersections, iou
from vocus.core.suppression import NEVER, outside_better, suppressors


def random_boxes(seed):
    """Whole pixels, of sizes that differ a hundredfold, some thin or empty and some left of the image."""
    random = np.random.default_rng(seed)
    corners = random.integers(-100, 300, (random.integers(300), 2))
    return np.hstack([corners, corners + random.lognormal(3, 1, corners.shape).astype(int)]).astype(float)


def greedy(repeats):
    owners = []
    for index in range(len(repeats)):
        owners.append(next((i for i in range(index) if owners[i] == i and repeats[i, index]), index))
    return owners


@pytest.mark.parametrize("seed", range(10))
def test_suppression_equals_the_comparison_of_all_pairs(seed):
    boxes, random = random_boxes(seed), np.random.default_rng(seed)
    covers, groups = random.choice([0.5, 0.75, NEVER], len(boxes)), random.integers(4, size=len(boxes))
    covered = intersections(boxes, boxes) > covers * np.minimum.outer(areas(boxes), areas(boxes))
    repeats = ((iou(boxes, boxes) > 0.25) | covered) & (groups[:, None] != groups)
    assert suppressors(boxes, 0.25, covers, groups).tolist() == greedy(repeats)
    owners = greedy(contains(boxes, centers(boxes)).T)
    assert outside_better(boxes).tolist() == [index for index, owner in enumerate(owners) if owner == index]


def test_no_boxes_give_no_indices():
    assert suppressors(np.empty((0, 4)), 0.3, 0.7).tolist() == []
