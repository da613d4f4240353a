import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy import sparse

from pygsa import GeneSets, Ontology, Pathways, io, pp
from tests.io.saved import save, saved_as

GENE_INFO = (
    "#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdbXrefs\tdescription\n"
    '9606\t7157\tTP53\t-\tP53|LFS1\tMIM:191170|Ensembl:ENSG00000141510\t"tumor protein\n'
    "9606\t1\tAAA\t-\tSHARED|TP53|OLD\tEnsembl:ENSG00000000001\t-\n"
    "9606\t2\tBBB\t-\tSHARED\t-\t-\n"
)
VALUES = np.array([[1.0, 5, 9.5, 2], [2, 6, 0, 2], [3, 7, 0.5, 11]])


def data(values=VALUES, genes="ABAA"):
    var = pd.DataFrame({"symbol": list(genes)}, index=[f"p{i}" for i in range(len(genes))])
    return AnnData(values, var=var)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize(
    ("rule", "column"),
    [
        ("auto", [2, 2, 11]),
        ("max_mean", [2, 2, 11]),
        ("max_variance", [9.5, 0, 0.5]),
        ("sum", [12.5, 4, 14.5]),
        ("mean", [12.5 / 3, 4 / 3, 14.5 / 3]),
        ("median", [2, 2, 3]),
        ("max", [9.5, 2, 11]),
    ],
)
def test_each_rule(rule, column, layout):
    adata = data(layout(VALUES))
    result = pp.collapse_genes(adata, rule, gene_symbols="symbol")
    np.testing.assert_allclose(result.to_df(), np.transpose([column, [5, 6, 7]]))
    assert result.var["n_collapsed"].to_dict() == {"A": 3, "B": 1}
    assert type(result.X) is type(adata.X)
    np.testing.assert_array_equal(adata.to_df(), VALUES)


@pytest.mark.parametrize("layout", [np.array, sparse.csr_matrix])
def test_counts_are_summed_without_overflow_and_other_layers_are_not(layout):
    adata = data(layout(np.array([[200, 1, 250]], np.uint8)), "ABA")
    adata.layers["log"] = np.array([[5.3, 0.1, 5.5]])
    result = pp.collapse_genes(adata, gene_symbols="symbol")
    assert (result.to_df().to_numpy().tolist(), result.layers["log"].tolist()) == ([[450, 1]], [[5.5, 0.1]])


