"""Faults that users of similar tools report, each with its right value.

No X after reset is in test_ip.py, and a programmer that leaves another design on the board in test_flash.py.
"""

import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest

import hwgen
from hwgen.aen.activation import Sigmoid
from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Gene, Input, Network, Output
from hwgen.core.formats import port_of
from hwgen.core.ports import Port
from hwgen.datapath.design import TIMEOUT
from hwgen.flow.sim.simulation import Bench, Simulation
from hwgen.flow.sim.source import Source, own_harness
from hwgen.flow.verilog import export
from hwgen.wordlength.design import OVERFLOW, QuantizedDesign, parse_format
from hwgen.wordlength.program import Extent, Program, Statement, Variable, View
from hwgen.wordlength.semantics import Modes
from hwgen.wordlength.simulator import Simulator
from tests.conftest import STORED


def in_verilog(design, rows):
    chosen = design.architecture()
    bench = Bench(
        design,
        Source(export(design, "core", chosen, False).encode()),
        own_harness(design, "core", False),
        chosen,
        "verilator",
    )
    with Simulation(bench) as simulation:
        simulation.reset()
        return simulation.batch(rows)


@pytest.mark.parametrize(
    ("op", "forms", "modes", "values", "right"),
    [
        ("sub", "s3.0 s4.0 s4.0", Modes(overflow="wrap"), [2, 8], -6),
        ("sum", "s2.0 s2.0", Modes(), [1], 3),
        ("copy", "s4.0 s4.2", Modes(), [-3.25], -3),
        ("copy", "s11.0 s11.8", Modes("zero"), [-2046.39], -2046),
        ("copy", "s11.0 s11.8", Modes("floor"), [-2046.39], -2047),
        ("sub", "s7.0 s7.0 s7.0", Modes(), [0, -128], 127),
        ("abs", "s7.0 s7.0", Modes(), [-128], 127),
        ("lt", "u1.0 s7.0 u8.0", Modes(), [-1, 255], 1),
        ("max", "s8.0 u8.0 s7.0", Modes(), [200, -56], 200),
    ],
)
@pytest.mark.slow(after=3)
def test_arithmetic_in_model_simulator_and_verilog(op, forms, modes, values, right):
    y, *inputs = (port_of(name, form) for name, form in zip("yab", forms.split(), strict=False))
    variables = [Variable(port.name, "", 0, (), "output" if port is y else "input") for port in (y, *inputs)]
    summed = Statement("add", tuple(View(k, 0, (0,)) for k in (0, 0, 1)), (Extent(10),))
    program = Program(
        variables=variables,
        statements=[summed if op == "sum" else Statement(op, tuple(map(View, range(len(variables)))))],
    )
    fields = {"program": program, "formats": forms.split(), "ranges": [(0, 0)] * len(variables), **modes._asdict()}
    design = QuantizedDesign(inputs=inputs, outputs=(y, OVERFLOW, TIMEOUT), function=op, **fields)
    row, formats = list(map(Port.encode, inputs, values, strict=True)), list(map(parse_format, forms.split()))
    simulated = Simulator(program).fixed(np.array([[values]], float), formats, modes).outputs.item()
    assert design.model().step(row)[0] == in_verilog(design, [row])[0][0] == simulated == right


def test_a_product_beyond_64_bits(tmp_path):
    header = ".word 67\n.input x s63.0\n.output y s66.0\n.module in input\n.module mul multiplier\n.module out output\n"
    (tmp_path / "a.asm").write_text(header + "in.next | mul.low in, 3 | out.put mul")
    design = hwgen.assemble(tmp_path / "a.asm")
    assert design.model().batch([[2**63 - 1]]) == in_verilog(design, [[2**63 - 1]]) == [[27670116110564327421, 0]]


@pytest.mark.parametrize("options", [{"method": "plan"}, {"evaluations": 1000, "input": "s3.7", "output": "u0.11"}])
@pytest.mark.slow(after=1)
def test_a_mirrored_approximator_at_the_most_negative_input(options):
    result = hwgen.approx("sigmoid", **options)
    assert "method" in options or "odd symmetry" in result.structure
    assert in_verilog(result.design, [[result.design.inputs[0].lowest]])[0][0] <= 1


@pytest.mark.parametrize("bits", range(4, 10))
@pytest.mark.slow(after=1)
def test_an_activation_at_every_code(bits):
    top = 2 ** (bits - 1) - 1
    gene = Gene(identifier=0, proximity=top, slope=top // 2, offset=0, weights=(top, 0))
    network = Network(
        bits=bits,
        activation=Sigmoid(),
        inputs=[Input(identifier=0)],
        genes=[gene],
        molecules=[],
        outputs=[Output(identifier=0, proximity=0)],
    )
    design, rows = NetworkDesign.of(network), [[code] for code in range(-top - 1, top + 1)]
    assert (outputs := design.model().batch(rows)) == in_verilog(design, rows) and (outputs[0], outputs[-1]) == (
        [0],
        [top],
    )


def test_inputs_larger_than_any_in_training_saturate():
    design = hwgen.load(STORED / "network-v2.json")
    far, edge = (
        design.policy()([value] * 10)
        for value in (1e12, design.inputs[0].highest * design.inputs[0].unit + design.inputs[0].offset)
    )
    rows = design.stimuli(Random(0), 10)["extreme"]
    assert far == edge and design.model().batch(rows) == in_verilog(design, rows)


def test_a_bench_with_wrong_values_or_no_vectors_fails(design, tmp_path):
    wrong = hwgen.verilog(design.sibling(Random(1)), tmp_path, name="core")
    assert not hwgen.verify(design, verilog=wrong.verilog).passed
    with pytest.raises(hwgen.InputError):
        hwgen.verify(design, steps=0)
    hwgen.verilog(design, tmp_path / "own", name="core")
    tools = Path(sys.prefix) / "tools/bin"
    subprocess.run([tools / "iverilog", "-o", "bench", "core.v", "own/core_tb.v"], cwd=tmp_path, check=True)
    assert "FAIL" in subprocess.run([tools / "vvp", "bench"], cwd=tmp_path, capture_output=True, text=True).stdout
