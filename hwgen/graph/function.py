"""A graph from one port to another: an approximator, by value, as other designs embed it."""

from functools import lru_cache
from typing import TYPE_CHECKING, Self

from pydantic import model_validator

from hwgen.core.ports import Port
from hwgen.core.record import Record
from hwgen.graph.builder import Builder
from hwgen.graph.graph import Graph
from hwgen.graph.ranges import Range, analyse

if TYPE_CHECKING:
    from hwgen.core.planes import Codes

MAX_INPUT_BITS, MAX_OUTPUT_BITS = 24, 32


class Function(Record):
    x: Port
    y: Port
    graph: Graph

    @staticmethod
    def check(x: Port, y: Port, graph: Graph) -> None:
        if x.shape or y.shape or x.width > MAX_INPUT_BITS or y.width > MAX_OUTPUT_BITS:
            raise ValueError(f"a function has single values, of up to {MAX_INPUT_BITS} and {MAX_OUTPUT_BITS} bits")
        ranges = analyse(graph.nodes)
        if [ranges[k] for k in graph.indices("input")] != [(x.lowest, x.highest)] or graph.updates:
            raise ValueError("the graph must have no state, and one input with the port's range")
        if len(graph.outputs) != 1 or not Range(y.lowest, y.highest).covers(ranges[graph.outputs[0]]):
            raise ValueError("the graph must have one output, within the port's range")

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        self.check(self.x, self.y, self.graph)
        return self

    def saturating(self, width: int) -> Graph:
        """For any signed input of this width."""
        code = (b := Builder()).input(-(1 << width - 1), (1 << width - 1) - 1)
        return b.finish(b.embed(self.graph, b.node("saturate", code, constants=(self.x.lowest, self.x.highest))))

    def outputs(self) -> Codes:
        """For every input, from the lowest."""
        return _outputs(self)


@lru_cache(maxsize=2)
def _outputs(f: Function) -> Codes:
    from hwgen.graph.netlist import Netlist

    table = Netlist(f.graph, 6).on_every_code(f.x, f.y)
    table.flags.writeable = False
    return table
