from vocus.top_down.selection import choose_examples

NAMES = dict(enumerate("abcde"))


def choose(table, start=0):
    """`table` gives the hit numbers on all images for each set of training images; 0 is a miss."""
    steps = choose_examples(
        NAMES, start, lambda chosen: "".join(NAMES[i] for i in chosen), lambda learned, i: table[learned][i]
    )
    return [(step.image, step.detection_rate, step.average_hit_number, step.kept) for step in steps]


def test_the_worst_image_joins_until_the_result_falls():
    table = {"a": [1, 2, 0, 4, 1], "c": [0, 0, 1, 0, 0], "ac": [1, 2, 2, 4, 1], "d": [0, 0, 0, 1, 0]}
    table |= {"acd": [1, 2, 1, 1, 1], "b": [0, 1, 0, 0, 0], "acdb": [1, 1, 3, 1, 1]}
    assert choose(table) == [
        ("a", 0.8, 2, True),
        ("c", 1, 2, True),
        ("d", 1, 1.2, True),
        ("b", 1, 1.4, False),
    ]


def test_an_image_that_fails_its_self_test_is_passed_over():
    table = {"a": [1, 0, 5, 1, 1], "b": [1, 0, 1, 1, 1], "c": [1, 1, 2, 1, 1], "ac": [1, 0, 1, 1, 1]}
    assert [step[0] for step in choose(table)] == ["a", "c"]


def test_the_detection_rate_counts_before_the_hit_number():
    table = {"a": [1, 0, 0, 1, 1], "b": [0, 1, 0, 0, 0], "ab": [1, 1, 0, 1, 1], "c": [0, 0, 9, 0, 0]}
    assert choose(table | {"abc": [1, 1, 9, 1, 1]})[-1] == ("c", 1, 2.6, True)


def test_two_images_are_kept_even_if_one_is_better():
    table = {"c": [1, 1, 1, 1, 1], "ca": [1, 1, 2, 1, 1]}
    assert choose(table, start=2) == [("c", 1, 1, True), ("a", 1, 1.2, True)]
