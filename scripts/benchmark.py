"""Measures the figures in docs/results.md. Run it on an idle machine, through scripts/benchmark."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random
from time import perf_counter

BENCHMARKS = {}


def benchmark(function):
    BENCHMARKS[function.__name__] = function
    return function


def command(*arguments, cwd, **environment):
    """Run hwgen in a new process. Returns its output, its seconds and its peak memory in MB."""
    began = perf_counter()
    line = [sys.executable, "-m", "hwgen", *map(str, arguments)]
    with subprocess.Popen(
        line, cwd=cwd, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(line)} failed: {output.decode()}")
    return json.loads(output) if "--json" in arguments else output, perf_counter() - began, usage.ru_maxrss / 1024


def timed(function, *arguments):
    began = perf_counter()
    return function(*arguments), perf_counter() - began


@benchmark
def rollout(folder):
    """Controller steps, plant included, on one core, beside JAX."""
    if len(cores := os.sched_getaffinity(0)) > 1:
        # JAX sizes its thread pool when it is imported, so this needs a process of its own.
        subprocess.run(
            [sys.executable, __file__, "--quiet", "rollout"],
            check=True,
            preexec_fn=lambda: os.sched_setaffinity(0, {min(cores)}),
        )
        return
    import jax
    import numpy as np
    from jax_rollout import make_rollout

    from hwgen.aen.network import Shape
    from hwgen.aen.population import Encoding
    from hwgen.aen.rollout import Rollout
    from hwgen.tasks.pendulum import PENDULUM

    start = PENDULUM.starts(None, 1)
    for bits, genes, count in [(8, 12, 500), (8, 12, 5000), (8, 120, 500), (16, 12, 500), (32, 12, 500)]:
        shape = Shape(bits, 10, genes, 3, 2)
        encoding, ours = Encoding(shape), Rollout(shape, PENDULUM)
        population = encoding.decode(np.random.default_rng(0).random((count, encoding.size)))
        outcome = ours(population, start)
        runs = {"hwgen": lambda p=population, run=ours: run(p, start)}
        if (bits, genes) == (8, 12):
            for sum_type in (np.int32, np.float32):
                peer = make_rollout(shape, PENDULUM.steps, sum_type)
                runs[sum_type] = lambda p=population, run=peer: jax.block_until_ready(run(p, start[0]))
                # JAX has its own sine, and the plant is chaotic, so a few episodes part ways.
                agreeing = np.mean(np.abs(runs[sum_type]()[0] - outcome.fitness[:, 0]) < 1e-4)
                assert agreeing > 0.8, f"the peer agrees on only {agreeing:.0%} of the episodes"
        rounds = [[timed(run)[1] for run in runs.values()] for _ in range(5 if count < 1000 else 2)]
        own, *peers = np.min(rounds, axis=0) * 1e9 / outcome.steps.sum()
        beside = f", JAX {min(peers):.0f} ns: {min(peers) / own:.1f} times" if peers else ""
        print(f"  {count} networks of {genes} genes at {bits} bits: {own:.1f} ns a live step{beside}", flush=True)


@benchmark
def table2(folder):
    """The paper's Table II run: its genetic algorithm, 500 x 200, from the fixed start, on two cores."""
    arguments = (
        "evolve",
        "pendulum",
        "--optimizer",
        "ga",
        "--starts",
        "fixed",
        "--population",
        500,
        "--jobs",
        2,
        "--json",
    )
    command(*arguments, "--generations", 1, cwd=folder)
    for seed in range(5):
        result, seconds, memory = command(*arguments, "--generations", 200, "--seed", seed, cwd=folder)
        print(
            f"  seed {seed}: search {result['seconds']:.2f} s, command {seconds:.2f} s, {memory:.0f} MB,",
            f"fitness {result['fitness']:.3f}",
        )


@benchmark
def search(folder):
    """The default search, scored on 100 unseen starts."""
    results = [command("evolve", "pendulum", "--seed", seed, "--json", cwd=folder)[0] for seed in range(10)]
    print("  fitness by seed:", *(f"{result['holdout_fitness']:.3f}" for result in results))
    print(f"  median {statistics.median(result['seconds'] for result in results):.1f} s")


