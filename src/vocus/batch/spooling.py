"""Keeps a task's outcomes in a temporary file until their turn comes, so that memory stays flat."""

import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

from vocus.batch.parts import Outcome
from vocus.errors import file_access

_PAGE = 500  # outcomes


class Spool:
    """The file has no name, so nothing stays behind. A process that is forked later can fill it."""

    def __init__(self, outcomes: Iterable[Outcome] = ()) -> None:
        with _reporting_errors():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.fill(outcomes)

    def fill(self, outcomes: Iterable[Outcome]) -> None:
        """Replace what it holds."""
        self._file.truncate(self._file.seek(0))
        waiting, self._places = iter(outcomes), list[int]()
        while True:
            self._places.append(self._file.tell())
            data = pickle.dumps(page := list(islice(waiting, _PAGE)))
            with _reporting_errors():
                while data:
                    data = data[self._file.write(data) :]
            if not page:
                return

    def page(self, number: int) -> list[Outcome]:
        """A few hundred outcomes, or none after the last page. Only the process that filled it may ask."""
        self._file.seek(self._places[number])
        return list(pickle.load(self._file))

    def __iter__(self) -> Iterator[Outcome]:
        self._file.seek(0)
        while page := pickle.load(self._file):
            yield from page

    def __reduce__(self) -> tuple[Any, ...]:
        """Dask moves it when its worker retires."""
        return Spool, (list(self),)


def _reporting_errors() -> AbstractContextManager[None]:
    remedy = "Set TMPDIR to a folder with room, or use --threads 1."
    return file_access("the temporary folder", "keep results until their turn", remedy)
