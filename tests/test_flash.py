"""`flash` and `run`, through pyserial, with virtual boards and a stand-in for the programmer."""

import errno
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random
from types import SimpleNamespace

import pytest
import serial
from serial.tools import list_ports

import hwgen
from hwgen.api import flash
from tests.toy import Ramp


@pytest.fixture(autouse=True)
def usb(monkeypatch):
    """The serial ports that the machine seems to have. Tests never look at its real ones."""
    monkeypatch.setattr(list_ports, "comports", lambda: ports)
    monkeypatch.setattr(flash, "REAPPEAR_SECONDS", 0)
    ports = []
    return ports


def plug(usb, folder, number, device, product=0x6015):
    (chip := folder / f"1-{number}").mkdir(exist_ok=True)
    (chip / "busnum").write_text("1\n")
    (chip / "devnum").write_text(f"{number}\n")
    place = {"location": f"1-{number}:1.{len(usb)}", "usb_device_path": str(chip), "serial_number": None}
    usb.append(SimpleNamespace(device=str(device), vid=0x0403, pid=product, **place))


@pytest.fixture
def programmer(tmp_path, monkeypatch):
    """Sets what the programmer does, and gives a function that lists the arguments of its calls."""

    def install(script="true"):
        tool, log = tmp_path / "programmer", tmp_path / "calls"
        tool.write_text(f'#!/bin/sh\necho "$@" >> {log}\n{script}\n')
        tool.chmod(0o755)
        log.write_text("")
        monkeypatch.setenv("OPENFPGALOADER", str(tool))
        return lambda: log.read_text().splitlines()

    return install


@pytest.fixture
def blank(tmp_path):
    """A port with nothing behind it, under a name that can be pointed elsewhere."""
    master, slave = os.openpty()
    (tmp_path / "port").symlink_to(os.ttyname(slave))
    yield tmp_path / "port"
    os.close(master)
    os.close(slave)


@pytest.fixture
def ramp(tmp_path):
    hwgen.register_kind(Ramp)
    Ramp.make(3).save(tmp_path / "ramp.json")
    return tmp_path / "ramp.json"


def test_a_blank_board_is_programmed_and_then_only_loaded(cli, ramp, usb, blank, programmer, tmp_path):
    plug(usb, tmp_path, 4, blank)
    with hwgen.virtual_board(ramp) as board:
        calls = programmer(f"ln -sf {board.port} {blank}")
        status, result = cli("flash", ramp, "--board", "ulx3s-85f")
        assert (status, result["action"], result["persistent"]) == (0, "programmed", False)
        assert calls() == [f"--board ulx3s --write-sram {Path(result['bitstream']).absolute()}"]
        (other := Ramp.make(5)).save("other.json")
        assert cli("flash", "other.json", "--board", "ulx3s-85f")[1]["action"] == "loaded" and len(calls()) == 1
        with hwgen.connect(other, board.port) as connection:
            assert connection.policy()([1, 0, 0, 0, 0, 0]) == [5] * 5
        with pytest.raises(hwgen.RejectedError, match="does not hold this design's parameters"):
            hwgen.connect(ramp, board.port)
        assert cli("flash", "other.json", "--board", "ulx3s-85f", "--persist")[1]["persistent"]
        assert "--write-flash" in calls()[1]

        # The programmer says that all is well, and leaves the other design there.
        status, result = cli("flash", ramp, "--board", "ulx3s-85f", "--force")
        assert status == 1 and "still holds another design" in result["error"]


def test_a_board_that_stays_silent_is_a_failure(cli, ramp, blank, programmer):
    programmer()
    status, result = cli("flash", ramp, "--board", "ulx3s-85f", "--port", blank)
    assert status == 1 and "reported success, but the board does not answer" in result["error"]


def test_a_flash_chip_is_overwritten_only_with_consent(cli, ramp, usb, blank, programmer, tmp_path):
    plug(usb, tmp_path, 4, tmp_path / "jtag", 0x6010)
    plug(usb, tmp_path, 4, blank, 0x6010)
    with hwgen.virtual_board(ramp) as board:
        calls = programmer(f"ln -sf {board.port} {blank}")
        status, result = cli("flash", ramp, "--board", "icebreaker")
        assert status == 2 and "--persist" in result["error"]
        with pytest.raises(hwgen.InputError, match="will be lost"):
            hwgen.flash(ramp, "icebreaker", confirm=lambda _: False)
        assert "--write-flash" in cli("flash", ramp, "--board", "icebreaker", "--dry-run")[1]["commands"][0]
        assert not calls()
        assert hwgen.flash(ramp, "icebreaker", confirm=lambda _: True).persistent and len(calls()) == 1


