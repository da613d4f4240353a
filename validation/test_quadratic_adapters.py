"""The comparisons of the global, kernel, omnibus and PCA tests can fail. None of this needs R."""

import numpy as np
import pytest

from pygsa.analysis import run
from pygsa.r.adapters._kernels import pvalues
from validation.case import all_cases
from validation.recording import Replayer

CASES = all_cases(["global_test"])
METHODS = ("global_test", "kernel_test", "omnibus", "pca_test")


def caught(monkeypatch, name, column, change):
    """Whether each row of the case's table is among the failures, once a column is changed."""
    finish, tables, key = run.finish, [], f"global_test/{name}"

    def changed(*arguments):
        tables.append(finish(*arguments))
        return tables[0].assign(**{column: change(tables[0][column])})

    monkeypatch.setattr(run, "finish", changed)
    failures = CASES[key].run(Replayer(key)).failures
    return tables[0].assign(caught=tables[0]["gene_set"].isin(failures["name"]))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("wrong", [0.5, 1e-7])
def test_a_wrong_pvalue_of_a_lopsided_set_is_caught(monkeypatch, method, wrong):
    table = caught(monkeypatch, f"{method}_lopsided", "pval", lambda _: wrong)
    lopsided = table["note"].str.contains("lopsided")
    assert lopsided.any()
    assert table["caught"][lopsided].all()


def test_a_split_pvalue_too_small_for_the_replayed_exceedances_is_caught():
    ours, theirs = np.array([1e-8, 1e-3, 1e-9, 1e-6]), np.array([1, 3, 1, 3]) / 1001
    quantity = pvalues("pval", list("abcd"), ours, theirs, np.ones(4, dtype=bool), rtol=1e-8)
    assert (np.abs(ours - theirs) <= quantity.atol).tolist() == [True, True, False, False]


@pytest.mark.parametrize("method", ["global_test", "kernel_test", "pca_test"])
def test_a_wrong_statistic_is_caught_on_either_route(monkeypatch, method):
    table = caught(monkeypatch, f"{method}_partly_lopsided", "statistic", lambda statistic: 1.001 * statistic)
    assert 0 < table["note"].str.contains("lopsided").mean() < 1
    assert table["caught"].all()


@pytest.mark.parametrize("method", ["kernel_test", "omnibus"])
def test_a_kernel_that_is_not_made_in_full_is_not_compared(monkeypatch, method):
    monkeypatch.setattr("pygsa.r.adapters._kernels.MOST_SAMPLES", 300)
    with pytest.raises(ValueError, match="part of the samples"):
        caught(monkeypatch, f"{method}_many_samples", "pval", lambda pval: pval)


def test_an_estimated_pvalue_that_is_a_tenth_off_is_caught(monkeypatch):
    table = caught(monkeypatch, "kernel_test_many_samples", "pval", lambda pval: 0.9 * pval)
    assert np.all(table["caught"][table["pval"] > 1e-3])
    assert table["caught"].any()
