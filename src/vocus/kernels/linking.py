"""How a kernel and the kernels that it calls become one piece of machine code, in half of Numba's time.

Numba optimizes each function three times, gives it machine code of its own, and optimizes it twice more in
each of its callers and theirs. Here a function is only tidied. The kernel that Python calls then links in
all that it needs, and LLVM optimizes the whole once.
"""

from types import CodeType
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes, IRProcessing

from vocus.kernels.shortcuts import TakeShortcuts


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Move variables into registers, and drop the reference counts that cancel out."""
        module.data_layout = self._codegen._data_layout
        passes = binding.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """Leave that to the caller, unless reference counts are left, which would slow the caller's loop."""
        text = str(self._final_module)
        if "alwaysinline" in text and "call void @NRT_incref" in text:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Pipeline(Compiler):  # type: ignore[misc]
    """Compiles a kernel that Python calls."""

    library = _Library

    def __init__(self, typing: Any, target: Any, _: Any, *rest: Any) -> None:
        library = self.library(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)

    def define_pipelines(self) -> list[Any]:
        """Numba's passes and ours, without those that find nothing to do in plain loops."""
        [passes] = super().define_pipelines()
        nested = any(isinstance(one, CodeType) for one in self.state.func_id.code.co_consts)
        idle = (NopythonRewrites,) if nested else (NopythonRewrites, InlineClosureLikes)
        passes.passes = [entry for entry in passes.passes if entry[0] not in idle]
        passes.add_pass_after(TakeShortcuts, IRProcessing)
        passes.finalize()
        return [passes]


class _HelperPipeline(Pipeline):
    library = _HelperLibrary

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.flags.no_compile = True


class Linked(CPUDispatcher):  # type: ignore[misc]
    """A function as other kernels see it. Python cannot call it."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        unwrapped = options | {"no_cpython_wrapper": True}
        super().__init__(function, targetoptions=unwrapped, pipeline_class=_HelperPipeline)

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """Compile once for all constant arguments, not for each. LLVM still folds them where it inlines."""
        return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)

    def add_overload(self, result: Any) -> None:
        key = object()  # callers look the code up by its entry point
        self.targetctx.insert_user_function(key, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=key)
