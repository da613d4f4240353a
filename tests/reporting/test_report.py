import json
import re
from html import unescape
from itertools import pairwise

import anndata
import numpy as np
import pandas as pd
import pytest

import pygsa
from pygsa import Design, tl
from pygsa.analysis.run import Run
from pygsa.methods import METHODS
from pygsa.record import Record, recording, warn
from pygsa.reporting._result import gather
from pygsa.reporting._themes import theme_leaders
from pygsa.tl.lineup import Entry
from tests import results, simulate

SETS = simulate.sets()


@pytest.fixture
def words(tmp_path):
    """Write a report, and give its text without markup or script."""

    def write(table, **options):
        page = pygsa.report(table, tmp_path / "report.html", **options).read_text(encoding="utf-8")
        return " ".join(unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page)).split())

    return write


def run(name, adata, design):
    """Any method's result on the planted study, stored, and the sets that it took."""
    sets, method = SETS, METHODS[name]
    options = {key: 30 for key in ("permutations", "max_permutations") if Entry(method).defaults.get("permutations")}
    options = {key: value for key, value in options.items() if key in Entry(method).defaults}
    if name == "topgo":
        sets = pygsa.datasets.go("CC")
        options["namespace"] = "CC"
        adata.var_names = pygsa.datasets.golub().var_names[: adata.n_vars]
    if name in ("spia", "scorepage"):
        sets = pygsa.Pathways({key: [(*pair, 1) for pair in pairwise(genes)] for key, genes in SETS.items()})
    getattr(tl, method.name)(
        adata, sets, design, key_added="result", **options | ({"top": 40} if "top" in Entry(method).defaults else {})
    )
    return sets


@pytest.mark.parametrize("by", [None, "sex"])
@pytest.mark.parametrize("name", [name for name, method in METHODS.items() if method.kinds])
def test_every_method(words, name, by):
    adata = simulate.study()
    sets = run(name, adata, Design("group", reference="control", by=by))
    text = words(adata, sets=sets)
    assert METHODS[name].title in text
    assert ("Up means higher in treated" in text) == ("differ between" in text) == (name != "scorepage")
    assert ("12 samples (6 treated, 6 control)" if by else "24 samples (12 treated, 12 control)") in text
    assert ("counts genes as independent" in text) == (METHODS[name].unit == "genes")
    assert ("That the FDR holds" in text) == ("expected to be false" not in text) == (name == "topgo")
    assert "differ from those tested" not in text
    assert METHODS[name].citation in text and METHODS[name].meaning in text
    assert METHODS[name].title in words(adata.uns["result"]["table"])


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        (
            Design("group", group="control"),
            "between control and treated (group)? Global test (global_test) on 24 samples",
        ),
        (Design("stage", group="late", reference="rest"), "between late and the rest"),
        (Design("stage"), "among the 3 levels of stage"),
        (Design("dose", covariates=["age", "sex"]), "adjusting for age and sex"),
        (Design("dose"), "Up means higher where dose is higher"),
        (Design("days", event="relapse"), "higher where the event comes sooner"),
        (Design.formula("~ dose * sex", test="dose:sex"), "respond to dose:sex"),
    ],
)
def test_the_question(words, design, expected):
    adata = simulate.study()
    assert expected in words(tl.global_test(adata, SETS, design), data=adata, sets=SETS, design=design)


def test_a_stored_result_gives_the_same_report_after_saving(words, tmp_path, caplog):
    adata = simulate.counts()
    adata.layers["counts"], adata.X = adata.X, np.zeros(adata.shape)
    adata.var["symbol"], adata.var_names = adata.var_names, [f"id{i}" for i in range(adata.n_vars)]
    options = {"layer": "counts", "gene_symbols": "symbol", "mask": np.arange(adata.n_vars) != 5, "rng": 7}
    tl.gsea(adata, SETS, Design("group", reference="control", covariates=["age"]), key_added="gsea", **options)
    adata.write_h5ad(tmp_path / "data.h5ad")
    caplog.clear()
    text = words(adata, key="gsea", sets=SETS)
    assert not caplog.records, "the test has already said what it did to the data"
    for fact in ("TMM-normalised", "random seed 7", f"pygsa {pygsa.__version__}", "Subramanian", "layer counts"):
        assert fact in text
    again = words(anndata.read_h5ad(tmp_path / "data.h5ad"), sets=SETS)
    assert again == text


