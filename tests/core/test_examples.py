import vocus

BOXES = [[0, 0, 5, 5], [5, 5, 9, 9]]


def test_a_changed_example_keeps_the_rest():
    example = vocus.Example(
        list, BOXES, ignore=[1, 1, 2, 2], rejected=[3, 3, 4, 4], name="a", label=["x", "y"]
    )
    changed = example.replace(name="b")
    assert (changed.source, changed.regions, changed.name) == (list, example.regions, "b")
    assert (changed.ignore.tolist(), changed.rejected.tolist()) == ([[1, 1, 2, 2]], [[3, 3, 4, 4]])
    assert (changed.partial, example.replace(partial=True).replace(name="c").partial) == (False, True)
    assert example.replace(boxes=example.regions[1]).label == "y"


def test_new_boxes_take_the_shared_label_unless_they_have_their_own():
    example = vocus.Example(list, BOXES, label="x")
    assert example.replace(boxes=BOXES[:1]).regions.label.tolist() == ["x"]
    assert example.replace(boxes=vocus.Regions(BOXES, label="y")).label == "y"
