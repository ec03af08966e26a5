"""Compiles kernels on spare cores. Numba uses one core in a process, but processes share the kernel cache."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager

from vocus.kernels.cache import was_compiled
from vocus.kernels.threads import thread_count
from vocus.top_down.model import Target

_MOST_PROCESSES = 3  # more would mostly compile the same kernels side by side
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "  # this process's modules, and none from the working folder
    "from vocus.cli.rehearsal import rehearse; rehearse(sys.argv[1].split())"
)


@contextmanager
def rehearsing(names: Sequence[str]) -> Iterator[None]:
    """While the block runs, other processes run these rehearsals, if there are cores for them.

    The block still compiles whatever they have not reached, so their failures need no report.
    """
    count = min(thread_count() - 1, len(names), _MOST_PROCESSES)
    with ExitStack() as stack:
        processes = []
        for index in range(count):
            command = [sys.executable, "-c", _PROGRAM, " ".join(names[index::count]), *sys.path]
            silent = subprocess.DEVNULL
            processes.append(
                stack.enter_context(subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent))
            )
        try:
            yield
        except BaseException:
            for process in processes:
                process.kill()
            raise


def helping_first_search(targets: Sequence[Target | None]) -> AbstractContextManager[None]:
    """On a machine's first search with templates or the network, another process compiles half of it."""
    is_first = any(one and one.fits_boxes for one in targets) and not was_compiled("_sample_upright")
    return rehearsing(["search"] if is_first else [])
