"""A network as a design: what the back end sees of it."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import JsonValue, model_validator

from hwgen.aen import registers
from hwgen.aen.model import Model
from hwgen.aen.network import Network
from hwgen.aen.readout import Readout, grouped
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
    readouts: tuple[Readout, ...] = ()
    """One for each output port. Without any, each port is one element's level."""

    @classmethod
    def of(cls, network: Network, readouts: Sequence[Readout] = ()) -> Self:
        """With ports `x0`, `x1`, ... and `y0`, `y1`, ... on which P means 1."""
        shape = network.shape

        def port(name: str, readout: Readout) -> Port:
            width, signed = readout.format(shape.bits)
            return Port(name=name, width=width, signed=signed, scale=1 / shape.top if signed else 1)

        inputs = tuple(port(f"x{k}", Readout()) for k in range(shape.inputs))
        outputs = tuple(port(f"y{k}", readout) for k, readout in enumerate(readouts or [Readout()] * shape.outputs))
        return cls(inputs=inputs, outputs=outputs, network=network, readouts=tuple(readouts))

    @property
    def all_readouts(self) -> tuple[Readout, ...]:
        return self.readouts or (Readout(),) * len(self.outputs)

    @property
    def readout_latency(self) -> int:
        return max(readout.latency for readout in self.all_readouts)

    @model_validator(mode="after")
    def _check_ports_match(self) -> Self:
        shape, readouts = self.network.shape, self.all_readouts
        sizes = len(self.inputs), len(self.outputs), sum(readout.size for readout in readouts)
        if sizes != (shape.inputs, len(readouts), shape.outputs):
            raise ValueError("the network needs one port for each input element, and for each readout")
        for port, readout in zip(self.inputs + self.outputs, (Readout(),) * shape.inputs + readouts, strict=True):
            width, signed = readout.format(shape.bits)
            if (port.width, port.signed, port.shape) != (width, signed, ()):
                raise ValueError(f"{port.name} must be a single {'un' * (not signed)}signed value of {width} bits")
        return self

    def model(self) -> NetworkRunner:
        return NetworkRunner(self)

    def architectures(self, name: str | None = None) -> tuple[Architecture, ...]:
        shape = self.network.shape
        if name == "frozen":
            from hwgen.aen.frozen import frozen_pipeline

            pipeline = frozen_pipeline(self.network, self.all_readouts)
            return (Architecture(name, pipeline.latency, pipeline.interval),)

        def programmable(name: str, timing: ParallelSchedule | FoldedSchedule, lanes: int | None) -> Architecture:
            macs = ((shape.bits, shape.bits),) * (lanes or shape.processors)
            latency = timing.latency + self.readout_latency
            return Architecture(name, latency, latency + 1, True, lanes, macs)

        circuits = [programmable("parallel", ParallelSchedule(shape), None)]
        circuits += [programmable("folded", FoldedSchedule(shape, k), k) for k in range(1, shape.genes + 1)]
        return tuple(circuit for circuit in circuits if name in (None, circuit.name))

    def make_component(self, architecture: Architecture) -> Component:
        from hwgen.aen.frozen import frozen_pipeline
        from hwgen.aen.rtl.folded import FoldedNetwork
        from hwgen.aen.rtl.parallel import ParallelNetwork
        from hwgen.gateware.interface import core_signature
        from hwgen.graph.circuit import GraphCore

        if architecture.name == "frozen":
            return GraphCore(frozen_pipeline(self.network, self.all_readouts), core_signature(self, None))
        return FoldedNetwork(self, architecture.lanes) if architecture.lanes else ParallelNetwork(self)

    def structure(self) -> dict[str, JsonValue]:
        shape = self.network.shape
        readouts: JsonValue = [readout.model_dump() for readout in self.readouts]
        return {
            "genes": shape.genes,
            "molecules": shape.molecules,
            "activation": shape.activation.model_dump(mode="json"),
            **({"readouts": readouts} if self.readout_latency else {}),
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
        self._design, self._readouts = design, design.all_readouts
        self._model = Model(design.network)

    def reset(self) -> None:
        self._model.reset()

    def load(self, design: Design) -> None:
        self._design.require_same_shape(design)
        assert isinstance(design, NetworkDesign)
        self._model = Model(design.network)

    def step(self, inputs: Sequence[int]) -> list[int]:
        check_raw(inputs, self._design.inputs)
        levels = self._model.step([int(value) for value in inputs])
        return [readout(values) for readout, values in grouped(self._readouts, levels)]
