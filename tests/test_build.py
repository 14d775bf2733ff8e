from pathlib import Path
from random import Random

import hwgen
from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Shape
from hwgen.aen.sample import lively_network
from hwgen.flow import cache
from tests.toy import Divider, Ramp

ECP5_PREAMBLE = b"\xff\xff\xbd\xb3"


def test_demo_does_the_whole_job(cli):
    status, result = cli("demo")
    assert status == 0 and result["holdout_fitness"] >= 0.9
    assert result["closed_loop_steps"] == 4000 and result["simulator"] == "verilator"
    assert ECP5_PREAMBLE in Path(result["bitstream"]).read_bytes()[:200]
    assert Path(result["plot"]).read_bytes().startswith(b"\x89PNG")
    status, built = cli("build", result["design"], "--board", "ulx3s-85f")
    # A DSP for each MAC shows that synthesis kept the whole core, and one block RAM that weights are in LUT RAM.
    assert status == 0 and built["cached"] and built["dsps"] >= 15 and built["brams"] == 1


def test_another_kind_builds_and_a_changed_design_is_built_again(tmp_path):
    old, new = (hwgen.build(Ramp.make(gain), "ulx3s-85f", tmp_path / str(gain)) for gain in (3, 5))
    assert old.luts > 50 and old.fmax_mhz > old.clock_mhz == 25
    assert old.bitstream.read_bytes() != new.bitstream.read_bytes()


def test_missed_timing_is_a_no_and_writes_nothing(cli, tmp_path):
    hwgen.register_kind(Divider)
    Divider.make().save("slow.json")
    status, result = cli("build", "slow.json", "--board", "ulx3s-85f")
    assert status == 1 and "Timing is missed" in result["error"] and not list(tmp_path.glob("build/*"))


def test_a_design_too_large_names_the_short_resource(cli):
    NetworkDesign.of(lively_network(Shape(19, 1, 40, 0, 1), Random(0))).save("large.json")
    status, result = cli("build", "large.json", "--board", "ulx3s-85f")
    assert status == 1 and "does not fit" in result["error"] and "dsps" in result["error"].lower()


def test_cache_remakes_damaged_entries_and_forgets_old_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("HWGEN_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "ENTRIES_KEPT", 2)
    made = []

    def make(folder):
        made.append(folder)
        (folder / "file").write_text("whole")
        return [folder / "file"]

    entry = cache.entry("things", ["key"], make)
    assert cache.entry("things", ["key"], make) == entry and len(made) == 1
    (entry / "file").write_text("who")
    assert (cache.entry("things", ["key"], make) / "file").read_text() == "whole" and len(made) == 2
    assert all(cache.entry("things", [key], make) != entry for key in ("k", "ey"))
    assert sum(path.is_dir() for path in (tmp_path / "things").iterdir()) == 2
