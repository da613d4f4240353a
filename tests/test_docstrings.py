"""Every public name has a whole docstring, and its examples run and print what they show.

Examples may use ``pygsa`` without importing it. They run in an empty folder, and download from a local mirror.
"""

import doctest
import inspect
import re
import subprocess
import sys

import pytest

import pygsa
from pygsa._docstrings import documented, entries
from tests.datasets.test_collections import server  # noqa: F401
from tests.with_r import skip_without_r


def public_names():
    """Each public function and class, and the public methods of the classes, under the name that a user types."""
    found = {}
    for package in (pygsa, pygsa.tl, pygsa.pp, pygsa.pl, pygsa.io, pygsa.datasets, pygsa.r):
        for name in package.__all__:
            if callable(value := getattr(package, name)):
                found[f"{package.__name__}.{name}"] = value
    for name, kind in list(found.items()):
        if inspect.isclass(kind):
            for member, value in inspect.getmembers(kind, inspect.isroutine):
                ours = str(getattr(value, "__module__", "")).startswith("pygsa")
                if ours and not member.startswith("_") and value not in found.values():
                    found[f"{name}.{member}"] = value
    return found


PUBLIC = public_names()


def sections_of(value):
    _, *parts = re.split(r"\n\n([A-Z][\w ]*)\n-{3,}\n", inspect.getdoc(value) or "")
    return dict(zip(parts[::2], parts[1::2], strict=True))


def is_returned_only(value):
    """Whether it is a class that users receive and never call: a result or an error. Its fields have comments."""
    return inspect.isclass(value) and value not in [getattr(pygsa, name) for name in pygsa.__all__]


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if not is_returned_only(value)])
def test_the_docstring_is_whole(name):
    signature, sections = inspect.signature(PUBLIC[name]), sections_of(PUBLIC[name])
    described = entries(sections["Parameters"]) if "Parameters" in sections else {}
    assert set(described) == set(signature.parameters) - {"self"}
    assert [heading for heading, entry in described.items() if "\n    " not in entry] == []
    assert ("Returns" in sections) == (signature.return_annotation is not None)
    assert ">>> " in sections.get("Examples", "")
    assert not re.findall(r"^\{\w+\}$", inspect.getdoc(PUBLIC[name]), re.MULTILINE), "Is @documented missing?"


@pytest.mark.parametrize("name", [name for name, value in PUBLIC.items() if "Examples" in sections_of(value)])
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")  # pandas fits its tables to the terminal
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {"pygsa": pygsa}, name, None, None)
    assert examples.examples and not any(example.options for example in examples.examples)
    with skip_without_r():
        try:
            doctest.DebugRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
        except doctest.UnexpectedException as error:
            raise error.exc_info[1] from None
        except doctest.DocTestFailure as failure:
            pytest.fail(f">>> {failure.example.source}prints\n{failure.got}and not\n{failure.example.want}", False)


SHARED = entries("a\n    Shared a.\nb\n    Shared b.\nc, d\n    Shared c\n    and d.\ne\n    Not wanted.")


def test_shared_entries_join_a_functions_own_in_the_order_of_its_signature():
    def function(b, a, *, c=1, d=2):
        """Summary.

        Parameters
        ----------
        a
            Its own a.

        Returns
        -------
        Nothing.
        """

    assert documented(SHARED)(function) is function
    assert function.__doc__ == (
        "Summary.\n\nParameters\n----------\nb\n    Shared b.\na\n    Its own a.\nc, d\n    Shared c\n    and d.\n\n"
        "Returns\n-------\nNothing."
    )


def test_a_docstring_needs_no_sections_of_its_own():
    def function(a):
        """Summary."""

    assert documented(SHARED)(function).__doc__ == "Summary.\n\nParameters\n----------\na\n    Shared a."


@pytest.mark.parametrize(("own", "shown"), [("", "Shared."), ("\n\nReturns\n-------\nIts own.", "Its own.")])
def test_a_shared_result_is_for_a_docstring_that_names_none(own, shown):
    def function(a): ...

    function.__doc__ = f"Summary.{own}\n\nExamples\n--------\n>>> 1"
    sections = sections_of(documented(SHARED | {"return": "Shared."})(function))
    assert list(sections.items())[1:] == [("Returns", shown), ("Examples", ">>> 1")]


def test_the_decorator_survives_python_without_docstrings():
    code = "from pygsa._docstrings import TESTS, documented\n@documented(TESTS)\ndef f(rng): 'Text'\nprint(f.__doc__)"
    command = [sys.executable, "-OO", "-c", code]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "None\n"