def test_mediation_has_its_own_question_and_samples(words):
    adata = simulate.study()
    adata.obs.loc["s0", "dose"] = np.nan
    tl.mediate(adata, SETS, simulate.GROUPS, outcome="dose", key_added="result")
    text = words(adata, sets=SETS)
    assert "link group (treated) to dose? Mediation analysis (mediate) on 23 samples (12 treated, 11 control)" in text
    assert "through the set raises dose" in text
    assert "MacKinnon" in text


def test_results_of_several_methods(words):
    adata = simulate.study()
    tl.two_stage(adata, SETS, simulate.GROUPS, key_added="both")
    tl.compare(adata, SETS, simulate.GROUPS, {"top 5%": {"method": "ora"}, "fry": {}}, key_added="compared")
    assert "screen, then competitive test (two_stage) on 24 samples" in words(adata, key="both", sets=SETS)
    text = words(adata, key="compared", sets=SETS)
    assert "all analyses top 5% fry" in text
    assert "3 of 15 gene sets pass a false discovery rate (FDR) of 5% in at least one of the 2 methods" in text
    assert "The test top 5% counts genes, and not samples" in text


def part(path, name):
    """The text of the element with this id."""
    found = re.search(rf'(?s)<(\w+) id="{name}"[^>]*>(.*?)</\1>', path.read_text("utf-8"))
    return " ".join(unescape(re.sub("<[^>]*>", " ", found[2])).split()) if found else ""


def test_the_methods_paragraph_is_prose_with_sample_sizes(tmp_path):
    adata = simulate.counts()
    design = Design("group", reference="control", covariates=["age"], block="pair")
    tl.roast(adata, SETS, design, permutations=99, max_permutations=99, rng=3, key_added="result")
    path = pygsa.report(adata, tmp_path / "report.html", sets=SETS)
    assert part(path, "paragraph").startswith(
        "Gene sets were tested for association with group in 12 samples (6 treated, 6 control), within each pair, "
        "adjusting for age. Counts were filtered to 370 expressed genes, TMM-normalised and turned into log2 counts "
        "per million. Of 15 gene sets, 15 with 15 to 500 measured genes were tested. The analysis used the rotation "
        f"test (roast; Wu et al. 2010), as implemented in pygsa {pygsa.__version__}. The test was self-contained, with "
        "samples as replicates. P-values came from 99 draws under the null hypothesis, with the random seed 3."
    )
    assert not re.search(r"=|Design|_", part(path, "paragraph") + part(path, "done"))
    assert repr(design) in part(path, "settings")


@pytest.mark.parametrize(
    ("form", "told"),
    [
        (lambda x: x, "Counts were filtered"),
        (lambda x: x * np.random.default_rng(0).uniform(0.5, 2, x.shape[1]), "TMM-normalised|on a linear scale"),
        (lambda x: simulate.study(12, 400).X, "log values, and were used as given"),
        (lambda x: np.where(x % 7 == 3, np.nan, np.log2(x + 0.5) - 3), "values were missing"),
    ],
)
def test_the_first_screen_says_what_the_matrix_held(tmp_path, form, told):
    adata = simulate.counts()
    adata.X = form(adata.X)
    tl.moderated_test(adata, SETS, Design("group", reference="control", block="pair"), key_added="result")
    assert re.search(told, part(pygsa.report(adata, tmp_path / "report.html"), "done"))


def test_the_methods_paragraph_says_that_sets_were_signed(tmp_path):
    adata = simulate.study()
    for sets, signed in ((SETS, False), (simulate.signed_sets(), True)):
        tl.fry(adata, sets, simulate.GROUPS, key_added="fry")
        assert ("direction of its sign" in part(pygsa.report(adata, tmp_path / "report.html"), "methods")) == signed


