import numpy as np
import pytest

import vocus
from vocus.core.boxes import contains
from vocus.demo.popouts import KINDS, popout


@pytest.mark.parametrize("kind", KINDS)
def test_the_odd_bar_gets_the_first_focus(kind):
    shapes = [(120, 160), (300, 400), (480, 640), (800, 500), (720, 1280)]
    displays = [popout(kind, seed, shape=shapes[seed % 5]) for seed in range(500, 540)]
    hits = [contains(one.boxes, vocus.search(one.image, foci=1).peak).any() for one in displays]
    assert np.mean(hits) >= 0.95


def test_a_seed_fixes_the_display():
    assert (popout("color", 3).image == popout("color", 3).image).all()
    assert (popout("color", 3).image != popout("color", 4).image).any()


def test_an_unknown_kind_lists_the_known_ones():
    with pytest.raises(vocus.VocusError, match="orientation"):
        popout("size")
