"""Export and verification: on networks, on other kinds of design, and on broken cores."""

import re
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwgen
from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Shape
from hwgen.aen.readout import Readout
from hwgen.aen.sample import lively_network
from hwgen.flow import verilator
from tests.strategies import networks
from tests.toy import Divider, Ramp

SIMULATORS = ["verilator", "cxxrtl"]


@pytest.mark.parametrize("arch", NetworkDesign.architecture_names)
@settings(max_examples=3)
@given(networks(most=5), st.integers(1, 4))
def test_random_networks_equal_their_verilog_with_exactly_the_stated_timing(arch, network, lanes):
    design = NetworkDesign.of(network)
    lanes = min(lanes, network.shape.genes) if arch == "folded" else None
    result = hwgen.verify(design, arch=arch, lanes=lanes, bus="axi-lite", steps=40)
    stated = design.architecture(arch, lanes)
    assert result.passed, result.mismatch
    assert (result.latency_cycles, result.interval_cycles) == (stated.latency, stated.interval)


@pytest.mark.parametrize("arch", NetworkDesign.architecture_names)
def test_readouts(arch):
    readouts = Readout(kind="choice", size=5), Readout(), Readout(kind="difference", size=2)
    design = NetworkDesign.of(lively_network(Shape(6, 3, 8, 1, 8), Random(10)), readouts)
    choices, _, differences = zip(*design.model().batch(design.stimuli(Random(0), 100)["random"]), strict=True)
    assert len(set(choices)) > 1 and len(set(differences)) > 1
    result = hwgen.verify(design, arch=arch, steps=100)
    assert result.passed and result.latency_cycles == design.architecture(arch).latency


@pytest.mark.parametrize("arch", [pytest.param("parallel", marks=pytest.mark.slow), "folded"])
def test_256_sources(arch):
    design = NetworkDesign.of(lively_network(Shape(4, 250, 6, 1, 2), Random(0)))
    assert hwgen.verify(design, arch=arch, steps=20).passed


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.parametrize("bus", ["none", "axi-lite"])
@pytest.mark.parametrize("toy", [Ramp.make(), Divider.make()], ids=["framed", "pipelined"])
@pytest.mark.slow(after=4)
def test_other_kinds_of_design(toy, bus, simulator):
    result = hwgen.verify(toy, bus=bus, simulator=simulator, steps=200)
    assert result.passed, result.mismatch
    assert result.simulator == simulator and result.runs["random"] == 200
    assert ("reload" in result.runs) == (bus == "axi-lite" and toy.framed)
    assert (result.latency_cycles, result.interval_cycles) == (toy.architecture().latency, toy.architecture().interval)


def test_another_kind_goes_through_the_command_line(cli):
    hwgen.register_kind(Ramp)
    Ramp.make().save("my ramp.json")
    assert cli("info", "my ramp.json")[1]["details"] == {"gain": -3}
    assert cli("verilog", "my ramp.json")[1]["module"] == "my_ramp"
    assert cli("verify", "my ramp.json", "--verilog", "build/my_ramp.v", "--steps", 20)[0] == 0
    assert hwgen.load("my ramp.json").policy()([1, 0.5, 0, 0, 1e9, 0]) == [-3, -4.5, -4.5, -4.5, -4.5 - 3 * 2047 / 16]


def test_export_is_repeatable_and_has_the_documented_ports(design, tmp_path):
    first, second = (hwgen.verilog(design, tmp_path / folder, name="brain").verilog.read_text() for folder in "ab")
    assert first == second and ".py" not in first
    ports = re.search(r"(?m)^module brain\((.*?)\);", first, re.DOTALL)[1].replace(",", " ").split()
    assert set(ports) == {
        "aclk",
        "aresetn",
        *(f"{side}_axis_t{p}" for side in "sm" for p in ("data", "valid", "ready")),
    }
    assert all(name.startswith("brain") for name in re.findall(r"(?m)^module (\S+?)\(", first))


