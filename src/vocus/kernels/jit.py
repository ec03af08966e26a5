"""The one decorator for kernels: functions that Numba compiles to machine code on their first call."""

import gc
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar, cast, overload

import numpy as np
from numba import types
from numba.core.registry import CPUDispatcher

from vocus.kernels.cache import KernelCache
from vocus.kernels.linking import Linked, Pipeline

Function = TypeVar("Function", bound=Callable[..., Any])

# Once glibc has seen a block this large freed, it keeps freed memory instead of returning it after
# every image. The page faults of fresh buffers would double the time.
np.empty(24 << 20, np.uint8)


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """Called from Python it is cached on disk. Called from another kernel it becomes a part of that one."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=Pipeline)
        self._cache = KernelCache(self)

    def _compile_for_args(self, *arguments: Any, **keywords: Any) -> Any:
        """Compile without the garbage collector, whose visits to the compiler's objects add a sixth."""
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super()._compile_for_args(*arguments, **keywords)
        finally:
            if collecting:
                gc.enable()

    def _compilation_chain_init_hook(self) -> None:
        """Kernels use no other package's extensions, so don't search for those."""

    @cached_property
    def _linked(self) -> Linked:
        return Linked(self.py_func, self.targetoptions)

    @property
    def _numba_type_(self) -> Any:
        return types.Dispatcher(self._linked)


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
            "nopython": True,
            "boundscheck": None,
            "nogil": not brief,
            "error_model": "numpy",
            "forceinline": inline,
            "no_cfunc_wrapper": True,
            "_nrt": allocates,
        }
        return cast(Function, _Kernel(function, options))

    return compile_lazily if function is None else compile_lazily(function)
