"""Checkpoints, sweeps, a real Dask cluster on loopback, and the paper's experiments."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

import hwgen
from hwgen.core.progress import Progress, Stage
from hwgen.search import checkpoint
from tests.test_tasks import PLANT

ROBOT = f"{Path(__file__).parents[1]}/examples/robot/robot.py:robot"


class Interrupter(Progress, Stage):
    """Presses Ctrl-C after so many generations."""

    def __init__(self, generations):
        self.left = generations

    @contextmanager
    def stage(self, title, total=None):
        yield self

    def update(self, done=None, note=None):
        self.left -= 1
        if not self.left:
            raise KeyboardInterrupt


@pytest.mark.parametrize(
    "options",
    [
        {"optimizer": "ga", "population": 40},
        {"optimizer": "es"},
        {"population": 8},
        {"starts": "fixed", "population": 12},
    ],
    ids=str,
)
@pytest.mark.slow(after=2)
def test_a_search_interrupted_again_and_again_ends_as_an_unbroken_one(tmp_path, options):
    options |= {"genes": 4, "evaluations": 30_000, "noise": 0.01 * ("starts" not in options)}
    whole, breaks = hwgen.evolve(ROBOT, output=tmp_path / "a.json", **options), 0
    while not (tmp_path / "b.json").exists() or hwgen.load(tmp_path / "b.json").provenance.command.endswith(
        "interrupted"
    ):
        (tmp_path / "b.json").unlink(missing_ok=True)
        try:
            hwgen.evolve(
                ROBOT,
                output=tmp_path / "b.json",
                resume=True,
                progress=Interrupter(whole.generations // 7 + 1),
                **options,
            )
        except KeyboardInterrupt:
            assert list(tmp_path.glob("*.checkpoint"))
        breaks += 1
    assert breaks >= 6 and (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    assert not list(tmp_path.glob("*.checkpoint"))


@pytest.mark.slow
def test_resuming_after_sigkill(cli, tmp_path):
    options = ["evolve", "pendulum", "--evaluations", "150000", "-o"]
    with subprocess.Popen(
        [sys.executable, "-m", "hwgen", *options, "b.json", "--jobs", "1"], stderr=subprocess.DEVNULL
    ) as process:
        while not list(tmp_path.glob("*.checkpoint")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "other settings" in cli(*options, "b.json", "--resume", "--seed", 1)[1]["error"]
    (saved,) = tmp_path.glob("*.checkpoint")
    content = saved.read_bytes()
    saved.write_bytes(content[:-40])
    assert "cannot be used" in cli(*options, "b.json", "--resume")[1]["error"]
    saved.write_bytes(content)
    assert cli(*options, "b.json", "--resume")[0] == cli(*options, "a.json")[0] == 0
    assert Path("a.json").read_bytes() == Path("b.json").read_bytes()


def test_the_checkpoint_survives_a_failing_plant_and_serves_the_mended_one(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 1e9)
    late = "if state[1] > 28 and abs(state[0]) < 1e-5: raise ValueError('too good')"
    Path("mine.py").write_text(PLANT.replace("FAULT", late))
    options = "evolve", "mine.py:mine", "--evaluations", 40_000, "--optimizer", "es"
    assert "too good" in cli(*options)[1]["error"] and list(tmp_path.glob("build/*.checkpoint"))
    Path("mine.py").write_text(PLANT.replace("FAULT", "pass").replace("return 1 - abs", "return -abs"))
    assert -0.1 < cli(*options, "--resume")[1]["fitness"] < 0


@pytest.mark.slow
def test_a_sweep_is_the_same_alone_on_cores_and_on_a_cluster_that_loses_a_worker(cli, tmp_path):
    def sweep(name, *more):
        status, result = cli(
            "evolve", ROBOT, "--evaluations", 20_000, "--repeats", 3, "--sweep", "bits=5,8", "-o", name, *more
        )
        assert status == 0 and [summary["repeats"] for summary in result["summaries"]] == [3, 3]
        return [Path(run["path"]).read_bytes() for run in result["runs"]]

    local = sweep("local.json", "--jobs", 2)
    hwgen.evolve(ROBOT, evaluations=20_000, bits=5, seed=2, output="one.json")
    assert len(set(local)) == 6 and local[2] == Path("one.json").read_bytes()
    assert sweep("local.json", "--resume") == local

    options = {"host": "127.0.0.1", "n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        pids = client.run(os.getpid)

        def kill_a_busy_worker():
            while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
                time.sleep(0.01)
            os.kill(pids[busy[0]], signal.SIGKILL)

        with ThreadPoolExecutor(1) as thread:
            killed = thread.submit(kill_a_busy_worker)
            assert sweep("dask.json", "--cluster", cluster.scheduler_address) == local
            killed.result()
        assert client.run(os.getpid) != pids


@pytest.mark.slow(seconds=20)
def test_reproduce_runs_every_search_and_says_how_often(cli):
    parts = [word for part in ("widths", "progress", "table3", "ablation") for word in ("--only", part)]
    status, result = cli("reproduce", "walter", *parts, "--repeats", 2, "--evaluations", 1000)
    assert status == 0 and [len(table["rows"]) for table in result["tables"]] == [10, 4, 6, 8]
    for table in result["tables"]:
        rows = [dict(zip(table["columns"], row, strict=True)) for row in table["rows"] if "as published" not in row]
        assert all(
            (row["repeats"], row["episodes"]) == (2, 1000) and 0 < row["lowest"] <= row["highest"] < 1 for row in rows
        )
    assert all(Path(plot).read_bytes().startswith(b"\x89PNG") for plot in result["plots"]) and len(result["plots"]) == 2
    assert (
        cli("reproduce", "walter", "--full", "--estimate")[1]["estimated_seconds"] > 100 * result["estimated_seconds"]
    )
