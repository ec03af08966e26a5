"""Tells glibc to keep freed memory, in the processes that are vocus's own.

It would hand the frames in flight back to the system again and again, and each new page costs a fault.
"""

import ctypes
import platform
import sys

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h


def keep_freed_memory() -> None:
    """Blocks over 32 MB still go back at once, and so does all beyond 256 MB."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        for option, megabytes in ((_MMAP_THRESHOLD, 32), (_TRIM_THRESHOLD, 256), (_TOP_PAD, 64)):
            ctypes.CDLL(None).mallopt(option, megabytes << 20)
