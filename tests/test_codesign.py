"""The search's kernel against the golden model, its sorting against pymoo, and the command."""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

import hwgen
from hwgen.core.jit import run_compiled
from hwgen.datapath import model
from hwgen.datapath.built_in import PROBLEMS
from hwgen.datapath.search import genome as g
from hwgen.datapath.search.decode import decode_order
from hwgen.datapath.search.evolve import make_run, score_once
from hwgen.datapath.search.space import Space
from hwgen.datapath.search.variation import cross, mutate, random_genome
from hwgen.search import checkpoint
from hwgen.search.nsga import make_pool, select
from tests.test_long_work import Interrupter

EVERY = dict.fromkeys(("multiplier", "alu", "shifter", "comparator", "boolean", "divider", "memory"), 1)


def space_of(name, lean=False, masks=True, **limits):
    problem = PROBLEMS[name]()
    problem = replace(problem, limits=problem.limits.changed(**limits))
    return Space(problem, list(range(problem.train.outputs.shape[1])), 12, 2, lean, masks)


def random_genomes(space, count):
    rng = np.array([1])
    for _ in range(count):
        run_compiled(random_genome, space.spec, rng, genome := space.blank())
        yield genome


@pytest.mark.parametrize("lean", [False, True])
@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("sigmoid-mul", {"time_limit": 25}),
        ("sigmoid-mul", {"modules": EVERY, "word": 32, "without": ()}),
        ("maximum", {"modules": EVERY, "word": 11, "frac": 3, "without": (), "time_limit": 90}),
        ("fibonacci", {"time_limit": 40}),
        ("sigmoid-bits", {}),
    ],
    ids=["straight", "every-module", "branches", "loops", "bit-parallel"],
)
def test_the_kernel_equals_the_model_of_what_it_exports(name, limits, lean):
    space, distinct = space_of(name, lean, **limits), set()
    cases = space.problem.train
    for genome in random_genomes(space, 60):
        score, (machine, program) = space.score(genome, bench := space.bench(cases)), space.export(genome)
        runs = [model.run(machine, program, row, space.spec.outputs) for row in cases.inputs.tolist()]
        outputs = np.array([run.outputs for run in runs])
        if space.spec.bitwise:
            assert ((bench.outputs[:, 0] >> np.arange(32)[:, None] ^ outputs) & 1 == 0).all()
        elif not (lean and score.timed_out):  # Such a machine is never kept.
            assert (outputs == bench.outputs[:, : len(runs)].T).all() and score.max_error == np.abs(
                outputs - cases.outputs
            ).max()
            assert score.functionality == pytest.approx(
                np.mean(100 / (1 + ((outputs - cases.outputs) / 2**space.spec.frac) ** 2.0)), abs=1e-4
            )
        if not (lean and score.timed_out) and not space.spec.bitwise:  # Dropped wires save cycles.
            assert (score.cycles, score.timed_out) == (max(r.cycles for r in runs), any(r.timed_out for r in runs))
        distinct.add(outputs.tobytes())
    assert len(distinct) > 10


def test_inversion_sequences_are_the_permutations():
    space, orders = space_of("fibonacci", modules={"alu": 2}), set()
    genome = space.blank()
    for sequence in product(range(4), range(3), range(2), range(1)):
        genome[g.order_at(space.spec) :] = sequence
        run_compiled(decode_order, space.spec, genome, space.decoded)
        order = space.decoded.order.tolist()
        assert tuple(sum(other > k for other in order[: order.index(k)]) for k in range(4)) == sequence
        orders.add(tuple(order))
    assert len(orders) == 24


