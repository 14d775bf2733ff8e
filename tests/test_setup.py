"""The set-up's choice of a Python, among stand-ins. scripts/check-install goes through the real thing."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
REAL = Path(sys.base_prefix) / "bin/python3"


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    """On a machine whose only Python on PATH is of another version."""
    shutil.copytree(ROOT / "scripts", tmp_path / "clone/scripts")
    shutil.copy(ROOT / ".python-version", tmp_path / "clone")
    program(tmp_path / "bin/python3", "exit 1")
    for name in ("bash", "cat", "cmp", "cp", "dirname", "mktemp", "rm"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return tmp_path / "clone"


def run(script, checkout):
    environment = {"PATH": str(checkout.parent / "bin"), "HOME": str(checkout.parent)}
    return subprocess.run([checkout / "scripts" / script], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("place", ["bin/python3.14", "bin/python3", ".pyenv/versions/3.14.2/bin/python3"])
def test_an_installed_python_is_found_from_outside_the_checkout(checkout, place):
    program(checkout.parent / place, f'[ -e .python-version ] && exit 127; exec {REAL} "$@"')
    assert Path(run("find-python", checkout).stdout.strip()).samefile(REAL)


def test_a_python_that_cannot_be_fetched_gets_a_remedy(checkout):
    done = run("find-python", checkout)
    assert done.returncode == 2 and "Cannot fetch Python 3.14. Install it" in done.stderr


@pytest.mark.parametrize(
    ("version", "moved", "rebuilt"), [("3.14", False, False), ("3.15", False, True), ("3.14", True, True)]
)
def test_an_environment_of_another_python_or_folder_is_made_again(checkout, version, moved, rebuilt):
    program(checkout / ".venv/bin/python", f"echo {version}")
    (checkout / ".venv/made-in").write_text("/elsewhere" if moved else str(checkout))
    (checkout / "pyproject.toml").touch()
    program(checkout / "scripts/find-python", f"echo {checkout.parent}/maker")
    program(checkout.parent / "maker", 'echo "$@"')
    done = run("setup", checkout)
    assert done.returncode == 0 and ("-m venv --clear" in done.stdout) == rebuilt
