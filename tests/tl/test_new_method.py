"""The method that the architecture page adds, run as it is printed there."""

import re
import textwrap
from dataclasses import replace
from pathlib import Path

import pandas as pd

from pygsa import tl
from pygsa._docstrings import TESTS, documented
from pygsa.analysis.options import resampling
from pygsa.analysis.run import Call
from pygsa.analysis.table import rows
from pygsa.methods import MEAN_TEST
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.per_set.permutations import permute_samples
from pygsa.stats.set_sums import set_sums
from tests import simulate

PAGE = Path(__file__).parents[2] / "docs/architecture.md"
CODE = textwrap.dedent(re.search(r"```py\n(.*?) *```", PAGE.read_text("utf-8"), re.DOTALL)[1])


def test_it_agrees_with_the_mean_test_and_is_stored_like_any_other(adata):
    used = (documented, Call, resampling, gene_scorer, permute_samples, set_sums, rows)
    names = {each.__name__: each for each in used} | {"TESTS": TESTS, "NAME": replace(MEAN_TEST, name="name")}
    exec(CODE, names)
    given, count = (adata.copy(), simulate.sets(), simulate.GROUPS), {"permutations": 200, "max_permutations": 200}

    table = names["name"](*given, **count, key_added="new")
    means = tl.mean_test(*given, statistic="moderated_t", **count)

    same = ["gene_set", "direction", "pval", "padj", "genes", "note", "permutations", "at_floor"]
    pd.testing.assert_frame_equal(table[same], means[same])
    pd.testing.assert_series_equal(table["effect"], means["statistic"], check_names=False)
    assert given[0].uns["new"]["params"].items() >= (count | {"method": "name", "rng": 0}).items()


def test_it_calls_nothing_private():
    assert not re.findall(r"\b_\w+", CODE)
