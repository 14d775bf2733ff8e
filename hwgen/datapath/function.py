"""An approximator as a module of the datapath."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar

from hwgen.datapath.module import Context, Cost, Module, Operands, Operation, State
from hwgen.graph.cost import estimate_luts
from hwgen.graph.function import Function
from hwgen.graph.graph import Interpreter
from hwgen.graph.pipeline import Pipeline, compile_graph

if TYPE_CHECKING:
    from hwgen.datapath.rtl.unit import Unit


@lru_cache(maxsize=16)
def _pipeline(function: Function, word: int) -> Pipeline:
    return compile_graph(function.saturating(word))


class Approximator(Module):
    """`of` saturates its operand to the function's input format. Codes pass in and out unshifted."""

    kind: ClassVar = "function"
    operations: ClassVar = (Operation("of", 1),)
    function: Function

    def longest(self, word: int, frac: int) -> int:
        return _pipeline(self.function, word).depth

    def behave(self, op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:  # type: ignore[override]
        port = self.function.x
        return Interpreter(self.function.graph).step([min(max(x[0], port.lowest), port.highest)])[0], 0

    def circuit(self, m: Any, unit: Unit) -> None:
        from hwgen.graph.circuit import Stages

        m.submodules.stages = stages = Stages(pipeline := _pipeline(self.function, unit.word))
        m.d.comb += stages.x0.eq(unit.operands[0])
        unit.compute(m, stages.y0, cycles=pipeline.depth)

    def cost(self, op: int, constant: bool, word: int) -> Cost:
        return Cost(area := estimate_luts(self.function.saturating(word)), area)
