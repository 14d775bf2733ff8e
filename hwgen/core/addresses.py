"""Raw addresses in compiled code. Passed as data, they keep arrays and callbacks out of Numba's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_WORD = ir.IntType(64)


@intrinsic
def read_float(_: Any, address: Any, index: Any) -> Any:
    """Element `index` of the float64 array at `address`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.gep(builder.inttoptr(arguments[0], ir.DoubleType().as_pointer()), [arguments[1]]))

    return types.float64(types.int64, types.int64), emit


@intrinsic
def call(_: Any, address: Any, first: Any, second: Any) -> Any:
    """The C function at `address`, of two 64-bit integers to a third."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = builder.inttoptr(arguments[0], ir.FunctionType(_WORD, [_WORD, _WORD]).as_pointer())
        return builder.call(function, arguments[1:])

    return types.int64(types.int64, types.int64, types.int64), emit


@intrinsic
def words(_: Any, address: Any, count: Any, stride: Any) -> Any:
    """The int64 array at `address`, whose elements are `stride` bytes apart."""
    result = types.Array(types.int64, 1, "A")

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        view, data = context.make_array(result)(context, builder), builder.inttoptr(arguments[0], _WORD.as_pointer())
        context.populate_array(
            view, data=data, shape=[arguments[1]], strides=[arguments[2]], itemsize=_WORD(8), meminfo=None
        )
        return view._getvalue()

    return result(types.int64, types.int64, types.int64), emit


@intrinsic
def span(_: Any, array: Any, first: Any, count: Any) -> Any:
    """`array[first : first + count]` of a contiguous array that is known to hold it, without a slice's checks."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, view = (
            context.make_array(array)(context, builder, arguments[0]),
            context.make_array(array)(context, builder),
        )
        data, size = builder.gep(whole.data, [arguments[1]], inbounds=True), _WORD(array.dtype.bitwidth // 8)
        context.populate_array(view, data=data, shape=[arguments[2]], strides=[size], itemsize=size, meminfo=None)
        return view._getvalue()

    return array(array, types.intp, types.intp), emit
