import json
import shlex
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hwgen
from hwgen.core.progress import SILENT
from hwgen.search.genetic import GeneticAlgorithm
from hwgen.search.loop import search
from hwgen.search.settings import Settings
from hwgen.tasks.episode import run_episode
from hwgen.tasks.pendulum import PENDULUM


class Bowl:
    def __init__(self, score_cost, judgement_cost):
        self.score_cost, self.judgement_cost, self.spent = score_cost, judgement_cost, 0

    def score(self, genomes, rng):
        self.spent += len(genomes) * self.score_cost
        return -((genomes - 0.3) ** 2).sum(axis=1)

    def judge(self, genome):
        self.spent += self.judgement_cost
        return -((genome - 0.3) ** 2).sum()


def solve(optimizer, evaluations, noisy):
    settings = Settings.resolve(optimizer, None, None, evaluations, None, None, 8, noisy)
    problem = Bowl(settings.repeats, settings.trials)
    return problem, search(
        settings.make_optimizer(np.full(8, 0.5), np.full(8, 0.1)), problem, settings.generations, 0, SILENT
    )


@pytest.mark.parametrize("optimizer", ["es", "ga"])
@pytest.mark.parametrize("noisy", [False, True])
def test_optimizers_find_the_optimum(optimizer, noisy):
    assert solve(optimizer, 40_000, noisy)[1].champion.genome == pytest.approx(0.3, abs=0.02)


@given(st.sampled_from(["es", "ga"]), st.integers(10, 20_000), st.booleans())
def test_the_budget_is_counted_and_never_exceeded(optimizer, evaluations, noisy):
    problem, result = solve(optimizer, evaluations, noisy)
    assert evaluations / 2 <= problem.spent == result.evaluations <= evaluations


def breed(crossover_rate, mutation_rate):
    ga, rng = GeneticAlgorithm(200, 800, crossover_rate, mutation_rate), np.random.default_rng(0)
    parents = ga.ask(rng).copy()
    ga.tell(-np.arange(800.0))
    genomes = ga.ask(rng)
    assert (genomes[:100] == parents[:100]).all()
    owner = {value: rank for rank, row in enumerate(parents.tolist()) for value in row}
    return np.array([[owner.get(value, -1) for value in row] for row in genomes[100:].tolist()])


def test_ga_is_the_papers():
    clones = breed(0, 0)
    assert (clones == clones[:, :1]).all() and clones.mean() == pytest.approx(800 / 3, rel=0.1)
    assert np.mean([len(set(row)) > 1 for row in breed(0.3, 0)]) == pytest.approx(0.3, abs=0.05)
    crossed = breed(1, 0)
    assert max(len(set(row)) for row in crossed) == 2 and (crossed == crossed[:, :1]).mean() == pytest.approx(
        0.5, abs=0.02
    )
    assert (breed(0, 0.05) < 0).mean() == pytest.approx(0.05, abs=0.005)


@pytest.mark.parametrize("optimizer", ["es", "ga"])
def test_a_seed_gives_one_file_whatever_the_jobs_and_its_command_makes_it_again(cli, tmp_path, optimizer):
    common = "evolve", "pendulum", "--optimizer", optimizer, "--population", 300, "--evaluations", 2000
    for name, seed, jobs in [("a", 5, 1), ("b", 5, 3), ("c", 6, 1)]:
        assert cli(*common, "--seed", seed, "--jobs", jobs, "-o", name)[0] == 0
    cli(*shlex.split(hwgen.load("a").provenance.command)[1:], "-o", "d")
    a, b, c, d = ((tmp_path / name).read_bytes() for name in "abcd")
    assert a == b == d != c


@pytest.mark.parametrize("bits", [4, 8, 24])
def test_reported_fitness_is_what_the_stored_design_scores(cli, bits):
    status, result = cli(
        "evolve",
        "pendulum",
        "--bits",
        bits,
        "--optimizer",
        "ga",
        "--starts",
        "fixed",
        "--population",
        64,
        "--generations",
        5,
    )
    assert status == 0 and result["evaluations"] == 320 and 320 < result["steps"] < 320 * 4000 and result["seconds"] > 0
    episode = run_episode(PENDULUM, hwgen.load(result["design"]).policy(), PENDULUM.starts(None, 1)[0])
    assert episode.fitness == result["fitness"] != result["holdout_fitness"]
    assert set(episode.actions.flat) <= set(range(128))


def test_ctrl_c_keeps_the_best_so_far_and_the_old_file(tmp_path):
    (tmp_path / "best.json").write_text("precious")
    command = [
        sys.executable,
        "-m",
        "hwgen",
        "evolve",
        "pendulum",
        "--generations",
        "1000000",
        "-o",
        "best.json",
        "--json",
    ]
    # A test runner started in the background hands down an ignored SIGINT.
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    }
    with subprocess.Popen(command, cwd=tmp_path, text=True, **options) as process:
        next(line for line in process.stderr if "best fitness" in line)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 130 and result["interrupted"]
    assert (tmp_path / "best.json").read_text() == "precious"
    assert hwgen.load(tmp_path / result["design"]).provenance.scores["fitness"] == result["fitness"] > 0


def test_a_reward_of_nan_is_named():
    with pytest.raises(hwgen.InputError, match="not finite"):
        hwgen.evolve(replace(PENDULUM, step=lambda state, action: (np.nan, True)), evaluations=100)
