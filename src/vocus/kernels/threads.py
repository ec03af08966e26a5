"""One thread pool for kernels, safe under many callers and after a fork."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from vocus.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit: int | None = None
_local = threading.local()


def set_threads(count: int | None) -> None:
    """Limit the threads that one call may use. `None`, the default, allows every core."""
    global _limit
    _limit = None if count is None else _checked(count)


def thread_count(threads: int | None = None) -> int:
    """The number of threads to use here: `threads` if given, else the limit or the usable cores."""
    if threads is not None:
        return _checked(threads)
    if getattr(_local, "serial", False):
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _limit or cores or 1


@contextmanager
def serial() -> Iterator[None]:
    """Keep the block's work on the calling thread: for workers that already share the cores."""
    before, _local.serial = getattr(_local, "serial", False), True
    try:
        yield
    finally:
        _local.serial = before


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> list[Result]:
    """Apply `function` to each item on several threads, and return the results in order."""
    jobs = list(items)
    count = 1 if len(jobs) == 1 and threads is None else min(thread_count(threads), len(jobs))
    if count <= 1 or getattr(_local, "serial", False):
        return [function(job) for job in jobs]
    waiting = iter(range(len(jobs)))
    results: dict[int, Result] = {}

    def work() -> None:
        try:
            with serial():
                for index in waiting:
                    results[index] = function(jobs[index])
        finally:
            for _ in waiting:  # after an error or Ctrl-C, the other threads stop too
                pass

    # The caller works as well, so a busy pool never makes it wait.
    helpers = [_pool().submit(work) for _ in range(count - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(jobs))]


def _checked(count: int) -> int:
    if count < 1:
        raise InputError(f"threads must be 1 or more, not {count}.")
    return count


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 4), thread_name_prefix="vocus")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
