from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pygsa import Design, datasets, tl
from pygsa.analysis.selection import Selection
from pygsa.analysis.table import COLUMNS
from pygsa.analysis.term_permutations import permuted_values
from pygsa.analysis.terms import gene_values
from pygsa.stats.draws import sample_permutations
from pygsa.stats.graphs.decorrelation import ALGORITHMS
from tests import ontologies, simulate
from tests.simulate import GROUPS, one_study

GENES = simulate.gene_names(20)
CHAIN = ontologies.build("child>parent parent>root", {"child": GENES[:4], "parent": GENES[4:8], "root": GENES})
TANGLE = ontologies.random()
VARIANTS = [{"algorithm": name, "top": 40} for name in ALGORITHMS] + [
    {"test": "ks"},
    {"test": "t", "algorithm": "elim"},
]


@pytest.mark.parametrize(
    ("algorithm", "child", "parent"),
    [("classic", 1 / 4845, 70 / 4845), ("parentchild", 1 / 70, 70 / 4845)]
    + [(name, 1 / 4845, 1) for name in ("elim", "weight", "weight01", "lea")],
)
def test_a_child_that_holds_every_hit(algorithm, child, parent):
    unannotated = ["other1", "other2"]
    table = tl.topgo([*GENES[:4], "other1"], CHAIN, universe=GENES + unannotated, algorithm=algorithm, min_size=1)
    table = table.set_index("gene_set").loc[["child", "parent", "root"]]
    np.testing.assert_allclose(table["pval"], [child, parent, 1], rtol=1e-12)
    np.testing.assert_allclose(table["pval_classic"], [1 / 4845, 70 / 4845, 1], rtol=1e-12)
    np.testing.assert_allclose(table[["hits", "expected", "level"]], [[4, 0.8, 3], [4, 1.6, 2], [4, 4, 1]])
    assert set(table["genes"]) == {"g0;g1;g2;g3"}


def test_a_term_under_min_size_takes_no_genes_from_its_parent():
    table = tl.topgo(GENES[:4], CHAIN, universe=GENES, algorithm="elim")
    assert list(table["gene_set"]) == ["parent", "root"] and table["pval"][0] == pytest.approx(70 / 4845)


@pytest.mark.parametrize("options", VARIANTS, ids=str)
def test_order_of_genes_and_max_size_change_no_p_value(adata, options):
    table = tl.topgo(adata, TANGLE, GROUPS, **options)
    assert tuple(table.columns[: len(COLUMNS)]) == COLUMNS
    same = tl.topgo(adata[:, ::-1], TANGLE, GROUPS, max_size=40, **options).set_index("gene_set")["pval"]
    small = table[table["size"] <= 40].set_index("gene_set")["pval"]
    assert 0 < len(small) < len(table)
    pd.testing.assert_series_equal(same, small, check_like=True, rtol=1e-9)
    for permutations in (0, 10):
        empty = tl.topgo(adata, TANGLE, GROUPS, min_size=1000, permutations=permutations, **options)
        assert empty.empty and empty.dtypes.equals(table.dtypes)


def test_classic_is_ora_on_the_annotated_genes(adata):
    genes = tl.gene_stats(adata, GROUPS)
    ours = tl.topgo(genes, TANGLE, algorithm="classic", padj=0.1)
    ora = tl.ora(genes.loc[TANGLE.genes], TANGLE, padj=0.1, min_size=5, max_size=None)
    pd.testing.assert_frame_equal(ours[list(ora)].drop(columns="method"), ora.drop(columns="method"))


def test_all_namespaces_are_tested_apart_and_adjusted_together(caplog):
    adata, go, design = datasets.golub(), datasets.go(), Design("subtype", reference="ALL")
    options = {"top": 100, "min_size": 100, "permutations": 20, "max_permutations": 40}
    together = tl.topgo(adata, go, design, namespace="all", **options)
    assert set(together["namespace"]) == {"BP", "CC", "MF"}
    for name in ("CC", "MF"):
        part = together[together["namespace"] == name].reset_index(drop=True)
        alone = tl.topgo(adata, go.select(name), design, **options)
        assert f"has only {name}, so that is tested" in caplog.text
        pd.testing.assert_frame_equal(part.drop(columns="padj"), alone.drop(columns="padj"))


def test_small_p_values_are_the_best_scores(adata):
    genes = tl.gene_stats(adata, GROUPS)
    by_p, by_t = (tl.topgo(scores, TANGLE, test="ks") for scores in (genes[["pval"]], genes["statistic"]))
    pd.testing.assert_series_equal(by_p["pval"], by_t["pval"])
    pd.testing.assert_frame_equal(tl.topgo(genes["pval"], TANGLE, test="ks"), by_p)
    with pytest.raises(ValueError, match="look like p-values"):
        tl.topgo(genes["pval"].rename(None), TANGLE, test="ks")


