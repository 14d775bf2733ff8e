"""Standalone boards: the worked example, every kind of sensor and actuator, and what must be refused."""

import re
from contextlib import closing, contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
from amaranth import Cat, Module
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

import hwgen
from hwgen.aen.interface import Interface
from hwgen.aen.network import Network, Output, Shape
from hwgen.aen.sample import lively_network
from hwgen.api.target import find_target
from hwgen.api.tasks import find_task
from hwgen.core.progress import SILENT
from hwgen.flow.connection import Connection
from hwgen.flow.host import Channel
from hwgen.flow.sim.devices import Surroundings
from hwgen.flow.sim.wires import Uart, Wires, compile_board, logic_source
from hwgen.pins.rtl.scaler import Scaler
from hwgen.pins.scaling import Line, to_fixed_point
from hwgen.pins.sensors import Reading

EXAMPLE = Path(__file__).parents[1] / "examples/robot"
ROBOT, PINS = f"{EXAMPLE}/robot.py:robot", EXAMPLE / "robot.toml"


@pytest.fixture(scope="module")
def robot():
    return hwgen.evolve(ROBOT, genes=4, molecules=0, evaluations=200_000).design


@pytest.mark.slow(seconds=25)
def test_the_example_balances_through_its_pins(robot):
    result = hwgen.verify(robot, pins=PINS, task=replace(find_task(ROBOT), steps=400))
    assert result.passed, result.mismatch
    assert result.runs["closed-loop"] == 400 and result.runs["safety"] == 7 and result.fitness > 0.9


@pytest.mark.slow(seconds=30)
def test_the_example_builds(robot, tmp_path):
    built = hwgen.build(robot, output=tmp_path, pins=PINS)
    assert built.board == "icebreaker" and built.fmax_mhz > built.clock_mhz and built.bitstream.exists()


@contextmanager
def bench(design, pins=PINS):
    target = find_target(design, None, pins)
    plan, count = target.plan, len(target.plan.wires)
    with closing(
        Wires(compile_board(logic_source(target.unbuilt(), 12, SILENT), count, "verilator", SILENT), count)
    ) as wires:
        world = Surroundings(plan, wires)
        board = Connection(Channel(Uart(wires, 12e6, 1_000_000)), design, plan)

        def wait(periods):
            for _ in range(periods):
                board.feed()
                wires.run(plan.period)
            return board.telemetry()

        yield board, world, wires, wait


def test_limits_stalls_resets_and_silence():
    """Of a network that drives flat out whenever the robot turns."""
    signs, places = (1, -1), [{"identifier": 0, "proximity": 127}, {"identifier": 127, "proximity": 127}]
    genes = [
        place | {"slope": 127, "offset": 0, "weights": (0, 127 * sign, 0, 0, 0, 0)}
        for place, sign in zip(places, signs, strict=True)
    ]
    outputs = [place | {"proximity": 0} for place in places]
    network = Network(bits=8, inputs=[{"identifier": 60}] * 4, genes=genes, molecules=[], outputs=outputs)
    with bench(Interface.of(find_task(ROBOT), 8).design(network)) as (board, world, wires, wait):
        world.show({"imu.gyro_y": 10_000}, 0)
        board.arm()
        assert abs(wait(3).outputs[0]) > 120 and abs(world.meters[0].length()) == 540  # 0.9 of 600 cycles.
        assert world.meters[0].length() == -world.meters[1].length()
        with pytest.raises(hwgen.RejectedError, match="Disarm it first"):
            board.step([0] * 4)
        assert wait(105).stopped_by == ("wheel is silent",) and world.meters[0].at_rest

        board.arm()
        world.chips["imu"].power_up()  # A dip in its supply: it answers, but is asleep.
        assert wait(2).stopped_by == ("imu is silent",)
        world.i2c[0].stretch = 300
        board.arm()
        world.i2c[0].stretch = 200_000
        assert wait(3).stopped_by == ("imu is silent",) and world.meters[0].at_rest
        world.i2c[0].stretch = 0

        board.arm()
        assert wait(1).armed and not world.meters[0].at_rest
        world.press(True)
        wires.reset()
        assert world.meters[0].at_rest
        world.meters[0].moved = False
        wires.run(2_000_000)
        assert not world.meters[0].moved  # Not even with the button held.


@pytest.mark.slow
def test_a_network_with_every_gene_suppressed_rests():
    network = lively_network(Shape(8, 4, 4, 1, 2), Random(0))
    gag = network.molecules[0].model_copy(update={"output_proximity": 127})
    design = Interface.of(find_task(ROBOT), 8).design(network.model_copy(update={"molecules": (gag,)}))
    with bench(design) as (board, world, _, wait):
        board.arm()
        assert wait(3).armed and not any(meter.moved for meter in world.meters)


