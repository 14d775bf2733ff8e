"""The host driver against the board's logic, bit by bit, on good lines and bad."""

from contextlib import closing, contextmanager
from random import Random

import pytest
from amaranth.lib.crc.catalog import CRC16_GENIBUS
from hypothesis import given
from hypothesis import strategies as st

import hwgen
from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Shape
from hwgen.aen.readout import Readout
from hwgen.aen.sample import lively_network
from hwgen.core import link
from hwgen.core.link import Command
from hwgen.core.progress import SILENT, Stage
from hwgen.flow.board_logic import Contents
from hwgen.flow.connection import Connection
from hwgen.flow.host import Channel
from hwgen.flow.lockstep import Lockstep
from hwgen.flow.sim.wires import Uart, Wires, compile_board, logic_source
from hwgen.flow.verify_link import check_link
from tests.toy import Divider, Ramp

DIVISOR, BAUD = 12, 1_000_000
RAMP = Ramp.make()
"""Its sums carry on from step to step, so a step that runs twice or never spoils every later answer."""


@contextmanager
def line_to(design, arch=None, simulator="verilator", error=0.0):
    source = logic_source(Contents(design, design.architecture(arch), None, 7), DIVISOR, SILENT)
    with closing(Wires(compile_board(source, 0, simulator, SILENT), 0)) as wires:
        yield Uart(wires, DIVISOR * BAUD, round(BAUD * (1 + error)))


def rows_for(design, count, seed=0):
    return design.stimuli(Random(seed), count)["random"]


@given(st.binary(min_size=1) | st.lists(st.sampled_from(b"~}^]"), min_size=1).map(bytes), st.integers(0))
def test_frames_round_trip_and_no_flipped_bit_passes(content, place):
    body = bytearray(link.frame(content)[1:-1])
    assert link.FLAG not in body and link.unframe(bytes(body)) == content
    body[place // 8 % len(body)] ^= 1 << place % 8
    assert link.unframe(bytes(body)) is None


def test_only_two_zeros_are_a_frame_too_short_for_a_header():
    crc = CRC16_GENIBUS(data_width=8)
    assert link.frame(b"123456789")[-3:-1] == crc.compute(b"123456789").to_bytes(2, "big") == b"\xd6\x4e"
    assert all(crc.compute([byte]) != crc.compute([0, 0]) for byte in range(256))


def network(bits, readouts=()):
    outputs = sum(readout.size for readout in readouts) or 2
    return NetworkDesign.of(lively_network(Shape(bits, 3, 5, 2, outputs), Random(bits)), readouts)


@pytest.mark.parametrize(
    ("design", "arch", "simulator"),
    [
        (RAMP, None, "cxxrtl"),
        (Divider.make(), None, "verilator"),
        (network(5), "folded", "verilator"),
        (network(20), "parallel", "verilator"),
        (network(8, [Readout(kind="choice", size=3), Readout(kind="difference", size=2)]), "frozen", "verilator"),
    ],
    ids=["framed", "pipelined", "folded", "wide", "frozen"],
)
@pytest.mark.slow(after=3)
def test_any_design_steps_loads_and_reads_back(design, arch, simulator):
    with line_to(design, arch, simulator) as line:
        board = Connection(Channel(line), design)
        check_link(both := Lockstep(board, design, "", Stage()), board, 60, 0, None)
        assert both.steps["random"] == 60 and bool(both.steps["reload"]) == design.architecture(arch).programmable


@pytest.mark.parametrize("error", [-0.025, 0.025])
def test_a_host_whose_clock_is_off(error):
    with line_to(RAMP, error=error) as line:
        board, rows = Connection(Channel(line), RAMP), rows_for(RAMP, 30)
        assert board.batch(rows) == RAMP.model().batch(rows) and board.retries == 0


class Noisy:
    """Flips, drops, repeats and inserts bytes both ways, and waits no longer than the simulation needs."""

    def __init__(self, line, seed, rate):
        self._line, self._rng, self._rate = line, Random(seed), rate
        self.name, self.baud, self.clock = line.name, line.baud, line.clock

    def _spoil(self, content):
        rng, result = self._rng, bytearray()
        for byte in content:
            faults = [[byte ^ 1 << rng.randrange(8)], [], [byte, byte], [rng.choice(b"\0\xff~}"), byte], b"~\0\0~"]
            result += bytes(rng.choice(faults) if rng.random() < self._rate else [byte])
        return bytes(result)

    def send(self, content):
        self._line.send(self._spoil(content))

    def receive(self, seconds):
        return self._spoil(self._line.receive(0.0005))


def survive_noise(seed):
    with line_to(RAMP) as line:
        board, rows, other = Connection(Channel(Noisy(line, seed, 0.003)), RAMP), rows_for(RAMP, 200), Ramp.make(9)
        assert [board.step(row) for row in rows] == RAMP.model().batch(rows)
        board.load(other)
        assert [board.step(row) for row in rows[:20]] == other.model().batch(rows[:20]) and board.retries > 10


@pytest.mark.parametrize("seed", range(3))
def test_noise_never_runs_a_step_twice(seed):
    survive_noise(seed)


def test_that_check_fails_if_a_retry_is_not_known_for_one(monkeypatch):
    send = Noisy.send

    def forgetful(self, content):
        self._line.send(link.frame(bytes([Command.IDENTIFY])))
        self._line.receive(0.001)
        send(self, content)

    monkeypatch.setattr(Noisy, "send", forgetful)
    with pytest.raises(AssertionError):
        survive_noise(0)


def test_a_new_host_after_a_broken_frame_an_endless_one_and_half_a_step():
    with line_to(RAMP) as line:
        rows = rows_for(RAMP, 5)
        whole = link.frame(bytes([Command.STEP]) + bytes(12))
        for junk in [
            *(whole[:cut] for cut in range(len(whole) - 2)),
            b"~}",
            b"~" + bytes(500),
            link.frame(b"\x03" * 300),
        ]:
            line.send(junk)
            board = Connection(Channel(line), RAMP)
            board.reset()
            assert board.batch(rows) == RAMP.model().batch(rows) and board.retries == 0
        Channel(line).request(Command.STEP, bytes(5))
        (board := Connection(Channel(line), RAMP)).load(RAMP)
        assert board.batch(rows) == RAMP.model().batch(rows)


def test_a_load_that_is_cut_off_runs_nothing_even_after_a_reset():
    design = network(5)
    with line_to(design, "folded") as line:
        Channel(line).request(Command.WRITE, bytes([0, 1, 2, 3, 4, 5]))
        line.wires.reset()
        board, rows = Connection(Channel(line), design), rows_for(design, 20)
        assert not board.holds(design)
        with pytest.raises(hwgen.RejectedError, match="only part of a design"):
            board.step(rows[0])
        board.load(design)
        assert board.holds(design) and board.batch(rows) == design.model().batch(rows)


def test_a_board_that_restarts_is_noticed():
    with line_to(RAMP) as line:
        board = Connection(Channel(line), RAMP)
        line.wires.reset()
        with pytest.raises(hwgen.RejectedError, match="has restarted"):
            board.step(rows_for(RAMP, 1)[0])
