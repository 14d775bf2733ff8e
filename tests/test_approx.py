"""Approximators: the bound on every input, by code that shares nothing with the search."""

import json
import math
from functools import cache
from itertools import pairwise
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwgen
from hwgen.aen.activation import Approximated
from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Shape
from hwgen.aen.sample import lively_network
from hwgen.approximator import literature, published
from hwgen.approximator.explore import Explorer, Fabric
from hwgen.approximator.functions import NAMED
from hwgen.approximator.search import Budget, search
from hwgen.approximator.spec import make_spec, tabulate
from hwgen.core.formats import port_of
from hwgen.core.progress import Stage
from hwgen.flow.tools import yosys
from hwgen.graph.function import Function
from hwgen.graph.graph import Interpreter

REAL = {
    "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
    "tanh": math.tanh,
    "gelu": lambda x: x * (1 + math.erf(x / math.sqrt(2))) / 2,
    "silu": lambda x: x / (1 + math.exp(-x)),
    "softplus": lambda x: math.log1p(math.exp(x)),
    "exp": math.exp,
    "log2": lambda x: math.log2(max(x, 1)),
    "reciprocal": lambda x: 1 / max(x, 1),
    "sqrt": math.sqrt,
    "sin": math.sin,
}


def errors(graph, x, y, real, stride=1):
    """In ulps, by the interpreter, with the outputs."""
    codes = range(x.lowest, x.highest + 1, stride)
    outputs = [Interpreter(graph).step([code])[0] for code in codes]
    assert outputs == Function(x=x, y=y, graph=graph).outputs()[::stride].tolist()
    return [abs(output - real(code * x.unit) / y.unit) for code, output in zip(codes, outputs, strict=True)], outputs


def spec_of(name, finer, ulps):
    x, y = (port_of(n, f"{form[:-1]}{int(form[-1]) + finer}") for n, form in zip("xy", NAMED[name][1:3], strict=True))
    return make_spec(x, y, tabulate(name, NAMED[name].curve, x, y, NAMED[name].domain), ulps, np.inf, True)


@pytest.mark.parametrize("name", NAMED)
@settings(max_examples=3)
@given(
    st.integers(-2, 2),
    st.sampled_from([1, 1.7, 6]),
    st.sampled_from([Fabric(), Fabric("xc7"), Fabric("ecp5", True, True)]),
    st.integers(0, 9),
)
@pytest.mark.slow(after=3)
def test_every_finalist_keeps_the_bound_and_the_order(name, finer, ulps, fabric, seed):
    spec = spec_of(name, finer, ulps + (name in ("sin", "tanh")) / 10)
    for finalist in search(spec, fabric, Budget(20_000, None), seed, 1, Stage())[0]:
        distances, outputs = errors(finalist.graph, spec.x, spec.y, REAL[name], 1 + 2 * (finer > 0))
        assert max(distances) <= spec.max_error + 1e-9
        assert name in ("gelu", "silu", "sin") or outputs == sorted(outputs, reverse=name == "reciprocal")


@pytest.mark.parametrize("name", ["sigmoid", "gelu", "reciprocal", "softplus"])
def test_every_structure_that_is_tried_meets_the_bound(name):
    explorer = Explorer(spec := spec_of(name, 3, 1), Fabric(dsp=True))
    list(explorer.explore())
    tried = Random(0).sample([s for s, cost in explorer.costs.items() if cost < np.inf], 60)
    assert len({(s.degree, s.style, bool(s.parts)) for s in tried}) > 3
    for s in tried:
        outputs = Function(x=spec.x, y=spec.y, graph=explorer.graph(s)).outputs()
        assert (spec.low <= outputs).all() and (outputs <= spec.high).all(), s


