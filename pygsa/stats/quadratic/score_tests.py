"""Goeman's score test of a similarity matrix K between samples, under each model of the outcome.

Each null model turns a stack of matrices into a row per set: the statistic, its expectation, its standard deviation
and the p-value. The first three are percentages, on the scale of Goeman, van Houwelingen and Finos (2011).
"""

from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import special

from pygsa._messages import NotTestableError, check_choice, option
from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.fits.cox import cox_df, martingale_residuals, null_hazards
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.glm import GlmFit, fit_glm
from pygsa.stats.quadratic.grams import project_out, sample_grams, smaller_grams, traces
from pygsa.stats.quadratic.quadratic_forms import positive_probability
from pygsa.stats.quadratic.spectra import kernel_eigenvalues

MODELS = ("auto", "linear", "logistic", "multinomial", "poisson", "cox")
# Differences below this share of a matrix's trace are rounding error.
_ROUNDING = 1e-11
# Models other than the linear need this many samples in the smallest class for each null coefficient.
_LEAST_PER_COEFFICIENT = 10
# They also need every set's matrix in full, a row per sample and class less one, at a cost that grows as its cube.
_MOST_ROWS = 400


class Null(Protocol):
    """What is left of the outcome under a null model."""

    name: str
    #: Samples × columns, of length 1 in all, and orthogonal to the blocks and covariates.
    residuals: Floats
    #: The side of the matrix that a set needs, or 0 if its genes' inner products will do.
    side: int

    def test_kernels(self, kernels: Floats) -> Floats: ...

    def test_genes(self, stack: Floats) -> Floats:
        """The test of the linear kernel, for sets × genes × samples without the blocks and covariates."""
        return self.test_kernels(sample_grams(stack))


class LinearNull(Null):
    """Exact if either the outcome or the genes are normal, since the residuals then point in a random direction."""

    side = 0

    def __init__(self, model: Model, name: str = "linear") -> None:
        self.model, self.name = model, name
        #: Orthonormal columns. Survival is tested through its martingale residuals.
        self.basis = _unit(martingale_residuals(model)[:, None]) if model.kind == "survival" else model.tested_basis
        self.residuals = _unit(self.basis)

    def test_genes(self, stack: Floats) -> Floats:
        explained = np.square(stack @ self.residuals).sum(axis=(1, 2))
        return self.test_spectra(explained, np.linalg.eigvalsh(smaller_grams(stack)))

    def test_kernels(self, kernels: Floats) -> Floats:
        adjusted = adjusted_kernels(kernels, self.model)
        explained = ((adjusted @ self.residuals) * self.residuals).sum(axis=(1, 2))
        return self.test_spectra(explained, kernel_eigenvalues(adjusted, self.model.nuisance, explained))

    def test_spectra(self, explained: Floats, eigenvalues: Floats) -> Floats:
        """The test from rᵀKr and K's ascending eigenvalues, with or without its zeros."""
        df, columns = self.model.null_df, self.basis.shape[1]
        total = np.maximum(eigenvalues.sum(axis=1), TINY)
        shares, share = eigenvalues[:, -df:] / total[:, None], explained / total
        zeros = df - shares.shape[1]
        spread = np.square(shares - 1 / df).sum(axis=1) + zeros / df**2
        # Several orthonormal columns vary less than independent ones. Raising their count matches the variance.
        copies = (columns * (df - 1) * (df + 2) / (df - columns) - 2) / df
        below_top = np.minimum(share, shares[:, -1] * (1 - 1e-15))
        weights = np.column_stack([shares, np.zeros(len(shares))]) - below_top[:, None]
        pvals = positive_probability(weights, copies, copies * zeros)
        if columns > 1:
            single = shares[:, -1] > 1 - _ROUNDING
            pvals[single] = self.explained_pvals(columns * share[single], 1)
        pvals[(spread < _ROUNDING**2) | (total == TINY)] = 1
        deviation = 100 / df * np.sqrt(2 * spread / columns) * (total > TINY)
        return np.column_stack([100 * share, np.full(len(share), 100 / df), deviation, pvals])

    def explained_pvals(self, explained: Floats, count: int | Ints) -> Floats:
        """The F test of the outcome's sum of squares in ``count`` orthonormal directions (Pillai's, for several)."""
        columns = self.basis.shape[1]
        fewer, more = np.minimum(count, columns), np.maximum(count, columns)
        left = np.clip(1 - explained / fewer, 1e-15, 1)
        return special.betainc(fewer * (self.model.null_df - more) / 2, count * columns / 2, left)


