"""A pin map checked against a design, with every constant that its circuit needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hwgen.core.design import Architecture, Design
from hwgen.core.errors import InputError, RejectedError, require_choice
from hwgen.core.ports import Port, aliases, flatten, labels
from hwgen.pins.pin_map import HOST, Input, Motor, Output, PinMap, Range, Servo
from hwgen.pins.scaling import Line, to_fixed_point
from hwgen.pins.script import Bus, make_script
from hwgen.pins.sensors import Device, Digital, Encoder, I2c, Mpu6050, Reading, Sensor, readings

TOLERANCE = 0.001
"""Of a stated rate or range."""
SHORTFALL = 0.01
"""The share of a range that a sensor may fail to reach."""
_LEAST_DUTY_STEPS = 32


class Wire(NamedTuple):
    pin: str
    mode: Literal["pull-up", "pull-down", "output", "open-drain"]
    user: str


@dataclass(frozen=True)
class Feed:
    """Where one input value comes from. Counts outside `cutoff` stop the motors."""

    label: str
    port: Port
    source: str
    line: Line
    cutoff: tuple[int, int]

    @property
    def resting(self) -> int:
        """The count within the cutoff that is nearest to code 0."""
        return min(max(self.count_for(self.port.offset), self.cutoff[0]), self.cutoff[1])

    def count_for(self, value: float) -> int:
        """What the sensor reads when the design's input should be `value`."""
        line = self.line
        count = ((value - self.port.offset) / self.port.unit - line.intercept) / line.slope
        return math.floor(min(max(count + 0.5, line.reading.lowest), line.reading.highest))


@dataclass(frozen=True)
class Drive:
    """One actuator. Its line gives the signed cycles of a pulse in each `period`."""

    name: str
    output: Output
    sources: tuple[int, ...]
    """The output value, and the one to subtract from it, if any."""
    line: Line
    period: int


