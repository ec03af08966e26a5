"""Spreads whole tasks over this machine's cores: bundles of files, ranges of a video, or sequences.

Threads wait for Python's lock between short kernels, so forked processes do this where they may.
"""

import mmap
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent import futures
from contextlib import closing, contextmanager, nullcontext
from itertools import chain, cycle, groupby, islice, takewhile
from typing import NamedTuple

from vocus.batch.heap import keep_freed_memory
from vocus.batch.job import Job
from vocus.batch.ordered import Executor, Future, ordered_map
from vocus.batch.parts import Outcome, Part, bundles, is_huge, ranges, sequences
from vocus.batch.spooling import Spool

_FIRST_FILES = 16  # done before forking: they load the kernels for all, and a short batch needs no fork
_BUNDLE_SECONDS = (0.03, 0.12)  # long beside a message between processes, short beside a user's patience
_BUNDLE_SHARE = 1 / 30  # of the time so far, since a worker may idle for one bundle at the end
_MOST_FILES = 64
_LEAST_RANGES = 4  # with fewer, threads that share one decoder are as fast

Outcomes = Generator[Outcome, None, None]


class _Task(NamedTuple):
    parts: Iterable[Part]
    here: bool = False  # whether it stays in this process, which spreads its frames over threads
    spool: int | None = None  # where its outcomes wait, if they may be too many for memory


class _Worker(NamedTuple):
    job: Job
    stop: mmap.mmap  # one byte that forked processes share, and that no killed one can leave locked
    spools: list[Spool]

    def run(self, parts: list[Part], spool: int | None) -> tuple[list[Outcome], float]:
        """The outcomes, unless they go to a spool, and the seconds for each part."""
        start, done = time.perf_counter(), list[Outcome]()
        keep = done.extend if spool is None else self.spools[spool].fill
        with closing(self.job.run(parts, threads=1)) as outcomes:
            keep(takewhile(lambda _: not self.stop[0], outcomes))
        return done, (time.perf_counter() - start) / len(parts)


def run_locally(job: Job, parts: Iterable[Part], workers: int, *, fork: bool) -> Outcomes:
    """Yield what `job.run` would, on `workers` cores."""
    if workers == 1 or not (fork or job.stage):
        yield from job.run(parts, workers)
        return
    cores = _Cores(job, workers, fork)
    tasks = cores.sequence_tasks(parts) if job.stage else cores.file_tasks(parts)
    with closing(ordered_map(cores, tasks)) as finished:
        for outcomes in finished:
            yield from outcomes


def is_only_thread() -> bool:
    """Whether no thread of the user's could hold a lock in a fork, and this process may have children."""
    theirs = [thread for thread in threading.enumerate() if not thread.name.startswith("vocus_")]
    return len(theirs) == 1 and not multiprocessing.current_process().daemon