@pytest.mark.parametrize(
    ("finer", "evaluations"),
    [(6, 30_000), pytest.param(10, 20_000, marks=pytest.mark.slow(seconds=40))],
    ids=["sampled", "by-table"],
)
def test_wide_inputs(finer, evaluations):
    spec = spec_of("sigmoid", finer, 1)
    (best, *_), history = search(spec, Fabric(), Budget(evaluations, None), 0, 2, Stage())
    distances, _ = errors(best.graph, spec.x, spec.y, REAL["sigmoid"], 2**finer * 2 + 1)
    assert max(distances) <= 1 and spec.accepts(Function(x=spec.x, y=spec.y, graph=best.graph).outputs())
    assert history[-1][1] < history[0][1]


def test_the_generators_have_the_published_errors():
    for _, mean, published_mean, largest, published_largest in published.published_errors() + published.table_6():
        assert (mean, largest) == pytest.approx((published_mean, published_largest), abs=0.013)


@pytest.mark.parametrize("method", [*literature.HALVES, "sig_236", "sig_337p", "sig_336n"])
@pytest.mark.parametrize("formats", ["s3.4 u0.8", "s5.1 s1.3", "u2.6 u1.12", "s1.0 u0.5"])
def test_generators_in_any_format(method, formats):
    x, y = map(port_of, "xy", formats.split(), strict=True)
    distances, outputs = errors(literature.generate(method, x, y), x, y, REAL["sigmoid"])
    assert max(distances) * y.unit <= 0.05 + y.unit and (not x.signed or outputs[0] * y.unit < 0.2)


@cache
def sigmoid():
    return hwgen.approx("sigmoid", evaluations=1_000_000)


@pytest.mark.slow
def test_the_saving_survives_the_users_own_synthesis(tmp_path):
    hwgen.verilog(sigmoid().design, tmp_path, name="s", combinational=True)
    yosys(["read_verilog s.v", "synth_ice40 -nobram -top s", "tee -q -o cells.json stat -json"], tmp_path)
    assert (
        json.loads((tmp_path / "cells.json").read_text())["design"]["num_cells_by_type"]["SB_LUT4"]
        == sigmoid().luts
        <= 39
    )


def test_the_check_of_every_input_finds_one_wrong_entry(tmp_path):
    text = hwgen.verilog(design := sigmoid().design, tmp_path, name="s", combinational=True).verilog.read_text()
    assert hwgen.verify(design, verilog=tmp_path / "s.v", combinational=True).runs == {"exhaustive": 256}
    wrapper = "module top(input [7:0] x, output [7:0] y); wire [7:0] z; s s(.x(x), .y(z));"
    wrapper += " assign y = z ^ (x == 77); endmodule"
    (tmp_path / "wrong.v").write_text(text + wrapper)
    assert "input code 77" in hwgen.verify(design, verilog=tmp_path / "wrong.v", combinational=True).mismatch.problem
    assert hwgen.verify(design, verilog=tmp_path / "wrong.v", combinational=True, top="s").passed


def test_the_same_design_on_any_cores():
    one, two = (search(spec_of("tanh", 0, 2), Fabric(), Budget(50_000, None), 3, jobs, Stage()) for jobs in (1, 2))
    assert one == two


@pytest.mark.slow(seconds=55)
def test_a_curve_of_points_with_a_mean_bound_and_a_front(cli):
    Path("ntc.csv").write_text(
        "Probe 12\nCode;°C\n\n"
        + "".join(f"{k};{90 - 11 * math.sqrt(k + 4):.3f}\n".replace(".", ",") for k in range(64, -1, -8))
    )
    options = "ntc.csv", "--input", "u6.0", "--output", "s7.0", "--max-error", "3", "--evaluations", 50_000
    status, result = cli("approx", *options, "--mean-error", "0.6", "--front")
    outputs = [hwgen.load(result["design"]).policy()([k])[0] for k in range(64)]
    wanted = np.interp(range(64), range(0, 65, 8), [90 - 11 * math.sqrt(k + 4) for k in range(0, 65, 8)])
    assert status == 0 and np.abs(outputs - wanted).mean() <= 0.6 and all(a >= b for a, b in pairwise(outputs))
    ours = [point for point in result["front"] if point["method"] == "search"]
    assert len(ours) > 2 and ours[0]["luts"] > ours[-1]["luts"] and Path(result["plot"]).exists()


