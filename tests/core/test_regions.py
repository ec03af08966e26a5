import numpy as np
import pytest

from vocus import Example, Regions
from vocus.errors import InputError

BOXES = [[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]]


def test_optional_columns_stay_with_their_rows():
    tracks = Regions(BOXES, score=[1, 3, 2], id=[7, 8, 9], position=np.arange(9).reshape(3, 3))
    moved = tracks.best_first()[:2].transformed(2).with_label("ball")
    assert moved.id.tolist() == [8, 9]
    assert moved.position.tolist() == [[3, 4, 5], [6, 7, 8]]
    assert moved.angle is None


def test_joining_fills_the_columns_that_a_part_lacks():
    joined = Regions.concatenate([Regions(BOXES[:1], id=4), Regions(), Regions(BOXES[1:], angle=[10, 20])])
    assert joined == Regions(BOXES, id=[4, -1, -1], angle=[np.nan, 10, 20])
    assert joined != joined.replace(id=None)
    assert Regions.concatenate([]) == Regions()


def test_an_unknown_column_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match="id, angle"):
        Regions(BOXES, ids=1)


@pytest.mark.parametrize(
    ("boxes", "label", "labels", "shared"),
    [
        (BOXES[:2], "cone", ["cone", "cone"], "cone"),
        (BOXES[:2], ["cone", "cube"], ["cone", "cube"], ""),
        (Regions(BOXES[:2], label="cube"), "", ["cube", "cube"], "cube"),
        (Regions(BOXES[:2], label="cube"), "cone", ["cone", "cone"], "cone"),
        ((), "cone", [], "cone"),
    ],
)
def test_an_example_holds_labelled_regions(boxes, label, labels, shared):
    example = Example(np.zeros((20, 60), np.uint8), boxes, label=label)
    assert (example.regions.label.tolist(), example.label) == (labels, shared)
