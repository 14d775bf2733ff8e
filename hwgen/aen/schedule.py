"""The timing of the network's circuits in clock cycles. The RTL is built from it, and tests count it."""

from dataclasses import dataclass

from hwgen.aen.network import Shape

MAC_LATENCY = 2
"""From a term's operands to the sum that includes it."""
BUS_LATENCY = 2
"""From a source's slot to its value and weights at the MACs."""


def sigmoid_latency(shape: Shape) -> int:
    """From a power to its output."""
    return 4 if shape.activation.interpolates(shape.bits) else 3


def activation_latency(shape: Shape) -> int:
    """From a finished sum to the output in its element's register: select, multiply, look up, store."""
    return 2 + sigmoid_latency(shape) + 1


@dataclass(frozen=True)
class ParallelSchedule:
    """Cycle 0 takes the inputs and has the offsets' slot. The inputs' slots follow it, then these passes."""

    shape: Shape

    def _result(self, last_slot: int, element: int) -> int:
        """The first slot that can use the output of the `element`th sum that ends with `last_slot`."""
        stored = last_slot + BUS_LATENCY + MAC_LATENCY + element + activation_latency(self.shape)
        return stored - 1

    @property
    def regulate(self) -> int:
        """The first slot of the genes' old outputs, for the genes. It waits for every molecule."""
        shape = self.shape
        return self._result(shape.inputs, shape.molecules - 1) if shape.molecules else shape.inputs + 1

    @property
    def publish(self) -> int:
        """The first slot of the genes' new outputs, for the outputs and for the molecules' next sums."""
        return self._result(self.regulate + self.shape.genes - 1, 0)

    @property
    def latency(self) -> int:
        return self.publish + self.shape.genes + BUS_LATENCY

    @property
    def interval(self) -> int:
        return self.latency + 1
