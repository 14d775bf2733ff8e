"""The batch kernel against the golden model."""

import math
import os
import subprocess
import sys
from dataclasses import replace
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwgen import Channel, Plant
from hwgen.aen.interface import Interface
from hwgen.aen.kernel_network import guesses, sigmoid_in_registers
from hwgen.aen.network import Shape
from hwgen.aen.population import Encoding, Population
from hwgen.aen.pruning import prune
from hwgen.aen.rollout import Rollout
from hwgen.aen.sample import lively_network
from hwgen.aen.subspaces import blank
from hwgen.core.jit import run_compiled
from hwgen.core.runner import Policy
from hwgen.core.simd import WIDTH, load, store
from hwgen.tasks.carts import carts
from hwgen.tasks.disturbed import Disturbed
from hwgen.tasks.episode import Player, run_episode
from hwgen.tasks.pendulum import PENDULUM
from tests.strategies import networks


def scramble(state, action):
    """Every action changes all later observations and rewards, and episodes end at scattered times."""
    for k in range(len(action)):
        state[0] = (state[0] * 997.0 + action[k] * 61.8) % 1.0
    return state[0], state[0] < 0.02


def peek(state, observation):
    for k in range(len(observation)):
        observation[k] = 2.4 * (state[0] * (7.0 + 10.0 * k) % 1.0) - 1.2


def scrambler(inputs, outputs):
    return Plant(
        name="scrambler",
        states=("hash",),
        observations=tuple(Channel(f"x{k}", -1, 1) for k in range(inputs)),
        actions=tuple(Channel(f"y{k}", 2, 5) for k in range(outputs)),
        steps=40,
        period=1,
        reset=lambda rng: [rng.random() if rng else 0.5],
        observe=peek,
        step=scramble,
    )


def assert_equals_model(population, plant, starts=2, jobs=1):
    shape, play = population[0].shape, Player(plant)
    first_states = plant.starts(np.random.default_rng(0), starts)
    with Rollout(shape, plant, jobs) as rollout:
        outcome = rollout(Population.of(population), first_states)
    for network, fitnesses, lengths in zip(population, *outcome, strict=True):
        design = Interface.of(plant, shape.bits).design(network)
        episodes = [play(play.controller(design, Policy(design, design.model())), start) for start in first_states]
        assert [(e.fitness, len(e.states)) for e in episodes] == list(zip(fitnesses, lengths, strict=True))


PLANT = scrambler(3, 2)


@pytest.mark.parametrize("bits", range(4, 33))
def test_every_width_with_lanes_refilled_on_three_threads(bits):
    rng = Random(bits)
    assert_equals_model([lively_network(Shape(bits, 3, 6, 2, 2), rng) for _ in range(70)], PLANT, starts=3, jobs=3)


@settings(max_examples=25)
@given(st.one_of(networks(bits=8, most=3), networks(most=3)))
def test_any_shape_and_activation(network):
    assert_equals_model([network], scrambler(network.shape.inputs, network.shape.outputs))


@pytest.mark.parametrize("bits", [4, 8, 13, 32])
def test_signed_and_discrete_actions(bits):
    actions = Channel("push", -2, 5), Channel("gear", -1, 3, choice=True), Channel("drain", -4, -1, integer=True)
    population = [lively_network(Shape(bits, 3, 8, 1, 9), Random(k)) for k in range(20)]
    assert_equals_model(population, replace(PLANT, actions=actions))


@pytest.mark.parametrize("bits", [4, 8, 9, 20, 32])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_sums_do_not_overflow(bits, sign):
    network = lively_network(Shape(bits, 3, 253, 0, 2), Random(0))
    top = network.shape.top
    extreme = -top - 1 if sign < 0 else top
    update = {"proximity": top, "slope": extreme, "offset": extreme, "weights": (extreme,) * 256}
    genes = tuple(gene.model_copy(update=update) for gene in network.genes)
    assert_equals_model([network.model_copy(update={"genes": genes}), network], PLANT, starts=1)


@pytest.mark.parametrize("bits", [5, 8, 16])
def test_on_the_pendulum(bits):
    assert_equals_model([lively_network(Shape(bits, 10, 12, 3, 2), Random(k)) for k in range(3)], PENDULUM, starts=1)


