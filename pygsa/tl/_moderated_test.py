"""The default test: competitive, with samples as the replicates."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import special

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError, check_share, tool
from pygsa.analysis.options import Mask, Normalize, SetsLike
from pygsa.analysis.run import Call
from pygsa.analysis.table import Rows, note_no_competitors, rows
from pygsa.design import Design
from pygsa.methods import MODERATED_TEST
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.fits import Fit, as_linear
from pygsa.stats.per_set.moderated import Contrasts, SetNoise, against_random_sets


@documented(TESTS)
def moderated_test(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    confidence: float = 0.95,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the gene sets that change more than other genes do, and do so reproducibly across samples.

    This is the default test, and the one to start with. It works from two replicates a group, for any design that has a
    direction, and needs no permutations.

    The null hypothesis is competitive: the set's genes change no more than the other genes. Samples are the replicates.
    A set must pass two tests, and gets the larger of their p-values. Its change must be large compared with how much it
    varies between replicates, an estimate that borrows strength from the other sets as limma does from other genes. And
    its change must be large compared with that of random sets of genes.

    Members count by their weights, so for a signed set, up means active.

    Parameters
    ----------
    confidence
        The level of the confidence interval for ``effect``.

    Returns
    -------
    {result_table}

    ``effect`` is the mean log2 fold change of the set's genes less that of the other genes, with its confidence
    interval from ``low`` to ``high``. For a numeric outcome it is per unit of the outcome, and for survival it is a log
    hazard ratio. The interval allows for noise between samples only, so it excludes 0 for many sets that change
    reproducibly but no more than random sets do. ``statistic`` is the moderated t across samples, on ``df`` degrees of
    freedom. ``pval_samples`` and ``pval_genes`` are the p-values of the two tests. ``genes`` are the members that
    change clearly more than the average gene.

    References
    ----------
    The method is pygsa's own, and the manual derives it. It builds on Smyth (2004), Statistical Applications in
    Genetics and Molecular Biology 3, 3, and Wu and Smyth (2012), NAR 40, e133.

    Examples
    --------
    Which hallmarks differ between myeloid and lymphoblastic leukaemia? Up means higher in the myeloid samples.

    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.moderated_test(adata, "hallmark", design)
    >>> table[["gene_set", "direction", "effect", "padj"]].head(3)
                      gene_set direction    effect     padj
    0      HALLMARK_COMPLEMENT        up  0.362135  0.00002
    1  HALLMARK_UV_RESPONSE_UP        up  0.229054  0.00033
    2  HALLMARK_MYC_TARGETS_V1      down -0.313553  0.00033
    """
    call = Call(adata, sets, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    return call.test(MODERATED_TEST, compute, confidence=confidence)


def compute(given: Fit, sets: MatchedSets, *, confidence: float) -> Rows:
    check_share("confidence", confidence, 0.95)
    if len(sets.genes) < 3:
        raise NotTestableError(
            f"This test compares a set with other genes, and needs at least 3. Use {tool('tl.fry')}."
        )
    fit, to_effect = as_linear(given)
    projection, variance = fit.project(fit.observed)
    moderated, gene_df = (part[0] for part in fit.moderate(variance))
    contrasts = fit.from_residuals("sets against the rest", sets, lambda: Contrasts(sets.weighted))
    shares = fit.residual_shares
    independent = contrasts.independent

    scale = 1 / np.sqrt(moderated)
    noise = fit.from_residuals("noise", sets, lambda: SetNoise(contrasts, fit.residuals * scale, fit.df, independent))
    # A moderated t varies more than the residuals that it is scaled by, since their deviation is itself uncertain.
    excess = 2 / max(gene_df.item() - 2, 1) * independent
    t = contrasts(projection * scale)[0] / np.sqrt(noise.variance(shares) + excess)
    z = fit.z_scores
    among_genes = against_random_sets(contrasts, z)
    pval_samples, pval_genes = 2 * special.stdtr(noise.df, -np.abs(t)), 2 * special.ndtr(-np.abs(among_genes))

    effect = contrasts(projection * to_effect)[0]

    def error(unit: float | Floats) -> SetNoise:
        least = sets.incidence @ (moderated * unit**2) / sets.sizes * independent
        return SetNoise(contrasts, fit.residuals * unit, fit.df, least)

    if np.ndim(to_effect):
        margin = error(to_effect).margin(shares, confidence)
    else:
        margin = to_effect * fit.from_residuals("error", sets, lambda: error(1)).margin(shares, confidence)
    agree = (t * among_genes > 0) & (t * effect > 0)
    return rows(
        sets,
        statistic=t,
        effect=effect,
        sign=effect,
        pval=np.where(agree, np.maximum(pval_samples, pval_genes), 1),
        genes=sets.drivers(z - z.mean(), effect, eligible=np.abs(z - z.mean()) >= min(1, z.std())),
        note=note_no_competitors(sets),
        low=effect - margin,
        high=effect + margin,
        df=noise.df,
        pval_samples=np.maximum(pval_samples, TINY),
        pval_genes=np.maximum(pval_genes, TINY),
    )
