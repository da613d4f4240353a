"""Every gene's weighted regression on a whole model, which all of that model's contrasts share."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.fits.noise import Noise
from pygsa.stats.model import Model, sum_squares

# A column is redundant when elimination leaves less than this share of its weighted sum of squares.
_LEAST_PIVOT = 1e-9


class Regression:
    """Generalised least squares, in which a gene is fitted to the values that it has.

    ``weights`` is samples × 1 or samples × genes, and ``correlation`` is that between the rows of one subject. Arrays
    that describe the design end in an axis of genes, which has length 1 where all genes have the same weights.
    """

    def __init__(
        self, x: Floats, model: Model, weights: Floats | None = None, correlation: float = 0, trend: bool = False
    ) -> None:
        self.x, self.model, self.weights, self.correlation, self.trend = x, model, weights, correlation, trend
        precision = np.ones((model.n, 1)) if weights is None else weights
        self.missing = np.isnan(x)
        if self.missing.any():
            precision = precision * ~self.missing
        self.present: Bools = precision > 0
        self.roots = np.sqrt(precision) if model.subjects is None else np.sqrt(precision / (1 - correlation))
        self._columns = np.hstack([model.covariate_basis, model.tested_basis])
        # Whitening takes from each row a share of its unit's sum: all of a block's mean, or some of a subject's.
        self._units = model.blocks if model.subjects is None else model.subjects
        self._by_unit = np.argsort(self._units, kind="stable")
        self._unit_ends = np.cumsum([0, *np.bincount(self._units)])
        self._along = self.roots if model.subjects is None else self.present.astype(float)
        sizes = self._members(np.ones(model.n)) @ (precision if model.subjects is None else self._along)
        if model.subjects is None:
            self._kept = np.zeros_like(sizes)
        else:
            self._columns = np.hstack([model.nuisance, model.tested_basis])
            self._kept = (1 - correlation) / (1 + (sizes - 1) * correlation)
        self._inverse_sizes = (sizes > 0) / np.where(sizes > 0, sizes, 1)
        self._taken: tuple[bytes, Regression] | None = None

    @cached_property
    def by_gene(self) -> bool:
        """Whether genes differ in their weights or in the values that they have."""
        return self.roots.shape[1] > 1 or not self.present.all()

    def whiten(self, values: Floats) -> Floats:
        """From samples × genes to independent rows of equal variance, which are 0 where a value is missing."""
        return self._shrunk(self.roots * values)

    def whiten_only(self, values: Floats) -> Floats:
        """Likewise, without taking out the blocks' means."""
        return self.roots * values if self.model.subjects is None else self.whiten(values)

    @cached_property
    def means(self) -> Floats:
        """Each gene's plain mean."""
        if not self.missing.any():
            return self.x.mean(axis=0)
        return np.where(self.missing, 0, self.x).sum(axis=0) / np.maximum(len(self.x) - self.missing.sum(axis=0), 1)

    @cached_property
    def residuals(self) -> Floats:
        """Whitened, samples × genes."""
        coefficients = _times(self._solver[0].swapaxes(0, 1), self._projections)
        fitted = self._columns @ coefficients
        fitted = self._shrunk(np.multiply(fitted, self.roots, out=fitted))
        return np.subtract(self._whitened, fitted, out=fitted)

    @cached_property
    def totals(self) -> Floats:
        """Each gene's whitened sum of squares, which is exactly 0 if it is constant."""
        return sum_squares(self._whitened)

    @property
    def residual_squares(self) -> Floats:
        """What the model leaves of those, without the cost of finding the residuals."""
        return np.maximum(self.totals - sum_squares(self._projections), 1e-13 * self.totals)

    @cached_property
    def gene_df(self) -> Floats:
        absorbed = np.count_nonzero(self._inverse_sizes, axis=0) if self.model.subjects is None else 0
        return (self.present.sum(axis=0) - absorbed - self._solver[2].sum(axis=0)).astype(float)

    @cached_property
    def noise(self) -> Noise:
        """What the whole model leaves."""
        model, whiten = self.model, self.common.whiten_only
        return self.noise_in(
            self.residuals, model.residual_df, self.gene_df, lambda rows: model.residual_effects(rows, whiten)
        )

    def noise_in(self, rows: Floats, df: int, gene_df: Floats, coordinates: Callable[[Floats], Floats]) -> Noise:
        """These genes' noise, from some residual rows."""
        return Noise(rows, df, gene_df, self.totals, self.means if self.trend else None, coordinates)

    def contrast(self, tested: Floats) -> tuple[Floats, Floats, Bools]:
        """For orthonormal columns that the model spans: the genes' effects along them in units of one residual, the
        standard error of the first for a deviation of 1, and which genes have the values to estimate them."""
        wanted = self._columns.T @ tested
        solver, redundancies, _ = self._solver
        estimable = np.abs(wanted.T @ redundancies).max(axis=(0, 1)) < 1e-6
        effects, errors, directions = [], [], list[Floats]()
        for column in wanted.T:
            direction = column @ solver
            for earlier in directions:
                direction -= earlier * (earlier * direction).sum(axis=0)
            errors.append(np.where(estimable, np.sqrt(sum_squares(direction)), 1))
            directions.append(direction * (estimable / errors[-1]))
            effects.append(_times(directions[-1][None], self._projections)[0])
        return np.array(effects), errors[0], np.broadcast_to(estimable, self.totals.shape)

    def direction(self, tested: Floats) -> Floats:
        """Where those columns' effects lie among the whitened rows, as orthonormal columns, for a typical gene."""
        common = self.common
        solver = common._solver[0][:, :, 0]
        return np.linalg.qr(common.whiten(common._columns @ (solver.T @ (solver @ (common._columns.T @ tested))))).Q

    def fitted_part(self, rows: Floats) -> Floats:
        """The coordinates of one whitened column in each gene's model, apart from absorbed blocks."""
        return _times(self._solver[0], self._columns.T @ (self.roots * self._shrunk(self.present * rows)))

    @cached_property
    def leverages(self) -> Floats:
        """The share of each value that its own fitted value takes up."""
        leverages = np.zeros_like(self.roots)
        if self.model.subjects is None:
            leverages += np.square(self.roots) * self._inverse_sizes[self._units]
        if not self.by_gene:
            return leverages + sum_squares(self.basis.T)[:, None]
        for row in self._solver[0]:
            leverages += np.square(self.whiten(self._columns @ row))
        return leverages

    @cached_property
    def basis(self) -> Floats:
        """Orthonormal columns for a typical gene's whitened model, apart from absorbed blocks."""
        common = self.common
        return common.whiten(common._columns @ common._solver[0][:, :, 0].T)

    @property
    def log_determinant(self) -> Floats:
        """The part of each gene's restricted likelihood, times -2, that does not depend on its values."""
        solver, _, independent = self._solver
        pivots = np.log(np.where(independent, np.einsum("iig->ig", solver), 1)).sum(axis=0)
        return self.present.sum(axis=0) * np.log1p(-self.correlation) - np.log(self._kept).sum(axis=0) - 2 * pivots

    @property
    def common(self) -> "Regression":
        """The regression of a typical gene: it has every value, and each sample's average weight."""
        return self._typical if self.by_gene else self

    def take(self, genes: Ints) -> "Regression":
        """That of only these genes. Contrasts that ask for the same ones share it."""
        taken = self._taken
        if taken is None or taken[0] != genes.tobytes():
            weights = self.weights
            if weights is not None and weights.shape[1] > 1:
                weights = weights.take(genes, axis=1)
            some = Regression(self.x.take(genes, axis=1), self.model, weights, self.correlation, self.trend)
            if self.by_gene and some.by_gene:
                vars(some)["_typical"] = self.common  # so that the same draws serve both
            taken = self._taken = genes.tobytes(), some
        return taken[1]

    @cached_property
    def _typical(self) -> "Regression":
        weights = self.weights
        if weights is not None and weights.shape[1] > 1:
            relative = weights * self.present / (weights.mean(axis=0) + 1e-300)
            weights = ((relative.sum(axis=1) + 1) / (self.present.sum(axis=1) + 1))[:, None]
        return Regression(np.zeros((self.model.n, 1)), self.model, weights, self.correlation)

    def _members(self, factors: Floats) -> sparse.csr_array:
        """Units × samples, with each sample's factor in its unit's row."""
        return sparse.csr_array((factors[self._by_unit], self._by_unit, self._unit_ends))

    def _shrunk(self, values: Floats) -> Floats:
        shares = (1 - np.sqrt(self._kept)) * self._inverse_sizes
        if self.by_gene:
            taken = (shares * (self._members(np.ones(len(values))) @ (self._along * values)))[self._units]
            values -= np.multiply(taken, self._along, out=taken)
        else:
            sums = self._members(self._along[:, 0]) @ values
            values -= self._members((self._along * shares[self._units])[:, 0]).T @ sums
        return values

    @cached_property
    def _whitened(self) -> Floats:
        # In place, since new memory for arrays of this size costs more than the arithmetic.
        whitened: Floats = self.x - self.means
        whitened[self.missing] = 0
        whitened = self._shrunk(np.multiply(whitened, self.roots, out=whitened))
        whitened[:, sum_squares(whitened) <= 1e-26 * np.square(self.means) * sum_squares(self.roots)] = 0
        return whitened

    @cached_property
    def _projections(self) -> Floats:
        # Taking out a block's mean twice does no more than taking it out once.
        twice = self._whitened if self.model.subjects is None else self._shrunk(self._whitened.copy())
        return _times(self._solver[0], self._columns.T @ (self.roots * twice))

    @cached_property
    def _solver(self) -> tuple[Floats, Floats, Bools]:
        weights, columns = np.square(self.roots), self._columns.T
        products = np.array([(columns * column) @ weights for column in columns])
        along = weights if self.model.subjects is None else self.roots
        sums = np.array([self._members(column) @ along for column in columns])
        products -= np.einsum("iug,jug->ijg", sums * ((1 - self._kept) * self._inverse_sizes), sums)
        return eliminate(products, weights.mean(axis=0))


def eliminate(products: Floats, scale: Floats | float) -> tuple[Floats, Floats, Bools]:
    """Cholesky's method on a stack of p × p × genes cross-products M, passing over columns that repeat earlier ones.

    Returns rows T for which T M Tᵀ is the identity, rows N for which N M is 0, and which rows are T's.
    """
    count = len(products)
    both = np.concatenate([products, np.broadcast_to(np.eye(count)[:, :, None], products.shape)], axis=1)
    independent = np.empty((count, products.shape[2]), dtype=bool)
    for at in range(count):
        independent[at] = both[at, at] > _LEAST_PIVOT * scale
        both[at] /= np.sqrt(np.where(independent[at], both[at, at], 1))
        # Only these columns are read again.
        live = slice(at + 1, count + at + 1)
        both[at + 1 :, live] -= (both[at, at + 1 : count] * independent[at])[:, None] * both[at, live]
    rows = both[:, count:]
    return rows * independent[:, None], rows * ~independent[:, None], independent


def _times(matrices: Floats, vectors: Floats) -> Floats:
    """Each gene's matrix, or one for all, times its vector."""
    return matrices[:, :, 0] @ vectors if matrices.shape[2] == 1 else np.einsum("ijg,jg->ig", matrices, vectors)
