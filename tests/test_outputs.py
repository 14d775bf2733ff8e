"""What a verb may replace, and what its outputs give away."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from random import Random

import numpy as np
import pytest

import hwgen
from hwgen.api import assemble
from hwgen.core.ports import flatten
from hwgen.flow import bitstream
from tests.conftest import STORED

GCD = Path(__file__).parents[1] / "examples/gcd.asm"
TABLE = "approx", "sigmoid", "--method", "table", "--input", "s2.1", "--output", "u0.4"
WRITERS = {
    "evolve": (["evolve", "pendulum", "--evaluations", 500, "-o", "out/x"], "out/x"),
    "sweep": (["evolve", "pendulum", "--evaluations", 500, "--repeats", 1, "-o", "out/x"], "out/x-runs/runs.csv"),
    "codesign": (["codesign", "sextic", "--evaluations", 2000, "-o", "out"], "out/front.png"),
    "approx": ([*TABLE, "-o", "out/x"], "out/x"),
    "quantize": (["quantize", "a.py:f", "--range", "x=0:1", "--executions", 50, "-o", "out/x"], "out/x"),
    "assemble": (["assemble", GCD, "-o", "out/x"], "out/x"),
    "verilog": (["verilog", "d.json", "-o", "out"], "out/d.v"),
    "testbench": (["verilog", "d.json", "-o", "out"], "out/d_tb.v"),
    "report": (["report", "d.json", "--no-measure", "-o", "out/x"], "out/x"),
    "run": (["run", "d.json", "rows.csv", "-o", "out/x"], "out/x"),
    "build": (["build", "d.json", "--board", "icestick", "-o", "out"], "out/d-icestick.bin"),
    "flash": (["flash", "d.json", "--board", "icestick", "--dry-run", "-o", "out"], "out/d-icestick.bin"),
    "project": (["build", "d.json", "--board", "arty-a7", "-o", "out"], "out/d-arty-a7/top.xdc"),
    "verify": (["verify", "d.json", "--steps", 4, "--waves", "-o", "out"], "out/d.vcd"),
    "reproduce": (["reproduce", "minarik", "--only", "table6", "-o", "out"], "out/minarik/errors.csv"),
}


@pytest.fixture(autouse=True)
def users_files(cli):
    for name, factor in (("a.py", 2), ("b.py", 3)):
        Path(name).write_text(f"def f(x):\n    return {factor} * x\n")
    shutil.copy(STORED / "approx-v2.json", "d.json")
    Path("rows.csv").write_text("x\n0.5\n")


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("verb", WRITERS)
def test_only_an_unedited_output_is_replaced(cli, verb):
    command, file = WRITERS[verb][0], Path(WRITERS[verb][1])
    assert cli(*command)[0] != 2 and cli(*command)[0] != 2
    own = file.read_bytes()
    for content, mode, message in [
        (own + b"\n ", 0o644, "edited|as hwgen wrote it"),
        (b'{"mine": 1}', 0o644, "as hwgen wrote it"),
        (own, 0o444, "read-only"),
    ]:
        file.write_bytes(content)
        file.chmod(mode)
        before = everything()
        status, result = cli(*command)
        assert status == 2 and any(part in result["error"] for part in message.split("|"))
        assert "--overwrite" in result["error"] and everything() == before
    file.chmod(0o644)
    file.write_text("mine")
    assert cli(*command, "--overwrite")[0] != 2 and file.read_bytes() != b"mine"


@pytest.mark.parametrize(
    "file", ["pendulum.json", "pendulum.png", "pendulum.v", "pendulum.md", "pendulum-ulx3s-85f.bit"]
)
def test_the_demo_is_refused_before_it_searches(cli, file, monkeypatch):
    monkeypatch.setattr("hwgen.api.demo.evolve", None)
    Path("build").mkdir()
    Path("build", file).write_text("mine")
    assert file in cli("demo")[1]["error"]


def test_a_build_is_refused_before_it_synthesises(cli, monkeypatch):
    monkeypatch.setattr(bitstream, "build_fastest", None)
    Path("d-icestick.bin").write_text("mine")
    assert cli("build", "d.json", "--board", "icestick", "-o", ".")[0] == 2


def test_one_sort_never_replaces_another(cli):
    makers = [["assemble", GCD], ["report", "d.json", "--no-measure"], ["run", "d.json", "rows.csv"]]
    for k, first in enumerate(makers):
        cli(*first, "-o", f"out{k}")
        for second in makers:
            assert cli(*second, "-o", f"out{k}")[0] == (0 if second is first else 2)
    assert cli(*TABLE, "-o", "out0")[0] == 0


@pytest.mark.parametrize(
    "command",
    [
        "run d.json rows.csv -o d.json",
        "run d.json rows.csv -o link",
        "report d.json --no-measure -o ./d.json",
        "quantize a.py:f --range x=0:1 -o a.py",
        "quantize a.py:f --inputs rows.csv -o rows.csv",
        "quantize uses_a.py:g --range x=0:1 -o a.py",
        "evolve pendulum --activation d.json -o d.json",
        "approx a.py:f --input u0.4 --output u1.4 -o a.py",
    ],
)
def test_an_input_is_never_replaced(cli, command):
    Path("link").symlink_to("rows.csv")
    Path("uses_a.py").write_text("from a import f\ndef g(x):\n    return f(x)\n")
    before = everything()
    status, result = cli(*command.split(), "--overwrite")
    assert status == 2 and "which this command reads" in result["error"] and everything() == before


def test_a_default_name_never_takes_the_result_of_another_source(cli):
    def quantize(spec, *more):
        return cli("quantize", spec, "--range", "x=0:1", "--executions", 50, *more)

    assert quantize("a.py:f")[0] == quantize(f"{Path.cwd()}/./a.py:f", "--seed", 1)[0] == 0
    assert "is the result of a.py:f (quantized), and not of b.py:f" in quantize("b.py:f")[1]["error"]
    assert cli("approx", "a.py:f", "--input", "u0.4", "--output", "u1.4")[0] == 2
    assert quantize("a.py:f", "-o", "one/f.json")[0] == quantize("b.py:f", "-o", "two/f.json")[0] == 0
    for verb, *options in (["verilog"], ["report", "--no-measure"], ["run", "rows.csv"]):
        statuses = [cli(verb, design, *options)[0] for design in ("one/f.json", "build/f.json", "two/f.json")]
        assert statuses == [0, 0, 2]
    Path("other").mkdir()
    shutil.copy("rows.csv", "other")
    assert cli("run", "build/f.json", "other/rows.csv")[0] == 2
    assert quantize("b.py:f", "-o", "build/f.json")[0] == cli("verilog", "build/f.json")[0] == 0
    assert cli("verilog", "two/f.json", "--name", "f")[0] == 0


def test_outputs_are_recognised_after_a_move_and_released_designs_too(cli):
    cli("verilog", "d.json", "-o", "one")
    cli("run", "d.json", "rows.csv", "-o", "one/steps.csv")
    Path("one").rename("two")
    Path("two/d.v").write_bytes(Path("two/d.v").read_bytes().replace(b"\n", b"\r\n"))
    assert cli("verilog", "d.json", "-o", "two")[0] == cli("run", "d.json", "rows.csv", "-o", "two/steps.csv")[0] == 0
    for stored in STORED.glob("*-v[12].json"):
        shutil.copy(stored, "old.json")
        assert cli("assemble", GCD, "-o", "old.json")[0] == 0
        Path("old.json").write_text(json.dumps(json.loads(stored.read_text()), indent=4))
        assert cli("assemble", GCD, "-o", "old.json")[0] == 2


def test_a_file_that_appears_during_the_work_and_the_result_both_stay(cli, monkeypatch):
    claim = assemble.claim_design

    def claim_and_then_write(files, path):
        claimed = claim(files, path)
        claimed.write_text("mine")
        return claimed

    monkeypatch.setattr(assemble, "claim_design", claim_and_then_write)
    assert "The result is in x-new-1.json" in cli("assemble", GCD, "-o", "x.json")[1]["error"]
    assert Path("x.json").read_text() == "mine" and hwgen.load("x-new-1.json").kind == "datapath"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_during_a_save_leaves_no_draft_for_good(cli, number):
    cli("assemble", GCD, "-o", "x.json")
    before = everything()
    script = f"import os, hwgen; os.fsync = lambda _: os.kill(os.getpid(), {int(number)})"
    script += f"; hwgen.assemble({str(GCD)!r}, 'x.json')"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -number
    if number == signal.SIGKILL:
        assert everything() != before
        cli("assemble", GCD, "-o", "x.json")
    assert everything() == before


SECRET = """import numpy as np

