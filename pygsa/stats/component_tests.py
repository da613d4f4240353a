"""Each set's leading principal components, and how much of the outcome they explain."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from scipy import sparse, special

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.components import Rule, component_counts
from pygsa.stats.grams import map_sets, smaller_grams
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.score_permutations import permuted_residuals
from pygsa.stats.threads import map_blocks


@dataclass(frozen=True)
class Question:
    """Adjusted genes and an adjusted outcome."""

    model: Model
    #: Samples × genes.
    x: Floats
    #: Samples × k orthonormal columns. For survival, the martingale residuals.
    outcome: Floats
    rule: Rule

    @classmethod
    def of(cls, x: Floats, model: Model, rule: Rule, scale: bool) -> "Question":
        adjusted, outcome = model.residualize(x), model.tested_basis
        if scale:
            adjusted *= np.sqrt(model.null_df) / np.sqrt(sum_squares(adjusted) + TINY)
        if model.kind == "survival":
            from pygsa.stats.cox import martingale_residuals

            outcome = model.residualize(martingale_residuals(model)[:, None])
            outcome /= np.sqrt(sum_squares(outcome) + TINY)
        return cls(model, adjusted, outcome, rule)

    @property
    def most(self) -> int:
        """More components than this would fit the outcome perfectly."""
        return max(self.model.null_df - self.outcome.shape[1], 1)

    def counts(self, ascending: Floats) -> Ints:
        """The components to keep, from the eigenvalues of each set's inner products."""
        df = self.model.null_df
        return np.minimum(component_counts(ascending[:, ::-1] / df, df + 1, self.rule), self.most)

    def components(self, stack: Floats, width: int | None = None) -> Floats:
        """From sets × genes × samples to sets × components × samples, each of length 1. Those not kept are 0."""
        values, vectors = np.linalg.eigh(smaller_grams(stack))
        counts = self.counts(values)
        found = min(width or max(counts.max(initial=0), 1), values.shape[1])
        leading = np.ascontiguousarray(vectors[:, :, : -found - 1 : -1].mT)
        if stack.shape[1] < stack.shape[2]:
            leading = leading @ stack
        kept = np.arange(found) < counts[:, None]
        leading *= (kept / (np.linalg.norm(leading, axis=2) + 1e-300))[:, :, None]
        return np.pad(leading, ((0, 0), (0, (width or found) - found), (0, 0)))

    def set_components(self, incidence: sparse.csr_array, n_jobs: int | None) -> Floats:
        """:meth:`components` for every set."""
        if isinstance(self.rule, Integral):
            width = min(int(self.rule), self.most)
        else:
            variances = map_sets(self._eigenvalues, self.x, incidence, n_jobs)
            width = int(self.counts(variances).max(initial=1))
        return map_sets(lambda stack: self.components(stack, width), self.x, incidence, n_jobs)

    def _eigenvalues(self, stack: Floats) -> Floats:
        values = np.linalg.eigvalsh(smaller_grams(stack))
        return np.pad(values, ((0, 0), (self.model.n - values.shape[1], 0)))

    def permuted(self, orders: Ints) -> Floats:
        """The outcome in each draw, of total length 1: columns × draws × samples."""
        return permuted_residuals(self.model, self.outcome / np.sqrt(self.outcome.shape[1]), orders)

    def null(self, components: Floats) -> Callable[[Ints], Floats]:
        """The share of the permuted outcome that fixed components explain."""
        kept = np.array(components.any(axis=2))
        kept[:, 0] = True
        flat, firsts = components[kept].T, np.cumsum(kept.sum(axis=1)) - kept.sum(axis=1)
        return lambda orders: np.add.reduceat(np.square(self.permuted(orders) @ flat).sum(axis=0), firsts, axis=1)

    def selected(self, incidence: sparse.csr_array, keep: float, outcomes: Floats) -> Callable[[int], Ints]:
        """For a set, the genes most correlated with each draw's outcome: a count of them, or a share (Bair 2006)."""
        related = np.square(outcomes @ self.x).sum(axis=0) / (sum_squares(self.x) + TINY)

        def genes_of(row: int) -> Ints:
            members = np.sort(incidence.indices[incidence.indptr[row] : incidence.indptr[row + 1]])
            count = int(keep) if isinstance(keep, Integral) else int(np.ceil(keep * len(members) - 1e-9))
            return members[np.argsort(-related[:, members], axis=1, kind="stable")[:, : max(count, 1)]]

        return genes_of

    def supervised_null(self, incidence: sparse.csr_array, keep: float, n_jobs: int | None) -> Callable[[Ints], Floats]:
        """As :meth:`null`, with the genes selected and their components found again in every draw."""
        by_gene = np.ascontiguousarray(self.x.T)

        def shares(orders: Ints) -> Floats:
            outcomes = self.permuted(orders)
            genes_of = self.selected(incidence, keep, outcomes)

            def of_set(row: int) -> Floats:
                return np.square(self.components(by_gene[genes_of(row)]) @ outcomes.transpose(1, 2, 0)).sum(axis=(1, 2))

            return np.column_stack(list(map_blocks(of_set, range(incidence.shape[0]), n_jobs, "Selecting genes")))

        return shares


def hotelling(projections: Floats, counts: Ints, null_df: int) -> tuple[Floats, Floats]:
    """T² and its p-value, from sets × components × outcome columns.

    With several columns it is the Lawley-Hotelling statistic, and p is from Rao's F for Wilks' lambda, which is exact
    for up to two columns or components.
    """
    columns, counts = projections.shape[2], np.maximum(counts, 1)
    left = np.clip(1 - np.linalg.eigvalsh(projections.mT @ projections), 1e-15, 1)
    product, squares = counts * columns, counts**2 + columns**2
    root = np.sqrt(np.divide(product**2 - 4, squares - 5, out=np.ones(len(counts)), where=squares > 5))
    df = (null_df - (counts + columns + 1) / 2) * root - product / 2 + 1
    pvals = special.betainc(df / 2, product / 2, np.exp(np.log(left).sum(axis=1) / root))
    return (null_df - columns) * (1 / left - 1).sum(axis=1), pvals
