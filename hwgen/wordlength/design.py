"""A fixed-point program as a design: what the back end sees of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, JsonValue, model_validator

from hwgen.core.design import Architecture, Design, Rows
from hwgen.core.errors import InputError
from hwgen.core.formats import port_of
from hwgen.core.ports import Port, check_raw, flatten
from hwgen.core.runner import Policy, Runner
from hwgen.datapath.design import TIMEOUT, DatapathDesign
from hwgen.graph.pipeline import Pipeline, compile_graph
from hwgen.wordlength.program import MAX_FRAC, MAX_WIDTH, Format, Program, Variable
from hwgen.wordlength.semantics import Modes
from hwgen.wordlength.source_text import Line, SourceFile
from hwgen.wordlength.stimuli import thresholds, typical_rows
from hwgen.wordlength.walk import Arithmetic, FixedWalker, NotFixed, TimedOut

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

OVERFLOW = TIMEOUT.model_copy(update={"name": "overflow"})
UNFRAMED_VALUES = 64
_VERIFIED_CYCLES = 5_000_000


def parse_format(text: str) -> Format:
    port = port_of("x", text)
    if port.width > MAX_WIDTH - (not port.signed) or not 0 <= port.frac <= MAX_FRAC:
        raise InputError(
            f"{text} is out of range",
            f"Use up to {MAX_WIDTH} bits with a sign, from 0 to {MAX_FRAC} of them fractional.",
        )
    return Format(port.width, port.frac, port.signed)


@dataclass(frozen=True)
class Row:
    """A variable, with its range and its format."""

    name: str
    place: str
    low: float
    high: float
    format: str

    def __str__(self) -> str:
        span = f"{self.low:.4g} to {self.high:.4g}"
        return f"{self.place:16} {self.format:7} {span:24} {self.name}"


class _Compiled(DatapathDesign):
    @property
    def unframed_values(self) -> int:
        return UNFRAMED_VALUES


class QuantizedDesign(Design):
    kind: ClassVar[str] = "quantized"
    architecture_names: ClassVar[tuple[str, ...]] = ("pipeline", "datapath")

    function: str
    rounding: Literal["nearest", "floor", "zero", "even"] = "nearest"
    overflow: Literal["saturate", "wrap"] = "saturate"
    program: Program
    formats: tuple[str, ...]
    ranges: tuple[tuple[float, float], ...]
    """These two have an entry for each variable."""
    proven: bool = False
    """Whether the ranges are proven, and not only seen."""
    polynomials: dict[str, Annotated[tuple[int, ...], Field(min_length=1, max_length=32)]] = Field(default_factory=dict)
    defaults: dict[str, float] = Field(default_factory=dict)
    """The function's arguments that became constants."""
    source_files: tuple[SourceFile, ...] = ()
    """Where the algorithm's text lies."""
    source: tuple[Line, ...] = ()
    """That text itself, if the user asked for it."""
    examples: tuple[tuple[float, ...], ...] = ()
    """A few training inputs as test vectors, if the user asked for them."""

    @model_validator(mode="after")
    def _check_program(self) -> Self:
        if not len(self.formats) == len(self.ranges) == len(self.program.variables):
            raise ValueError("each variable needs a format and a range")
        try:
            formats = self.arithmetic.formats
        except KeyError as missing:
            raise ValueError(f"the polynomial {missing} is missing") from None
        for role, ports in (("input", self.inputs), ("output", self.outputs[:-2])):
            own = [(formats[k], self.program.variables[k].shape) for k in self.program.having(role)]
            if own != [((p.width, p.frac, p.signed), p.shape) for p in ports] or self.outputs[-2:] != (
                OVERFLOW,
                TIMEOUT,
            ):
                raise ValueError(f"the {role}s do not match the program's, or lack the two flags")
        if any(len(row) != sum(port.size for port in self.inputs) for row in self.examples):
            raise ValueError("an example has the wrong length")
        return self

    @cached_property
    def arithmetic(self) -> Arithmetic:
        formats = list(map(parse_format, self.formats))
        return Arithmetic(self.program, formats, Modes(self.rounding, self.overflow), self.polynomials)

    @property
    def framed(self) -> bool:
        return max(sum(port.size for port in ports) for ports in (self.inputs, self.outputs[:-1])) > UNFRAMED_VALUES

    @cached_property
    def _pipeline(self) -> Pipeline | str:
        """Or the reason why there is none."""
        from hwgen.wordlength.unroll import unroll

        try:
            return (
                f"more than {UNFRAMED_VALUES} values a step" if self.framed else compile_graph(unroll(self.arithmetic))
            )
        except NotFixed as reason:
            return str(reason)

    @cached_property
    def datapath(self) -> DatapathDesign:
        """The machine and the microprogram of the `datapath` architecture."""
        from hwgen.wordlength.microprogram import compile_program

        return compile_program(self.arithmetic, self.inputs, self.outputs[:-1], _Compiled)

    @property
    def default_architecture(self) -> str:
        return "datapath" if isinstance(self._pipeline, str) else "pipeline"

    @property
    def remembers(self) -> bool:
        return bool(self.program.having("state"))

    @property
    def fixed_arguments(self) -> dict[str, float]:
        return self.defaults

    def without_data(self) -> Self:
        return self.model_copy(update={"examples": ()})

    def model(self) -> QuantizedRunner:
        return QuantizedRunner(self)

    def policy(self, runner: Runner | None = None) -> Policy:
        return ArgumentPolicy(self, runner or self.model())

    def architectures(self, name: str | None = None) -> tuple[Architecture, ...]:
        found = []
        if name != "datapath" and isinstance(pipeline := self._pipeline, Pipeline):
            operands = (pipeline.graph.nodes[k].args for k in pipeline.graph.indices("mul"))
            products = tuple((pipeline.ranges[a].width, pipeline.ranges[b].width) for a, b in operands)
            found.append(Architecture("pipeline", pipeline.latency, pipeline.interval, multipliers=products))
        elif name == "pipeline":
            raise InputError(f"{self.function} cannot be a pipeline: it has {self._pipeline}", "Use --arch datapath.")
        if name != "pipeline":
            (timing,) = self.datapath.architectures("frozen")
            found.append(Architecture("datapath", timing.latency, timing.interval))
        return tuple(found)

    def make_component(self, architecture: Architecture) -> Component:
        from hwgen.datapath.rtl.core import Datapath
        from hwgen.gateware.interface import core_signature
        from hwgen.graph.circuit import GraphCore

        if architecture.name == "pipeline" and isinstance(self._pipeline, Pipeline):
            return GraphCore(self._pipeline, core_signature(self, None))
        return Datapath(self.datapath, "fixed")

    def structure(self) -> dict[str, JsonValue]:
        facts = self.model_dump(mode="json", include={"rounding", "overflow", "formats", "polynomials", "program"})
        facts["program"]["variables"] = [variable[3:] for variable in facts["program"]["variables"]]
        return facts

    def table(self, name_of: Callable[[Variable], str] = lambda variable: variable.name) -> list[Row]:
        """A row for each variable, in the order of the source."""
        rows = sorted(zip(self.program.variables, self.ranges, self.formats, strict=True), key=lambda row: row[0][1:3])
        return [Row(name_of(v) + str(list(v.shape) or ""), f"{v.file}:{v.line}", *span, form) for v, span, form in rows]

    def describe(self) -> dict[str, JsonValue]:
        return {
            "function": self.function,
            "arithmetic": f"rounding: {self.rounding}; overflow: {self.overflow}",
            "ranges": "proven" if self.proven else "as seen in training, with a bit to spare",
            "variables": [str(row) for row in self.table()],
        }

    def usual_steps(self, architecture: Architecture) -> int:
        return min(max(_VERIFIED_CYCLES // (8 * architecture.interval), 2), super().usual_steps(architecture))

    def stimuli(self, rng: Random, steps: int) -> dict[str, Rows]:
        """Also inputs within the ranges, and any training inputs that the design holds."""
        runs, ports, model = super().stimuli(rng, steps), flatten(self.inputs), self.model()

        def raises_no_flag(row: list[int]) -> bool:
            model.reset()
            return not any(model.step(row)[-2:])

        rows = [list(map(Port.encode, ports, example, strict=True)) for example in self.examples[: -(-steps // 2)]]
        rows += typical_rows(self.inputs, thresholds(self.program), raises_no_flag, rng, steps - len(rows))
        return {"typical": rows} | runs


class QuantizedRunner(Runner):
    """The golden model. A step whose loop passes its limit gives only zeros and the timeout flag."""

    def __init__(self, design: QuantizedDesign) -> None:
        self._design, self._ports = design, flatten(design.inputs)
        self.reset()

    def reset(self) -> None:
        self._memory = self._design.arithmetic.initial()

    def load(self, design: Design) -> None:
        self._design.require_same_shape(design)
        self.reset()

    def step(self, inputs: Sequence[int]) -> list[int]:
        check_raw(inputs, self._ports)
        program, memory, given = self._design.program, self._memory, map(int, inputs)
        for k, variable in enumerate(program.variables):
            if not variable.values:
                memory[k] = [next(given) if variable.role == "input" else 0 for _ in memory[k]]
        memory[-1] = [0]
        try:
            FixedWalker(self._design.arithmetic, memory).run()
        except TimedOut:
            return [0] * sum(port.size for port in self._design.outputs[:-1]) + [1]
        return [int(code) for k in (*program.having("output"), -1) for code in memory[k]] + [0]


class ArgumentPolicy(Policy):
    """Takes the list of the function's arguments, numbers or arrays, and returns all results in one flat list."""

    def __call__(self, observation: Sequence[Any]) -> list[float]:
        import numpy as np

        return super().__call__([float(x) for argument in observation for x in np.ravel(argument)])
