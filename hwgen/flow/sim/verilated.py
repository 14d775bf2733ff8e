"""Verilator without cocotb: a harness as a shared library, for runs of many millions of cycles."""

from pathlib import Path

from hwgen.flow.sim import verilator_build
from hwgen.flow.sim.harness import TOP, Harness
from hwgen.flow.sim.source import Source


def build(source: Source, harness: Harness) -> Path:
    recipe = verilator_build.Recipe(
        verilate="-O3 --no-assert -Wno-style --x-assign 0 --x-initial 0",
        compile="-O1 -fPIC -fno-gnu-unique -DVL_TIME_CONTEXT",
        runtime=("verilated verilated_threads",),
        main=Path(__file__).with_name("verilated.cc").read_bytes(),
        link=("-shared", "-Wl,-Bsymbolic"),
    )
    sources = {source.name: source.content, "harness.sv": harness.verilog(public=False).encode()}
    return verilator_build.build(recipe, sources, TOP)
