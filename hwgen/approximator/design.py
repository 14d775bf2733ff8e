"""An approximator as a design: what the back end sees of it."""

from collections.abc import Sequence
from functools import lru_cache
from random import Random
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from hwgen.core.design import Architecture, Design, Rows
from hwgen.core.ports import check_raw
from hwgen.core.runner import Runner
from hwgen.graph.function import Function
from hwgen.graph.graph import Graph, Interpreter
from hwgen.graph.pipeline import STAGE_NS, Pipeline, compile_graph

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

    from hwgen.core.planes import Codes

SLOWNESS = {"ice40": 3.0, "ecp5": 1.0, "xc7": 0.7}
"""Against the graph's estimates of delay. The iCE40 is an UltraPlus, the slowest."""
_REGISTER_NS, _EVERY_INPUT_BITS = 2.5, 16


@lru_cache(maxsize=4)
def _pipeline(graph: Graph, stage_ns: float) -> Pipeline:
    return compile_graph(graph, stage_ns)


class ApproxDesign(Design):
    kind: ClassVar[str] = "approx"
    architecture_names: ClassVar[tuple[str, ...]] = ("pipeline",)

    function: str
    """Its name."""
    target: Literal["ice40", "ecp5", "xc7"] = "ice40"
    clock_mhz: Annotated[float, Field(gt=0, le=2000)] | None = None
    graph: Graph
    samples: Annotated[tuple[tuple[int, float], ...], Field(max_length=4096)] = ()
    """Input codes with the real function's values, for plots. Of a user's own function, only if they ask."""
    error_band: Annotated[tuple[tuple[int, float, float], ...], Field(max_length=4096)] = ()
    """Stretches of inputs, each with its first code and with the lowest and the highest error in it, in ulps."""

    @model_validator(mode="after")
    def _check_graph(self) -> Self:
        if len(self.inputs) != 1 or len(self.outputs) != 1:
            raise ValueError("an approximator has one input and one output")
        Function.check(self.inputs[0], self.outputs[0], self.graph)
        return self

    @property
    def circuit(self) -> Function:
        """To embed in a network or a datapath."""
        return Function(x=self.inputs[0], y=self.outputs[0], graph=self.graph)

    @property
    def pipeline(self) -> Pipeline:
        period = 1000 / self.clock_mhz / SLOWNESS[self.target] - _REGISTER_NS if self.clock_mhz else STAGE_NS
        return _pipeline(self.graph, max(period, 1.0))

    @property
    def remembers(self) -> bool:
        return False

    def model(self) -> ApproxRunner:
        return ApproxRunner(self)

    def truth_table(self) -> Codes:
        return self.circuit.outputs()

    def architectures(self, name: str | None = None) -> tuple[Architecture, ...]:
        return (Architecture("pipeline", self.pipeline.latency, 1),)

    def make_component(self, architecture: Architecture) -> Component:
        from hwgen.gateware.interface import core_signature
        from hwgen.graph.circuit import GraphCore

        return GraphCore(self.pipeline, core_signature(self, None))

    def combinational(self) -> Component:
        from hwgen.graph.circuit import Combinational

        return Combinational(self.circuit)

    def structure(self) -> dict[str, JsonValue]:
        return self.model_dump(mode="json", include={"graph", "target", "clock_mhz"})

    def describe(self) -> dict[str, JsonValue]:
        return {"function": self.function, "target": self.target, "evolved cells": len(self.graph.indices("cell"))}

    def stimuli(self, rng: Random, steps: int) -> dict[str, Rows]:
        """Up to 16 bits, also every input."""
        x, runs = self.inputs[0], super().stimuli(rng, steps)
        if x.width > _EVERY_INPUT_BITS:
            return runs
        return runs | {"exhaustive": [[code] for code in rng.sample(range(x.lowest, x.highest + 1), 1 << x.width)]}


class ApproxRunner(Runner):
    def __init__(self, design: ApproxDesign) -> None:
        self._design, self._interpreter = design, Interpreter(design.graph)
        self._table = design.truth_table().tolist() if design.inputs[0].width <= _EVERY_INPUT_BITS else None

    def reset(self) -> None:
        """It has no state."""

    def load(self, design: Design) -> None:
        self._design.require_same_shape(design)

    def step(self, inputs: Sequence[int]) -> list[int]:
        check_raw(inputs, self._design.inputs)
        if self._table:
            return [self._table[int(inputs[0]) - self._design.inputs[0].lowest]]
        return self._interpreter.step([int(inputs[0])])
