import anndata
import numpy as np
import pandas as pd
import pytest

from pygsa import Design, GeneSets, tl
from pygsa.analysis.scores.scorers import SCORERS
from tests.simulate import GROUPS, gene_names, signed_sets, study

NET = GeneSets(signed_sets()).subset(["active", "both", "random0", "random1", "random2"]).to_frame()


def decoupler_scores(method, data):
    decoupler = pytest.importorskip("decoupler")
    found = getattr(decoupler.mt, method)(data, NET)
    return data.obsm[f"score_{method}"] if found is None else found[0]


@pytest.mark.parametrize("method", ["ulm", "mlm"])
def test_regressions_are_decoupler_s_on_cells_and_contrasts(cells, method):
    adata = cells[:200].copy()
    adata.X = adata.X.astype(float).log1p().multiply(np.arange(adata.n_vars) % 50 != 3).tocsr()
    adata.X.eliminate_zeros()
    contrasts = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 300)), list("abc"), gene_names(300))
    for data in (adata, contrasts):
        ours = tl.score(data, NET, method=method)
        # decoupler keeps weights in single precision.
        pd.testing.assert_frame_equal(ours, decoupler_scores(method, data)[ours.columns], atol=1e-5, rtol=1e-5)
        assert ours.shape[1] == 5


@pytest.mark.parametrize("method", ["ulm", "mlm"])
def test_regressions_are_least_squares(method):
    adata, sets = study(n=4), GeneSets.from_frame(NET)
    weights = pd.DataFrame(sets.weights.toarray().T, sets.genes, sets.names).reindex(adata.var_names, fill_value=0)
    x = np.column_stack([np.ones(300), weights if method == "mlm" else weights["active"]])
    slopes, rss, *_ = np.linalg.lstsq(x, adata.X.T)
    t = slopes[1] / np.sqrt(rss / (300 - x.shape[1]) * np.linalg.inv(x.T @ x)[1, 1])
    np.testing.assert_allclose(tl.score(adata, NET, method=method)["active"], t, rtol=1e-9)


def test_every_form_of_a_contrast_gives_its_scores():
    adata = study()
    table = tl.gene_stats(adata, GROUPS)
    ranking, deseq = table["statistic"], table.rename(columns={"statistic": "stat", "effect": "log2FoldChange"})
    expected = tl.camera(ranking, NET, correlation=0).set_index("gene_set")["statistic"]
    for form in (table, ranking, deseq, deseq.reset_index(), ranking.to_frame("KO").T, ranking.to_frame("KO")):
        np.testing.assert_allclose(tl.score(form, NET, method="ulm")[expected.index], [expected])
    by_sex = tl.gene_stats(adata, Design("group", reference="control", by="sex"))
    by_sex = by_sex[(by_sex["sex"] == "F") | (by_sex.index != "g0")]
    scores = tl.score(by_sex, NET, method="ulm")
    for sex, own in by_sex.groupby("sex"):
        np.testing.assert_allclose(scores.loc[[sex]], tl.score(own["statistic"], NET, method="ulm"))


@pytest.mark.parametrize("method", SCORERS)
def test_a_high_score_means_active(method):
    adata, sets = study(), signed_sets()
    adata.X -= adata.X.mean(axis=0) - 7
    treated = (adata.obs["group"] == "treated").to_numpy()
    for name, way in (("active", 1), ("repressed", -1)):
        scores = way * tl.score(adata, {name: sets[name]}, method=method, normalize=False)[name]
        assert scores[treated].min() > scores[~treated].max()


@pytest.mark.parametrize("method", ["aucell", "ucell", "gsva", "control"])
def test_a_signed_score_is_that_of_one_half_less_the_other(method):
    up, down = gene_names(20), gene_names(40)[20:]
    marked = [f"{gene}-" for gene in down]
    halves = tl.score(study(), {"up": up, "down": down}, method=method)
    scores = tl.score(study(), {"plain": up, "both": up + marked, "negative": marked}, method=method)
    expected = np.column_stack([halves["up"], halves["up"] - halves["down"], -halves["down"]])
    np.testing.assert_allclose(scores, expected.clip(min=0) if method == "ucell" else expected, atol=1e-12)


def test_mlm_names_sets_that_it_cannot_tell_apart():
    with pytest.raises(ValueError, match=r"cannot tell '(active|repressed)'.*ulm"):
        tl.score(study(), signed_sets(), method="mlm")


def test_marker_sets_are_kept_and_remnants_of_large_sets_are_not(caplog):
    absent = [f"absent{i}" for i in range(30)]
    sets = {"three": gene_names(3), "one": ["g1"], "two of three": ["g1", "g2", "x"], "remnant": gene_names(4) + absent}
    assert list(tl.score(study(), sets)) == ["three", "one", "two of three"]
    assert "'remnant'" in caplog.text
    assert list(tl.score(study(), sets, method="ulm")) == ["three"]
    assert list(tl.score(study(genes=700), {"large": gene_names(600)}, method="ulm")) == ["large"]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_mudata_s_genes_are_scored_and_keep_its_columns():
    mudata = pytest.importorskip("mudata")
    rna = study()
    groups = rna.obs.pop("group")
    protein = anndata.AnnData(np.ones((24, 2)), obs=rna.obs[[]][::-1], var=pd.DataFrame(index=["a", "b"]))
    both = mudata.MuData({"protein": protein, "rna": rna})
    both.obs["group"] = groups
    pd.testing.assert_frame_equal(tl.score(both, NET, key_added="k"), tl.score(study(), NET))
    assert list(tl.get_scores(both, "k").obs["group"]) == list(groups)
    with pytest.raises(ValueError, match="modality"):
        tl.score(mudata.MuData({"a": protein, "b": rna}), NET)
