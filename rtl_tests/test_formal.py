"""Unbounded proofs of the handshakes with Yosys and its ABC, each with a cover run, and on broken cores."""

from pathlib import Path
from random import Random

import pytest

from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Shape
from hwgen.aen.sample import lively_network
from hwgen.flow.tools import yosys
from hwgen.flow.verilog import export

DESIGN = NetworkDesign.of(lively_network(Shape(4, 1, 2, 1, 1), Random(2)))
CASES = [("parallel", False), ("folded", False), ("frozen", False), ("parallel", True)]


def check(folder, arch, bus, cover=False, fault=("", "")):
    """`UNSAT` if no run of any length breaks the assertion, `SAT` if one does."""
    architecture = DESIGN.architecture(arch, 2 if arch == "folded" else None)
    verilog = export(DESIGN, "dut", architecture, bus)
    assert fault[0] in verilog
    (folder / "dut.v").write_text(
        verilog.replace(*fault) + "module spare(input a, b, output y); assign y = a & b; endmodule\n"
    )
    (folder / "rules.sv").write_bytes(Path(__file__).with_name("handshakes.sv").read_bytes())
    engine = "bmc3 -F 100" if cover else "pdr"
    (folder / "check.abc").write_text(
        f"backup; read_aiger model.aig; fold; strash; {engine}; write_status status; restore\n"
    )
    script = [
        "read_verilog dut.v",
        "design -save exported",
        f"read_verilog -formal -sv -DLATENCY={architecture.latency} {'-DBUS' * bus} {'-DCOVER' * cover} rules.sv",
        "prep -flatten -top rules; memory_map; async2sync; chformal -lower; opt -fast; techmap",
        "setundef -zero -init; dffunmap; aigmap; opt_clean; write_aiger -zinit model.aig",
        # The bundled Yosys reaches ABC only through this pass, which needs some logic to map.
        "design -load exported; synth -noabc -top spare; abc -script check.abc",
    ]
    yosys(script, folder)
    return (folder / "status").read_text().split()[0].removeprefix("snl_")


@pytest.mark.parametrize(("arch", "bus"), CASES)
def test_handshakes_are_proved(tmp_path, arch, bus):
    assert check(tmp_path, arch, bus) == "UNSAT"


@pytest.mark.parametrize(("arch", "bus"), CASES)
def test_the_assumptions_allow_stalls_transfers_and_errors(tmp_path, arch, bus):
    assert check(tmp_path, arch, bus, cover=True) == "SAT"


@pytest.mark.parametrize(
    ("bus", "pin", "level"), [(False, "m_axis_tready", 1), (True, "s_axi_bready", 1), (True, "s_axi_arvalid", 0)]
)
def test_the_proof_finds_a_counterexample_for_a_broken_core(tmp_path, bus, pin, level):
    assert check(tmp_path, "parallel", bus, fault=(f"({pin})", f"(1'b{level})")) == "SAT"
