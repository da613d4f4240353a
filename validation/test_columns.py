"""No numeric column of any method can be wrong and still pass. None of this needs R."""

import dataclasses
from functools import cache

import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa.methods import METHODS
from pygsa.r._quantity import column_of
from validation.case import all_cases
from validation.recording import Replayer, StaleRecordingError

CASES = all_cases()
MISTAKES = {
    "halved": lambda values: (values / 2).where(values != 0, 1),
    "negated": lambda values: values / 2 if values.name.startswith("pval") else (-values).where(values != 0, -1),
}
#: Tools that return several tables, and those of them that R has too.
TABLES = {
    "cca": ("scores", "other_scores", "weights", "other_weights"),
    "kmeans": ("items",),
    "pca": ("scores", "loadings"),
    "pls": ("scores", "weights"),
}
#: Nodes are only numbered, and an estimate of Monte Carlo error is only held within a range, so it may be halved.
UNCOMPARED = {("log2err", "halved"), *((column, name) for column in ("node", "parent") for name in MISTAKES)}


class Meddler(Replayer):
    """Changes pygsa's result before it is compared."""

    def __init__(self, key, change):
        super().__init__(key)
        self._change = change

    def ours(self, function, /, *arguments, **options):
        return self._change(super().ours(function, *arguments, **options))


def passes(key, change):
    try:
        return CASES[key].run(Meddler(key, change)).passed
    except (StaleRecordingError, ValueError):  # it changed what R is asked, or left nothing to ask
        return False


@cache
def result_of(key):
    results = []
    validation = CASES[key].run(Meddler(key, lambda result: results.append(result) or result))
    return results[0], set(validation.table["quantity"].map(column_of))


def keys_of(method):
    return [key for key, case in CASES.items() if case.method == method]


@pytest.mark.parametrize("method", sorted(set(pygsa.r.references()) - {*TABLES, "hclust", "log_cpm", "score"}))
def test_each_numeric_column_is_checked(method):
    first_case, seen = {}, set()
    for key in keys_of(method):
        table, checked = result_of(key)
        for column in table.select_dtypes("number").dropna(axis=1, how="all"):
            seen.add(column)
            if column in checked | {"node", "parent"}:
                first_case.setdefault(column, key)
    assert set(first_case) == seen
    missed = [
        (column, name)
        for column, key in first_case.items()
        for name, mistake in MISTAKES.items()
        if passes(key, lambda table, column=column, mistake=mistake: table.assign(**{column: mistake(table[column])}))
    ]
    assert set(missed) <= UNCOMPARED


@pytest.mark.parametrize("key", [key for key, case in CASES.items() if case.method in METHODS])
def test_tiny_pvalues_never_pass(key):
    def forced(table):
        return table.assign(**dict.fromkeys({"pval", "padj", "padj_global"} & set(table), 1e-30))

    result = CASES[key].run(Meddler(key, forced))
    assert not result.passed or "pval" in result.unchecked


@pytest.mark.parametrize("source", ["pval_mixed", "padj"])
@pytest.mark.parametrize("method", ["fry", "roast"])
def test_the_mixed_fdr_must_be_the_mixed_tests_own(method, source):
    assert not passes(keys_of(method)[0], lambda table: table.assign(padj_mixed=table[source]))


@pytest.mark.parametrize(("method", "name"), [(method, name) for method, names in TABLES.items() for name in names])
def test_each_column_of_a_fit_is_checked(method, name):
    key = keys_of(method)[0]
    table = getattr(result_of(key)[0], name)
    for column in table.select_dtypes("number"):
        wrong = table.assign(**{column: 1.001 * table[column]})
        assert not passes(key, lambda fit, wrong=wrong: dataclasses.replace(fit, **{name: wrong}))


def test_heights_scores_and_log_values_are_checked():
    def higher(tree):
        return dataclasses.replace(tree, linkage=tree.linkage * np.array([1, 1, 1.001, 1]))

    def shifted(adata):
        adata.X = adata.X + 1e-6
        return adata

    assert not passes(keys_of("hclust")[0], higher)
    assert not passes(keys_of("log_cpm")[0], shifted)
    assert not any(passes(key, lambda scores: pd.DataFrame(scores) * 1.001) for key in keys_of("score"))
