"""The one decorator for compiled kernels."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, overload

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Once glibc has seen a block this large freed, it keeps freed memory instead of returning it after
# every image. The page faults of fresh buffers would double the time.
np.empty(24 << 20, np.uint8)


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, without setting up its whole compiler (0.3 s) only to load finished code."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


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
        # Numba names the cache entry after the function, and misses changes in other files.
        function.__qualname__ += f"_{_imports_digest(function.__module__):08x}"
        compiled = numba.njit(**options)(function)
        with suppress(RuntimeError):  # no cache folder is writable
            compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return compile_lazily if function is None else compile_lazily(function)


@cache
def _imports_digest(module: str) -> int:
    """Checksum the files whose compiled code `module` imports, directly or not."""
    seen, waiting = {module}, [module]
    while waiting:
        for value in list(vars(sys.modules[waiting.pop()]).values()):
            owner = value.__name__ if isinstance(value, type(sys)) else getattr(value, "__module__", None)
            if isinstance(owner, str) and owner not in seen and _holds_compiled_code(owner):
                seen.add(owner)
                waiting.append(owner)
    sources = (Path(str(sys.modules[name].__file__)).read_bytes() for name in sorted(seen - {module}))
    return zlib.crc32(b"".join(sources))


def _holds_compiled_code(module: str) -> bool:
    return module.startswith("vocus.") and not {"kernel", "intrinsic"}.isdisjoint(vars(sys.modules[module]))
