"""The manual's Python examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([\w-]+))?\)", text):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or re.search(rf"(?mi)^#+ {anchor.replace('-', '[ -]')}$", linked.read_text().replace(".", ""))
    if examples := re.findall(r"(?s)```python\n(.*?)```", text):
        (tmp_path / "example.py").write_text("\n".join(examples))
        subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)