@pytest.mark.parametrize("masks", [False, True])
def test_mutations_reach_every_part_and_flip_masks_only_if_allowed(masks):
    space, rng, changed, flips = space_of("fibonacci", masks=masks), np.array([0]), set(), 0
    s, (genome, other) = space.spec, random_genomes(space, 2)
    for _ in range(3000):
        run_compiled(mutate, s, rng, child := genome.copy())
        places = np.flatnonzero(child != genome)
        changed |= {k % g.row_size(s) if k < g.widths_at(s) else k for k in places.tolist()}
        flips += len(places) == 1 and places[0] < g.widths_at(s) and places[0] % g.row_size(s) == g.MASK
    slot, hardware = range(g.HEADER + g.SLOT, g.HEADER + 2 * g.SLOT), range(g.widths_at(s), g.genome_size(s) - 1)
    assert changed >= {*range(g.HEADER), *slot, *hardware} and (flips > 300) == masks == bool(flips)
    for _ in range(50):
        run_compiled(cross, s, rng, child := genome.copy(), other)
        instructions = [x[: g.widths_at(s)].reshape(6, -1) for x in (child, genome, other)]
        parents = [(instructions[0] == x).all(axis=1) for x in instructions[1:]]
        assert (parents[0] ^ parents[1]).all() and np.count_nonzero(np.diff(np.r_[False, parents[1], False])) <= 2


@given(st.integers(1, 4), st.integers(2, 120), st.integers(0, 2**32), st.booleans())
def test_sorting_is_pymoos(objectives, size, seed, ties):
    pool, rng = make_pool(objectives, size), np.random.default_rng(seed)
    pool.objectives[:] = rng.integers(5, size=(objectives, size)) if ties else rng.random((objectives, size))
    run_compiled(select, pool, size)
    scores = pool.objectives.T.astype(float)
    newest = size - 1 - np.unique(scores[::-1], axis=0, return_index=True)[1]
    fronts = [newest[front] for front in NonDominatedSorting().do(scores[newest])]
    assert set(np.flatnonzero(pool.ranks == len(fronts))) == set(range(size)) - set(newest)
    for rank, front in enumerate(fronts):
        assert set(np.flatnonzero(pool.ranks == rank)) == set(front)
        if len(front) > 2 and not ties:
            assert pool.crowding[front] == pytest.approx(objectives * calc_crowding_distance(scores[front]), rel=1e-4)
    keys = [(pool.ranks[k], -pool.crowding[k]) for k in pool.order]
    assert keys == sorted(keys) and sorted(pool.order) == list(range(size))


def test_remembered_scores_are_those_of_running_again():
    for name, limits in [("sigmoid-mul", {}), ("maximum", {"modules": EVERY, "without": (), "time_limit": 90})]:
        space, rng = space_of(name, lean=True, **limits), np.array([1])
        bench, run = space.bench(space.problem.train), make_run(space.blank()[None], ("error",), (0, 1), 0, False, 0)
        for genome in random_genomes(space, 20):
            for _ in range(100):
                run_compiled(mutate, space.spec, rng, genome)
                remembered = run_compiled(score_once, space.spec, run, genome, space.decoded, bench)
                assert remembered == space.score(genome, bench)
        assert 100 < np.count_nonzero(run.remembered) < 1600


@pytest.mark.slow
def test_the_papers_own_search_gets_past_a_constant_output():
    result = hwgen.codesign("sigmoid-mul", optimizer="nsga2", evaluations=1_000_000, repeats=4, jobs=1)
    assert result.solved and any(result.solved_after)


def sigmoid(x):
    return 64 / (1 + math.exp(-x / 64))


@pytest.mark.parametrize("name", ["sigmoid-mul", "sigmoid-shift"])
def test_the_papers_experiments_are_solved_by_machines_that_are_what_they_claim(cli, name):
    status, result = cli("codesign", name, "--evaluations", 2_000_000)
    assert status == 0 and result["solved"] and len(result["front"]) > 2 and Path(result["plot"]).exists()
    for point in result["front"]:
        runner, errors, cycles = (design := hwgen.load(point["path"])).model(), [], []
        for x in range(256):
            errors.append(abs(runner.step([x])[0] - math.floor(sigmoid(x))))
            cycles.append(runner.cycles)
        assert (max(errors) / 64, max(cycles), max(errors) <= 2) == (
            point["max_error"],
            point["cycles"],
            point["solved"],
        )
        assert name == "sigmoid-mul" or all(unit.kind != "multiplier" for unit in design.machine.units)
    assert hwgen.verify(result["best"], arch="frozen", steps=100).passed


