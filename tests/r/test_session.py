"""What reaches R, what comes back, and what happens when R fails or is missing."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa.r import RError, RMissingError, _session
from pygsa.r._plain import as_python, as_r
from tests import simulate
from tests.with_r import needs_r, skip_without_r

NAMES = ["NA", "1-Mar", "Sjögren β 基因", 'it\'s "x" `y`', "a\\b); stop('x')", " ", "TRUE"]


@pytest.fixture
def base():
    needs_r()
    return lambda name, *arguments: _session.run(_session.interface().baseenv[name], *map(as_r, arguments))


@pytest.mark.parametrize(
    "value",
    [
        np.array([*NAMES, None], dtype=object),
        np.array([1.5, np.nan, -np.inf]),
        np.arange(6).reshape(2, 3),
        np.arange(6.0).reshape(2, 3).T[::-1],
        np.array([True, False]),
        np.empty(0),
        np.empty((3, 0)),
    ],
)
def test_arrays_survive(base, value):
    back = as_python(base("identity", value))
    assert (back.dtype, back.shape) == (value.dtype, value.shape)
    np.testing.assert_array_equal(back, value)


def test_r_sees_what_python_meant(base):
    assert not as_python(base("is.na", NAMES)).any()
    assert as_python(base("nchar", NAMES)).tolist() == [len(name) for name in NAMES]
    assert list(as_python(base("identity", dict.fromkeys(NAMES, 1)))) == NAMES
    assert as_python(base("rowSums", np.array([[1, 2, 3], [4, 5, 6]]))).tolist() == [6, 15]
    assert as_python(base("sum", [2**40, 1])).item() == 2**40 + 1


def test_an_r_error_keeps_its_message(base):
    with pytest.raises(RError, match="no such thing: é"):
        base("stop", "no such thing: é")
    assert as_python(base("sum", [1, 2])).item() == 3


def test_calls_are_silent_and_leave_the_random_stream_alone(base, capfd):
    r = _session.interface()
    r.baseenv["set.seed"](7)
    before = list(r.globalenv[".Random.seed"])
    base("print", "text"), base("message", "text"), base("warning", "text")
    assert as_python(base("sample", 50)).tolist() == as_python(base("sample", 50)).tolist()
    assert list(r.globalenv[".Random.seed"]) == before
    assert capfd.readouterr() == ("", "")


def test_a_missing_package_says_how_to_get_it(base):
    with pytest.raises(RMissingError, match=r'BiocManager::install\(c\("absentPackage"\)\)'):
        _session.require(["stats", "absentPackage"])


@pytest.mark.parametrize("breakage", ["sys.modules['rpy2'] = None", "os.environ.update(PATH='', R_HOME='')"])
def test_without_rpy2_or_r_the_rest_works(breakage):
    code = f"""
import os, sys; {breakage}
import pygsa
assert len(pygsa.tl.ora(["a"], dict(s=["a"]), universe=["a", "b"], min_size=1)) == 1
try:
    pygsa.r.validate("ora", ["a"], dict(s=["a"]), universe=["a", "b"], min_size=1)
except pygsa.r.RMissingError as error:
    print(error)
"""
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ, check=True)
    assert "Install R" in ran.stdout


@pytest.mark.parametrize(
    ("required", "missing", "outcome"),
    [
        ("", [], pytest.skip),
        ("debian", [], pytest.fail),
        ("debian", ["fgsea", "limma"], pytest.fail),
        ("debian", ["fgsea"], pytest.skip),
        ("all", ["fgsea"], pytest.fail),
    ],
)
def test_ci_can_demand_references(monkeypatch, required, missing, outcome):
    monkeypatch.setenv("PYGSA_REQUIRE_R", required)
    with pytest.raises((pytest.skip.Exception, pytest.fail.Exception)) as raised, skip_without_r():
        raise RMissingError("missing", missing)
    assert raised.type is outcome.Exception


def test_description_lists_what_the_references_need():
    listed = set((_session.REFERENCES / "DESCRIPTION").read_text().replace(",", " ").split())
    needed = {package for file in _session.REFERENCES.glob("R/*.R") for package in _session.packages_of(file.stem)}
    assert "limma" in needed
    assert needed <= listed


def test_sets_and_results_go_both_ways(base):
    sets = simulate.sets() | dict.fromkeys(NAMES, NAMES[:5]) | {"one": ["g1"], "none": []}
    back = pygsa.r.from_r(pygsa.r.to_r(sets))
    assert {name: set(genes) for name, genes in back.items()} == {name: set(genes) for name, genes in sets.items()}
    table = pygsa.tl.camera(simulate.study(), sets, simulate.GROUPS)
    for frame in (table, table.iloc[:0], pygsa.tl.gene_stats(simulate.study(), simulate.GROUPS).rename_axis(None)):
        pd.testing.assert_frame_equal(pygsa.r.from_r(pygsa.r.to_r(frame)), frame, check_exact=True)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_anndata_goes_both_ways(base, is_sparse):
    from scipy import sparse

    needs_r("SingleCellExperiment")
    adata = simulate.counts(n=6, genes=45)
    adata.X = sparse.csc_matrix(adata.X) if is_sparse else adata.X
    adata.var_names = [*NAMES[:5], *adata.var_names[5:]]
    adata.obs["my group"] = pd.Categorical(["b", None, "a"] * 2, ["b", "a"], ordered=True)
    adata.obs["treated"] = pd.array([True, None, False] * 2)
    adata.obs["visits"] = pd.array([1, None, 3] * 2)
    adata.layers["half"], adata.obsm["X_pca"] = adata.X / 2, np.arange(12.0).reshape(6, 2)
    in_r = pygsa.r.to_r(adata, assay="counts")
    assert as_python(base("dim", in_r)).tolist() == [45, 6]
    back = pygsa.r.from_r(in_r)
    assert sparse.issparse(back.X) == is_sparse
    assert list(back.var_names) == list(adata.var_names)
    np.testing.assert_array_equal(back.to_df(), adata.to_df())
    np.testing.assert_array_equal(back.to_df("half"), adata.to_df("half"))
    np.testing.assert_array_equal(back.obsm["X_pca"], adata.obsm["X_pca"])
    assert back.obs["my group"].cat.ordered
    assert list(back.obs["my group"].cat.categories) == ["b", "a"]
    assert back.obs.astype(object).where(back.obs.notna(), None).to_dict() == (
        adata.obs.astype(object).where(adata.obs.notna(), None).to_dict()
    )


def test_starting_r_leaves_the_library_path_of_child_processes_alone():
    needs_r()
    code = "import os; from pygsa.r import _session; _session.interface(); print(os.environ.get('LD_LIBRARY_PATH'))"
    clean = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    assert subprocess.check_output([sys.executable, "-c", code], env=clean, text=True).split() == ["None"]
