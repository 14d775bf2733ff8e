"""A vector of `WIDTH` numbers as a Numba value, for kernels that run many candidates in step.

Numba's automatic vectoriser cannot keep a sum in a register across a loop of run-time length, and it
guards every short loop with aliasing checks. These operations emit LLVM's portable vector instructions
directly. They work only inside compiled code.

Vectors take `+ - * & | << >>`, `min`, `max` and `<=`, with a scalar on the right if wanted. A
comparison gives all ones or all zeros in each lane. Nothing is promoted: a result has its left operand's type.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes))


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


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    index += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(index))
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, context.get_value_type(Vector(array_type.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The `WIDTH` values of a C-ordered array from the tuple `index` on. Missing indices are zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(address, align=1, typ=context.get_value_type(signature.return_type))

    return Vector(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`. The value is converted to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = _as_vector(context, builder, arguments[2], value, Vector(array.dtype))
        builder.store(vector, _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(array, index, value), emit


@intrinsic
def cast(_: Any, value: Any, dtype: Any) -> Any:
    """A vector of a NumPy type, from a scalar or another vector."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], value, signature.return_type)

    return Vector(dtype.instance_type)(value, dtype), emit


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes where `mask` is not zero, and `other` elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        condition = builder.icmp_signed("!=", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.select(condition, _as_vector(context, builder, arguments[1], chosen, other), arguments[2])

    return other(mask, chosen, other), emit


@intrinsic
def gather(_: Any, table: Any, indices: Any) -> Any:
    """`table[index]` for each lane's index, which must be in range."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(table)(context, builder, arguments[0]).data
        result = ir.Constant(context.get_value_type(signature.return_type), ir.Undefined)
        for lane in map(ir.IntType(32), range(WIDTH)):
            entry = builder.load(builder.gep(data, [builder.extract_element(arguments[1], lane)]))
            result = builder.insert_element(result, entry, lane)
        return result

    return Vector(table.dtype)(table, indices), emit


@intrinsic
def dot_halves(_: Any, left: Any, right: Any) -> Any:
    """For 32-bit lanes that each hold two signed 16-bit numbers: low times low plus high times high."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves, wide = (ir.VectorType(ir.IntType(bits), 2 * WIDTH) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(a, halves), wide) for a in arguments))
        return builder.add(*(_shuffle(builder, products, list(range(k, 2 * WIDTH, 2))) for k in (0, 1)))

    return left(left, right), emit


@intrinsic
def floor(_: Any, value: Any) -> Any:
    """Round each float64 lane down."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.floor.v{WIDTH}f64")
        return builder.call(function, arguments)

    return value(value), emit


def _compare(builder: Any, relation: str, left: Any, right: Any) -> Any:
    integers = isinstance(left.type.element, ir.IntType)
    return (builder.icmp_signed if integers else builder.fcmp_ordered)(relation, left, right)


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
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.le, lambda b, x, y: b.sext(_compare(b, "<=", x, y), x.type))
# A NaN on the left gives the bound on the right, so a clamped value is always in range.
_define(min, lambda b, x, y: b.select(_compare(b, "<", x, y), x, y))
_define(max, lambda b, x, y: b.select(_compare(b, ">", x, y), x, y))
