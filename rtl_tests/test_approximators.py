"""The literature's generators and searched circuits under cocotb and Verilator, on every input."""

import pytest

import hwgen
from hwgen.approximator import literature
from hwgen.approximator.design import ApproxDesign
from hwgen.approximator.functions import sigmoid
from hwgen.approximator.spec import tabulate
from hwgen.core.formats import port_of
from hwgen.graph import circuit


def generated(method):
    x, y = port_of("x", "s3.4"), port_of("y", "u0.8")
    graph = literature.generate(method, x, y, tabulate("sigmoid", sigmoid, x, y, None))
    return ApproxDesign(inputs=(x,), outputs=(y,), function="sigmoid", graph=graph)


@pytest.mark.parametrize("method", ["table", *literature.HALVES, "sig_236p"])
@pytest.mark.slow(after=3)
def test_a_generator(method):
    result = hwgen.verify(generated(method), simulator="verilator", steps=20)
    assert result.passed and result.runs["exhaustive"] == 256 and result.interval_cycles == 1, result.mismatch


@pytest.mark.parametrize(
    "options",
    [{"clock": 48}, {"target": "xc7", "dsp": True, "bram": True}],
    ids=["logic", "blocks"],
)
@pytest.mark.slow(seconds=25)
def test_a_searched_circuit(options):
    found = hwgen.approx("tanh", input="s2.9", output="s0.11", evaluations=20_000, **options)
    result = hwgen.verify(found.design, simulator="verilator", steps=20)
    assert result.passed and result.runs["exhaustive"] == 4096 and result.latency_cycles == found.latency_cycles
    assert bool(found.dsps + found.brams) == ("dsp" in options)


def test_the_bench_fails_on_a_broken_circuit(sabotage):
    sabotage(circuit, "_saturate", lambda value, lowest, highest: value)
    assert not hwgen.verify(generated("plan"), simulator="verilator", steps=20).passed
