"""From a genome to the list of uses that it stands for, with what is dead among them, and what they cost."""

from typing import Any, NamedTuple

import numpy as np

from hwgen.core.addresses import span
from hwgen.core.bits import lowest_bit, popcount, stirred
from hwgen.datapath.machine import Control
from hwgen.datapath.search.genome import (
    CONDITION,
    CONSTANT,
    CONTROL,
    HEADER,
    MASK,
    OP,
    OPERANDS,
    PURE,
    SLOT,
    TARGET,
    TARGETS,
    Spec,
    order_at,
    row_size,
    slot_at,
    usage_at,
    widths_at,
)

MODULE, LIVE, READS, CHAINS, NEEDED, USE = range(8, 14)
"""A use is a slot with its operands resolved. Then come its module, whether it is live, masks of the registers and of
the results that it reads, and whether it is live even if nothing reads its results."""
JUMP, LOOP = int(Control.JUMP), int(Control.LOOP)
_ROWS_LUTS, _BASE_LUTS, _MUX_LUTS, _TIMER_LUTS = 1.5, 12.0, 0.75, 25.0


class Decoded(NamedTuple):
    uses: Any
    starts: Any
    """Each row's first use, and then the end of the last row's."""
    order: Any
    places: Any
    """The module at each place, and the place of each module."""
    facts: Any
    """The rows that can be reached, and whether lanes can part ways in them."""
    seen: Any
    widest: Any
    """These two are scratch space, by module and by register."""


def make_decoded(s: Spec) -> Decoded:
    def integers(*shape: int) -> Any:
        return np.zeros(shape, np.int64)

    lists = integers(s.rows * s.modules, USE), integers(s.rows + 1), integers(s.modules), integers(s.modules)
    return Decoded(*lists, integers(2), integers(s.modules + s.registers, 5), np.zeros(s.modules))


def decode_order(s: Spec, genome: Any, d: Decoded) -> None:
    """Entry k of an inversion sequence counts the greater numbers that stand before k."""
    free = (1 << s.modules) - 1
    for module in range(s.modules):
        rest = free
        for _ in range(genome[order_at(s) + module]):
            rest &= rest - 1
        d.places[module] = place = lowest_bit(rest)
        d.order[place], free = module, free ^ 1 << place


def _decode_use(s: Spec, slot: Any, use: Any, module: int, earlier: int) -> None:
    """An operand whose module is masked out, or comes too late, falls back to a register.

    `earlier` is a mask of the results that this row has so far.
    """
    op, registers = slot[OP], s.registers
    reads = chains = 0
    for place in range(OPERANDS, OPERANDS + s.arities[module, op]):
        source = slot[place]
        result = source - registers - 1
        if result >= 0 and not earlier >> result & 1:
            source = result % registers
        use[place] = source
        reads |= 1 << source if source < registers else 0
        chains |= 1 << result if source > registers else 0
    use[OP], use[CONSTANT], use[MODULE] = op, slot[CONSTANT], module
    use[READS], use[CHAINS] = reads, chains
    use[NEEDED] = s.effects[module] != PURE or (not s.lean and s.delays[module, op] < 0)
    use[TARGETS] = slot[TARGETS] if s.results[module] > 0 else -1
    use[TARGETS + 1] = slot[TARGETS + 1] if s.results[module] > 1 else -1


def decode(s: Spec, genome: Any, d: Decoded) -> None:
    """The uses of the rows that can be reached, each row's in the order of its modules."""
    count = puts = row = parting = 0
    usage = genome[usage_at(s)] | 1 << s.output_module
    while row < s.rows and (puts < s.outputs or parting):
        header = span(genome, row * row_size(s), HEADER)
        d.starts[row] = count
        parting |= header[CONTROL] != 0
        mask = header[MASK] & usage
        placed = earlier = 0
        while mask:
            placed |= 1 << d.places[lowest_bit(mask)]
            mask &= mask - 1
        while placed:
            module = d.order[lowest_bit(placed)] & 63  # Now LLVM knows that it is no negative index.
            placed &= placed - 1
            use = d.uses[count]
            _decode_use(s, span(genome, slot_at(s, row, module), SLOT), use, module, earlier)
            earlier |= (1 << s.results[module]) - 1 << 2 * module
            parting |= s.delays[module, use[OP]] < 0
            puts += module == s.output_module
            count += 1
        row += 1
    d.starts[row], d.facts[0], d.facts[1] = count, row, parting


