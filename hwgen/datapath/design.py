"""A machine and its program as a design: what the back end sees of them."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, JsonValue, PrivateAttr, model_validator

from hwgen.core.design import Architecture, Design, Provenance
from hwgen.core.parameters import Image
from hwgen.core.ports import Port, check_raw, flatten, own_labels, wrap
from hwgen.core.runner import Runner
from hwgen.datapath import model
from hwgen.datapath.arithmetic import Multiplier
from hwgen.datapath.assembly import list_program, parse_program
from hwgen.datapath.formula import formulas
from hwgen.datapath.machine import HALT, MAX_DEPTH, Machine, Program, Result
from hwgen.datapath.microcode import Microcode
from hwgen.datapath.sample import random_program
from hwgen.datapath.storage import Memory

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

TIMEOUT = Port(name="timeout", width=1, signed=False, integer=True, flag=True)
MAX_VALUES = 1 << 16


class DatapathDesign(Design):
    kind: ClassVar[str] = "datapath"
    architecture_names: ClassVar[tuple[str, ...]] = ("programmable", "frozen")

    machine: Machine
    listing: Annotated[tuple[str, ...], Field(max_length=2 * MAX_DEPTH)]
    """The program, in assembly."""
    _program: Program = PrivateAttr()

    @classmethod
    def of(
        cls,
        machine: Machine,
        program: Program,
        inputs: Sequence[Port],
        outputs: Sequence[Port],
        provenance: Provenance | None = None,
        fit_depth: bool = False,
    ) -> Self:
        """It adds the timeout flag. With `fit_depth`, the memory is the least power of two from 16 that is enough."""
        if fit_depth:
            machine = machine.model_copy(update={"depth": max(16, 1 << len(program).bit_length())})
        listing, ports = tuple(list_program(machine, program)), {"inputs": inputs, "outputs": (*outputs, TIMEOUT)}
        return cls.model_validate(
            {"machine": machine, "listing": listing, "provenance": provenance or Provenance()} | ports
        )

    @model_validator(mode="after")
    def _check_program(self) -> Self:
        if self.outputs[-1] != TIMEOUT or len(self.outputs) < 2 or self.outputs[-2].flag:
            raise ValueError("there must be an output, and after the last the timeout flag")
        if max(sum(port.size for port in ports) for ports in (self.inputs, self.outputs)) > MAX_VALUES:
            raise ValueError(f"a run has at most {MAX_VALUES} inputs and outputs each")
        if wide := next((port for port in self.inputs + self.outputs if port.width > self.machine.word), None):
            raise ValueError(f"{wide.name} is wider than the machine's word")
        self._program = parse_program(self.machine, enumerate(self.listing, 1))
        return self

    @property
    def program(self) -> Program:
        return self._program

    @property
    def output_count(self) -> int:
        return sum(port.size for port in self.outputs) - 1

    @property
    def unframed_values(self) -> int:
        """With more inputs or outputs than this, they are in RAM, and move one value a beat."""
        return 8

    @property
    def framed(self) -> bool:
        return max(sum(port.size for port in self.inputs), self.output_count) > self.unframed_values

    @property
    def clear_cycles(self) -> int:
        """Between two runs, and after a reset."""
        sizes = (unit.size for unit in self.machine.units if isinstance(unit, Memory))
        return max([1, self.output_count * self.framed, *sizes])

    def latency(self, cycles: int) -> int:
        """Of a run of so many cycles."""
        return cycles + (2 * (self.output_count + 1) if self.framed else 1)

    def worst_cycles(self, programmable: bool) -> int:
        machine = self.machine
        delays, times = [unit.longest(machine.word, machine.frac) for unit in machine.units], []
        for micro in (*self.program, HALT):
            ends: dict[int, int] = {}
            for use in micro.uses:
                ends[use.module] = delays[use.module] + max(
                    (ends[s.module] for s in use.operands if isinstance(s, Result)), default=0
                )
            times.append(1 + max(ends.values(), default=0))
        limit = machine.time_limit - 1 + (1 + sum(delays) if programmable else max(times))
        if programmable or any(micro.control.jumps for micro in self.program):
            return limit
        puts = [k for k, m in enumerate(self.program) for u in m.uses if (u.module, u.op) == (machine.output_module, 0)]
        return min(limit, sum(times[: puts[self.output_count - 1] + 1] if len(puts) >= self.output_count else times))

    def model(self) -> DatapathRunner:
        return DatapathRunner(self)

    def architectures(self, name: str | None = None) -> tuple[Architecture, ...]:
        name = name or "programmable"
        latency, word = self.latency(self.worst_cycles(programmable := name == "programmable")), self.machine.word
        multipliers = tuple(
            (word, word) for unit in self.machine.units if programmable and isinstance(unit, Multiplier)
        )
        interval = latency + self.clear_cycles + self.input_format.beats
        return (Architecture(name, latency, interval, programmable, multipliers=multipliers),)

    def make_component(self, architecture: Architecture) -> Component:
        from hwgen.datapath.rtl.core import Datapath

        return Datapath(self, architecture.name)

    def structure(self) -> dict[str, JsonValue]:
        machine = self.machine.model_dump(mode="json")
        return machine | {"modules": list(machine["modules"].values())}

    @property
    def remembers(self) -> bool:
        return False

    def describe(self) -> dict[str, JsonValue]:
        machine = self.machine
        facts: dict[str, JsonValue] = {
            "word": f"{machine.word} bits, {machine.frac} of them fractional",
            "registers": " ".join(map(str, machine.registers)) or "none",
            "modules": ", ".join(f"{name} ({module.kind})" for name, module in machine.modules.items()),
            "time limit": f"{machine.time_limit} cycles",
            "listing": list(self.listing),
        }
        formula: JsonValue = list(
            formulas(machine, self.program, own_labels(self.inputs), own_labels(self.outputs[:-1]))
        )
        return facts | ({"formula": formula} if formula else {})

    def image(self) -> Image:
        return Microcode(self.machine).image(self.program)

    def parts(self) -> tuple[object, ...]:
        return self, *self.machine.units

    def sibling(self, rng: Random) -> Self:
        program = random_program(self.machine, rng, min(self.machine.depth - 1, 12))
        return self.of(self.machine, program, self.inputs, self.outputs[:-1])


class DatapathRunner(Runner):
    """Every step is a run of its own. `cycles` are those of the last."""

    def __init__(self, design: DatapathDesign) -> None:
        self._design, self.cycles = design, 0
        self._inputs, self._outputs = flatten(design.inputs), flatten(design.outputs)
        self.reset()

    def reset(self) -> None:
        self._lasting: dict[int, list[int]] = {}

    def load(self, design: Design) -> None:
        self._design.require_same_shape(design)
        assert isinstance(design, DatapathDesign)
        self._design = design
        self.reset()

    def step(self, inputs: Sequence[int]) -> list[int]:
        check_raw(inputs, self._inputs)
        outputs, timed_out, self.cycles = model.run(
            self._design.machine,
            self._design.program,
            list(map(int, inputs)),
            len(self._outputs) - 1,
            lasting=self._lasting,
        )
        return [wrap(x, port.width, port.signed) for x, port in zip([*outputs, timed_out], self._outputs, strict=True)]
