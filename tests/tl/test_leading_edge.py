import io

import pandas as pd
import pytest

from pygsa import tl
from tests import results, simulate
from tests.memory import peak_bytes

TABLE = results.table({"A": "wxy", "B": "yx", "C": "zy", "D": "qy"}, direction=["up", "up", "down", "up"]).assign(
    padj=[0.01, 0.02, 0.05, 0.5]
)


def test_a_case_counted_by_hand():
    edge = tl.leading_edge(TABLE)
    assert list(edge.matrix.index) == ["y", "x", "w", "z"]
    assert edge.matrix.to_dict("list") == {"A": [1, 1, 1, 0], "B": [1, 1, 0, 0], "C": [1, 0, 0, 1]}
    assert edge.genes.loc["y"].to_dict() == {"sets": 3, "up": 2, "down": 1, "gene_sets": "A;B;C"}
    assert list(edge.similarity["A"]) == pytest.approx([1, 2 / 3, 1 / 4])


@pytest.mark.parametrize(
    ("options", "names"), [({"top": 2}, "AB"), ({"alpha": 1}, "ABCD"), ({"column": "pval", "alpha": 3e-4}, "A")]
)
def test_choice_of_sets_ignores_row_order(options, names):
    assert list(tl.leading_edge(TABLE[::-1], **options).matrix) == list(names)


def test_sets_that_tie_on_p_are_ordered_by_effect():
    tied = results.table({"A": "x", "B": "y"}, pval=0.001, effect=[1.5, -2.5])
    assert list(tl.leading_edge(tied).matrix) == ["B", "A"]


def test_noise_at_the_floor_of_p_does_not_decide_the_order():
    table = results.table(
        dict.fromkeys("ABCD", "x"),
        pval=[1.90e-4, 1.98e-4, 3.9e-4, 0.01],
        effect=[1.6, -2.3, 2.5, 3],
        at_floor=[True, True, False, True],
    )
    assert list(tl.leading_edge(table).matrix) == list("BACD")


def test_nothing_significant_is_empty_and_says_so(caplog):
    edge = tl.leading_edge(TABLE, alpha=1e-9)
    assert edge.matrix.shape == edge.similarity.shape == (0, 0)
    assert list(edge.genes) == ["sets", "up", "down", "gene_sets"]
    assert "No set has padj" in caplog.text


def test_a_saved_table_with_numeric_identifiers_reads_the_same():
    table = results.table({"10": ["7157"], "20": [], "30": ["7157"]})
    saved = pd.read_csv(io.StringIO(table.to_csv()))
    pd.testing.assert_frame_equal(tl.leading_edge(saved).matrix, tl.leading_edge(table).matrix)


def test_many_sets_need_no_table_of_all_pairs():
    table = results.table({f"s{i}": [f"g{i}", f"g{i + 1}"] for i in range(5000)})
    assert tl.leading_edge(table).genes.loc["g7", "gene_sets"] == "s6;s7"
    assert peak_bytes(lambda: tl.leading_edge(table)) < 5000**2


def test_levels_are_told_apart():
    edge = tl.leading_edge(results.by_level(B=TABLE.head(1), T=TABLE.head(1)))
    assert list(edge.matrix) == ["A (B)", "A (T)"]


def test_planted_genes_recur():
    table = tl.ora(simulate.study(shift=3), simulate.sets(), simulate.GROUPS, top=40)
    genes = tl.leading_edge(table).genes
    assert set(genes.index[genes["sets"] == 2]) == set(simulate.sets()["both"])


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (simulate.study(), {}, r"uns\[key\]"),
        (TABLE.drop(columns="genes"), {}, "lacks the columns 'genes'"),
        (pd.concat([TABLE, TABLE]), {}, "several rows for 'A'"),
        (TABLE, {"alpha": 5}, "alpha"),
        (TABLE, {"column": "FDR"}, "padj"),
        (TABLE, {"top": 0}, "top"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(ValueError, match=message):
        tl.leading_edge(table, **options)
