"""The background work: teach again after each change, then search the whole folder."""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.errors import VocusError
from vocus.kernels.threads import parallel_map, thread_count
from vocus.top_down.learn import learn
from vocus.top_down.search import search
from vocus.ui.catalog import Shot
from vocus.ui.teaching import Shrinking, Taught, Teacher

_MOST_PRELOADED = 500


class Finding(NamedTuple):
    """What the target of one `round` found in a picture, or the `problem` that prevented it."""

    round: int
    size: tuple[int, int] | None = None
    foci: Regions = Regions()
    problem: str = ""

    @property
    def best(self) -> float | None:
        """The highest score."""
        return self.foci.score.item(0) if self.foci.score.size else None


class Task(NamedTuple):
    """One round: how to teach, if there is a box, and the pictures in the order to search them."""

    teach: Callable[[], Taught] | None
    shots: Iterable[Shot]


class Survey:
    """One thread that always works on the newest task. Others read its attributes at any time."""

    def __init__(self, teacher: Teacher) -> None:
        self.teacher = teacher
        self.taught: Taught | None = None
        self.problem = ""
        self.findings: dict[Shot, Finding] = {}
        self.asked = self.round = 0  # tasks given, and the one that `taught` belongs to
        self.changes = 0
        self._task: Task | None = None
        self._waiting: deque[Shot] = deque()
        self._is_working = self._is_closed = False
        self._turn = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="vocus-survey", daemon=True)
        self._thread.start()

    @property
    def is_teaching(self) -> bool:
        """Whether `taught` is behind the newest task."""
        return self.round != self.asked

    @property
    def is_busy(self) -> bool:
        """Whether more is to come."""
        return self.is_teaching or self._is_working or bool(self._waiting)

    def start(self, task: Task) -> None:
        """Drop the present round for this one."""
        with self._turn:
            self._task, self.asked = task, self.asked + 1
            self.changes += 1
            self._turn.notify_all()

    def hurry(self, shot: Shot) -> None:
        """Search this picture next, unless that is done."""
        with self._turn:
            if self.taught and not self.is_current(shot):
                self._waiting.appendleft(shot)
                self._turn.notify_all()

    def is_current(self, shot: Shot) -> bool:
        """Whether the picture's finding is the present target's."""
        return shot in self.findings and self.findings[shot].round == self.round

    def wait(self, *, for_search: bool = True) -> None:
        """Return once the newest task is taught and, unless told otherwise, searched."""
        with self._turn:
            self._turn.wait_for(
                lambda: self._is_closed or not (self.is_busy if for_search else self.is_teaching)
            )

    def close(self) -> None:
        """End the thread after its present step."""
        with self._turn:
            self._is_closed = True
            self._turn.notify_all()
        self._thread.join(2)

    def _work(self) -> None:
        while step := self._next_step():
            step()

    def _next_step(self) -> Callable[[], None] | None:
        with self._turn:
            self._is_working = False
            self.changes += 1
            self._turn.notify_all()
            self._turn.wait_for(lambda: self._is_closed or self.is_busy)
            if self._is_closed or self._task is None:
                return None
            self._is_working = True
            if self.is_teaching:
                return partial(self._teach, self._task, self.asked)
            count = min(4 * thread_count() if self.taught else thread_count(), len(self._waiting))
            shots = dict.fromkeys(self._waiting.popleft() for _ in range(count))
            return partial(self._search, [shot for shot in shots if not self.is_current(shot)])

    def _teach(self, task: Task, number: int) -> None:
        taught, problem = None, ""
        try:
            if task.teach:
                taught = task.teach()
            else:
                _load_kernels()
        except Exception as error:
            problem = _explained(error)
        shots = list(task.shots)
        with self._turn:
            self.taught, self.problem, self.round = taught, problem, number
            self._waiting = deque(shots if taught else shots[:_MOST_PRELOADED])

    def _search(self, shots: list[Shot]) -> None:
        def look(shot: Shot) -> None:
            try:
                if taught := self.taught:
                    self.findings[shot] = Finding(self.round, *self.teacher.search(shot, taught))
                elif self.teacher.reduced.room > 1 << 24:  # decode ahead of the first box
                    self.findings[shot] = Finding(
                        self.round, self.teacher.reduced.get(shot, Shrinking()).size
                    )
            except Exception as error:
                self.findings[shot] = Finding(self.round, problem=_explained(error))

        parallel_map(look, shots)


def _explained(error: Exception) -> str:
    """Whatever went wrong goes to the page: if this thread ended, the page would wait forever."""
    return str(error) if isinstance(error, VocusError) else f"unexpected {error!r}. Please report this."


def _load_kernels() -> None:
    """Load or compile them while the user looks for the first object."""
    noise = np.random.default_rng(0).integers(256, size=(96, 96, 3), dtype=np.uint8)
    search(noise, learn(Example(noise, (32, 32, 64, 64))))
