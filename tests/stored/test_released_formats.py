"""Results that a release stored still open whole, and mean what they meant. ``make.py`` wrote the files."""

import gzip

import anndata
import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa import pl, tl
from pygsa.analysis.stored import FORMAT_VERSION
from pygsa.methods import METHODS
from pygsa.tl.lineup import Entry
from tests.stored.make import FOLDER, SETS, with_stored_results

RECORD = {"method", "design", "sets", "skipped", "record", "pygsa_version", "format_version"}


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def old(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "old.h5ad"
    path.write_bytes(gzip.decompress((FOLDER / f"format-{request.param}.h5ad.gz").read_bytes()))
    return anndata.read_h5ad(path)


@pytest.fixture(scope="module")
def new():
    return with_stored_results()


def assert_same(stored, fresh):
    """Text comes back as objects, strings or categories, by the release of anndata and pandas."""
    if isinstance(fresh, pd.DataFrame):
        assert list(stored.index) == list(fresh.index) and list(stored.columns) == list(fresh.columns)
        for column in fresh:
            assert_same(stored[column], fresh[column])
    elif np.asarray(fresh).dtype.kind == "f":
        np.testing.assert_allclose(stored, fresh, rtol=1e-6, atol=1e-9)
    else:
        np.testing.assert_array_equal(np.asarray(stored), np.asarray(fresh))


@pytest.mark.parametrize(("key", "since"), [("gsea", 1), ("global_test", 1), ("moderated_test", 2)])
def test_a_set_test_repeats_and_reports(key, since, old, tmp_path):
    if old.uns["gsea"]["params"]["format_version"] < since:
        pytest.skip(f"That release had no {key}.")
    params = old.uns[key]["params"]
    assert set(params) - RECORD <= set(Entry(METHODS[key]).defaults)  # repeat would pass over a renamed option
    assert params["sets"]["digest"] == pygsa.GeneSets(SETS).digest
    table = old.uns[key]["table"]
    assert_same(table, tl.repeat(old, key, SETS)[table.columns])  # later releases add columns

    page = pygsa.report(old, tmp_path / "report.html", key=key, sets=SETS).read_text("utf-8")
    assert all(name in page for name in (*SETS, METHODS[key].title))


def test_gene_statistics_repeat_and_serve_as_a_ranking(old):
    table, params = old.uns["gene_stats"]["table"], old.uns["gene_stats"]["params"]
    options = {name: value for name, value in params.items() if name not in RECORD}
    assert_same(table, tl.gene_stats(old, pygsa.Design(**params["design"]), **options))
    assert set(tl.gsea_preranked(table, SETS, min_size=5)["gene_set"]) == set(SETS)


def test_scores_open_under_their_sets_names(old, new):
    scores, fresh = tl.get_scores(old, "score"), tl.get_scores(new, "score")
    assert set(scores.var_names) == set(SETS)
    assert_same(scores.to_df(), fresh.to_df())
    assert_same(scores.var, fresh.var)


@pytest.mark.parametrize("key", ["hclust", "kmeans", "pca", "cca", "pls"])
def test_a_fit_opens_with_every_part(key, old, new):
    fit, fresh = tl.stored_fit(old, key), tl.stored_fit(new, key)
    assert type(fit) is type(fresh) and fit.parts().keys() == fresh.parts().keys()
    assert fit.params.keys() <= fresh.params.keys()
    for name in fit.parts().keys() - {"params"}:
        assert_same(getattr(fit, name), getattr(fresh, name))
    assert repr(fit) == repr(fresh)


def test_fits_still_cut_predict_and_plot(old, new):
    assert_same(tl.stored_fit(old, "hclust").cut(3).labels, tl.stored_fit(new, "hclust").cut(3).labels)
    assert_same(tl.stored_fit(old, "pls").predict(old), tl.stored_fit(new, "pls").predict(new))
    assert pl.samples(tl.stored_fit(old, "cca")).has_data()
