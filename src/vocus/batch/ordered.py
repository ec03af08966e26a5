"""A lazy, ordered map over an executor: threads, forked processes or a cluster.

Only a few items are in flight at a time, so memory stays flat however long the input is.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, Generic, TypeVar

from vocus.kernels.threads import serial

Item = TypeVar("Item")
Value = TypeVar("Value")
Future = Any  # from concurrent.futures or Dask


class Executor(Generic[Item, Value]):
    """Where `ordered_map` has its items worked on. `ahead` is how many may be in flight."""

    ahead = 0

    def submit(self, item: Item) -> Future | None:
        """Start on an item. `None` asks for `run_here`, once all earlier items are handed on."""
        raise NotImplementedError

    def run_here(self, item: Item) -> Value:
        """Work on an item in the calling thread."""
        raise NotImplementedError

    def result(self, item: Item, future: Future) -> Value:
        """Wait for an item's value. This is the place to make up for a worker that died."""
        value: Value = future.result()
        return value

    def close(self) -> None:
        """Drop the work that has not begun, and release the workers."""


def ordered_map(executor: Executor[Item, Value], items: Iterable[Item]) -> Generator[Value, None, None]:
    """Yield the value of each item in order, and close the executor at the end."""
    pending: deque[tuple[Item, Future]] = deque()
    with closing(executor):
        for item in items:
            if (future := executor.submit(item)) is not None:
                pending.append((item, future))
            while pending and (future is None or len(pending) > executor.ahead or pending[0][1].done()):
                yield executor.result(*pending.popleft())
            if future is None:
                yield executor.run_here(item)
        while pending:
            yield executor.result(*pending.popleft())


class Threads(Executor[Item, Value]):
    """Applies `function` on `count` threads.

    An `urgent` item is finished before the next one is asked for, and may use all threads itself. So
    is the first, which may be the only one.
    """

    def __init__(
        self, function: Callable[[Item], Value], count: int, urgent: Callable[[Item], bool] = lambda _: False
    ) -> None:
        self._function, self._count, self._urgent = function, count, urgent
        self._pool: ThreadPoolExecutor | None = None
        self.ahead = 2 * count  # so that no thread idles while the oldest item is still at work

    def submit(self, item: Item) -> Future | None:
        if self._count == 1 or self._urgent(item):
            return None
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self._count, thread_name_prefix="vocus-batch")
            return None
        return self._pool.submit(self._on_one_thread, item)

    def run_here(self, item: Item) -> Value:
        return self._on_one_thread(item) if self._count == 1 else self._function(item)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def _on_one_thread(self, item: Item) -> Value:
        with serial():
            return self._function(item)
