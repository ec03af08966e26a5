"""A hash of everything that a kernel's machine code depends on, which names its file in the cache.

Numba freezes the global values that a function reads, and links in the kernels that it calls. So the hash
covers the function's bytecode and, in turn, each of those, whichever module they come from. It leaves out
paths, dates, comments and line numbers: a copied or upgraded package keeps the kernels that did not change.
"""

import hashlib
import sys
from collections.abc import Iterator
from enum import Enum, EnumMeta
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, types
from numba.extending import is_jitted

_PLAIN = (int, float, complex, str, bytes, slice, type(None), Enum, np.generic, np.dtype)


def fingerprint(kernel: Any, arguments: tuple[Any, ...]) -> str:
    """Hash a kernel as it would be compiled now, for arguments of these Numba types."""
    versions = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__)
    target = (kernel.targetctx.codegen().magic_tuple(), bool(config.BOUNDSCHECK), repr(config.OPT))
    parts = _describe((versions, target, _compiler(), arguments, kernel), set())
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]


def _describe(value: Any, seen: set[int]) -> Iterator[str]:
    """Describe a value as far as compiled code can tell, in the same words in every process."""
    if isinstance(value, _PLAIN):
        yield f"{type(value).__name__} {value!r}"
    elif isinstance(value, frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, tuple):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, types.Type):
        yield str(value)
        if isinstance(value, types.BaseTuple):  # the name of a named tuple's type lacks its fields
            yield from _describe((getattr(value, "instance_class", None), *value.types), seen)
    elif isinstance(value, CodeType):
        yield from _describe((value.co_code, value.co_names, value.co_consts), seen)
    elif is_jitted(value):
        yield from _describe_kernel(value, seen)
    else:
        module = str(getattr(value, "__module__", ""))
        yield f"{module} {getattr(value, '__name__', type(value).__name__)}"
        if isinstance(value, type):
            yield repr(list(value) if isinstance(value, EnumMeta) else getattr(value, "_fields", ""))
            yield repr(getattr(value, "_field_defaults", ""))
        elif module.startswith("vocus.") and isinstance(getattr(value, "__wrapped__", value), FunctionType):
            yield _source(Path(str(sys.modules[module].__file__)))  # an intrinsic or an overloaded function


def _describe_kernel(kernel: Any, seen: set[int]) -> Iterator[str]:
    function, code = kernel.py_func, kernel.py_func.__code__
    yield f"{function.__module__} {function.__qualname__}"
    if id(kernel) in seen:
        return
    seen.add(id(kernel))
    yield repr(sorted(kernel.targetoptions.items()))
    constants = tuple(None if one == function.__doc__ else one for one in code.co_consts)
    enclosed = tuple(cell.cell_contents for cell in function.__closure__ or ())
    body = (code.co_code, code.co_names, code.co_varnames, constants, function.__defaults__, enclosed)
    yield from _describe(body, seen)

    # Any name in the code may be a global, or an attribute of a module that is one.
    names, scopes = sorted(_names(code)), [function.__globals__]
    for scope in scopes:
        for name in filter(scope.__contains__, names):
            value = scope[name]
            yield from _describe((name, value), seen)
            if isinstance(value, ModuleType) and all(vars(value) is not other for other in scopes):
                scopes.append(vars(value))


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(one) for one in code.co_consts if isinstance(one, CodeType)))


@cache
def _compiler() -> tuple[str, ...]:
    """The modules that shape every kernel's code, or its file, without being named in it."""
    names = ("simd.py", "shortcuts.py", "linking.py", "cache.py")
    return tuple(_source(Path(__file__).with_name(name)) for name in names)


@cache
def _source(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
