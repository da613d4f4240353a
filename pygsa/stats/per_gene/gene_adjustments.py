"""Adjustments of gene p-values that need more than the p-values."""

import numpy as np
from scipy import special

from pygsa._messages import check_count, option
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.draws import Draws
from pygsa.stats.per_gene.gene_scores import GeneScorer
from pygsa.stats.tally import tie_slack
from pygsa.stats.threads import map_blocks

_LEAST_GENES = 200
# The null is fitted to z scores within this many deviations of their centre, which are taken to be nearly all null.
_CENTRAL_WIDTH = 2.0


def max_t(scorer: GeneScorer, draws: Draws, permutations: int, n_jobs: int | None) -> Floats:
    """Family-wise p-values by stepping down through the largest permuted statistics (Westfall and Young 1993)."""
    check_count("permutations", permutations)
    weakest_first = np.argsort(np.abs(scorer.observed))
    observed = np.abs(scorer.observed[weakest_first])

    def count(span: range) -> Ints:
        null = np.abs(scorer.permuted(draws.block(span))[:, weakest_first])
        return (np.maximum.accumulate(null, axis=1) >= observed - tie_slack(observed)).sum(axis=0)

    spans = draws.spans(0, permutations)
    exceedances = sum(map_blocks(count, spans, n_jobs, "Permuting"), start=np.zeros(len(observed)))
    adjusted = np.empty(len(observed))
    adjusted[weakest_first] = np.maximum.accumulate((exceedances[::-1] + 1) / (spans[-1].stop + 1))[::-1]
    return adjusted


def empirical_null(pvals: Floats, signs: Floats | None) -> Floats:
    """P-values under a normal null fitted to the central z scores by truncated maximum likelihood (Efron 2007)."""
    from scipy.optimize import minimize

    varies = pvals < 1
    if varies.sum() < _LEAST_GENES:
        raise ValueError(
            f"An empirical null needs at least {_LEAST_GENES} genes that vary, and there are {varies.sum()}. Use "
            f"{option('adjust', 'bh')}."
        )
    z = -special.ndtri(pvals[varies]) if signs is None else -special.ndtri(pvals[varies] / 2) * signs[varies]
    lower, center, upper = np.quantile(z, [0.25, 0.5, 0.75])
    spread = (upper - lower) / (2 * special.ndtri(0.75))
    if spread == 0:
        raise ValueError(
            f"Most genes have the same statistic, so no empirical null can be fitted. Use {option('adjust', 'bh')}."
        )
    z = (z - center) / spread
    central = z[np.abs(z) <= _CENTRAL_WIDTH]

    def loss(parameters: Floats) -> float:
        mean, deviation = parameters
        inside = special.ndtr((_CENTRAL_WIDTH - mean) / deviation) - special.ndtr((-_CENTRAL_WIDTH - mean) / deviation)
        return float(np.mean((central - mean) ** 2) / (2 * deviation**2) + np.log(deviation * inside))

    mean, deviation = minimize(loss, [0, 1], bounds=[(-1, 1), (0.2, 5)]).x
    z = (z - mean) / deviation
    result = np.ones(len(pvals))
    result[varies] = special.ndtr(-z) if signs is None else 2 * special.ndtr(-np.abs(z))
    return np.maximum(result, TINY)