def mark_live(s: Spec, genome: Any, d: Decoded) -> None:
    """Backward from the outputs. Where lanes can part, a write hides no earlier one, so this repeats.

    Whether a use is live cannot be predicted, so its loop is kept free of branches.
    """
    needed, before, parting, built = 0, -1, d.facts[1], 0
    for register in range(s.registers):
        built |= (genome[widths_at(s) + register] != 0) << register
    drops_writes = s.lean and not parting
    while needed != before:
        before = needed
        for row in range(d.facts[0] - 1, -1, -1):
            chained, unwritten = 0, needed & built
            header = span(genome, row * row_size(s), HEADER)
            read = (header[CONTROL] > JUMP) << header[CONDITION]
            for k in range(d.starts[row + 1] - 1, d.starts[row] - 1, -1):
                use = d.uses[k]
                live = (use[NEEDED] | chained >> 2 * use[MODULE] & 3) != 0
                for place in range(TARGETS + 1, TARGETS - 1, -1):
                    # A target of -1 gives bit 63, which is never needed.
                    written = 1 << (use[place] & 63) & unwritten
                    live |= written != 0
                    unwritten ^= written * (not parting)
                    use[place] |= -(drops_writes & (written == 0))
                use[LIVE] = live
                read |= use[READS] * live
                chained |= use[CHAINS] * live
            needed = unwritten | read
        before = before if parting else needed


def fingerprint(s: Spec, genome: Any, d: Decoded) -> int:
    """A hash, never 0, of all that a lean genome's score depends on: its live uses, its branches and its registers."""
    digest = d.facts[1]
    for register in range(s.registers):
        digest = stirred(digest, genome[widths_at(s) + register])
    for row in range(d.facts[0]):
        if d.facts[1]:
            header = row * row_size(s)
            digest = stirred(digest, genome[header + CONTROL] | genome[header + CONDITION] << 8)
            digest = stirred(digest, genome[header + TARGET])
        opens_row = 1
        for k in range(d.starts[row], d.starts[row + 1]):
            use = d.uses[k]
            if not use[LIVE]:
                continue
            # Each of these fields fits a byte.
            fields, constant = use[MODULE] << 1 | opens_row, 0
            for place in (OP, TARGETS, TARGETS + 1):
                fields = fields << 8 | use[place] & 0xFF
            for place in range(OPERANDS, OPERANDS + s.arities[use[MODULE], use[OP]]):
                fields = fields << 8 | use[place]
                if use[place] == s.registers:
                    constant = use[CONSTANT]
            digest = stirred(stirred(digest, fields), constant << 3 | s.arities[use[MODULE], use[OP]])
            opens_row = 0
    return int(digest | 1)


def _has_constant(s: Spec, use: Any) -> int:
    arity = s.arities[use[MODULE], use[OP]]
    commutes = s.kinds[use[MODULE]] < 0 and use[OPERANDS] == s.registers
    return int(arity > 0 and (use[OPERANDS + arity - 1] == s.registers or commutes))


def costs(s: Spec, genome: Any, d: Decoded) -> tuple[float, float]:
    """The frozen machine's area in LUTs, and its power. Each input of a multiplexer past its first has a price."""
    area, power, seen = _BASE_LUTS + _ROWS_LUTS * d.facts[0] * (not s.lean), 0.0, d.seen
    seen[:], d.widest[:] = 0, 0.0
    for k in range(d.starts[d.facts[0]]):
        use = d.uses[k]
        if use[LIVE] or not s.lean:
            module, op, constant = use[MODULE], use[OP], _has_constant(s, use)
            # A shared unit sees more than one value there, so it is built in full.
            shared = seen[module, 4] != 0
            own = s.areas[module, op, constant * (not shared)]
            area += 2 * _ROWS_LUTS + (
                0.4 * min(own, d.widest[module]) if shared and not seen[module, 4] >> op & 1 else 0.0
            )
            d.widest[module], seen[module, 4] = max(d.widest[module], own), seen[module, 4] | 1 << op
            power += s.powers[module, op, constant]
            for j in range(s.arities[module, op]):
                seen[module, j] |= (use[OPERANDS + j] != s.registers) << (use[OPERANDS + j] & 63)
            for j in range(2):
                if use[TARGETS + j] >= 0:
                    seen[s.modules + use[TARGETS + j], 0] |= 1 << 2 * module + j
    for module in range(s.modules):
        area += d.widest[module]
        for j in range(4):
            area += _MUX_LUTS * s.bus * max(popcount(seen[module, j]) - 1, 0)
    for register in range(s.registers):
        writers = popcount(seen[s.modules + register, 0])
        if writers:
            width = min(genome[widths_at(s) + register], s.bus)
            area, power = area + width * (0.1 + _MUX_LUTS * (writers - 1)), power + 0.25 * width
    return area + _TIMER_LUTS * d.facts[1], power
