"""Benchmarks of the fixed-point conversion."""

import resource
from functools import partial

import numpy as np
from measuring import benchmark, command, timed


def cholesky(a, b):
    """Solves (a a' + I) x = b."""
    n, m = len(b), a @ a.T + np.eye(len(b))
    low, y, x = np.zeros((n, n)), np.zeros(n), np.zeros(n)
    for j in range(n):
        low[j, j] = np.sqrt(m[j, j] - low[j] @ low[j])
        for i in range(j + 1, n):
            low[i, j] = (m[i, j] - low[i] @ low[j]) / low[j, j]
    for i in range(n):
        y[i] = (b[i] - low[i] @ y) / low[i, i]
    for i in reversed(range(n)):
        x[i] = (y[i] - low[:, i] @ x) / low[i, i]
    return x


def steer(x, y, heading, speed):
    """Pure pursuit of a point, with a look-ahead that grows with speed. Returns the wheel angle and a speed limit."""
    ahead = x * np.cos(heading) + y * np.sin(heading)
    aside = y * np.cos(heading) - x * np.sin(heading)
    reach = np.sqrt(ahead * ahead + aside * aside) + 0.6 * speed
    curvature = 2 * aside / (reach * reach)
    return np.arctan2(2.7 * curvature, 1 + 0.0025 * speed * speed), np.sqrt(3.5 / (abs(curvature) + 0.004))


def pressure(raw, warmth):
    """A sensor's compensation, in 30 operations."""
    t = 0.0213 * warmth + 0.00017 * warmth * warmth - 0.4
    offset = ((0.031 * t - 0.27) * t + 3.9) * t + 812
    gain = ((0.00042 * t - 0.0051) * t + 0.093) * t + 2.31
    bend = (0.0000061 * t + 0.00083) * raw * raw
    return offset + gain * raw + bend + 0.00000037 * raw * raw * raw - 0.7


def rotate(w, x, y, z, a, b, c):
    """A vector by a quaternion, in 30 operations."""
    p, q, r = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return a + w * p + (y * r - z * q), b + w * q + (z * p - x * r), c + w * r + (x * q - y * p)


@benchmark
def searches(folder):
    """The default beside the paper's searches, on two algorithms that it was not tuned on."""
    import hwgen

    spans = {"x": (5, 40), "y": (-20, 20), "heading": (-0.5, 0.5), "speed": (0, 30)}
    for function, ranges in ((cholesky, {"a[4,4]": (-3, 3), "b[4]": (-50, 50)}), (steer, spans)):
        for method in ("fo", "mocga", "sensitivity"):
            r = hwgen.quantize(function, ranges=ranges, method=method, executions=1000)
            print(
                f"  {function.__name__}, {method}: {r.fractional_bits} bits, {r.evaluations} runs, {r.hit_rate} hit",
                flush=True,
            )


@benchmark
def errors(folder):
    """One error calculation of 100 executions, beside APyTypes, which runs only some of the long ones."""
    import apytypes_peer as peer
    from hwgen.examples import ekf_slam, iir, inversion, particle_filter

    from hwgen.search.processes import check_jobs
    from hwgen.wordlength.conversion import Conversion
    from hwgen.wordlength.data import gather
    from hwgen.wordlength.judge import Goal
    from hwgen.wordlength.semantics import Modes

    cases = [
        ("IIR filter, 100 steps", iir.step, lambda rng: rng.uniform(-1, 1, 100), None, 100),
        ("inversion, 8 to 12", inversion.invert, inversion.matrix, peer.invert, 100),
        (
            "inversion, 100 to 150",
            inversion.invert,
            partial(inversion.matrix, smallest=100, largest=150),
            peer.invert,
            10,
        ),
        ("32 particles, 10 steps", particle_filter.localise, particle_filter.journey, peer.localise, 100),
        ("EKF-SLAM, 3 to 5", ekf_slam.slam, ekf_slam.journey, peer.slam, 100),
        (
            "EKF-SLAM, 100 to 200",
            ekf_slam.slam,
            partial(ekf_slam.journey, fewest=100, most=200, steps=500),
            peer.slam,
            4,
        ),
    ]
    for name, function, make, other, count in cases:
        states = {} if other else {"memory": np.zeros(2)}
        data = gather(function, make, {}, states, 100, 0)
        conversion = Conversion(function, data, states, {}, {}, Modes(), Goal(0.01), check_jobs(None))
        judge, (inputs, wanted) = conversion.judge, conversion.training
        formats = judge.formats(np.minimum(judge.most, peer.FORMAT["frac_bits"]))
        ours = min(timed(judge.errors, formats, conversion.training)[1] for _ in range(2))
        edges = np.cumsum([np.prod(shape, dtype=int) for shape in data.shapes.values()])
        rows = [
            list(map(np.reshape, np.split(row[0], edges[:-1]), data.shapes.values(), strict=True))
            for row in inputs[:count]
        ]
        results, seconds = (
            timed(lambda f, rows: [f(*row) for row in rows], other, rows)
            if other
            else timed(peer.filter_runs, inputs[..., 0])
        )
        agreement = np.median(
            [
                np.linalg.norm(np.ravel(a) - np.ravel(b)) / np.linalg.norm(b)
                for a, b in zip(results, wanted, strict=False)
            ]
        )
        assert agreement < 0.05, f"the peer's error is {agreement}"
        theirs, memory = seconds * 100 / count, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        print(
            f"  {name}: {1e3 * ours:.1f} ms, APyTypes {1e3 * theirs:.0f} ms, {theirs / ours:.1f}x; {memory} MB",
            flush=True,
        )


@benchmark
def pipelines(folder):
    """Functions of 30 operations at 0.1%: the time to convert, and the pipeline's iCE40 LUTs without DSPs."""
    import hwgen
    from hwgen.flow.resources import TOP, logic_area
    from hwgen.flow.verilog import export

    spans = {
        "pressure": ["raw=-100:100", "warmth=-40:85"],
        "rotate": [f"{name}=-0.5:0.5" for name in "wxyz"] + [f"{name}=-10:10" for name in "abc"],
    }
    for name, ranges in spans.items():
        given = [f"{__file__}:{name}", *(word for span in ranges for word in ("--range", span)), "--max-error", "0.1%"]
        for options in ("--method uniform", "", "--objective area"):
            cache = {"NUMBA_CACHE_DIR": str(folder / name)} if not options else {}
            r, seconds, _ = command("quantize", *given, *options.split(), "--json", cwd=folder, **cache)
            design = hwgen.load(folder / r["design"])
            luts = logic_area(export(design, TOP, design.architecture("pipeline"), False), "ice40", False, False)[
                "luts"
            ]
            print(
                f"  {name} {options or 'with no cache'}: {luts} LUTs, {seconds:.1f} s",
                flush=True,
            )
