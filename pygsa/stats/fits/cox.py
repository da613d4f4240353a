"""Cox's model with Breslow's handling of ties: the null fit, and each gene's score test. Blocks are strata."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, special

from pygsa._messages import NotTestableError
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Draws, sample_permutations
from pygsa.stats.fits.base import Fit
from pygsa.stats.jit import kernel
from pygsa.stats.model import Model
from pygsa.stats.per_gene.newton import maximize

# The information is found by subtraction, so below this share of its first term it is rounding error.
_LEAST_INFORMATION = 1e-10
_GENES_AT_ONCE = 256


class Cox(Fit):
    """Each gene's score test, added to the model of the covariates alone."""

    @property
    def residuals(self) -> Floats:
        return self.adjusted

    @property
    def z_scores(self) -> Floats:
        return np.divide(*self.parts(self.observed))[0]

    def draws(self, seed: int) -> Draws:
        return sample_permutations(self.model, seed, martingale_residuals(self.model))

    def parts(self, draws: np.ndarray) -> tuple[Floats, Floats]:
        return self._parts(draws)

    @cached_property
    def _parts(self) -> Callable[[Ints], tuple[Floats, Floats]]:
        return _score_parts(np.ascontiguousarray(self.adjusted), self.model)


@dataclass(frozen=True, eq=False)
class Hazards:
    """The null model at some value of its linear predictor."""

    model: Model
    predictor: Floats

    @cached_property
    def failures(self) -> Ints:
        """The samples that have an event."""
        return np.flatnonzero(self.model.tested[:, 0])

    @cached_property
    def shares(self) -> Floats:
        """Events × samples: each sample's share of the hazard in that event's risk set. Too large for a large study."""
        time, strata, failures = self.model.outcome, self.model.blocks, self.failures
        at_risk = (time >= time[failures, None]) & (strata == strata[failures, None])
        return special.softmax(np.where(at_risk, self.predictor, -np.inf), axis=1)

    @cached_property
    def walk(self) -> Ints:
        """Each stratum's samples from the last time to the first, so that risk sets only grow."""
        return np.lexsort((-self.model.outcome, self.model.blocks))

    @cached_property
    def steps(self) -> tuple[Floats, Floats, Floats]:
        """At each step: the log of the hazard so far, the new sample's share of it, and the events of that risk set."""
        strata, time, predictor = (each[self.walk] for each in (self.model.blocks, self.model.outcome, self.predictor))
        by_stratum = np.split(predictor, np.flatnonzero(np.diff(strata)) + 1)
        log_totals = np.concatenate([np.logaddexp.accumulate(part) for part in by_stratum])
        complete = np.append((np.diff(strata) != 0) | (np.diff(time) != 0), True)
        counts = np.zeros(len(time))
        counts[complete] = np.diff(np.cumsum(self.model.tested[self.walk, 0])[complete], prepend=0)
        return log_totals, np.exp(predictor - log_totals), counts

    @cached_property
    def hazard(self) -> Floats:
        """The number of events expected of each sample."""
        return self._shared_means(np.ones((self.model.n, 1)))[:, 0]

    @property
    def residuals(self) -> Floats:
        """Martingale residuals: events observed less events expected."""
        return self.model.tested[:, 0] - self.hazard

    def weigh(self, columns: Floats) -> Floats:
        """The residuals' covariance matrix W times these columns."""
        return self.hazard[:, None] * columns - self._shared_means(columns)

    def _shared_means(self, columns: Floats) -> Floats:
        """``shares.T @ shares @ columns``. Each factor is a recurrence along the walk, which is a banded system."""
        _, shares, counts = self.steps
        ones, carried = np.ones(len(shares)), shares - 1
        means = linalg.solve_banded((1, 0), [ones, np.roll(carried, -1)], shares[:, None] * columns[self.walk])
        handed_back = shares[:, None] * linalg.solve_banded((0, 1), [carried, ones], counts[:, None] * means)
        return handed_back[np.argsort(self.walk)]

    @cached_property
    def covariates(self) -> Floats:
        """Columns Z that span the covariates, with ZᵀWZ the identity."""
        basis = self.model.covariate_basis
        values, vectors = np.linalg.eigh(basis.T @ self.weigh(basis))
        informed = values > _LEAST_INFORMATION
        return basis @ vectors[:, informed] / np.sqrt(values[informed])


def null_hazards(model: Model) -> Hazards:
    """The model with the covariates alone."""
    basis, offset = model.covariate_basis, 0 if model.offset is None else model.offset

    def derivatives(coefficients: Floats) -> tuple[float, Floats, Floats]:
        fit = Hazards(model, basis @ coefficients + offset)
        log_totals, _, counts = fit.steps
        likelihood = fit.predictor[fit.failures].sum() - counts @ log_totals
        return likelihood, basis.T @ fit.residuals, basis.T @ fit.weigh(basis)

    fit = Hazards(model, basis @ maximize(derivatives, basis.shape[1]) + offset)
    if np.abs(fit.residuals).max() < 1e-6:
        raise NotTestableError(
            "The covariates and blocks alone fix the order of the events, which leaves nothing for genes to explain. "
            "Drop a covariate or the blocks, or add samples."
        )
    return fit


def cox_df(model: Model) -> int:
    """The samples less the covariates: a Cox model has no intercepts."""
    return model.null_df + model.block_count


def martingale_residuals(model: Model) -> Floats:
    """Each sample's events less those that the covariates and strata predict."""
    return null_hazards(model).residuals


def _score_parts(centered: Floats, model: Model) -> Callable[[Ints], tuple[Floats, Floats]]:
    """A function from permutations to each gene's score and its standard deviation, both draws × genes.

    A positive score means a higher hazard. A gene that carries no information has score 0 and deviation 1.
    Each sample's survival moves together with its covariates, so the null model is fitted only once.
    """
    fit = null_hazards(model)
    squared = np.square(centered)
    residuals, hazard, weighted_covariates = fit.residuals, fit.hazard, fit.weigh(fit.covariates)
    walk, (_, newcomer_shares, event_counts) = fit.walk, fit.steps

    def parts(orders: Ints) -> tuple[Floats, Floats]:
        score, information = residuals[orders] @ centered, hazard[orders] @ squared
        least = _LEAST_INFORMATION * information
        holders = np.ascontiguousarray(np.argsort(orders, axis=1)[:, walk])
        _subtract_squared_means(information, centered, holders, newcomer_shares, event_counts)
        for column in weighted_covariates.T:
            information -= np.square(column[orders] @ centered)
        empty = information <= least
        score[empty], information[empty] = 0, 1
        return score, np.sqrt(information, out=information)

    return parts


@kernel
def _subtract_squared_means(information: Floats, x: Floats, holders: Ints, shares: Floats, counts: Floats) -> None:
    for first in range(0, x.shape[1], _GENES_AT_ONCE):
        last = min(first + _GENES_AT_ONCE, x.shape[1])
        means = np.zeros(last - first)
        for draw in range(len(holders)):
            left = information[draw, first:last]
            means[:] = 0
            for step in range(len(shares)):
                values, share, count = x[holders[draw, step], first:last], shares[step], counts[step]
                for gene in range(len(means)):
                    mean = (1 - share) * means[gene] + share * values[gene]
                    means[gene] = mean
                    left[gene] -= count * mean * mean