class _Cores(Executor[_Task, Iterable[Outcome]]):
    def __init__(self, job: Job, workers: int, fork: bool) -> None:
        self._job, self._workers, self._fork = job, workers, fork
        self._worker = _Worker(job, mmap.mmap(-1, 1), [])
        self._pool: futures.Executor | None = None
        self._lifeline: tuple[int, ...] = ()  # a pipe: when its writing end closes, the processes end
        self._size, self._began = 1, time.perf_counter()
        self.ahead = 2 * workers

    def sequence_tasks(self, parts: Iterable[Part]) -> Iterator[_Task]:
        """Sequences run side by side. A lone or live one stays here, and gives its results as they come."""
        waiting, in_flight = sequences(parts), self.ahead + 1
        first = list(islice(waiting, in_flight))
        if len(first) > 1:
            self._worker.spools.extend(Spool() for _ in first)  # before the fork, so that all share them
        for task, spool in zip(chain(first, waiting), cycle(range(in_flight))):
            yield _Task(task, len(first) == 1 or task[0].source.live, spool)

    def file_tasks(self, parts: Iterable[Part]) -> Iterator[_Task]:
        """Bundle image files and cut long videos. Everything else stays in this process."""
        first_files = _FIRST_FILES
        for kind, group in groupby(map(self._classified, parts), lambda pair: pair[0]):
            pieces = (piece for _, some in group for piece in some)
            if kind == "here":
                yield _Task(pieces, here=True)
            elif kind == "files":
                head = list(islice(pieces, min(first_files, 1)))
                if head and head[0].source.window:  # it stands for a long batch
                    first_files = 1
                head += islice(pieces, first_files - len(head))
                first_files -= len(head)
                yield from [_Task(head, here=True)] if head else []
                yield from map(_Task, bundles(pieces, lambda: self._size))
            else:
                for piece in pieces:
                    if first_files:  # one frame loads the kernels
                        yield _Task([piece._replace(stop=piece.start + 1)], here=True)
                        piece, first_files = piece._replace(start=piece.start + 1), 0
                    yield _Task([piece])

    def submit(self, item: _Task) -> Future | None:
        if item.here:
            return None
        try:
            with _interrupts_held() if self._fork and not self._pool else nullcontext():
                self._pool = self._pool or self._start()
                work = _work if self._fork else self._worker.run
                return self._pool.submit(work, list(item.parts), item.spool)
        except (futures.BrokenExecutor, OSError):  # a worker was killed, or none could be started
            return None

    def run_here(self, item: _Task) -> Iterable[Outcome]:
        return self._job.run(item.parts, self._workers)

    def result(self, item: _Task, future: Future) -> Iterable[Outcome]:
        try:
            outcomes, seconds = future.result()
        except futures.BrokenExecutor:
            return self.run_here(item)
        least, most = _BUNDLE_SECONDS
        wanted = min(max(_BUNDLE_SHARE * (time.perf_counter() - self._began), least), most)
        self._size = int(min(_MOST_FILES, 2 * self._size, 1 + wanted / seconds))
        return list(outcomes) if item.spool is None else self._worker.spools[item.spool]

    def close(self) -> None:
        self._worker.stop[0] = 1  # each worker finishes its frame, and so leaves no half-written file
        try:
            if self._pool is not None:
                self._pool.shutdown(cancel_futures=True)
        finally:  # after a second Ctrl-C, Python's exit would wait for the processes for ever
            for end in self._lifeline:
                os.close(end)
            # It would also race with the pool's thread for a pipe. An interrupted join cannot be repeated.
            while getattr(self._pool, "_executor_manager_thread", None) in threading.enumerate():
                time.sleep(0.005)

    def _classified(self, part: Part) -> tuple[str, Iterable[Part]]:
        if part.source.kind == "image":
            return "here" if is_huge(part.source) else "files", [part]
        pieces = ranges(part, self._workers)
        first = list(islice(pieces, _LEAST_RANGES))
        return ("ranges", chain(first, pieces)) if len(first) == _LEAST_RANGES else ("here", [part])

    def _start(self) -> futures.Executor:
        if not self._fork:
            return futures.ThreadPoolExecutor(self._workers, thread_name_prefix="vocus-batch")
        reading, writing = self._lifeline = os.pipe()
        forking = multiprocessing.get_context("fork")
        return futures.ProcessPoolExecutor(self._workers, forking, _begin, (self._worker, reading, writing))


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C, which would leave a pool half started, or be lost in a library's hook for forks.

    The signal mask protects the new processes. It cannot protect this one, whose other threads take signals.
    """
    is_main = threading.current_thread() is threading.main_thread()
    handler, came = signal.getsignal(signal.SIGINT), []
    if swaps := is_main and callable(handler):
        signal.signal(signal.SIGINT, lambda *_: came.append(True))
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if swaps:
            signal.signal(signal.SIGINT, handler)
        if came:
            signal.raise_signal(signal.SIGINT)


_worker: _Worker  # in a forked process


def _begin(worker: _Worker, reading_end: int, writing_end: int) -> None:
    global _worker
    _worker = worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    os.close(writing_end)
    keep_freed_memory()
    threading.Thread(target=_end_with_parent, args=(reading_end,), daemon=True).start()


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def _work(parts: list[Part], spool: int | None) -> tuple[list[Outcome], float]:
    return _worker.run(parts, spool)
