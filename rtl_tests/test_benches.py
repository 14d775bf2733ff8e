"""Runs every cocotb bench under Verilator, on the real design and on each broken one."""

import importlib
from pathlib import Path

import pytest

from rtl_tests.support import run_bench

BENCHES = {
    p.stem: importlib.import_module(f"rtl_tests.{p.stem}") for p in sorted(Path(__file__).parent.glob("bench_*.py"))
}


@pytest.mark.parametrize("name", BENCHES)
def test_bench_passes(name, tmp_path):
    ran, failed, log = run_bench(BENCHES[name], tmp_path, getattr(BENCHES[name], "WIDTHS", (4, 8, 16, 32)))
    assert ran > 0 and failed == 0, log


BREAKS = [
    pytest.param(name, target, marks=[pytest.mark.slow] if place else [])
    for name, bench in BENCHES.items()
    for place, target in enumerate(bench.BREAKS)
]


@pytest.mark.parametrize(("name", "target"), BREAKS)
def test_bench_fails_on_a_broken_design(name, target, tmp_path, sabotage):
    sabotage(f"hwgen.{target}", BENCHES[name].BREAKS[target])
    _, failed, log = run_bench(BENCHES[name], tmp_path, [4])
    assert failed > 0 and "AssertionError" in log, log