@pytest.mark.slow
def test_every_bit_of_sig_236p_in_one_circuit():
    runner = hwgen.codesign("sigmoid-bits").design.model()
    for x in range(32):
        *bits, late = runner.step([x >> k & 1 for k in range(5)])
        assert sum(bit << k for k, bit in enumerate(bits)) == round(sigmoid(8 * x)) and not late


def test_a_loop_is_found_and_works_on_new_inputs():
    result = hwgen.codesign("maximum", evaluations=500_000)
    assert (
        result.solved and not result.exhaustive and result.design.model().step([4, 5, 9, 2, 7, *[255] * 11]) == [9, 0]
    )


def test_a_function_of_two_outputs_and_a_table(cli):
    Path("f.py").write_text("def f(a, b):\n    return a * b + 0.5, a - b\n")
    status, result = cli("codesign", "f.py:f", "--range", "a=-1:1", "--range", "b=0:2", "--evaluations", 1_000_000)
    assert status == 0 and hwgen.load(result["best"]).policy()([0.5, 1.5]) == pytest.approx([1.25, -1], abs=0.05)
    Path("t.csv").write_text("n;Square\n" + "".join(f"{n};{n * n + n}\n" for n in range(40)))
    status, result = cli("codesign", "t.csv", "--inputs", "n", "--outputs", "square", "--evaluations", 300_000)
    assert status == 0 and result["front"][0]["max_error"] == 0
    Path("t.csv").write_text("n,y\n" + "".join(f"{n},{n**5 % 97}\n" for n in range(40)))
    status, result = cli("codesign", "t.csv", "--inputs", "n", "--outputs", "y", "--evaluations", 5000)
    assert status == 1 and not result["solved"] and Path(result["best"]).exists()


@pytest.mark.parametrize(
    "options", [{"evaluations": 400_000, "max_error": "0.5ulp"}, {"optimizer": "nsga2", "evaluations": 350_000}]
)
def test_the_same_front_on_any_cores_and_after_interruptions(tmp_path, monkeypatch, options):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 1e9)
    whole, breaks = hwgen.codesign("sigmoid-mul", jobs=1, **options), 0
    while (
        result := hwgen.codesign("sigmoid-mul", tmp_path, jobs=3, resume=True, progress=Interrupter(2), **options)
    ).interrupted:
        breaks += 1
    assert breaks and [c.design for c in result.front] == [c.design for c in whole.front]
    assert result.evaluations == whole.evaluations <= options["evaluations"] and not list(tmp_path.glob("*.checkpoint"))


def test_repeats_and_a_subset_of_objectives():
    result = hwgen.codesign("sextic", repeats=3, objectives="error,area", evaluations=1_000_000)
    areas = [c.estimated_luts for c in result.front]
    assert result.solved and len(set(result.solved_after)) == 3 and areas == sorted(areas, reverse=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cubic", "sigmoid-mul"),
        ("sextic --objectives speed", "error, time"),
        ("sextic --max-error much", "not an error bound"),
        ("sextic --range x=0:1", "--range is for a function"),
        ("f.py:f", "--range x=LOW:HIGH"),
        ("f.py:f --range x=1", "not a range"),
        ("f.py:f --range x=-1:1", "line 3: ValueError"),
        ("f.py:f --range x=1:99999", "Raise --word"),
        ("f.py:f --range x=1:2 --config c.toml", "no kind of module 'fpu'"),
    ],
)
def test_bad_input(cli, arguments, message):
    Path("f.py").write_text("import math\ndef f(x):\n    return math.sqrt(x)\n")
    Path("c.toml").write_text("modules.fpu = 1")
    status, result = cli("codesign", *arguments.split())
    assert status == 2 and message in result["error"]
