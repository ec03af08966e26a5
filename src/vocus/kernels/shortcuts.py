"""`min`, `max`, `np.empty` and `np.zeros` for kernels, emitted in place.

Numba writes these in Python, and compiles them anew for each combination of types, which took a fifth of
the time of a first run. A compiler pass points the calls here. Arrays made here start on a cache line.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils, ir
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.extending import intrinsic

_CACHE_LINE = 64  # bytes


def _choosing(better: Callable[[Any, Any], Any]) -> Any:
    """As in Python, the first value stays unless the second is better. That decides about NaN."""

    def choose(typing: Any, first: Any, second: Any) -> Any:
        kind = typing.unify_types(first, second)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            one, other = (
                context.cast(builder, *pair, kind) for pair in zip(values, signature.args, strict=True)
            )
            compare = context.get_function(better, types.boolean(kind, kind))
            return builder.select(compare(builder, (other, one)), other, one)

        return (kind(first, second), emit) if isinstance(kind, types.Number | types.Boolean) else None

    return intrinsic(choose)


def _allocating(zeros: bool) -> Any:
    def allocate(typing: Any, shape: Any, dtype: Any) -> Any:
        kinds = tuple(shape) if isinstance(shape, types.BaseTuple) else (shape,)
        result = types.Array(dtype.dtype, len(kinds), "C")

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            given = (
                cgutils.unpack_tuple(builder, values[0]) if isinstance(shape, types.BaseTuple) else values[:1]
            )
            sides = [context.cast(builder, *pair, types.intp) for pair in zip(given, kinds, strict=True)]
            element = context.get_data_type(result.dtype)
            size, *strides = _strides(context, builder, sides, context.get_abi_sizeof(element))
            memory = context.nrt.meminfo_alloc_aligned(builder, size, _CACHE_LINE)
            data = context.nrt.meminfo_data(builder, memory)
            if zeros:
                cgutils.memset(builder, data, size, 0)
            array = context.make_array(result)(context, builder)
            start = builder.bitcast(data, element.as_pointer())
            context.populate_array(
                array, data=start, shape=sides, strides=strides, itemsize=strides[-1], meminfo=memory
            )
            return array._getvalue()

        return (result(shape, dtype), emit) if all(isinstance(one, types.Integer) for one in kinds) else None

    return intrinsic(allocate)


def _strides(context: Any, builder: Any, sides: list[Any], item: int) -> list[Any]:
    """The bytes of a whole array, and of a step along each of its axes."""
    steps, wrong = [cgutils.intp_t(item)], cgutils.false_bit
    for side in reversed(sides):
        product = builder.smul_with_overflow(steps[0], side)
        steps.insert(0, builder.extract_value(product, 0))
        wrong = builder.or_(
            wrong, builder.or_(builder.extract_value(product, 1), cgutils.is_neg_int(builder, side))
        )
    with cgutils.if_unlikely(builder, wrong):
        context.call_conv.return_user_exc(builder, ValueError, ("an array's size is negative or too large",))
    return steps


_SHORTCUTS = (
    (min, _choosing(operator.lt)),
    (max, _choosing(operator.gt)),
    (np.empty, _allocating(zeros=False)),
    (np.zeros, _allocating(zeros=True)),
)


@register_pass(mutates_CFG=False, analysis_only=False)
class TakeShortcuts(FunctionPass):  # type: ignore[misc]
    """Replaces the calls that have two plain arguments. Numba keeps the others."""

    _name = "vocus_shortcuts"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        """Give each such call a variable of its own for the shortcut."""
        code = state.func_ir
        for block in code.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                call = statement.value
                if not (isinstance(call, ir.Expr) and call.op == "call" and len(call.args) == 2):
                    continue
                callee = None if call.kws or call.vararg else _named(code, call.func)
                for function, shortcut in _SHORTCUTS:
                    if callee is function:
                        value = ir.Global(function.__name__, shortcut, call.loc)
                        call.func = block.scope.make_temp(call.loc)
                        code._definitions[call.func.name] = [value]
                        block.body.insert(block.body.index(statement), ir.Assign(value, call.func, call.loc))
        return True


def _named(code: Any, variable: Any) -> Any:
    """The global, or the attribute of one, that a variable holds. Otherwise None."""
    source = guard(get_definition, code, variable)
    if isinstance(source, ir.Expr) and source.op == "getattr":
        return getattr(_named(code, source.value), source.attr, None)
    return source.value if isinstance(source, ir.Global) else None
