"""`approx`: the smallest circuit that can be found for a function."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from hwgen.api.circuits import OUR_FAULT, Circuit, Workshop, keep
from hwgen.api.options import claim_design, command_line
from hwgen.approximator import functions, literature
from hwgen.approximator.design import SLOWNESS, ApproxDesign
from hwgen.approximator.explore import Fabric
from hwgen.approximator.search import Budget, search, usual_evaluations
from hwgen.approximator.spec import Spec, make_spec, tabulate
from hwgen.core.columns import column_names
from hwgen.core.design import Provenance
from hwgen.core.errors import InputError, RejectedError, ToolError, require_choice, require_range
from hwgen.core.files import PathLike
from hwgen.core.formats import parse_error, parse_ranges, port_of
from hwgen.core.outputs import Outputs, origin_of
from hwgen.core.progress import SILENT, Progress
from hwgen.core.table import csv_bytes, is_table
from hwgen.core.user_code import import_callable, is_python, signature_of, spec_of
from hwgen.reporting.front import plot_approximators
from hwgen.search.pareto import undominated
from hwgen.search.processes import check_jobs
from hwgen.search.seeds import check_seed

_FRONT_BOUNDS, _LOOSEST, _FRONT_TABLE_BITS = 7, 0.06, 12


@dataclass(frozen=True)
class Approximated(Circuit):
    inputs_checked: int
    latency_cycles: int
    evaluations: int
    seconds: float
    front: tuple[Circuit, ...]
    """With `front`: ours, and then the literature's."""
    plot: Path | None


def _find_curve(function: str | Callable[[float], Any], columns: list[str]) -> tuple[str, functions.Curve, list[str]]:
    """Its name, its values, and the user's names for its input and its output."""
    if isinstance(function, str) and is_table(function):
        return Path(function).stem, *functions.from_points(Path(function), columns)
    if columns:
        raise InputError("--inputs and --outputs name a CSV file's columns", "For formats, use --input and --output.")
    if isinstance(function, str) and not is_python(function):
        name = functions.ALIASES.get(function.lower(), function.lower())
        require_choice("function", name, [*functions.NAMED, "FILE.py:NAME", "FILE.csv"])
        return name, functions.NAMED[name].curve, ["x", "y"]
    given = import_callable(function) if isinstance(function, str) else function
    name = getattr(given, "__name__", "function")
    arguments = list(signature_of(given).parameters) if inspect.isfunction(given) else []
    return name, functions.from_function(name, given), [next(iter(arguments), "x"), "y"]