@pytest.mark.parametrize(("bits", "arch"), [(8, "parallel"), (8, "folded"), (8, "frozen"), (12, "parallel")])
@pytest.mark.slow(after=2)
def test_a_network_around_the_circuit(bits, arch):
    shape = Shape(bits, 3, 4, 2, 2, Approximated(function=sigmoid().design.circuit))
    result = hwgen.verify(NetworkDesign.of(lively_network(shape, Random(1))), arch=arch, steps=100)
    assert result.passed, result.mismatch


@pytest.mark.parametrize("bits", [8, 12])
@pytest.mark.slow(after=1)
def test_the_kernel_evolves_with_the_circuit(cli, bits):
    sigmoid().design.save("s.json")
    _, result = cli(
        "evolve", "pendulum", "--activation", "s.json", "--bits", bits, "--starts", "fixed", "--evaluations", 3000
    )
    Path("s.json").unlink()
    assert hwgen.load(result["design"]).describe()["activation"] == "circuit"
    assert hwgen.run(result["design"], starts="fixed").fitness == pytest.approx(result["fitness"], abs=1e-12)


@pytest.mark.slow(seconds=25)
def test_an_approximator_as_a_module_of_the_datapath(cli):
    sigmoid().design.save("s.json")
    header = ".input x s9.0\n.output y u8.0\n.module in input\n.module f function file=s.json\n.module out output\n"
    Path("f.asm").write_text(header + "in.next | f.of in | out.put f\n")
    design, model = hwgen.assemble("f.asm"), sigmoid().design.model()
    assert design.model().batch([[-300], [5], [400]]) == [[*model.step([x]), 0] for x in (-128, 5, 127)]
    assert hwgen.verify(design, arch="frozen", steps=100).passed
    Path("g.asm").write_text(hwgen.disassemble(design))
    assert hwgen.assemble("g.asm") == design
    Path("c.toml").write_text('functions = ["s.json"]\nmodules = {alu = 1}')
    result = hwgen.codesign(
        lambda x: model.step([int(2 * x)])[0],
        ranges={"x": (-60, 60)},
        frac=0,
        max_error=0,
        config="c.toml",
        evaluations=200_000,
    )
    assert result.solved and any(unit.kind == "function" for unit in result.design.machine.units)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("sigmoid --max-error 0.3ulp", 1, "u0.8 misses: the best reachable bound is 0.9087ulp"),
        ("exp --input s3.4 --output u4.4", 1, "more integer bits"),
        ("sigmoid --mean-error 0.1ulp", 1, "best reachable mean"),
        ("sigmoid --method zhang --max-error 1ulp", 1, "The error of zhang is"),
        ("log2 --input u4.4 --output s3.4", 2, "undefined at x = 0. Add --range=0.0625:15.9375"),
        ("f.py:f --input s2.2 --output s2.2", 2, "undefined at x = -4: "),
        ("f.py:f", 2, "--input s3.4"),
        ("g.csv --input u3.0 --output u4.0", 2, "row 2, column y: 'n/a' is not a number"),
        ("f.csv --input u3.0 --output u4.0", 2, "row 3, column x: 1 has two different values"),
        ("sigmoid --input s12.12", 2, "from 2 to 24"),
        ("tanh --method plan", 2, "for the sigmoid"),
        ("cosh", 2, "sigmoid, tanh"),
        ("sigmoid -o f.py", 2, "is not a design"),
    ],
)
def test_refusals(cli, arguments, status, message):
    Path("f.py").write_text("import math\ndef f(x):\n    return math.sqrt(x)\n")
    Path("g.csv").write_text("x,y\n0,n/a\n1,3\n7,4\n")
    Path("f.csv").write_text("x,y\n1,2\n1,3\n")
    code, result = cli("approx", *arguments.split())
    assert code == status and message in result["error"] and not list(Path().rglob("*.json"))