def test_a_result_from_before_there_was_a_record_claims_no_preparation(tmp_path):
    adata = simulate.counts()
    tl.gsea(adata, SETS, simulate.GROUPS, max_permutations=1000, key_added="old")
    del adata.uns["old"]["params"]["record"], adata.uns["old"]["table"]["at_floor"]
    path = pygsa.report(adata, tmp_path / "report.html", sets=SETS)
    assert "12 samples" in part(path, "paragraph") and "Counts" not in part(path, "paragraph")


def test_a_rankings_report_names_its_file_its_score_and_how_genes_were_picked(tmp_path):
    ranking, file = tl.gene_stats(simulate.study(shift=3), simulate.GROUPS), tmp_path / "treated.tsv"
    ranking.rename(columns={"statistic": "stat"}).to_csv(file, sep="\t")
    for name in ("ora", "gsea_preranked"):
        given = Run(file)
        path = pygsa.report(getattr(tl, name)(given, SETS), tmp_path / "report.html", data=file, params=given.params)
        assert "The genes were read from treated.tsv. Genes are ranked by 'stat'." in part(path, "done")
        assert ("picked at a false discovery rate of 5%" in part(path, "paragraph")) == (name == "ora")


@pytest.mark.parametrize("by", [None, "sex"])
def test_several_contrasts(words, by):
    adata = simulate.study()
    adata.obs["stage"] = pd.Categorical(adata.obs["stage"], ["early", "middle", "late"])
    tl.moderated_test(adata, SETS, Design("stage", reference="early", by=by), key_added="result")
    text = words(adata, sets=SETS)
    assert "differ between each stage and early" in text and "higher in that stage than in early" in text
    assert f"all analyses {'F, middle F, late M, middle M, late' if by else 'middle late'}" in text
    assert ("late 8 samples (4 late, 4 early)" if by else "late 16 samples (8 late, 8 early)") in text
    assert "differ from those tested" not in text


def test_steps_that_the_report_cannot_retell_are_shown_in_their_own_words(words):
    record = Record(quiet=True)
    with recording(record):
        for kind in ("normalized", "missing_values", "something_new"):
            warn(kind, f"A word on {kind}.")
    text = words(results.table({"A": "x"}), params={"record": record.to_dict()})
    assert "done to it A word on normalized. A word on missing_values. A word on something_new." in text


def test_the_themes_are_those_of_set_network():
    rng = np.random.default_rng(0)
    genes = {f"s{i}": rng.choice(simulate.gene_names(25), 6, replace=False) for i in range(80)}
    table = results.table(genes, direction=rng.choice(["up", "down", "mixed"], 80))
    leaders = theme_leaders(gather(table, 0.05, None, None, None, {}))
    np.testing.assert_array_equal(np.unique(leaders, return_inverse=True)[1] + 1, tl.set_network(table).nodes["theme"])


def test_a_ranking_and_a_gene_list(words):
    ranking = tl.gene_stats(simulate.study(), simulate.GROUPS)["statistic"]
    assert "in the gene ranking" in words(tl.gsea_preranked(ranking, SETS), data=ranking, sets=SETS)
    picked, universe = SETS["up"], list(ranking.index)
    table = tl.ora(picked, SETS, universe=universe)
    text = words(table, data=picked, sets=SETS, params={"universe": universe})
    assert "Sets that pass 20 300 " in text
    assert "Up means" not in text
    assert "(the universe) were not recorded" in words(table, data=picked, sets=SETS)


@pytest.mark.parametrize(
    ("padj", "verdict"),
    [
        (
            [0.01, 0.01, 0.01],
            "3 of 3 gene sets pass a false discovery rate (FDR) of 5%: 3 up and 0 down. They fall into 2",
        ),
        ([0.01, 0.2, 0.2], "1 of 3 gene sets passes a false discovery rate (FDR) of 5%: 1 up and 0 down."),
        ([0.2, 0.2, 0.2], "None of 3 gene sets passes a false discovery rate (FDR) of 5%. The strongest are leads"),
    ],
)
def test_the_verdict_is_honest(words, padj, verdict):
    assert verdict in words(results.table({"A": "xy", "B": "xy", "C": "z"}, padj=padj))


