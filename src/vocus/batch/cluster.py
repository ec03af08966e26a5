"""A batch on Dask distributed. Workers read the files, so all must see them at the same paths."""

import logging
import pickle
import signal
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from vocus.batch.job import Failure, Job, Outcome, Part
from vocus.batch.pictures import is_recording
from vocus.errors import InputError, VocusError, needs_extra
from vocus.io.sources import can_seek, estimated_frames

with needs_extra("cluster", "running on a cluster"):
    import cloudpickle
    import distributed

_FILES_PER_TASK = 32  # enough to hide the scheduler's few milliseconds
_FRAMES_PER_TASK = 500  # enough to hide a seek to the last key frame
_CONNECT_SECONDS = 10

Task = list[Part]


def run_on_cluster(
    job: Job, parts: Iterable[Part], cluster: Any, workers: int
) -> Generator[Outcome, None, None]:
    """Yield what `job.run` would. `cluster` is an address, a Dask client, or "local" for new `workers`."""
    broken = None
    with _connected(cluster, workers) as client:
        for outcome in _gathered(client, job, _tasks(parts)):
            ends_source = isinstance(outcome, Failure) and outcome.frame is None
            if not (ends_source and outcome.source == broken):  # each later range would say it again
                yield outcome
            broken = outcome.source if ends_source else None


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


def _tasks(parts: Iterable[Part]) -> Iterator[Task]:
    """Bundle files and split recordings. The first bundles are small, so a short batch spreads too."""
    bundle: Task = []
    sent = 0
    for part in parts:
        if part.source.live:
            raise InputError(f"{part.source.name} is live, and a cluster reads only files. Run it locally.")
        if is_recording(part.source):
            yield from [bundle] if bundle else []
            yield from ([piece] for piece in _ranges(part))
            bundle = []
            continue
        bundle.append(part)
        if len(bundle) >= min(_FILES_PER_TASK, 1 + sent // 4):
            yield bundle
            bundle, sent = [], sent + 1
    yield from [bundle] if bundle else []


def _ranges(part: Part) -> list[Part]:
    """The last range is open, since a header's count may be wrong. One video needs one writer."""
    frames = (estimated_frames(part.source) or 0) if can_seek(part.source) and not part.filmed else 0
    cuts = range(part.start + _FRAMES_PER_TASK, min(frames, part.stop or frames), _FRAMES_PER_TASK)
    return [
        part._replace(start=start, stop=stop)
        for start, stop in zip([part.start, *cuts], [*cuts, part.stop], strict=True)
    ]


def _gathered(client: Any, job: Job, tasks: Iterable[Task]) -> Iterator[Outcome]:
    """Keep every worker busy, with few tasks ahead of the results that were handed on."""
    pending: deque[tuple[Task, Any]] = deque()
    try:
        # As a task and not as scattered data, the job outlives the workers that hold it.
        shared = client.submit(pickle.loads, cloudpickle.dumps(job), key=_new_key())

        def submit(task: Task) -> Any:
            return client.submit(partial(_work, task), shared, key=_new_key())

        for place, task in enumerate(tasks):
            if place % 16 == 0:  # workers come and go
                ahead = 3 * sum(client.nthreads().values()) + 4
            pending.append((task, submit(task)))
            while pending and (len(pending) > ahead or pending[0][1].done()):
                yield from _outcomes(*pending.popleft(), submit)
        while pending:
            yield from _outcomes(*pending.popleft(), submit)
    except (OSError, distributed.CancelledError, distributed.client.ClosedClientError) as error:
        raise VocusError(f"lost the cluster ({error}). The results so far are kept.") from error


def _outcomes(task: Task, future: Any, submit: Callable[[Task], Any]) -> Iterator[Outcome]:
    """A task's outcomes. If it killed worker after worker, only the part to blame is skipped."""
    try:
        yield from future.result()
    except distributed.KilledWorker:
        for part in task:
            try:
                yield from submit([part]).result()
            except distributed.KilledWorker:
                message = f"{part.source.name}: every worker that took it died. It may need more memory."
                yield Failure(part.source.name, None, VocusError(message))


def _new_key() -> str:
    return f"vocus-{uuid.uuid4().hex}"


def _work(task: Task, job: Job) -> list[Outcome]:
    return list(job.run(task, threads=1))
