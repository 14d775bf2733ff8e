"""A vector of `WIDTH` numbers as a Numba value, for kernels that run many candidates in step.

Numba's automatic vectoriser cannot keep a sum in a register across a loop of run-time length, and it
guards every short loop with aliasing checks. These operations emit LLVM's portable vector instructions
directly. They work only inside compiled code.

Vectors take `+ - * & | ^ << >>`, `min`, `max` and `<=`, with a scalar on the right if wanted. A
comparison gives all ones or all zeros in each lane. Nothing is promoted: a result has its left operand's type.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

WIDTH = 64
_WORDS = ir.VectorType(ir.IntType(32), 16)
_HALVES = ir.VectorType(ir.IntType(16), 32)


def has_avx512() -> bool:
    """Whether Numba compiles for a processor with AVX-512's byte products."""
    return "+avx512vnni" in cpu_target.target_context.codegen().magic_tuple()[2]


def aligned_rows(rows: int, dtype: type) -> NDArray[Any]:
    """Zeros, one vector a row, starting on a cache line so that no load straddles two."""
    size = rows * WIDTH * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(rows, WIDTH)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


def _shuffle(builder: Any, vector: Any, lanes: list[int], second: Any = None) -> Any:
    order = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector if second is None else second, order)


def _split(builder: Any, vector: Any) -> list[Any]:
    """Into registers of 512 bits."""
    count = 512 // vector.type.element.width
    return [_shuffle(builder, vector, list(range(lane, lane + count))) for lane in range(0, WIDTH, count)]


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        lanes = list(range(2 * parts[0].type.count))
        parts = [_shuffle(builder, low, lanes, high) for low, high in zip(parts[::2], parts[1::2], strict=True)]
    return parts[0]


def _as_vector(context: Any, builder: Any, value: Any, source: Any, target: Vector) -> Any:
    """Broadcast a scalar, or convert a vector lane by lane. Floats are truncated."""
    result = context.get_value_type(target)
    if not isinstance(source, Vector):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(ir.Constant(result, ir.Undefined), scalar, ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * WIDTH)
    if source == target:
        return value
    if isinstance(source.dtype, types.Float):
        return builder.fptosi(value, result)
    if isinstance(target.dtype, types.Float):
        return builder.sitofp(value, result)
    return (builder.sext if source.dtype.bitwidth < target.dtype.bitwidth else builder.trunc)(value, result)


