"""Reports, as headless Chromium shows them."""

import html
import os
import re
import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

import hwgen
from hwgen.core.design import Provenance
from tests.conftest import STORED

HOSTILE = "a\"b'c */ $x_ ]\n</script><img src=x onerror=alert(1)>"
PROBE = """<script>setTimeout(() => {
  const images = [...document.images], film = document.getElementById("film"), slider = document.getElementById("time");
  const before = film?.toDataURL();
  if (film) { slider.value = 700; slider.oninput(); }
  const seen = [images.length, images.every(image => image.naturalWidth > 500), !film || film.toDataURL() != before];
  document.title = ["probe", ...seen, document.documentElement.scrollWidth <= innerWidth].join(" ");
}, 200)</script>"""


def browse(page):
    """The DOM after its scripts have run, with what the probe saw as its title."""
    (copy := page.with_name("probed.html")).write_text(page.read_text() + PROBE)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --enable-logging=stderr --virtual-time-budget=1000 --window-size=1000,800"
    command = [shutil.which("chromium"), *flags.split(), *["--no-sandbox"] * (os.geteuid() == 0)]
    done = subprocess.run(
        [*command, f"--user-data-dir={page.parent / 'profile'}", "--dump-dom", copy.as_uri()],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "Uncaught" not in done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("kind", "images", "headings"),
    [
        ("network", 3, {"Network", "Episode", "Suppression"}),
        ("datapath", 2, {"Block diagram", "Listing"}),
        ("approx", 2, {"Curve and error"}),
        ("quantized", 1, {"Source and formats"}),
    ],
)
def test_each_kind_shows_itself_and_names_stay_text(tmp_path, kind, images, headings):
    design = hwgen.load(STORED / f"{kind}-v2.json")
    origin = Provenance(command=HOSTILE, task=design.provenance.task, scores={HOSTILE: 1}, history=((1, 2), (3, 1)))
    design = design.model_copy(
        update={"provenance": origin} | ({"function": HOSTILE} if hasattr(design, "function") else {})
    )
    page = hwgen.report(design, tmp_path / "r é.html", measure=False).report
    assert not re.search(r"""(src|href)=["'](?!data:)""", page.read_text())
    dom = browse(page)
    assert f"<title>probe {images} true true true</title>" in dom
    assert set(re.findall("<h2>(.*?)</h2>", dom)) == headings | {
        "Ports",
        "Search progress",
        "Verification",
        "Resources and timing",
    }
    assert html.unescape(re.search(r'(?s)<pre id="command">(.*?)</pre>', dom)[1]) == HOSTILE
    assert "<h2>Ports</h2>" in html.unescape(design._repr_html_())


@pytest.mark.slow(seconds=30)
def test_evidence_is_of_this_very_design(cli, design):
    design, other = (
        design.sibling(Random(os.urandom(8))) for _ in range(2)
    )  # Neither has been seen by an earlier run.
    design.save("d.json")
    assert cli("report", "d.json", "--no-measure")[1]["verified"] is None
    assert cli("report", "d.json")[1]["verified"] is True and 'id="resources"' in Path("build/d.html").read_text()
    hwgen.verify(design, verilog=hwgen.verilog(other).verilog)
    assert cli("report", "d.json")[1]["verified"] is False and "Failed: At step" in Path("build/d.html").read_text()
    other.save("d.json")
    assert cli("report", "d.json", "--no-measure")[1]["verified"] is None
    assert not re.search('id="(verification|resources)"', Path("build/d.html").read_text())
    assert cli("report", "d.json", "-o", "d.json")[0] == 2 and hwgen.load("d.json") == other


def test_a_front_is_shown_only_with_a_design_that_is_on_it(tmp_path):
    found = hwgen.codesign("sextic", tmp_path, evaluations=300_000)
    hwgen.load(STORED / "datapath-v2.json").save(tmp_path / "stranger.json")
    pages = (
        hwgen.report(path, tmp_path / "r.html", measure=False).report.read_text()
        for path in (found.best, tmp_path / "stranger.json")
    )
    assert ["Pareto front" in page for page in pages] == [True, False]
