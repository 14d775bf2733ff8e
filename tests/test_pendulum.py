"""The plant against a direct transcription of its definition in docs/pendulum.md."""

from math import copysign, cos, floor, pi, sin

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwgen.tasks import pendulum
from hwgen.tasks.carts import carts
from hwgen.tasks.episode import run_episode

CONSTANTS = list(pendulum.PENDULUM.constants.values())
states = st.tuples(
    st.floats(0, 2 * pi, exclude_max=True), st.floats(-5 * pi, 5 * pi), st.floats(-0.95, 0.95), st.floats(-2, 2)
)


@settings(max_examples=300)
@given(states, st.integers(0, 127), st.integers(0, 127))
def test_step_follows_the_definition(state, a0, a1):
    target, speed = 2 * (a0 - a1) / 127, state[3]
    limit = 7.0 if (target - speed) * speed >= 0 else 8.5
    a = np.clip((target - speed) / 0.01, -limit, limit)

    def rate(y):
        friction = 0.005 * y[1] * abs(y[1]) + copysign(0.05, y[1]) * (y[1] != 0)
        return np.array([y[1], 3 * 9.81 * sin(y[0]) - 3 * a * cos(y[0]) - friction, y[3], a])

    y = np.array(state)
    k1 = rate(y)
    k2 = rate(y + 0.005 * k1)
    k3 = rate(y + 0.01 * (2 * k2 - k1))
    expected = y + 0.01 / 6 * (k1 + 4 * k2 + k3)
    reward, finished = pendulum.step(y := np.r_[y, CONSTANTS], np.array([a0, a1], float))
    assert 0 <= y[0] < 2 * pi and abs((y[0] - expected[0] + pi) % (2 * pi) - pi) < 1e-10
    assert y[1:4] == pytest.approx(expected[1:], abs=1e-9)
    assert finished == (abs(y[2]) + 0.05 > 1 or abs(y[1]) > 5 * pi)
    assert reward == pytest.approx(0 if finished else abs(y[0] - pi) / pi)


def test_sensors_follow_the_definition():
    for phi, omega, x, v in np.random.default_rng(0).uniform((0, -17, -0.95, -2.1), (2 * pi, 17, 0.95, 2.1), (500, 4)):
        q = phi / (pi / 2)
        quadrants = [(1 - q) * (q < 1), (3 - q) * (2 <= q < 3), (q - 1) * (1 <= q < 2), (q - 3) * (q >= 3)]
        readings = [*quadrants, 1 - (x + 0.95), 1 - (0.95 - x), -v / 2, v / 2, -omega / (5 * pi), omega / (5 * pi)]
        pendulum.observe(np.array([phi, omega, x, v]), sensors := np.zeros(10))
        assert sensors.tolist() == [floor(127 * min(max(r, 0), 1)) for r in readings]


def test_compiled_plant_has_the_same_bits_as_plain_python():
    def chase(sensors):
        return [sensors[8] + sensors[4] // 2, sensors[9] + sensors[5] // 2]

    state, sensors = np.r_[pendulum.reset(None), CONSTANTS], np.zeros(10)
    episode = run_episode(pendulum.PENDULUM, chase, state)
    assert len(episode.states) > 1000
    for expected in episode.states:
        pendulum.observe(state, sensors)
        pendulum.step(state, chase(sensors))
        assert state[:4].tolist() == expected.tolist()


def test_starts():
    assert pendulum.reset(None) == (0.8 * pi, 0, 0, 0)
    starts = pendulum.PENDULUM.starts(np.random.default_rng(0), 2000)[:, :4]
    assert starts.min(axis=0) == pytest.approx([0.75 * pi, 0, -0.2, 0], abs=0.01)
    assert starts.max(axis=0) == pytest.approx([1.25 * pi, 0, 0.2, 0], abs=0.01)


@pytest.mark.parametrize("count", [3, 5])
def test_chained_carts_each_move_like_one_and_end_together(count):
    plant, rng, endings = carts(count), np.random.default_rng(count), set()
    (start,) = plant.starts(None, 1)
    assert start[: 4 * count : 4] == pytest.approx(pi * np.array([0.8, 0.9, 1.0, 0.8, 0.9][:count]))
    assert start[2 : 4 * count : 4] == pytest.approx(0.2 * (np.arange(count) - count // 2))
    for state in plant.starts(rng, 200):
        state[2 : 4 * count : 4] = np.cumsum(rng.uniform(0.08, 0.47, count)) - rng.uniform(0.6, 1.3)
        singles, action = [np.r_[cart, CONSTANTS] for cart in state[:-2].reshape(-1, 4)], rng.uniform(0, 127, 2 * count)
        rewards, crashes = zip(*map(pendulum.step, singles, action.reshape(-1, 2), strict=True), strict=True)
        reward, finished = plant.step(state, action)
        assert state[:-2].tolist() == [x for single in singles for x in single[:4]]
        gaps = np.diff(np.r_[-1.05, state[2 : 4 * count : 4], 1.05]) - 0.1
        assert finished == (any(crashes) or not all(0 <= gap <= 0.35 for gap in gaps[1:-1]))
        assert reward == pytest.approx(0 if finished else np.mean(rewards))
        plant.observe(state, sensors := np.zeros(10 * count))
        assert sensors[4::10] == pytest.approx(127 * (1 - gaps[:-1]).clip(0, 1), abs=1)
        assert sensors[5::10] == pytest.approx(127 * (1 - gaps[1:]).clip(0, 1), abs=1)
        endings.add(bool(finished))
    assert endings == {False, True}