def test_a_virtual_board_arms_and_gives_telemetry(robot, monkeypatch):
    monkeypatch.setattr("hwgen.flow.connection._SETTLE_MARGIN", 0)  # As if the machine were very busy.
    with hwgen.connect(robot, "virtual", pins=PINS) as board:
        board.arm()
        assert board.feed().steps > 0 and board.disarm() and not board.telemetry().armed


EVERYTHING = """
board = "icebreaker"
rate = 500
link_timeout = 0.02
arm = {pin = "10", kind = "switch", active = "high"}
[sensors]
bump = {type = "digital", pin = 4}
wheel = {type = "encoder", a = 2, b = 47, motor = "motor"}
adc = {type = "mcp3008", sck = 45, mosi = 3, miso = 48, cs = 46}
[sensors.gauge]
type = "spi"
sck = 45
mosi = 3
miso = 48
cs = 44
settle = 0
setup = [[0x20, 7]]
expect = [[0x0F, 0x33]]
registers.x = {address = 0x28, order = "little", shift = 4}
[sensors.slow]
type = "spi"
mode = 1
sck = 43
mosi = 38
miso = 34
cs = 31
settle = 0
expect = [[1, 0xA5]]
registers.y = {address = 2, bytes = 1, signed = false}
[sensors.compass]
type = "i2c"
scl = 42
sda = 36
address = 0x1E
settle = 0.004
registers.z = {address = 3, bytes = 3}
[inputs]
a = {from = "bump.level"}
b = {from = "wheel.speed", scale = 1e-4, range = [-1, 1], cutoff = [-2, 2]}
c = {from = "adc.ch5", scale = -2, offset = 3, range = [-1, 1], cutoff = [-2, 2]}
d = {from = "gauge.x", scale = 1e-3, range = [-1, 1], cutoff = [-2, 2]}
e = {from = "slow.y", scale = 0.02, offset = -2.5, range = [-1, 1], cutoff = [-2, 2]}
f = {from = "compass.z", scale = 1e-6, range = [-1, 1], cutoff = [-2, 2]}
g = {from = "host", cutoff = [-0.95, 0.95]}
[outputs]
motor = {type = "motor", from = "u", minus = "v", range = [0, 1], pwm = 32, direction = 28, duty_limit = 1}
servo = {type = "servo", from = "w", range = [-1, 1], pin = 27, frequency = 300}
lamp = {type = "digital", from = "u", pin = 25}
"""


def peek(state, observation):
    for k in range(1, 7):
        observation[k] = 1.8 * (state[0] * (7.0 + 10.0 * k) % 1.0) - 0.9
    observation[0] = observation[1] > 0


def stir(state, action):
    state[0] = (state[0] * 997.0 + action[0] * 6.18 + 0.1) % 1.0
    return 1.0, False


STIRRER = hwgen.Plant(
    name="stirrer",
    states=("hash",),
    observations=(hwgen.Channel("a", 0, 1), *(hwgen.Channel(name, -1, 1) for name in "bcdefg")),
    actions=(hwgen.Channel("u", 0, 1), hwgen.Channel("v", 0, 1), hwgen.Channel("w", -1, 1)),
    steps=40,
    period=0.002,
    reset=lambda rng: [0.37],
    observe=peek,
    step=stir,
)


def verify_everything(folder, **options):
    (folder / "pins.toml").write_text(EVERYTHING)
    network = lively_network(Shape(8, 7, 4, 0, 4), Random(4))
    genes = tuple(gene.model_copy(update={"proximity": 127, "slope": 12}) for gene in network.genes)
    taps = tuple(Output(identifier=gene.identifier, proximity=0) for gene in genes)
    design = Interface.of(STIRRER, 8).design(network.model_copy(update={"genes": genes, "outputs": taps}))
    return hwgen.verify(design, pins=folder / "pins.toml", task=STIRRER, steps=5, **options)


@pytest.mark.parametrize(
    "level", [pytest.param("rtl", marks=pytest.mark.slow), pytest.param("netlist", marks=pytest.mark.slow(seconds=180))]
)
def test_every_kind_of_sensor_and_actuator(tmp_path, level):
    result = verify_everything(tmp_path, level=level)
    assert result.passed, result.mismatch
    assert result.runs["safety"] == 12 and all(len(set(column)) > 3 for column in result.episode.actions.T)


