import threading
from itertools import count, islice

import pytest

from vocus.batch.ordered import Threads, ordered_map


def test_order_holds_when_a_later_item_finishes_first():
    later_done = threading.Event()

    def work(item):
        if item == 1:
            assert later_done.wait(10)
        if item == 2:
            later_done.set()
        return -item

    assert list(ordered_map(Threads(work, 3), range(20))) == [-item for item in range(20)]


@pytest.mark.parametrize(("threads", "urgent", "most_ahead"), [(1, False, 0), (4, False, 8), (4, True, 0)])
def test_only_a_few_items_are_taken_ahead(threads, urgent, most_ahead):
    endless = count()
    assert list(islice(ordered_map(Threads(abs, threads, lambda _: urgent), endless), 50)) == list(range(50))
    assert next(endless) - 50 <= most_ahead


def test_an_error_arrives_in_its_turn_and_ends_the_threads():
    values = ordered_map(Threads(lambda item: 6 // item, 2), [3, 2, 0, 1])
    assert [next(values), next(values)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(values)
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("vocus-batch")]