@pytest.mark.parametrize("options", [VARIANTS[1], VARIANTS[2], VARIANTS[6]], ids=str)
def test_permutations_run_the_whole_analysis_again(options):
    adata = simulate.study(n=6, shift=2)
    table = tl.topgo(adata, TANGLE, GROUPS, permutations=100, **options).set_index("gene_set")
    as_good = np.ones(len(table))
    for order in sample_permutations(one_study(adata, GROUPS).model, 0).first(100):
        shuffled = adata.copy()
        shuffled.obs["group"] = adata.obs["group"].to_numpy()[order]
        null = tl.topgo(shuffled, TANGLE, GROUPS, **options).set_index("gene_set")["pval"][table.index]
        as_good += null <= table["pval_genes"] * (1 + 1e-9)
    np.testing.assert_allclose(table["pval"], as_good / 20)
    assert set(table["unit"]) == {"samples"}


@pytest.mark.parametrize("statistic", ["moderated_t", "signal_to_noise"])
@pytest.mark.parametrize(
    "rules",
    [{}, {"lfc": 1.2}, {"lfc": 1.4, "padj": 0.1, "direction": "up"}, {"top": 12, "lfc": 1.5}, {"fraction": 0.1},
     {"top": 200, "padj": 0.01}],
    ids=str,
)  # fmt: skip
def test_each_permutation_picks_as_many_genes_by_the_same_rule(adata, rules, statistic):
    study = one_study(adata, GROUPS)
    genes = gene_values(study.fit, study.genes, Selection(**rules), statistic, "fisher")
    if statistic == "signal_to_noise" and {"top", "padj"} <= rules.keys():
        with pytest.raises(ValueError, match="Give one of them"):
            permuted_values(study.fit, genes, "fisher")
        return
    picked = permuted_values(study.fit, genes, "fisher")
    np.testing.assert_array_equal(picked(study.model.observed_order)[0], genes.values)
    assert set(picked(sample_permutations(study.model, 0).first(5)).sum(axis=1)) == {genes.values.sum()}


def test_permutations_hold_their_level_where_gene_sampling_fails():
    rates = []
    for seed in range(25):
        adata = simulate.study(shift=0, seed=seed)
        adata.X += 3 * np.repeat(np.random.default_rng(seed + 100).normal(size=(24, 10)), 30, axis=1)
        table = tl.topgo(adata, TANGLE, GROUPS, algorithm="lea", top=40, permutations=99, max_permutations=99)
        rates.append((table[["pval", "pval_genes"]] <= 0.01).mean())
    samples, genes = np.mean(rates, axis=0)
    assert samples < 0.02 < genes


def test_threads_levels_and_storage(adata):
    options = {"top": 40, "permutations": 70, "max_permutations": 300}
    design = replace(GROUPS, by="sex", covariates=["age"])
    table = tl.topgo(adata, TANGLE, design, n_jobs=1, key_added="go", **options)
    pd.testing.assert_frame_equal(tl.repeat(adata, "go", TANGLE, n_jobs=2), table, check_exact=True)
    assert set(table["sex"]) == {"F", "M"}


@pytest.mark.parametrize("design", [Design("stage"), Design("dose", block="sex"), Design("days", event="relapse")])
def test_other_designs_can_be_permuted(adata, design):
    table = tl.topgo(adata, TANGLE, design, top=40, permutations=20, max_permutations=20)
    assert table["pval"].between(1 / 21, 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ontology": dict(CHAIN)}, "needs the graph of an Ontology"),
        ({"algorithm": "weigth"}, "Did you mean 'weight'"),
        ({"algorithm": "weight", "test": "ks"}, "needs test='fisher'"),
        ({"test": "ks"}, "needs a score for every gene"),
        ({"test": "t", "top": 3}, "picks none"),
        ({"permutations": 10}, "needs an AnnData and a design"),
        ({"namespace": "MF"}, "Unknown namespace 'MF'"),
        ({"cutoff": 5}, "between 0 and 1"),
        ({"universe": None}, "needs universe="),
    ],
)
def test_bad_options_name_the_fix(options, message):
    with pytest.raises(ValueError, match=message):
        tl.topgo(**{"data": GENES[:4], "ontology": CHAIN, "universe": GENES} | options)


def test_further_algorithms_stand_beside_the_first():
    given = simulate.study(), ontologies.random(), simulate.GROUPS
    table = tl.topgo(*given, top=40, also="elim, classic").set_index("gene_set")
    alone = tl.topgo(*given, top=40, algorithm="elim").set_index("gene_set")
    np.testing.assert_array_equal(table["pval_elim"], alone["pval"][table.index])


def test_the_classic_global_test_of_a_term_is_the_global_test():
    given = simulate.study(), ontologies.random(), simulate.GROUPS
    table = tl.topgo(*given, algorithm="classic", test="globaltest")
    expected = tl.global_test(*given, min_size=5).set_index("gene_set")["pval"][table["gene_set"]]
    np.testing.assert_allclose(table["pval"], expected, rtol=1e-6)
    assert set(table["hypothesis"] + " " + table["unit"]) == {"self-contained samples"}


@pytest.mark.parametrize("test", [tl.topgo, tl.camera])
def test_a_run_on_an_ontology_records_the_relations_that_genes_followed(test):
    adata = simulate.study()
    test(adata, ontologies.random(), simulate.GROUPS, key_added="kept")
    steps = adata.uns["kept"]["params"]["record"].values()
    assert [step["facts"] for step in steps if step["kind"] == "relations"] == [{"relations": ["is_a"]}]