def test_a_design_too_small_to_pass_is_named_as_the_cause(words):
    adata = simulate.study(n=6, shift=4)
    table = tl.gsea(adata, SETS, simulate.GROUPS, key_added="result")
    text = words(adata)
    assert "With so few samples, this test cannot reach" in text and "None of" not in text
    assert "The smallest p-value that the test could give was reached" in words(table)


def test_one_level_that_is_too_small_to_pass_is_named(words):
    adata = simulate.study(n=30)
    adata.obs["site"] = ["small"] * 6 + ["large"] * 24
    tl.gsea(adata, SETS, Design("group", reference="control", by="site"), key_added="result")
    assert "In small, the samples are too few" in words(adata)


@pytest.mark.parametrize("by", [None, "sex"])
def test_an_empty_table(words, by):
    adata = simulate.study()
    table = tl.camera(adata, SETS, Design("group", reference="control", by=by), min_size=200, key_added="none")
    assert "No gene set was tested" in words(table)
    assert "No gene set was tested" in words(adata, sets=SETS)


def test_a_skipped_level_is_named(words):
    adata = simulate.study()
    adata.obs["site"] = ["rare"] * 2 + ["usual"] * 22
    tl.camera(adata, SETS, Design("group", reference="control", by="site"), key_added="result")
    assert "rare was not tested. Too few samples" in words(adata)


def test_other_data_than_was_tested_is_pointed_out(words):
    adata = simulate.study()
    tl.camera(adata, SETS, simulate.GROUPS, key_added="result")
    assert "differ from those tested" in words(adata[:, 5:].copy(), sets=SETS)
    assert "differ from those tested" in words(adata, sets={"up": SETS["up"]})


def test_refusals_leave_files_alone(tmp_path):
    adata, path = simulate.study(), tmp_path / "sets.gmt"
    pygsa.io.write_gmt(pygsa.GeneSets(SETS), path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="key_added"):
        pygsa.report(adata, path)
    for key in ("one", "two"):
        table = tl.camera(adata, SETS, simulate.GROUPS, key_added=key)
    with pytest.raises(ValueError, match="'one', 'two'"):
        pygsa.report(adata, path)
    adata.uns["one"]["params"]["format_version"] += 1
    with pytest.raises(ValueError, match="newer format"):
        pygsa.report(adata, path, key="one")
    with pytest.raises(ValueError, match="overwrite the input"):
        pygsa.report(table, path, sets=path)
    assert path.read_bytes() == before


def test_five_thousand_of_the_largest_sets_stay_under_ten_megabytes(tmp_path):
    rng, genes = np.random.default_rng(0), np.array(simulate.gene_names(20_000), dtype=object)
    sets = {f"GO:{i:07}": genes[rng.choice(len(genes), 500, replace=False)] for i in range(5000)}
    table = results.table(sets, size=500, description="positive regulation of a process with a rather long name")
    table["padj"] = np.linspace(0, 1, len(table))
    adata = simulate.study(n=50, genes=len(genes))
    path = pygsa.report(table, tmp_path / "report.html", data=adata, sets=sets, design=simulate.GROUPS)
    assert path.stat().st_size < 10_000_000
    payload = re.search(r'(?s)<script id="payload"[^>]*>(.*?)</script>', path.read_text(encoding="utf-8"))[1]
    assert json.loads(payload)["sets"]["name"] == list(sets)


def test_a_report_quotes_the_record_and_logs_nothing_again(caplog, tmp_path):
    adata = simulate.counts()
    tl.fry(adata, simulate.sets(), simulate.GROUPS, key_added="fry")
    (step,) = (step for step in adata.uns["fry"]["params"]["record"].values() if step["kind"] == "normalized")
    assert caplog.messages == [step["text"]] and step["facts"]["held"] == "counts"
    page = pygsa.report(adata, tmp_path / "report.html").read_text("utf-8")
    assert page.count(step["text"]) == 1 and caplog.messages == [step["text"]]
