"""CSV files as people save them."""

import pytest

import hwgen
from hwgen.core.table import csv_bytes, read_table


def read(folder, content):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(folder / "t.csv", ["tilt_x", "b"])
    return table.numbers("tilt_x"), table.numbers("b")


@pytest.mark.parametrize(
    "content",
    [
        "tilt_x,b\n1.5,-2\n1234,0.125\n",
        "\ufeffB;Tilt X;note\r\n-2;1,5;a, b\r\n;;\r\n0,125;1.234;\r\n",
        "Run 3, on Monday\n\ntime\ttilt_x\tb\n0\t1.5\t\N{MINUS SIGN}2\n\n1\t1.234e3\t.125",
        'sep=,\r"tilt_x", "b",\r 1.5, -2,\r# a remark\r"1,234",0.125,\r',
        "°C|tilt_x|b\n0|1.5|-2\n°C|tilt_x|b\n0|1234|0.125\n".encode("cp1252"),
    ],
)
def test_forms_of_one_table(tmp_path, content):
    assert read(tmp_path, content) == ([1.5, 1234], [-2, 0.125])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("tilt_x,b\n1,2\n\n3,\n", "row 4, column b: the cell is empty"),
        ("tilt_x,b\n1,2\n3\n", "row 3, column b: the cell is empty"),
        ("tilt_x,b\n#N/A,2\n", "row 2, column tilt_x: '#N/A' is not a number"),
        ("tilt_x,b\nnan,2\n", "is not a number"),
        ("tilt_x;b\n1,234;2\n", "could mean two numbers"),
        ("tilt_x;b\n1,5;2.5\n", "could mean two numbers"),
        ("tilt_x,b\n1,5,2,5\n", "more cells than the header"),
        ("tilt,b\n1,2\n", "no column tilt_x; its header seems to hold tilt, b"),
        ("tilt_x,b,b\n1,2,3\n", "two columns named b"),
        ("tilt_x,b\n", "no rows"),
        ("tilt_x,b\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_are_named(tmp_path, content, message):
    with pytest.raises(hwgen.InputError, match=message):
        read(tmp_path, content)


def test_text_stays_text_in_a_spreadsheet():
    assert csv_bytes(["=a"], [[-1.5], ["@b"], ["-1"], ["-1+2"]]) == b"'=a\n-1.5\n'@b\n-1\n'-1+2\n"


def test_run_over_rows_is_the_policy_and_never_replaces_its_input(cli, design, design_file, tmp_path):
    (tmp_path / "rows.csv").write_text("x2,x1,x0\n1,0.5,-9\n0,0,0.25\n")
    policy = design.policy()
    assert hwgen.run(design, tmp_path / "rows.csv").outputs == [policy([-9, 0.5, 1]), policy([0.25, 0, 0])]
    assert cli("run", design_file, "rows.csv", "-o", "./rows.csv")[0] == 2
