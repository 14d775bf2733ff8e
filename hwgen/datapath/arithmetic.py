"""The modules that only compute."""

from typing import TYPE_CHECKING, Any, ClassVar

from hwgen.datapath.module import Context, Cost, Module, Operands, Operation, State

if TYPE_CHECKING:
    from hwgen.datapath.rtl.unit import Unit


class Alu(Module):
    kind: ClassVar = "alu"
    operations: ClassVar = (
        Operation("add", 2, "({0} + {1})"),
        Operation("sub", 2, "({0} - {1})"),
        Operation("inc", 1, "({0} + 1)"),
        Operation("dec", 1, "({0} - 1)"),
        Operation("mov", 1, "{0}"),
    )

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        return x[0] + (x[1], -x[1], 1, -1, 0)[op], 0

    def circuit(self, m: Any, unit: Unit) -> None:
        from amaranth import Cat

        a, b = unit.operands[:2]
        addend, carry = unit.choose(m, b, ~b, 1, -1, 0), unit.choose(m, 0, 1, 0, 0, 0)
        unit.compute(m, (Cat(1, a) + Cat(carry[0], addend))[1:])

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        area = 0.0 if op == 4 else word * (1.6 if op == 1 and not constant else 0.9)
        return Cost(area, area)


class Multiplier(Module):
    """`mul` keeps the machine's fractional bits, rounding down. `low` and `high` are the halves of the product."""

    kind: ClassVar = "multiplier"
    operations: ClassVar = (Operation("mul", 2, "({0} * {1})"), Operation("low", 2), Operation("high", 2))
    cycles: ClassVar = 3

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        return x[0] * x[1] >> (context.frac, 0, context.word)[op], 0

    def circuit(self, m: Any, unit: Unit) -> None:
        a, b = (unit.hold(m, operand) for operand in unit.operands[:2])
        product = unit.hold(m, a * b)
        unit.compute(
            m, unit.choose(m, product.shift_right(unit.frac), product, product.shift_right(unit.word)), cycles=3
        )

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        area = word * word * (0.35 if constant else 2.2)
        return Cost(area, 2 * area)


class Shifter(Module):
    """The distance is taken modulo the word's length, rounded up to a power of two. `shr` keeps the sign."""

    kind: ClassVar = "shifter"
    operations: ClassVar = (Operation("shl", 2, "({0} << {1})"), Operation("shr", 2, "({0} >> {1})"))

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        mask = context.word - 1
        distance = x[1] & (mask | mask >> 1 | mask >> 2 | mask >> 3 | mask >> 4 | mask >> 5 | mask >> 6 | mask >> 7)
        return x[0] >> distance if op else x[0] << distance, 0

    def circuit(self, m: Any, unit: Unit) -> None:
        a, distance = unit.operands[0], unit.operands[1][: (unit.word - 1).bit_length()]
        unit.compute(m, unit.choose(m, a << distance, a >> distance))

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        area = 0.0 if constant else 0.9 * word * (word - 1).bit_length()
        return Cost(area, area)


class Comparator(Module):
    """`lt` and `eq` give the codes 1 and 0. `select` gives its second operand if the first is not zero."""

    kind: ClassVar = "comparator"
    operations: ClassVar = (
        Operation("min", 2),
        Operation("max", 2),
        Operation("lt", 2, "({0} < {1})"),
        Operation("eq", 2, "({0} == {1})"),
        Operation("select", 3, "({1} if {0} else {2})"),
    )

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        a, b, c, _ = x
        return (a if a < b else b, b if a < b else a, 1 if a < b else 0, 1 if a == b else 0, b if a else c)[op], 0

    def circuit(self, m: Any, unit: Unit) -> None:
        from amaranth import Mux

        a, b, c = unit.operands[:3]
        less = a < b
        unit.compute(m, unit.choose(m, Mux(less, a, b), Mux(less, b, a), less, a == b, Mux(a.any(), b, c)))

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        area = word * (2.4, 2.4, 1.4, 0.7, 1.4)[op] * (0.6 if constant else 1)
        return Cost(area, area)


class Boolean(Module):
    """Bit by bit. In assembly the gates of four inputs may be given fewer."""

    kind: ClassVar = "boolean"
    operations: ClassVar = (*(Operation(name, 4) for name in ("and", "or", "nand", "nor")), Operation("xor", 2))

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        every, some = x[0] & x[1] & x[2] & x[3], x[0] | x[1] | x[2] | x[3]
        return (every, some, ~every, ~some, x[0] ^ x[1])[op], 0

    def circuit(self, m: Any, unit: Unit) -> None:
        a, b, c, d = unit.operands
        every, some = a & b & c & d, a | b | c | d
        unit.compute(m, unit.choose(m, every, some, ~every, ~some, a ^ b))

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        return Cost(word, word)


def _dividend(op: int, a: int, context: Context) -> int:
    return abs(a) << (context.frac if op == 0 else 0)


class Divider(Module):
    """A bit a cycle, rounding towards zero. `div` keeps the fractional bits, and `quo` and `rem` are of the codes.

    It answers at once if the quotient is 0. That it is for a divisor of 0, too.
    """

    kind: ClassVar = "divider"
    operations: ClassVar = (Operation("div", 2, "({0} / {1})"), Operation("quo", 2), Operation("rem", 2))
    varies: ClassVar = True

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        size, divisor = _dividend(op, x[0], context), abs(x[1])
        quotient = size // divisor if divisor else 0
        value, negative = (size - quotient * divisor, x[0] < 0) if op == 2 else (quotient, (x[0] < 0) != (x[1] < 0))
        return -value if negative else value, 0

    @staticmethod
    def delay(op: int, x: Operands, context: Context) -> int:
        return 3 if x[1] == 0 or _dividend(op, x[0], context) < abs(x[1]) else 3 + context.word + context.frac

    def longest(self, word: int, frac: int) -> int:
        return 3 + word + frac

    def circuit(self, m: Any, unit: Unit) -> None:
        from amaranth import Cat, Mux, Signal

        (a, b), width = unit.operands[:2], unit.word + unit.frac
        quotient, rest, divisor, left = Signal(width), Signal(unit.word), Signal(unit.word), Signal(range(width))
        scaled, remainder = unit.choose(m, 1, 0, 0)[0], unit.choose(m, 0, 0, 1)[0]
        with m.FSM():
            with m.State("IDLE"):
                m.d.sync += [quotient.eq(Mux(scaled, abs(a) << unit.frac, abs(a))), divisor.eq(abs(b))]
                with m.If(unit.start):
                    m.next = "COMPARE"
            with m.State("COMPARE"):
                m.d.sync += [rest.eq(0), left.eq(width - 1)]
                m.next = "DIVIDE"
                with m.If((divisor == 0) | (quotient < divisor)):
                    m.d.sync += [rest.eq(quotient), quotient.eq(0)]
                    m.next = "SIGN"
            with m.State("DIVIDE"):
                trial = Cat(quotient[-1], rest)
                fits = trial >= divisor
                m.d.sync += [
                    rest.eq(Mux(fits, trial - divisor, trial)),
                    quotient.eq(Cat(fits, quotient)),
                    left.eq(left - 1),
                ]
                with m.If(left == 0):
                    m.next = "SIGN"
            with m.State("SIGN"):
                value, negative = Mux(remainder, rest, quotient), a[-1] ^ (b[-1] & ~remainder)
                m.d.sync += unit.results[0].eq(Mux(negative, -value, value))
                m.d.comb += unit.finishing.eq(1)
                m.next = "IDLE"

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        return Cost(area := word * (11.0 if constant else 17.0), area * word / 4)