class Plan:
    """Raises `InputError` unless the map suits the design. `hertz` is the clock."""

    def __init__(self, pin_map: PinMap, design: Design, hertz: float) -> None:
        self.pin_map, self.design, self.hertz = pin_map, design, hertz
        self.period = round(hertz / pin_map.rate)
        self._check_design()
        self.sensors: dict[str, Sensor] = {
            name: sensor.as_registers() if isinstance(sensor, Mpu6050) else sensor
            for name, sensor in pin_map.sensors.items()
        }
        self._readings = {
            f"{name}.{signal}": reading
            for name, sensor in self.sensors.items()
            for signal, reading in readings(sensor, pin_map.rate, self.period).items()
        }
        ports = dict(zip(labels(design.inputs), flatten(design.inputs), strict=True))
        sources = {_identifier("input", name, design.inputs): source for name, source in pin_map.inputs.items()}
        if len(sources) < len(pin_map.inputs):
            raise InputError("The pin map has an input under its own name and under its identifier", "Keep one.")
        if missing := [label for label in ports if label not in sources]:
            raise InputError(f"The pin map has no source for {missing[0]}", f"Add [inputs.{missing[0]}].")
        self.feeds = [self._feed(label, port, sources[label]) for label, port in ports.items()]
        self.drives = [self._drive(name, output) for name, output in pin_map.outputs.items()]
        self.input_scalings = to_fixed_point([feed.line for feed in self.feeds])
        self.output_scalings = to_fixed_point([drive.line for drive in self.drives])
        self.buses = self._group_buses()
        self.wires = self._list_wires()
        for sensor in self.sensors.values():
            if isinstance(sensor, Encoder) and sensor.motor:
                require_choice("motor", sensor.motor, [d.name for d in self.drives if isinstance(d.output, Motor)])

    def periods(self, seconds: float) -> int:
        return math.ceil(seconds * self.pin_map.rate - 1e-9)

    def wire(self, pin: str) -> int:
        return [wire.pin for wire in self.wires].index(pin)

    def busy_cycles(self, core: Architecture) -> int:
        """At most, from the start of a period until its outputs apply, with a host's exchange in between."""
        scaling = sum(each.line.reading.width + 5 for each in self.input_scalings + self.output_scalings)
        exchange = (self.design.input_format.width + self.design.output_format.width) // 2 + 100
        return max((bus.cycles for bus in self.buses), default=0) + scaling + exchange + 2 * core.interval

    def smallest_core(self, cores: Sequence[Architecture]) -> Architecture:
        """The one with the fewest multipliers that keeps the rate. More speed would buy nothing."""
        if choices := [core for core in cores if self.busy_cycles(core) < self.period]:
            return min(choices, key=lambda core: (len(core.multipliers), core.interval))
        needed = 1e3 * min(map(self.busy_cycles, cores)) / self.hertz
        raise RejectedError(
            f"The sensors and a step take up to {needed:.3g} ms, of a period of {1e3 / self.pin_map.rate:.3g} ms",
            "Use a faster bus or fewer readings, or evolve for a lower rate.",
        )

    def _check_design(self) -> None:
        design, rate = self.design, self.pin_map.rate
        if design.framed:
            raise InputError("This design takes large arrays, which pins cannot supply", "Use it over the link.")
        if design.period is None and design.provenance.task:
            remedy = 'Add its seconds per step to the design file, such as "period": 0.01.'
            raise InputError("The design does not record the rate that it was evolved for", remedy)
        if design.period and abs(rate * design.period - 1) > TOLERANCE:
            raise InputError(
                f"The pin map's rate is {rate:g} Hz, but the design was evolved for {1 / design.period:g} Hz",
                "Use that rate, or evolve again with the plant's period changed.",
            )

    def _feed(self, label: str, port: Port, wanted: Input) -> Feed:
        if wanted.source == HOST:
            reading, unit, offset = Reading(port.width, port.signed), port.unit, port.offset
            if (wanted.scale, wanted.offset) != (1, 0):
                raise InputError(f"inputs.{label} comes from the host in the design's units", "Leave out its scaling.")
        else:
            require_choice("signal", wanted.source, [*self._readings, HOST])
            reading = self._readings[wanted.source]
            unit, offset = wanted.scale * reading.unit, wanted.offset
        _check_range(f"inputs.{label}", wanted.range, port, optional=wanted.source == HOST or reading.width == 1)

        low, high = port.span
        ends = sorted(offset + unit * count for count in (reading.lowest, reading.highest))
        slack = SHORTFALL * (high - low) + abs(unit) * (reading.width > 1)
        if not unit or ends[0] > low + slack or ends[1] < high - slack:
            raise InputError(
                f"{wanted.source} reaches {_text(ends)} as scaled, but {label} was evolved for {_text(port.span)}",
                "Correct the scale, widen the sensor's range, or evolve again for this one.",
            )
        cutoff = wanted.cutoff or (low - port.unit / 2, high + port.unit / 2)
        first, last = sorted(min(max((end - offset) / unit, -(2.0**40)), 2.0**40) for end in cutoff)
        counts = max(math.ceil(first - 1e-9), reading.lowest), min(math.floor(last + 1e-9), reading.highest)
        if cutoff[0] > cutoff[1] or counts[0] > counts[1]:
            raise InputError(f"No reading is within the cutoff of inputs.{label}", "Widen it, lower end first.")
        line = Line(reading, unit / port.unit, (offset - port.offset) / port.unit, port.lowest, port.highest)
        return Feed(label, port, wanted.source, line, counts)

    def _drive(self, name: str, output: Output) -> Drive:
        names, values = labels(self.design.outputs), flatten(self.design.outputs)
        chosen = [_identifier("output", own, self.design.outputs) for own in (output.source, output.minus) if own]
        sources = tuple(map(names.index, chosen))
        port, other = values[sources[0]], values[sources[-1]]
        _check_range(f"outputs.{name}", output.range, port, optional=output.type == "digital")
        if other.model_dump(exclude={"name", "title"}) != port.model_dump(exclude={"name", "title"}):
            raise InputError(f"outputs.{name} subtracts ports of different ranges", "Choose a matching pair.")
        (low, high), silent = port.span, port.offset
        if output.minus:
            low, high, silent = low - high, high - low, 0.0
        rest = 0.0 if isinstance(output, Motor) else min(max(0.0, low), high)
        if abs(silent - rest) > port.unit / 2 or low == high:
            raise InputError(
                f"{output.source} means {silent:g} when the network is silent, so outputs.{name} would not rest",
                "Evolve the design again, with a range for this action that includes 0.",
            )
        count = Reading(port.width + 1, True) if output.minus else Reading(port.width, port.signed)

        def line(per_unit: float, at_rest: float, least: float, most: float) -> Line:
            return Line(count, per_unit * port.unit, at_rest, math.ceil(least - 1e-9), math.floor(most + 1e-9))

        if not isinstance(output, Motor | Servo):
            return Drive(name, output, sources, line(1 / (high - rest or 1), 0, 0, 1), 1)
        period = round(self.hertz / output.frequency)
        if isinstance(output, Servo):
            first, last = (self.hertz * length / 1e6 for length in output.pulse_us)
            if first == last or max(first, last) >= period:
                raise InputError(f"The pulses of outputs.{name} are equal, or fill their period", "Correct pulse_us.")
            slope = (last - first) / (high - low)
            return Drive(
                name, output, sources, line(slope, first + slope * (rest - low), *sorted((first, last))), period
            )
        if period < _LEAST_DUTY_STEPS:
            raise InputError(f"outputs.{name} would have only {period} steps of duty", "Lower its frequency.")
        slope, limit = (-period if output.invert else period) / max(-low, high), output.duty_limit * period
        least, most = sorted((slope * low, slope * high))
        if least < 0 and not (output.direction or output.reverse):
            raise InputError(f"outputs.{name} can run backward, but has no direction pin", "Add `direction`.")
        return Drive(name, output, sources, line(slope, 0, max(least, -limit), min(most, limit)), period)

    def _group_buses(self) -> list[Bus]:
        groups: dict[tuple[object, ...], dict[str, Device]] = {}
        used = [feed.source for feed in self.feeds]
        for name, sensor in self.sensors.items():
            if not any(source.startswith(f"{name}.") for source in used):
                raise InputError(f"No input comes from the sensor {name}", "Use it, or remove it.")
            if isinstance(sensor, I2c):
                group = groups.setdefault((sensor.scl, sensor.sda), {})
                if any(isinstance(other, I2c) and other.address == sensor.address for other in group.values()):
                    raise InputError(f"{name} has the address of another sensor on its bus", "Give it its own.")
                group[name] = sensor
            elif not isinstance(sensor, Digital | Encoder):
                groups.setdefault((sensor.sck, sensor.mosi, sensor.miso, sensor.mode), {})[name] = sensor
        settles = (max(getattr(device, "settle", 0) for device in group.values()) for group in groups.values())
        return [
            Bus(group, make_script(group, used), self.hertz, self.periods(settle))
            for group, settle in zip(groups.values(), settles, strict=True)
        ]

    def _list_wires(self) -> list[Wire]:
        def named(owner: str, item: object, mode: str, *fields: str) -> Iterator[Wire]:
            for field in fields:
                if pin := getattr(item, field, None):
                    yield Wire(pin, mode, f"{owner}.{field}")  # type: ignore[arg-type]

        arm = self.pin_map.arm
        wires = list(named("arm", arm, "pull-down" if arm and arm.active == "high" else "pull-up", "pin"))
        for bus in self.buses:
            owner = f"sensors.{next(iter(bus.devices))}"
            wires += named(owner, bus.first, "open-drain", "scl", "sda")
            wires += [*named(owner, bus.first, "output", "sck", "mosi"), *named(owner, bus.first, "pull-up", "miso")]
        for name, sensor in self.sensors.items():
            wires += named(f"sensors.{name}", sensor, "pull-up", "pin", "a", "b")
            wires += named(f"sensors.{name}", sensor, "output", "cs")
        for drive in self.drives:
            wires += named(f"outputs.{drive.name}", drive.output, "output", "pin", "pwm", "direction", "reverse")
        return wires


def _text(ends: Sequence[float]) -> str:
    return f"[{ends[0]:g}, {ends[1]:g}]"


def _identifier(side: str, name: str, ports: Sequence[Port]) -> str:
    """A pin map may call a value by the user's own name for it, or by its identifier."""
    label = aliases(ports).get(name, name)
    require_choice(f"design {side}", label, labels(ports))
    return label


def _check_range(place: str, stated: Range | None, port: Port, optional: bool) -> None:
    """The user states the range in the units that they scaled to, which catches degrees given for radians."""
    low, high = port.span
    if stated is None and not optional:
        raise InputError(
            f"{place} has no range", f"Scale it to the design's units, and add range = {_text(port.span)}."
        )
    if stated and max(abs(stated[0] - low), abs(stated[1] - high)) > TOLERANCE * (high - low):
        raise InputError(
            f"The range of {place} is {_text(stated)}, but {port.own_name} was evolved for {_text(port.span)}",
            "Scale it to the design's units, or evolve again for this range.",
        )
