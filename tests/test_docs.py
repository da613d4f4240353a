"""The manual says what the code does.

Its ``python`` blocks run, a page at a time; a ``py`` block needs files or packages that are not here. An ``output``
block holds what the block above it prints. A page's code saves its figures, and ``PYGSA_REDRAW=1`` keeps them.
Tests never download, so a tutorial on a real study runs only once ``datasets.fetch_example`` has cached its files.
"""

import inspect
import os
import re
import shutil
import textwrap
from pathlib import Path

import pytest
from matplotlib import pyplot as plt

import pygsa
from pygsa import tl
from pygsa.analysis.table import COLUMNS
from pygsa.datasets import _download
from pygsa.methods import METHODS
from tests import simulate
from tests.tl.test_every_method import run

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```(python|output)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = sorted(ROOT.glob("docs/*.md"))
README = ROOT / "README.md"


@pytest.mark.parametrize(
    "page", [page for page in [README, *PAGES] if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(_download, "_download", lambda url, *_, **__: pytest.skip(f"NOT RUN: {url} is not cached"))
    text, names, printed = page.read_text("utf-8"), {"__name__": "__main__"}, ""
    for block in BLOCK.finditer(text):
        if block[1] == "output":
            assert printed.split() == block[2].split(), printed
            continue
        # Blank lines in front make a traceback point to the page's own line.
        exec(compile("\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2]), page, "exec"), names)
        printed = capsys.readouterr().out
        plt.close("all")
    assert "pygsa" in names
    for image in re.findall(r"\]\(images/(.+?)\)", text):
        assert Path(image).exists(), f"{page.name} shows {image}, but its code does not save it."
        if os.environ.get("PYGSA_REDRAW"):
            shutil.copy(image, ROOT / "docs/images")


def test_calls_that_are_not_run_name_real_functions_and_keywords():
    call = re.compile(r"(?:pygsa\.|`)(tl|pp|pl|io|datasets|r)\.(\w+)(?:\(([^()]*)\))?")
    found = [(page.name, *parts) for page in [README, *PAGES] for parts in call.findall(page.read_text("utf-8"))]
    assert found
    for page, package, name, arguments in found:
        assert hasattr(getattr(pygsa, package), name), f"{page}: there is no {package}.{name}"
        keywords = set(re.findall(r"(?:^|,)\s*(\w+)=", arguments))
        if keywords and not (spec := inspect.getfullargspec(getattr(getattr(pygsa, package), name))).varkw:
            assert keywords <= {*spec.args, *spec.kwonlyargs}, f"{page}: {name}({arguments})"


@pytest.mark.parametrize("name", METHODS)
def test_the_reference_gives_each_tests_null_unit_columns_and_paper(name, adata):
    method = METHODS[name]
    text = inspect.getdoc(getattr(tl, method.name))
    summary = " ".join(re.split(r"\n\w+\n---", text)[0].split())
    returns, _, references = text.partition("Returns\n-------")[2].partition("References\n----------")
    assert "null hypothesis" in summary and method.hypothesis in summary
    unit = method.unit.removesuffix("s")
    assert re.search(rf"unit is the {unit}|{unit}s are the (sampling unit|unit|replicates)", summary, re.IGNORECASE)
    assert re.search(r"\(\d{4}\)", references)
    if "columns of :func:`global_test`" in returns:
        returns += pygsa.tl.global_test.__doc__
    own = {"statistic", "effect", *set(example(name, adata)) - set(COLUMNS)}
    assert own - set(re.findall(r"``(\w+)``", returns)) == set()


def example(name, adata):
    if name == "gsea_preranked":
        return pygsa.tl.gsea_preranked(pygsa.tl.gene_stats(adata, simulate.GROUPS), simulate.sets())
    if name == "topgo":
        go = pygsa.datasets.go("CC")
        return pygsa.tl.topgo(list(go.genes[:20]), go, universe=go.genes[:200], namespace="CC")
    return run(name, adata)


def test_the_readme_links_every_page_and_no_missing_file():
    links = {ROOT / link for link in re.findall(r"\]\((?!http)([^)#]+)", README.read_text("utf-8"))}
    assert {page.name for page in set(PAGES) - links} == {"index.md", "changelog.md"}
    assert [link for link in links if not link.exists()] == []


def test_the_changelog_and_the_citation_name_this_version():
    assert f"\n## {pygsa.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert f"\nversion: {pygsa.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
