"""The golden model against the real-valued network, and against cases worked by hand."""

import math
from random import Random

import numpy as np
import pytest
from hypothesis import given

from hwgen import InputError, Lookup
from hwgen.aen.activation import Sigmoid, full_scale
from hwgen.aen.design import NetworkDesign
from hwgen.aen.model import Model
from hwgen.aen.network import Gene, Input, Molecule, Network, Output, Shape
from tests.strategies import networks


def tolerance(bits):
    """In codes, as docs/network.md states it."""
    return 0.5 if bits <= 8 else 0.7 + 2.1e-5 * full_scale(bits)


def sigmoid(exponent):
    return 0.5 + 0.5 * np.tanh(exponent / 2)


@pytest.mark.parametrize("bits", range(4, 33))
def test_sigmoid_is_monotone_and_within_its_tolerance(bits):
    table, top = Sigmoid().table(bits), full_scale(bits)
    span, rng = table.reach << table.shift, Random(bits)
    powers = (
        range(-span - 9, span + 9)
        if bits <= 8
        else sorted(rng.randint(-span, span) >> rng.randint(0, 2) for _ in range(50_000))
    )
    outputs = np.array([table(power) for power in powers])
    assert np.abs(outputs - top * sigmoid(20 * np.array(powers, float) / top**3)).max() <= tolerance(bits)
    assert (np.diff(outputs) >= 0).all()
    assert 0 <= table(-(span << 9)) <= tolerance(bits) and top - tolerance(bits) <= table(span << 9) <= top


@given(networks().filter(lambda network: network.activation == Sigmoid()))
def test_each_step_is_within_tolerance_of_the_real_valued_network(network):
    top, model, rng = network.shape.top, Model(network), Random(0)
    identifiers = np.array([source.identifier for source in (*network.inputs, *network.genes)])

    def real(element, sources):
        heard = np.abs(identifiers - element.identifier) <= element.proximity
        total = (np.array(element.weights) / top * heard) @ (np.array(sources) / top) + element.offset / top
        return top * sigmoid(20 * element.slope / top * total)

    for _ in range(20):
        inputs, before = [rng.randint(-top, top) for _ in network.inputs], list(model.state)
        model.step(inputs)
        centres = [(real(m, inputs + before), m.output_proximity) for m in network.molecules]
        heard = inputs + [x * on for x, on in zip(before, model.active, strict=True)]
        for gene, old, new, active in zip(network.genes, before, model.state, model.active, strict=True):
            margin = min((abs(gene.identifier - centre) - reach for centre, reach in centres), default=math.inf)
            assert active == (margin > 0) or abs(margin) <= tolerance(network.bits) + 1e-6
            assert abs(new - real(gene, heard)) <= tolerance(network.bits) + 1e-6 if active else new == old


def test_suppression_by_hand():
    """The input switches gene 0 off. Gene 1 copies gene 0, and is what the output falls back to."""
    network = Network(
        bits=8,
        inputs=(Input(identifier=100),),
        genes=(
            Gene(identifier=127, proximity=0, slope=127, offset=127, weights=(-128, 0, -128)),
            Gene(identifier=90, proximity=37, slope=127, offset=0, weights=(0, 127, 0)),
        ),
        molecules=(
            Molecule(identifier=100, proximity=0, output_proximity=0, slope=127, offset=0, weights=(127, 0, 0)),
        ),
        outputs=(
            Output(identifier=127, proximity=37),
            Output(identifier=127, proximity=36),
            Output(identifier=0, proximity=89),
        ),
    )
    model = Model(network)
    assert (model.step([0]), model.state) == ([127, 127, 0], [127, 64])
    assert (model.step([0]), model.state) == ([127, 127, 0], [127, 127])
    assert (model.step([127]), model.state) == ([64, 0, 0], [127, 64])
    assert (model.step([0]), model.state) == ([127, 127, 0], [127, 127])


@pytest.mark.parametrize(
    "sizes", [(3, 1, 1, 0, 1), (33, 1, 1, 0, 1), (8, 10, 247, 0, 1), (8, 1, 0, 0, 1), (8, 1, 1, -1, 1)]
)
def test_impossible_shapes_are_refused(sizes):
    with pytest.raises(InputError, match="out of range"):
        Shape(*sizes)


def test_an_activation_for_another_width_is_refused():
    with pytest.raises(InputError, match="from 0 to 7"):
        Shape(4, 1, 1, 0, 1, Lookup.sample(sigmoid, 8))


def test_model_and_policy_check_their_arguments(design):
    for call, row in [
        (design.model().step, [0]),
        (design.model().step, [0, 0, 32]),
        (design.policy(), [0, 0, math.nan]),
    ]:
        with pytest.raises(InputError):
            call(row)
    assert design.policy()([math.inf, -1e300, 0]) == pytest.approx([y / 31 for y in design.model().step([31, -32, 0])])


@given(networks(bits=32))
def test_numpy_integers_do_not_overflow_the_model(network):
    design, row = NetworkDesign.of(network), [network.shape.top] * network.shape.inputs
    assert design.model().step(np.array(row)) == design.model().step(row)
