"""The datapath under cocotb and Verilator: each module, and random programs on random machines, to the cycle."""

from random import Random

import pytest

import hwgen
from hwgen.core.formats import port_of
from hwgen.core.ports import wrap
from hwgen.datapath import arithmetic, storage
from hwgen.datapath.assembly import parse_program
from hwgen.datapath.design import DatapathDesign
from hwgen.datapath.machine import Machine
from hwgen.datapath.module import KINDS
from hwgen.datapath.rtl import core
from hwgen.datapath.sample import random_program
from hwgen.flow.sim.simulation import Bench, Simulation
from hwgen.flow.sim.source import Source, own_harness
from hwgen.flow.verilog import export

BUILT_IN = "input", "literal", "alu", "multiplier", "shifter", "comparator", "boolean", "divider", "memory"


def simulate(design, arch):
    chosen, bus = design.architecture(arch), arch == "programmable"
    source = Source(export(design, "core", chosen, bus).encode())
    simulation = Simulation(Bench(design, source, own_harness(design, "core", bus), chosen, "verilator"))
    simulation.reset()
    return simulation


def follow(simulation, design, rows):
    """The cycles of each run, and whether it timed out."""
    model, runs = design.model(), []
    for row in rows:
        (outputs,), transfer = simulation.transfer([row])
        assert outputs == model.step(row) and transfer.latency == design.latency(model.cycles), design.listing
        assert transfer.latency <= simulation.architecture.latency
        runs.append((model.cycles, outputs[-1]))
    return runs


def check_modules(word):
    """One machine with every module. Each operation gets a program of its own."""
    modules = {kind: KINDS[kind]() for kind in (*BUILT_IN, "output")}
    machine = Machine(word=word, frac=word // 3, registers=(word,) * 4, modules=modules, depth=8)
    form, rng, half = f"s{word - 1}.0", Random(word), 1 << word - 1
    ports = [port_of("x", form, (4,))], [port_of("y", form, (2,))]
    corners = [-half, half - 1, -1, 0, 1, 2, word - 1, word]

    def value():
        return wrap(rng.choice([rng.choice(corners), rng.randrange(-half, half) >> rng.randrange(word)]), word, True)

    with simulate(DatapathDesign.of(machine, (), *ports), "programmable") as simulation:
        for name, module in modules.items():
            for operation in module.operations:
                use = f"{name}.{operation.name} " + ", ".join(f"r{k}" for k in range(operation.operands))
                lines = [f"input.next -> r{k}" for k in range(4)]
                lines += [use + " -> r2, r3"[: 4 * module.results + 2 * bool(module.results)]]
                lines += ["output.put r2 | memory.load r0 -> r2", f"output.put r{2 + (name != 'memory')}"]
                simulation.load(design := DatapathDesign.of(machine, parse_program(machine, enumerate(lines)), *ports))
                follow(simulation, design, [[value() for _ in range(4)] for _ in range(30)])


@pytest.mark.parametrize("word", [5, pytest.param(16, marks=pytest.mark.slow), 64])
@pytest.mark.slow(after=1)
def test_every_operation_of_every_module(word):
    check_modules(word)


def random_design(seed):
    rng = Random(seed)
    word, size = rng.choice((3, 8, 13, 32, 47)), (1, 2, 11)[seed % 3]
    kinds = ["input", "output", *rng.choices(BUILT_IN, k=rng.randint(2, 6))]
    rng.shuffle(kinds)
    registers = tuple(rng.choice((0, word, word, rng.randint(1, word))) for _ in range(rng.randint(1, 5)))
    modules = {f"{kind}{k}": KINDS[kind]() for k, kind in enumerate(kinds)}
    machine = Machine(
        word=word, frac=rng.randrange(word), registers=registers, modules=modules, time_limit=rng.randint(30, 150)
    )
    inputs = [port_of("x", f"s{word - 1}.0", (size,)), port_of("u", f"u{rng.randint(1, word)}.0")]
    outputs = [port_of("y", f"s{word - 1}.0", (size,)), port_of("v", f"u{rng.randint(1, word)}.0")]
    return DatapathDesign.of(machine, random_program(machine, rng, rng.randint(4, 14)), inputs, outputs)


def check_programs(seed, count):
    design, rng, runs = random_design(seed), Random(seed), []
    with simulate(design, "programmable") as simulation:
        for _ in range(count):
            runs += follow(simulation, design, design.stimuli(rng, 3)["random"])
            simulation.load(design := design.sibling(rng))
    assert len({cycles for cycles, _ in runs}) > 5 and {late for _, late in runs} == {0, 1}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow(after=1)
def test_fifty_random_programs_on_a_random_machine(seed):
    check_programs(seed, 50)


@pytest.mark.parametrize("seed", range(10, 16))
@pytest.mark.slow(after=2)
def test_frozen_machines(seed):
    with simulate(design := random_design(seed), "frozen") as simulation:
        follow(simulation, design, design.stimuli(Random(seed), 40)["random"])


@pytest.mark.parametrize("seed", [1, 2])
def test_stalls_resets_and_the_bus(seed):
    result = hwgen.verify(random_design(seed), bus="axi-lite", steps=30)
    assert result.passed, result.mismatch


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (arithmetic.Divider, "delay", staticmethod(lambda op, x, context: 3)),
        (arithmetic.Shifter, "behave", staticmethod(lambda op, x, state, context: (x[0] >> (x[1] & 3), 0))),
        (storage.Memory, "behave", staticmethod(lambda op, x, state, context: (0, 0))),
    ],
    ids=["cycles", "value", "state"],
)
def test_the_module_bench_fails_on_a_difference(sabotage, owner, name, broken):
    sabotage(owner, name, broken)
    with pytest.raises(AssertionError):
        check_modules(5)


def test_the_program_bench_fails_on_a_core_that_stops_too_soon(sabotage):
    sabotage(core.Datapath, "_time", lambda self, m, running: running)
    with pytest.raises(AssertionError):
        check_programs(0, 10)
