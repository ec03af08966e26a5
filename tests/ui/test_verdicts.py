import pytest

from vocus.core.regions import Regions
from vocus.ui.marks import ClassBox, Marks
from vocus.ui.verdicts import judge

BOXES = [(left, 0, left + 20, 20) for left in range(0, 150, 30)]
FOCI = Regions(BOXES, None, [0.9, 0.7, 0.52, 0.3, 0.25], ["1", "1", "1", "2", "2"])


@pytest.mark.parametrize(
    ("marks", "scores"),
    [
        (None, [0.9, 0.3, 0.52, 0.7]),
        (Marks((200, 20), (ClassBox(BOXES[0], 1),)), [0.3, 0.52, 0.7]),
        (Marks((200, 20), rejected=(BOXES[3],)), [0.52, 0.7, 0.9]),
        (Marks((200, 20), complete=True), []),
    ],
    ids=["untouched", "one class has a box", "after a No", "done"],
)
def test_each_class_gets_a_question_and_then_the_unsure_foci(marks, scores):
    assert judge(FOCI, marks, 0.5).questions.score.tolist() == pytest.approx(scores)
