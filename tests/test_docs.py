"""The manual's ``python`` blocks run, a page at a time. A ``py`` block needs files or packages that are not here."""

import re
import textwrap
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point to the page's own line.
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + textwrap.dedent(block[1]), page, "exec"), names)
        plt.close("all")
    assert "pygsa" in names
