"""Runs a batch on a Dask cluster. Workers read the files, so all must see them at the same paths."""

import logging
import pickle
import signal
import uuid
import warnings
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from itertools import count, groupby
from typing import Any

from vocus.batch.job import Job
from vocus.batch.ordered import Executor, Future, ordered_map
from vocus.batch.parts import Failure, Outcome, Part, Task, bundles, ranges, sequences
from vocus.batch.pictures import is_recording
from vocus.batch.spooling import Spool
from vocus.errors import InputError, VocusError, needs_extra

with needs_extra("cluster", "running on a cluster"):
    import cloudpickle
    import distributed

_FILES_PER_TASK = 32  # enough to hide the scheduler's few milliseconds
_CONNECT_SECONDS = 10


def run_on_cluster(
    job: Job, parts: Iterable[Part], cluster: Any, workers: int
) -> Generator[Outcome, None, None]:
    """Yield what `job.run` would. `cluster` is an address, a Dask client, or "local" for new `workers`."""
    with _connected(cluster, workers) as client:
        try:
            executor = _Cluster(client, job)
            files = map(_refusing_live, parts)
            with closing(
                ordered_map(executor, sequences(files) if job.stage else executor.tasks(files))
            ) as done:
                for outcomes in done:
                    yield from outcomes
        except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
            raise VocusError(f"lost the cluster ({error}). The results so far are kept.") from error


@contextmanager
def _connected(cluster: Any, workers: int) -> Iterator[Any]:
    with ExitStack() as stack:
        local = cluster == "local"
        if local:
            cluster = stack.enter_context(local_cluster(workers))
        if not isinstance(cluster, distributed.Client):
            try:
                client = distributed.Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, TypeError) as error:
                raise VocusError(
                    f"cannot reach a Dask scheduler at {cluster} ({error}). Give the address that "
                    "`dask scheduler` prints, as in tcp://HOST:8786, or 'local'."
                ) from error
            cluster = stack.enter_context(client)
        if local:
            cluster.register_plugin(_LeaveCtrlCToTheClient())
        else:
            _check_installed(cluster)
        yield cluster


class _LeaveCtrlCToTheClient(distributed.WorkerPlugin):  # type: ignore[misc]
    """A terminal interrupts every process of the command, and each would print a traceback."""

    def setup(self, worker: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _check_installed(client: Any) -> None:
    remedy = f"Install vocus {version('vocus')} on the scheduler and on every worker."
    try:
        workers = client.run(version, "vocus")
        versions = {client.run_on_scheduler(version, "vocus"), *workers.values()}
    except ImportError as error:
        raise VocusError(f"a part of the cluster lacks vocus. {remedy}") from error
    except OSError:  # a worker has just left, which the run itself survives
        return
    if versions != {version("vocus")}:
        raise VocusError(f"the cluster runs vocus {' and '.join(sorted(versions))}. {remedy}")
    if not workers:
        warnings.warn("the cluster has no workers yet. Waiting for one to join.", stacklevel=1)


def local_cluster(workers: int) -> Any:
    """Worker processes that only this machine can reach."""
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )


def _refusing_live(part: Part) -> Part:
    if part.source.live:
        raise InputError(f"{part.source.name} is live, and a cluster reads only files. Run it locally.")
    return part


class _Cluster(Executor[Task, Iterable[Outcome]]):
    def __init__(self, client: Any, job: Job) -> None:
        self._client, self._staged = client, job.stage is not None
        # As a task and not as scattered data, the job outlives the workers that hold it.
        self._job = client.submit(pickle.loads, cloudpickle.dumps(job), key=_new_key())
        self._submitted = count()

    def tasks(self, parts: Iterable[Part]) -> Iterator[Task]:
        """Bundle files and cut recordings. The first bundles are small, so a short batch spreads too."""
        sent = count()
        for recordings, group in groupby(parts, lambda part: is_recording(part.source)):
            if recordings:
                yield from ([piece] for part in group for piece in ranges(part, self._threads()))
            else:
                yield from bundles(group, lambda: min(_FILES_PER_TASK, 1 + next(sent) // 4))

    def submit(self, item: Task) -> Future:
        if next(self._submitted) % 16 == 0:  # workers come and go
            self.ahead = 3 * self._threads() + 4
        return self._client.submit(partial(_work, item), self._job, key=_new_key())

    def result(self, item: Task, future: Future) -> Iterable[Outcome]:
        """If a task killed worker after worker, only the part to blame is skipped."""
        if self._staged:
            return self._unspooled(item, future)
        try:
            return list(future.result())
        except distributed.KilledWorker:  # Dask also blames the tasks that waited beside the culprit
            return [outcome for part in item for outcome in self._retried([part])]

    def _unspooled(self, task: Task, future: Future) -> Iterator[Outcome]:
        """Fetch a sequence's outcomes page by page. If their worker dies, the sequence is done once more."""
        number = 0
        for again in (False, True):
            future = self.submit(task) if again else future
            error = future.exception()
            if error and not isinstance(error, distributed.KilledWorker):
                raise error
            with suppress(OSError, LookupError):
                while page := self._fetched(future, number):
                    yield from page
                    number += 1
                return
            future.cancel()
        yield from _given_up(task)

    def _fetched(self, spool: Future, number: int) -> list[Outcome]:
        """Not by a task, which would wait behind the worker's next sequence."""
        worker = self._client.who_has([spool])[spool.key][0]
        return list(self._client.run(_page, spool.key, number, workers=[worker])[worker])

    def _retried(self, task: Task) -> list[Outcome]:
        try:
            return list(self.submit(task).result())
        except distributed.KilledWorker:
            return _given_up(task)

    def _threads(self) -> int:
        return max(1, int(sum(self._client.nthreads().values())))


def _new_key() -> str:
    return f"vocus-{uuid.uuid4().hex}"


def _given_up(task: Task) -> list[Outcome]:
    cause = "every worker that took it died. It may need more memory."
    return [Failure(one.source.name, None, VocusError(f"{one.source.name}: {cause}")) for one in task]


def _work(task: Task, job: Job) -> Iterable[Outcome]:
    """A whole sequence may have too many outcomes for memory."""
    outcomes = job.run(task, threads=1)
    return Spool(outcomes) if job.stage else list(outcomes)


def _page(key: str, number: int, dask_worker: Any) -> list[Outcome]:
    spool: Spool = dask_worker.data[key]
    return spool.page(number)
