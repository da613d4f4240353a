"""What the adapters of the global, kernel and omnibus tests share."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm, poisson

from pygsa.analysis.score_rows import NEEDED_PERMUTATIONS
from pygsa.r._quantity import DERIVED, OWN_R, Quantity, errors_allowed, monte_carlo_tolerance
from pygsa.r._referee import Referee, replayed_orders, set_indices, study_in_r
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Bools, Floats
from pygsa.stats.fits import Fit
from pygsa.stats.quadratic.kernel_features import MOST_SAMPLES
from pygsa.stats.quadratic.kernels import permutation_floor
from pygsa.stats.quadratic.spectra import MOST_EXACT
from pygsa.stats.resampling import ENOUGH
from pygsa.stats.tally import LEAST_PVAL

#: Imhof's integral subtracts from one half, so its error is absolute.
IMHOF = {"rtol": 1e-6, "atol": 1e-9}
ESTIMATED = (
    f"Above {MOST_EXACT} samples, a kernel's eigenvalues are estimated, where R finds them all. P-values that rest on "
    "them are then compared to within 6% down to 0.001, 20% at 1e-8 and a factor of two at 1e-50."
)
LOPSIDED_SETS = (
    f"For a set that is permuted as lopsided, R replays the first {NEEDED_PERMUTATIONS:,} permutations. A p-value "
    "that they settle must be equal, and a smaller one must be within their sampling error. Where they match the "
    "set once or never, R shows only that p is small, and not how small."
)
# −log₁₀ p, and the factor by which estimated eigenvalues may miss it.
_DECADES, _FACTORS = (3, 8, 50), (1.06, 1.2, 2)


def kernel_tolerance(fit: Fit, pvals: Floats) -> dict[str, Any]:
    """For R's p-values that rest on the eigenvalues of a kernel other than the linear."""
    if fit.model.null_df <= MOST_EXACT:
        return IMHOF
    return IMHOF | {"rtol": np.interp(-np.log10(np.maximum(pvals, TINY)), _DECADES, _FACTORS) - 1}


def check_whole_kernel(fit: Fit) -> None:
    """Refuse a study whose kernels are not made in full, as R's are."""
    if fit.model.n > MOST_SAMPLES:
        raise ValueError(
            f"R checks the whole kernel, which pygsa makes for up to {MOST_SAMPLES:,} samples, and this study has "
            f"{fit.model.n:,}. Validate on a part of the samples."
        )


def testable(fit: Fit, sets: MatchedSets, table: pd.DataFrame) -> tuple[Fit, MatchedSets, pd.DataFrame]:
    """The input without its constant genes, for which R divides by zero, and without sets that have no others."""
    varies = np.flatnonzero(fit.model.residualize(fit.x).any(axis=0))
    sets = replace(sets, genes=sets.genes[varies], incidence=sets.incidence[:, varies])
    kept = np.flatnonzero(sets.sizes)
    return replace(fit, x=fit.x[:, varies]), sets.take(kept), table.iloc[kept]


def effect_ratio(table: pd.DataFrame) -> Quantity:
    """``effect`` is the statistic over what chance would give."""
    ratio = (table["statistic"] / table["expected"]).where(table["expected"] > 0, 0)
    return Quantity("effect", table.index, table["effect"], ratio, by=DERIVED, rtol=1e-12)


def by_route(
    sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[tuple[MatchedSets, pd.DataFrame, Mapping[str, Any]]]:
    """The rows that were tested as asked, then those permuted as lopsided, with the options that R can replay."""
    lopsided = table["permutations"].to_numpy() > 0
    lopsided &= not (options.get("permutations") or options.get("supervised"))
    first_round = dict.fromkeys(("permutations", "max_permutations"), NEEDED_PERMUTATIONS)
    for chosen, own in ((~lopsided, options), (lopsided, {**options, **first_round, "lopsided": True})):
        if chosen.any():
            yield sets.take(np.flatnonzero(chosen)), table[chosen], own


def sampled_on(theirs: Floats, options: Mapping[str, Any]) -> Bools:
    """Which of R's replayed p-values have so few exceedances that pygsa drew further permutations."""
    return ("lopsided" in options) & (theirs * (NEEDED_PERMUTATIONS + 1) < ENOUGH + 0.5)


def pvalues(name: str, labels: Any, ours: Any, theirs: Floats, further: Bools, **tolerance: Any) -> Quantity:
    """P-values within this tolerance or, where they rest on ``further`` permutations than R's, within chance."""
    ours, draws = np.asarray(ours), NEEDED_PERMUTATIONS
    chance = monte_carlo_tolerance(ours[further], theirs[further], draws, draws, most_draws=round(1 / LEAST_PVAL))
    atol = np.full(len(ours), tolerance.get("atol", 0.0))
    # That tolerance is absolute, so a p-value must also be large enough to have given R's exceedances.
    likely = poisson.sf(np.round(theirs[further] * (draws + 1)) - 2, ours[further] * draws)
    atol[further] = np.where(likely >= norm.sf(errors_allowed(len(chance))), chance, 0)
    return Quantity(name, labels, ours, theirs, by=OWN_R, rtol=tolerance["rtol"], atol=atol)


def by_definition(
    r: Referee,
    fit: Fit,
    sets: MatchedSets,
    table: pd.DataFrame,
    options: Mapping[str, Any],
    x: Floats,
    kernel: str = "linear",
) -> Iterator[Quantity]:
    """The linear model's statistic and p-value against a few lines of base R, which replay any permutations."""
    orders = replayed_orders(fit.model, options) if options["permutations"] else None
    bandwidth = options.get("bandwidth", 1)
    inputs = {"study": study_in_r(replace(fit, x=x)), "sets": set_indices(sets), "bandwidth": bandwidth}
    theirs = r("kernel_score", **inputs, kernel=kernel, orders=orders)
    yield Quantity("statistic, by definition", sets.names, table["statistic"], theirs["statistic"], by=OWN_R, rtol=1e-7)
    estimated = kernel != "linear" and orders is None and fit.model.null_df > MOST_EXACT
    for column in ("expected", "std_dev"):
        name, rtol = f"{column}, by definition", 0.01 if estimated and column == "std_dev" else 1e-7
        yield Quantity(name, sets.names, table[column], theirs[column], by=OWN_R, rtol=rtol, atol=1e-7)
    compared = ~table["at_floor"].to_numpy(dtype=bool) | (orders is not None)
    ours, pvals = table["pval"][compared], theirs["pval"][compared]
    held = table["pval"][~compared]
    allowed = np.clip(held, theirs["pval"][~compared] - IMHOF["atol"], permutation_floor(fit.model))
    yield Quantity("pval, held between R's and the floor", sets.names[~compared], held, allowed, by=OWN_R, rtol=1e-9)
    tolerance = kernel_tolerance(fit, pvals) if kernel != "linear" and orders is None else IMHOF
    yield pvalues("pval, by definition", sets.names[compared], ours, pvals, sampled_on(pvals, options), **tolerance)
