import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hwgen
from hwgen.aen import shrink
from hwgen.aen.interface import Interface
from hwgen.aen.network import Shape
from hwgen.aen.population import Encoding
from hwgen.aen.subspaces import Symmetry, blank, core, mirrored
from hwgen.api.fit import Fit, Request
from hwgen.core.progress import SILENT
from hwgen.search.cma import CovarianceStrategy
from hwgen.search.genetic import GeneticAlgorithm
from hwgen.search.settings import OPTIMIZERS
from hwgen.tasks.episode import run_episode
from hwgen.tasks.pendulum import PENDULUM

BOWL = hwgen.Plant(
    name="bowl",
    states=("wanted",),
    observations=(hwgen.Channel("wanted", -1, 1),),
    actions=(hwgen.Channel("given", -1, 1),),
    steps=1,
    period=1,
    reset=lambda rng: [rng.uniform(-0.5, 0.5) if rng else 0.3],
    step=lambda state, action: (-abs(state[0] - action[0]), False),
)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("starts", ["fixed", "random"])
def test_optimizers_find_the_optimum(optimizer, starts):
    result = hwgen.evolve(BOWL, genes=2, molecules=0, optimizer=optimizer, starts=starts, evaluations=60_000)
    assert result.fitness > (-0.15 if (optimizer, starts) == ("ga", "random") else -0.02)  # Silence scores -0.25.


@given(st.sampled_from(OPTIMIZERS), st.integers(10, 60_000), st.sampled_from(["fixed", "random"]))
def test_the_budget_is_counted_and_never_exceeded(optimizer, evaluations, starts):
    result = hwgen.evolve(BOWL, genes=3, optimizer=optimizer, starts=starts, evaluations=evaluations, jobs=1)
    assert evaluations / 2 <= result.evaluations <= evaluations and 0 <= result.evaluations - result.steps < 20


def test_cma_learns_a_tilted_narrow_valley():
    rng, size = np.random.default_rng(0), 12
    tilt = np.linalg.qr(rng.normal(size=(size, size)))[0] * np.logspace(0, 3, size)
    strategy = CovarianceStrategy(np.full(size, 0.5), np.arange(size), 0.1 * np.eye(size), 24, 0)
    for _ in range(400):
        strategy.tell(-(((strategy.ask(rng) - 0.3) @ tilt) ** 2).sum(axis=1))
    assert strategy.favourite() == pytest.approx(0.3, abs=1e-4)


@pytest.mark.slow
def test_the_default_beats_the_papers_search_and_moves_connections_and_molecules():
    results = hwgen.sweep("pendulum", starts="fixed", evaluations=100_000, repeats=3)
    assert np.median([run.fitness for run in results.runs]) > 0.95
    fit = Fit(Request(BOWL, starts="fixed", molecules=24, evaluations=20_000))
    with fit.run(1, None, None, False, SILENT):
        first, last = (fit.encoding.decode(c.genome[None]) for c in (fit.state.finished[0], fit.state.finished[-1]))
    assert all((a != b).any() for a, b in zip(first, last, strict=True))


def test_a_mirrored_subspace_holds_only_odd_controllers():
    interface, rng = Interface.of(BOWL, 16), np.random.default_rng(0)
    encoding = Encoding(Shape(16, 1, 6, 1, 2))
    space = mirrored(encoding, core(encoding, 3, True, None, 0.01, False), Symmetry((True,), interface.partners))
    genome = blank(encoding)
    genome[space.places] += rng.normal(size=len(space.basis)) @ space.basis
    design, rows = (
        interface.design(encoding.decode(genome[None]).network(encoding.shape, 0)),
        rng.integers(-9999, 9999, (9, 1)),
    )
    plus, minus = (np.array(design.model().batch(sign * rows)) for sign in (1, -1))
    assert np.abs(plus + minus).max() < 20 < 1000 < np.abs(plus).max()


def test_shrinking_takes_digits_from_the_weights_and_keeps_the_fitness():
    fit = Fit(Request(BOWL, genes=4, molecules=0, minimize_area=True, evaluations=200_000))
    with fit.run(1, None, None, False, SILENT):
        shrunk = [champion for champion in fit.state.finished if champion.stage == shrink.STAGE]
    sizes = [shrink.digits(fit.encoding.decode(champion.genome[None]).weights).sum() for champion in shrunk]
    assert any(size < 0.6 * sizes[0] and champion.fitness > -0.03 for size, champion in zip(sizes, shrunk, strict=True))


@pytest.mark.slow(seconds=90)
def test_minimize_area_writes_a_front_that_yosys_confirms(cli):
    plant = f"{Path(__file__).parents[1]}/examples/robot/robot.py:robot"
    status, result = cli(
        "evolve", plant, "--minimize-area", "--genes", 4, "--molecules", 0, "--evaluations", 300_000, "-o", "small.json"
    )
    front, chosen = result["front"], next(point for point in result["front"] if point["chosen"])
    assert status == 0 and len(front) > 1 and chosen["luts"] < 0.8 * front[-1]["luts"] and chosen["dsps"] == 0
    assert result["holdout_fitness"] > 0.85 and hwgen.load(chosen["path"]) == hwgen.load("small.json")
    assert cli("info", "small.json", "--arch", "frozen", "--synth", "xc7")[1]["resources"]["luts"] == chosen["luts"]
    assert Path("small-front/front.png").read_bytes().startswith(b"\x89PNG")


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


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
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
        "--overwrite",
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
