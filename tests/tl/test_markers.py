import pandas as pd
import pytest

from pygsa import io, tl
from tests import simulate, simulate_cells

scanpy = pytest.importorskip("scanpy")
SETS = simulate.sets(random=3)


@pytest.fixture
def treated(cells):
    """In these, T cells have more of the set "up" than B cells do."""
    return simulate_cells.logged(cells[cells.obs["condition"] == "treated"])


def row(table, cluster, name="up"):
    return table[(table.iloc[:, 0] == cluster) & (table["gene_set"] == name)].squeeze()


@pytest.mark.parametrize("order", [["B", "T"], ["T", "B"]])
@pytest.mark.parametrize("groups", ["all", ["B", "T"], ["T", "B"]])
def test_logistic_regression_of_two_groups_has_the_right_signs(treated, order, groups):
    treated.obs["cell_type"] = pd.Categorical(treated.obs["cell_type"], order)
    scanpy.tl.rank_genes_groups(treated, "cell_type", groups=groups, method="logreg")
    (listed,) = treated.uns["rank_genes_groups"]["names"].dtype.names
    assert row(tl.gsea_preranked(treated, SETS), listed)["direction"] == {"T": "up", "B": "down"}[listed]
    if listed == "T":
        assert row(tl.ora(treated, SETS), "T")["statistic"] >= 15
    del treated.obs["cell_type"]
    with pytest.raises(ValueError, match="only the cells can tell"):
        tl.gsea_preranked(treated, SETS)


def test_a_cluster_is_not_described_by_the_genes_that_it_lacks(treated, tmp_path):
    scanpy.tl.rank_genes_groups(treated, "cell_type")
    frame = scanpy.get.rank_genes_groups_df(treated, None)
    names = {"group": "cluster", "names": "gene", "logfoldchanges": "avg_log2FC", "pvals": "p_val"}
    frame.rename(columns=names)[list(names.values())].to_csv(tmp_path / "seurat.csv", index=False)
    for markers in (treated, frame, tmp_path / "seurat.csv", io.read_ranking(tmp_path / "seurat.csv")):
        table = tl.ora(markers, SETS, top=20)
        assert row(table, "T")["statistic"] >= 15
        assert row(table, "B")["statistic"] == 0
        assert row(tl.ora(markers, SETS, top=20, direction="both"), "B")["statistic"] >= 15


def test_two_named_groups_are_compared_in_both_directions(treated):
    scanpy.tl.rank_genes_groups(treated, "cell_type", groups=["B"], reference="T")
    picked = scanpy.get.rank_genes_groups_df(treated, "B", pval_cutoff=0.05)["names"].isin(SETS["up"]).sum()
    assert row(tl.ora(treated, SETS), "B")[["direction", "statistic"]].tolist() == ["down", picked]
