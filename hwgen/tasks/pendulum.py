"""The cart and pendulum, reconstructed after Hamann, Schmickl and Crailsheim (2011).

The system is chaotic, so its arithmetic must give the same bits everywhere. It uses only operations that
IEEE 754 defines exactly, fused multiply-adds among them, and has its own sine.
"""

import math
from math import pi

import numpy as np

from hwgen.core.fma import fma
from hwgen.tasks.plant import Plant
from hwgen.tasks.task import Channel, Floats

DT = 0.01
GRAVITY = 9.81
LENGTH = 0.5
WALL = 1.0
HALF_CART = 0.05
TOP_SPEED = 2.0
DRIVE = 7.0
BRAKE = 8.5
TOP_SPIN = 5 * pi
FULL_SCALE = 127

# Taylor coefficients, highest power first. Within each series' range its error is below 1e-10.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(7, -1, -1))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in range(7, -1, -1))
_SMALL_SINE, _SMALL_COSINE = _SINE[-4:], _COSINE[-4:]


def _series(coefficients: tuple[float, ...], square: float) -> float:
    total = coefficients[0]
    for k in range(1, len(coefficients)):
        total = fma(total, square, coefficients[k])
    return total


def sin_cos(angle: float) -> tuple[float, float]:
    """For an angle in [0, 2 pi]."""
    lower = abs(angle - pi) < pi / 2
    rest = angle - (pi if lower else 2 * pi if angle > pi else 0.0)
    sine, cosine = _series(_SINE, rest * rest) * rest, _series(_COSINE, rest * rest)
    # Choosing between two tuples would keep LLVM from vectorising.
    sign = -1.0 if lower else 1.0
    return sign * sine, sign * cosine


def _torque_after(turn: float, torque: float, rate: float) -> float:
    """The torque, a sinusoid of the angle, after one step's turn: at most 0.17 rad."""
    return fma(torque, _series(_SMALL_COSINE, turn * turn), rate * turn * _series(_SMALL_SINE, turn * turn))


def _friction(spin: float) -> float:
    return fma(0.005 * spin, abs(spin), 0.05 if spin > 0.0 else -0.05 if spin < 0.0 else 0.0)


def _sensor(reading: float) -> float:
    # Written so, each bound is a single instruction. Python's min and max treat NaN in a way that costs more.
    code = float(np.floor(FULL_SCALE * reading))
    code = code if code > 0.0 else 0.0
    return code if code < FULL_SCALE else float(FULL_SCALE)


def reset(rng: np.random.Generator | None) -> tuple[float, ...]:
    if rng is None:
        return 0.8 * pi, 0.0, 0.0, 0.0
    return rng.uniform(0.75 * pi, 1.25 * pi), 0.0, rng.uniform(-0.2, 0.2), 0.0


def sense_cart(state: Floats, sensors: Floats, cart: int, left_gap: float, right_gap: float) -> None:
    angle, spin, speed, first = state[4 * cart], state[4 * cart + 1], state[4 * cart + 3], 10 * cart
    q = angle * (2 / pi)
    sensors[first] = _sensor(1.0 - q)
    sensors[first + 1] = _sensor(3.0 - q if q >= 2.0 else 0.0)
    sensors[first + 2] = _sensor(q - 1.0 if q < 2.0 else 0.0)
    sensors[first + 3] = _sensor(q - 3.0)
    sensors[first + 4] = _sensor(1.0 - left_gap)
    sensors[first + 5] = _sensor(1.0 - right_gap)
    sensors[first + 6] = _sensor(-speed / TOP_SPEED)
    sensors[first + 7] = _sensor(speed / TOP_SPEED)
    sensors[first + 8] = _sensor(-(spin * (1 / TOP_SPIN)))
    sensors[first + 9] = _sensor(spin * (1 / TOP_SPIN))


def move_cart(state: Floats, action: Floats, cart: int, constants: int) -> tuple[float, bool]:
    """Its pendulum's height from 0 to 1, and whether it crashed. The constants start at index `constants`."""
    first, shortness, motor = 4 * cart, state[constants], state[constants + 1]
    angle, spin, position, speed = state[first], state[first + 1], state[first + 2], state[first + 3]
    lack = TOP_SPEED * (action[2 * cart] - action[2 * cart + 1]) / FULL_SCALE - speed
    limit = motor * (DRIVE if lack * speed >= 0.0 else BRAKE)
    acceleration = min(max(lack / DT, -limit), limit)

    # Kutta's third-order method. For the cart, whose acceleration is held, it is exact.
    sine, cosine = sin_cos(angle)
    weight, push = 1.5 * GRAVITY * shortness, 1.5 * shortness * acceleration
    torque, rate = fma(weight, sine, -push * cosine), fma(weight, cosine, push * sine)
    alpha1 = torque - _friction(spin)
    spin2 = fma(DT / 2, alpha1, spin)
    alpha2 = _torque_after(DT / 2 * spin, torque, rate) - _friction(spin2)
    spin3 = fma(DT, fma(2.0, alpha2, -alpha1), spin)
    alpha3 = _torque_after(DT * fma(2.0, spin2, -spin), torque, rate) - _friction(spin3)
    angle = fma(DT / 6, fma(4.0, spin2, spin) + spin3, angle)
    spin = fma(DT / 6, fma(4.0, alpha2, alpha1) + alpha3, spin)
    position = fma(DT, fma(DT / 2, acceleration, speed), position)
    speed = fma(DT, acceleration, speed)

    # In this order, since a tiny negative angle rounds to exactly 2 pi.
    angle = angle + 2 * pi if angle < 0.0 else angle
    angle = angle - 2 * pi if angle >= 2 * pi else angle
    state[first], state[first + 1], state[first + 2], state[first + 3] = angle, spin, position, speed
    crashed = (abs(position) + HALF_CART > WALL) | (abs(spin) > TOP_SPIN)
    return abs(angle - pi) * (1 / pi), crashed


def observe(state: Floats, sensors: Floats) -> None:
    sense_cart(state, sensors, 0, state[2] - HALF_CART + WALL, WALL - state[2] - HALF_CART)


def step(state: Floats, action: Floats) -> tuple[float, bool]:
    height, crashed = move_cart(state, action, 0, 4)
    return height * (not crashed), crashed


PENDULUM = Plant(
    name="pendulum",
    states=("angle from upright (rad)", "angular speed (rad/s)", "position (m)", "speed (m/s)"),
    observations=tuple(Channel(f"s{k}", 0, FULL_SCALE, integer=True) for k in range(10)),
    actions=tuple(Channel(f"a{k}", 0, FULL_SCALE, integer=True) for k in range(2)),
    steps=4000,
    period=DT,
    reset=reset,
    observe=observe,
    step=step,
    constants={"1 / length": 1 / LENGTH, "motor strength": 1.0},
)
