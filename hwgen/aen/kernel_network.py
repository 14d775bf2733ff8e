"""One step of many networks at once, one to a vector lane. It equals the golden model at every width.

Up to 8 bits, values are bytes and sums fit 32 bits. Wider networks keep 32-bit values and long sums.
Vectors exist only inside compiled code, so they are typed as Any.
"""

from typing import Any, NamedTuple

import numpy as np

from hwgen.aen.activation import SLOPE_GAIN, Table
from hwgen.aen.network import Shape
from hwgen.aen.population import Population
from hwgen.core.simd import (
    add_byte_products,
    aligned_rows,
    cast,
    gather,
    has_avx512,
    load,
    pack_bytes,
    permute,
    store,
    where,
)

NARROW_BITS = 8
LOW_BITS, LINE_BITS, GUESS_BITS = 5, 10, 5
"""A power is split above its low bits. Each line spans `2**LINE_BITS` high parts, and a guess has a fraction."""


class Guesses(NamedTuple):
    """An exact sigmoid in 16-bit tables small enough for AVX-512's registers, where look-ups cost least.

    For the power's magnitude, one of 32 lines guesses the output or the code below it, counted from P // 2, and
    one threshold settles which. A negative power mirrors the result.
    """

    gain: int
    """Slopes are multiplied by this, so that powers have the scale of 8 bits. Zero if this form is not in use."""
    starts: Any
    gradients: Any
    highs: Any
    lows: Any
    """A threshold is `(high << LOW_BITS) + low`, with a low part from 1 to `2**LOW_BITS`."""


_NO_GUESSES = Guesses(0, *np.zeros((4, 0), np.int16))


class Constants(NamedTuple):
    """What all the networks of a run share: their shape and their activation table."""

    inputs: int
    genes: int
    molecules: int
    outputs: int
    top: int
    rounding: float
    """Half a code, or 0 in a floating-point network."""
    shift: int
    fraction_bits: int
    guard_bits: int
    reach: int
    bases: Any
    gradients: Any
    guesses: Guesses


class Networks(NamedTuple):
    """Each array is indexed by item, then by lane."""

    weights: Any
    """By element and source, and zero where there is no connection. Four to a word if narrow."""
    biases: Any
    slopes: Any
    identifiers: Any
    output_proximities: Any
    taps: Any
    """By output and gene: 1 if they are connected."""
    state: Any
    loading: Any
    """Not by lane: the weights of the element that is being loaded, padded with zeros."""


class Scratch(NamedTuple):
    sources: Any
    """The caller puts the inputs first."""
    packed: Any
    results: Any
    suppressed: Any
    outputs: Any


