"""Benchmarks of networks: their search, their hardware and their boards."""

import json
import os
import statistics
import subprocess
import sys
from random import Random

from measuring import benchmark, command, timed


def handed_to_one_core(name):
    """JAX sizes its thread pool when it is imported, so a benchmark beside it needs a process of its own."""
    if len(cores := os.sched_getaffinity(0)) == 1:
        return False
    line = [sys.executable, sys.argv[0], "--quiet", name]
    subprocess.run(line, check=True, preexec_fn=lambda: os.sched_setaffinity(0, {min(cores)}))
    return True


@benchmark
def whole(folder):
    """Whole `evolve` commands on one core, start-up included, beside JAX's time for only their episodes."""
    if handed_to_one_core("whole"):
        return
    import jax
    import numpy as np
    from jax_rollout import make_rollout

    from hwgen.aen.network import Shape
    from hwgen.aen.population import Encoding
    from hwgen.tasks.pendulum import PENDULUM

    encoding, start = Encoding(Shape(8, 10, 12, 3, 2)), PENDULUM.starts(None, 1)[0, :4]
    population = encoding.decode(np.random.default_rng(0).random((500, encoding.size)))
    peers = [make_rollout(encoding.shape, PENDULUM.steps, sum_type) for sum_type in (np.int32, np.float32)]

    def peer_seconds():
        """For one step of one network. JAX's scan runs every step, also those after an episode has ended."""
        runs = (
            [timed(lambda p=peer: jax.block_until_ready(p(population, start)))[1] for _ in range(9)] for peer in peers
        )
        return min(map(statistics.median, runs)) / (500 * PENDULUM.steps)

    command("evolve", "pendulum", "--evaluations", 1000, cwd=folder)
    table_2 = "--optimizer", "ga", "--starts", "fixed"
    for label, options, seeds in (("Table II", table_2, 5), ("default", (), 2)):
        for seed in range(seeds):
            before = peer_seconds()
            result, seconds, _ = command("evolve", "pendulum", *options, "--seed", seed, "--json", cwd=folder)
            # The default search cuts most episodes short, which JAX could do too.
            steps = result["evaluations"] * PENDULUM.steps if options else result["steps"]
            peer = steps * (before + peer_seconds()) / 2
            print(
                f"  {label}, seed {seed}: {seconds:.1f} s, {1e9 * seconds / result['steps']:.1f} ns a live step;",
                f"JAX {peer:.0f} s: {peer / seconds:.1f} times",
                flush=True,
            )


@benchmark
def rollout(folder):
    """Controller steps, plant included, on one core, beside JAX."""
    if handed_to_one_core("rollout"):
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
                runs[sum_type] = lambda p=population, run=peer: jax.block_until_ready(run(p, start[0, :4]))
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


def spread(values):
    return f"lowest {min(values):.3f}, median {statistics.median(values):.3f}, highest {max(values):.3f}"


@benchmark
def search(folder):
    """The default search, scored on 100 unseen starts."""
    for task, seeds in (("pendulum", 5), ("pendulum-3", 1), ("pendulum-5", 1)):
        runs = [command("evolve", task, "--seed", seed, "--json", cwd=folder) for seed in range(seeds)]
        print(f"  {task}, {seeds} seeds: {spread([r['holdout_fitness'] for r, *_ in runs])},", end=" ")
        print(f"at most {max(seconds for _, seconds, _ in runs):.0f} s", flush=True)


@benchmark
def budget(folder):
    """The default search at the paper's budget and size, from the fixed start: 50 seeds, then 3 at every width."""
    common = "evolve", "pendulum", "--starts", "fixed", "--evaluations", 100_000, "--json"
    runs = command(*common, "--repeats", 50, cwd=folder)[0]["runs"]
    print(f"  8 bits: {spread([run['fitness'] for run in runs])}", flush=True)
    runs = command(*common, "--repeats", 3, "--sweep", f"bits={','.join(map(str, range(4, 33)))}", cwd=folder)[0][
        "runs"
    ]
    medians = {
        runs[k]["settings"]["bits"]: statistics.median(r["fitness"] for r in runs[k : k + 3]) for k in range(0, 87, 3)
    }
    print("  medians:", *(f"{bits}: {median:.3f}" for bits, median in medians.items()))


