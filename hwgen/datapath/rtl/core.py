"""The datapath: registers, modules behind their multiplexers, and the sequencer."""

from typing import TYPE_CHECKING

from amaranth import Cat, Const, Module, Mux, ResetInserter, Signal, Value, signed
from amaranth.lib import wiring

from hwgen.datapath.machine import Control, Result, Source
from hwgen.datapath.microcode import CONDITION, CONTROL, TARGET, Microcode
from hwgen.datapath.rtl.buffers import Buffers, RamBuffers, RegisterBuffers
from hwgen.datapath.rtl.controls import Controls, StoredControls, WiredControls
from hwgen.datapath.rtl.unit import Unit
from hwgen.gateware.interface import core_signature
from hwgen.gateware.parameters import ParameterPort

if TYPE_CHECKING:
    from hwgen.datapath.design import DatapathDesign


class Datapath(wiring.Component):
    """A module starts as soon as those that it reads have finished. In the cycle after the last has, the registers are
    written and the next microinstruction is fetched.
    """

    def __init__(self, design: DatapathDesign, form: str) -> None:
        """`form` is programmable, frozen, or fixed for a program in a memory that cannot be loaded."""
        self._form = form
        self._design, self._machine, self._microcode = design, design.machine, Microcode(design.machine)
        self._image = design.image() if form == "programmable" else None
        super().__init__(core_signature(design, self._image))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, machine, busy, hold = self._design, self._machine, Signal(init=1), Signal()
        if self._image:
            m.submodules.parameters = port = ParameterPort(self._image)
            wiring.connect(m, wiring.flipped(self.p), port.p)
            m.d.comb += [port.busy.eq(busy), hold.eq(port.hold)]
            controls: Controls = StoredControls(m, self._microcode, self._image, port.write)
        elif self._form == "fixed":
            controls = StoredControls(m, self._microcode, design.image(), None)
        else:
            controls = WiredControls(m, self._microcode, design.program)
        clear_place, running, ends = Signal(range(design.clear_cycles)), Signal(), Signal()
        io = (RamBuffers if design.framed else RegisterBuffers)(design, clear_place)
        self._registers = [
            Signal(signed(width), name=f"r{k}", reset_less=True) if width else Const(0, signed(1))
            for k, width in enumerate(machine.registers)
        ]
        self._units = [Unit(machine, k, controls, io, io.clearing, clear_place) for k in range(len(machine.modules))]
        m.d.comb += ends.eq(running & self._modules(m, controls, running, ends))
        tested = controls.choose(CONDITION, {k: self._value(s) for k, s in enumerate(self._microcode.sources(-1)) if k})
        self._write_back(m, controls, io, ends, tested)
        io.build(m, self.i, self.o)

        tests = {
            Control.JUMP: 1,
            Control.JZ: tested == 0,
            Control.JNZ: tested != 0,
            Control.JNEG: tested < 0,
            Control.LOOP: tested > 1,
        }
        taken = Cat(controls.when(CONTROL, control) & test for control, test in tests.items()).any()
        place, halts = Signal.like(controls.following), controls.when(CONTROL, Control.HALT) | io.complete
        target = controls.number(TARGET, place.shape())
        m.d.comb += controls.following.eq(Mux(running, Mux(ends, Mux(taken, target, place + 1), place), 0))
        m.d.sync += place.eq(controls.following)
        late = self._time(m, running)

        with m.FSM():
            with m.State("CLEAR"):
                m.d.comb += io.clearing.eq(1)
                m.d.sync += clear_place.eq(clear_place + 1)
                with m.If(clear_place == design.clear_cycles - 1):
                    m.d.sync += [clear_place.eq(0), io.after_reset.eq(0)]
                    m.next = "TAKE"
            with m.State("TAKE"):
                m.d.comb += [busy.eq(io.mid_frame), io.taking.eq(io.mid_frame | ~hold)]
                with m.If(io.taken):
                    m.next = "RUN"
            with m.State("RUN"):
                m.d.comb += running.eq(1)
                m.d.sync += io.timed_out.eq(~halts & late)
                with m.If(ends & (halts | late)):
                    m.next = "GIVE"
            with m.State("GIVE"):
                m.d.comb += io.giving.eq(1)
                with m.If(io.given):
                    m.next = "CLEAR"
        return ResetInserter(port.clear)(m) if self._image else m

    def _value(self, source: Source) -> Value:
        assert source is not None
        return (
            self._units[source.module].results[source.which]
            if isinstance(source, Result)
            else self._registers[source.number]
        )

    def _modules(self, m: Module, controls: Controls, running: Value, ends: Value) -> Value:
        """Whether every module of the microinstruction has finished."""
        finished, settled = [Signal(name=f"finished_{name}") for name in self._machine.modules], []
        for k, (unit, (name, module)) in enumerate(zip(self._units, self._machine.modules.items(), strict=True)):
            if (enabled := controls.equals(("enable", k, 0), 1)) is None:
                continue
            sources, waits = self._microcode.sources(k), []
            for j in range(max(operation.operands for operation in module.operations)):
                field, constant = ("operand", k, j), controls.number(("constant", k, 0), signed(unit.word))
                options = {n: constant if s is None else self._value(s) for n, s in enumerate(sources)}
                m.d.comb += unit.operands[j].eq(controls.choose(field, options))
                waits += [
                    controls.when(field, n) & ~finished[s.module]
                    for n, s in enumerate(sources)
                    if isinstance(s, Result)
                ]
            started = Signal(name=f"started_{name}")
            m.d.comb += unit.start.eq(running & enabled & ~started & ~Cat(waits).any())
            m.d.sync += [
                started.eq((started | unit.start) & ~ends),
                finished[k].eq((finished[k] | unit.finishing) & ~ends),
            ]
            m.submodules[f"{module.kind}_{k}"] = inner = Module()
            module.circuit(inner, unit)
            settled.append(finished[k] | ~enabled)
        return Cat(settled).all()

    def _write_back(self, m: Module, controls: Controls, io: Buffers, ends: Value, tested: Value) -> None:
        for k, register in enumerate(self._registers):
            writers = [(controls.equals(("target", *r), k + 1), self._value(r)) for r in self._microcode.results]
            counted = controls.when(CONTROL, Control.LOOP) & controls.when(CONDITION, k + 1)
            if controls.equals(CONTROL, Control.LOOP) is not None and controls.equals(CONDITION, k + 1) is not None:
                writers.append((counted, tested - 1))
            if not isinstance(register, Signal) or not (writers := [pair for pair in writers if pair[0] is not None]):
                continue
            value = writers[0][1]
            for chosen, other in writers[1:]:
                value = Mux(chosen, other, value)
            with m.If(io.clearing | (ends & controls.when(CONTROL, Control.RESET))):
                m.d.sync += register.eq(0)
            with m.Elif(ends & Cat(chosen for chosen, _ in writers).any()):
                m.d.sync += register.eq(value)

    def _time(self, m: Module, running: Value) -> Value:
        """Whether this cycle reaches the limit. A frozen program that never can needs no counter."""
        limit = self._machine.time_limit
        if not self._image and self._design.worst_cycles(programmable=False) < limit:
            return Const(0)
        left = Signal(range(-1, limit), reset_less=True)
        m.d.sync += left.eq(Mux(running, left - ~left[-1], limit - 2))
        return left[-1]
