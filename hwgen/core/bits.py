"""Bit counting and a small random generator, for compiled searches."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic


@intrinsic
def popcount(_: Any, value: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def lowest_bit(_: Any, value: Any) -> Any:
    """The position of the lowest 1 of a value that is not zero."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.int64), emit


def scramble(counter: Any) -> Any:
    """The 64 bits that SplitMix64 gives for this counter."""
    z = np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ z >> np.uint64(31))


def stirred(digest: int, word: int) -> int:
    """A 64-bit hash, after one more word."""
    mixed = (digest ^ word) * 0x2545F4914F6CDD1D + 1
    return mixed ^ mixed >> 29 & (1 << 35) - 1


def below(rng: Any, end: int) -> int:
    """A random whole number from 0 up to `end`, which is below 2**31. `rng[0]` is the generator's state."""
    rng[0] += 1
    return int((scramble(rng[0]) & 0xFFFFFFFF) * end >> 32)


def uniform(rng: Any) -> float:
    """Above 0 and below 1."""
    return (below(rng, 1 << 30) + 0.5) / (1 << 30)
