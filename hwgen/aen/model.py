"""The golden model: the specification of what a network computes, in plain Python integers."""

from collections.abc import Sequence

from hwgen.aen.network import Gene, Network


class Model:
    """`state` holds every gene's output, and `active` says which genes the last step expressed."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._top = network.shape.top
        self._activate = network.activation.table(network.bits)
        self._genes = [(gene, network.connections(gene)) for gene in network.genes]
        self._molecules = [(molecule, network.connections(molecule)) for molecule in network.molecules]
        first_gene = len(network.inputs)
        self._outputs = [[k - first_gene for k in network.connections(o) if k >= first_gene] for o in network.outputs]
        self.reset()

    def reset(self) -> None:
        self.state = [0] * len(self._genes)
        self.active = [True] * len(self._genes)

    def step(self, inputs: Sequence[int]) -> list[int]:
        sources = [*inputs, *self.state]
        silenced = [(self._express(m, links, sources), m.output_proximity) for m, links in self._molecules]
        self.active = [
            all(abs(gene.identifier - centre) > reach for centre, reach in silenced) for gene in self.network.genes
        ]
        sources = [*inputs, *(value if on else 0 for value, on in zip(self.state, self.active, strict=True))]
        for k, (gene, links) in enumerate(self._genes):
            if self.active[k]:
                self.state[k] = self._express(gene, links, sources)
        return [next((self.state[k] for k in genes if self.active[k]), 0) for genes in self._outputs]

    def _express(self, element: Gene, links: list[int], sources: list[int]) -> int:
        weights = element.weights
        total = sum([weights[k] * sources[k] for k in links]) + element.offset * self._top
        return self._activate(element.slope * total)
