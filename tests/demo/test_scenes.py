import numpy as np
import pytest

from vocus.demo.scenes import scene, scenes
from vocus.errors import InputError

SMALL = {"shape": (150, 200), "size": (24, 30), "clutter": 12}


def test_a_seed_fixes_the_scene():
    first, second = scenes(2, seed=3, **SMALL)
    assert np.array_equal(scene(4, **SMALL).image, second.image)
    assert not np.array_equal(first.image, second.image)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_the_boxes_hold_all_that_is_red_and_are_tight(count):
    example = scene(count, count=count, desk="dark", **SMALL)
    r, g, _ = example.image.astype(int).transpose(2, 0, 1)
    red = (r > 3.5 * g) & (r > 80)
    assert len(example.boxes) == count
    for x1, y1, x2, y2 in example.boxes.astype(int):
        assert 24 <= max(x2 - x1, y2 - y1) <= 30
        assert red[y1:y2, x1:x2].mean() > 0.35
        red[y1:y2, x1:x2] = False
    assert not red.any()


@pytest.mark.parametrize("options", [{"target": "cat"}, {"desk": "glass"}, {"size": (900, 900)}])
def test_impossible_scenes_are_refused(options):
    with pytest.raises(InputError):
        scene(**options)
