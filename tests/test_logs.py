"""Logs of several runs: files, gaps in time, and episodes."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

import hwgen
from hwgen.core.recording import Markers, read_recording
from hwgen.core.table import Sheet

START = datetime(2026, 1, 2, 23, 59, 58)
SECONDS = [k / 10 + 3600 * (k >= 40) for k in range(80) if k not in (10, 11)]
"""Two runs an hour apart. The first passes midnight, and has lost two samples."""


def stamp(form):
    return lambda seconds: (START + timedelta(seconds=seconds)).strftime(form)


def read(folder, header, cells, **markers):
    (folder / "log.csv").write_text(f"{header};x\n" + "".join(f"{cell};{k}\n" for k, cell in enumerate(cells)))
    return read_recording([Sheet(folder / "log.csv", ["x"])], ["x"], Markers(**markers))


@pytest.mark.parametrize(
    ("header", "written"),
    [
        ("t", str),
        ("Time (s)", lambda s: f"{s:.3f}".replace(".", ",")),
        ("time_ms", lambda s: round(1e3 * s)),
        ("TimeUS", lambda s: round(1e6 * s)),
        ("millis", lambda s: round(1e3 * s)),
        ("timestamp", lambda s: 1_767_225_600 + s),
        ("timestamp", lambda s: 1_767_225_600_000 + round(1e3 * s)),
        ("timestamp", stamp("%Y-%m-%dT%H:%M:%S.%fZ")),
        ("timestamp", stamp("%Y/%m/%d %H:%M:%S.%f")),
        ("Date time", stamp("%m/%d/%Y %I:%M:%S.%f %p")),
        ("Date time", stamp("%d/%m/%Y %H:%M:%S.%f")),
        ("timestamp", lambda s: f"{46_024.5 + s / 86_400:.12f}"),
        ("time", lambda s: f"{46_024.5 + s:.2f}"),
        ("Zeit", stamp("%d.%m.%Y %H:%M:%S,%f")),
        ("Date;Time", stamp("%d.%m.%Y;%H:%M:%S.%f")),
    ],
)
def test_a_time_column_gives_the_period_and_the_runs(tmp_path, header, written):
    log = read(tmp_path, header, map(written, SECONDS))
    assert log.starts == (0, 38) and log.period == 0.1


def test_a_clock_that_is_coarse_or_begins_again(tmp_path):
    coarse = read(tmp_path, "time", [k // 10 for k in range(1001)])
    assert coarse.starts == (0,) and coarse.period == 0.1
    assert read(tmp_path, "time", [k % 30 for k in range(90)]).starts == (0, 30, 60)


def test_other_columns_are_markers_only_if_they_are_named(tmp_path):
    warming = [20 + 50 * (1 - 0.95**k) for k in range(90)]
    assert read(tmp_path, "T", warming).period is None
    assert read(tmp_path, "run", [k // 10 % 2 for k in range(90)]).starts == (0,)
    assert read(tmp_path, "trial", range(90)).starts == (0,)
    assert read(tmp_path, "Episode", [k // 30 for k in range(90)]).starts == (0, 30, 60)
    assert read(tmp_path, "rig", "aabbaa", episode="Rig").starts == (0, 2, 4)
    assert read(tmp_path, "clock", SECONDS, time="clock").starts == (0, 38)
    assert read(tmp_path, "time", SECONDS, time="none").starts == (0,)


@pytest.mark.parametrize(
    ("cells", "message"), [(range(50, 0, -1), "runs backwards"), ([*range(30), "3x"], "row 32, column time")]
)
def test_a_faulty_time_is_named(tmp_path, cells, message):
    with pytest.raises(hwgen.InputError, match=f"{message}.*--time-column none"):
        read(tmp_path, "time", cells)


def recordings(count, length=25):
    """Each begins at rest, and ends far from it."""
    rng, runs = np.random.default_rng(0), []
    for _ in range(count):
        level, rows = 0.0, []
        for drive in np.repeat(rng.uniform(0.2, 1, length // 5), 5):
            level += 0.15 * (drive - level)
            rows.append(f"{drive:.4f},{level:.4f}")
        runs.append(rows)
    return runs


@pytest.mark.parametrize("count", [12, 120])
def test_files_gaps_and_episodes_are_the_same_runs_and_each_begins_afresh(cli, count):
    runs = recordings(count)
    rows = [(number, step, row) for number, run in enumerate(runs) for step, row in enumerate(run)]
    Path("gaps.csv").write_text("time,u,y\n" + "".join(f"{3600 * n + k / 50},{row}\n" for n, k, row in rows))
    Path("episodes.csv").write_text("episode,u,y\n" + "".join(f"{n},{row}\n" for n, _, row in rows))
    files = [f"part{number}.csv" for number in range(count)]
    for file, run in zip(files, runs, strict=True):
        Path(file).write_text("u,y\n" + "\n".join(run))
    options = "--inputs", "u", "--outputs", "y", "--evaluations", 30_000, "--genes", 4
    results = [cli("evolve", *task, *options)[1] for task in (["gaps.csv"], ["episodes.csv"], files)]
    designs = [hwgen.load(result["design"]) for result in results]
    assert [(result["runs"], result["period"]) for result in results] == [(count, 0.02), (count, None), (count, None)]
    assert designs[0].network == designs[1].network == designs[2].network and designs[0].period == 0.02

    # The user's own check: the policy, reset before each run, on the last fifth.
    policy, given, wanted = designs[0].policy(), [], []
    for run in runs:
        policy.reset()
        for drive, level in (map(float, row.split(",")) for row in run):
            given += policy([drive])
            wanted.append(level)
    last = slice(len(given) * 4 // 5, None)
    score = 1 - np.mean((np.array(given) - wanted)[last] ** 2) / np.var(wanted[last])
    assert score > 0.9 and results[0]["holdout_fitness"] == pytest.approx(score)
    assert hwgen.run(designs[0], task=files).fitness == pytest.approx(score)
    assert np.ravel(hwgen.run(designs[0], "gaps.csv").outputs).tolist() == given
    assert np.ravel(hwgen.run(designs[0], files).outputs).tolist() == given


def test_periods_that_differ_are_refused_or_told(cli):
    for name, period in (("a.csv", 0.02), ("b.csv", 0.05)):
        Path(name).write_text("t,u,y\n" + "".join(f"{k * period},{row}\n" for k, row in enumerate(recordings(1)[0])))
    options = "--inputs", "u", "--outputs", "y", "--evaluations", 2000
    assert "a.csv has a row every 0.02 s, and b.csv" in cli("evolve", "a.csv", "b.csv", *options)[1]["error"]
    assert cli("evolve", "a.csv", *options, "--period", 0.04)[1]["period"] == 0.04
    assert "0.05 s apart, and the design was made for 0.04 s" in cli("run", "build/a.json", "b.csv")[1]["warnings"][-1]
