"""Sets meet data that names its genes differently. The right answer is that of data which is named as the sets are."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from anndata import AnnData, read_h5ad
from scipy import sparse

from pygsa import Design, GeneSets, Pathways, datasets, pl, report, tl
from pygsa.analysis.options import Shared
from pygsa.analysis.repeats import drawn_by_lot
from pygsa.analysis.run import Run, begin
from pygsa.methods import METHODS
from pygsa.reporting._result import gather
from pygsa.sets.catalog import SPECIES, Naming, recognise, table

DESIGN = Design("subtype", reference="ALL")
HALLMARKS = datasets.hallmark()


def one_to_one(species: str, kind: str) -> pd.Series:
    """From symbol to name, for the genes that have just one such name, and share it with no other."""
    names = pd.Series(table(species, kind)).drop_duplicates(keep=False)
    return pd.Series(names.index, names)[lambda found: ~found.index.str.contains("|", regex=False)]


def steps(run: Run, kind: str) -> list[dict]:
    return [dict(step.facts) for step in run.record if step.kind == kind]


def found(members: list, genes: list) -> list[str]:
    """What the members are shown as, in data that has these genes."""
    scores = pd.Series(np.arange(len(genes), 0, -1) + 0.5, genes)
    matched = begin(scores, {"set": members}, None, Shared(min_size=1), METHODS["gsea_preranked"]).matched(None)
    return sorted(matched.genes[matched.members(0)])


@pytest.fixture(scope="module")
def by_symbol():
    adata = datasets.golub()
    known = adata.var_names.isin(
        one_to_one("human", "ensembl").index.intersection(one_to_one("human", "uniprot").index)
    )
    return AnnData(adata.X[:, known], adata.obs, pd.DataFrame(index=adata.var_names[known]))


def renamed(adata: AnnData, kind: str, suffix: str = "") -> AnnData:
    names = one_to_one("human", kind)[adata.var_names] + suffix
    return AnnData(adata.X, adata.obs, pd.DataFrame(index=names.to_numpy()))


@pytest.mark.parametrize(
    ("kind", "suffix"), [("ensembl", ""), ("ensembl", ".12"), ("ensembl", ".3_NAME"), ("entrez", ""), ("uniprot", "-2")]
)
def test_any_identifier_gives_the_table_that_symbols_give(by_symbol, kind, suffix):
    run = Run(renamed(by_symbol, kind, suffix))
    pd.testing.assert_frame_equal(tl.camera(run, HALLMARKS, DESIGN), tl.camera(by_symbol, HALLMARKS, DESIGN))
    (facts,) = steps(run, "translated")
    assert facts["found"] == HALLMARKS.genes.isin(by_symbol.var_names).sum()
    assert facts["found"] + facts["unmeasured"] == facts["genes"] == len(HALLMARKS.genes)
    assert run.params["sets"]["digest"] == HALLMARKS.digest


def test_rankings_tables_lists_and_scores_are_translated_too(by_symbol):
    tables = [tl.gene_stats(adata, DESIGN) for adata in (by_symbol, renamed(by_symbol, "ensembl"))]
    for call in (
        lambda genes: tl.gsea_preranked(genes["statistic"], HALLMARKS),
        lambda genes: tl.ora(genes.reset_index(), HALLMARKS, top=100),
        lambda genes: tl.ora(list(genes.index[:300]), HALLMARKS, universe=genes.index),
    ):
        pd.testing.assert_frame_equal(*map(call, tables))
    for sets, method in ((HALLMARKS, "ssgsea"), (datasets.progeny(), "ulm")):
        scores = [tl.score(adata, sets, method=method) for adata in (by_symbol, renamed(by_symbol, "entrez"))]
        # Tied values are ranked by name.
        pd.testing.assert_frame_equal(*scores, atol=0.02 * scores[0].std().mean() * (method == "ssgsea"))


def test_graphs_and_weights_survive(by_symbol):
    by_id, genes = renamed(by_symbol, "entrez"), list(by_symbol.var_names)
    ensembl = one_to_one("human", "ensembl")
    edges = [(genes[i], genes[i + 1], (-1) ** i) for i in range(40)] + [(genes[0], "ALB", 1), ("ALB", genes[9], 1)]
    as_ids = Pathways({"chain": [(ensembl[a], ensembl[b], sign) for a, b, sign in edges]})
    expected = tl.spia(by_symbol, Pathways({"chain": edges}), DESIGN, top=600)
    pd.testing.assert_frame_equal(tl.spia(by_id, as_ids, DESIGN, top=600), expected)
    components = datasets.go("CC", identifiers="entrez"), datasets.go("CC")
    pd.testing.assert_frame_equal(*(tl.topgo(by_symbol, go, DESIGN, namespace="CC", top=100) for go in components))
    pd.testing.assert_frame_equal(*(tl.fry(adata, "progeny", DESIGN) for adata in (by_id, by_symbol)))
    weighted = [
        tl.global_test(adata, HALLMARKS, DESIGN, weights=dict.fromkeys(adata.var_names[::2], 5))
        for adata in (by_id, by_symbol)
    ]
    pd.testing.assert_frame_equal(*weighted)


@pytest.mark.parametrize(
    ("species", "kind", "name", "human", "shown"),
    [
        ("mouse", "ensembl", "ENSMUSG00000059552", "TP53", "Trp53"),
        ("mouse", "entrez", "22059", "TP53", "Trp53"),
        ("mouse", "symbol", "mt-Co1", "MT-CO1", "mt-Co1"),
        ("rat", "entrez", "24842", "TP53", "Tp53"),
        ("zebrafish", "ensembl", "ENSDARG00000035559", "TP53", "tp53"),
        ("fly", "ensembl", "FBgn0003731", "EGFR", "Egfr"),
        ("worm", "ensembl", "WBGene00000898", "IGF1R", "daf-2"),
        ("yeast", "ensembl", "YPL022W", "ERCC4", "RAD1"),
    ],
)
def test_well_known_orthologues_in_both_directions(species, kind, name, human, shown):
    genes = list(dict.fromkeys([name, *list(table(species, kind))[::20]]))
    assert found([human], genes) == [shown]
    assert found([name], list(dict.fromkeys([human, *HALLMARKS.genes[::10]]))) == [human]


def test_conserved_genes_are_compared_with_conserved_genes():
    rng = np.random.default_rng(0)
    conserved = [name for name, symbol in table("fly", "ensembl").items() if symbol in table("fly", "to_human")]
    others = [f"FBgn9{i:06}" for i in range(len(conserved))]
    scores = pd.Series(rng.normal(size=2 * len(others)) + np.repeat([0.5, -0.5], len(others)), conserved + others)
    human = [gene for gene, fly in table("fly", "from_human").items() if "|" not in fly]
    sets = {f"random {i}": rng.choice(human, 50, replace=False) for i in range(200)}
    pvals = tl.camera(run := Run(scores), sets, correlation=0)["pval"]
    assert 0.01 <= (pvals < 0.05).mean() <= 0.1
    assert steps(run, "no_orthologue") == [{"count": len(others)}]


def test_a_shared_spelling_is_no_orthologue():
    yeast = list(table("yeast", "symbol"))
    assert found(["ERCC4", "TP53", "ALB"], yeast) == ["RAD1"]
    assert found(["RAD1", "TP53", "ALB", "MSH2", "INS"], yeast) == ["MSH2"]


@pytest.mark.parametrize("species", SPECIES)
@pytest.mark.parametrize("kind", ["symbol", "ensembl", "entrez"])
def test_every_naming_is_recognised(species, kind):
    names = np.random.default_rng(0).permutation(list(table(species, kind)))[:2500].tolist()
    assert recognise(names) == Naming(species, kind)


def test_row_numbers_and_probes_are_not_taken_for_genes():
    rng = np.random.default_rng(0)
    for numbers in (range(1, 20001), rng.choice(60000, 15000, replace=False), rng.choice(20000, 300, replace=False)):
        assert recognise(list(map(str, numbers))) is None
    with pytest.raises(ValueError, match="probe ids"):
        found(["TP53"], [f"{i}_at" for i in range(100)])


def test_symbols_in_lower_case_are_not_taken_for_zebrafish():
    with pytest.raises(ValueError, match="letter case"):
        found(["TP53", "MYC"], list(HALLMARKS.genes.str.lower()))


def test_old_symbols_are_rescued_only_where_they_are_clear():
    others = ["TP53", "MYC", "CD4", "CD19"]
    assert found(["H2AZ1", "ACKR1", "MT-CO2"], ["H2AFZ", "DARC", *others]) == ["DARC", "H2AFZ"]
    assert found(["H2AFZ", "TP53"], ["H2AZ1", *others]) == ["H2AZ1", "TP53"]
    assert found(["H2AZ1"], ["H2AFZ", "H2AZ1", *others]) == ["H2AZ1"]
    # SEPT2 is an alias of two genes, until the data accounts for one of them.
    assert found(["SEPTIN2", "TP53"], ["SEPT2", *others]) == ["TP53"]
    assert found(["SEPTIN2", "TP53"], ["SEPT2", "SEPT6", *others]) == ["SEPT2", "TP53"]
    assert found(["SEPT2", "TP53"], ["SEPTIN2", "SEPTIN6", *others]) == ["TP53"]
    assert found(["H2AZ1"], ["H2afz", "Trp53", "Myc", "Cd4"]) == ["H2afz"]


def test_sides_that_agree_are_left_alone(by_symbol):
    tl.fry(run := Run(by_symbol), HALLMARKS, DESIGN)
    assert run.sets is HALLMARKS and not steps(run, "translated")
    old = ["H2AFZ", "DARC", "IL8", "TP53"]
    assert found([*old, "H2AFX"], [*old, "H2AX", "MYC"]) == sorted(old)


def test_a_group_counts_once_for_genes_that_have_no_row_of_their_own():
    rows = ["HBA1;HBA2", "TP53", "TP53 /// MYC", "CD4", "CD19"]
    assert found(["HBA1", "HBA2", "TP53"], rows) == ["HBA1/HBA2", "TP53"]
    assert found(["MYC"], rows) == ["MYC/TP53"]
    proteins = ["P04637;P04637-2;Z9Z9Z9", "P69905", "CON__P02768", "sp|P01106|MYC_HUMAN", "P01730"]
    assert found(["TP53", "HBA1", "HBA2", "ALB", "MYC"], proteins) == ["HBA1/HBA2", "MYC", "TP53"]


def test_versions_are_dropped_for_a_species_that_the_map_lacks():
    pig = [f"ENSSSCG{i:011}" for i in range(60)]
    assert found(pig[:2], [f"{gene}.4" for gene in pig]) == pig[:2]
    assert found([f"{gene}.3" for gene in pig[:2]], pig) == pig[:2]


def test_a_matching_column_comes_before_the_map(by_symbol):
    adata = renamed(by_symbol, "ensembl")
    adata.var["length"], adata.var["name"] = 7157, by_symbol.var_names[::-1]
    run, expected = Run(adata), tl.camera(adata, HALLMARKS, DESIGN, gene_symbols="name")
    pd.testing.assert_frame_equal(tl.camera(run, HALLMARKS, DESIGN), expected)
    assert steps(run, "translated")[0]["column"] == "name"
    genes = tl.gene_stats(adata, DESIGN).join(adata.var["name"])
    pd.testing.assert_frame_equal(*(tl.ora(genes, HALLMARKS, top=90, gene_symbols=name) for name in (None, "name")))


def test_probes_reach_the_sets_through_a_column_of_another_species():
    mouse = [table("mouse", "from_human")[gene] for gene in ("TP53", "MYC", "CD4", "CD19")]
    genes = pd.DataFrame({"t": [4.0, 3, 2, 1], "symbol": mouse}, pd.Index(["1_at", "2_at", "3_at", "4_at"], name="ID"))
    assert tl.gsea_preranked(genes, {"set": ["TP53", "MYC"]}, min_size=1)["genes"].item() == "Trp53;Myc"


def test_the_switch_is_kept_by_subsets_and_stored_results(by_symbol, tmp_path):
    for sets in (HALLMARKS.as_written().subset(HALLMARKS.names[:3]), datasets.go().as_written().select("CC")):
        with pytest.raises(ValueError, match="No gene of the sets"):
            tl.fry(renamed(by_symbol, "ensembl"), sets, DESIGN)
    assert HALLMARKS.translates and datasets.go("CC").translates
    adata = by_symbol.copy()
    sets = GeneSets({"set": [*adata.var_names[:20], "H2AFZ"]})
    for size, given in ((21, sets), (20, sets.as_written())):
        assert tl.fry(adata, given, DESIGN, key_added="fry")["size"].item() == size
        adata.write_h5ad(tmp_path / "stored.h5ad")
        assert tl.repeat(read_h5ad(tmp_path / "stored.h5ad"), "fry", sets)["size"].item() == size


def test_plots_and_reports_see_what_was_tested(by_symbol, tmp_path, caplog):
    by_id, name = renamed(by_symbol, "ensembl"), "HALLMARK_E2F_TARGETS"
    heatmaps = [pl.set_heatmap(adata, HALLMARKS, DESIGN, gene_set=name) for adata in (by_id, by_symbol)]
    assert len({tuple(label.get_text() for label in ax.get_yticklabels()) for ax in heatmaps}) == 1
    curves = [pl.running_score(adata, HALLMARKS, DESIGN, gene_set=name).lines[0] for adata in (by_id, by_symbol)]
    np.testing.assert_array_equal(*(line.get_ydata() for line in curves))
    table = tl.camera(by_id, HALLMARKS, DESIGN, key_added="camera")
    for sets in (HALLMARKS, None):
        result = gather(table, 0.05, by_id, sets, DESIGN, by_id.uns["camera"]["params"])
        assert result.evidence[""].genes.equals(by_symbol.var_names)
    page = report(by_id, tmp_path / "report.html", sets=HALLMARKS).read_text(encoding="utf-8")
    assert "translated from human symbols" in page and "differ from those tested" not in page + caplog.text


def test_levels_share_one_translation(by_symbol):
    adata = renamed(by_symbol, "ensembl")
    adata.obs = adata.obs.assign(half=["a", "b"] * 19)
    tl.fry(run := Run(adata), HALLMARKS, Design("subtype", reference="ALL", by="half"))
    assert len(steps(run, "translated")) == 1


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("through_column", [False, True])
def test_a_repeated_gene_keeps_its_highest_row_and_not_its_strongest(by_symbol, container, through_column):
    decoys = by_symbol.X[:, :300] - 9 + 5 * (by_symbol.obs[["subtype"]].to_numpy() == "AML")
    names = np.concatenate([by_symbol.var_names[:300], by_symbol.var_names])
    var = pd.DataFrame({"name": names}, [f"p{i}" for i in range(len(names))] if through_column else names)
    adata = AnnData(container(np.hstack([decoys, by_symbol.X])), by_symbol.obs, var)
    pd.testing.assert_frame_equal(
        tl.camera(run := Run(adata), HALLMARKS, DESIGN), tl.camera(by_symbol, HALLMARKS, DESIGN)
    )
    assert steps(run, "repeated_genes") == [{"genes": 300, "rows": 300}]
    pd.testing.assert_frame_equal(*(tl.score(data, HALLMARKS, method="zscore") for data in (adata, by_symbol)))


def test_the_layer_that_is_tested_chooses_among_repeats(by_symbol):
    x, names = np.hstack([by_symbol.X[::-1] - 9, by_symbol.X]), np.tile(by_symbol.var_names, 2)
    adata = AnnData(-x, by_symbol.obs, pd.DataFrame({"name": names}), layers={"log": x})
    for call in (partial(tl.camera, design=DESIGN), partial(tl.score, method="zscore")):
        pd.testing.assert_frame_equal(
            call(adata, HALLMARKS, layer="log", gene_symbols="name"), call(by_symbol, HALLMARKS)
        )


def test_the_lot_favours_no_gene_and_ignores_order_and_direction():
    rng = np.random.default_rng(0)
    genes = pd.Index(np.repeat([f"g{i}" for i in range(20000)], np.tile([2, 5], 10000)), dtype=object)
    scores = rng.normal(size=len(genes))
    kept = drawn_by_lot(genes, scores)
    assert genes[kept].is_unique and kept.sum() == 20000
    for rows in (slice(0, None, 2), slice(1, None, 2)):
        assert np.mean(np.abs(scores[kept][rows]) > 1.96) == pytest.approx(0.05, abs=0.007)
    order = np.argsort(-np.abs(scores))
    assert np.array_equal(drawn_by_lot(genes[order], -scores[order]), kept[order])


def test_two_ids_of_one_symbol_both_stay_and_both_count():
    symbols = pd.Series(table("human", "ensembl"))
    twins = symbols[symbols == "TUT1"].index
    genes = [*twins, *symbols[~symbols.duplicated(keep=False)].index[:300]]
    ranking = pd.Series(np.linspace(3, -3, len(genes)), genes)
    (row,) = tl.ora(ranking, {"set": ["TUT1", *symbols[genes[10:30]]]}, top=5, direction="up").itertuples()
    assert len(twins) == row.statistic == 2 and row.size == 22
    assert set(row.genes.split(";")) == {f"TUT1 ({name})" for name in twins}
