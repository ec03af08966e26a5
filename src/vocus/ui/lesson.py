"""All that the user has said in a folder, as one immutable value, and the changes that can be made to it.

Undo is a three-way merge, as in version control: it takes back one change and keeps all later ones, so
it never removes what another tab has added.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from vocus.errors import InputError
from vocus.labels.records import folded
from vocus.ui.catalog import Shot
from vocus.ui.marks import Marks

Value = TypeVar("Value")

UNNAMED = "target"

_JOINERS = "\u200c\u200d"  # invisible, but part of the spelling in Persian and in Indian scripts


@dataclass(frozen=True)
class Lesson:
    """The names of the `classes` by their ids, the `marks` of each picture, and the options.

    `rotate` and `mirror` are those of `vocus.learn`. `min_score` is the user's threshold, if one was set.
    """

    classes: Mapping[int, str] = field(default_factory=lambda: {1: UNNAMED})
    marks: Mapping[Shot, Marks] = field(default_factory=dict)
    rotate: bool = False
    mirror: bool = True
    min_score: float | None = None

    def with_marks(self, changed: Mapping[Shot, Marks | None]) -> "Lesson":
        """With other marks for some pictures. Those left without any are dropped."""
        for marks in filter(None, changed.values()):
            if any(one.class_id not in self.classes for one in marks.boxes):
                raise InputError("the class of this box has been removed. Choose another class.")
        return replace(self, marks={shot: one for shot, one in {**self.marks, **changed}.items() if one})

    def with_name(self, class_id: int, typed: str) -> "Lesson":
        """With this name for a class, which is added if its id is new."""
        name = _clean(typed)
        if any(folded(name) == folded(other) for key, other in self.classes.items() if key != class_id):
            raise InputError(f"there is a class called {name} already. Choose another name.")
        return replace(self, classes=dict(sorted({**self.classes, class_id: name}.items())))

    def without_class(self, class_id: int) -> "Lesson":
        """Without a class and its boxes. In place of the last class there is an unnamed one."""
        classes = {key: name for key, name in self.classes.items() if key != class_id}
        if not classes:
            return replace(self, classes=Lesson().classes, marks={}, min_score=None)
        changed = {
            shot: replace(marks, boxes=tuple(one for one in marks.boxes if one.class_id != class_id))
            for shot, marks in self.marks.items()
        }
        return replace(self, classes=classes).with_marks(changed)

    def reverted(self, change: "LessonChange") -> "Lesson":
        """Without one earlier change."""
        goal, start = change
        ids = sorted({*self.classes, *goal.classes})
        names = [_merged(*(one.classes.get(key) for one in (self, start, goal))) for key in ids]
        classes = {key: name for key, name in zip(ids, names, strict=True) if name is not None}
        marks = {
            shot: _merged_marks(*(one.marks.get(shot) for one in (self, start, goal)))
            for shot in change.shots
        }
        boxes = (box for one in filter(None, {**self.marks, **marks}.values()) for box in one.boxes)
        if not 0 < len(classes) == len(set(classes.values())) or any(
            x.class_id not in classes for x in boxes
        ):
            raise InputError("this cannot be undone, since another tab has used or changed the class.")
        return Lesson(
            classes,
            self.marks,
            _merged(self.rotate, start.rotate, goal.rotate),
            _merged(self.mirror, start.mirror, goal.mirror),
            _merged(self.min_score, start.min_score, goal.min_score),
        ).with_marks(marks)


class LessonChange(NamedTuple):
    """A lesson before and after a change. Both hold only the marks of the pictures that differ."""

    before: Lesson
    after: Lesson

    @classmethod
    def between(cls, before: Lesson, after: Lesson) -> "LessonChange":
        """The change that leads from one whole lesson to the other."""

        def differing(one: Lesson, other: Lesson) -> Lesson:
            return replace(one, marks={key: x for key, x in one.marks.items() if other.marks.get(key) != x})

        return cls(differing(before, after), differing(after, before))

    @property
    def shots(self) -> list[Shot]:
        """The pictures whose marks it changes."""
        return list({**self.before.marks, **self.after.marks})


def _clean(typed: str) -> str:
    """Without what is invisible, such as the marks of writing direction that come along with pasting."""
    words = unicodedata.normalize("NFC", typed).split()
    shown = (x for x in " ".join(words) if x in _JOINERS or unicodedata.category(x) not in ("Cc", "Cf", "Cs"))
    if not (name := "".join(shown).strip(" " + _JOINERS)):
        raise InputError("a class needs a name. Type one.")
    return name


def _merged(present: Value, start: Value, goal: Value) -> Value:
    """`goal`, unless someone has changed the value since it was `start`."""
    return goal if present == start else present


def _merged_items(
    present: tuple[Value, ...], start: tuple[Value, ...], goal: tuple[Value, ...]
) -> tuple[Value, ...]:
    gone, back = set(start) - set(goal), set(goal) - set(start) - set(present)
    return (*(one for one in present if one not in gone), *(one for one in goal if one in back))


def _merged_marks(present: Marks | None, start: Marks | None, goal: Marks | None) -> Marks | None:
    if present == start:
        return goal
    some = next(filter(None, (present, goal, start)))
    now, old, new = (one or Marks(some.size) for one in (present, start, goal))
    boxes = _merged_items(now.boxes, old.boxes, new.boxes)
    return replace(
        some,
        boxes=boxes,
        rejected=_merged_items(now.rejected, old.rejected, new.rejected),
        ignored=_merged_items(now.ignored, old.ignored, new.ignored),
        complete=_merged(now.complete, old.complete, new.complete) and len(boxes) >= len(now.boxes),
    )