@benchmark
def demo(folder):
    """The demo with every cache empty, then warm with another seed, so that nothing of its design is cached."""
    caches = {name: str(folder / name) for name in ("HWGEN_CACHE", "YOWASP_CACHE_DIR", "NUMBA_CACHE_DIR")}
    print(f"  doctor --install: {command('doctor', '--install', cwd=folder, **caches)[1]:.0f} s")
    for seed, state in enumerate(("cold", "warm")):
        r, seconds, _ = command("demo", "--seed", seed, "--json", cwd=folder, **caches)
        print(
            f"  {state}: {seconds:.0f} s, fitness {r['holdout_fitness']:.3f},",
            f"{r['luts']} LUTs, {r['dsps']} DSPs, {r['fmax_mhz']:.0f} MHz",
        )


@benchmark
def startup(folder):
    """Quick commands."""
    for genes in (12, 240):
        command("evolve", "pendulum", "--genes", genes, "--evaluations", 100, "-o", f"{genes}-genes.json", cwd=folder)
    for arguments in (["--help"], ["info", "12-genes.json"], ["info", "240-genes.json"]):
        print(" ", *arguments, f"{statistics.median(command(*arguments, cwd=folder)[1] for _ in range(7)):.2f} s")


def reference(folder, bits=8, genes=20):
    """The paper's Table IV network: 10 inputs, 20 genes, 3 molecules, 2 outputs. Its parameters are random."""
    from hwgen.aen.design import NetworkDesign
    from hwgen.aen.network import Shape
    from hwgen.aen.sample import lively_network

    name = f"reference-{bits}-{genes}.json"
    NetworkDesign.of(lively_network(Shape(bits, 10, genes, 3, 2), Random(1))).save(folder / name)
    return name


@benchmark
def table4(folder):
    """The parallel reference network with its AXI4-Lite port, under synth_xilinx."""
    for bits in (8, 32):
        used = command("info", reference(folder, bits), "--synth", "xc7", "--bus", "axi-lite", "--json", cwd=folder)[0]
        elements = used["resources"].pop("elements")
        for name, row in {**elements, "total": used["resources"]}.items():
            print(f"  {bits} bits, {name}: {row}", flush=True)


@benchmark
def boards(folder):
    """The reference network on each board, and the demo's controller frozen, after routing."""
    command("evolve", "pendulum", cwd=folder)
    builds = [(reference(folder), "--board", board) for board in ("ulx3s-85f", "icebreaker", "icestick")]
    for arguments in [*builds, ("build/pendulum.json", "--board", "ulx3s-85f", "--arch", "frozen")]:
        r = command("build", *arguments, "--json", cwd=folder)[0]
        print(f"  {r['board']}, {r['architecture']}, lanes {r['lanes']}:", end=" ")
        print(*(f"{r[key]} {key}" for key in ("luts", "dsps", "brams", "fmax_mhz", "clock_mhz")), sep=", ", end=", ")
        print(
            *(
                f"{k} {r[f'{k}_cycles']} = {1e3 * r[f'{k}_cycles'] / r['fmax_mhz']:.0f} ns"
                for k in ("latency", "interval")
            )
        )


@benchmark
def routed(folder):
    """The parallel reference network with its AXI4-Lite port, routed on the ULX3S's FPGA without pins."""
    from hwgen.flow.tools import bundled, yosys

    core = command("verilog", reference(folder), "--bus", "axi-lite", "--name", "core", "--json", cwd=folder)[0]
    yosys(["read_verilog build/core.v", "synth_ecp5 -top core -json core.json"], folder)
    options = "--85k --package CABGA381 --speed 6 --out-of-context --seed 1 --json core.json --report report.json"
    bundled("nextpnr-ecp5").run(*options.split(), cwd=folder)
    fmax = min(clock["achieved"] for clock in json.loads((folder / "report.json").read_text())["fmax"].values())
    print(f"  {core['interval_cycles']} cycles at {fmax:.1f} MHz: {core['interval_cycles'] / fmax:.3f} us a step")


@benchmark
def export(folder):
    """`hwgen verilog` as the network grows."""
    for arch in ("parallel", "folded", "frozen"):
        for genes in (20, 100, 200):
            _, seconds, memory = command("verilog", reference(folder, genes=genes), "--arch", arch, cwd=folder)
            print(
                f"  {arch}, {genes} genes, {(genes + 3) * (genes + 10)} weights: {seconds:.1f} s, {memory:.0f} MB",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--quiet", action="store_true", help="leave out the headings")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; choose from {', '.join(BENCHMARKS)}")
    for name in options.names or BENCHMARKS:
        if not options.quiet:
            print(f"{name}: {BENCHMARKS[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            BENCHMARKS[name](Path(folder))


if __name__ == "__main__":
    main()
