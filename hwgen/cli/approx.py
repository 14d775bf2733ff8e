"""`hwgen approx`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import hwgen
from hwgen.cli.common import Jobs, Json, Overwrite, Seed, progress, show, stem_of
from hwgen.core.files import BUILD

_FUNCTIONS = "sigmoid, tanh, gelu, silu, softplus, exp, log2, reciprocal, sqrt, sin, FILE.py:NAME or FILE.csv."
_METHODS = "search or table; for the sigmoid also plan, zhang, alippi, a-law, sig_XYZ, solution-a, solution-b."


def approx(
    function: Annotated[str, Argument(help=_FUNCTIONS)],
    path: Annotated[Path | None, Option("-o", help="The design file. [default: build/FUNCTION.json]")] = None,
    input: Annotated[str | None, Option(metavar="FORMAT", help="Such as s3.4; up to 24 bits.")] = None,
    output: Annotated[str | None, Option(metavar="FORMAT", help="Such as u0.8; up to 32 bits.")] = None,
    range: Annotated[str | None, Option(metavar="LOW:HIGH", help="Outside it, the output holds still.")] = None,
    inputs: Annotated[str | None, Option(help="A CSV file's x column, if it has more than two.")] = None,
    outputs: Annotated[str | None, Option(help="Its y column.")] = None,
    max_error: Annotated[str | None, Option(help="Such as 2ulp, 1% of full scale or 0.01. [default: 1ulp]")] = None,
    mean_error: Annotated[str | None, Option(help="A bound on the mean, too.")] = None,
    monotone: Annotated[bool, Option(help="Keep a monotone function monotone.")] = True,
    method: Annotated[str, Option(help=_METHODS)] = "search",
    target: Annotated[str, Option(help="ice40, ecp5 or xc7.")] = "ice40",
    clock: Annotated[float | None, Option(help="MHz, to pipeline for.")] = None,
    dsp: Annotated[bool, Option("--dsp", help="Allow DSP blocks.")] = False,
    bram: Annotated[bool, Option("--bram", help="Allow block RAM.")] = False,
    front: Annotated[bool, Option("--front", help="Also write the trade-off of error, LUTs and delay.")] = False,
    time: Annotated[float | None, Option(help="Search for so many seconds.")] = None,
    evaluations: Annotated[int | None, Option(help="Try so many changes, which is repeatable.")] = None,
    embed_data: Annotated[bool, Option("--embed-data", help="Keep some of your function's values, for plots.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Find a small circuit for a function, and check it on every input.

    \b
      hwgen approx sigmoid --input s3.4 --output u0.8 --max-error 1ulp -o sigmoid.json
      hwgen approx sensor.csv --input u10.0 --output s7.2 --max-error 0.5
    """
    options: dict[str, Any] = {k: v for k, v in locals().items() if k not in ("function", "path", "json")}
    with progress() as bars:
        r = hwgen.approx(function, path or BUILD / f"{stem_of(function)}.json", progress=bars, **options)
    (x,), (y,) = r.design.inputs, r.design.outputs
    blocks = f", {r.dsps} DSPs" * dsp + f", {r.brams} block RAMs, with the pipeline" * bram
    rows: list[tuple[str, object]] = [
        ("Design", r.path),
        ("Circuit", f"{r.structure}, from {x.own_name} ({x.format}) to {y.own_name} ({y.format})"),
        ("Size", f"{r.luts} LUTs on {target}{blocks}"),
        ("Error", f"at most {r.max_error_ulps:.4g} ulp ({r.max_error:.3g}), {r.mean_error_ulps:.3g} ulp on average"),
        ("Checked", f"all {r.inputs_checked:,} inputs, in model and Verilog; {'not ' * (not r.monotone)}monotone"),
        ("Timing", f"about {r.delay_ns:g} ns, or {r.latency_cycles} cycles pipelined"),
        ("Search", f"{r.evaluations:,} changes tried, {r.seconds:.1f} s in all"),
    ]
    if r.front:
        rows.append(("Front", "max ulps  LUTs  delay (ns)"))
        rows += [("", f"{c.max_error_ulps:8.2f}  {c.luts:4}  {c.delay_ns:10}  {c.path}") for c in r.front]
        rows.append(("Plot", r.plot))
    show(r, json, rows, design=r.path)
