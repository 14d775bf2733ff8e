"""Where among the genomes the strategies start, and in which directions they look."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.aen.population import Encoding
from hwgen.tasks.task import Floats

_RIDGE = 0.1
"""An input that varies by less than this is not given any larger weights for it."""
_BETWEEN_GENES = 4.0
"""The spread of a weight on a gene, against that on an input of unit size."""


def first_guess(encoding: Encoding) -> tuple[Floats, Floats]:
    """The mean and spread for a strategy over every parameter.

    Uniform parameters mostly give silent or saturated networks. Here every element hears every source, each
    output has a gene of its own, weights are small, and molecules start near 0, below every identifier.
    """
    shape, parts = encoding.shape, encoding.parts
    mean, spread = np.full(encoding.size, 0.5), np.full(encoding.size, 0.02)
    genes = np.linspace(0.3, 1.0, shape.genes)
    taps = genes[np.linspace(0, shape.genes - 1, shape.outputs).round().astype(int)]
    mean[parts["identifiers"]] = np.r_[np.full(shape.inputs, 0.6), genes, np.full(shape.molecules, 0.6), taps]
    mean[parts["proximities"]] = np.r_[np.full(shape.processors, 0.9), np.full(shape.outputs, 0.04)]
    mean[parts["output_proximities"]] = 0.0
    mean[parts["slopes"]] = 0.85
    mean[parts["offsets"]][shape.genes :] = 0.0
    spread[parts["offsets"]] = spread[parts["weights"]] = 0.06
    # Strong feedback among the genes that no output reads only adds noise at first.
    spread[parts["weights"]].reshape(shape.processors, -1)[np.flatnonzero(~np.isin(genes, taps)), shape.inputs :] /= 4
    return mean, spread


def blank(encoding: Encoding, slope: float = 1.0) -> Floats:
    """No weights, every source connected, and idle molecules. Output k takes gene k, and the others are hidden."""
    shape, parts = encoding.shape, encoding.parts
    genome, tapped = np.full(encoding.size, 0.5), min(shape.outputs, shape.genes)
    taps, hidden = np.linspace(1.0, 0.25, tapped), np.linspace(0.3, 0.95, shape.genes - tapped)
    middle = np.full(shape.inputs, 0.6), np.full(shape.molecules, 0.6)
    identifiers = np.r_[middle[0], taps, hidden, middle[1], taps[np.arange(shape.outputs) % tapped]]
    genome[parts["identifiers"]] = encoding.number(np.rint(identifiers * shape.top), signed=False)
    genome[parts["proximities"]] = np.r_[np.ones(shape.processors), np.zeros(shape.outputs)]
    genome[parts["output_proximities"]] = 0.0
    genome[parts["slopes"]] = np.r_[
        np.full(shape.genes, encoding.number(max(round(slope * shape.top), 1))), np.ones(shape.molecules)
    ]
    genome[parts["offsets"]][shape.genes :] = 0.0
    return genome


def whitening(inputs: Floats) -> Floats:
    """Directions for one gene's input weights and offset that all change its sum alike, on inputs like these."""
    rows = np.c_[inputs, np.ones(len(inputs))]
    sizes, directions = np.linalg.eigh(rows.T @ rows / len(rows))
    return np.asarray(directions / np.sqrt(sizes.clip(0) + _RIDGE**2) @ directions.T)


class Subspace(NamedTuple):
    places: NDArray[np.intp]
    basis: Floats

    def keeping(self, free: NDArray[np.bool_]) -> Subspace:
        """The same spread, given that the other places stay as they are."""
        precision = np.linalg.inv(self.basis.T @ self.basis)[np.ix_(free, free)]
        return Subspace(self.places[free], np.linalg.inv(np.linalg.cholesky(precision)))


def core(
    encoding: Encoding, hidden: int, recurrent: bool, inputs: Floats | None, spread: float, slopes: bool
) -> Subspace:
    """The weights and offsets of the outputs' genes, and of hidden ones that feed them. If `recurrent`, all do."""
    shape, weights, offsets = encoding.shape, encoding.places("weights"), encoding.places("offsets")
    tapped, count = min(shape.outputs, shape.genes), min(shape.outputs + hidden, shape.genes)
    own = _BETWEEN_GENES * np.diag([1.0] * shape.inputs + [0.25]) if inputs is None else whitening(inputs)
    places, blocks = [], []
    for gene in range(count):
        heard = np.arange(count) if recurrent else np.arange(tapped, count if gene < tapped else 0)
        places.append(np.r_[weights[gene, : shape.inputs], offsets[gene], weights[gene, shape.inputs + heard]])
        block = _BETWEEN_GENES * np.eye(len(places[-1]))
        block[: len(own), : len(own)] = own
        blocks.append(block)
    if slopes:
        places.append(encoding.places("slopes")[:count])
        blocks.append(0.05 / spread * np.eye(count))
    ends = np.cumsum([0, *map(len, blocks)])
    basis = np.zeros((ends[-1], ends[-1]))
    for first, block in zip(ends, blocks, strict=False):
        basis[first : first + len(block), first : first + len(block)] = block
    return Subspace(np.concatenate(places), spread * basis)


class Symmetry(NamedTuple):
    """A guess that mirroring the world negates some inputs, and swaps each output element with another or itself."""

    odd: tuple[bool, ...]
    partners: tuple[int, ...]


def mirrored(encoding: Encoding, space: Subspace, symmetry: Symmetry) -> Subspace:
    """Only the networks with this symmetry, in which hidden genes come in pairs. They have half the dimensions."""
    shape, weights, offsets = encoding.shape, encoding.places("weights"), encoding.places("offsets")
    genes = np.arange(count := int(np.isin(offsets, space.places).sum()))
    partners = np.r_[symmetry.partners, shape.outputs + (np.arange(count - shape.outputs) ^ 1)].clip(max=count - 1)
    images, signs = np.arange(encoding.size), np.ones(encoding.size)
    images[offsets[genes]] = offsets[partners]
    images[weights[genes, : shape.inputs + count]] = weights[partners][
        :, np.r_[: shape.inputs, shape.inputs + partners]
    ]
    signs[weights[genes, : shape.inputs]] = np.where(symmetry.odd, -1, 1)
    position = np.zeros(encoding.size, np.intp)
    position[space.places] = np.arange(len(space.places))
    both = (space.basis + (space.basis * signs[space.places])[:, position[images[space.places]]]) / 2
    own = images[space.places] == space.places
    leading = (space.places < images[space.places]) | (own & (signs[space.places] > 0))
    return Subspace(space.places, (np.where(own, 1, 2)[:, None] * both)[leading])


def neighbourhood(encoding: Encoding) -> Floats:
    """A spread for every parameter, connections and molecules included, that a good network survives."""
    shape, spread = encoding.shape, np.full(encoding.size, 0.002)
    for name in ("proximities", "output_proximities"):
        spread[encoding.parts[name]] = 0.03
    spread[encoding.parts["identifiers"]] = spread[encoding.parts["slopes"]] = 0.004
    spread[encoding.places("weights")[shape.genes :]] = spread[encoding.places("offsets")[shape.genes :]] = 0.08
    return spread
