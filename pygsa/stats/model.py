"""A design in numbers: the columns under test, and those adjusted for."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from pygsa.stats.arrays import Bools, Floats, Ints

# A column is redundant when adjustment leaves less than this share of its length.
_RANK_TOLERANCE = 1e-8


@dataclass(frozen=True, eq=False)
class Model:
    """The question put to n samples. An intercept, or one per block, is always adjusted for."""

    #: A key of ``pygsa.methods.KINDS``.
    kind: str
    #: Per sample: 0 (reference) or 1, a class code, a value or a time. For a formula, the first tested column.
    outcome: Floats
    #: n × k columns under test. For survival, the event indicator.
    tested: Floats
    #: n × c, with no intercept.
    covariates: Floats
    #: Block codes from 0; all 0 when there are no blocks.
    blocks: Ints
    #: Names of the outcome's codes, for groups and classes.
    levels: tuple[str, ...] = ()
    #: For survival: 1 at an event, 0 when censored.
    event: Floats | None = None
    #: Subject codes from 0, if some subjects have several rows.
    subjects: Ints | None = None
    #: A known part of the linear predictor, in a logistic, Poisson or Cox model of the outcome.
    offset: Floats | None = None

    @property
    def n(self) -> int:
        return len(self.outcome)

    @property
    def signed(self) -> bool:
        """Whether effects have a direction."""
        return self.kind not in ("classes", "term")

    @property
    def block_count(self) -> int:
        return int(self.blocks.max()) + 1

    @property
    def adjusted(self) -> bool:
        """Whether there is more to adjust for than one intercept."""
        return self.block_count > 1 or self.covariate_basis.shape[1] > 0

    @property
    def null_df(self) -> int:
        """Degrees of freedom left by blocks and covariates."""
        return self.n - self.block_count - self.covariate_basis.shape[1]

    @property
    def residual_df(self) -> int:
        """Degrees of freedom left by the whole model."""
        return self.null_df - self.tested_basis.shape[1]

    @cached_property
    def covariate_basis(self) -> Floats:
        """Orthonormal columns for what the covariates add to the blocks."""
        return _orthonormal(self._center(self.covariates), self.covariates)

    @cached_property
    def tested_basis(self) -> Floats:
        """Orthonormal columns for what the tested columns add to the nuisance. A single one keeps its sign."""
        adjusted = self.residualize(self.tested)
        basis = _orthonormal(adjusted, self.tested)
        return basis * np.where(adjusted[:, 0] @ basis < 0, -1, 1)

    @cached_property
    def nuisance(self) -> Floats:
        """The null model's matrix, orthonormal and of full rank: blocks (or the intercept), then covariates."""
        indicators = self.blocks[:, None] == np.arange(self.block_count)
        return np.hstack([indicators / np.sqrt(indicators.sum(axis=0)), self.covariate_basis])

    @cached_property
    def leverage(self) -> Floats:
        """Each sample's leverage in the null model."""
        return 1 / np.bincount(self.blocks)[self.blocks] + sum_squares(self.covariate_basis.T)

    @property
    def smallest_group(self) -> float:
        """Its size, and at least 2. One over the largest leverage stands for it in a design without groups."""
        if self.levels:
            return max(2, int(np.bincount(self.outcome.astype(int)).min()))
        centered = self.tested - self.tested.mean(axis=0)
        leverage = 1 / self.n + np.einsum("ij,ji->i", centered, np.linalg.pinv(centered))
        return max(2, round(1 / leverage.max(), 9))

    @property
    def effect_scale(self) -> float:
        """What turns a projection on ``tested_basis`` into a regression coefficient, for a signed model."""
        return 1 / float(self.tested[:, 0] @ self.tested_basis[:, 0])

    @property
    def observed_order(self) -> Ints:
        """The permutation that changes nothing, as a block of one."""
        return np.arange(self.n)[None]

    def residualize(self, columns: Floats) -> Floats:
        """A new n × anything array without the blocks and covariates. A column that they explain becomes exactly 0."""
        residuals = self._center(columns)
        if self.covariate_basis.size:
            residuals -= self.covariate_basis @ (self.covariate_basis.T @ residuals)
        residuals[:, sum_squares(residuals) <= 1e-26 * sum_squares(columns)] = 0
        return residuals

    @property
    def matrix(self) -> Floats:
        """The customary model matrix, of full rank, so that its basis is the one that other software finds."""
        blocks = np.column_stack([np.ones(self.n), self.blocks[:, None] == np.arange(1, self.block_count)])
        return np.hstack([blocks, self.distinct_covariates, self.tested_basis])

    @cached_property
    def distinct_covariates(self) -> Floats:
        """The covariates, without any that the blocks and those before it already span."""
        if self.covariates.shape[1] == self.covariate_basis.shape[1]:
            return self.covariates
        kept: list[int] = []
        for column in range(self.covariates.shape[1]):
            wider = self.covariates[:, [*kept, column]]
            if _orthonormal(self._center(wider), wider).shape[1] > len(kept):
                kept.append(column)
        return self.covariates[:, kept]

    def residual_effects(self, columns: Floats, whiten: Callable[[Floats], Floats] = np.asarray) -> Floats:
        """The coordinates of n × anything in the space that the whole model leaves: ``residual_df`` × anything."""
        fitted = whiten(self.matrix)
        # Applying the reflections takes time in proportion to n, and forming the basis to its square.
        reflections, scales = linalg.qr(fitted, mode="raw")[0]
        rotated = linalg.lapack.dormqr("R", "N", reflections, scales, columns.T, 64 * columns.shape[1])[0]
        return rotated.T[fitted.shape[1] :]

    def reorder(self, order: Ints) -> "Model":
        """The model in which sample i has the outcome of sample ``order[i]``. Covariates and blocks stay."""
        event = None if self.event is None else self.event[order]
        return replace(self, outcome=self.outcome[order], tested=self.tested[order], event=event)

    def _center(self, columns: Floats) -> Floats:
        if self.block_count == 1:
            return columns - columns.mean(axis=0)
        weights = 1 / np.bincount(self.blocks)[self.blocks]
        means = sparse.csr_array((weights, (self.blocks, np.arange(self.n)))) @ columns
        return columns - means[self.blocks]


