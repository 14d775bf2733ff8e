"""`quantize`: a floating-point algorithm in fixed point, with the fewest bits that meet an error bound."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from types import FunctionType
from typing import Any

import numpy as np
from pydantic import ValidationError

from hwgen.api.options import claim_design, command_line
from hwgen.core.design import Provenance, thinned
from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.core.files import PathLike
from hwgen.core.formats import parse_error
from hwgen.core.outputs import Outputs, origin_of
from hwgen.core.progress import SILENT, Progress
from hwgen.core.record import Record, first_problem
from hwgen.core.user_code import import_callable, signature_of, spec_of
from hwgen.search.processes import check_jobs
from hwgen.search.seeds import check_seed
from hwgen.wordlength.conversion import Conversion
from hwgen.wordlength.data import gather
from hwgen.wordlength.design import QuantizedDesign, Row, parse_format
from hwgen.wordlength.judge import Goal
from hwgen.wordlength.paper_searches import EoSettings, MocgaSettings
from hwgen.wordlength.semantics import OVERFLOWS, ROUNDINGS, Modes

METHODS: dict[str, type[Record]] = dict.fromkeys(("sensitivity", "fo", "coarse", "uniform"), Record)
METHODS |= {"eo": EoSettings, "mocga": MocgaSettings}


@dataclass(frozen=True)
class Quantized:
    design: QuantizedDesign = field(repr=False)
    path: Path | None
    method: str
    fractional_bits: int
    """Of all the variables together: the paper's p_t."""
    evaluations: int
    bound: float
    error: float
    """The mean over the training set. A relative error is a fraction, not a percentage."""
    holdout_error: float
    hit_rate: float
    """These two are over a third set, which played no part."""
    drift_error: float | None
    """With state: the worst at the end of other runs, a hundred times as long."""
    executions: int
    """In each set."""
    proven: bool
    variables: tuple[Row, ...]
    unused_columns: tuple[str, ...]
    """Those of the training data that name no argument."""
    seconds: float


def quantize(
    function: str | Callable[..., Any],
    output: PathLike | None = None,
    *,
    inputs: PathLike | Callable[..., Any] | Mapping[str, Any] | None = None,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    state: Mapping[str, Any] | None = None,
    formats: Mapping[str, str] | None = None,
    max_error: str | float = "1%",
    metric: str = "relative",
    hit_rate: str | float = 0.99,
    method: str = "sensitivity",
    objective: str = "bits",
    setting: Mapping[str, Any] | None = None,
    rounding: str = "nearest",
    overflow: str = "saturate",
    executions: int | None = None,
    evaluations: int | None = None,
    embed_source: bool = False,
    embed_data: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Quantized:
    """Convert a function, and write the design to `output` if that is given. Raises `RejectedError` if none passes."""
    given, began = dict(locals()), perf_counter()
    choices = {"metric": ("relative", "absolute"), "method": METHODS, "objective": ("bits", "area")}
    for option, names in (choices | {"rounding": ROUNDINGS, "overflow": OVERFLOWS}).items():
        require_choice(option, given[option], names)
    for option in ("executions", "evaluations"):
        require_range(option, 2 if given[option] is None else given[option], 1 + (option == "executions"), 10**9)
    check_seed(seed)
    bound, rate = (parse_error(text, np.nan, 1) for text in (max_error, hit_rate))
    require_range("max-error", bound, 1e-300, 1e18)
    require_range("hit-rate", rate := rate / 100 if rate > 1 else rate, 0, 1)
    if objective == "area" and method != "sensitivity":
        raise InputError(f"The method {method} only counts bits", "Leave out --method or --objective.")
    try:
        settings = METHODS[method].model_validate({name.replace("-", "_"): x for name, x in (setting or {}).items()})
    except ValidationError as error:
        remedy = f"The method {method} has: {', '.join(METHODS[method].model_fields) or 'none'}."
        raise InputError(f"A setting is wrong: {first_problem(error)}", remedy) from None
    code = inspect.unwrap(import_callable(function, plain=True) if isinstance(function, str) else function)
    if not isinstance(code, FunctionType):
        remedy = "Write one with def, outside any class, with what an object remembers as arguments."
        raise InputError(f"{function} is not a plain function", remedy)
    source = spec_of(function)
    files = Outputs([origin_of([source], QuantizedDesign.kind)], [source, inputs], overwrite)
    path = claim_design(files, output)
    states, ranges = _states(code, state or {}), ranges or {}
    goal = Goal(bound, metric == "absolute", rate, metric == "absolute" and "%" in str(max_error))

    with progress.stage("Running the algorithm in floating point"):
        data = gather(code, inputs, ranges, states, executions, seed, formats or ())
        spans, pinned = (
            {key.partition("[")[0]: span for key, span in ranges.items()},
            {k: parse_format(x) for k, x in (formats or {}).items()},
        )
        conversion = Conversion(code, data, states, spans, pinned, Modes(rounding, overflow), goal, check_jobs(jobs))
    judge = conversion.judge
    with progress.stage("Searching for word lengths") as judge.stage:
        judge.budget = evaluations or np.inf
        design = conversion.design(conversion.search(method, objective, settings, seed), embed_source, embed_data)
    final, bound = design.arithmetic.formats, judge.goal.bound
    errors, unseen = judge.errors(final, conversion.training), judge.errors(final, conversion.holdout)
    scores = {"fractional_bits": sum(form.frac for form in final), "evaluations": judge.evaluations, "bound": bound}
    scores |= {
        "error": float(errors.mean()),
        "holdout_error": float(unseen.mean()),
        "hit_rate": float(np.mean(unseen <= bound)),
    }
    drift = {"drift_error": float(judge.errors(final, conversion.drift).max())} if conversion.drift else {}
    command = command_line(
        inspect.signature(quantize), "quantize", function if isinstance(function, str) else code.__name__, given
    )
    origin = Provenance(
        command=command, seed=seed, sources=(source,), scores=scores | drift, history=thinned(judge.history)
    )
    design = design.model_copy(update={"provenance": origin})
    if path:
        files.save(path, design)
    facts: dict[str, Any] = {"drift_error": None, "executions": len(errors), "proven": design.proven} | scores | drift
    rows = tuple(design.table(conversion.source.reveal))
    return Quantized(
        design,
        path,
        method,
        variables=rows,
        unused_columns=data.unused,
        seconds=round(perf_counter() - began, 2),
        **facts,
    )


def _states(function: FunctionType, given: Mapping[str, Any]) -> dict[str, Any]:
    """In the order of the arguments."""
    order, states = list(signature_of(function).parameters), {}
    for name in sorted(given, key=lambda name: [*order, name].index(name)):
        try:
            states[name] = np.asarray_chkfinite(given[name], float)
        except TypeError, ValueError:
            raise InputError(
                f"The state {name} cannot start as {given[name]!r:.40}", "Give a number, or a list such as [0,0]."
            ) from None
    return states
