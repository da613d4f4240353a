"""A message names an option through ``option`` or ``keyword``, so that the command line can show its flag."""

import ast
import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa import tl
from pygsa._messages import spelling
from pygsa.cli._spelling import Flags
from pygsa.methods import KNOWN_METHODS

TESTS = [getattr(tl, name) for name in KNOWN_METHODS]
KEYWORDS = "|".join({name for each in (*TESTS, pygsa.Design) for name in inspect.getfullargspec(each).kwonlyargs})
# Inside the brackets of a call, a keyword is part of some Python that the message quotes.
TYPED_OUT = re.compile(rf"(?<![\w.])({KEYWORDS})=(?![^(]*\))")


def messages(source):
    for node in ast.walk(ast.parse(source)):
        calls = isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("warn", "mention", "note_where")
        if calls or isinstance(node, ast.Raise):
            yield from (part.value for part in ast.walk(node) if isinstance(getattr(part, "value", None), str))


@pytest.mark.parametrize("package", ["analysis", "design", "matrix", "pp", "sets", "stats", "tl"])
def test_no_message_types_out_a_keyword(package):
    files = (Path(pygsa.__file__).parent / package).rglob("*.py")
    texts = [text for file in files for text in messages(file.read_text("utf-8"))]
    assert texts and [text for text in texts if TYPED_OUT.search(text)] == []


def test_notes_and_errors_follow_the_command_lines_spelling():
    ranking = pd.Series(np.linspace(3, -3, 200)).rename("g{}".format)
    sets = {"top": list(ranking.index[:20])}
    token = spelling.set(Flags({"min_pval", "top"}))
    try:
        assert "lower --min-pval" in tl.gsea_preranked(ranking, sets, min_pval=1e-5)["note"][0]
        with pytest.raises(ValueError, match=r"drop --top\.$"):
            tl.ora(sets["top"], sets, universe=ranking.index, top=5)
        with pytest.raises(ValueError, match=r"^--option correlation must"):
            tl.camera(ranking, sets, correlation=2)
    finally:
        spelling.reset(token)
