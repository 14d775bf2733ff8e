"""Unbounded proofs of the handshakes by induction in Yosys, each with a cover run and a broken core."""

from pathlib import Path
from random import Random

import pytest

from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Shape
from hwgen.aen.sample import lively_network
from hwgen.flow.tools import ToolFailure, yosys
from hwgen.flow.verilog import export

DESIGN = NetworkDesign.of(lively_network(Shape(4, 1, 2, 1, 1), Random(2)))
CASES = [("parallel", False), ("folded", False), ("frozen", False), ("parallel", True)]


def solve(folder, arch, bus, command, fault=("", "")):
    architecture = DESIGN.architecture(arch, 2 if arch == "folded" else None)
    verilog = export(DESIGN, "dut", architecture, bus)
    assert fault[0] in verilog
    (folder / "dut.v").write_text(verilog.replace(*fault))
    (folder / "rules.sv").write_bytes(Path(__file__).with_name("handshakes.sv").read_bytes())
    script = [
        "read_verilog dut.v",
        f"read_verilog -formal -sv -DLATENCY={architecture.latency} {'-DBUS' * bus} rules.sv",
        "prep -flatten -top rules; memory_map; chformal -lower; opt -fast",
        command.format(depth=20 if bus else architecture.latency + 8),
    ]
    yosys(script, folder)


PROVE = "sat -tempinduct -prove-asserts -set-assumes -set-init-zero -maxsteps {depth} -verify"


@pytest.mark.parametrize(("arch", "bus"), CASES)
def test_handshakes_are_proved(tmp_path, arch, bus):
    solve(tmp_path, arch, bus, PROVE)


@pytest.mark.parametrize(("arch", "bus"), CASES)
def test_the_assumptions_allow_stalls_transfers_and_errors(tmp_path, arch, bus):
    solve(tmp_path, arch, bus, "sat -seq {depth} -set-assumes -set-init-zero -set-at {depth} covered 4'b1111 -verify")


@pytest.mark.parametrize(
    ("bus", "fault"),
    [
        (False, ("(m_axis_tready)", "(1'b1)")),
        (True, ("(s_axi_bready)", "(1'b1)")),
        (True, ("(s_axi_arvalid)", "(1'b0)")),
    ],
)
def test_the_proof_finds_a_counterexample_for_a_broken_core(tmp_path, bus, fault):
    with pytest.raises(ToolFailure, match="proof did fail"):
        solve(tmp_path, "parallel", bus, PROVE.replace("-tempinduct", "-tempinduct-baseonly"), fault)
