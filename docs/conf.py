"""Build the manual with ``sphinx-build -W docs docs/_build``. The tests run its examples."""

from pathlib import Path

import pygsa
from pygsa.methods import KINDS, METHODS

project = "pygsa"
release = pygsa.__version__
author = "The pygsa developers"
copyright = "2027, the pygsa developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "generated", "tables"]
html_theme = "furo"
html_title = "pygsa"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = ["Result"]
napoleon_use_ivar = True

GENERATED = Path(__file__).parent / "generated"
HEADINGS = ("Two groups", "Classes", "Continuous", "Survival", "Contrast", "Term of several columns")


def tests_by_design():
    rows = [["Test", "Null", "Unit", *HEADINGS, "Without a design"], ["---"] * (len(KINDS) + 4)]
    for method in METHODS.values():
        fits = ["✓" if kind in method.kinds else "" for kind, _ in zip(KINDS, HEADINGS, strict=True)]
        link = f"{{func}}`~pygsa.tl.{method.name}`"
        rows.append([link, method.hypothesis, method.unit, *fits, ", ".join(method.takes)])
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def entries(package):
    """A directive for each public function and class, so that the reference cannot miss one."""
    kinds = {name: "class" if isinstance(getattr(package, name), type) else "function" for name in package.__all__}
    public = [
        name
        for name in sorted(kinds, key=lambda name: (kinds[name] == "class", name))
        if callable(getattr(package, name))
    ]
    members = {"class": "   :members:\n", "function": ""}
    directives = "".join(f".. auto{kinds[n]}:: {package.__name__}.{n}\n{members[kinds[n]]}\n" for n in public)
    return f"```{{eval-rst}}\n{directives}```\n"


def returns_as_prose(app, what, name, obj, options, lines):
    """Returns sections here are sentences, which napoleon would take for a list of types."""
    for number, line in enumerate(lines[:-1]):
        if line == "Returns" and lines[number + 1] == "-------":
            lines[number : number + 2] = ["Result", "------"]


def setup(app):
    app.connect("autodoc-process-docstring", returns_as_prose, priority=400)
    GENERATED.mkdir(exist_ok=True)
    (GENERATED / "tests-by-design.md").write_text(tests_by_design(), encoding="utf-8")
    for package in (pygsa, pygsa.tl, pygsa.pp, pygsa.pl, pygsa.io, pygsa.datasets, pygsa.r):
        (GENERATED / f"{package.__name__}.md").write_text(entries(package), encoding="utf-8")