def sigmoid_in_registers(g: Guesses, top: int, power: Any) -> Any:
    """In 16-bit lanes, of which an instruction takes twice as many. A shift by 15 gives -1 if negative, or else 0."""
    signed_high = cast(min(max(power >> LOW_BITS, -0x8000), 0x7FFF), np.int16)
    sign = signed_high >> 15
    # The magnitude of a negative number is its complement and 1 more.
    high = signed_high ^ sign
    low = ((cast(power, np.int16) ^ sign) & (1 << LOW_BITS) - 1) - sign
    line = high >> LINE_BITS
    rise = cast(cast(permute(g.gradients, line, 32), np.int32) * cast(high, np.int32) >> 16, np.int16)
    guess = (permute(g.starts, line, 32) + rise) >> GUESS_BITS
    borrow = (low - permute(g.lows, guess, 64)) >> 15
    short = (high - permute(g.highs, guess, 64) + borrow) >> 15
    return (guess + (top + 1) // 2 + short) ^ (sign & top)


def _activate_by_table(c: Constants, power: Any) -> Any:
    position = min(max(power >> c.shift, -c.reach), c.reach - 1) + c.reach
    base = gather(c.bases, position >> c.fraction_bits)
    return (base + (position & (1 << c.fraction_bits) - 1)) >> c.fraction_bits


def _activate_narrow(c: Constants, s: Scratch, element: int, power: Any) -> None:
    if c.guesses.gain:
        store(s.results, element, sigmoid_in_registers(c.guesses, c.top, power))
    else:
        store(s.results, element, _activate_by_table(c, power))


def _power_narrow(n: Networks, s: Scratch, element: int) -> Any:
    total, words = load(n.biases, element), len(s.packed)
    for k in range(words):
        total = add_byte_products(total, load(s.packed, k), load(n.weights, element * words + k))
    return total * load(n.slopes, element)


def express_narrow(c: Constants, n: Networks, s: Scratch, first: int, end: int) -> None:
    """The outputs of a range of genes or molecules, four sources to an instruction.

    That instruction takes the sources unsigned, so each is raised by 128, and the bias takes that back.
    """
    words = s.packed.shape[0]
    # The molecules come first in a step, and leave the inputs packed for the genes.
    for k in range(0 if first or not c.molecules else c.inputs // 4, words):
        a, b = load(s.sources, 4 * k), load(s.sources, 4 * k + 1)
        quad = pack_bytes(a, b, load(s.sources, 4 * k + 2), load(s.sources, 4 * k + 3))
        store(s.packed, k, quad ^ 0x80808080)
    # An activation is a long chain of short steps. The next element's sum fills the processor meanwhile.
    power = _power_narrow(n, s, first)
    for element in range(first + 1, end):
        following = _power_narrow(n, s, element)
        _activate_narrow(c, s, element - 1, power)
        power = following
    _activate_narrow(c, s, end - 1, power)


def express_wide(c: Constants, n: Networks, s: Scratch, first: int, end: int) -> None:
    """A power has up to 103 bits. It is built in three limbs, and only its part above `c.shift` is kept."""
    sources = c.inputs + c.genes
    limb = min(c.shift // 2, 28)
    mask = (1 << limb) - 1
    for element in range(first, end):
        term = load(n.biases, element)
        low, high = term & mask, term >> limb
        for k in range(sources):
            term = cast(load(n.weights, element * sources + k), np.int64) * load(s.sources, k)
            low, high = low + (term & mask), high + (term >> limb)
        high = high + (low >> limb)
        slope = cast(load(n.slopes, element), np.int64)
        carry = (slope * (high & mask) + (slope * (low & mask) >> limb)) >> limb
        shifted = (slope * (high >> limb) + carry) >> (c.shift - 2 * limb)
        position = min(max(shifted, -c.reach), c.reach - 1) + c.reach
        segment, fraction = position >> c.fraction_bits, position & (1 << c.fraction_bits) - 1
        value = gather(c.bases, segment) + gather(c.gradients, segment) * fraction
        store(s.results, element, value >> (c.fraction_bits + c.guard_bits))


def express_floating(c: Constants, n: Networks, s: Scratch, first: int, end: int) -> None:
    """The network that the paper starts from: 64-bit floats, on which `c.top` means 1, and a sigmoid good to 1e-9."""
    sources = c.inputs + c.genes
    for element in range(first, end):
        total = load(n.biases, element)
        for k in range(sources):
            total = total + load(n.weights, element * sources + k) * load(s.sources, k)
        part = min(max(total * load(n.slopes, element) * (-SLOPE_GAIN / 64 / float(c.top) ** 3), -0.5), 0.5)
        power = cast(1, np.float64)
        for order in range(9, 0, -1):
            power = power * part * (1 / order) + 1
        for _ in range(6):
            power = power * power
        store(s.results, element, cast(c.top, np.float64) / (power + 1))


def step_networks(c: Constants, n: Networks, s: Scratch, express: Any, first: int) -> None:
    """From the inputs in `s.sources` to `s.outputs`, on the state that starts at row `first`."""
    zero = cast(0, n.state.dtype)
    for gene in range(c.genes):
        store(s.sources, c.inputs + gene, load(n.state, first + gene))
    if c.molecules:
        express(c, n, s, c.genes, c.genes + c.molecules)

    for gene in range(c.genes):
        identifier, suppressed = load(n.identifiers, gene), zero
        for molecule in range(c.molecules):
            centre = load(s.results, c.genes + molecule)
            distance = max(identifier - centre, centre - identifier)
            suppressed = min(suppressed, distance <= load(n.output_proximities, molecule))
        store(s.suppressed, gene, suppressed)
        store(s.sources, c.inputs + gene, where(suppressed, 0, load(n.state, first + gene)))
    express(c, n, s, 0, c.genes)

    for gene in range(c.genes):
        store(
            n.state, first + gene, where(load(s.suppressed, gene), load(n.state, first + gene), load(s.results, gene))
        )
    for k in range(c.outputs):
        code = zero
        for gene in range(c.genes - 1, -1, -1):
            heard = where(load(s.suppressed, gene), 0, load(n.taps, k * c.genes + gene))
            code = where(heard, load(s.results, gene), code)
        store(s.outputs, k, code)


def _connected(c: Constants, population: Population, network: int, listener: int, source: int) -> Any:
    distance = population.identifiers[network, source] - population.identifiers[network, c.inputs + listener]
    return abs(distance) <= population.proximities[network, listener]


def place_packed(n: Networks, row: int, lane: int, weights: Any) -> Any:
    """Store an element's weights in the rows from `row` on, and return what that adds to its bias."""
    total = 0
    for k in range(len(weights) // 4):
        word = 0
        for byte in range(4):
            word |= (weights[4 * k + byte] & 0xFF) << 8 * byte
            total += weights[4 * k + byte]
        n.weights[row + k, lane] = word
    return -128 * total


def place_plain(n: Networks, row: int, lane: int, weights: Any) -> Any:
    for k in range(len(n.weights) // len(n.biases)):
        n.weights[row + k, lane] = weights[k]
    return 0


class Form(NamedTuple):
    express: Any
    place: Any


NARROW, WIDE = Form(express_narrow, place_packed), Form(express_wide, place_plain)
FLOATING = Form(express_floating, place_plain)


def clear_state(n: Networks, lane: int) -> None:
    for row in range(n.state.shape[0]):
        n.state[row, lane] = 0


def load_network(c: Constants, n: Networks, lane: int, population: Population, network: int, place: Any) -> None:
    processors = c.genes + c.molecules
    words = n.weights.shape[0] // processors
    for element in range(processors):
        weights = population.weights[network, element]
        for k in range(len(weights)):
            n.loading[k] = weights[k] if _connected(c, population, network, element, k) else 0
        bias = population.offsets[network, element] * c.top
        n.biases[element, lane] = bias + place(n, element * words, lane, n.loading)
        n.slopes[element, lane] = population.slopes[network, element] * max(c.guesses.gain, 1)
    for molecule in range(c.molecules):
        n.output_proximities[molecule, lane] = population.output_proximities[network, molecule]
    clear_state(n, lane)
    for gene in range(c.genes):
        n.identifiers[gene, lane] = population.identifiers[network, c.inputs + gene]
        for k in range(c.outputs):
            n.taps[k * c.genes + gene, lane] = _connected(c, population, network, processors + k, c.inputs + gene)


def allocate(shape: Shape, form: Form, agents: int) -> tuple[Networks, Scratch]:
    narrow, words = form is NARROW, -(-shape.sources // 4)
    value, total = {NARROW: (np.int8, np.int32), WIDE: (np.int32, np.int64), FLOATING: (np.float64, np.float64)}[form]
    networks = Networks(
        weights=aligned_rows(shape.processors * (words if narrow else shape.sources), np.int32 if narrow else value),
        biases=aligned_rows(shape.processors, total),
        slopes=aligned_rows(shape.processors, np.int32 if narrow else value),
        identifiers=aligned_rows(shape.genes, value),
        output_proximities=aligned_rows(shape.molecules, value),
        taps=aligned_rows(shape.outputs * shape.genes, value),
        state=aligned_rows(agents * shape.genes, value),
        loading=np.zeros(4 * words, value),
    )
    scratch = Scratch(
        sources=aligned_rows(4 * words, value),
        packed=aligned_rows(words, np.int32),
        results=aligned_rows(shape.processors, value),
        suppressed=aligned_rows(shape.genes, value),
        outputs=aligned_rows(shape.outputs, value),
    )
    return networks, scratch


def constants(shape: Shape, floating: bool) -> Constants:
    table, narrow = shape.activation.table(shape.bits), shape.bits <= NARROW_BITS
    sizes = shape.inputs, shape.genes, shape.molecules, shape.outputs, shape.top, 0.0 if floating else 0.5
    form = table.shift, table.fraction_bits, table.guard_bits, table.reach
    bases, gradients = np.array([table.bases, table.gradients], np.int32 if narrow else np.int64)
    return Constants(
        *sizes, *form, bases, gradients, guesses(table) if table.thresholds and has_avx512() else _NO_GUESSES
    )


def guesses(table: Table) -> Guesses:
    top = len(table.thresholds)
    gain = (128 // (top + 1)) ** 3
    thresholds = gain * np.array(table.thresholds[top // 2 :])
    # The curve that the outputs round passes k + 1/2 at threshold k. Lines are fitted to that curve.
    knees = np.concatenate([[0], thresholds[1:] - gain / 2, [1 << 15 + LOW_BITS]]) / (1 << LOW_BITS)
    levels = np.concatenate([np.arange(len(thresholds)) + 0.5, [len(thresholds) - 0.25]])
    along, firsts = np.linspace(0, 1 << LINE_BITS, 33), np.arange(32) << LINE_BITS
    slopes, heights = np.polyfit(along, np.interp(along[:, None] + firsts, knees, levels), 1) * (1 << GUESS_BITS)
    gradients = np.rint(slopes * (1 << 16))
    starts = np.rint(heights - gradients * firsts / (1 << 16))
    highs, lows = np.divmod(np.pad(thresholds, (0, 64 - len(thresholds))) - 1, 1 << LOW_BITS)
    return Guesses(gain, *(column.astype(np.int16) for column in (starts, gradients, highs, lows + 1)))
