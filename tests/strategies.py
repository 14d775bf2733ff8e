"""Random networks for property tests."""

import math
from random import Random

import numpy as np
from hypothesis import strategies as st

from hwgen.aen.activation import Lookup, Sigmoid
from hwgen.aen.network import Shape
from hwgen.aen.population import Encoding
from hwgen.aen.sample import lively_network


def bump(exponent):
    return math.exp(-(exponent**2) / 8)


@st.composite
def networks(draw, bits=None, most=6):
    bits = bits or draw(st.integers(4, 32))
    sizes = [draw(st.integers(low, most)) for low in (1, 1, 0, 1)]
    activation = draw(st.sampled_from([Sigmoid(), Sigmoid(), Lookup.sample(bump, bits)]))
    shape, seed = Shape(bits, *sizes, activation), draw(st.integers(0, 2**32))
    if draw(st.integers(0, 3)):
        return lively_network(shape, Random(seed))
    encoding = Encoding(shape)
    return encoding.decode(np.random.default_rng(seed).random((1, encoding.size))).network(shape, 0)
