"""Co-regulation along a pathway's graph."""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import check_choice
from pygsa.analysis.graphs import components, graphs_of, listed_genes
from pygsa.analysis.options import Mask, Normalize, Rng, resampling
from pygsa.analysis.run import Call
from pygsa.analysis.table import Rows, note_where, rows
from pygsa.design import Design
from pygsa.methods import SCOREPAGE
from pygsa.sets.matched import MatchedSets
from pygsa.sets.pathways import Pathways
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.climbs import Statistics
from pygsa.stats.fits import Fit
from pygsa.stats.graphs.topology import PairSums, pair_weights
from pygsa.stats.model import sum_squares
from pygsa.stats.multivariate.latent import principal_axes
from pygsa.stats.per_set.random_sets import set_draws
from pygsa.stats.resampling import Resampling, resample
from pygsa.stats.splitting import Splitting
from pygsa.stats.tally import NullMoments

# Splitting scores its draws on this many principal components, unless samples are few or all pathways are small.
_COMPONENTS = 16


@documented(TESTS)
def scorepage(
    adata: AnnData,
    pathways: Pathways,
    design: Design,
    *,
    similarity: str = "correlation",
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 1000,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the pathways whose genes are co-regulated, above all those that are neighbours in the pathway.

    This is ScorePAGE. It does not look for a difference between groups: it asks whether a pathway's genes rise and fall
    together across these samples, for any reason. The design only chooses the samples, and names the covariates and
    blocks to remove first.

    The score is the mean similarity of pairs of genes, each weighted by 1 over their distance in the pathway, which
    counts as at most 10. The null hypothesis is competitive: the pathway's genes are no more alike than random genes.
    Its unit is the gene.

    Parameters
    ----------
    similarity
        ``"correlation"``, ``"covariance"``, ``"cosine"`` or ``"dot"``. The last two keep each gene's mean, and suit
        data that is already log ratios.
    permutations
        How many random sets of genes every pathway is compared with.

    Returns
    -------
    {result_table}

    ``statistic`` is the score, and ``effect`` is how far it is from that of random genes, in standard deviations. The
    test is one-sided, and ``direction`` is always ``mixed``. ``genes`` are those that add more than the pathway's
    average to the score, and ``component`` is the connected part in which they add the most.

    {permutation_columns}

    References
    ----------
    Rahnenführer et al. (2004), Calculating the statistical significance of changes in pathway activity from gene
    expression data, Statistical Applications in Genetics and Molecular Biology 3, 16.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> targets = ["CXCL8", "CXCL2", "IL6", "ICAM1", "SOD2", "TNFAIP3", "NFKBIA"]
    >>> edges = [("NFKBIA", "RELA", -1), *[("RELA", gene, 1) for gene in targets]]
    >>> pathways = pygsa.Pathways({"NF-kB": edges})
    >>> table = pygsa.tl.scorepage(adata, pathways, design, min_size=5)
    >>> table[["gene_set", "statistic", "pval"]]
      gene_set  statistic      pval
    0    NF-kB   0.417778  0.000002
    """
    call = Call(adata, pathways, design, layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = resampling(permutations, max_permutations, rng, n_jobs)
    return call.test(SCOREPAGE, compute, similarity=similarity, plan=plan)


def compute(fit: Fit, sets: MatchedSets, *, similarity: str, plan: Resampling) -> Rows:
    graphs, profiles = graphs_of(sets, "scorepage"), _profiles(fit, similarity)
    # Correlations are bounded, so single precision is enough for their null. It saves 2 s of CPU on 300 pathways.
    precision: type[np.floating] = np.float32 if similarity == "correlation" else np.float64
    observed, weights = np.zeros(len(sets)), []
    excess: list[Floats] = [np.zeros(len(at)) for _, at in graphs]
    for row, (graph, at) in enumerate(graphs):
        own, terms = profiles[at[at >= 0]], pair_weights(graph.links, at >= 0)
        weights.append(terms.astype(precision))
        terms *= own @ own.T
        shares = terms.sum(axis=0) + terms.sum(axis=1)
        observed[row] = shares.sum() / 2
        excess[row][at >= 0] = np.maximum(shares - shares.mean(), 0)
    # In order of name, so that the draws do not depend on the order of the columns.
    pool = profiles.astype(precision)[np.argsort(sets.genes.to_numpy())]
    rounding = np.finfo(precision).eps * (100 * np.abs(observed) + 4)

    def null_for(active: Ints) -> Callable[[Ints], Floats]:
        pair_sums = PairSums([weights[row] for row in active])

        def null(lists: Ints) -> Floats:
            scores = pair_sums(pool, lists)
            return np.where(np.abs(scores - observed[active]) < rounding[active], observed[active], scores)

        return null

    longest = int(sets.sizes.max(initial=1))

    def sketches() -> Statistics | None:
        """Scores from the leading components, which hold most of what genes have in common."""
        # A covariance is ruled by a few variable genes, which the components may miss.
        if similarity in ("covariance", "dot") or min(pool.shape[1], longest) <= 2 * _COMPONENTS:
            return None
        left, values, _ = principal_axes(pool.astype(float), _COMPONENTS)
        leading = np.ascontiguousarray(left * values, dtype=precision)
        sums_of = cache(lambda row: PairSums([weights[row]]))
        return lambda some, lists: np.array([sums_of(row)(leading, lists[at])[:, 0] for at, row in enumerate(some)])

    draws = set_draws(len(pool), longest, plan.rng)
    moments = NullMoments(observed)
    # The work of a draw grows with the pairs of its genes.
    split = Splitting(longest**2 // 60, sketches)
    tally = resample(observed, null_for, draws, plan, tail="upper", watch=moments.watch, split=split)
    return rows(
        sets,
        statistic=observed,
        effect=moments.z_scores,
        sign=np.zeros(len(sets)),
        pval=tally,
        genes=listed_genes(graphs, excess, [own > 0 for own in excess]),
        note=note_where(sets.sizes < 2, "one gene makes no pair"),
        component=components(graphs, excess),
    )


def _profiles(fit: Fit, similarity: str) -> Floats:
    """Genes × samples, scaled so that the similarity of two genes is the dot product of their rows."""
    check_choice("similarity", similarity, ("correlation", "covariance", "cosine", "dot"))
    x = fit.adjusted.copy()
    if similarity in ("cosine", "dot"):
        x += fit.means
    if similarity in ("correlation", "cosine"):
        x /= np.sqrt(sum_squares(x)) + TINY
    return np.ascontiguousarray(x.T) / (np.sqrt(fit.model.null_df) if similarity == "covariance" else 1)
