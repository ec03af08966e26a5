"""The one decorator for kernels: functions that Numba compiles to machine code on their first call."""

from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np

from vocus.kernels.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Once glibc has seen a block this large freed, it keeps freed memory instead of returning it after
# every image. The page faults of fresh buffers would double the time.
np.empty(24 << 20, np.uint8)


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(
    *, brief: bool = False, inline: bool = False, allocates: bool = True
) -> Callable[[Function], Function]: ...
def kernel(
    function: Any = None, /, *, brief: bool = False, inline: bool = False, allocates: bool = True
) -> Any:
    """Compile a serial function that releases the GIL, and cache it on disk where possible.

    Floats are rounded in the order written, so that a result does not depend on what was cached.
    A `brief` function keeps the GIL, since handing it over would take longer than the call. `inline`
    makes LLVM inline a helper into every kernel that calls it. `allocates=False` is for functions
    that neither make nor return an array: it leaves out reference counting, which can dominate a loop.
    """

    def compile_lazily(function: Function) -> Function:
        options = {
            "nogil": not brief,
            "error_model": "numpy",
            "forceinline": inline,
            "no_cfunc_wrapper": True,
            "_nrt": allocates,
        }
        compiled = numba.njit(**options)(function)
        compiled._cache = KernelCache(compiled)
        return cast(Function, compiled)

    return compile_lazily if function is None else compile_lazily(function)