class GlmNull(Null):
    """Logistic, multinomial and Poisson outcomes (Goeman, van Houwelingen and Finos 2011)."""

    def __init__(self, model: Model, name: str, fit: GlmFit) -> None:
        self.name, self.df, self.residuals = name, model.null_df, _unit(fit.residuals)
        n, self.columns = fit.residuals.shape
        self.side = n * self.columns
        # Everything is scaled by the root of each sample's covariance, which makes the residuals standard normal.
        values, vectors = np.linalg.eigh(fit.covariances)
        self.roots = roots = (vectors * np.sqrt(values)[:, None]) @ vectors.mT
        self.pearson = np.linalg.solve(roots, fit.residuals[..., None]).ravel()
        self.nuisance = np.linalg.qr(np.einsum("iab,ic->iabc", roots, model.nuisance).reshape(self.side, -1)).Q
        stacked = roots.reshape(self.side, -1)
        self.scales = (stacked @ stacked.T).reshape(n, self.columns, n, self.columns)
        # Where each sample's own block lies in a set's matrix.
        self.own_rows, self.own_columns = np.nonzero(np.kron(np.eye(n), np.ones((self.columns, self.columns))))

    @cached_property
    def adjusters(self) -> Floats:
        """Columns × samples × samples: the matrices A whose AKAᵀ add up to the diagonal that K is compared with.

        They take the covariates out with each sample weighed by its variance, as the model does.
        """
        n = len(self.residuals)
        lengths = np.linalg.norm(np.einsum("iab,ia->ib", self.roots, self.pearson.reshape(n, -1)), axis=1) + TINY
        pearson, nuisance = self.pearson.reshape(n, -1) / lengths[:, None], self.nuisance.reshape(n, self.columns, -1)
        own = np.einsum("ia,iab->bi", pearson, self.roots)[:, None] * np.eye(n)
        return own - np.einsum("ia,iak->ik", pearson, nuisance) @ np.einsum("jak,jab->bkj", nuisance, self.roots)

    def test_kernels(self, kernels: Floats) -> Floats:
        scaled = (kernels[:, :, None, :, None] * self.scales).reshape(-1, self.side, self.side)
        whole = project_out(scaled, self.nuisance)
        empty = traces(whole) <= _ROUNDING * traces(scaled)
        whole[empty] = np.eye(self.side)
        total, places = traces(whole), (slice(None), self.own_rows, self.own_columns)
        own = whole[places]
        ratio = (whole @ self.pearson @ self.pearson) / np.maximum(
            own @ (self.pearson[self.own_rows] * self.pearson[self.own_columns]), TINY * total
        )
        diagonal = np.zeros_like(whole)
        diagonal[places] = own
        diagonal = project_out(diagonal, self.nuisance)
        trace = traces(diagonal) / total
        # Adjusting is a projection, so a product with the diagonal matrix needs only the other's own blocks.
        u, v, w = (
            2 * traces(whole, whole) / total**2,
            2 * (diagonal[places] * own).sum(axis=1) / (trace * total) ** 2,
            2 * np.square(own).sum(axis=1) / (trace * total**2),
        )
        moments = np.column_stack([ratio, (1 + v - w) / trace, np.sqrt(np.maximum(u + v - 2 * w, 0)) / trace])
        diagonal *= ratio[:, None, None]
        weights = np.linalg.eigvalsh(np.subtract(whole, diagonal, out=whole)) / total[:, None]
        weights[np.abs(weights) < 1e-14] = 0
        rows = np.column_stack([100 / self.df * moments, positive_probability(weights)])
        rows[empty] = 0, 100 / self.df, 0, 1
        return rows