@pytest.mark.parametrize("first", [11, 12])
@pytest.mark.slow
def test_no_request_of_the_pin_bench_is_taken_for_a_retry(tmp_path, monkeypatch, first):
    """From 11, the host's last request before the closed loop has the sequence number 0."""
    monkeypatch.setattr("secrets.randbelow", lambda _: first)
    assert verify_everything(tmp_path).passed


@pytest.mark.parametrize(
    ("target", "broken", "message"),
    [
        ("rtl.guard.Cat", lambda _, *rest: Cat(0, *rest), "did not rest"),
        ("rtl.encoder.delayed", lambda m, value: value, "(reports the inputs|pulses of motor)"),
        ("rtl.pulses.abs", lambda value: value.as_unsigned(), "pulses of motor"),
    ],
    ids=["guard", "encoder", "pulses"],
)
@pytest.mark.slow(after=1)
def test_broken_circuits_fail(tmp_path, monkeypatch, target, broken, message):
    monkeypatch.setattr(f"hwgen.pins.{target}", broken, raising=False)
    assert re.search(message, verify_everything(tmp_path).mismatch.problem)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rate = 200", "rate = 100", "evolved for 200 Hz"),
        ("range = [-2, 2]", "range = [-115, 115]", "gyro was evolved for [-2, 2]"),
        ("range = [-2, 2]", "", "inputs.gyro has no range"),
        ("scale = 0.0174533", "scale = 0.001", "reaches [-0.5, "),
        ("scale = 0.0174533", "scale = 0", "reaches [0, 0]"),
        ("[inputs.speed]", "[inputs.sped]", "no design input 'sped'"),
        ("imu.gyro_y", "imu.gyro_w", "imu.gyro_z"),
        ('"pmod_1:7"', '"43"', "serves both outputs.left.pwm and outputs.right.pwm"),
        ('"pmod_1:7"', '"6"', "the link"),
        ('"pmod_1:7"', '"pmod_1:5"', "no pin pmod_1:5"),
        ('"pmod_1:7"', '"4]; exec rm"', "pattern"),
        ('direction = "pmod_1:2"\nreverse = "pmod_1:3"', "", "no direction pin"),
        ("duty_limit = 0.9", "duty_limit = 90", "duty_limit"),
        ("duty_limit", "duty_limt", "duty_limt"),
        ("cutoff = [-4, 4]", "cutoff = [4, -4]", "lower end first"),
        ('type = "mpu6050"', 'type = "mpu6050"\nfrequency = 10000', "of a period of 5 ms"),
    ],
)
def test_a_map_that_does_not_suit_is_refused(robot, tmp_path, old, new, message):
    (tmp_path / "pins.toml").write_text(PINS.read_text().replace(old, new))
    with pytest.raises(hwgen.HwgenError, match=re.escape(message)):
        hwgen.build(robot, output=tmp_path, pins=tmp_path / "pins.toml")


def test_an_output_whose_silence_means_reverse_is_refused(robot):
    drive = robot.outputs[0].model_copy(update={"offset": -1.0, "scale": 2 / 127})
    with pytest.raises(hwgen.InputError, match="would not rest"):
        find_target(robot.model_copy(update={"outputs": (drive,)}), None, PINS)


@st.composite
def lines(draw):
    reading = Reading(draw(st.integers(1, 32)), draw(st.booleans()))
    slope = draw(st.sampled_from([-1, 1])) * 2 ** draw(st.floats(-20, 10))
    return Line(reading, slope, draw(st.floats(-300, 300)), draw(st.integers(-500, 0)), draw(st.integers(1, 500)))


@settings(max_examples=25)
@given(st.lists(lines(), min_size=1, max_size=3), st.randoms(use_true_random=True))
def test_the_scaler_equals_its_model_which_rounds_the_real_line(some, rng):
    scalings = to_fixed_point(some)
    m = Module()
    m.submodules.scaler = scaler = Scaler(scalings)

    async def drive(context):
        for _ in range(6):
            counts = [rng.randint(x.reading.lowest, x.reading.highest) >> rng.randrange(x.reading.width) for x in some]
            for signal, count in zip(scaler.counts, counts, strict=True):
                context.set(signal, count)
            context.set(scaler.start, 1)
            await context.tick()
            context.set(scaler.start, 0)
            await context.tick().repeat(sum(line.reading.width + 5 for line in some))
            assert not context.get(scaler.busy)
            for line, scaling, result, count in zip(some, scalings, scaler.results, counts, strict=True):
                real = min(max(Fraction(line.slope) * count + Fraction(line.intercept), line.low), line.high)
                assert context.get(result) == scaling(count) and abs(scaling(count) - real) <= 0.52

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(drive)
    simulator.run()
