"""How a step's values travel on a stream."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from hwgen.core.ports import Port, flatten, wrap


class Beat(NamedTuple):
    data: int
    last: bool


class BeatFormat:
    """Values are padded to whole bytes and packed first-in-lowest-bits into one beat.

    A framed stream moves one value a beat instead, padded to the widest. Padding repeats the sign of a
    signed value and is zero otherwise; a core ignores the padding of its inputs.
    """

    def __init__(self, ports: Sequence[Port], framed: bool) -> None:
        self.framed = framed
        self.values = flatten(ports)
        padded = [-(-port.width // 8) * 8 for port in self.values]
        self.width = max(padded) if framed else sum(padded)
        self.beats = len(padded) if framed else 1
        self.slot_widths = [self.width] * len(padded) if framed else padded
        self.slot_offsets = [0] * len(padded) if framed else list(accumulate(padded[:-1], initial=0))

    def padding(self) -> list[int]:
        """For each beat of a step, a mask of the bits that carry no value."""
        return [(1 << self.width) - 1 - beat.data for beat in self.pack([(1 << p.width) - 1 for p in self.values])]

    def pack(self, values: Sequence[int]) -> list[Beat]:
        words = [
            wrap(int(value), width, signed=False) << offset
            for value, offset, width in zip(values, self.slot_offsets, self.slot_widths, strict=True)
        ]
        if self.framed:
            return [Beat(word, k == len(words) - 1) for k, word in enumerate(words)]
        return [Beat(sum(words), True)]

    def unpack(self, beats: Sequence[Beat]) -> list[int]:
        """Padding counts as part of a value, so that wrong padding shows as a wrong value."""
        words = [beat.data for beat in beats] if self.framed else [beats[0].data] * len(self.values)
        slots = zip(words, self.slot_offsets, self.slot_widths, self.values, strict=True)
        return [wrap(word >> offset, width, port.signed) for word, offset, width, port in slots]
