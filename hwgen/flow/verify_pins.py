"""The runs that check a standalone board: its loop through the pins, and every reason for its motors to rest."""

from collections.abc import Callable, Sequence

from hwgen.core.design import Architecture
from hwgen.flow.connection import Connection
from hwgen.flow.lockstep import Lockstep
from hwgen.flow.pin_bench import PinBench
from hwgen.flow.sim.devices import Surroundings
from hwgen.flow.sim.wires import Uart
from hwgen.pins.pin_map import HOST
from hwgen.pins.plan import Plan
from hwgen.pins.rtl.guard import DEBOUNCE_SECONDS
from hwgen.pins.telemetry import STOPS

Controller = Callable[[Sequence[float]], Sequence[float]]


class PinChecks:
    def __init__(
        self, plan: Plan, core: Architecture, uart: Uart, world: Surroundings, board: Connection, both: Lockstep
    ) -> None:
        self._plan, self._core, self._uart, self._world, self._board, self._both = plan, core, uart, world, board, both
        self._host_values = [feed.port.decode(feed.resting) for feed in plan.feeds if feed.source == HOST]

    def run(self, closed_loop: Callable[[Controller], None]) -> None:
        both, plan = self._both, self._plan
        both.begin("unarmed")
        self._wait(4 + max((bus.settle_periods for bus in plan.buses), default=0))
        if any(meter.moved for meter in self._world.meters):
            raise both.fail("an output moved before the board was armed")
        both.count_step()
        if plan.pin_map.arm:
            both.begin("arming pin")
            self._arming_pin()

        both.begin("closed-loop")
        both.model.reset()
        closed_loop(PinBench(plan, self._core, self._uart, self._board.channel, self._world, both))
        self._uart.receive(0)
        self._world.show(
            {source: count for source, count in self._world.resting.items() if ".position" not in source}, 0
        )
        self._board.disarm()
        both.begin("safety")
        self._stops()

    def _wait(self, periods: int, feed: bool = False) -> None:
        """The wheels rock, so that they do not count as stalled."""
        for k in range(periods):
            if feed:
                self._board.feed(self._host_values)
            for wheel in self._world.wheels.values():
                wheel.turn(-1 if k % 2 else 1, self._plan.period)
            self._uart.wires.run(self._plan.period)

    def _expect_rest(self, event: str, cause: str | None) -> None:
        meters = self._world.meters
        self._uart.wires.run(max(drive.line.high * (drive.output.type == "servo") for drive in self._plan.drives))
        for meter in meters:
            meter.moved = not meter.at_rest
        self._wait(2)
        if any(meter.moved for meter in meters) or (state := self._board.telemetry()).armed:
            raise self._both.fail(f"the outputs did not rest after {event}")
        if cause and not any(cause in text for text in state.stopped_by):
            raise self._both.fail(
                f"after {event} the board gave as its reason: {'; '.join(state.stopped_by) or 'none'}"
            )
        self._both.count_step()

    def _arming_pin(self) -> None:
        """A switch is left on, as a host needs it to be."""
        arm, periods = self._plan.pin_map.arm, self._plan.periods(DEBOUNCE_SECONDS) + 2
        assert arm is not None

        def move(*positions: bool) -> None:
            for pressed in positions:
                self._world.press(pressed)
                self._wait(periods, feed=True)

        move(False, True)
        if not (state := self._board.telemetry()).armed:
            raise self._both.fail(f"the {arm.kind} did not arm the board: {'; '.join(state.stopped_by) or 'no reason'}")
        move(*((False,) if arm.kind == "switch" else (False, True, False)))
        self._expect_rest(f"the {arm.kind} turned them off", None)
        move(*[True] * (arm.kind == "switch"))
        self._board.disarm()

    def _stops(self) -> None:
        plan, board, world = self._plan, self._board, self._world
        for name, chip in world.chips.items():
            board.arm(self._host_values)
            chip.connected = False
            self._wait(2, feed=True)
            self._expect_rest(f"{name} was unplugged", name)
            chip.connected = True
            chip.power_up()
        for k, feed in enumerate(plan.feeds):
            reach = range(feed.line.reading.lowest, feed.line.reading.highest + 1)
            beyond = next((c for c in (feed.cutoff[1] + 1, feed.cutoff[0] - 1) if c in reach), None)
            if beyond is not None and self._exceed(k, beyond):
                self._expect_rest(f"{feed.label} left its cutoff", None)
        board.arm(self._host_values)
        self._wait(plan.periods(plan.pin_map.link_timeout) + 2)
        self._expect_rest("the host fell silent", STOPS[0])
        if board.identity.programmable:
            board.arm(self._host_values)
            board.load(plan.design)
            self._expect_rest("a load", STOPS[1])

    def _exceed(self, index: int, count: int) -> bool:
        """Arm, and take one input to this count for a while. False if no wheel can turn so far or so fast."""
        plan, feed = self._plan, self._plan.feeds[index]
        wheel = self._world.wheels.get(feed.source.partition(".")[0])
        if wheel and abs(count) > plan.period // 5:
            return False
        self._board.arm(self._host_values)
        if feed.source == HOST:
            hosted = [other for other in plan.feeds if other.source == HOST]
            self._board.feed(
                [other.port.offset + other.port.unit * (count if other is feed else other.resting) for other in hosted]
            )
        elif wheel:
            for _ in range(2):
                wheel.turn(count + (1 if count > 0 else -1), plan.period)
                self._uart.wires.run(plan.period)
        else:
            self._world.show({feed.source: count}, 0)
        self._wait(2)
        if not wheel:
            self._world.show({feed.source: feed.resting}, 0)
        return True
