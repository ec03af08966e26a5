"""Compiles a kernel that another kernel calls, only as far as linking it needs.

Numba would also give every such helper machine code of its own and a wrapper for calls from Python.
Neither is used, since its LLVM code is linked into the caller, and they take a fifth of the compile time.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Pipeline(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        super().__init__(typing, target, _Library(target.codegen(), "helper"), *rest)
        self.state.flags.no_compile = True


class Linked(CPUDispatcher):  # type: ignore[misc]
    """A function as other kernels see it. Python cannot call it."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        unwrapped = options | {"no_cpython_wrapper": True}
        super().__init__(function, targetoptions=unwrapped, pipeline_class=_Pipeline)

    def add_overload(self, result: Any) -> None:
        key = object()  # callers look the code up by its entry point
        self.targetctx.insert_user_function(key, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=key)
