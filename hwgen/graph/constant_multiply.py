"""Turns multiplications by constants into adders, shared among all the products of one value."""

import heapq
from typing import NamedTuple

from hwgen.graph.builder import Builder, rebuild
from hwgen.graph.graph import Graph, Node


class Term(NamedTuple):
    """`sign * (node << shift)`. Shifts and signs are kept outside, so that no adder spends bits on them."""

    node: int
    shift: int
    sign: int


def signed_digits(value: int) -> list[int]:
    """The fewest signed powers of two that add up to `value`, smallest first."""
    digits, power = [], 1
    while value:
        if value & 1:
            digits.append((2 - (value & 3)) * power)
            value -= 2 - (value & 3)
        value, power = value >> 1, power << 1
    return digits


def _odd(value: int) -> int:
    return abs(value) // (value & -value)


class _Adders:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._multiples: dict[int, dict[int, Term]] = {}

    def _add(self, a: Term, b: Term) -> Term:
        if a.sign < b.sign:
            a, b = b, a
        shift = min(a.shift, b.shift)
        operands = (self._builder.node("shl", term.node, constants=(term.shift - shift,)) for term in (a, b))
        return Term(self._builder.node("add" if a.sign == b.sign else "sub", *operands), shift, a.sign)

    def product(self, node: int, factor: int) -> Term:
        """Built from the odd multiples of `node` that exist already, where that makes it no deeper."""
        made, odd = self._multiples.setdefault(node, {1: Term(node, 0, 1)}), _odd(factor)
        if odd not in made:
            digits = signed_digits(odd)
            most = 1 << ((len(digits) - 1).bit_length() - 1)
            groups = [digits[:k] for k in range(1, len(digits))] + [[digit] for digit in digits[1:-1]]
            groups += [digits[::2], [digits[0], digits[-1]]]
            parts = [sum(group) for group in groups if len(digits) - most <= len(group) <= most]
            part = min(parts, key=lambda p: len({_odd(p), _odd(odd - p)} - made.keys()))
            made[odd] = self._add(self.product(node, part), self.product(node, odd - part))
        term = made[odd]
        return Term(
            term.node, term.shift + (abs(factor) // odd).bit_length() - 1, term.sign * (1 if factor > 0 else -1)
        )

    def dot(self, node: Node) -> int:
        """A tree that adds the earliest terms first and, among those, the smallest."""
        builder, constant, heap = self._builder, 0, list[tuple[int, int, Term]]()

        def push(term: Term) -> None:
            level = round(builder.arrivals[term.node] / 2)
            heapq.heappush(heap, (level, builder.ranges[term.node].width + term.shift, term))

        for arg, factor in zip(node.args, node.constants, strict=True):
            low, high = builder.ranges[arg]
            if low == high:
                constant += factor * low
            elif factor:
                push(self.product(arg, factor))
        if constant or not heap:
            push(Term(builder.const(constant), 0, 1))
        while len(heap) > 1:
            push(self._add(heapq.heappop(heap)[2], heapq.heappop(heap)[2]))
        total = heap[0][2]
        value = total.node if total.sign > 0 else builder.node("sub", builder.const(0), total.node)
        return builder.node("shl", value, constants=(total.shift,))


def expand_products(graph: Graph) -> Graph:
    """An equal graph with no `dot` nodes."""
    builder = Builder()
    adders = _Adders(builder)

    def expand(index: int, node: Node) -> int | None:
        if node.op == "mul":
            node = builder.nodes[builder.node("mul", *node.args)]
        return adders.dot(node) if node.op == "dot" else None

    return rebuild(graph, builder, expand)