@pytest.mark.filterwarnings("ignore:Variable names")
def test_repeated_var_names_and_missing_values():
    adata = AnnData(np.array([[np.nan, 1.5, np.nan], [np.nan, 2, 9]]), var=pd.DataFrame(index=["A", "A", ""]))
    assert pp.collapse_genes(adata).to_df().to_dict("list") == {"A": [1.5, 2]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.array, np.float16, np.ma.masked_invalid, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize(("first", "total", "mean"), [(1, 3, 1.5), (np.nan, 2, 2)])
def test_every_kind_of_matrix_is_summed_and_averaged_over_what_is_there(form, first, total, mean):
    adata = data(form(np.array([[first, 2.0, 3]])), "AAB")
    for rule, expected in (("sum", total), ("mean", mean)):
        assert pp.collapse_genes(adata, rule, gene_symbols="symbol").to_df().to_numpy().tolist() == [[expected, 3]]


def test_ties_do_not_depend_on_column_order():
    adata = data(np.array([[1.5, 2.5], [2.5, 1.5]]), "AA")
    for order in ([0, 1], [1, 0]):
        assert pp.collapse_genes(adata[:, order], gene_symbols="symbol").var["original_id"].tolist() == ["p0"]


def test_a_chip_file_with_ambiguous_probes(tmp_path, caplog):
    chip = "Probe Set ID\tGene Symbol\tGene Title\np0\tA\t\np1\tB /// C\t\np2\tD\t\np2\tE\t\np3\t---\t\n"
    result = pp.map_genes(data(), io.read_gene_map(save(tmp_path, "x.chip", chip)))
    assert result.to_df().to_dict("list") == {"A": [1, 2, 3]}
    assert result.uns["gene_mapping"]["status"].tolist() == ["mapped", "ambiguous", "ambiguous", "unmapped"]
    assert "'p1 (B or C)', 'p2 (D or E)'" in caplog.text
    result.write_h5ad(tmp_path / "x.h5ad")


def test_graphs_are_mapped_with_their_edges_and_terms():
    pathways = pp.map_genes(Pathways({"p": [("1", "2", -1), ("2", "3", 1)]}), {"1": "A", "2": "B"})
    assert pathways.edges().to_numpy().tolist() == [["p", "A", "B", -1]]
    edges = pd.DataFrame({"child": ["left", "right"], "parent": "root"})
    ontology = Ontology(pd.DataFrame(index=["root", "left", "right"]), edges, {"1": "left", "2": "right"})
    assert dict(pp.map_genes(ontology, {"1": "A"})) == {"root": ("A",), "left": ("A",)}


def test_gene_info_gives_the_nomenclature_authoritys_symbols(tmp_path):
    text = (
        "#tax_id\tGeneID\tSymbol\tSynonyms\tdbXrefs\tSymbol_from_nomenclature_authority\n"
        "9606\t4535\tND1\tMTND1\t-\tMT-ND1\n9606\t7157\tTP53\t-\t-\tTP53\n9606\t9\tLOC9\t-\t-\t-\n"
    )
    mapping = io.read_gene_map(save(tmp_path, "Homo_sapiens.gene_info", text))
    assert list(mapping[["4535", "ND1", "MT-ND1", "7157", "9"]]) == ["MT-ND1"] * 3 + ["TP53", "LOC9"]


def test_gene_info_prefers_official_symbols_and_never_guesses_an_alias(tmp_path):
    path = save(tmp_path, "Homo_sapiens.gene_info", GENE_INFO)
    ranking = pd.Series(range(7), index=["TP53", "P53", 7157, "ENSG00000141510.17", "OLD", "SHARED", "UNKNOWN"])
    assert pp.map_genes(ranking, io.read_gene_map(path)).index.tolist() == ["TP53"] * 4 + ["AAA"]
    assert pp.map_genes(["OLD", "SHARED", "BBB"], io.read_gene_map(path, target="entrez")) == ["1", "2"]
    assert pp.map_genes(["OLD", "SHARED", "BBB"], io.read_gene_map(path, target="ensembl")) == ["ENSG00000000001"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("Trp53\tTP53\nIns1\tINS\nIns2\tINS\nOas\tOAS1\nOas\tOAS2\n", {}),
        ("Gene name,Human gene name\nTrp53,TP53\nIns1,INS\nIns2,INS\nOas,OAS1\nOas,OAS2\nGm1,\n", {}),
        (
            "DB Class Key\tCommon Organism Name\tSymbol\n1\tmouse, laboratory\tTrp53\n1\thuman\tTP53\n2\thuman\tINS\n"
            "2\tmouse, laboratory\tIns2\n3\tmouse, laboratory\tOas\n3\thuman\tOAS1\n3\thuman\tOAS2\n",
            {"source": "mouse", "target": "human"},
        ),
    ],
)
def test_orthologues_translate_gene_sets(content, options, tmp_path):
    sets = GeneSets({"S": ["Trp53", "Ins1", "Ins2"], "T": ["Oas", "Gm1"]}, {"S": "text"})
    human = pp.map_genes(sets, io.read_gene_map(save(tmp_path, "x.txt", content), **options))
    assert (dict(human), human.descriptions["S"]) == ({"S": ("TP53", "INS"), "T": ()}, "text")


def test_a_column_a_function_and_a_dict():
    assert list(pp.map_genes(data(), "symbol").var_names) == ["A", "B"]
    assert list(pp.map_genes(data(), str.upper).var_names) == ["P0", "P1", "P2", "P3"]
    assert list(pp.map_genes(data(), {"p0": 7157.0, "p1": ["X", "Y"], "p2": ["Z"]}).var_names) == ["7157", "Z"]


@pytest.mark.parametrize(("mapping", "message"), [("x.chip", "read_gene_map"), ({"q": "A"}, "Translated 0 of 4")])
def test_a_mapping_that_does_not_fit(mapping, message):
    with pytest.raises(ValueError, match=message):
        pp.map_genes(data(), mapping)


@pytest.mark.parametrize("form", ["title", "csv", "workbook"])
def test_gene_info_as_a_spreadsheet_saves_it(form, tmp_path):
    rows = [["Symbol", "#tax_id", "GeneID", "dbXrefs", "Synonyms"], ["TP53", 9606, "7157.0", "-", "P53|LFS1"]]
    assert io.read_gene_map(saved_as(form, tmp_path, rows)).to_dict() == dict.fromkeys(
        ["TP53", "7157", "P53", "LFS1"], "TP53"
    )
