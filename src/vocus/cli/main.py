"""The entry point: the table of commands, and how every command ends."""

import atexit
import gc
import io
import os
import re
import signal
import sys
import time
import warnings
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from vocus.cli.output import Status, announce_compiling, complain, say, warn
from vocus.errors import VocusError

_TIDYING_SECONDS = 2.0

# The command NAME is the function NAME in cli/NAME.py, which is imported only when it is used.
COMMANDS = {
    "demo": "See it work on generated scenes. Start here.",
    "ui": "Teach a target in the browser, by drawing boxes.",
    "learn": "Learn a target from a few images with boxes.",
    "search": "Find targets, or whatever stands out, in images, video and scans.",
    "count": "Count a target's objects in each image or frame.",
    "track": "Follow objects through video, with an id for each.",
    "label": "Write a data set of images with a target's boxes, to correct or to train on.",
    "evaluate": "Measure a target or a classifier on labelled images.",
    "train": "Train a cascade from images with boxes.",
    "detect": "Run classifiers where attention points.",
    "render": "Write the range and reflectance pictures of laser scans.",
    "compile": "Compile the kernels ahead, for a container or a read-only robot.",
}


def build_app(chosen: str = "") -> App:
    """The parser, with every command of the table. The `chosen` one explains itself in full."""
    app = App(
        name="vocus",
        help="Show it an object in a few photos, and it finds that object within milliseconds.",
        help_epilogue=None
        if chosen in COMMANDS
        else "Each command explains itself, as in: vocus search --help\n",
        help_format="plaintext",
        default_parameter=Parameter(negative=(), json_list=False, show_default=_shown_default),
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        app.command(
            f"vocus.cli.{name}:{name}", name=name, help=None if name == chosen else summary, sort_key=place
        )
    return app


def run(arguments: Sequence[str], started: Callable[[], None] = lambda: None) -> int:
    """Run one command line and return its exit status. A command returns a `Status` or nothing."""
    try:
        app = build_app(*arguments[:1])
        command, bound, _ = app.parse_args(list(arguments), exit_on_error=False, print_error=False)
        if command.__module__.startswith("vocus."):
            announce_compiling()
        started()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            status = command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
        return int(status or Status.DONE)
    except CycloptsError as error:
        error.verbose = False
        complain(_without_secrets(str(error), arguments))
        say(f"For the options, run: {' '.join(['vocus', *(error.command_chain or ()), '--help'])}")
        return Status.USAGE
    except VocusError as error:
        complain(_without_secrets(str(error), arguments))
        return Status.FAILED
    except MemoryError:
        complain("there is not enough memory. Close other programs, or use fewer --threads.")
        return Status.FAILED
    except KeyboardInterrupt:
        say("Interrupted.")
        return Status.INTERRUPTED
    except BrokenPipeError:
        return Status.PIPE_CLOSED
    except OSError as error:
        complain(
            _without_secrets(f"{error.filename or 'cannot go on'}: {error.strerror or error}.", arguments)
        )
        return Status.FAILED


def main() -> None:
    """The `vocus` program."""

    def collect_from_now_on() -> None:
        gc.freeze()
        gc.enable()

    def leave() -> None:
        if status is not None:
            sys.stderr.flush()
            os._exit(status)

    # It runs after all other tidying. Python would go on to take every module apart, for nothing.
    status: int | None = None
    atexit.register(leave)
    if isinstance(sys.stdout, io.TextIOWrapper):  # any file name prints, and CSV keeps its line ends
        sys.stdout.reconfigure(errors="backslashreplace", newline="\n")
    # OpenBLAS's threads spin while they wait for each other, which on a busy machine made learning five
    # times slower. vocus spreads its own work over the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching Numba's modules for garbage, as they load, would add a fifth.
    gc.disable()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, _Interrupts())
    status = run(sys.argv[1:], started=collect_from_now_on)
    try:
        sys.stdout.flush()
    except OSError:  # it is closed or full, and Python would try once more as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)


def _without_secrets(message: str, arguments: Sequence[str]) -> str:
    """A stream's address in the wrong place is quoted as an unknown word, or as a missing file."""
    from vocus.io.addresses import is_address, public_name

    for word in sorted(arguments, key=len, reverse=True):
        value = word.partition("=")[2] if word.startswith("-") else word
        if is_address(value) and re.search(r"[@?]|[^:/]/.", value):
            name = public_name(value)
            message = message.replace(value, name).replace(os.path.normpath(value), name)
    return message


class _Interrupts:
    """The first Ctrl-C ends the command tidily. Once that has had its time, another ends the process."""

    def __init__(self) -> None:
        self._first: float | None = None

    def __call__(self, *_: object) -> None:
        if self._first is None:
            self._first = time.monotonic()
            raise KeyboardInterrupt
        if time.monotonic() - self._first > _TIDYING_SECONDS:
            os._exit(Status.INTERRUPTED)


def _shown_default(value: object) -> str | None:
    return None if value is None or value is False or value == () else str(value)
