"""Gene statistics, as functions of a block of permutations."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from pygsa._messages import check_choice, option
from pygsa.methods import FITS
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.fits import Fit, LeastSquares
from pygsa.stats.model import Model
from pygsa.stats.per_gene.stray_reads import allowing_for_skew

_MODERATED = ("moderated_t", "moderated_f")


@dataclass(frozen=True)
class GeneScorer:
    """One gene statistic on one data set."""

    #: From a block of the fit's draws to a new array of statistics (draws × genes). A constant gene scores 0.
    permuted: Callable[[Ints], Floats]
    observed: Floats
    #: The difference in means, the slope or the log hazard ratio; for several classes, the share of variance explained.
    effect: Floats
    #: Two-sided p-values of statistics like ``observed``, from their reference distribution.
    pvals: Callable[[Floats], Floats]
    #: Whether a gene's statistic depends on the other genes.
    pooled: bool = False


def gene_scorer(fit: Fit, statistic: str) -> GeneScorer:
    """The named statistic of a fit.

    The t statistics stand for their counterparts in other designs: F for several classes, Cox's score for survival.
    """
    check_choice("statistic", statistic, STATISTICS)
    fit, model = fit.for_genes, fit.model
    _check_fits(statistic, fit)
    if not isinstance(fit, LeastSquares):
        # The effect is the log hazard ratio after one Newton step from 0.
        score, deviation = (part[0] for part in fit.parts(fit.observed))
        return GeneScorer(lambda draws: np.divide(*fit.parts(draws)), score / deviation, score / deviation**2, _z_pvals)
    projection = fit.project(fit.observed)[0][0]
    if model.signed:
        effect = projection * fit.effect_scale
    else:
        effect = projection**2 * model.tested_basis.shape[1] / (fit.totals + TINY)
    permuted, pvals = _BUILDERS[statistic](fit, statistic)
    if pvals is None:
        # The statistic has no reference distribution of its own, so it borrows the ordinary t test's verdict.
        def pvals(_: Floats) -> Floats:
            plain = gene_scorer(fit, "t")
            return plain.pvals(allowing_for_skew(fit, "t", plain.observed))

    return GeneScorer(permuted, permuted(fit.observed)[0], effect, pvals, statistic in _MODERATED)


_Built = tuple[Callable[[Ints], Floats], Callable[[Floats], Floats] | None]


def _linear(fit: LeastSquares, statistic: str) -> _Built:
    model, moderated = fit.model, statistic in _MODERATED
    as_t = model.signed and statistic not in ("f", "moderated_f")

    def permuted(orders: Ints) -> Floats:
        effect, variance = fit.project(orders)
        # Refitting the prior treats every arrangement alike, which keeps the permutation test exact.
        variance = fit.moderate(variance)[0] if moderated else fit.unmoderated(variance)
        effect /= np.sqrt(variance, out=variance)
        return effect if as_t else np.square(effect, out=effect)

    def pvals(statistics: Floats) -> Floats:
        df = fit.moderated_df if moderated else fit.gene_df
        return _t_pvals(statistics, df) if as_t else special.fdtrc(model.tested_basis.shape[1], df, statistics)

    return permuted, pvals


def _log_fold_change(fit: LeastSquares, _: str) -> _Built:
    return (lambda orders: fit.project(orders)[0] * fit.effect_scale), None


def _welch(fit: LeastSquares, _: str) -> _Built:
    moments, sizes = _group_moments(fit.x, fit.model), np.bincount(fit.model.outcome.astype(int))[:, None, None]

    def permuted(orders: Ints) -> Floats:
        means, variances = moments(orders)
        return (means[1] - means[0]) / np.sqrt((variances / sizes).sum(axis=0)) * fit.varies

    def pvals(statistics: Floats) -> Floats:
        errors = moments(fit.model.observed_order)[1] / sizes
        shares = errors / errors.sum(axis=0)
        return _t_pvals(statistics, 1 / (shares**2 / (sizes - 1)).sum(axis=0)[0])

    return permuted, pvals


def _signal_to_noise(fit: LeastSquares, _: str) -> _Built:
    moments, center = _group_moments(fit.x, fit.model), fit.x.mean(axis=0)
    negligible = 1e-12 * np.abs(fit.x).max(axis=0)

    def permuted(orders: Ints) -> Floats:
        means, variances = moments(orders)
        noise = np.maximum(np.sqrt(variances), 0.2 * np.abs(means + center))
        noise[noise <= 1e6 * negligible * (np.abs(means + center) <= negligible) + 1e-150] = 0.2
        return (means[1] - means[0]) / noise.sum(axis=0) * fit.varies

    return permuted, None


def _wilcoxon(fit: LeastSquares, _: str) -> _Built:
    from scipy.stats import rankdata

    # The rank sum over its permutation deviation, which allows for ties, is a scaled correlation with the ranks.
    ranks = LeastSquares(rankdata(fit.x, axis=0), fit.model)
    scaled = ranks.adjusted * np.sqrt((fit.model.n - 1) / np.where(ranks.varies, ranks.totals, 1))
    column = fit.model.tested_basis[:, 0]
    return (lambda orders: column[orders] @ scaled), _z_pvals


def _group_moments(x: Floats, model: Model) -> Callable[[Ints], tuple[Floats, Floats]]:
    """A function giving the means (less the overall mean) and variances of both groups: 2 × draws × genes."""
    centered = x - x.mean(axis=0)
    squared = centered**2
    totals = squared.sum(axis=0)
    sizes = np.bincount(model.outcome.astype(int))[:, None, None]

    def moments(orders: Ints) -> tuple[Floats, Floats]:
        sums, squares = model.outcome[orders] @ centered, model.outcome[orders] @ squared
        means = np.stack([-sums, sums]) / sizes
        spread = np.stack([totals - squares, squares]) - sizes * means**2
        return means, np.maximum(spread, 1e-14 * totals + TINY) / (sizes - 1)

    return moments


def _z_pvals(statistics: Floats) -> Floats:
    return 2 * special.ndtr(-np.abs(statistics))


def _t_pvals(statistics: Floats, df: float | Floats) -> Floats:
    return 2 * special.stdtr(df, -np.abs(statistics))


_BUILDERS: dict[str, Callable[[LeastSquares, str], _Built]] = {
    "moderated_t": _linear,
    "t": _linear,
    "paired_t": _linear,
    "moderated_f": _linear,
    "f": _linear,
    "welch": _welch,
    "signal_to_noise": _signal_to_noise,
    "log_fold_change": _log_fold_change,
    "wilcoxon": _wilcoxon,
}
STATISTICS = (*_BUILDERS, "cox")


def _check_fits(statistic: str, fit: Fit) -> None:
    model = fit.model
    groups, survival = model.kind == "two_groups", model.kind == "survival"
    if fit.features and statistic in ("welch", "wilcoxon", "signal_to_noise"):
        raise ValueError(
            f"{option('statistic', statistic)} is not defined with {FITS[fit.features[0]]}. "
            f"{option('statistic', 'moderated_t')} fits every design."
        )
    needs = {
        "welch": (groups and not model.adjusted, "two groups without covariates or blocks"),
        "wilcoxon": (groups and not model.adjusted, "two groups without covariates or blocks"),
        "signal_to_noise": (groups and not model.covariate_basis.size, "two groups without covariates"),
        "paired_t": (groups and model.block_count > 1, f"two groups, with {option('block')} naming the pairs"),
        "log_fold_change": (model.signed and not survival, "two groups, a continuous outcome or a contrast"),
        "f": (not survival, "an outcome other than survival"),
        "moderated_f": (not survival, "an outcome other than survival"),
        "cox": (survival, f"a survival design, with {option('event')}"),
    }
    fits, need = needs.get(statistic, (True, ""))
    if not fits:
        raise ValueError(
            f"{option('statistic', statistic)} needs {need}. {option('statistic', 'moderated_t')} fits every design."
        )
