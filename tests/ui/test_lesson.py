import pytest
from hypothesis import given
from hypothesis import strategies as st

from vocus.errors import InputError
from vocus.ui.catalog import Shot
from vocus.ui.lesson import Lesson, LessonChange
from vocus.ui.marks import ClassBox, Marks


def with_box(lesson, file, place, class_id=1):
    marks = lesson.marks.get(Shot(file), Marks((200, 10)))
    box = ClassBox((10 * place, 0, 10 * place + 8, 8), class_id)
    return lesson.with_marks({Shot(file): marks.edited([box])})


def all_boxes(lesson):
    return {(shot.file, one.box[0] // 10) for shot, marks in lesson.marks.items() for one in marks.boxes}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 19)), unique=True, min_size=1), st.data())
def test_undoing_any_changes_in_any_order_leaves_the_others(boxes, data):
    lesson, changes = Lesson(), {}
    for box in boxes:
        changes[box] = LessonChange.between(lesson, lesson := with_box(lesson, *box))
    undone = data.draw(st.lists(st.sampled_from(boxes), unique=True, min_size=1))
    for box in undone:
        undoing = LessonChange.between(lesson, lesson := lesson.reverted(changes[box]))
    assert all_boxes(lesson) == set(boxes) - set(undone)
    assert all_boxes(lesson.reverted(undoing)) == set(boxes) - set(undone[:-1])


def test_undoing_a_box_reopens_a_picture_that_another_tab_has_finished():
    boxed = with_box(Lesson(), "a", 0)
    done = boxed.with_marks({Shot("a"): boxed.marks[Shot("a")].edited(complete=True)})
    assert not done.reverted(LessonChange.between(Lesson(), boxed)).marks


def test_a_class_that_another_tab_uses_is_not_undone():
    two = Lesson().with_name(2, "cup")
    with pytest.raises(InputError, match="another tab"):
        with_box(two, "a", 0, class_id=2).reverted(LessonChange.between(Lesson(), two))


def test_removing_a_class_takes_only_its_boxes_and_can_be_undone():
    both = with_box(with_box(Lesson().with_name(2, "cup"), "a", 0), "a", 1, class_id=2)
    assert all_boxes(less := both.without_class(1)) == {("a", 1)}
    assert less.reverted(LessonChange.between(both, less)) == both
    assert less.without_class(2) == Lesson()


@pytest.mark.parametrize("name", ["", " \u200c\u200f ", "CUP"])
def test_names_are_visible_and_distinct(name):
    with pytest.raises(InputError, match="name"):
        Lesson().with_name(1, "cup").with_name(2, name)
