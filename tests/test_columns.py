"""A design keeps the user's names, and no column is taken for another or silently ignored."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hwgen
from hwgen.core.names import KEYWORDS, NAME, identifiers
from hwgen.core.table import read_table

QUICK = "--evaluations", 20_000, "--genes", 3, "--molecules", 0


def write(name, header, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def column(file, name):
    return [float(row[name]) for row in csv.DictReader(Path(file).read_text().splitlines())]


def write_pair(first, second):
    """The output follows the second column only."""
    values = np.random.default_rng(0).uniform(0, 10, (200, 2)).round(3)
    write("log.csv", [first, second, "power"], np.c_[values, 3 * values[:, 1]].tolist())
    return 3 * values[:, 1]


@pytest.mark.parametrize(
    ("other", "wanted"), [("T", "ΔT"), ("温度", "θ"), ("θ", "温度"), ("V+", "V-"), ("x", "x'"), ("x", "ẋ"), ("t", "T")]
)
@pytest.mark.parametrize("both", [False, True])
def test_a_design_is_fed_the_column_that_it_learnt_from(cli, other, wanted, both):
    power = write_pair(other, wanted)
    inputs = [other, wanted] if both else [wanted]
    assert cli("evolve", "log.csv", "--inputs", ",".join(inputs), "--outputs", "power", *QUICK)[0] == 0
    assert [port.own_name for port in hwgen.load("build/log.json").inputs] == inputs
    ran = cli("run", "build/log.json", "log.csv")[1]
    assert np.corrcoef(column(ran["output"], "power"), power)[0, 1] > 0.98
    assert Path(ran["output"]).read_text().startswith(",".join(inputs))
    assert ran["unused_columns"] == (["power"] if both else [other, "power"])
    assert cli("run", "build/log.json", "--task", "log.csv")[1]["fitness"] > 0.95
    if both or other != "t":  # Alone, a name matches in either letter case.
        write("less.csv", [other, "power"], [[1, 2]])
        status, refusal = cli("run", "build/log.json", "less.csv")
        assert status == 2 and wanted in refusal["error"]


def test_own_names_reach_every_page_and_identifiers_the_verilog(cli):
    write_pair("温度", "$ΔT$")
    cli("evolve", "log.csv", "--inputs", "温度,$ΔT$", "--outputs", "power", *QUICK)
    assert [port.name for port in hwgen.load("build/log.json").inputs] == ["column0", "Delta_T"]
    assert "温度" in Path("build/log.json").read_text()
    assert "温度" in Path(cli("report", "build/log.json", "--no-measure")[1]["report"]).read_text()
    assert Path(cli("verilog", "build/log.json", "--arch", "frozen")[1]["verilog"]).read_text().isascii()
    assert "`column0` (`温度`)" in Path("build/log.md").read_text()


@given(st.lists(st.text(min_size=1, max_size=80), min_size=1, max_size=6, unique=True))
def test_any_names_get_different_legal_identifiers(names):
    found = identifiers(names, ["column"] * len(names), ["timeout"])
    assert len({*found, "timeout"}) == len(names) + 1
    assert all(re.fullmatch(NAME, name) and name not in KEYWORDS for name in found)


def test_a_released_design_gets_its_columns_names_back_from_its_command(cli):
    power = write_pair("T", "ΔT")
    cli("evolve", "log.csv", "--inputs", "ΔT", "--outputs", "power", *QUICK)
    document = json.loads(Path("build/log.json").read_text()) | {"version": 2}
    del document["seal"], document["provenance"]["sources"], document["inputs"][0]["title"]
    document["inputs"][0]["name"] = "T"
    Path("old.json").write_text(json.dumps(document))
    assert np.corrcoef(np.ravel(hwgen.run("old.json", "log.csv").outputs), power)[0, 1] > 0.98


def test_the_other_front_ends_run_on_their_own_files(cli):
    write("curve.csv", ["код", "θ (°)"], [[k, k / 4] for k in range(16)])
    assert cli("approx", "curve.csv", "--input", "u4.0", "--output", "u2.2", "--method", "table")[0] == 0
    assert column(cli("run", "build/curve.json", "curve.csv")[1]["output"], "θ (°)") == [k / 4 for k in range(16)]
    write("plain.csv", ["x"], [[6]])
    assert column(cli("run", "build/curve.json", "plain.csv")[1]["output"], "y") == [1.5]

    write("sums.csv", ["T", "ΔT", "timeout"], [[k % 5, k, k + 1] for k in range(30)])
    found = cli("codesign", "sums.csv", "--inputs", "T,ΔT", "--outputs", "timeout", "--evaluations", 100_000)[1]
    assert [row[0] for row in hwgen.run(found["best"], "sums.csv").outputs] == list(range(1, 31))

    Path("f.py").write_text("def f(θ, θ_, µ, m):\n    return θ - 2 * θ_ + 4 * µ + m[0, 1]\n")
    rows = np.random.default_rng(0).uniform(1, 2, (300, 7))
    Path("f.csv").write_text("m[0,0],m[0,1],m[1,0],m[1,1],θ_,θ,µ\n" + "\n".join(",".join(map(str, r)) for r in rows))
    assert cli("quantize", "f.py:f", "--inputs", "f.csv", "--max-error", "0.1%")[0] == 0
    wanted = rows[:, 5] - 2 * rows[:, 4] + 4 * rows[:, 6] + rows[:, 1]
    assert np.array(hwgen.run("build/f.json", "f.csv").outputs)[:, 0] == pytest.approx(wanted, abs=0.02)


def test_a_column_for_an_argument_with_a_default_is_used_or_refused(cli):
    Path("f.py").write_text("def f(x, gain=2.0):\n    return gain * x\n")
    rows = np.random.default_rng(0).uniform(1, 4, (300, 3)).tolist()
    write("train.csv", ["x", "gain", "gian"], rows)
    write("row.csv", ["x", "gain"], [[1.5, 3.5]])
    for more in ([], ["--range", "gain=0:5"]):
        assert cli("quantize", "f.py:f", "--inputs", "train.csv", *more)[1]["unused_columns"] == ["gian"]
        assert hwgen.run("build/f.json", "row.csv").outputs[0][0] == pytest.approx(5.25, rel=0.01)
    cli("quantize", "f.py:f", "--range", "x=1:4")
    assert "with the default, 2" in cli("run", "build/f.json", "row.csv")[1]["error"]


@pytest.mark.parametrize(
    ("argument", "cells"),
    [("k", "1.0 2.0 3.0"), ("k", "1 2 3"), ("k: float", "1 2 3"), ("k=1.0", "1 2 3"), ("k", "1 1.5 2 3")],
)
def test_samples_that_happen_to_be_whole_make_no_integer(cli, argument, cells):
    Path("f.py").write_text(f"def f(x, {argument}):\n    return x * k\n")
    rng = np.random.default_rng(0)
    write("train.csv", ["x", "k"], zip(rng.uniform(1, 2, 600), rng.choice(cells.split(), 600), strict=True))
    assert cli("quantize", "f.py:f", "--inputs", "train.csv")[0] == 0
    assert hwgen.load("build/f.json").policy()([1.5, 1.4]) == [pytest.approx(2.1, rel=0.015)]


@pytest.mark.parametrize("code", ["k: int):\n    return x * k", "k):\n    return x * [1, 2, 4, 3][k]"])
def test_an_integer_stays_one_and_a_fraction_in_it_is_counted(cli, code):
    Path("f.py").write_text(f"def f(x, {code}\n")
    write("train.csv", ["x", "k"], [[1 + n / 601, 1 + n % 3] for n in range(600)])
    assert cli("quantize", "f.py:f", "--inputs", "train.csv")[0] == 0
    assert hwgen.load("build/f.json").inputs[1].frac == 0
    write("rows.csv", ["x", "k"], [[1.5, 2], [1.5, 1.4]])
    assert cli("run", "build/f.json", "rows.csv")[1]["out_of_range"] == 1


def test_a_letter_that_could_not_be_decoded_is_not_dropped(tmp_path):
    (tmp_path / "t.csv").write_bytes("ΔT,air (°C)\n1,2\n".encode("cp1253"))
    assert read_table(tmp_path / "t.csv", ["air (°C)"]).numbers("air (°C)") == [2]
    with pytest.raises(hwgen.InputError, match=r"no column T.*Save it in UTF-8"):
        read_table(tmp_path / "t.csv", ["T"])


BODY = "time,note,a,b\n" + "".join(f"{k / 10},,{k},{-k}\n" for k in range(30))


@pytest.mark.parametrize("ending", ["Total,,435,-435", ",Mean,14.5,-14.5", "Sum:,,1,1\n\nGrand total 2026,,1,1"])
def test_rows_of_totals_are_no_data(tmp_path, ending):
    (tmp_path / "t.csv").write_text(BODY + ending)
    assert read_table(tmp_path / "t.csv", ["a", "b"]).numbers("a") == list(range(30))


@pytest.mark.parametrize("ending", ["Σ,,435,-435", ",,435,-435", "Subtotal,,435,-435\n3.0,,30,-30"])
def test_a_row_that_may_be_a_total_is_named(tmp_path, ending):
    (tmp_path / "t.csv").write_text(BODY + ending)
    with pytest.raises(hwgen.InputError, match="row 32 has"):
        read_table(tmp_path / "t.csv", ["a", "b"])


def test_a_class_called_average_is_data(tmp_path):
    (tmp_path / "t.csv").write_text("grade,a\n" + "average,1\ngood,2\n" * 20 + "average,3\n")
    assert read_table(tmp_path / "t.csv", ["grade", "a"]).numbers("a")[-1] == 3


def test_a_negative_class_is_written_as_a_number(cli):
    write("log.csv", ["x", "side"], [[x, -1 if x < 0 else 1] for x in np.random.default_rng(0).uniform(-1, 1, 100)])
    cli("evolve", "log.csv", "--inputs", "x", "--outputs", "side", *QUICK)
    assert set(column(cli("run", "build/log.json", "log.csv")[1]["output"], "side")) == {-1, 1}


def test_run_and_the_policy_tell_of_flags_and_of_inputs_out_of_range(cli):
    Path("f.py").write_text("def f(x):\n    while x < 0.5:\n        x = 2 * x\n    return x\n")
    write("train.csv", ["x"], np.random.default_rng(0).uniform(0.1, 0.9, (300, 1)).tolist())
    cli("quantize", "f.py:f", "--inputs", "train.csv", "--format", "x=s5.10", "--max-error", "5%", "--hit-rate", 0)
    write("rows.csv", ["x"], [[0.5], [25], [0], [0.2], [0]])
    ran = cli("run", "build/f.json", "rows.csv")[1]
    assert (ran["flagged"], ran["flags"], ran["out_of_range"]) == (3, {"overflow": 1, "timeout": 2}, 3)
    assert "3 of 5 rows had an input out of range (x 3), first at rows.csv, row 3" in ran["warnings"]
    assert cli("run", "build/f.json", "train.csv")[1]["warnings"] == []
    policy = hwgen.load("build/f.json").policy()
    assert policy([0]) == [0] and policy.flags == {"overflow": False, "timeout": True} and policy.out_of_range == ["x"]
    assert policy([0.5]) == [0.5] and not any(policy.flags.values()) and not policy.out_of_range


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("policy.onnx", "policy.onnx is not a Python file. Write what it computes as a function"),
        ("c.py:Filter.step", "not a plain function. Write a function outside any class"),
        ("c.py:Filter", "not a plain function"),
        ("c.py:running", "not a plain function"),
        ("c.py:absent", "Name one of: c.py:step."),
    ],
)
def test_what_cannot_be_converted_gets_a_remedy_that_works(cli, spec, message):
    Path("policy.onnx").write_bytes(b"\x08\x07\x00\x12")
    Path("c.py").write_text(
        "class Filter:\n    def step(self, x): return x\n    __call__ = step\nrunning = Filter()\n"
        "def step(x: OnlyForTheChecker, level): return level, (level + x) / 2\n"
    )
    status, result = cli("quantize", spec, "--range", "x=0:1")
    assert status == 2 and message in result["error"]
    assert cli("quantize", "c.py:step", "--range", "x=0:1", "--state", "level=0", "--executions", 100)[0] == 0
