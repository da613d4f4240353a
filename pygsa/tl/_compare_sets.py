"""One set against another."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError, check_choice, option
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, as_seed
from pygsa.analysis.run import begin, input_of
from pygsa.analysis.study import Study
from pygsa.analysis.table import Rows, rows
from pygsa.design import Design
from pygsa.methods import GSEA, Method
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import fit_model
from pygsa.stats.per_gene.gene_scores import gene_scorer
from pygsa.stats.set_sums import set_sums
from pygsa.tl._mean_test import mean_test

_METHOD = Method("compare_sets", "One set against another", "competitive", "samples", GSEA.kinds)


@documented(TESTS)
def compare_sets(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    against: str,
    *,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 1000,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Ask whether each gene set changes more, or less, than one other set.

    That one set is significant and another is not does not show that they differ. This tests the difference itself:
    each sample gets the difference between the two sets' mean expression, and that is tested against the design.

    The null hypothesis is that the two sets change equally on average, however much that is. Shared and correlated
    genes are allowed for.

    Parameters
    ----------
    against
        The name of the set that the others are compared with.
    permutations
        How many permutations the normalised scores rest on. The p-value needs none.

    Returns
    -------
    {result_table}

    There is no row for ``against``. ``effect`` is the set's mean change (on log data, its log fold change) less that of
    the other set. ``statistic`` is its t, or Cox's score for survival. ``score`` and ``score_against`` are the two
    sets' normalised scores from :func:`mean_test` (Tian 2005), which compare the evidence for each.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.compare_sets(adata, "hallmark", design, "HALLMARK_APOPTOSIS")
    >>> table[["gene_set", "direction", "padj"]].head(3)
                      gene_set direction          padj
    0      HALLMARK_GLYCOLYSIS      down  2.251970e-07
    1  HALLMARK_MYC_TARGETS_V1      down  4.155348e-06
    2  HALLMARK_G2M_CHECKPOINT      down  4.549517e-06
    """
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    run, seed = begin(adata, sets, design, shared), as_seed(rng)
    check_choice("gene set", against, run.sets or ())
    normalized = partial(mean_test, permutations=permutations, max_permutations=permutations, rng=seed, n_jobs=n_jobs)

    def test(study: Study, matched: MatchedSets) -> Rows:
        fit, matched = input_of(_METHOD, study, matched, {})
        is_base = matched.names == against
        if not is_base.any():
            raise NotTestableError(
                f"{against!r} has too few or too many measured genes. "
                f"Change {option('min_size')} or {option('max_size')}."
            )
        scores = (
            normalized(run.of_one(replace(study, fit=fit), matched), sets)
            .set_index("gene_set")["effect"][matched.names]
            .to_numpy()
        )
        means = set_sums(matched.incidence, fit.x) / matched.sizes
        differences = means[:, ~is_base] - means[:, is_base]
        # Two sets with the same genes differ by rounding error alone.
        differences *= np.ptp(differences, axis=0) > 1e-12 * np.abs(means).max()
        others, scorer = matched.take(np.flatnonzero(~is_base)), gene_scorer(fit_model(differences, fit.model), "t")
        changes = gene_scorer(fit, "t").effect
        return rows(
            others,
            statistic=scorer.observed,
            effect=scorer.effect,
            pval=scorer.pvals(scorer.observed),
            scores=changes - changes[matched.members(int(is_base.argmax()))].mean(),
            against=against,
            score=scores[~is_base],
            score_against=scores[is_base].item(),
        )

    return run.conclude(_METHOD, run.each_with_sets(test), shared, against=against, permutations=permutations, rng=seed)
