"""The manual's commands and Python examples run, and its links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import hwgen
from hwgen.cli.main import app
from tests.conftest import STORED

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or re.search(
            rf"(?mi)^#+ {anchor.replace('-', '[ -]')}$", linked.read_text().replace(".", "").replace("'", "")
        )
    if examples := re.findall(r"(?s)```python\n(.*?)```", text):
        (tmp_path / "example.py").write_text("\n".join(examples))
        subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)


SHORTCUTS = {
    "evolve": ["--evaluations", 4000],
    "codesign": ["--evaluations", 3_000_000],
    "approx": ["--evaluations", 20_000],
    "quantize": ["--evaluations", 20],
    "report": ["--no-measure"],
}
"""Searches are cut short. Reports leave out synthesis, which their own tests run."""
ONLY_PARSED = re.compile(r"flash|/dev/|--pins|--sweep|--optimizer ga")
"""These need a board, or a fully evolved controller. Other tests run them on simulated ones."""


EXAMPLES = [
    pytest.param(
        path, marks=[pytest.mark.slow(seconds=20)] * (path.stem in ("ekf_slam", "particle_filter", "inversion"))
    )
    for path in sorted((ROOT / "examples").glob("*.py"))
]


PAGES_WITH_COMMANDS = [
    pytest.param(page, marks=[pytest.mark.slow(seconds=25)] * (page.stem in ("README", "approx"))) for page in PAGES
]


@pytest.mark.parametrize("page", [*PAGES_WITH_COMMANDS, *EXAMPLES], ids=lambda page: page.name)
def test_commands(page, cli):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", page.read_text()) if page.suffix == ".md" else [page.read_text()]
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "examples/robot", ".", dirs_exist_ok=True)
    hwgen.load(STORED / "network-v2.json").save("build/pendulum.json")
    rows = "".join(f"{k % 7},{k % 3},{k % 7 - k % 3}\n" for k in range(300))
    for name in ("log.csv", "monday.csv", "tuesday.csv"):
        Path(name).write_text("heater,load,temperature\n" + rows)
    for line in re.findall(r"(?m)^hwgen (.*)", "\n".join(blocks)):
        verb, *words = shlex.split(line, comments=True)
        typer.main.get_command(app).commands[verb].make_context(verb, list(words))
        if not ONLY_PARSED.search(line):
            status, result = cli(verb, *words, *SHORTCUTS.get(verb, []))
            assert status == 0, (line, result)
