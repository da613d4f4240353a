"""What tests find between two yeast strains, from a few cultures, that the other cultures confirm."""

from functools import partial

import anndata
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pygsa import tl
from pygsa.analysis.options import Shared
from pygsa.analysis.run import begin
from pygsa.r._referee import Referee, design_matrix, set_indices
from pygsa.stats.multiple_testing import benjamini_hochberg
from validation.few_replicates.studies import DESIGN

_CUTS = np.array([0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2])
_AT_5 = list(_CUTS).index(0.05)


def _preranked(adata, sets, design, n_jobs):
    return tl.gsea_preranked(tl.gene_stats(adata, design), sets, n_jobs=n_jobs)


def _in_r(reference, adata, sets, design, n_jobs):
    """R gets the genes that pygsa keeps as expressed, as counts and as log-CPM."""
    run = begin(adata, sets, design, Shared())
    study, matched = run.only_study(), run.matched(next(iter(run.inputs)))
    x = adata[:, study.genes].X if reference == "deseq2_fgsea_sets" else study.x
    found = Referee()(reference, x=x.T, sets=set_indices(matched), design=design_matrix(study.model))
    padj = benjamini_hochberg(np.nan_to_num(found["pval"], nan=1))
    return pd.DataFrame({"gene_set": matched.names, "padj": padj, "direction": np.where(found["up"], "up", "down")})


OURS = {
    "moderated_test": tl.moderated_test,
    "gsea": tl.gsea,
    "camera": tl.camera,
    "fry": tl.fry,
    "camera, correlation 0.01": partial(tl.camera, correlation=0.01),
    "gsea_preranked": _preranked,
}
IN_R = {"romer (limma)": partial(_in_r, "limma_romer"), "DESeq2 with fgsea": partial(_in_r, "deseq2_fgsea_sets")}


def confirmed(study, test, size, rounds):
    """Rounds × FDR cuts: the finds that camera, without correlation, confirms at p < 0.05 on the other samples."""
    rng, counts = np.random.default_rng(3), []
    for _ in range(rounds):
        controls, cases = study.of_kind(False, rng), study.of_kind(True, rng)
        others = tl.camera(study.experiment(controls[size:], cases[size:], True), study.sets, DESIGN, correlation=0)
        truth = others.query("pval < 0.05").set_index("gene_set")["direction"]
        table = test(study.experiment(controls[:size], cases[:size]), study.sets, DESIGN, n_jobs=1)
        right = table["padj"][table["gene_set"].map(truth) == table["direction"]].to_numpy()
        counts.append((right[:, None] <= _CUTS).sum(axis=0))
    return np.array(counts)


def false_discoveries(study, test, rounds):
    """For each FDR cut, the share of null experiments of 3 against 3 with a discovery."""
    rng = np.random.default_rng(4)
    experiments = (study.null(3, 3, rng) for _ in range(rounds))
    least = np.array([test(adata, study.sets, design, n_jobs=1)["padj"].min() for adata, design in experiments])
    return (least[:, None] <= _CUTS).mean(axis=0)


def curves(study, rounds):
    """For each test, the percentage of null experiments with a discovery and the mean confirmed finds, by FDR cut."""
    found = {}
    for name, test in (OURS | IN_R).items():
        # The tests near 5% need many rounds, and the slow ones are all far from it.
        own = {"moderated_test": rounds, "camera": rounds // 5, "fry": rounds // 5}.get(name, rounds // 40)
        found[name] = 100 * false_discoveries(study, test, own), confirmed(study, test, 3, max(own // 5, 10)).mean(0)
    return found


def at_five_percent(found):
    rows = {name: (false[_AT_5], finds[_AT_5]) for name, (false, finds) in found.items()}
    columns = ["Null experiments with a discovery, %", "Confirmed finds"]
    return pd.DataFrame(rows, columns).T.rename_axis("Test")


def figure(found):
    fig = Figure((7.5, 4.2), layout="constrained")
    ax = fig.subplots()
    ax.axvspan(-2, 8, color="#eeeeee", linewidth=0)
    for (name, (false, finds)), marker in zip(found.items(), "osD^vP<X", strict=False):
        width = 2.5 if name == "moderated_test" else 1
        ax.plot(false, finds, lw=width, marker=marker, markevery=[_AT_5], markersize=8, label=name, clip_on=False)
    ax.set(xlim=(-2, 102), xlabel="Null experiments with a false discovery (%)", ylabel="Confirmed finds")
    ax.set_title("Three yeast cultures against three. Markers are at 5% FDR.", size=10)
    ax.spines[["top", "right"]].set_visible(False)
    fig.legend(loc="outside right center", frameon=False)
    return fig


def planted(study, test, size, rounds):
    """The share of sets found at p < 0.05, where 10 of 200 have half of their genes shifted, more in small studies."""
    rng, found = np.random.default_rng(5), []
    sizes = study.sets.coverage(study.logged)["measured"]
    for _ in range(rounds):
        adata, design = study.null(size, size, rng, logged=True)
        sets = study.sets.subset(rng.choice(sizes.index[sizes.between(15, 150)], 200, replace=False))
        changed = np.any([adata.var_names.isin(sets[name][::2]) for name in sets.names[:10]], axis=0)
        x = adata.X + np.outer(adata.obs["case"], changed * study.logged.X.std(axis=0) * 1.5 / np.sqrt(size))
        table = test(anndata.AnnData(x, adata.obs, adata.var), sets, design, n_jobs=1).set_index("gene_set")
        found.append((table["pval"].reindex(sets.names[:10]) < 0.05).mean())
    return np.mean(found)


def power_table(yeast, leukaemia, rounds):
    """The valid competitive tests, as studies grow."""
    tests = {name: getattr(tl, name) for name in ("moderated_test", "gsea", "gsa", "camera")}
    columns = {
        f"Yeast, {size}": {name: confirmed(yeast, test, size, rounds)[:, _AT_5].mean() for name, test in tests.items()}
        for size in (2, 5, 10, 20)
    }
    columns |= {
        f"Leukaemia, {size}": {name: 100 * planted(leukaemia, test, size, rounds) for name, test in tests.items()}
        for size in (5, 15, 40)
    }
    return pd.DataFrame(columns).rename(index="`{}`".format).rename_axis("Test")
