"""The golden model: the specification of what a network computes, in plain Python integers."""

from collections.abc import Sequence
from operator import mul

from hwgen.aen.network import Gene, Network

_Wired = tuple[int, int, list[int]]
"""The slope, the offset at the scale of the sum, and the weights, which are 0 without a connection."""


class Model:
    """`state` holds every gene's output, and `active` says which genes the last step expressed."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._top = network.shape.top
        self._activate = network.activation.table(network.bits)
        self._genes = list(map(self._wire, network.genes))
        self._molecules = [(self._wire(molecule), molecule.output_proximity) for molecule in network.molecules]
        self._identifiers = [gene.identifier for gene in network.genes]
        first_gene = len(network.inputs)
        self._outputs = [[k - first_gene for k in network.connections(o) if k >= first_gene] for o in network.outputs]
        self.reset()

    def reset(self) -> None:
        self.state = [0] * len(self._genes)
        self.active = [True] * len(self._genes)

    def step(self, inputs: Sequence[int]) -> list[int]:
        sources = [*inputs, *self.state]
        self.active = [True] * len(self._genes)
        for molecule, reach in self._molecules:
            centre = self._express(molecule, sources)
            self.active = [
                on and abs(own - centre) > reach for on, own in zip(self.active, self._identifiers, strict=True)
            ]
        sources = [*inputs, *map(mul, self.state, self.active, strict=True)]
        for k, gene in enumerate(self._genes):
            if self.active[k]:
                self.state[k] = self._express(gene, sources)
        return [next((self.state[k] for k in genes if self.active[k]), 0) for genes in self._outputs]

    def _wire(self, element: Gene) -> _Wired:
        links = set(self.network.connections(element))
        return element.slope, element.offset * self._top, [w * (k in links) for k, w in enumerate(element.weights)]

    def _express(self, element: _Wired, sources: list[int]) -> int:
        slope, offset, weights = element
        return self._activate(slope * sum(map(mul, weights, sources, strict=True), offset))
