import numpy as np
import pandas as pd
import pytest
from anndata import AnnData

from pygsa import GeneSets
from pygsa.sets.identifiers import as_identifiers, excel_dates

HUMAN = ["C3", "C9", "F2", *(f"ABC{i}" for i in range(200))]
MOUSE = [gene.capitalize() for gene in HUMAN]
ENSEMBL = [f"ENSG{i:011}" for i in range(len(HUMAN))]
ENTREZ = [str(i**3) for i in range(2, len(HUMAN) + 2)]


def match(members, genes, **var):
    return GeneSets({"S": members}).match(as_identifiers(genes), var=pd.DataFrame(var, index=genes))


def test_sets_may_name_genes_by_their_row_numbers():
    genes = pd.Index([str(i) for i in range(120_000)])
    assert list(GeneSets({"last": genes[-40:]}).match(genes).sizes) == [40]


def test_one_spelling():
    values = [7157, 7157.0, " 7157 ", b"7157", np.int32(7157), "NA", "", None, np.nan, pd.NA]
    assert as_identifiers(values).tolist() == ["7157"] * 5 + ["NA"] + [None] * 4


@pytest.mark.parametrize(
    ("members", "genes", "var", "message"),
    [
        (HUMAN, MOUSE, {}, r"Only 3 of .*'C3'.*'Abc0'.*203 would match if letter case.*another species.*map_genes"),
        (HUMAN[2:6], MOUSE, {}, "letter case"),
        (HUMAN, ENSEMBL, {}, r"No gene.*'C3'.*symbols.*'ENSG00000000000'.*Ensembl ids.*gene_symbols="),
        (HUMAN, ["C3", *ENSEMBL], {}, "Only 1 of"),
        (ENTREZ, HUMAN, {}, "Entrez ids"),
        (ENSEMBL, [f"{gene}.7" for gene in ENSEMBL], {}, "203 would match without Ensembl's versions"),
        (
            HUMAN,
            ENSEMBL,
            {"type": "coding", "name": HUMAN},
            "203 would match the column 'name': pass gene_symbols='name'",
        ),
        (
            ENTREZ,
            HUMAN,
            {"length": ENTREZ, "entrez": np.array(ENTREZ, float)},
            "^(?!.*'length').*gene_symbols='entrez'",
        ),
        (ENTREZ, [str(i) for i in range(9000)], {}, "row numbers"),
        (["SEPT2", "MARCH1"], ["2-Sep", "1-Mar", "TP53"], {}, "turned some names into dates"),
    ],
)
def test_a_poor_match_is_refused_with_its_cause(members, genes, var, message):
    with pytest.raises(ValueError, match=message):
        match(members, genes, **var)


def test_a_subset_of_the_same_kind_is_ordinary(caplog):
    panel = [*HUMAN[:20], *(f"XYZ{i}" for i in range(100))]
    assert match(HUMAN, panel).sizes.tolist() == [20]
    assert match([*HUMAN, *MOUSE], MOUSE).sizes.tolist() == [203]
    assert match(range(3), [str(i) for i in range(500)]).sizes.tolist() == [3]
    # A mask leaves few of the genes that var lists.
    var = pd.DataFrame({"symbol": [*panel, *HUMAN[20:]]})
    assert GeneSets({"S": HUMAN}).match(pd.Index(panel), var=var).sizes.tolist() == [20]
    assert not caplog.text


def test_a_good_match_is_not_examined(monkeypatch):
    monkeypatch.setattr("pygsa.sets.mismatch.diagnose", None)
    assert match(HUMAN, HUMAN[50:]).sizes.tolist() == [153]


def test_dates_are_told_from_genes():
    dates = ["2-Sep", "01-MAR", "Sep-02", "2024-09-02", "9/2/2024", "02. Sep", "2.31E+13"]
    assert excel_dates([*dates, "SEPT2", "MARCH1", "Oct-4", "DEC1", "2310009E13", "7157", "1-8D"]) == dates


def test_coverage(caplog):
    sets = GeneSets({"S": ["A", "Z", "B", "C"], "T": ["D"], "U": []})
    adata = AnnData(np.zeros((1, 3)), var=pd.DataFrame({"symbol": ["A", "A", "C"]}, index=["x", "y", "z"]))
    expected = {"size": [4, 1, 0], "measured": [2, 0, 0], "share": [0.5, 0, 0], "missing": ["B;Z", "D", ""]}
    assert sets.coverage(adata, gene_symbols="symbol").to_dict("list") == expected
    for data in (["A", "C"], pd.Series(["A", "C"]), pd.Series({"A": 1.0, "C": 2.0})):
        assert sets.coverage(data).to_dict("list") == expected
    assert sets.coverage(adata).to_dict("list") == expected
    assert sets.as_written().coverage(adata)["measured"].sum() == 0
    assert "gene_symbols='symbol'" in caplog.text