def test_two_boards_must_be_told_apart(cli, ramp, usb, tmp_path):
    for number in (4, 12):
        plug(usb, tmp_path, number, tmp_path / f"tty{number}")
    status, result = cli("flash", ramp, "--board", "ulx3s-85f")
    assert status == 1 and "2 boards" in result["error"] and "--port" in result["error"]
    command = cli("flash", ramp, "--board", "ulx3s-85f", "--port", tmp_path / "tty12", "--dry-run")[1]["commands"][0]
    assert "--busdev-num 1:12" in command
    # The real programmer takes every option, and gets as far as looking for the board.
    impossible = shlex.split(command.replace("1:12", "250:250"))
    assert "unable to open ftdi device" in subprocess.run(impossible, capture_output=True, text=True).stderr


@pytest.mark.parametrize("board", ["ulx3s-85f", "icebreaker", "tangnano9k", "arty-a7"])
def test_no_board_with_the_real_programmer(cli, ramp, programmer, board):
    # IDs that no device has, so that this is safe on a desk with a board on it.
    programmer(f'exec {shutil.which("openFPGALoader")} --vid 0xfffe --pid 0xfffe "$@"')
    status, result = cli("flash", ramp, "--board", board)
    assert status == 1 and f"No {board} is connected" in result["error"]


def test_no_permission_and_no_programmer(cli, ramp, programmer, monkeypatch):
    programmer("echo 'unable to open ftdi device: -4 (usb_open() failed)'; exit 1")
    assert "udev rules" in cli("flash", ramp, "--board", "ulx3s-85f")[1]["error"]
    monkeypatch.setenv("OPENFPGALOADER", "absent")
    status, result = cli("flash", ramp, "--board", "ulx3s-85f")
    assert status == 2 and "apt install openfpgaloader" in result["error"]

    def forbidden(*_, **__):
        raise serial.SerialException(errno.EACCES, "Permission denied")

    monkeypatch.setattr(serial, "Serial", forbidden)
    assert "dialout" in cli("flash", ramp, "--port", "somewhere")[1]["error"]


def test_a_served_board_lasts_across_programs(cli, design, design_file, tmp_path):
    (other := design.sibling(Random(1))).save("other.json")
    (tmp_path / "rows.csv").write_text("x0,x1,x2\n" + "0.5,-1,0.25\n0,1,1\n" * 40)
    command = [sys.executable, "-m", "hwgen", "flash", design_file, "--virtual", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")["port"]
            assert cli("flash", "other.json", "--port", port)[1]["action"] == "loaded"
            status, result = cli("run", "other.json", "rows.csv", "--port", port, "-o", "board.csv")
            assert (status, result["steps"], result["mismatches"]) == (0, 80, 0)
            assert cli("run", "other.json", "rows.csv", "-o", "model.csv")[0] == 0
            assert Path("board.csv").read_text() == Path("model.csv").read_text()
            with hwgen.connect(other, port) as board:
                assert "Another program" in cli("run", "other.json", "rows.csv", "--port", port)[1]["error"]
                # A board that claims one design and computes another.
                board._channel.request(6, bytes.fromhex(design.parameter_id))
            status, result = cli("run", design_file, "rows.csv", "--port", port)
            assert status == 1 and result["mismatches"] > 0 and "on the board" in result["first_mismatch"]["problem"]
        finally:
            server.terminate()
    assert server.returncode == 0
    assert cli("run", "other.json", "rows.csv", "--port", tmp_path / "gone")[0] == 1


@pytest.mark.slow(seconds=20)
def test_evolving_on_a_board_gives_the_same_file_and_run_the_same_fitness(cli):
    plant = f"{Path(__file__).parents[1]}/examples/robot/robot.py:robot"
    options = "evolve", plant, "--genes", 3, "--molecules", 1, "--evaluations", 200, "--seed", 2
    soft, hard = cli(*options, "-o", "soft.json")[1], cli(*options, "-o", "hard.json", "--port", "virtual")[1]
    assert soft["steps"] == hard["steps"] > 1000 and Path("soft.json").read_bytes() == Path("hard.json").read_bytes()
    model, board = (
        cli("run", "hard.json", "--task", plant, "--episodes", 3, *port)[1] for port in ((), ("--port", "virtual"))
    )
    assert (model["fitness"], model["steps"], 0) == (board["fitness"], board["steps"], board["mismatches"])
