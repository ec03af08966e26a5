"""The background thread, which learns again after each change and then searches the whole folder.

Nobody waits for it: until a picture is searched again, the page shows the earlier target's foci.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from vocus.core.regions import Regions
from vocus.errors import VocusError
from vocus.kernels.threads import parallel_map, thread_count
from vocus.top_down.training import ExpectedQuality
from vocus.ui.catalog import Shot
from vocus.ui.teaching import Material, Taught, Teacher

Phase = Literal["learning", "searching", "idle"]

_READ_AHEAD = 50  # pictures that are decoded while the user looks for the first object


class Guesses(NamedTuple):
    """The foci in a picture by the target of one `round`, or the `problem` that prevented a search."""

    round: int = 0
    stamp: str = ""
    size: tuple[int, int] | None = None
    foci: Regions = Regions()
    problem: str = ""


class LearningRound(NamedTuple):
    """The outcome of learning from some material: a target, a problem, or neither if it has no box."""

    number: int = 0
    material: Material | None = None
    taught: Taught | None = None
    problem: str = ""


class BackgroundWorker:
    """Always learns from the newest material. Other threads read its attributes at any time.

    `on_taught` is called with each new target, before it is shown.
    """

    def __init__(self, teacher: Teacher, on_taught: Callable[[Taught], None]) -> None:
        self.teacher, self._on_taught = teacher, on_taught
        self.round = LearningRound()
        self.guesses: dict[Shot, Guesses] = {}
        self.qualities: list[ExpectedQuality] = []  # one for each round that gave one
        self.shown: Sequence[Shot] = ()  # these are searched first
        self.version = 0  # it grows whenever there is something new to show
        self._material: Material | None = None
        self._stamps: dict[Shot, str] = {}
        self._waiting: deque[Shot] = deque()
        self._unread: deque[Shot] = deque()
        self._search_until = 0.0
        self._is_working = self._is_closed = False
        self._turn = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="vocus-ui", daemon=True)
        self._thread.start()

    @property
    def phase(self) -> Phase:
        """What is still to be done."""
        with self._turn:
            if self._material is not self.round.material:
                return "learning"
            return "searching" if self._is_working or self._waiting else "idle"

    def request(self, material: Material, stamps: dict[Shot, str]) -> None:
        """Learn from this material and search the shots in `stamps`, as far as either is new."""
        with self._turn:
            if material != self._material:
                self._material = self.round.material if material == self.round.material else material
            if stamps != self._stamps:
                self._stamps = stamps
                self._queue_searches()
            self.version += 1
            self._turn.notify_all()

    def search_now(self, shot: Shot, stamp: str) -> None:
        """Bring one picture up to date with the present target, in the caller's thread."""
        number, _, taught, _ = self.round
        if taught and self.guesses.get(shot, Guesses())[:2] != (number, stamp):
            try:
                picture, foci = self.teacher.search(shot, taught)
                guesses = Guesses(number, picture.stamp, picture.size, foci)
            except Exception as error:
                guesses = Guesses(number, stamp, problem=_explained(error))
            with self._turn:
                if number == self.round.number:
                    self.guesses[shot] = guesses

    def wait(self, *, for_search: bool = True) -> None:
        """Return once the newest material is learned and, unless told otherwise, the folder is searched."""
        done = ("idle",) if for_search else ("idle", "searching")
        with self._turn:
            self._turn.wait_for(lambda: self._is_closed or self.phase in done)

    def close(self) -> None:
        """End the thread after its present step."""
        with self._turn:
            self._is_closed = True
            self._turn.notify_all()
        self._thread.join(2)

    def _work(self) -> None:
        while step := self._next_step():
            step()

    def _next_step(self) -> Callable[[], object] | None:
        with self._turn:
            self.version += self._is_working
            self._is_working = False
            self._turn.notify_all()
            self._turn.wait_for(lambda: self._is_closed or self.phase != "idle" or self._unread)
            if self._is_closed or self._material is None:
                return None
            if self.phase == "idle":
                return partial(self._read_ahead, self._unread.popleft())
            self._is_working = True
            if self.phase == "learning" and not (self._waiting and time.monotonic() < self._search_until):
                return partial(self._learn, self._material)
            shots = [self._waiting.popleft() for _ in range(min(2 * thread_count(), len(self._waiting)))]
            pairs = [(shot, self._stamps[shot]) for shot in shots]
            return partial(parallel_map, lambda pair: self.search_now(*pair), pairs)

    def _read_ahead(self, shot: Shot) -> None:
        if not self.teacher.read_ahead(shot):
            self._unread.clear()

    def _learn(self, material: Material) -> None:
        start, taught, problem = time.monotonic(), None, ""
        try:
            if taught := self.teacher.teach(material):
                self._on_taught(taught)
        except Exception as error:
            problem = _explained(error)
        with self._turn:
            self.round = LearningRound(self.round.number + 1, material, taught, problem)
            if not taught:
                self.guesses, self.qualities = {}, self.qualities if problem else []
            elif taught.target.quality:
                self.qualities.append(taught.target.quality)
            # Searching gets as much time as learning took, or quick answers would leave it none.
            self._search_until = 2 * time.monotonic() - start
            self._queue_searches()

    def _queue_searches(self) -> None:
        """Those on the screen, then the longest unsearched."""
        shown = set(self.shown)

        def urgency(shot: Shot) -> tuple[bool, int]:
            return shot not in shown, self.guesses.get(shot, Guesses()).round

        shots, taught = sorted(self._stamps, key=urgency), self.round.taught
        self._waiting = deque(shots if taught else ())
        self._unread = deque(() if taught else shots[:_READ_AHEAD])


def _explained(error: Exception) -> str:
    """Whatever went wrong goes to the page: if this thread ended, the page would wait forever."""
    return str(error) if isinstance(error, VocusError) else f"unexpected {error!r}. Please report this."
