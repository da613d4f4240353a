"""The clusters of a set's genes that carry its global test."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from pygsa._docstrings import TESTS, documented
from pygsa._messages import NotTestableError
from pygsa.analysis.global_tests import GlobalTests, moment_columns
from pygsa.analysis.one_set import begin_inside, inside_sets
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, as_seed
from pygsa.analysis.score_rows import Weights, adjusted_genes, gene_shares, set_signs
from pygsa.analysis.study import Study
from pygsa.analysis.table import directions
from pygsa.design import Design
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.inheritance import inheritance
from pygsa.stats.model import sum_squares


@documented(TESTS)
def gene_tree(
    adata: AnnData,
    sets: SetsLike | list[str],
    design: Design,
    gene_set: str | None = None,
    *,
    model: str = "auto",
    scale: bool = False,
    directional: bool | float = False,
    weights: Weights = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    rng: Rng = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Find the genes, and the clusters of correlated genes, that make a set's :func:`global_test` significant.

    The set's genes are clustered into a tree by their absolute correlation (average linkage, after adjusting for
    covariates). Every cluster gets the global test, from the whole set down to single genes, and the p-values are
    adjusted for all those tests by the inheritance procedure. A cluster can be significant when none of its genes is on
    its own. Genes that do not vary are left out.

    Parameters
    ----------
    sets
        Gene sets, in any form that a test takes, or one list of genes.
    gene_set
        The name of the set to look into. By default, all of them.
    model, scale, directional, weights
        As in :func:`global_test`. With ``directional``, only genes that are positively correlated count as close.

    Returns
    -------
    A row per cluster, from the whole set down, which :func:`pygsa.pl.gene_tree` draws.

    - ``node`` and ``parent`` number the clusters, and the whole set's parent is -1. ``height`` is the distance at
      which a cluster's halves were joined, and ``size`` and ``genes`` are its members.
    - ``direction``, ``statistic``, ``expected``, ``std_dev``, ``z`` and ``pval`` are its global test.
    - ``fwer`` is the adjusted p-value. Of the clusters where it is at most 0.05, the chance is at most 5% that any is
      false. That holds within one set, and does not allow for how the set was chosen.

    References
    ----------
    Meinshausen (2008), Hierarchical testing of variable importance, Biometrika 95, 265. Goeman and Finos (2012), The
    inheritance procedure: multiple testing of tree-structured hypotheses, Stat. Appl. Genet. Mol. Biol. 11.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> tree = pygsa.tl.gene_tree(adata, "hallmark", design, "HALLMARK_COAGULATION")
    >>> sorted(tree.query("size == 1 and fwer < 0.001")["genes"])
    ['CFD', 'FURIN', 'PLEK']
    """
    shared = Shared(layer, mask, gene_symbols, normalize, 1, None, n_jobs)
    run, seed = begin_inside(adata, sets, design, gene_set, shared), as_seed(rng)

    def trees(study: Study, matched: MatchedSets) -> pd.DataFrame:
        x = adjusted_genes(study.fit, matched.genes, scale, run.by_label(weights))
        varying = np.flatnonzero(x.any(axis=0))
        matched = matched.take_genes(varying)
        if not matched.sizes.any():
            raise NotTestableError("No gene of the set varies, so there is nothing to cluster. Choose another set.")
        parts = []
        for row in np.flatnonzero(matched.sizes).tolist():
            # In order of name, so that the order of the columns cannot settle a tie.
            members = matched.members(row)[matched.genes[matched.members(row)].argsort()]
            tests = GlobalTests(study.model, x[:, varying[members]], model, directional, seed, n_jobs)
            parts.append(_tree(study.fit, tests, matched.genes[members], matched.names[row]))
        return pd.concat(parts)

    return inside_sets(run, "gene_tree", trees)


def _tree(fit: Fit, tests: GlobalTests, genes: pd.Index, name: str) -> pd.DataFrame:
    count, squares, links = len(genes), sum_squares(tests.x), np.empty((0, 4))
    if count > 1:
        correlations = tests.x.T @ tests.x / np.sqrt(np.outer(squares, squares))
        distances = 1 - (correlations if tests.directional else np.abs(correlations))
        links = hierarchy.linkage(squareform(np.maximum(distances, 0), checks=False), "average")
    merges, held = links[:, :2].astype(np.intp), list(np.arange(count)[:, None])
    parents = np.full(2 * count - 1, -1)
    for node, (first, second) in enumerate(merges, count):
        held.append(np.concatenate([held[first], held[second]]))
        parents[[first, second]] = node
    ends = np.cumsum([0, *map(len, held)])
    incidence = sparse.csr_array((np.ones(ends[-1], bool), np.concatenate(held), ends), (len(held), count))
    results, (shares, signs) = tests(incidence), gene_shares(tests.x, fit, tests.null)
    clusters = MatchedSets(parents, parents, genes, incidence, {})
    table = {
        "gene_set": name,
        "node": np.arange(len(held)),
        "parent": parents,
        "height": np.append(np.zeros(count), links[:, 2]),
        "size": clusters.sizes,
        "genes": clusters.strongest(shares),
        "direction": directions(set_signs(clusters, shares, signs)),
        **moment_columns(*results.T[:3]),
        "pval": results[:, 3],
        "fwer": inheritance(merges, results[:, 3], squares),
    }
    return pd.DataFrame(table)[::-1]
