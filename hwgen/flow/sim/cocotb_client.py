"""A cocotb simulation under Verilator in a child process, driven over a pipe."""

import contextlib
import multiprocessing
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hwgen.core.progress import Progress
from hwgen.flow.sim import cocotb_build
from hwgen.flow.sim.driver import ProtocolFault
from hwgen.flow.sim.harness import TOP, Harness
from hwgen.flow.sim.source import Source
from hwgen.flow.tools import ToolFailure


def build(source: Source, harness: Harness, trace: bool, progress: Progress) -> Path:
    sources = {source.name: source.content, "harness.sv": harness.verilog().encode()}
    return cocotb_build.build(sources, TOP, trace)


class Session:
    def __init__(self, program: Path, harness: Harness, settings: tuple[int, ...], trace: Path | None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="hwgen-")
        folder = Path(self._scratch.name)
        self._log = folder / "log"
        self._pipe, theirs = multiprocessing.Pipe()
        environment = cocotb_build.environment(TOP, "hwgen.flow.sim.cocotb_server", folder / "results.xml")
        with theirs, self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [
                    program,
                    *cocotb_build.RUN_OPTIONS,
                    *(["--trace", "--trace-file", str(trace)] if trace else []),
                ],
                cwd=folder,
                env=environment | {"HWGEN_BENCH_FD": str(theirs.fileno())},
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
            self._pipe.send((harness, *settings))

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            self._pipe.send((method, arguments))
            answer = self._pipe.recv()
        except EOFError, ConnectionError:
            self._process.wait()
            raise ToolFailure("cocotb", self._log.read_text(errors="replace")) from None
        if isinstance(answer, ProtocolFault):
            raise answer
        return answer

    def close(self) -> None:
        with contextlib.suppress(ConnectionError, subprocess.TimeoutExpired):
            self._pipe.send(None)
            self._process.wait(timeout=10)
        self._process.kill()
        self._process.wait()
        self._pipe.close()
        self._scratch.cleanup()
