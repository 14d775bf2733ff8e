"""A pipelined graph as an Amaranth component."""

import re
from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from hwgen.core.amaranth_values import payload_values, saturate_to_width
from hwgen.graph.cost import in_ram, saturates_by_bits
from hwgen.graph.graph import Node
from hwgen.graph.pipeline import Pipeline
from hwgen.graph.ranges import Range

_WIRING = ("shl", "shr", "wrap")


def _shape(bounds: Range) -> Shape:
    return Shape(bounds.width, bounds.signed)


def _fit(value: Value, bounds: Range) -> Value:
    """The same number in the width that its range needs."""
    if len(value) < bounds.width:
        return value
    return value[: bounds.width].as_signed() if bounds.signed else value[: bounds.width]


def _saturate(value: Value, lowest: int, highest: int) -> Value:
    if saturates_by_bits(lowest, highest) and value.shape().signed:
        return saturate_to_width(value, highest.bit_length() + 1)
    return Mux(value < lowest, lowest, Mux(value > highest, highest, value))


def _entries(node: Node, index_bits: int) -> list[int]:
    """A table's entries by the low bits of their indices, so that a signed index needs no offset."""
    first, *values = node.constants
    placed = {(first + k) % (1 << index_bits): value for k, value in enumerate(values)}
    return [placed.get(k, values[0]) for k in range(1 << index_bits)]


def _expression(node: Node, args: list[Value], result: Range) -> Value:
    c = node.constants
    match node.op:
        case "add":
            return args[0] + args[1]
        case "sub":
            return args[0] - args[1]
        case "mul":
            return args[0] * args[1]
        case "shl":
            return args[0].shift_left(c[0])
        case "shr":
            return args[0].shift_right(c[0]) if c[0] < len(args[0]) or args[0].shape().signed else Const(0)
        case "round":
            return (args[0] + (1 << c[0] >> 1)).shift_right(c[0])
        case "saturate":
            return _saturate(args[0], *c)
        case "wrap":
            extension = args[0][-1] if args[0].shape().signed else Const(0, 1)
            bits = Cat(args[0], extension.replicate(max(c[0] - len(args[0]), 0)))[: c[0]]
            return bits.as_signed() if c[1] else bits
        case "less":
            return args[0] < args[1]
        case "select":
            return Mux(*args)
        case "lut":
            return Const(c[0], 1 << len(args)).bit_select(Cat(arg[0] for arg in args), 1)
        case "table":
            entries, index = _entries(node, len(args[0])), args[0].as_unsigned()
            planes = (sum((entry >> bit & 1) << k for k, entry in enumerate(entries)) for bit in range(result.width))
            return Cat(Const(plane, len(entries)).bit_select(index, 1) for plane in planes)
    raise AssertionError(f"{node.op} has no circuit of its own")


class _Datapath(wiring.Component):
    """The nodes and their pipeline registers. States take their updates in a cycle with `commit`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        graph, ranges = pipeline.graph, pipeline.ranges
        members = {f"x{k}": wiring.In(_shape(ranges[index])) for k, index in enumerate(graph.indices("input"))}
        members |= {f"y{k}": wiring.Out(_shape(ranges[index])) for k, index in enumerate(graph.outputs)}
        super().__init__({**members, "commit": wiring.In(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline = self._pipeline
        graph, ranges, stages = pipeline.graph, pipeline.ranges, pipeline.stages
        inputs = (getattr(self, f"x{k}") for k in range(len(graph.nodes)))
        copies: list[list[Value]] = []
        logic, registers = [], []

        def signal(index: int, suffix: str = "", **options: Any) -> Signal:
            label = re.sub(r"\W", "_", graph.nodes[index].label, flags=re.ASCII) or "node"
            return Signal(_shape(ranges[index]), name=f"{label}_n{index}{suffix}", **options)

        def at(index: int, stage: int) -> Value:
            """A node's value as a later stage sees it."""
            node, made = graph.nodes[index], copies[index]
            if node.op in _WIRING:
                return _fit(_expression(node, [at(node.args[0], stage)], ranges[index]), ranges[index])
            # With one step at a time values stay put, so one register serves every later stage.
            most = 0 if node.op == "const" else len(node.args[:1]) if graph.updates else stage
            lag = min(stage - stages[index], most)
            while len(made) <= lag:
                made.append(signal(index, f"_d{len(made)}", reset_less=True))
                registers.append(made[-1].eq(made[-2]))
            return made[lag]

        for index, node in enumerate(graph.nodes):
            if node.op == "const" or node.op in _WIRING:
                value = Const(ranges[index].low, _shape(ranges[index]))
            elif node.op == "input":
                value = next(inputs)
            elif node.op == "state":
                value = signal(index, init=node.constants[2])
            elif in_ram(node):
                address = at(node.args[0], stages[index] - 1)
                entries = _entries(node, len(address))
                m.submodules[f"{signal(index).name}_table"] = rom = Memory(
                    shape=_shape(ranges[index]), depth=len(entries), init=entries
                )
                port = rom.read_port()
                logic.append(port.addr.eq(address))
                value = port.data
            else:
                value = signal(index)
                logic.append(value.eq(_expression(node, [at(arg, stages[index]) for arg in node.args], ranges[index])))
            copies.append([value])

        last = pipeline.depth - 1
        logic += [getattr(self, f"y{k}").eq(at(index, last)) for k, index in enumerate(graph.outputs)]
        for state, value, enable in graph.updates:
            with m.If(self.commit & at(enable, last).bool()):
                m.d.sync += copies[state][0].eq(at(value, last))
        m.d.comb += logic
        m.d.sync += registers
        return m


class GraphCore(wiring.Component):
    """Streams `i` and `o`, whose payloads' values are the graph's inputs and outputs in order.

    Without state it takes a step a cycle, and stalls as a whole. With state it runs one step at a time.
    """

    def __init__(self, pipeline: Pipeline, signature: wiring.Signature) -> None:
        self.schedule = pipeline
        super().__init__(signature)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pipeline, i, o = self.schedule, self.i, self.o
        datapath, occupied, advance = _Datapath(pipeline), Signal(pipeline.depth), Signal()
        m.d.comb += [advance.eq(~o.valid | o.ready), datapath.commit.eq(occupied[-1])]
        if pipeline.graph.updates:
            m.submodules.datapath = datapath
            m.d.comb += i.ready.eq(~occupied.any() & ~o.valid)
        else:
            m.submodules.datapath = EnableInserter(advance)(datapath)
            m.d.comb += i.ready.eq(advance)
        with m.If(i.ready):
            m.d.sync += [getattr(datapath, f"x{k}").eq(value) for k, value in enumerate(payload_values(i.payload))]
        with m.If(advance):
            m.d.sync += Cat(occupied, o.valid).eq(Cat(i.valid & i.ready, occupied))
            m.d.sync += [value.eq(getattr(datapath, f"y{k}")) for k, value in enumerate(payload_values(o.payload))]
        return m
