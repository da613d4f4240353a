"""Each gene's part in the global test."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._messages import check_choice
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared, as_gene_sets
from pygsa.analysis.run import begin
from pygsa.analysis.score_rows import Weights, adjusted_genes, gene_shares
from pygsa.analysis.set_weights import usable_weights
from pygsa.analysis.study import Study
from pygsa.analysis.table import plain, stack
from pygsa.design import Design
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.fits import Fit
from pygsa.stats.model import sum_squares
from pygsa.stats.quadratic.grams import map_sets
from pygsa.stats.quadratic.score_tests import null_model
from pygsa.stats.set_sums import used_genes


def gene_influence(
    adata: AnnData,
    sets: SetsLike | list[str],
    design: Design,
    gene_set: str | None = None,
    *,
    model: str = "auto",
    scale: bool = False,
    weights: Weights = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Split the global test of a set into its genes.

    Parameters
    ----------
    sets, gene_set
        Gene sets, and the name of the one to look into; without a name, all of them. ``sets`` may be a list of genes.
    model, scale, weights
        As in :func:`global_test`.

    Returns
    -------
    A row per set and gene, the most influential first.

    - ``influence`` is (xᵀr)²/μ₂ for the adjusted gene x and the null residuals r of variance μ₂. Its mean over a set is
      Goeman's Q. ``expected_influence`` is its mean under the null hypothesis, the gene's adjusted sum of squares.
    - ``direction`` is up when the gene rises with the outcome, or the hazard.
    - ``statistic``, ``expected``, ``std_dev``, ``z`` and ``pval`` are the global test of the gene alone.
    - ``weight`` is the gene's sum of squares over the set's largest. In the linear model, the set's statistic is the
      mean of its genes' statistics under these weights.
    """
    collection = as_gene_sets({"genes": sets} if isinstance(sets, list | tuple | set | pd.Index | np.ndarray) else sets)
    if gene_set is not None:
        check_choice("gene set", gene_set, collection.names)

    def split(study: Study, matched: MatchedSets) -> pd.DataFrame:
        return _influences(
            study.ordinary_fit("gene_influence"),
            usable_weights("gene_influence", "none", matched),
            model,
            scale,
            run.by_label(weights),
            n_jobs,
        )

    run = begin(adata, collection, design, Shared(layer, mask, gene_symbols, normalize, 1, None, n_jobs))
    if gene_set is not None:
        run.sets = run.subset([gene_set])
    # Genes repeat among sets, so an FDR over the rows would mean nothing.
    return plain(
        stack(run.each_with_sets(split), run.by).drop(columns="padj_global", errors="ignore").reset_index(drop=True)
    )


def _influences(
    fit: Fit, sets: MatchedSets, model: str, scale: bool, weights: Weights, n_jobs: int | None
) -> pd.DataFrame:
    null = null_model(fit.model, model)
    used, incidence = used_genes(sets.incidence)
    x = adjusted_genes(fit, sets.genes, scale, weights)[:, used]
    alone = map_sets(null.test_genes, x, sparse.eye_array(len(used), format="csr"), n_jobs, side=null.side)
    shares, signs = gene_shares(x, fit, null)
    genes = pd.DataFrame(
        {
            "gene": sets.genes.to_numpy()[used],
            "influence": fit.model.null_df * shares,
            "expected_influence": sum_squares(x),
            "direction": np.array(["down", "mixed", "up"], dtype=object)[1 + signs.astype(int)],
            "statistic": alone[:, 0],
            "expected": alone[:, 1],
            "std_dev": alone[:, 2],
            "z": _z_scores(alone),
            "pval": np.clip(alone[:, 3], TINY, 1),
        }
    )
    table = genes.iloc[incidence.indices].reset_index(drop=True)
    table.insert(0, "gene_set", np.repeat(sets.names, sets.sizes))
    largest = table.groupby("gene_set")["expected_influence"].transform("max")
    table["weight"] = table["expected_influence"] / np.maximum(largest, TINY)
    return table.sort_values(["gene_set", "influence", "gene"], ascending=[True, False, True])


def _z_scores(results: Floats) -> Floats:
    """How many standard deviations each statistic is above its expectation."""
    statistic, expected, deviation, _ = results.T
    return np.divide(statistic - expected, deviation, out=np.zeros(len(results)), where=deviation > 1e-9 * expected)
