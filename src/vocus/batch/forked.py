"""Many image files on forked processes, since threads wait for Python's lock between short kernels."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import chain, groupby, islice

from vocus.batch.job import Job, Outcome, Part, is_huge

_ON_THREADS = 16  # the first sources load the kernels for all processes, and a short batch needs none
_BUNDLE_SECONDS = 0.03  # long beside a message between processes, short beside a user's patience
_MOST_FILES = 64

_job: Job  # in a worker


def run_forked(job: Job, parts: Iterable[Part], workers: int) -> Generator[Outcome, None, None]:
    """Yield what `job.run` would. Recordings, scans and huge images stay on this process's threads."""
    waiting = iter(parts)
    yield from job.run(islice(waiting, _ON_THREADS), workers)
    pool = None
    try:
        for small, group in groupby(
            waiting, lambda part: part.source.kind == "image" and not is_huge(part.source)
        ):
            if small:
                pool = pool or ProcessPoolExecutor(
                    workers, multiprocessing.get_context("fork"), _begin, (job,)
                )
                yield from _on_processes(pool, job, group, workers)
            else:
                yield from job.run(group, workers)
    finally:
        if pool is not None:
            pool.shutdown(cancel_futures=True)


def _on_processes(
    pool: ProcessPoolExecutor, job: Job, parts: Iterator[Part], workers: int
) -> Iterator[Outcome]:
    bundles: deque[list[Part]] = deque()
    futures: deque[Future[tuple[list[Outcome], float]]] = deque()
    size = 1
    try:
        while True:
            while len(bundles) <= 2 * workers and (bundle := list(islice(parts, size))):
                bundles.append(bundle)
                futures.append(pool.submit(_work, bundle))
            if not bundles:
                return
            outcomes, seconds = futures.popleft().result()
            size = int(min(_MOST_FILES, 2 * size, 1 + len(bundles.popleft()) * _BUNDLE_SECONDS / seconds))
            yield from outcomes
    except (BrokenExecutor, OSError):  # a worker was killed, or none could be started
        yield from job.run(chain(*bundles, parts), workers)


def _begin(job: Job) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(bundle: list[Part]) -> tuple[list[Outcome], float]:
    start = time.perf_counter()
    return list(_job.run(bundle, threads=1)), time.perf_counter() - start
