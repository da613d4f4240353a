"""Build the manual with ``sphinx-build -W docs docs/_build``. The tests run its examples."""

from operator import attrgetter
from pathlib import Path

import pygsa
from pygsa.methods import KINDS, METHODS

project = "pygsa"
release = pygsa.__version__
author = "The pygsa developers"
copyright = "2027, the pygsa developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
exclude_patterns = ["_build", "generated/*.md", "tables"]
html_theme = "furo"
html_title = "pygsa"
html_static_path = ["static"]
html_css_files = ["style.css"]
nitpicky = True
nitpick_ignore_regex = [("py:.*", r"scipy\..*")]
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_custom_sections = ["Result"]
napoleon_use_ivar = True
napoleon_use_param = False
napoleon_attr_annotations = False
add_function_parentheses = False
autosummary_generate = False

GENERATED = Path(__file__).parent / "generated"
HEADINGS = ("Two groups", "Classes", "Numeric", "Survival", "Contrast", "Wider term")
#: The pages of the reference. Between them they hold every public name, so that none can be missed.
PAGES = {
    "core": ("Design, gene sets and the report", pygsa, pygsa.__all__),
    "tests": ("Set tests", pygsa.tl, METHODS),
    "tools": ("Other tools", pygsa.tl, set(pygsa.tl.__all__) - set(METHODS)),
    "pp": ("Preprocessing", pygsa.pp, pygsa.pp.__all__),
    "pl": ("Plotting", pygsa.pl, pygsa.pl.__all__),
    "io": ("Reading and writing", pygsa.io, pygsa.io.__all__),
    "datasets": ("Data and downloads", pygsa.datasets, pygsa.datasets.__all__),
    "r": ("The bridge to R", pygsa.r, pygsa.r.__all__),
}


def table_of_tests(headings, cells):
    rows = [["Test", *headings], ["---"] * (len(headings) + 1)]
    rows += [[f"{{func}}`~pygsa.tl.{name}`", *cells(method)] for name, method in METHODS.items()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def designs_of(method):
    fits = ["✓" if kind in method.kinds else "" for kind, _ in zip(KINDS, HEADINGS, strict=True)]
    return [*fits, "✓" * method.any_fit, ", ".join(method.takes)]


def reference_page(title, package, names):
    """A summary table, and then an entry for each function and class."""
    public = sorted((name for name in names if callable(getattr(package, name))), key=str.swapcase)
    lines = [title, "=" * len(title), "", f".. currentmodule:: {package.__name__}", ""]
    lines += [".. autosummary::", "   :nosignatures:", "", *(f"   {name}" for name in public), ""]
    for name in public:
        is_class = isinstance(getattr(package, name), type)
        lines += [f".. autoclass:: {name}\n   :members:" if is_class else f".. autofunction:: {name}", ""]
    return "\n".join(lines)


def keep_as_prose(app, what, name, obj, options, lines):
    """Napoleon would take a Returns section's sentences, and an attribute's words before a colon, for types."""
    if what in ("attribute", "property") and lines:
        lines[:0] = ["..", ""]  # an empty comment, since only the first line is split
    for number, line in enumerate(lines[:-1]):
        if line == "Returns" and lines[number + 1] == "-------":
            lines[number : number + 2] = ["Result", "------"]


def setup(app):
    app.connect("autodoc-process-docstring", keep_as_prose, priority=400)
    files = {f"{page}.rst": reference_page(*contents) for page, contents in PAGES.items()}
    files["tests-by-design.md"] = table_of_tests([*HEADINGS, "Subjects, weights, gaps", "No design"], designs_of)
    files["tests-by-null.md"] = table_of_tests(["Method", "Null", "Unit"], attrgetter("title", "hypothesis", "unit"))
    GENERATED.mkdir(exist_ok=True)
    for name, text in files.items():
        (GENERATED / name).write_text(text, encoding="utf-8")
