"""The modules that reach a run's inputs and outputs, and the data memory."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, field_validator

from hwgen.datapath.module import Context, Cost, Module, Operands, Operation, State

if TYPE_CHECKING:
    from hwgen.datapath.rtl.unit import Unit


class Input(Module):
    """`next` takes the values in turn, and starts again after the last. `at` gives 0 for a place that has none."""

    kind: ClassVar = "input"
    operations: ClassVar = (Operation("next", 0), Operation("at", 1))

    @property
    def state_words(self) -> int:
        return 1

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        place, count = x[0] if op else state[0], len(context.inputs)
        if not op:
            state[0] = place + 1 if place + 1 < count else 0
        return context.inputs[place] if 0 <= place < count else 0, 0

    def circuit(self, m: Any, unit: Unit) -> None:
        from amaranth import Mux, Signal

        cursor, indexed = Signal(range(unit.io.input_count)), unit.choose(m, 0, 1)[0]
        with m.If(unit.clearing):
            m.d.sync += cursor.eq(0)
        with m.Elif(unit.start & ~indexed):
            m.d.sync += cursor.eq(Mux(cursor == unit.io.input_count - 1, 0, cursor + 1))
        m.d.comb += [unit.results[0].eq(unit.io.read(m, Mux(indexed, unit.operands[0], cursor), unit.start))]
        m.d.comb += unit.finishing.eq(unit.start)

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        return Cost(0.5 * word * op * (not constant), 1)


class Literal(Module):
    """One input value and its complement, for the paper's experiment with single bits."""

    kind: ClassVar = "literal"
    operations: ClassVar = (Operation("read", 0),)
    results: ClassVar = 2
    index: Annotated[int, Field(ge=0, lt=1 << 20)] = 0

    @property
    def parameter(self) -> int:
        return self.index

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        value = context.inputs[context.parameter] if context.parameter < len(context.inputs) else 0
        return value, ~value

    def circuit(self, m: Any, unit: Unit) -> None:
        value = unit.io.read(m, self.index, 1)
        m.d.comb += [unit.results[0].eq(value), unit.results[1].eq(~value), unit.finishing.eq(unit.start)]

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        return Cost(0, 1)


class Output(Module):
    """`put` gives the values in turn, and the last ends the run. `set` takes a place and a value, and ends nothing."""

    kind: ClassVar = "output"
    operations: ClassVar = (Operation("put", 1), Operation("set", 2))
    results: ClassVar = 0

    @property
    def state_words(self) -> int:
        return 1

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        place = x[0] if op else state[0]
        if 0 <= place < len(context.outputs):
            context.outputs[place] = x[op]
        state[0] += 1 - op
        return 0, 0

    def circuit(self, m: Any, unit: Unit) -> None:
        from amaranth import Mux, Signal

        cursor, indexed = Signal(range(unit.io.output_count + 1)), unit.choose(m, 0, 1)[0]
        a, b = unit.operands[:2]
        with m.If(unit.clearing):
            m.d.sync += cursor.eq(0)
        with m.Elif(unit.start & ~indexed):
            m.d.sync += cursor.eq(cursor + 1)
        unit.io.write(m, Mux(indexed, a, cursor), Mux(indexed, b, a), unit.start)
        m.d.comb += [unit.finishing.eq(unit.start), unit.io.complete.eq(cursor == unit.io.output_count)]

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        return Cost(0, 1)


class Memory(Module):
    """`size` words in block RAM. Addresses wrap. Clearing it adds `size` cycles between two runs.

    One that `lasts` is cleared only by a reset.
    """

    kind: ClassVar = "memory"
    operations: ClassVar = (Operation("load", 1), Operation("store", 2))
    size: Annotated[int, Field(ge=2, le=1 << 20)] = 16
    lasts: bool = False

    @field_validator("size")
    @classmethod
    def _check_size(cls, size: int) -> int:
        if size.bit_count() != 1:
            raise ValueError("it must be a power of two")
        return size

    @property
    def state_words(self) -> int:
        return self.size

    @staticmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        """A store gives the word that it replaces."""
        place = x[0] & len(state) - 1
        old = state[place]
        if op:
            state[place] = x[1]
        return old, 0

    def circuit(self, m: Any, unit: Unit) -> None:
        from amaranth import Mux, signed
        from amaranth.lib import memory

        m.submodules.ram = ram = memory.Memory(shape=signed(unit.word), depth=self.size, init=())
        write, read, (place, value) = ram.write_port(), ram.read_port(), unit.operands[:2]
        clearing = unit.clearing & (unit.io.after_reset if self.lasts else 1)
        m.d.comb += [
            write.addr.eq(Mux(unit.clearing, unit.clear_place, place)),
            write.data.eq(Mux(unit.clearing, 0, value)),
            write.en.eq(clearing | (unit.start & unit.choose(m, 0, 1)[0])),
            read.addr.eq(place),
            read.en.eq(unit.start),
            unit.results[0].eq(read.data),
            unit.finishing.eq(unit.start),
        ]

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        return Cost(2.5 * word + 4 * self.size.bit_length(), 4 * word)
