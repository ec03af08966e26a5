"""Fixed-width vectors for kernels, where the compiler's own vectorizer falls short.

A vector is a value with the usual operators; a scalar beside it takes its element type, and
nothing is promoted. LLVM splits vectors to fit whatever registers the processor has. Arrays must
be contiguous and are indexed flat. `NUMBA_BOUNDSCHECK=1` checks those indices too.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def _vector_registers() -> tuple[int, int]:
    """Ask LLVM which registers it would use, since a processor's name alone may imply them."""
    triple, processor, features = cpu_target.target_context.codegen().magic_tuple()
    if not triple.startswith("x86"):
        return 4, 32
    machine = binding.Target.from_triple(triple).create_target_machine(processor, features, opt=0)
    probe = "define <16 x i32> @f(<16 x i32> %x) { %y = mul <16 x i32> %x, %x ret <16 x i32> %y }"
    assembly = machine.emit_assembly(binding.parse_assembly(probe))
    product = "".join(line for line in assembly.splitlines() if "pmul" in line)
    return (16, 32) if "zmm" in product else (8, 16) if "ymm" in product else (4, 16)


LANES = 16  # float32 values in a cache line

# The float32 values in one vector register, and the number of such registers, on the processor that Numba
# compiles for: 16 and 32 with AVX-512, 8 and 16 with AVX2, 4 and 32 with NEON. A loop whose running values
# don't fit in them spills to memory.
REGISTER_LANES, REGISTERS = _vector_registers()

# LLVM has no portable way to ask for these.
_PERMUTATIONS = {16: "llvm.x86.avx512.permvar.si.512", 8: "llvm.x86.avx2.permd"}
_PAIRED_PRODUCTS = {16: "llvm.x86.avx512.pmaddw.d.512", 8: "llvm.x86.avx2.pmadd.wd"}

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


class Vector(types.Type):  # type: ignore[misc]
    """The Numba type of `lanes` numbers or booleans."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(define))


def _typed(result: Any, given: tuple[Any, ...], emit: Callable[..., Any], like: Any = None) -> Any:
    """An intrinsic's answer. With `like`, scalar arguments are first spread to that vector type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if like is not None:
            values = [_spread(context, builder, *pair, like) for pair in zip(values, given, strict=True)]
        return emit(context, builder, *values)

    return result(*given), generate


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_I32, len(values)), list(values))


def _spread(context: Any, builder: Any, value: Any, kind: Any, like: Vector) -> Any:
    if isinstance(kind, Vector):
        return value
    empty = ir.Constant(context.get_value_type(like), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, kind, like.dtype), _I32(0))
    return builder.shuffle_vector(first, empty, _indices([0] * like.lanes))


def _common(*kinds: Any) -> Any:
    vectors = {kind for kind in kinds if isinstance(kind, Vector)}
    if len(vectors) != 1:
        raise TypeError(f"operands must be vectors of one type, or scalars: {kinds}")
    return vectors.pop()


def _family(kind: Vector) -> int:
    """0 for floats, 1 for signed integers, 2 for the rest."""
    return 0 if isinstance(kind.dtype, types.Float) else 1 if getattr(kind.dtype, "signed", False) else 2


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on its first vector argument."""
    vector = next(value.type for value in values if isinstance(value.type, ir.VectorType))
    return _call_named(
        builder, f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}", result, *values
    )


def _call_named(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _pointer(context: Any, builder: Any, kinds: Any, array: Any, index: Any, lanes: int) -> Any:
    if kinds[0].layout != "C":
        raise TypeError(f"vectors need a contiguous array, not {kinds[0]}")
    model = context.data_model_manager[kinds[0]]
    start = context.cast(builder, index, kinds[1], types.int64)
    if config.BOUNDSCHECK:
        beyond = builder.icmp_signed(
            ">", builder.add(start, _I64(lanes)), model.get(builder, array, "nitems")
        )
        with cgutils.if_unlikely(builder, builder.or_(beyond, builder.icmp_signed("<", start, _I64(0)))):
            context.call_conv.return_user_exc(builder, IndexError, ("vector is out of bounds",))
    vector = ir.VectorType(context.get_data_type(kinds[0].dtype), lanes)
    return builder.bitcast(
        builder.gep(model.get(builder, array, "data"), [start], inbounds=True), vector.as_pointer()
    )


@_operation
def load(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`array.flat[index : index + lanes]`; `lanes` is a constant."""

    def emit(context: Any, builder: Any, data: Any, start: Any, _: Any) -> Any:
        return builder.load(
            _pointer(context, builder, (array, index), data, start, lanes.literal_value), align=1
        )

    return _typed(Vector(array.dtype, lanes.literal_value), (array, index, lanes), emit)


