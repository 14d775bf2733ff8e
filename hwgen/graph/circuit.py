"""A pipelined graph as an Amaranth component."""

import re
from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory

from hwgen.core.amaranth_values import payload_values, saturate_to_width
from hwgen.graph.cost import WIRING, in_ram, saturates_by_bits
from hwgen.graph.graph import Node
from hwgen.graph.pipeline import Pipeline
from hwgen.graph.ranges import Range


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


def _table(m: Module, name: str, node: Node, index: Value, result: Range) -> Value:
    """Entries are placed by the low bits of their indices, so that no index needs an offset."""
    first, *values = node.constants
    depth = 1 << (len(values) - 1).bit_length()
    entries = [values[min((k - first) % depth, len(values) - 1)] for k in range(depth)]
    m.submodules[name] = rom = Memory(shape=_shape(result), depth=depth, init=entries)
    port = rom.read_port(domain="sync" if in_ram(node) else "comb")
    m.d.comb += port.addr.eq(index)
    return port.data


def _lut(truth: int, bits: list[Value]) -> Value:
    half = 1 << len(bits) >> 1
    if truth in (0, (1 << (1 << len(bits))) - 1):
        return Const(truth & 1, 1)
    return Mux(bits[-1][0], _lut(truth >> half, bits[:-1]), _lut(truth % (1 << half), bits[:-1]))


def _expression(node: Node, args: list[Value]) -> Value:
    c = node.constants
    match node.op:
        case "add" | "sub":
            # Yosys would merge a chain of plain additions into a compressor tree, which on carry chains is
            # larger and slower. A spare low bit, which it removes later, keeps them apart.
            left, right = (arg.shift_left(1) for arg in args)
            return (left + right if node.op == "add" else left - right).shift_right(1)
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
            return _lut(c[0], args)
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
            if node.op in WIRING:
                return _fit(_expression(node, [at(node.args[0], stage)]), ranges[index])
            # With one step at a time values stay put, so one register serves every later stage.
            most = 0 if node.op == "const" else len(node.args[:1]) if graph.updates else stage
            lag = min(stage - stages[index], most)
            while len(made) <= lag:
                made.append(signal(index, f"_d{len(made)}", reset_less=True))
                registers.append(made[-1].eq(made[-2]))
            return made[lag]

        for index, node in enumerate(graph.nodes):
            if node.op == "const" or node.op in WIRING:
                value = Const(ranges[index].low, _shape(ranges[index]))
            elif node.op == "input":
                value = next(inputs)
            elif node.op == "state":
                value = signal(index, init=node.constants[2])
            elif node.op == "table":
                address = at(node.args[0], stages[index] - in_ram(node))
                value = _table(m, f"{signal(index).name}_table", node, address, ranges[index])
            else:
                value = signal(index)
                logic.append(value.eq(_expression(node, [at(arg, stages[index]) for arg in node.args])))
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