@pytest.mark.parametrize("simulator", SIMULATORS)
@pytest.mark.slow(after=1)
def test_a_mismatch_names_the_first_step_and_value_and_leaves_a_trace(cli, design, design_file, tmp_path, simulator):
    wrong = design.sibling(Random(1))
    path = hwgen.verilog(wrong, tmp_path, name="other").verilog
    status, result = cli("verify", design_file, "--verilog", path, "--simulator", simulator, "--waves")
    rows = design.stimuli(Random(0), 500)["random"]
    pairs = enumerate(zip(design.model().batch(rows), wrong.model().batch(rows), strict=True))
    first = next((step, f"y{k}", a[k], b[k]) for step, (a, b) in pairs for k in range(2) if a[k] != b[k])
    assert status == 1 and not result["passed"]
    assert tuple(result["mismatch"][key] for key in ("step", "value", "expected", "actual")) == first
    trace = (tmp_path / result["waves"]).read_text()
    assert "m_axis_tdata" in trace and len(re.findall(r"(?m)^#\d+", trace)) > 20


WRAPPER = """
module \\odd$name!  (input aclk, aresetn, spare, input [23:0] s_axis_tdata, input s_axis_tvalid, output s_axis_tready,
    output [15:0] m_axis_tdata, output m_axis_tvalid, input m_axis_tready);
  wire [15:0] data; wire valid;
  reg used = 0; always @(posedge aclk) if (s_axis_tvalid) used <= 1;
  inner core(.aclk(aclk), .aresetn({reset}), .s_axis_tdata({inputs}), .s_axis_tvalid({offered}),
    .s_axis_tready(s_axis_tready), .m_axis_tdata(data), .m_axis_tvalid(valid), .m_axis_tready({ready}));
  assign m_axis_tdata = {data}, m_axis_tvalid = {valid};
endmodule
"""
SOUND = {
    "reset": "aresetn",
    "inputs": "s_axis_tdata",
    "offered": "s_axis_tvalid",
    "ready": "m_axis_tready",
    "data": "data",
    "valid": "valid",
}


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ({}, None),
        ({"ready": "1'b1"}, "withdrew"),
        ({"valid": "1'b0"}, "moved no beat"),
        ({"valid": "valid & m_axis_tready"}, "moved no beat"),
        ({"offered": "1'b1"}, "no input asked for|in the Verilog"),
        ({"reset": "aresetn | used"}, "no input asked for|in the Verilog"),
        ({"data": "data | 16'h80"}, "y0 is"),
        ({"inputs": "s_axis_tdata ^ (s_axis_tdata[5:0] == 6'h20)  * 24'h3f"}, "in the Verilog"),
    ],
)
@pytest.mark.slow(after=3)
def test_a_users_file_with_any_top_name_and_any_fault(design, tmp_path, fault, problem):
    path = hwgen.verilog(design, tmp_path, name="inner").verilog
    path.write_text(WRAPPER.format(**SOUND | fault) + path.read_text(), "utf-8-sig", newline="\r\n")
    for simulator in ["verilator"] if fault else SIMULATORS:
        result = hwgen.verify(design, verilog=path, simulator=simulator, steps=60)
        assert result.passed == (problem is None)
        assert problem is None or re.search(problem, result.mismatch.problem)


def test_a_core_slower_than_its_design_says_fails():
    class Boastful(Ramp):
        def architectures(self, name=None):
            (honest,) = super().architectures()
            return (type(honest)(honest.name, honest.latency - 1, honest.interval),)

    assert "exceeds" in hwgen.verify(Boastful.make(), simulator="cxxrtl", steps=200).mismatch.problem


def test_unsuitable_verilog_is_bad_input(design, tmp_path):
    two = b"".join(hwgen.verilog(design, tmp_path, name=name).verilog.read_bytes() for name in ("one", "two"))
    other = hwgen.verilog(Divider.make(), tmp_path).verilog.read_bytes()
    for content, message in [
        (b"module", "Cannot read"),
        (b"", "no module"),
        (two, "several cores: one, two"),
        (other, "24-bit input"),
    ]:
        (tmp_path / "mine.v").write_bytes(content)
        with pytest.raises(hwgen.InputError, match=message):
            hwgen.verify(design, verilog=tmp_path / "mine.v")


@pytest.mark.slow
def test_an_old_verilator_is_passed_over_for_cxxrtl(design, tmp_path, monkeypatch):
    (tmp_path / "verilator").write_text("#!/bin/sh\necho Verilator 5.006 2023-01-22\n")
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(verilator, "_prefix", lambda: tmp_path / "absent")
    assert hwgen.verify(design, steps=10).simulator == "cxxrtl"
    with pytest.raises(hwgen.ToolError, match=r"version 5\.006.*doctor --install"):
        hwgen.verify(design, simulator="verilator")
