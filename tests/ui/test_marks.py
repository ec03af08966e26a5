import pytest

from vocus.core.regions import Regions
from vocus.errors import InputError
from vocus.ui.marks import MOST_BOXES, ClassBox, Marks

EMPTY = Marks((40, 30))


def own(*some, class_id=1):
    return [ClassBox(box, class_id) for box in some]


def test_the_newer_answer_about_an_object_wins():
    box, nearly, elsewhere = (1, 2, 11, 12), (1, 2, 11, 13), (20, 20, 30, 30)
    assert EMPTY.edited(own(box)).edited(reject=[box]) == Marks((40, 30), rejected=(box,))
    assert EMPTY.edited(own(box)).edited(own(nearly, class_id=2)).boxes == ((nearly, 2),)
    assert EMPTY.edited(reject=[(3, 3, 7, 7), elsewhere]).edited(own(box)).rejected == (elsewhere,)
    assert len(EMPTY.edited(own(box)).edited(own((5, 2, 15, 12))).boxes) == 2  # neighbors may overlap
    assert not EMPTY.edited(own(box)).edited(remove=[box])


def test_removing_a_box_does_not_make_its_object_background():
    done = EMPTY.edited(own((1, 2, 11, 12)), complete=True)
    assert done.edited(own((22, 2, 32, 12)), remove=[(1, 2, 11, 12)]).complete
    assert not done.edited(remove=[(1, 2, 11, 12)]).complete


def test_moving_a_box_leaves_the_one_beneath_it():
    horse, rider, moved = (0, 0, 20, 20), (0, 0, 20, 22), (0, 0, 20, 21)
    both = Marks((40, 30), (*own(horse), *own(rider, class_id=2)))
    assert both.edited(own(moved, class_id=2), remove=[rider]).boxes == ((horse, 1), (moved, 2))


def test_an_imported_picture_can_be_corrected_however_many_boxes_it_has():
    many = tuple(own(*((x, 0, x + 2, 2) for x in range(MOST_BOXES + 2))))
    marks = Marks((2 * MOST_BOXES, 30), many, imported=True)
    assert len(marks.edited(remove=[many[0].box]).boxes) == MOST_BOXES + 1


def test_a_small_object_before_a_large_one_of_another_class_is_still_open():
    foci = Regions([(10, 10, 14, 14)] * 2, label=["1", "2"])
    assert EMPTY.edited(own((0, 0, 30, 30))).judged(foci).tolist() == [True, False]


def test_boxes_are_clipped_and_specks_refused():
    assert EMPTY.edited(own((-5, 3.3, 50, 9))).boxes[0].box == (0, 3.25, 40, 9)
    for box in [(5, 5, 6, 20), (20, 20, 10, 10), (50, 5, 60, 20)]:
        with pytest.raises(InputError, match="Draw a larger one"):
            EMPTY.edited(own(box))
