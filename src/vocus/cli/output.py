"""What commands show: results on standard output, everything else on standard error.

No text is read as markup, so file names and labels appear as they are.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from functools import cache
from typing import TYPE_CHECKING, Any

from vocus.core.progress import Progress, silent
from vocus.core.text import one_line

if TYPE_CHECKING:
    from rich.console import Console


class Status(IntEnum):
    """Exit statuses. The last two are the shell's usual ones for their signals."""

    DONE = 0
    FAILED = 1
    USAGE = 2
    SOME_SKIPPED = 3
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def printable(text: object) -> str:
    """Spell out control characters, with which a file name could steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(text))


def say(message: str, style: str = "") -> None:
    """Tell the user something that is not a result."""
    if sys.stderr.isatty():
        _console(stderr=True).print(printable(message), style=style, soft_wrap=True)
    else:
        print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Report something that the command works around."""
    say(f"Warning: {one_line(message)}", "yellow")


def complain(message: str) -> None:
    """Report what ends the command."""
    say(f"Error: {message}", "red")


def show(text: object = "") -> None:
    """Print a result."""
    print(printable(text), flush=True)


def show_json(value: Any) -> None:
    """Print a result as one line of JSON."""
    import json

    print(json.dumps(value), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column is a name and whose others are figures."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(printable(name), justify="right" if place else "left", overflow="fold")
    for row in rows:
        table.add_row(*(printable(one_line(cell)) for cell in row))
    console = _console(stderr=False)
    with console.capture() as captured:  # rich would end the process itself on a closed pipe
        console.print(table)
    print(captured.get(), end="", file=console.file, flush=True)


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun, as in "1 image" and "1,200 images"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def progress_bar(enabled: bool = True) -> Iterator[Progress]:
    """A progress callback that draws a passing bar on a terminal. A total of 0 means unknown."""
    if not (enabled and sys.stderr.isatty()):
        yield silent
        return
    from rich import progress

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=_console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        auto_refresh=False,  # a thread that draws could hold a lock when a batch forks
    )
    drawn = 0.0

    def report(what: str, done: int, total: int) -> None:
        nonlocal drawn
        if not bar.tasks or bar.tasks[0].description != printable(what):
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(printable(what), total=total or None)
        bar.update(bar.task_ids[0], completed=done, total=total or None)
        if time.monotonic() - drawn > 0.15:
            bar.refresh()
            drawn = time.monotonic()

    with bar:
        yield report


@cache
def announce_compiling() -> None:
    """Explain the wait when Numba first compiles a kernel instead of loading it from its cache."""
    from numba.core import event

    class Notice(event.Listener):  # type: ignore[misc]
        given = False

        def on_start(self, _: object) -> None:
            if not self.given:
                self.given = True
                say("Compiling for this processor. This happens once; later runs start at once.", "dim")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Notice())


@cache
def _console(stderr: bool) -> Console:
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
