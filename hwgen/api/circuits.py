"""Approximators as designs, measured and checked by Yosys."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hwgen.approximator.design import SLOWNESS, ApproxDesign
from hwgen.approximator.explore import Fabric
from hwgen.approximator.spec import Spec
from hwgen.core.design import Provenance
from hwgen.core.errors import ToolError
from hwgen.core.outputs import Outputs
from hwgen.core.planes import Codes
from hwgen.core.progress import Progress
from hwgen.flow import evidence
from hwgen.flow.combinational import export_combinational, first_difference
from hwgen.flow.resources import TOP, logic_area
from hwgen.flow.sim.source import Source
from hwgen.flow.verilog import export
from hwgen.graph.cost import critical_ns
from hwgen.graph.graph import Graph

_SAMPLES, _STRETCHES = 512, 128
OUR_FAULT = "This is a fault in hwgen; report it."


@dataclass(frozen=True)
class Circuit:
    """Errors are over every input. Resources are Yosys's, and the delay of the combinational form is an estimate."""

    path: Path | None
    method: str
    structure: str
    luts: int
    dsps: int
    brams: int
    delay_ns: float
    max_error: float
    mean_error: float
    max_error_ulps: float
    mean_error_ulps: float
    monotone: bool
    design: ApproxDesign = field(repr=False)


class Workshop:
    """Turns graphs into designs, and has Yosys measure and check them."""

    def __init__(
        self, name: str, fabric: Fabric, clock: float | None, origin: Provenance, jobs: int, sampled: bool
    ) -> None:
        """If `sampled`, the designs keep some of the real function's values."""
        self._sampled = sampled
        self._name, self._fabric, self._clock, self._origin, self._jobs = name, fabric, clock, origin, jobs

    def measure(self, spec: Spec, method: str, graphs: Sequence[tuple[Graph, str]], history: Any = ()) -> list[Circuit]:
        with ThreadPoolExecutor(self._jobs) as threads:
            return list(threads.map(lambda pair: self._circuit(spec, method, pair[0], pair[1], tuple(history)), graphs))

    def _circuit(self, spec: Spec, method: str, graph: Graph, structure: str, history: Any) -> Circuit:
        (target, dsp, bram), unit = self._fabric, spec.y.unit
        places = np.unique(np.linspace(0, len(spec.exact) - 1, _SAMPLES).astype(int)).tolist()
        fields = {"inputs": [spec.x], "outputs": [spec.y], "function": self._name, "graph": graph, "target": target}
        samples = [(spec.x.lowest + k, float(f"{spec.exact[k] * unit:.12g}")) for k in places]
        design = ApproxDesign.model_validate(
            fields | {"clock_mhz": self._clock, "samples": samples if self._sampled else ()}
        )
        # Block RAM needs a clock.
        verilog = export(design, TOP, design.architecture(), False) if bram else export_combinational(design, TOP)
        outputs = design.truth_table()
        used, errors = logic_area(verilog, target, dsp, bram), spec.errors(outputs)
        scores = {"max_error_ulps": errors.largest, "mean_error_ulps": errors.mean, "luts": used["luts"]}
        provenance = self._origin.model_copy(update={"scores": scores, "history": history})
        design = design.model_copy(update={"provenance": provenance, "error_band": _error_band(spec, outputs)})
        size = used["luts"], used["dsps"], used["brams"], round(critical_ns(graph) * SLOWNESS[target], 1)
        return Circuit(None, method, structure, *size, errors.largest * unit, errors.mean * unit, *errors, design)


def _error_band(spec: Spec, outputs: Codes) -> tuple[tuple[int, float, float], ...]:
    """Rounded outward to a tenth of an ulp. It says how good the circuit is, and holds no value of the function."""
    stretches = np.array_split(outputs - spec.exact, min(_STRETCHES, len(outputs) // 4))
    band, first = [], spec.x.lowest
    for errors in stretches:
        band.append((first, math.floor(10 * errors.min()) / 10, math.ceil(10 * errors.max()) / 10))
        first += len(errors)
    return tuple(band)


def keep(circuit: Circuit, path: Path | None, files: Outputs, progress: Progress) -> Circuit:
    """Only after its Verilog has equalled its model on every input."""
    source = Source(export_combinational(circuit.design, TOP, progress).encode())
    if mismatch := first_difference(circuit.design, source, TOP, progress):
        raise ToolError(f"The circuit failed its check: {mismatch.problem}", OUR_FAULT)
    runs = {"exhaustive": 1 << circuit.design.inputs[0].width}
    evidence.record(circuit.design, "verify", "combinational", mismatch=None, runs=runs, simulator="gates")
    if path:
        files.save(path, circuit.design)
    return replace(circuit, path=path)