def test_carts_and_disturbances():
    population = [lively_network(Shape(8, 10, 5, 2, 2), Random(k)) for k in range(6)]
    assert_equals_model(population, Disturbed(replace(carts(3), steps=200), noise=0.02, delay=3, vary=0.2))


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([4, 8, 17]))
def test_pruning_changes_nothing(seed, bits):
    encoding, rng = Encoding(shape := Shape(bits, 3, 7, 2, 2)), np.random.default_rng(seed)
    genome, weights = blank(encoding), encoding.places("weights")[:7]
    genome[weights] += rng.normal(0, 0.1, weights.shape) * (rng.random(weights.shape) < np.r_[[1] * 3, [0.15] * 7])
    genome[encoding.parts["proximities"]] += rng.normal(0, 0.2, 11)
    population = encoding.decode(genome[None])
    assert prune(shape, population)[0].molecules == 0
    assert_equals_model([population.network(shape, 0)], PLANT)


def test_the_floating_point_network_is_what_a_wide_one_approaches():
    shape, plant = Shape(32, 3, 6, 2, 2), replace(PLANT, step=lambda state, action: (action[0] + 2 * action[1], False))
    genomes, fitness = np.random.default_rng(0).random((100, Encoding(shape).size)), []
    for floating in (False, True):
        with Rollout(shape, replace(plant, steps=3), floating=floating) as rollout:
            fitness.append(rollout(Encoding(shape, floating).decode(genomes), plant.starts(None, 1)).fitness)
    assert fitness[1] == pytest.approx(fitness[0], abs=2e-3) and (fitness[0] != fitness[1]).any()
    assert fitness[1].std() > 1


def activate_all(tables, top, powers, outputs):
    for row in range(len(powers)):
        store(outputs, row, sigmoid_in_registers(tables, top, load(powers, row)))


@pytest.mark.parametrize("bits", range(4, 9))
def test_register_form_of_the_sigmoid_is_exact_for_every_power(bits):
    table = Shape(bits, 1, 1, 0, 1).activation.table(bits)
    tables, largest = guesses(table), (256 << 2 * (bits - 1)) + (1 << 2 * (bits - 1)) << bits - 1
    powers = np.r_[-2 * table.reach : 2 * table.reach, np.linspace(-largest, largest, WIDTH).astype(int)]
    scaled = (tables.gain * powers).astype(np.int32).reshape(-1, WIDTH)
    run_compiled(activate_all, tables, len(table.thresholds), scaled, outputs := np.zeros_like(scaled))
    assert (outputs.ravel() == np.searchsorted(table.thresholds, powers, "right")).all()


def python(script, folder, **environment):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", **environment}
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_processor_without_vector_extensions_gives_the_same_bits(tmp_path):
    script = "import hwgen; print(hwgen.evolve('pendulum', optimizer='ga', population=64, generations=3).design)"
    assert python(script, tmp_path) == python(script, tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")


def test_an_edited_helper_or_constant_is_never_answered_from_the_cache(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import helper\n"
        "def observe(state, observation): observation[0] = 0.0\n"
        "def step(state, action): return helper.reward(), False\n"
    )
    script = (
        "import hwgen, mine; c = (hwgen.Channel('c', 0, 1),);"
        "p = hwgen.Plant('mine', ('s',), c, c, 1, 1.0, lambda rng: [0.0], mine.observe, mine.step);"
        "from hwgen.tasks.episode import run_episode; print(run_episode(p, lambda x: x, [0.0]).fitness)"
    )
    for constant, factor in [(1, 1), (2, 1), (2, 3)]:
        (tmp_path / "constants.py").write_text(f"VALUE = {constant}.0\n")
        (tmp_path / "helper.py").write_text(f"from constants import VALUE\ndef reward(): return VALUE * {factor}\n")
        assert math.isclose(float(python(script, tmp_path)), constant * factor)


def test_a_constant_changed_in_a_running_process_takes_effect():
    reward = 1.0
    plant = replace(PLANT, steps=1, step=lambda state, action: (reward, False))
    assert run_episode(plant, lambda _: [2, 2], [0.5]).fitness == 1.0
    reward = 2.0
    assert run_episode(plant, lambda _: [2, 2], [0.5]).fitness == 2.0
