"""A network as a design: what the back end sees of it."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import JsonValue, model_validator

from hwgen.aen import registers
from hwgen.aen.model import Model
from hwgen.aen.network import Network
from hwgen.aen.sample import lively_network
from hwgen.aen.schedule import FoldedSchedule, ParallelSchedule
from hwgen.core.design import Architecture, Design, Rows
from hwgen.core.parameters import Image
from hwgen.core.ports import Port, check_raw
from hwgen.core.runner import Runner

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component


class NetworkDesign(Design):
    kind: ClassVar[str] = "aen"
    architecture_names: ClassVar[tuple[str, ...]] = ("parallel", "folded", "frozen")

    network: Network

    @classmethod
    def of(cls, network: Network) -> Self:
        """With ports `x0`, `x1`, ... and `y0`, `y1`, ... on which P means 1."""
        shape = network.shape

        def ports(prefix: str, count: int) -> tuple[Port, ...]:
            return tuple(
                Port(name=f"{prefix}{k}", width=shape.bits, signed=True, scale=1 / shape.top) for k in range(count)
            )

        return cls(inputs=ports("x", shape.inputs), outputs=ports("y", shape.outputs), network=network)

    @model_validator(mode="after")
    def _check_ports_match(self) -> Self:
        shape = self.network.shape
        if (len(self.inputs), len(self.outputs)) != (shape.inputs, shape.outputs):
            raise ValueError("the network needs one port for each input and output element")
        if any((port.width, port.signed, port.shape) != (shape.bits, True, ()) for port in self.inputs + self.outputs):
            raise ValueError(f"the network's ports must be single signed values of {shape.bits} bits")
        return self

    def model(self) -> "NetworkRunner":
        return NetworkRunner(self)

    def architectures(self, name: str | None = None) -> tuple[Architecture, ...]:
        shape = self.network.shape
        if name == "frozen":
            from hwgen.aen.frozen import frozen_pipeline

            pipeline = frozen_pipeline(self.network)
            return (Architecture(name, pipeline.latency, pipeline.interval),)

        def programmable(name: str, timing: ParallelSchedule | FoldedSchedule, lanes: int | None) -> Architecture:
            macs = ((shape.bits, shape.bits),) * (lanes or shape.processors)
            return Architecture(name, timing.latency, timing.latency + 1, True, lanes, macs)

        circuits = [programmable("parallel", ParallelSchedule(shape), None)]
        circuits += [programmable("folded", FoldedSchedule(shape, k), k) for k in range(1, shape.genes + 1)]
        return tuple(circuit for circuit in circuits if name in (None, circuit.name))

    def make_component(self, architecture: Architecture) -> "Component":
        from hwgen.aen.frozen import frozen_pipeline
        from hwgen.aen.rtl.folded import FoldedNetwork
        from hwgen.aen.rtl.parallel import ParallelNetwork
        from hwgen.gateware.interface import core_signature
        from hwgen.graph.circuit import GraphCore

        if architecture.name == "frozen":
            return GraphCore(frozen_pipeline(self.network), core_signature(self, None))
        return FoldedNetwork(self, architecture.lanes) if architecture.lanes else ParallelNetwork(self)

    def structure(self) -> dict[str, JsonValue]:
        shape = self.network.shape
        return {
            "genes": shape.genes,
            "molecules": shape.molecules,
            "activation": shape.activation.model_dump(mode="json"),
        }

    def describe(self) -> dict[str, JsonValue]:
        network, shape = self.network, self.network.shape
        return {
            "bits": shape.bits,
            "genes": shape.genes,
            "molecules": shape.molecules,
            "connections": sum(len(network.connections(e)) for e in (*network.genes, *network.molecules)),
            "activation": shape.activation.kind,
        }

    def image(self) -> Image:
        return registers.image(self.network)

    def sibling(self, rng: Random) -> Self:
        return self.model_copy(update={"network": lively_network(self.network.shape, rng)})

    def stimuli(self, rng: Random, steps: int) -> dict[str, Rows]:
        """Also inputs that drive each element's sum to its extremes, where an overflow would show."""
        top, rows = self.network.shape.top, []
        for element in (*self.network.genes, *self.network.molecules):
            signs = [weight >= 0 for weight in element.weights[: len(self.inputs)]]
            rows += [[top if sign == upward else -top - 1 for sign in signs] for upward in (True, False)]
        runs = super().stimuli(rng, steps)
        return runs | {"extreme": runs["extreme"] + rows}


class NetworkRunner(Runner):
    """The golden model, with its arguments checked."""

    def __init__(self, design: NetworkDesign) -> None:
        self._design = design
        self._model = Model(design.network)

    def reset(self) -> None:
        self._model.reset()

    def load(self, design: Design) -> None:
        self._design.require_same_shape(design)
        assert isinstance(design, NetworkDesign)
        self._model = Model(design.network)

    def step(self, inputs: Sequence[int]) -> list[int]:
        check_raw(inputs, self._design.inputs)
        return self._model.step([int(value) for value in inputs])