class CoxNull(Null):
    """Survival (Goeman and others 2005). Its p-value takes the statistic for normal, which is only approximate."""

    name = "cox"

    def __init__(self, model: Model) -> None:
        self.fit = fit = null_hazards(model)
        self.df, self.side, self.residuals = cox_df(model), model.n, _unit(fit.residuals[:, None])
        times, strata = model.outcome[fit.failures], model.blocks[fit.failures]
        steps = np.eye(model.n)[fit.failures] - fit.shares
        tied = (times == times[:, None]) & (strata == strata[:, None]) & ~np.eye(len(times), dtype=bool)
        self.products = np.outer(fit.residuals, fit.residuals) - steps.T @ (tied @ steps)
        self.covariance, self.dual = fit.weigh(np.eye(model.n)), fit.weigh(fit.covariates)
        self.history = 2 * ((times < times[:, None]) @ steps - fit.shares)

    def test_kernels(self, kernels: Floats) -> Floats:
        adjusted = project_out(kernels, self.fit.covariates, self.dual)
        observed, expected = traces(adjusted, self.products), traces(adjusted, self.covariance)
        jumps = np.einsum("sii->si", adjusted)[:, None] + self.history @ adjusted
        jumps -= (jumps * self.fit.shares).sum(axis=2, keepdims=True)
        deviation = np.sqrt(traces(np.square(jumps), self.fit.shares))
        usable = np.minimum(expected, deviation) > _ROUNDING * traces(kernels)
        rows = np.tile([0, 100 / self.df, 0, 1], (len(kernels), 1))
        rows[usable, :3] = 100 / self.df * (np.array([observed, expected, deviation])[:, usable] / expected[usable]).T
        rows[usable, 3] = special.ndtr((expected - observed)[usable] / deviation[usable])
        return rows


def adjusted_kernels(kernels: Floats, model: Model) -> Floats:
    """Kernels without the blocks and covariates. One that they explain becomes exactly 0."""
    adjusted = project_out(kernels, model.nuisance)
    adjusted[traces(adjusted) <= _ROUNDING * traces(kernels)] = 0
    return adjusted


def null_model(model: Model, name: str = "auto") -> Null:
    """The named model of the outcome. ``"auto"`` is the outcome's own model where that holds its level, else linear."""
    check_choice("model", name, MODELS)
    classes = len(model.levels)
    counts = model.kind == "continuous" and np.all((model.outcome >= 0) & (model.outcome % 1 == 0))
    fits, need = {
        "logistic": (classes == 2, "two groups"),
        "multinomial": (classes >= 2, "a categorical outcome"),
        "poisson": (counts, "an outcome of whole numbers from 0 up"),
        "cox": (model.kind == "survival", f"a survival design, with {option('event')}"),
    }.get(name, (True, ""))
    if not fits:
        raise ValueError(f"{option('model', name)} needs {need}. {option('model', 'auto')} fits every design.")
    if name == "linear" or (name == "auto" and not classes and model.kind != "survival"):
        return LinearNull(model)
    own = "cox" if model.kind == "survival" else "logistic" if classes == 2 else "multinomial"
    family = own if name == "auto" else name
    if family in ("logistic", "poisson") and not model.adjusted and model.offset is None:
        # Every sample has the same null variance, and the test is then the linear one.
        return LinearNull(model, family)
    if name == "auto" and not _suits_own_model(model):
        return LinearNull(model)
    if family == "cox":
        return CoxNull(model)
    fit = fit_glm(model, counts=family == "poisson")
    if not fit.separated:
        return GlmNull(model, family, fit)
    if name == "auto":
        return LinearNull(model)
    raise NotTestableError(
        f"The covariates or blocks predict some samples' outcome perfectly, so the {family} model has no fit. Use "
        f"{option('model', 'linear')}, or drop a covariate."
    )


def _suits_own_model(model: Model) -> bool:
    # Events play the part of a class, but Cox's normal approximation needs twice as many.
    smallest = model.tested.sum() / 2 if model.kind == "survival" else np.bincount(model.outcome.astype(int)).min()
    enough = smallest >= _LEAST_PER_COEFFICIENT * (model.n - model.null_df)
    return bool(enough and model.n * max(len(model.levels) - 1, 1) <= _MOST_ROWS)


def _unit(columns: Floats) -> Floats:
    return columns / np.sqrt(sum_squares(columns).sum())