def approx(
    function: str | Callable[[float], Any],
    path: PathLike | None = None,
    *,
    input: str | None = None,
    output: str | None = None,
    range: str | tuple[float, float] | None = None,
    inputs: str | None = None,
    outputs: str | None = None,
    max_error: str | float | None = None,
    mean_error: str | float | None = None,
    monotone: bool = True,
    method: str = "search",
    target: str = "ice40",
    clock: float | None = None,
    dsp: bool = False,
    bram: bool = False,
    front: bool = False,
    time: float | None = None,
    evaluations: int | None = None,
    embed_data: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Approximated:
    """Approximate a function from the format `input` to the format `output`, and write the design to `path`, if given.

    Raises `RejectedError` if the bound, by default 1 ulp for a search, cannot be met.
    """
    given, began = dict(locals()), perf_counter()
    require_choice("target", target, SLOWNESS)
    for option, most in (("clock", 2000), ("time", 10**6), ("evaluations", 10**14)):
        require_range(option, 1 if given[option] is None else given[option], 0.001, most)
    check_seed(seed)
    method, cores, source = literature.method_name(method), check_jobs(jobs), spec_of(function)
    name, curve, titles = _find_curve(function, column_names(inputs) + column_names(outputs))
    files = Outputs([origin_of([source], ApproxDesign.kind)], [source], overwrite)
    file = claim_design(files, path)
    folder = file.with_name(f"{file.stem}-front") if front and file else None
    if folder:
        files.claim_front(folder, f"*-{'[0-9a-f]' * 8}.json")
    usual = functions.NAMED[name] if curve is getattr(functions.NAMED.get(name), "curve", None) else None
    if method not in ("search", "table") and usual is not functions.NAMED["sigmoid"]:
        raise InputError(f"The method {method} is for the sigmoid", "Use search or table.")
    if usual is None and not (input and output):
        raise InputError(f"The formats of {name} are not known", "Give them, as in --input s3.4 --output u0.8.")
    if front and file is None:
        raise InputError("A front is written beside the design", "Give its path.")
    x, y = port_of("x", input or getattr(usual, "input", "")), port_of("y", output or getattr(usual, "output", ""))
    x, y = x.called(titles[0]), y.called(titles[1])
    if isinstance(range, str):
        range = parse_ranges([f"x={range.rpartition('=')[2]}"])["x"]
    exact = tabulate(name, curve, x, y, range or (usual.domain if usual and not input else None))
    bound, mean = (
        default if text is None else parse_error(text, y.unit, y.unit * 2**y.width) / y.unit
        for text, default in ((max_error, 1.0 if method == "search" else math.inf), (mean_error, math.inf))
    )
    spec, fabric = make_spec(x, y, exact, bound, mean, monotone), Fabric(target, dsp, bram)
    words = function if isinstance(function, str) else name
    origin = Provenance(
        command=command_line(inspect.signature(approx), "approx", words, given), seed=seed, sources=(source,)
    )
    shop, spent = Workshop(name, fabric, clock, origin, cores, sampled=embed_data or usual is not None), 0

    def searched(spec: Spec, share: float) -> list[Circuit]:
        nonlocal spent
        moves = evaluations or (None if time else usual_evaluations(spec))
        with progress.stage(f"Searching at {spec.max_error:.3g} ulp", 1) as stage:
            budget = Budget(moves and math.ceil(moves * share), time and time * share)
            finalists, history = search(spec, fabric, budget, seed, cores, stage)
        if not finalists:
            raise RejectedError(f"No circuit was found for {name}", "Allow a larger error, or use a narrower --input.")
        spent += history[-1][0]
        with progress.stage(f"Synthesising {len(finalists)} finalists for {target}"):
            circuits = shop.measure(spec, "search", [finalist[:2] for finalist in finalists], history)
        if not all(spec.accepts(circuit.design.truth_table()) for circuit in circuits):
            raise ToolError("A finalist breaks the bound or the order", OUR_FAULT)
        return sorted(circuits, key=lambda c: (c.luts, c.dsps + c.brams, c.delay_ns))

    def generated(method: str) -> Circuit:
        with progress.stage(f"Synthesising {method} for {target}"):
            return shop.measure(spec, method, [(literature.generate(method, x, y, exact), method)])[0]

    circuits = searched(spec, 0.5 if front else 1) if method == "search" else [generated(method)]
    errors = np.abs(circuits[0].design.truth_table() - exact)
    if errors.max() > bound or errors.mean() > mean:
        cause = f"The error of {method} is {errors.max():.4g} ulp at x = {(x.lowest + errors.argmax()) * x.unit:.9g}"
        raise RejectedError(f"{cause}, and {errors.mean():.4g} on average", "Allow that, or leave out --method.")
    with progress.stage("Checking the Verilog on every input"):
        best, points, plot = keep(circuits[0], file, files, progress), list[Circuit](), None
    if folder:
        least = max(spec.errors(spec.nearest).largest, 0.5)
        others = np.geomspace(least, max(_LOOSEST * 2**y.width, 4 * least), _FRONT_BOUNDS).tolist()
        circuits = circuits * (method == "search")
        for error in others:
            circuits += searched(make_spec(x, y, exact, error, math.inf, monotone), 0.5 / len(others))
        peers = ["table"] * (x.width <= _FRONT_TABLE_BITS)
        peers += [*literature.HALVES, "sig_236p", "sig_337p"] * (usual is functions.NAMED["sigmoid"])
        ours = undominated(circuits, lambda c: (round(c.max_error_ulps, 2), c.luts, c.delay_ns))
        for circuit in (*ours, *map(generated, peers)):
            points.append(
                keep(circuit, folder / f"{circuit.method}-{circuit.design.shape_id[:8]}.json", files, progress)
            )
        columns = "method", "max_error_ulps", "mean_error_ulps", "luts", "delay_ns", "monotone"
        rows = [[*(getattr(c, column) for column in columns), c.path.name] for c in points if c.path]
        picture = plot_approximators(rows, f"{name}, {x.format} to {y.format}, {target}")
        files.write_front(folder, csv_bytes([*columns, "design"], rows), picture)
        plot = folder / "front.png"
    effort = {"evaluations": spent, "seconds": round(perf_counter() - began, 2), "front": tuple(points), "plot": plot}
    return Approximated(**vars(best), inputs_checked=len(exact), latency_cycles=best.design.pipeline.latency, **effort)  # type: ignore[arg-type]
