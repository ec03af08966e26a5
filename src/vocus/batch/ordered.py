"""A lazy map over threads that keeps the order, and only a few items in memory."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from vocus.kernels.threads import serial

Item = TypeVar("Item")
Value = TypeVar("Value")

_AHEAD = 2  # items in hand per thread, so that none idles while the oldest is still at work


def ordered_map(
    function: Callable[[Item], Value],
    items: Iterable[Item],
    threads: int,
    urgent: Callable[[Item], bool] = lambda item: False,
) -> Generator[Value, None, None]:
    """Yield `function(item)` for each item, in order.

    An `urgent` item is finished before the next one is asked for, and may use the threads itself. So
    is the first, which may be the only one.
    """

    def on_one_thread(item: Item) -> Value:
        with serial():
            return function(item)

    if threads == 1:
        yield from map(on_one_thread, items)
        return
    pending: deque[Future[Value]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="vocus-batch")
    try:
        for place, item in enumerate(items):
            alone = not place or urgent(item)
            if not alone:
                pending.append(pool.submit(on_one_thread, item))
            while pending and (alone or len(pending) > _AHEAD * threads or pending[0].done()):
                yield pending.popleft().result()
            if alone:
                yield function(item)
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
