import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.errors import InputError
from vocus.ui.marks import Marks

EMPTY = Marks((40, 30))
boxes = st.builds(
    lambda x, y, width, height: (x, y, x + width, y + height),
    *(st.integers(0, 37), st.integers(0, 27), st.integers(2, 20), st.integers(2, 20)),
)


def painted(some):
    pixels = np.zeros((30, 40), bool)
    for x1, y1, x2, y2 in np.array(some, int).reshape(-1, 4):
        pixels[y1:y2, x1:x2] = True
    return pixels


@given(st.lists(boxes, max_size=5))
def test_all_but_the_rejected_is_unknown(rejected):
    marks = EMPTY
    for box in rejected:
        marks = marks.edited(reject=box)
    assert (painted(marks.unknown()) == ~painted(rejected)).all()
    assert marks.edited(complete=True).unknown() == ()


def test_a_box_is_accepted_or_rejected_but_not_both():
    box = (1, 2, 11, 12)
    assert EMPTY.edited(add=box).edited(add=box).edited(reject=box) == Marks((40, 30), rejected=(box,))
    assert not EMPTY.edited(add=box).edited(remove=box)


def test_removing_a_box_does_not_make_its_object_background():
    done = EMPTY.edited(add=(1, 2, 11, 12), complete=True)
    assert done.edited(remove=(1, 2, 11, 12), add=(2, 2, 12, 12)).complete
    assert not done.edited(remove=(1, 2, 11, 12)).complete


def test_boxes_are_clipped_and_specks_refused():
    assert EMPTY.edited(add=(-5, 3.3, 50, 9)).boxes == ((0, 3.25, 40, 9),)
    for box in [(5, 5, 6, 20), (20, 20, 10, 10), (50, 5, 60, 20)]:
        with pytest.raises(InputError, match="Draw a larger one"):
            EMPTY.edited(add=box)