def f(x, v):
    # Patent pending.
    if x > 0.9971:
        return 0.3 * x
    return np.dot(np.array([0.25, 0.5]), v) * (x + 1.5) - x
"""


def convert(cli, *options):
    Path("lab").mkdir(exist_ok=True)
    Path("lab/secret.py").write_text(SECRET)
    rows = np.random.default_rng(0).uniform(0, 1, (90, 3)).round(6)
    np.savez("data.npz", x=rows[:, 0], v=rows[:, 1:])
    result = cli("quantize", "lab/secret.py:f", "--inputs", "data.npz", "--max-error", "0.01%", *options)[1]
    assert "x + 1.5" in [row["name"] for row in result["variables"]]
    return rows


def rows_in_testbench(cli, rows, *options):
    design = hwgen.load("build/f.json")
    cli("verilog", "build/f.json", *options)
    codes = ([port.encode(x) for port, x in zip(flatten(design.inputs), row, strict=True)] for row in rows)
    beats = (design.input_format.pack(row)[0].data for row in codes)
    text = Path("build/f_tb.v").read_text()
    return sum(f"{beat:x}" in text for beat in beats)


def test_a_design_and_its_export_hold_neither_source_nor_data(cli):
    rows = convert(cli)
    assert rows_in_testbench(cli, rows, "--embed-data") == 0
    text = "".join(path.read_text() for path in Path("build").iterdir())
    assert not any(part in text for part in ("Patent", "np.", "x + 1.5", "0.3 * x", "x >"))
    assert not any(f"{value:.6f}" in text for value in rows.flat)

    from_lists = hwgen.quantize("lab/secret.py:f", inputs={"x": rows[:, 0].tolist(), "v": rows[:, 1:].tolist()}).design
    assert not any(f"{value:.6f}" in from_lists.to_bytes().decode() for value in rows.flat)

    rows = convert(cli, "--embed-source", "--embed-data")
    assert "Patent" in Path("build/f.json").read_text() and len(hwgen.load("build/f.json").examples) == 30
    assert rows_in_testbench(cli, rows) == 0 and rows_in_testbench(cli, rows, "--embed-data") >= 20


def test_the_report_reads_the_source_where_it_lies_and_only_if_it_is_the_same(cli, monkeypatch, tmp_path):
    def page():
        return hwgen.report(tmp_path / "build/f.json", tmp_path / "f.html", measure=False).report.read_text()

    convert(cli)
    monkeypatch.chdir(os.sep)
    assert "Patent pending" in page() and "</b> x + 1.5</span>" in page()
    (tmp_path / "lab/secret.py").write_text(SECRET.replace("Patent", "Divorce"))
    assert "pending" not in page() and "secret.py is not shown" in page() and "</b> (add " in page()


def test_stimuli_reach_a_rare_branch_within_the_ranges(cli):
    Path("secret.py").write_text(SECRET)
    design = hwgen.quantize("secret.py:f", ranges={"x": (0, 1), "v[2]": (0, 1)}, max_error="0.1%", hit_rate=1).design
    rows = design.stimuli(Random(0), 100)["typical"]
    values = [design.inputs[0].decode(row[0]) for row in rows]
    assert any(0.9971 < x < 0.999 for x in values) and any(0.995 < x <= 0.9971 for x in values)
    assert not any(answer[-2] for answer in design.model().batch(rows))


def test_an_approximator_keeps_its_errors_and_not_the_users_curve(cli):
    Path("sensor.csv").write_text("code,volts\n" + "".join(f"{k},{k**1.5 / 70:.7f}\n" for k in range(16)))
    command = "approx", "sensor.csv", "--input", "u4.0", "--output", "u0.4", "--method", "table"
    cli(*command)
    design = hwgen.load("build/sensor.json")
    errors = design.truth_table() - np.arange(16) ** 1.5 / 70 * 16
    assert not design.samples and [first for first, *_ in design.error_band] == [0, 4, 8, 12]
    for first, low, high in design.error_band:
        assert (
            low <= errors[first : first + 4].min() < low + 0.1 and high - 0.1 < errors[first : first + 4].max() <= high
        )
    assert "The band holds" in Path(cli("report", "build/sensor.json", "--no-measure")[1]["report"]).read_text()
    assert cli(*command, "--embed-data")[0] == 0 and len(hwgen.load("build/sensor.json").samples) == 16
