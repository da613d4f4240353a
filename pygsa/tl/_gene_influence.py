"""Each gene's part in the global test."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._docstrings import TESTS, documented
from pygsa.analysis.global_tests import GlobalTests, moment_columns
from pygsa.analysis.one_set import begin_inside, inside_sets
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, as_seed
from pygsa.analysis.score_rows import Weights, adjusted_genes, gene_shares
from pygsa.analysis.study import Study
from pygsa.analysis.table import directions
from pygsa.design import Design
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY
from pygsa.stats.fits import Fit
from pygsa.stats.model import sum_squares
from pygsa.stats.set_sums import used_genes


@documented(TESTS)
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
    rng: Rng = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Show which genes carry a set's result in the :func:`global_test`.

    :func:`pygsa.pl.gene_influence` draws the table.

    Parameters
    ----------
    sets
        Gene sets, in any form that a test takes, or one list of genes.
    gene_set
        The name of the set to look into. By default, all of them.
    model, scale, weights
        As in :func:`global_test`.

    Returns
    -------
    A table with a row for each set and gene, the most influential first.

    - ``influence`` is the gene's part in the set's test, whose statistic (Goeman's Q) is the mean influence of its
      genes. ``expected_influence`` is what chance would give the gene.
    - ``direction`` is up if the gene rises with the outcome, or with the hazard.
    - ``statistic``, ``expected``, ``std_dev``, ``z`` and ``pval`` are the global test of that gene alone.
    - ``weight`` is the gene's variance over the largest in the set. In the linear model, the set's ``statistic`` is the
      mean of its genes' statistics under these weights.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> genes = pygsa.tl.gene_influence(adata, "hallmark", design, "HALLMARK_COMPLEMENT")
    >>> genes[["gene", "direction", "z"]].head(3).round(1)
         gene direction     z
    0  LGALS3        up   9.7
    1    PLEK        up  14.3
    2  FCER1G        up  10.6
    """
    shared = Shared(layer, mask, gene_symbols, normalize, 1, None, n_jobs)
    run, seed = begin_inside(adata, sets, design, gene_set, shared), as_seed(rng)

    def split(study: Study, matched: MatchedSets) -> pd.DataFrame:
        x = adjusted_genes(study.fit, matched.genes, scale, run.by_label(weights))
        return _influences(study.fit, matched, GlobalTests(study.model, x, model, rng=seed, n_jobs=n_jobs))

    return inside_sets(run, "gene_influence", split)


def _influences(fit: Fit, sets: MatchedSets, tests: GlobalTests) -> pd.DataFrame:
    used, incidence = used_genes(sets.incidence)
    x, alone = tests.x[:, used], tests(sparse.eye_array(len(sets.genes), dtype=bool, format="csr")[used])
    shares, signs = gene_shares(x, fit, tests.null)
    genes = pd.DataFrame(
        {
            "gene": sets.genes.to_numpy()[used],
            "influence": fit.model.null_df * shares,
            "expected_influence": sum_squares(x),
            "direction": directions(signs),
            **moment_columns(*alone.T[:3]),
            "pval": alone[:, 3],
        }
    )
    table = genes.iloc[incidence.indices].reset_index(drop=True)
    table.insert(0, "gene_set", np.repeat(sets.names, sets.sizes))
    largest = table.groupby("gene_set")["expected_influence"].transform("max")
    table["weight"] = table["expected_influence"] / np.maximum(largest, TINY)
    return table.sort_values(["gene_set", "influence", "gene"], ascending=[True, False, True])
