import anndata
import numpy as np
import pandas as pd
import pytest

from pygsa import Design, tl
from pygsa.analysis.table import COLUMNS
from pygsa.tl._calibrate import rate_interval
from tests import simulate
from tests.simulate import GROUPS

QUICK = {"permutations": 200, "max_permutations": 200}


def test_compare_gives_what_each_method_gives_alone(adata, sets, tmp_path):
    methods = {"gsea": {}, "top 30/300": {"method": "ora", "top": 30}, "global": "global_test"}
    table = tl.compare(adata, sets, GROUPS, methods, key_added="all", **QUICK)
    alone = [
        tl.gsea(adata, sets, GROUPS, **QUICK),
        tl.ora(adata, sets, GROUPS, top=30),
        tl.global_test(adata, sets, GROUPS),
    ]
    expected = [part[list(COLUMNS)].assign(method=label) for label, part in zip(methods, alone, strict=True)]
    pd.testing.assert_frame_equal(table, pd.concat(expected, ignore_index=True))
    adata.write_h5ad(tmp_path / "a.h5ad")
    assert anndata.read_h5ad(tmp_path / "a.h5ad").uns["all"]["table"].equals(table)


def test_compare_picks_the_methods_that_fit_and_ranks_for_those_that_need_it(adata, sets):
    assert set(tl.compare(adata, sets, Design("stage"), **QUICK)["method"]) == {"ora", "gsa", "global_test", "pca_test"}
    table = tl.compare(adata, sets, Design("group", reference="control", by="sex"), ["gsea_preranked", "camera"])
    assert table.groupby(["sex", "method"]).size().tolist() == [15] * 4
    with pytest.raises(ValueError, match="same for all methods"):
        tl.compare(adata, sets, GROUPS, {"gsa": {"min_size": 3}})


def test_overlap_counts_sets_that_both_methods_find():
    table = pd.DataFrame(
        {"gene_set": list("xyzxyz"), "method": list("bbbaaa"), "pval": [0.01, 0.05, 0.5, 0.01, 0.2, 0.3]}
    )
    assert tl.overlap(table).to_dict("split") == {"index": ["b", "a"], "columns": ["b", "a"], "data": [[2, 1], [1, 1]]}


def test_calibrate_exposes_gene_sampling_on_correlated_genes():
    adata = simulate.study(n=20, genes=400)
    adata.X += np.repeat(np.random.default_rng(1).normal(size=(20, 20)), 20, axis=1)
    sets = {f"module{i}": adata.var_names[20 * i : 20 * i + 20] for i in range(20)}
    result = tl.calibrate(adata, sets, GROUPS, ["ora", "fry"], rounds=150, alpha=0.01)
    summary = result.summary.set_index("method")
    assert summary["too_high"].to_dict() == {"ora": True, "fry": False}
    assert summary["rate"].between(summary["low"], summary["high"]).all()
    assert summary.loc["fry", "rate"] == (result.pvals["fry"] <= 0.01).mean()
    assert result.pvals["fry"].shape == (150, 20)


def test_calibrate_leaves_out_the_real_grouping_and_its_mirror(sets):
    result = tl.calibrate(simulate.study(n=6), sets, GROUPS, {"ora": {"padj": 1e-9}, "fry": {}})
    assert result.pvals["fry"].shape == (18, 15) and (result.pvals["ora"] == 1).all()


def test_calibrate_gives_each_warning_once(sets, caplog):
    for _ in range(2):
        tl.calibrate(simulate.study(n=6), sets, GROUPS, ["mean_test"], rounds=4)
    assert caplog.text.count("only 20 ways") == 2


def test_an_interval_is_never_empty():
    assert rate_interval(np.zeros((10, 10), dtype=bool), 0) == (0, 0, pytest.approx(1 - 0.025 ** (1 / 100)))
