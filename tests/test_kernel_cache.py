"""The kernel cache never answers for other code than the user's."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hwgen
from hwgen.api.tasks import find_task
from hwgen.tasks.episode import Player

PLANT = """
import hwgen
from constants import Gear
from helper import reward

def step(state, action):
    state[:1] = 0.0  # Python keeps this slice as a constant.
    return reward() + Gear.LOW.value, False

channels = (hwgen.Channel("c", 0, 1),)
plant = hwgen.Plant("mine", ("s",), channels, channels, 1, 1.0, lambda rng: [0.0], step=step)
"""
SCRIPT = "import sys; from tests.test_kernel_cache import fitness; print(fitness(sys.argv[1]))"


def fitness(folder):
    return Player(find_task(f"{folder}/mine.py:plant"))(lambda observation: observation, [0.0]).fitness


def fitness_in_a_new_process(folder):
    return float(subprocess.check_output([sys.executable, "-c", SCRIPT, folder], cwd=Path(__file__).parents[1]))


def write(folder, constant=1, factor=1, gear=0):
    folder.mkdir(exist_ok=True)
    (folder / "mine.py").write_text(PLANT)
    gears = f"class Gear(enum.IntEnum):\n    LOW = {gear}\n"
    (folder / "constants.py").write_text(f"import enum\nVALUE = {constant}.0\n{gears}")
    (folder / "helper.py").write_text(f"from constants import VALUE\ndef reward(): return VALUE * {factor}\n")
    return constant * factor + gear


@pytest.mark.parametrize("score", [fitness, fitness_in_a_new_process])
@pytest.mark.slow(after=1)
def test_edits_and_copies(tmp_path, score):
    first, second = tmp_path / "first", tmp_path / "second"
    for edits in ({}, {"constant": 2}, {"constant": 2, "factor": 3}, {"constant": 2, "factor": 3, "gear": 1}):
        wanted = write(first, **edits)
        assert score(first) == wanted
    shutil.copytree(first, second)
    shutil.rmtree(first)
    assert score(second) == 7
    write(first, factor=5)
    assert (score(first), score(second)) == (5, 7)


def test_a_plant_that_prints_and_allocates_loads_from_the_cache(tmp_path):
    write(tmp_path)
    (tmp_path / "helper.py").write_text("import numpy\ndef reward():\n    print(4)\n    return numpy.ones(3).sum()\n")
    for _ in range(2):
        command = [sys.executable, "-c", SCRIPT, tmp_path]
        assert subprocess.check_output(command, cwd=Path(hwgen.__file__).parents[1]).split()[-2:] == [b"4", b"3.0"]
