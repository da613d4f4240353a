"""A test for each gene."""

import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa.analysis.gene_results import gene_table
from pygsa.analysis.options import Mask, Normalize, Rng, Shared, as_seed
from pygsa.analysis.run import begin
from pygsa.analysis.study import Study
from pygsa.analysis.table import plain, stack
from pygsa.design import Design
from pygsa.matrix.contents import mark_of, recognize
from pygsa.record import mention, recording


@documented(TESTS)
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
    """Test each gene for differential expression.

    By default this is limma's moderated t test, with counts turned into log-CPM first. The table can be given to
    :func:`ora`, :func:`gsea_preranked` and the other tests that take a ranking.

    Parameters
    ----------
    statistic
        ``"moderated_t"`` (Smyth 2004) steadies each gene's variance with that of the other genes, which matters most
        with few replicates; ``"t"`` does not. Both fit every design: they are a regression's t for a numeric outcome or
        with covariates, a paired t with blocks, F for several classes, and Cox's score for survival. ``"paired_t"``,
        ``"f"``, ``"moderated_f"`` and ``"cox"`` ask for those by name. For two groups there are also ``"welch"``,
        ``"wilcoxon"`` (a z score, corrected for ties, with no continuity correction), ``"signal_to_noise"`` and
        ``"log_fold_change"``. The last two report the p-value of ``"t"``. Scores from :func:`get_scores` are never
        moderated, since sets share genes.
    adjust
        How to allow for testing many genes. ``"bh"`` (Benjamini–Hochberg) and ``"by"`` (Benjamini–Yekutieli) control
        the false discovery rate. ``"bonferroni"``, ``"holm"`` and ``"max_t"`` (Westfall and Young's permutation test)
        control the chance of any false discovery. ``"empirical_null"`` (Efron 2004) takes the bulk of the genes to show
        what chance looks like, puts the resulting p-values in ``pval_empirical``, and adjusts those as ``"bh"`` does.
    permutations
        How many permutations ``adjust="max_t"`` uses.

    Returns
    -------
    A table with a row for each gene, in the data's order, and the columns ``statistic``, ``effect``, ``pval`` and
    ``padj``. With several contrasts or cell types, columns in front say which a row is for. ``effect`` is the
    difference in means (on log data, the log fold change), the slope, or the log hazard ratio. For several classes it
    is the share of the variance that they explain. A constant gene has the statistic 0 and the p-value 1.

    In 30 or more sequenced samples with many zeros, ``pval`` allows for the gene's skewness, since a few stray reads in
    a small group would otherwise pass for a change. The Welch and Wilcoxon tests and survival make no such allowance.

    If some genes are 0 in nearly every sample, a column ``seldom_detected`` marks them, so that set tests can leave
    them out of the background. A gene with missing values is fitted to the values that it has. If they are too few, its
    row is NaN, and a column ``note`` says why, as in "seen only in treated".

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> genes = pygsa.tl.gene_stats(adata, design)
    >>> genes.sort_values("pval").head(3)
           statistic    effect          pval          padj
    gene
    ZYX     8.490689  1.881461  1.134490e-10  2.407387e-07
    CFD     8.193758  2.385291  2.924461e-10  2.897216e-07
    ELANE   8.088789  1.874821  4.095969e-10  2.897216e-07
    """
    shared, seed = Shared(layer, mask, gene_symbols, normalize, n_jobs=n_jobs, key_added=key_added), as_seed(rng)

    def test(study: Study) -> pd.DataFrame:
        table = gene_table(study.fit, study.genes, used, adjust, permutations, seed, n_jobs)
        table["seldom_detected"] = study.seldom_detected
        return table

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
