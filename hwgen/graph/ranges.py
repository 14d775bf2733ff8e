"""Range analysis: bounds that every value provably keeps."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from hwgen.graph.graph import OPERATIONS, Node

MAX_WIDTH = 4096


class Range(NamedTuple):
    low: int
    high: int

    @property
    def signed(self) -> bool:
        return self.low < 0

    @property
    def width(self) -> int:
        return max(max(self.high, ~self.low).bit_length() + self.signed, 1)

    def covers(self, other: Range) -> bool:
        return self.low <= other.low and other.high <= self.high


def hull(*values: int) -> Range:
    return Range(min(values), max(values))


def linear_weights(node: Node) -> Sequence[int] | None:
    """The factor of each argument, if the node is a linear function of them."""
    match node.op:
        case "add":
            return 1, 1
        case "sub":
            return 1, -1
        case "shl":
            return (1 << node.constants[0],)
        case "dot":
            return node.constants
    return None


class Analysis:
    """Takes nodes in order.

    Sums are followed back to their non-linear sources, so that `8x - x` gets the range of `7x`, not of `9x`.
    """

    def __init__(self) -> None:
        self.ranges: list[Range] = []
        self._forms: list[dict[int, int]] = []

    def add(self, node: Node) -> Range:
        form: dict[int, int] = {}
        if (weights := linear_weights(node)) is None:
            form[len(self.ranges)], result = 1, _bound(node, [self.ranges[arg] for arg in node.args])
        else:
            for arg, weight in zip(node.args, weights, strict=True):
                for source, factor in self._forms[arg].items():
                    form[source] = form.get(source, 0) + weight * factor
            low = sum([factor * self.ranges[source][factor < 0] for source, factor in form.items()])
            high = sum([factor * self.ranges[source][factor > 0] for source, factor in form.items()])
            result = Range(low, high)
        if result.width > MAX_WIDTH:
            raise ValueError(f"node {len(self.ranges)} needs more than {MAX_WIDTH} bits")
        self._forms.append(form)
        self.ranges.append(result)
        return result


def _bound(node: Node, args: list[Range]) -> Range:
    op, c = node.op, node.constants
    match op:
        case "input" | "state":
            return Range(c[0], c[1])
        case "select":
            condition, chosen, other = args
            return hull(*(chosen if condition != (0, 0) else ()), *(other if condition.covers(Range(0, 0)) else ()))
        case "table":
            if not Range(c[0], c[0] + len(c) - 2).covers(args[0]):
                raise ValueError(f"the index of table {node.label!r} may leave it; saturate the index")
            return hull(*c[1 + args[0].low - c[0] : 2 + args[0].high - c[0]])
        case "wrap":
            half = 1 << (c[0] - 1) if c[1] else 0
            if (args[0].low + half) >> c[0] != (args[0].high + half) >> c[0]:
                return Range(-half, (1 << c[0]) - 1 - half)
        case "outside":
            return Range(int(args[0].high < c[0] or args[0].low > c[1]), int(not Range(*c).covers(args[0])))
        case "quo":
            return Range(0, args[0].high)
        case "steps":
            return hull(*c[1::2])
        case "flip":
            return hull(*(args[0] if args[1].covers(Range(0, 0)) else ()), *(~end for end in args[0] if any(args[1])))
        case "pack":
            bits = [(arg.low & 1,) * 2 if arg.low == arg.high else (0, 1) for arg in args]
            bits[-1] = bits[-1][::-1] if c[0] else bits[-1]
            return hull(*(OPERATIONS[op].evaluate(corner, c) for corner in zip(*bits, strict=True)))
        case "lut" | "cell":
            args = [arg if arg.low == arg.high else Range(0, 1) for arg in args]
    # Everything else is monotone in each argument, or has only these arguments, so its extremes are at corners.
    return hull(*(OPERATIONS[op].evaluate(corner, c) for corner in product(*map(set, args))))


def analyse(nodes: Sequence[Node]) -> list[Range]:
    analysis = Analysis()
    return [analysis.add(node) for node in nodes]
