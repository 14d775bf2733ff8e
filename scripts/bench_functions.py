"""Benchmarks of approximators and of evolved datapaths."""

from pathlib import Path
from random import Random

from measuring import benchmark, command, timed

SIGMOIDS = [("s3.4", "u0.8", 5), ("s3.4", "u0.8", 1), ("s3.8", "u0.12", 1), ("s3.12", "u0.16", 1)]


@benchmark
def sigmoids(folder):
    """`hwgen approx sigmoid` with default settings."""
    for x, y, ulps in SIGMOIDS:
        options = "--input", x, "--output", y, "--max-error", f"{ulps}ulp", "--json"
        r, seconds, memory = command("approx", "sigmoid", *options, cwd=folder)
        print(
            f"  {x} to {y}, {ulps} ulp: {r['luts']} LUTs, {seconds:.0f} s, {memory:.0f} MB; {r['structure']}",
            flush=True,
        )


@benchmark
def functions(folder):
    """Other functions at 1 ulp, with default settings, beside their plain tables."""
    (folder / "own.py").write_text(
        "import math\ndef gamma(x): return x ** (1 / 2.2)\ndef bell(x): return 0.99 * math.exp(-x * x / 2)\n"
    )
    for name, x, y in [
        ("tanh", "s2", "s0"),
        ("gelu", "s2", "s2"),
        ("own.py:gamma", "u0", "u0"),
        ("own.py:bell", "s2", "u0"),
    ]:
        for bits in (8, 12):
            formats = [f"{form}.{bits - int(form[1]) - (form[0] == 's')}" for form in (x, y)]
            options = name, "--input", formats[0], "--output", formats[1], "--json"
            ours, seconds, _ = command("approx", *options, cwd=folder)
            table = command("approx", *options, "--method", "table", cwd=folder)[0]
            print(
                f"  {name}, {' to '.join(formats)}: {ours['luts']} LUTs of {table['luts']}, {seconds:.0f} s", flush=True
            )


@benchmark
def candidates(folder):
    """The paper's whole search loop on experiment 1, on one core, beside pyoperon on the same 32 cases."""
    from pyoperon.sklearn import SymbolicRegressor

    import hwgen
    from hwgen.datapath.built_in import PROBLEMS

    x, y = (part / 64 for part in PROBLEMS["sigmoid-mul"]().train)
    for seed in range(3):
        ours = [
            hwgen.codesign("sigmoid-mul", optimizer=o, evaluations=10**6, max_error=0, seed=seed, jobs=1)
            for o in ("nsga2", "anneal")
        ]
        rates = [r.evaluations / r.seconds for r in ours]
        for population in (50, 1000):
            sizes = {"population_size": population, "pool_size": population, "generations": 200_000 // population}
            options = {"max_evaluations": 10**9, "optimizer_iterations": 0, "n_threads": 1, "random_state": seed}
            peer = SymbolicRegressor("add,sub,mul,constant,variable", objectives=["mse", "length"], **sizes, **options)
            seconds = timed(peer.fit, x, y.ravel())[1]
            rates.append(population * (1 + peer.stats_["generations"]) / seconds)
        print(
            "  a second: NSGA-II {:,.0f}, the default {:,.0f}; pyoperon with 50 {:,.0f}, with 1,000 {:,.0f}".format(
                *rates
            )
        )


@benchmark
def codesigns(folder):
    """Whole default `codesign` commands: candidates a second of search, and of the command with its start-up."""
    from hwgen.datapath.built_in import PROBLEMS

    ease = f"{Path(__file__).parents[1]}/examples/curves.py:ease", "--range", "x=0:1", "--max-error", "2%"
    for problem in [*((name,) for name in PROBLEMS), ease]:
        line = "codesign", *problem, "--json", "--seed"
        _, *runs = (command(*line, seed, cwd=folder, may_say_no=True) for seed in (0, *range(5)))
        candidates = sum(result["evaluations"] for result, _, _ in runs)
        search, whole = sum(result["seconds"] for result, _, _ in runs), sum(seconds for _, seconds, _ in runs)
        print(
            f"  {Path(problem[0]).name}: {candidates / len(runs):,.0f} candidates in {whole / len(runs):.1f} s;",
            f"{candidates / search:,.0f} a second of search, {candidates / whole:,.0f} of the command;",
            f"{sum(result['solved'] for result, _, _ in runs)} of {len(runs)} solved",
            flush=True,
        )


@benchmark
def calibration(folder):
    """Estimated against synthesised LUTs, for the frozen form of 50 evolved machines on the iCE40 without DSPs."""
    from concurrent.futures import ThreadPoolExecutor

    from scipy.stats import spearmanr

    import hwgen
    from hwgen.datapath.built_in import PROBLEMS
    from hwgen.flow.resources import TOP, logic_area
    from hwgen.flow.verilog import export

    def luts(machine):
        verilog = export(machine.design, TOP, machine.design.architecture("frozen"), False)
        return logic_area(verilog, "ice40", False, True)["luts"]

    fronts = [hwgen.codesign(name, evaluations=2_000_000, seed=seed).front for name in PROBLEMS for seed in (0, 1)]
    machines = Random(0).sample([machine for front in fronts for machine in front], 50)
    with ThreadPoolExecutor(2) as threads:
        real, estimates = list(threads.map(luts, machines)), [machine.estimated_luts for machine in machines]
    print(f"  rank correlation {spearmanr(real, estimates).statistic:.3f}: {sorted(zip(estimates, real, strict=True))}")


@benchmark
def activation(folder):
    """The default pendulum search with the sigmoid table and with two approximators, each on the iCEBreaker."""
    for ulps in (None, 1, 5):
        options = []
        if ulps:
            options = [
                "--activation",
                command("approx", "sigmoid", "--max-error", f"{ulps}ulp", "--json", cwd=folder)[0]["design"],
            ]
        runs = [command("evolve", "pendulum", *options, "--seed", seed, "--json", cwd=folder)[0] for seed in range(3)]
        built = command(
            "build", runs[-1]["design"], "--board", "icebreaker", "--arch", "folded", "--lanes", 4, "--json", cwd=folder
        )[0]
        scores = " ".join(f"{run['holdout_fitness']:.3f}" for run in runs)
        sizes = ", ".join(f"{built[name]} {name}" for name in ("luts", "brams", "dsps", "fmax_mhz", "latency_cycles"))
        print(f"  {f'{ulps} ulp' if ulps else 'table'}: unseen fitness {scores}; {sizes}", flush=True)
