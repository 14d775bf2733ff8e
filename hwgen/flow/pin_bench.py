"""A standalone board between models of its sensors and meters on its outputs, as a controller for a plant."""

from collections import deque
from collections.abc import Sequence

from hwgen.core import link
from hwgen.core.design import Architecture
from hwgen.core.errors import InputError
from hwgen.core.ports import flatten
from hwgen.flow.host import Channel
from hwgen.flow.lockstep import Lockstep
from hwgen.flow.sim.devices import Surroundings
from hwgen.flow.sim.wires import Uart
from hwgen.pins.pin_map import HOST
from hwgen.pins.plan import Plan
from hwgen.pins.telemetry import Exchange, Order

_SLACK = 300
"""Cycles. A board's periods count from the end of its reset, which is at most this long."""


class PinBench:
    """Each call shows an observation to the sensors, runs one period, and returns what the output pins command.

    The pins must equal the golden model behind the plan's scalings, and so must the telemetry. The first call arms.
    """

    def __init__(
        self, plan: Plan, core: Architecture, uart: Uart, channel: Channel, world: Surroundings, both: Lockstep
    ) -> None:
        self._channel = channel
        self._plan, self._uart, self._world, self._both = plan, uart, world, both
        self._wires, self._exchange = uart.wires, Exchange(plan)
        self._computed = _SLACK + plan.busy_cycles(core)
        # Wait for two whole pulses where there is time. A slower output may show any recent command.
        room = (plan.period - self._computed) // 2
        self._measured = self._computed + max((2 * d.period for d in plan.drives if 2 * d.period < room), default=0)
        lags = (-(-max(2 * d.period + self._computed - self._measured, 0) // plan.period) for d in plan.drives)
        self._commanded = [deque([0], maxlen=lag + 1) for lag in lags]
        self._history: dict[int, tuple[list[int], list[int]]] = {}
        self._origins: dict[str, int] = {}
        self._heard, self._awaiting, self._steps = b"", False, 0

    def __call__(self, observation: Sequence[float]) -> list[float]:
        plan, wires = self._plan, self._wires
        counts = [feed.count_for(value) for feed, value in zip(plan.feeds, observation, strict=True)]
        fed = [k for k, feed in zip(counts, plan.feeds, strict=True) if feed.source == HOST]
        sensed = {feed.source: k for feed, k in zip(plan.feeds, counts, strict=True) if feed.source != HOST}
        if not self._steps:
            self._arm(fed)
            self._origins = {name: sensed.get(f"{name}.position", 0) for name in self._world.wheels}
        left = -wires.now % plan.period
        if self._steps:
            self._post(Order.FEED, fed, left)
        for name, origin in self._origins.items():  # An encoder counts from where it was armed.
            if f"{name}.position" in sensed:
                sensed[f"{name}.position"] -= origin
        shown = self._world.show(sensed, left - 8)
        counts = [shown.get(feed.source, k) for feed, k in zip(plan.feeds, counts, strict=True)]
        inputs = [scaling(k) for scaling, k in zip(plan.input_scalings, counts, strict=True)]
        self._steps += 1
        self._history[self._steps] = inputs, (outputs := self._both.model.step(inputs))
        wires.run(left + self._measured)
        for feed, k in zip(plan.feeds, counts, strict=True):
            if not feed.cutoff[0] <= k <= feed.cutoff[1]:
                raise self._both.fail(f"{feed.label} left its cutoff, which stops the motors")
        self._check_telemetry()
        action = self._measure(outputs)
        self._both.count_step()
        return action

    def _frame(self, order: Order, fed: Sequence[int]) -> bytes:
        header = self._channel.next_header(link.Command.EXCHANGE)
        return link.frame(bytes([header]) + self._exchange.request(order, fed))

    def _arm(self, fed: Sequence[int]) -> None:
        """Time the order to arrive after one period's work, so that the next period has the first step."""
        frame, period = self._frame(Order.ARM | Order.FEED, fed), self._plan.period
        length = self._uart.cycles(len(frame))
        self._wires.run(max(drive.period for drive in self._plan.drives))  # For the meters to forget old pulses.
        self._wires.run((self._computed - length - self._wires.now) % period)
        self._uart.send(frame)
        self._wires.run(length)
        self._awaiting = True
        for wheel in self._world.wheels.values():
            wheel.position = 0

    def _post(self, order: Order, fed: Sequence[int], left: int) -> None:
        frame = self._frame(order, fed) if fed or not self._awaiting else b""
        if fed and (self._awaiting or self._uart.cycles(len(frame)) + _SLACK > left):
            remedy = "Raise the board's baud rate, or evolve for a lower rate."
            raise InputError("The link is too slow to bring the host's inputs in every period", remedy)
        self._uart.send(frame)
        self._awaiting = True

    def _check_telemetry(self) -> None:
        *bodies, self._heard = (self._heard + self._uart.take()).split(bytes([link.FLAG]))
        for content in map(link.unframe, filter(None, bodies)):
            if content is None:
                raise self._both.fail("the telemetry is damaged")
            self._awaiting, state = False, self._exchange.reply(content[2:], bool(content[1] & link.Status.ARMED))
            if state.stopped_by and content[0] >> link.COMMAND_BITS:
                raise self._both.fail(f"the board stopped: {'; '.join(state.stopped_by)}")
            if state.armed and state.steps and (state.inputs, state.outputs) != self._history.get(state.steps):
                told = f"the inputs {state.inputs} and outputs {state.outputs}"
                raise self._both.fail(f"the board reports {told}, not {self._history.get(state.steps)}")

    def _measure(self, outputs: Sequence[int]) -> list[float]:
        """An output that no pin carries rests."""
        plan, codes = self._plan, dict[int, list[float]]()
        for k, (drive, meter) in enumerate(zip(plan.drives, self._world.meters, strict=True)):
            first, *minus = (outputs[source] for source in drive.sources)
            self._commanded[k].append(expected := plan.output_scalings[k](first - sum(minus)))
            if (length := meter.length()) not in self._commanded[k]:
                raise self._both.fail(f"the pulses of {drive.name} last {length} cycles, not {expected}")
            code = (length - drive.line.intercept) / drive.line.slope if length else 0.0
            for source, share in zip(drive.sources, (max(code, 0), max(-code, 0)) if minus else (code,), strict=True):
                codes.setdefault(source, []).append(share)
        means = {source: sum(shares) / len(shares) for source, shares in codes.items()}
        return [port.decode(means.get(k, 0)) for k, port in enumerate(flatten(plan.design.outputs)) if not port.flag]
