"""`hwgen quantize`."""

from contextlib import suppress
from json import loads
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hwgen
from hwgen.cli.common import Jobs, Json, Overwrite, Seed, pairs, progress, show, stem_of
from hwgen.core.files import BUILD


def _initial(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return loads(f"[{text}]" if "," in text and not text.startswith("[") else text)
    return text


def quantize(
    function: Annotated[str, Argument(metavar="FILE.py:NAME", help="The algorithm.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The design file. [default: build/NAME.json]")] = None,
    inputs: Annotated[str | None, Option(help="Training data: FILE.npz, FILE.csv or a generator FILE.py:NAME.")] = None,
    ranges: Annotated[
        list[str] | None, Option("--range", metavar="X=LOW:HIGH", help="Or X[3,3]=... for arrays.")
    ] = None,
    state: Annotated[list[str] | None, Option(metavar="X=INITIAL", help="An argument kept from call to call.")] = None,
    formats: Annotated[list[str] | None, Option("--format", metavar="X=s3.12", help="Fix a port's format.")] = None,
    max_error: Annotated[str, Option(help="The bound on the error.")] = "1%",
    metric: Annotated[str, Option(help="relative (the paper's), or absolute for the largest difference.")] = "relative",
    hit_rate: Annotated[str, Option(help="The share of executions that must meet it; 0 for only the mean.")] = "0.99",
    method: Annotated[str, Option(help="sensitivity; the paper's fo, eo, mocga, coarse; or uniform.")] = "sensitivity",
    objective: Annotated[str, Option(help="bits, or area for estimated LUTs.")] = "bits",
    setting: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="A parameter of eo or mocga.")] = None,
    rounding: Annotated[str, Option(help="nearest, floor, zero or even.")] = "nearest",
    overflow: Annotated[str, Option(help="saturate or wrap.")] = "saturate",
    executions: Annotated[int | None, Option(help="In each of the three sets. [default: 100 to 4,000]")] = None,
    evaluations: Annotated[int | None, Option(help="The most error calculations.")] = None,
    embed_source: Annotated[bool, Option("--embed-source", help="Put the algorithm's text into the design.")] = False,
    embed_data: Annotated[
        bool, Option("--embed-data", help="Put some training inputs into it, as test vectors.")
    ] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Convert a floating-point Python function to fixed point.

    \b
      hwgen quantize poly.py:f --range x=-2:2 --range y=0:1 --max-error 0.1% -o f.json
      hwgen quantize filter.py:step --inputs runs.npz --state memory=[0,0]
    """
    options: dict[str, Any] = {k: v for k, v in locals().items() if k not in ("function", "output", "json")}
    from hwgen.core.formats import parse_ranges

    options |= {"ranges": parse_ranges(ranges or ()), "formats": pairs(formats), "setting": pairs(setting)}
    options["state"] = {name: _initial(text) for name, text in pairs(state).items()}
    with progress() as bars:
        r = hwgen.quantize(function, output or BUILD / f"{stem_of(function)}.json", progress=bars, **options)

    def error(value: float) -> str:
        return f"{value:.3g}" if metric == "absolute" else f"{100 * value:.3g}%"

    rows: list[tuple[str, object]] = [("" if k else "Variables", row) for k, row in enumerate(r.variables)]
    if whole := [port.own_name for port in r.design.inputs if port.integer]:
        rows.append(("Integers", f"{', '.join(whole)}; annotate one as float if it can have a fraction"))
    if r.design.defaults:
        rows.append(("Constants", ", ".join(f"{name}={value:g}" for name, value in r.design.defaults.items())))
    if r.unused_columns:
        rows.append(("Not used", f"{', '.join(r.unused_columns)}, in {inputs}"))
    rows += [
        ("Ranges", r.design.describe()["ranges"]),
        ("Bits", f"{r.fractional_bits} fractional bits, after {r.evaluations:,} evaluations in {r.seconds:.1f} s"),
        ("Error", f"{error(r.holdout_error)} on average over unseen executions, {error(r.error)} in training"),
        ("Hit rate", f"{r.hit_rate:.2%} of {r.executions:,} unseen executions are within {error(r.bound)}"),
    ]
    rows += [("Drift", f"{error(r.drift_error or 0)} after 100 times the steps")] * (r.drift_error is not None)
    show(r, json, [*rows, ("Design", r.path)], design=r.path)