class Contrast(Model):
    """One of several comparisons within a whole model, whose other columns are its covariates.

    Those are found only if a test asks for them, since a screen has hundreds of comparisons with hundreds each.
    """

    whole: Model

    def __init__(
        self, whole: Model, estimator: Floats, sides: Floats | None = None, levels: tuple[str, ...] = ()
    ) -> None:
        """``estimator`` is n × k weights on the samples, and ``sides`` is 0, 1 or 2: reference, group or neither."""
        tested = np.linalg.pinv(estimator).T
        vars(self).update(
            kind="contrast" if tested.shape[1] == 1 else "term",
            outcome=tested[:, 0] if sides is None else sides,
            tested=tested,
            blocks=whole.blocks,
            levels=levels,
            subjects=whole.subjects,
            whole=whole,
        )

    @cached_property
    def covariates(self) -> Floats:  # type: ignore[override]
        basis = self.whole.tested_basis
        others = basis @ linalg.null_space(self.tested_basis.T @ basis)
        # Which basis LAPACK returns depends on the processor. The one nearest to fixed columns does not.
        left, _, right = np.linalg.svd(others.T @ np.random.default_rng(0).standard_normal(others.shape))
        return np.hstack([self.whole.covariates, others @ left @ right])

    @cached_property
    def tested_basis(self) -> Floats:
        basis = np.linalg.qr(self.tested).Q
        return basis * np.where(self.tested[:, 0] @ basis < 0, -1, 1)

    @property
    def residual_df(self) -> int:
        return self.whole.residual_df

    @property
    def smallest_group(self) -> float:
        return self.whole.smallest_group

    @property
    def compared(self) -> Bools:
        """The samples of the groups that it compares."""
        return self.outcome < 2 if self.levels else np.abs(self.tested_basis).max(axis=1) > 1e-9

    def alone(self) -> Model:
        """As a model of its own."""
        covariates = copy(self).covariates  # so that a screen, in which each is tested once, does not keep them all
        return Model(self.kind, self.tested[:, 0], self.tested, covariates, self.blocks, subjects=self.subjects)


def sum_squares(columns: Floats) -> Floats:
    """Each column's sum of squares."""
    return np.einsum("ij,ij->j", columns, columns)


def _orthonormal(adjusted: Floats, original: Floats) -> Floats:
    if not original.size:
        return original
    spread = np.sqrt(sum_squares(original - original.mean(axis=0)))
    varies = np.ptp(original, axis=0) > 0
    vectors, values, _ = np.linalg.svd(adjusted[:, varies] / spread[varies], full_matrices=False)
    return vectors[:, values > _RANK_TOLERANCE]