def _row(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, row_type = signature.args[:2]
    data = context.make_array(array_type)(context, builder, arguments[0]).data
    rows = builder.bitcast(data, context.get_value_type(Vector(array_type.dtype)).as_pointer())
    return builder.gep(rows, [context.cast(builder, arguments[1], row_type, types.intp)])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """A row of a C-ordered array with `WIDTH` columns."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _row(context, builder, signature, arguments)
        return builder.load(address, align=1, typ=context.get_value_type(signature.return_type))

    return Vector(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`. The value is converted to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _as_vector(context, builder, arguments[2], value, Vector(array.dtype))
        builder.store(vector, _row(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(array, index, value), emit


@intrinsic
def column(_: Any, array: Any, first: Any, end: Any, lane: Any) -> Any:
    """`array[first:end, lane]`, with a length and a stride that LLVM sees at once, and no reference count."""
    result = types.Array(array.dtype, 1, "A")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, start, stop, place = arguments
        size, stride = (context.get_constant(types.intp, n * array.dtype.bitwidth // 8) for n in (1, WIDTH))
        offset = builder.add(builder.mul(start, start.type(WIDTH)), place)
        data = builder.gep(context.make_array(array)(context, builder, whole).data, [offset], inbounds=True)
        view = context.make_array(result)(context, builder)
        context.populate_array(
            view, data=data, shape=[builder.sub(stop, start)], strides=[stride], itemsize=size, meminfo=None
        )
        return view._getvalue()

    return result(array, types.intp, types.intp, types.intp), emit


@intrinsic
def cast(_: Any, value: Any, dtype: Any) -> Any:
    """A vector of a NumPy type, from a scalar or another vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], value, signature.return_type)

    return Vector(dtype.dtype)(value, dtype), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `mask` is not zero, and `other` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        condition = _compare(builder, "!=", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.select(condition, _as_vector(context, builder, arguments[1], chosen, other), arguments[2])

    return other(mask, chosen, other), emit


def _gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
    for lane in map(ir.IntType(32), range(WIDTH)):
        entry = builder.load(builder.gep(data, [builder.extract_element(arguments[1], lane)]))
        result = builder.insert_element(result, entry, lane)
    return result


@intrinsic
def gather(_: Any, table: Any, indices: Any) -> Any:
    """`table[index]` for each lane's index, which must be in range."""
    return Vector(table.dtype)(table, indices), _gather


@intrinsic(prefer_literal=True)
def permute(_: Any, table: Any, indices: Any, size: Any) -> Any:
    """`gather` from an int16 table of constant `size` 32 or 64. With AVX-512 it stays in registers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(table)(context, builder, arguments[0]).data
        rows = builder.bitcast(data, _HALVES.as_pointer())
        parts = [builder.load(builder.gep(rows, [ir.IntType(32)(k)]), align=1) for k in range(size.literal_value // 32)]
        name = "llvm.x86.avx512.permvar.hi.512" if len(parts) == 1 else "llvm.x86.avx512.vpermi2var.hi.512"
        kind = ir.FunctionType(_HALVES, [_HALVES] * (len(parts) + 1))
        pick = cgutils.get_or_insert_function(builder.module, kind, name)
        picked = [builder.call(pick, [parts[0], index, *parts[1:]]) for index in _split(builder, arguments[1])]
        return _join(builder, picked)

    return indices(table, indices, size), emit if has_avx512() else _gather


@intrinsic
def pack_bytes(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four vectors of bytes as one of 32-bit words, the first in the lowest byte."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        order = [k * WIDTH + lane for lane in range(WIDTH) for k in range(4)]
        packed = _shuffle(builder, _join(builder, list(arguments)), order)
        return builder.bitcast(packed, context.get_value_type(signature.return_type))

    return Vector(types.int32)(a, b, c, d), emit


@intrinsic
def add_byte_products(_: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Add to each 32-bit lane the four products of one word's unsigned bytes and another's signed bytes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if has_avx512():
            # LLVM has this instruction, but does not find it in the portable form below.
            octets = ir.VectorType(ir.IntType(8), 64)
            kind = ir.FunctionType(_WORDS, [_WORDS, octets, octets])
            vnni = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")
            parts = zip(*(_split(builder, argument) for argument in arguments), strict=True)
            return _join(
                builder,
                [builder.call(vnni, [t, *(builder.bitcast(f, octets) for f in pair)]) for t, *pair in parts],
            )
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        result, left, right = arguments[0], *(builder.bitcast(a, halves) for a in arguments[1:])
        eight = ir.Constant(halves, 8)
        for lift in (ir.Constant(halves, 0), eight):
            factors = (
                builder.lshr(builder.shl(left, lift), eight),
                builder.ashr(builder.shl(right, lift), eight),
            )
            products = builder.mul(*(builder.sext(factor, wide) for factor in factors))
            pairs = (_shuffle(builder, products, list(range(k, 2 * WIDTH, 2))) for k in (0, 1))
            result = builder.add(result, builder.add(*pairs))
        return result

    return total(total, unsigned, signed), emit


def _floor(builder: Any, vector: Any) -> Any:
    kind = ir.FunctionType(vector.type, [vector.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.floor.v{WIDTH}f64"), [vector])


@intrinsic
def floor(_: Any, value: Any) -> Any:
    """Round each float64 lane down."""
    return value(value), lambda context, builder, signature, arguments: _floor(builder, arguments[0])


@intrinsic
def floor_to_int32(_: Any, value: Any) -> Any:
    """Round each float64 lane down. It must be below 2**31, and one below the type's range gives its lowest value."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if not has_avx512():
            lowest = ir.Constant(arguments[0].type, -(2.0**31))
            within = builder.select(_compare(builder, ">", arguments[0], lowest), arguments[0], lowest)
            return builder.fptosi(_floor(builder, within), context.get_value_type(signature.return_type))
        # One instruction rounds and converts, which LLVM does not find by itself.
        eight, every_lane, downward = ir.VectorType(ir.IntType(32), 8), ir.IntType(8)(-1), ir.IntType(32)(9)
        parts = [_shuffle(builder, arguments[0], list(range(lane, lane + 8))) for lane in range(0, WIDTH, 8)]
        kind = ir.FunctionType(eight, [parts[0].type, eight, every_lane.type, downward.type])
        convert = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.mask.cvtpd2dq.512")
        return _join(builder, [builder.call(convert, [part, eight(None), every_lane, downward]) for part in parts])

    return Vector(types.int32)(value), emit


@intrinsic
def any_set(_: Any, value: Any) -> Any:
    """Whether any bit of a vector of bytes is."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(64), WIDTH // 8))
        mask = builder.bitcast(_compare(builder, "!=", words, ir.Constant(words.type, None)), ir.IntType(WIDTH // 8))
        return builder.icmp_unsigned("!=", mask, mask.type(0))

    return types.boolean(value), emit


def _compare(builder: Any, relation: str, left: Any, right: Any) -> Any:
    integers = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_signed if integers else builder.fcmp_ordered)(relation, left, right)


def _at_most(builder: Any, left: Any, right: Any) -> Any:
    """-1 where it holds, and 0 elsewhere."""
    widen = builder.sext if isinstance(left.type.element, ir.IntType) else builder.sitofp
    return widen(_compare(builder, "<=", left, right), left.type)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda b, x, y: getattr(b, name if isinstance(x.type.element, ir.IntType) else f"f{name}")(x, y)


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def typing(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        return emit(builder, arguments[0], _as_vector(context, builder, arguments[1], right, left))


_define(operator.add, _arithmetic("add"))
_define(operator.sub, _arithmetic("sub"))
_define(operator.mul, _arithmetic("mul"))
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.le, _at_most)
# A NaN on the left gives the bound on the right, so a clamped value is always in range.
_define(min, lambda b, x, y: b.select(_compare(b, "<", x, y), x, y))
_define(max, lambda b, x, y: b.select(_compare(b, ">", x, y), x, y))
