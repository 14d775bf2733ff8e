"""The fused multiply-add of IEEE 754, with the same bits in Python and in compiled code on any processor."""

import math
from typing import Any

from numba import types
from numba.extending import intrinsic, overload

from hwgen.core.jit import known


@known
def fma(a: float, b: float, c: float) -> float:
    """`a * b + c`, rounded once. Where `math.fma` would raise, this gives infinity or NaN, as compiled code does."""
    if not math.isfinite(rough := a * b + c):
        return rough
    return math.fma(a, b, c)


@intrinsic
def _instruction(_: Any, a: Any, b: Any, c: Any) -> Any:
    return types.float64(*[types.float64] * 3), lambda context, builder, signature, arguments: builder.fma(*arguments)


@overload(fma, jit_options={"forceinline": True}, strict=False)
def _compiled(a: Any, b: Any, c: Any) -> Any:
    return lambda a, b, c: _instruction(a, b, c)
