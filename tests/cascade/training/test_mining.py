import numpy as np
import pytest

from vocus import Cascade, Example
from vocus.cascade.levels import scales_for
from vocus.cascade.stages import Stages
from vocus.cascade.training.mining import Negatives
from vocus.cascade.training.photos import MaskedPlane, TrainingPhoto
from vocus.cascade.training.visits import Visit, false_alarms
from vocus.cascade.training.windows import scan, window_pixels
from vocus.core.cache import MemoryCache
from vocus.core.progress import silent

BLANK = Cascade((8, 8), Stages(), min_contrast=0)
MARK = 255


def photo(shape=(60, 90), objects=(), ignore=(), mask=None):
    """Dark noise, with the boxes and whatever is masked in white."""
    plane = np.random.default_rng(0).integers(0, 100, shape, np.uint8)
    for x1, y1, x2, y2 in [*objects, *ignore]:
        plane[y1:y2, x1:x2] = MARK
    if mask is not None:
        plane[~mask] = MARK
    example = Example(plane, objects, ignore=ignore)
    cache = MemoryCache(1, lambda _: 0)
    cache.put(example, MaskedPlane(plane, mask))
    return TrainingPhoto(example, shape, example.boxes, cache)


def marked(source, turn, area=np.inf):
    result = false_alarms(BLANK, source, Visit(0, turn, 0), 10**6, area, np.random.default_rng(turn))
    assert len(result.patches) > 50
    return result.patches > 200


@pytest.mark.parametrize("turn", range(8))
@pytest.mark.parametrize("area", [np.inf, 4000])
def test_ignore_boxes_are_no_background_however_the_photo_is_turned(turn, area):
    assert 0 < marked(photo(ignore=[(40, 10, 60, 28)]), turn, area).mean((1, 2)).max() < 0.2


@pytest.mark.parametrize("turn", range(8))
def test_objects_are_no_background(turn):
    assert 0.2 < marked(photo(objects=[(60, 10, 69, 19)]), turn).mean((1, 2)).max() < 0.6


@pytest.mark.parametrize("turn", range(8))
def test_negatives_are_centered_in_the_mask(turn):
    mask = np.zeros((60, 90), np.bool_)
    mask[:40, 50:] = True
    assert not marked(photo(mask=mask), turn)[:, 3:5, 3:5].all((1, 2)).any()


def test_a_small_background_gives_every_window_it_has_and_ends():
    source = photo((14, 14))
    training, held_back = Negatives([source], BLANK.window, 0).draw(
        BLANK, 1000, np.random.default_rng(0), silent
    )
    turned = [
        np.rot90(side, n) for side in (source.view(BLANK).plane, source.view(BLANK).plane.T) for n in range(4)
    ]
    scales = scales_for(BLANK.window, source.shape)
    every = {
        patch.tobytes() for one in turned for patch in window_pixels(one, (8, 8), scan(BLANK, one, scales))
    }
    assert sorted(patch.tobytes() for patch in [*training, *held_back]) == sorted(every)
    assert 0 < len(held_back) < len(training)


def test_negatives_come_from_many_photos():
    photos = [photo() for _ in range(40)]
    for number, one in enumerate(photos):
        one.view(BLANK).plane[:] = 4 * number + one.view(BLANK).plane % 3
    training, _ = Negatives(photos, BLANK.window, seed=0).draw(BLANK, 1000, np.random.default_rng(0), silent)
    assert len(training) == 1000
    assert len(set(training[:, 0, 0] // 4)) > 30
