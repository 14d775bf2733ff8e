"""Designs that users have stored keep opening, and computing the same values."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import hwgen
from tests.conftest import STORED

DESIGNS = sorted(STORED.glob("*-v?.json"))


@pytest.mark.parametrize("path", DESIGNS, ids=lambda path: path.stem)
def test_a_stored_design_still_computes_the_same(path):
    design, expected = hwgen.load(path), json.loads(path.with_stem(f"{path.stem}-steps").read_text())
    assert design.model().batch(expected["inputs"]) == expected["outputs"]
    assert design.parameter_id == expected["parameter_id"]


def test_there_is_one_of_each_kind():
    assert {hwgen.load(path).kind for path in DESIGNS} == {"aen", "datapath", "approx", "quantized"}


@pytest.mark.parametrize(
    "command",
    [
        "log.csv --inputs 'ΔT,Load (kg)' --outputs power --evaluations 4000",
        "pendulum --optimizer ga --population 8 --generations 40 --starts fixed",
    ],
)
def test_a_stored_checkpoint_is_taken_up(cli, command):
    shutil.copytree(STORED / "checkpoints", ".", dirs_exist_ok=True)
    task, *options = shlex.split(command)
    output = f"{Path(task).stem}.json"
    status, result = cli("evolve", task, *options, "--genes", 2, "--molecules", 0, "-o", output, "--resume")
    # A checkpoint that did not fit the search would be refused, and one that was used is removed.
    assert status == 0 and result["generations"] > 20 and not list(Path().glob(f"{output}.*"))
