import numpy as np
import pytest

import vocus
from vocus.bottom_up.settings import shift_for


@pytest.mark.parametrize(
    ("shape", "level"),
    [
        ((1, 1), 0),
        ((64, 64), 0),
        ((300, 400), 2),
        ((480, 640), 2),
        ((1080, 1920), 4),
        ((6000, 8000), 6),
        ((3, 10**6), 1),
    ],
)
def test_the_level_follows_the_size_of_the_image(shape, level):
    assert vocus.Settings().level_for(shape) == level


@pytest.mark.parametrize(("side", "shift"), [(60, 0), (400, 0), (30, -1), (8, -3), (1, -4), (1000, 1)])
def test_only_unusual_objects_shift_the_levels(side, shift):
    assert shift_for((1080, 1920), side) == shift


def test_small_objects_in_a_huge_image_do_not_get_a_huge_map():
    assert vocus.Settings().level_for((6000, 8000), size=(4, 8)) == 3


@pytest.mark.parametrize(
    "change",
    [
        {"level": -1},
        {"level": 1.5},
        {"scales": 0},
        {"radii": ()},
        {"radii": 3},
        {"radii": (3, 500)},
        {"margin": None},
    ],
)
def test_a_bad_setting_is_named(change):
    with pytest.raises(vocus.VocusError, match=next(iter(change))[:4]):
        vocus.Settings.published().replace(**change)


def test_numpy_numbers_and_lists_are_accepted():
    given = vocus.Settings(level=np.int64(1), radii=[2, np.int32(5)], color_gain=np.float32(2))
    assert repr(given) == repr(vocus.Settings(level=1, radii=(2, 5), color_gain=2.0))
