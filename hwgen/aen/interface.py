"""The ports and readouts through which a network meets a task."""

from typing import NamedTuple, Self

from hwgen.aen.activation import full_scale
from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import MAX_BITS, MAX_OUTPUTS, MIN_BITS, Network
from hwgen.aen.readout import Readout, grouped
from hwgen.core.design import Provenance
from hwgen.core.errors import require_range
from hwgen.core.ports import Port, with_own_names
from hwgen.core.spaces import Spaces
from hwgen.tasks.task import Channel, Task


class Interface(NamedTuple):
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    readouts: tuple[Readout, ...]
    period: float | None
    spaces: Spaces | None

    @classmethod
    def of(cls, task: Task, bits: int) -> Self:
        require_range("bits", bits, MIN_BITS, MAX_BITS)
        actuators, readouts = zip(*(_actuator(channel, bits) for channel in task.actions), strict=True)
        sensors = [_sensor(channel, bits) for channel in task.observations]
        inputs = with_own_names(sensors, [channel.name for channel in task.observations])
        outputs = with_own_names(actuators, [channel.name for channel in task.actions], first=len(inputs))
        return cls(inputs, outputs, readouts, task.period, task.spaces)

    @property
    def elements(self) -> int:
        """The network's output elements."""
        return sum(readout.size for readout in self.readouts)

    @property
    def partners(self) -> tuple[int, ...]:
        """For each output element, the one that does the opposite: its readout's in reverse."""
        return tuple(k for _, group in grouped(self.readouts, range(self.elements)) for k in reversed(group))

    def design(self, network: Network, provenance: Provenance | None = None) -> NetworkDesign:
        return NetworkDesign(provenance=provenance or Provenance(), network=network, **self._asdict())


def _port(channel: Channel, form: tuple[int, bool], scale: float, offset: float) -> Port:
    whole, span = channel.integer or channel.choice, (channel.low, channel.high)
    return Port(
        name="unnamed",
        width=form[0],
        signed=form[1],
        scale=scale,
        offset=offset,
        integer=whole,
        range=span,
        labels=channel.labels,
    )


def _sensor(channel: Channel, bits: int) -> Port:
    """The codes 0..P span the range, or -P..P if it starts below zero."""
    zero = (channel.low + channel.high) / 2 if channel.low < 0 or channel.centred else channel.low
    return _port(channel, (bits, True), (channel.high - zero) / full_scale(bits), zero)


def _actuator(channel: Channel, bits: int) -> tuple[Port, Readout]:
    """Code 0 is the value nearest to zero, so that a silent network rests."""
    if channel.choice:
        require_range(
            f"The number of choices of {channel.name}", count := round(channel.high - channel.low) + 1, 2, MAX_OUTPUTS
        )
        readout = Readout(kind="choice", size=count)
        return _port(channel, readout.format(bits), 1, channel.low), readout
    rest = min(max(0.0, channel.low), channel.high)
    readout = Readout(kind="difference", size=2) if channel.low < rest else Readout()
    return _port(channel, (bits, True), max(channel.high - rest, rest - channel.low) / full_scale(bits), rest), readout
