import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import hwgen


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evolve pendulum --bits 3", "from 4 to 32"),
        ("evolve pendulum --bits eight", "--bits"),
        ("evolve pendulum --genes 247", "from 1 to 246"),
        ("evolve pendulum --population 1", "population is 1"),
        ("evolve pendulum --population 1000000000", "out of range"),
        ("evolve pendulum --population 500 --evaluations 100", "more than the 100 allowed"),
        ("evolve pendulum --mutation-rate 0.1", "--optimizer ga"),
        ("evolve pendulum --optimizer ga --mutation-rate nan", "from 0 to 1"),
        ("evolve pendulum --optimizer best", "es, ga"),
        ("evolve pendulum --starts some", "fixed, random"),
        ("evolve pendulum --seed -1", "seed is -1"),
        ("evolve pendulum --jobs 0", "jobs is 0"),
        ("evolve pendulum -o net.json/inside.json", "Cannot write"),
        ("evolve pendulum -o .", "is a folder"),
        ("evolve juggling", "Choose from: pendulum"),
        ("info absent.json", "No such file"),
        ("info /dev/zero", "larger than the limit"),
        ("verilog net.json --name module", "keyword"),
        ("verilog net.json --name ../up", "not a legal identifier"),
        ("verilog net.json --arch quantum", "parallel"),
        ("verilog net.json --arch folded --lanes 5", "from 1 to 4"),
        ("verilog net.json --lanes 2", "no lanes"),
        ("verilog net.json --name aclk", "one of the module's ports"),
        ("info net.json --synth asic", "xc7"),
        ("verilog net.json --bus pci", "axi-lite"),
        ("verilog net.json -o /proc/nowhere", "Cannot write"),
        ("verify net.json --steps 0", "steps is 0"),
        ("verify net.json --simulator vcs", "cxxrtl"),
        ("build net.json --board breadboard", "ulx3s-85f"),
        ("build net.json", "--board"),
        ("demo --board breadboard", "ulx3s-85f"),
        ("frobnicate", "hwgen --help"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, design_file, command, message):
    before = design_file.read_bytes()
    status, result = cli(*command.split())
    assert status == 2 and message in result["error"]
    assert design_file.read_bytes() == before


def test_missing_tools_are_named(cli, design_file, monkeypatch, tmp_path):
    assert cli("doctor")[0] == 0
    monkeypatch.setenv("NEXTPNR_ECP5", "no-such-nextpnr")
    assert "NEXTPNR_ECP5 names no-such-nextpnr" in cli("build", design_file, "--board", "ulx3s-85f")[1]["error"]
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli("verify", design_file) == (
        2,
        {"error": "g++ is not installed. Install it, on Debian with `apt install g++`."},
    )
    status, result = cli("doctor")
    assert status == 2 and {"g++", "perl", "verilator"} <= {
        tool["name"] for tool in result["tools"] if not tool["found"]
    }


@pytest.mark.parametrize("arguments", [["--help"], ["info", "net.json"]])
def test_quick_commands_import_nothing_heavy(design_file, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "hwgen", *arguments]
    done = subprocess.run(command, cwd=design_file.parent, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout and "typer" in imported and not imported & {"numpy", "numba", "amaranth", "matplotlib", "rich"}


def test_every_verb_that_writes_takes_overwrite():
    writers = "approx assemble build codesign demo evolve flash quantize report reproduce run sweep verify verilog"
    for verb in writers.split():
        assert inspect.signature(getattr(hwgen, verb)).parameters["overwrite"].default is False


MAY_IMPORT = {
    "core": set(),
    "graph": {"core"},
    "search": {"core"},
    "tasks": {"core"},
    "gateware": {"core"},
    "aen": {"core", "graph", "search", "tasks", "gateware"},
    "datapath": {"core", "graph", "search", "gateware"},
    "approximator": {"core", "graph", "search", "gateware"},
    "wordlength": {"core", "graph", "search", "gateware", "datapath"},
    "pins": {"core", "gateware"},
    "flow": {"core", "gateware", "pins"},
}
MAY_IMPORT["reporting"] = set(MAY_IMPORT)
MAY_IMPORT["api"] = {*MAY_IMPORT, "papers"}
MAY_IMPORT["papers"] = {*MAY_IMPORT, "examples"}
MAY_IMPORT["cli"] = set(MAY_IMPORT)


def test_every_package_has_its_rule():
    assert {path.parent.name for path in Path(hwgen.__file__).parent.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_packages_import_only_what_the_architecture_allows(package):
    for path in (Path(hwgen.__file__).parent / package).rglob("*.py"):
        modules = [node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom)]
        assert {m.split(".")[1] for m in modules if m.startswith("hwgen.")} <= MAY_IMPORT[package] | {package}, path
