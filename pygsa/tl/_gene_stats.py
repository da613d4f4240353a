"""A test for each gene."""

import pandas as pd
from anndata import AnnData

from pygsa.analysis.gene_results import gene_table
from pygsa.analysis.options import Mask, Normalize, Rng, Shared, as_seed
from pygsa.analysis.run import begin
from pygsa.analysis.study import Study
from pygsa.analysis.table import plain, stack
from pygsa.design import Design
from pygsa.matrix.contents import mark_of, recognize
from pygsa.record import mention, recording


def gene_stats(
    adata: AnnData,
    design: Design,
    *,
    statistic: str = "moderated_t",
    adjust: str = "bh",
    permutations: int = 1000,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Test each gene on its own.

    Parameters
    ----------
    statistic
        ``"moderated_t"`` (Smyth 2004; for counts, with a mean-variance trend) and ``"t"`` fit every design: they
        are regression t for a continuous outcome or covariates, paired t with blocks, F for several classes and
        Cox's score for survival. ``"paired_t"``, ``"f"``, ``"moderated_f"`` and ``"cox"`` ask for those by name.
        For two groups there are also ``"welch"``, ``"wilcoxon"`` (a z score, corrected for ties, with no continuity
        correction), ``"signal_to_noise"`` and ``"log_fold_change"``. The last two have no null distribution of their
        own, and report the p-value of ``"t"``. Scores from :func:`get_scores` are never moderated: they share genes,
        so their variances are no independent evidence about each other.
    adjust
        ``"bh"``, ``"by"``, ``"bonferroni"``, ``"holm"``, ``"max_t"`` (Westfall and Young's step-down permutation
        test) or ``"empirical_null"`` (Efron 2004: Benjamini-Hochberg under a normal null that is fitted to the centre
        of the genes' z scores; its p-values are in ``pval_empirical``).
    permutations
        For ``"max_t"``.

    Returns
    -------
    A row per gene, in the data's order and indexed by gene: ``statistic``, ``effect``, ``pval`` and ``padj``.
    ``effect`` is the difference in means (a log fold change on log data), the slope or the log hazard ratio, and for
    several classes the share of variance that they explain. A constant gene has statistic 0 and p-value 1.
    If some genes are 0 in nearly every sample, a column ``seldom_detected`` marks them, so that set tests on this table
    can leave them out of the background. A gene with missing values is fitted to those that it has. If they are too
    few its row is NaN, and a column ``note`` says why, as in "seen only in treated".
    """
    shared, seed = Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs, key_added=key_added), as_seed(rng)

    def test(study: Study) -> pd.DataFrame:
        table = gene_table(study.fit, study.genes, used, adjust, permutations, seed, n_jobs)
        return table.assign(seldom_detected=study.seldom_detected)

    run = begin(adata, None, design, shared)
    used = statistic
    if (
        statistic.startswith("moderated_")
        and mark_of(run.data)
        and recognize(run.data, layer, normalize).kind == "scores"
    ):
        used = statistic.removeprefix("moderated_")
        with recording(run.record):
            mention("unmoderated", "Scores share genes, so each is tested on its own variance, which is not moderated.")
    table = stack(run.each(test), run.by)
    table = plain(table.assign(note=table["note"].fillna("")) if "note" in table else table)
    if not table["seldom_detected"].any():
        del table["seldom_detected"]
    own = {"statistic": statistic, "adjust": adjust, "permutations": permutations, "rng": seed}
    return run.keep(table, "gene_stats", shared, own)