@benchmark
def gym(folder):
    """Seconds of search until a controller meets the mark on 100 unseen seeds, beside neat-python, on two cores."""
    from neat_peer import seconds_to_reach

    marks = {"CartPole-v1": 475, "MountainCarContinuous-v0": 90, "Acrobot-v1": -100, "Pendulum-v1": -200}
    for name, mark in marks.items():
        seeds = range(3 if name in ("Acrobot-v1", "Pendulum-v1") else 9)
        ours = [
            command("evolve", f"gym:{name}", "--target", mark, "--seed", k, "--jobs", 2, "--json", cwd=folder)
            for k in seeds
        ]
        times = [r["seconds"] if r["holdout_fitness"] >= mark else float("inf") for r, *_ in ours]
        limit = max(4 * statistics.median(times), 5)
        peer = [seconds_to_reach(name, mark, k, 2, limit) or float("inf") for k in seeds]
        print(f"  {name}: hwgen {spread(times)}; as a command {statistics.median(s for _, s, _ in ours):.1f};", end=" ")
        print(
            f"returns {spread([r['holdout_fitness'] for r, *_ in ours])}; NEAT, given {limit:.0f} s: {spread(peer)}",
            flush=True,
        )
    result, seconds, _ = command("evolve", "gym:Pendulum-v1", "--json", cwd=folder)
    print(f"  Pendulum-v1 with no target: {result['holdout_fitness']:.0f} in {seconds:.0f} s")


@benchmark
def area(folder):
    """The front of `--minimize-area`."""
    result, seconds, _ = command("evolve", "pendulum", "--minimize-area", "--json", cwd=folder)
    for p in result["front"]:
        print(
            f"  {p['luts']} LUTs, {p['dsps']} DSPs, {p['brams']} block RAMs: {p['holdout_fitness']:.3f}",
            "*" * p["chosen"],
        )
    print(f"  {seconds:.0f} s")


@benchmark
def plants(folder):
    """A pendulum as a user would write it, beside ours; and a generation of our CMA-ES beside the library cmaes."""
    import cmaes
    import numpy as np
    from plain_pendulum import PLAIN
    from threadpoolctl import threadpool_limits

    from hwgen.aen.network import Shape
    from hwgen.aen.population import Encoding
    from hwgen.aen.rollout import Rollout
    from hwgen.search.cma import CovarianceStrategy
    from hwgen.tasks.pendulum import PENDULUM

    encoding, rng = Encoding(Shape(8, 10, 12, 3, 2)), np.random.default_rng(0)
    population = encoding.decode(rng.random((2000, encoding.size)))
    for plant in (PENDULUM, PLAIN):
        with Rollout(encoding.shape, plant) as run:
            outcome, seconds = min(
                (timed(run, population, plant.starts(None, 1)) for _ in range(3)), key=lambda r: r[1]
            )
        print(f"  {plant.name}: {1e9 * seconds / outcome.steps.sum():.1f} ns a step")
    ours = CovarianceStrategy(np.full(48, 0.5), np.arange(48), 0.01 * np.eye(48), 64, 0)
    theirs = cmaes.CMA(np.zeros(48), 1.0, population_size=64)
    generations = {
        "hwgen": lambda: ours.tell(rng.random(len(ours.ask(rng)))),
        "cmaes": lambda: theirs.tell([(theirs.ask(), rng.random()) for _ in range(64)]),
    }
    with threadpool_limits(1):
        for name, generation in generations.items():
            print(f"  {name}: {1e3 * statistics.median(timed(generation)[1] for _ in range(200)):.2f} ms a generation")


@benchmark
def link(folder):
    """Builds, and the virtual board."""
    import hwgen

    fresh = {"HWGEN_CACHE": str(folder / "cache")}

    def seconds_of(*arguments):
        return command(*arguments, cwd=folder, **fresh)[1]

    seconds_of("doctor", "--install")
    command("evolve", "pendulum", "--evaluations", 300_000, "-o", "p.json", cwd=folder)
    command("run", reference(folder, genes=2), "--task", "pendulum", "--port", "virtual", cwd=folder, **fresh)
    for state in ("new", "unchanged"):
        print(f"  iCEBreaker build, {state}: {seconds_of('build', 'p.json', '--board', 'icebreaker'):.1f} s")
        result, seconds, _ = command("run", "p.json", "--port", "virtual", "--json", cwd=folder, **fresh)
        print(f"  {result['steps']} steps on a virtual board, {state}: {seconds:.1f} s")
    print(f"  netlist check: {seconds_of('verify', 'p.json', '--level', 'netlist', '--board', 'icebreaker'):.0f} s")
    for genes in (20, 200):
        with hwgen.virtual_board(folder / (name := reference(folder, genes=genes)), arch="folded") as board:
            print(f"  loading {genes} genes: {command('flash', name, '--port', board.port, cwd=folder)[1]:.2f} s")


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
    builds = [
        (reference(folder), "--board", board)
        for board in ("ulx3s-85f", "ulx3s-12f", "tangnano9k", "icebreaker", "icestick")
    ]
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