@_operation
def item(typing: Any, array: Any, index: Any) -> Any:
    """`array.flat[index]`, without Numba's test for a negative index."""

    def emit(context: Any, builder: Any, data: Any, at: Any) -> Any:
        one = builder.load(_pointer(context, builder, (array, index), data, at, 1), align=1)
        return builder.extract_element(one, _I32(0))

    return _typed(array.dtype, (array, index), emit)


@_operation
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array.flat[index : index + lanes] = vector`."""

    def emit(context: Any, builder: Any, data: Any, start: Any, value: Any) -> Any:
        builder.store(value, _pointer(context, builder, (array, index), data, start, vector.lanes), align=1)
        return context.get_dummy_value()

    return _typed(types.none, (array, index, vector), emit) if array.dtype == vector.dtype else None


@_operation
def gather(typing: Any, array: Any, indices: Any) -> Any:
    """`array.flat[indices]`, lane by lane."""
    result = Vector(array.dtype, indices.lanes)

    def emit(context: Any, builder: Any, data: Any, where: Any) -> Any:
        value = ir.Constant(context.get_value_type(result), ir.Undefined)
        for lane in range(result.lanes):
            index = builder.extract_element(where, _I32(lane))
            one = builder.load(_pointer(context, builder, (array, indices.dtype), data, index, 1), align=1)
            value = builder.insert_element(value, builder.extract_element(one, _I32(0)), _I32(lane))
        return value

    return _typed(result, (array, indices), emit)


@_operation
def splat(typing: Any, value: Any, lanes: Any) -> Any:
    """A vector with `value`, of its own type, in every lane."""
    result = Vector(types.unliteral(value), lanes.literal_value)
    return _typed(result, (value, lanes), lambda context, builder, spread, _: spread, like=result)


@_operation
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """Convert each lane, as `astype` does."""
    result = Vector(dtype.instance_type, vector.lanes)
    source, goal = _family(vector), _family(result)

    def emit(context: Any, builder: Any, value: Any, _: Any) -> Any:
        grows = getattr(vector.dtype, "bitwidth", 1) < result.dtype.bitwidth
        if source == 0:
            name = (("fptrunc", "fpext")[grows], "fptosi", "fptoui")[goal]
        elif goal == 0:
            name = "sitofp" if source == 1 else "uitofp"
        else:
            name = ("sext" if source == 1 else "zext") if grows else "trunc"
        return getattr(builder, name)(value, context.get_value_type(result))

    return _typed(result, (vector, dtype), emit)


@_operation
def reinterpret(typing: Any, vector: Any, dtype: Any) -> Any:
    """The same bits as lanes of another type."""
    goal = dtype.instance_type
    result = Vector(goal, vector.lanes * vector.dtype.bitwidth // goal.bitwidth)

    def emit(context: Any, builder: Any, value: Any, _: Any) -> Any:
        return builder.bitcast(value, context.get_value_type(result))

    return _typed(result, (vector, dtype), emit)


@_operation
def pick(typing: Any, vector: Any, start: Any, stop: Any, step: Any) -> Any:
    """`vector[start:stop:step]`, with constant bounds."""
    lanes = range(start.literal_value, stop.literal_value, step.literal_value)

    def emit(context: Any, builder: Any, value: Any, *_: Any) -> Any:
        return builder.shuffle_vector(value, value, _indices(lanes))

    return _typed(Vector(vector.dtype, len(lanes)), (vector, start, stop, step), emit)


@_operation
def permute(typing: Any, vector: Any, indices: Any) -> Any:
    """`vector[indices % lanes]`, for 32-bit integers in one register."""

    def emit(context: Any, builder: Any, value: Any, chosen: Any) -> Any:
        if vector.lanes in _PERMUTATIONS:
            return _call_named(builder, _PERMUTATIONS[vector.lanes], value.type, value, chosen)
        result = ir.Constant(value.type, ir.Undefined)
        chosen = builder.and_(chosen, ir.Constant(chosen.type, [vector.lanes - 1] * vector.lanes))
        for lane in range(vector.lanes):
            one = builder.extract_element(value, builder.extract_element(chosen, _I32(lane)))
            result = builder.insert_element(result, one, _I32(lane))
        return result

    fits = {vector, indices} <= {Vector(kind, REGISTER_LANES) for kind in (types.int32, types.uint32)}
    return _typed(vector, (vector, indices), emit) if fits else None


@_operation
def interleave(typing: Any, even: Any, odd: Any) -> Any:
    """A vector twice as long, with lanes taken in turn."""
    order = [lane // 2 + lane % 2 * even.lanes for lane in range(2 * even.lanes)]

    def emit(context: Any, builder: Any, first: Any, second: Any) -> Any:
        return builder.shuffle_vector(first, second, _indices(order))

    return _typed(Vector(even.dtype, len(order)), (even, odd), emit)


@_operation
def join(typing: Any, first: Any, second: Any) -> Any:
    """A vector twice as long: `first`, then `second`."""

    def emit(context: Any, builder: Any, low: Any, high: Any) -> Any:
        return builder.shuffle_vector(low, high, _indices(range(2 * first.lanes)))

    return _typed(Vector(first.dtype, 2 * first.lanes), (first, second), emit)


@_operation
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """`yes` in the lanes where `mask` holds, else `no`. Two scalars take the type of `yes`."""
    scalars = not isinstance(yes, Vector) and not isinstance(no, Vector)
    result = Vector(types.unliteral(yes), mask.lanes) if scalars else _common(yes, no)
    return _typed(result, (mask, yes, no), lambda context, builder, *all3: builder.select(*all3), like=result)


@_operation
def bits(typing: Any, mask: Any) -> Any:
    """A mask of up to 64 lanes as an int64, lane 0 lowest."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(mask.lanes)), _I64)

    return _typed(types.int64, (mask,), emit)


@_operation
def multiply_add(typing: Any, first: Any, second: Any, third: Any) -> Any:
    """`first * second + third` for floats, fused where the processor can."""
    result = _common(first, second, third)

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        return _call(builder, "fmuladd", values[0].type, *values)

    return _typed(result, (first, second, third), emit, like=result)


@_operation
def products(typing: Any, first: Any, second: Any) -> Any:
    """The int32 products of two registers of int16. Add up any number of them, then call `pair_sums`.

    x86 adds neighboring products as it multiplies, and so gives half as many lanes as ARM does.
    """
    name = _PAIRED_PRODUCTS.get(REGISTER_LANES)
    result = Vector(types.int32, REGISTER_LANES if name else 2 * REGISTER_LANES)

    def emit(context: Any, builder: Any, *values: Any) -> Any:
        wide = context.get_value_type(result)
        if name:
            return _call_named(builder, name, wide, *values)
        return builder.mul(*(builder.sext(value, wide) for value in values))

    return (
        _typed(result, (first, second), emit)
        if first == second == Vector(types.int16, 2 * REGISTER_LANES)
        else None
    )


@_operation
def pair_sums(typing: Any, terms: Any) -> Any:
    """One register from sums of `products`: its lane i has those of their lanes 2i and 2i + 1."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        if terms.lanes == REGISTER_LANES:
            return value
        halves = (_indices(range(start, terms.lanes, 2)) for start in (0, 1))
        return builder.add(*(builder.shuffle_vector(value, value, half) for half in halves))

    return _typed(Vector(types.int32, REGISTER_LANES), (terms,), emit)


@_operation
def sqrt(typing: Any, vector: Any) -> Any:
    """The square root of each float lane."""
    return _typed(
        vector, (vector,), lambda context, builder, value: _call(builder, "sqrt", value.type, value)
    )


@_operation
def absolute(typing: Any, vector: Any) -> Any:
    """The magnitude of each float lane."""
    return _typed(
        vector, (vector,), lambda context, builder, value: _call(builder, "fabs", value.type, value)
    )


@_operation
def running_total(typing: Any, vector: Any) -> Any:
    """`cumsum` across integer lanes."""
    lanes = vector.lanes

    def emit(context: Any, builder: Any, value: Any) -> Any:
        for power in range((lanes - 1).bit_length()):
            later = _indices(range(lanes - 2**power, 2 * lanes - 2**power))
            value = builder.add(value, builder.shuffle_vector(ir.Constant(value.type, None), value, later))
        return value

    return _typed(vector, (vector,), emit)


def _compare(symbol: str, kind: Vector, builder: Any, first: Any, second: Any) -> Any:
    compare = (builder.fcmp_ordered, builder.icmp_signed, builder.icmp_unsigned)[_family(kind)]
    return compare(symbol, first, second)


def _choosing(symbol: str) -> Callable[..., Any]:
    return lambda kind, builder, a, b: builder.select(_compare(symbol, kind, builder, a, b), a, b)


def _instruction(*names: str) -> Callable[..., Any]:
    """One instruction for each family of element types."""
    return lambda kind, builder, a, b: getattr(builder, names[_family(kind)])(a, b)


def _binary(combine: Callable[..., Any], compares: bool = False) -> Callable[..., Any]:
    def define(typing: Any, first: Any, second: Any) -> Any:
        kind = _common(first, second)
        result = Vector(types.boolean, kind.lanes) if compares else kind
        return _typed(result, (first, second), lambda _, *rest: combine(kind, *rest), like=kind)

    return define


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def define(typing: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, value: Any) -> Any:
            while (half := value.type.count // 2) > 0:
                low, high = (_indices(range(start, start + half)) for start in (0, half))
                halves = (builder.shuffle_vector(value, value, part) for part in (low, high))
                value = combine(vector, builder, *halves)
            return builder.extract_element(value, _I32(0))

        return _typed(vector.dtype, (vector,), emit) if vector.lanes.bit_count() == 1 else None

    return _operation(define)


minimum = _operation(_binary(_choosing("<")))
maximum = _operation(_binary(_choosing(">")))
total = _reduction(_instruction("fadd", "add", "add"))
smallest = _reduction(_choosing("<"))
largest = _reduction(_choosing(">"))


def _define_operator(symbols: tuple[Any, ...], define: Callable[..., Any]) -> None:
    """Emit the operator in place. With Numba's `overload`, each pair of types would compile a function."""

    def signature(first: Any, second: Any) -> Any:
        return define(None, first, second)[0] if Vector in (type(first), type(second)) else None

    def generate(context: Any, builder: Any, typed: Any, values: Any) -> Any:
        return define(None, *typed.args)[1](context, builder, typed, values)

    for symbol in symbols:
        type_callable(symbol)(lambda _: signature)
        for operands in ((Vector, Vector), (Vector, types.Any), (types.Any, Vector)):
            lower_builtin(symbol, *operands)(generate)


for _name, _instructions in {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", "", ""),
    "and": ("", "and_", "and_"),
    "or": ("", "or_", "or_"),
    "xor": ("", "xor", "xor"),
    "lshift": ("", "shl", "shl"),
    "rshift": ("", "ashr", "lshr"),
}.items():
    _symbols = (getattr(operator, f"__{_name}__"), getattr(operator, f"__i{_name}__"))
    _define_operator(_symbols, _binary(_instruction(*_instructions)))

for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _test = _binary(lambda *rest, symbol=_symbol: _compare(symbol, *rest), compares=True)
    _define_operator((getattr(operator, _name),), _test)
