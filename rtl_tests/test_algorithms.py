"""Small instances of the example algorithms under cocotb and Verilator, against the fixed-point model."""

from functools import cache, partial

import numpy as np
import pytest
from hwgen.examples import ekf_slam, iir, inversion, kalman, particle_filter, pid

import hwgen
from hwgen.wordlength import microprogram, wire
from tests import algorithms

EXAMPLES = {
    "iir": (iir.step, {"ranges": {"x": (-1, 1)}, "state": {"memory": [0, 0]}}),
    "pid": (
        pid.step,
        {"ranges": dict.fromkeys(("setpoint", "measured"), (-2, 2)), "state": {"integral": 0, "smooth": 0}},
    ),
    "kalman": (kalman.step, {"inputs": kalman.track, "state": {"x": [0, 0], "p": np.eye(2)}}),
    "inversion": (inversion.invert, {"inputs": partial(inversion.matrix, smallest=2, largest=3)}),
    "ekf_slam": (ekf_slam.slam, {"inputs": partial(ekf_slam.journey, fewest=1, most=2, steps=4)}),
    "particle_filter": (particle_filter.localise, {"inputs": partial(particle_filter.journey, count=8, steps=2)}),
    "branches": (
        algorithms.branches,
        {"ranges": {"v[3]": (-2, 2), "m[3,3]": (-2, 2)}, "rounding": "even", "overflow": "wrap"},
    ),
    "functions": (algorithms.functions, {"ranges": {"v[3]": (-2, 2), "m": (0, 1)}, "rounding": "zero"}),
}


@cache
def example(name):
    function, options = EXAMPLES[name]
    return hwgen.quantize(function, **options, executions=30, method="coarse", hit_rate=0).design


@pytest.mark.parametrize(
    ("name", "arch"),
    [(name, "pipeline") for name in ("iir", "pid", "kalman", "branches", "functions")]
    + [(name, "datapath") for name in ("pid", "inversion", "ekf_slam", "particle_filter")],
)
@pytest.mark.slow(after=6)
def test_the_verilog_equals_the_model(name, arch):
    result = hwgen.verify(example(name), arch=arch, simulator="verilator", steps=100 if arch == "pipeline" else 2)
    assert result.passed, result.mismatch
    assert name not in ("branches", "functions") or result.interval_cycles == 1


@pytest.mark.slow(seconds=40)
def test_a_kalman_filter_builds_for_the_ulx3s(tmp_path):
    built = hwgen.build(example("kalman"), "ulx3s-85f", tmp_path)
    assert built.bitstream.exists() and built.architecture == "pipeline" and built.fmax_mhz >= built.clock_mhz


@pytest.mark.parametrize(
    ("arch", "owner", "name", "broken"),
    [
        ("pipeline", wire.Wire, "clamp", lambda self, value, low, high: self.low_bits(value, 2, True)),
        ("datapath", microprogram.Writer, "register", lambda self: self.use("address", "mov", 1)),
    ],
)
def test_the_bench_fails_on_a_broken_compiler(sabotage, arch, owner, name, broken):
    sabotage(owner, name, broken)
    assert not hwgen.verify(example.__wrapped__("iir"), arch=arch, steps=10).passed
