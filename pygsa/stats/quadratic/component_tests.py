"""Each set's leading principal components, and how much of the outcome they explain."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from pygsa.stats.arrays import TINY, Floats, Ints
from pygsa.stats.fits.cox import martingale_residuals
from pygsa.stats.model import Model, sum_squares
from pygsa.stats.quadratic.components import Rule, component_counts
from pygsa.stats.quadratic.grams import as_components, leading_eigenpairs, list_by_set, smaller_grams
from pygsa.stats.quadratic.score_permutations import permuted_residuals
from pygsa.stats.set_sums import used_genes
from pygsa.stats.threads import map_blocks


class Fits(NamedTuple):
    #: How many components each set has.
    counts: Ints
    #: The fitted outcome's inner products, sets × columns × columns.
    products: Floats
    #: Its products with the genes, a row for each entry of the incidence.
    changes: Floats
    #: If they were kept, each set's components × samples. A set with none has one row of 0.
    components: list[Floats]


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
            outcome = model.residualize(martingale_residuals(model)[:, None])
            outcome /= np.sqrt(sum_squares(outcome) + TINY)
        return cls(model, adjusted, outcome, rule)

    @property
    def most(self) -> int:
        """More components than this would fit the outcome perfectly."""
        return max(self.model.null_df - self.outcome.shape[1], 1)

    def components(self, stack: Floats) -> Floats:
        """From sets × genes × samples to sets × components × samples, each of length 1. Those not kept are 0."""
        grams, df = smaller_grams(stack), self.model.null_df
        if self.rule == 1:
            values, vectors = leading_eigenpairs(grams)
            leading, counts = vectors[:, None], values > 0
        else:
            values, vectors = np.linalg.eigh(grams)
            counts = np.minimum(component_counts(values[:, ::-1] / df, df + 1, self.rule), self.most)
            leading = np.ascontiguousarray(vectors[:, :, : -counts.max(initial=1) - 1 : -1].mT)
        return as_components(stack, leading, counts)

    def fits(self, incidence: sparse.csr_array, n_jobs: int | None, *, keep: bool = False) -> Fits:
        """The outcome regressed on each set's components. They take much memory, so only ``keep`` returns them."""

        def fit(stack: Floats) -> list[tuple[Any, ...]]:
            found = self.components(stack)
            along, counts = found @ self.outcome, found.any(axis=2).sum(axis=1)
            kept = [rows[: max(count, 1)].copy() if keep else None for rows, count in zip(found, counts, strict=True)]
            return list(zip(counts, along.mT @ along, stack @ (found.mT @ along), kept, strict=True))

        fits, columns = list_by_set(fit, self.x, incidence, n_jobs), self.outcome.shape[1]
        counts, products, padded, kept = ([each[part] for each in fits] for part in range(4))
        changes = [rows[:size] for rows, size in zip(padded, np.diff(incidence.indptr).tolist(), strict=True)]
        return Fits(
            np.array(counts, dtype=np.int64),
            np.reshape(products, (-1, columns, columns)),
            np.concatenate([np.empty((0, columns)), *changes]),
            kept if keep else [],
        )

    def permuted(self, orders: Ints) -> Floats:
        """The outcome in each draw, of total length 1: columns × draws × samples."""
        return permuted_residuals(self.model, self.outcome / np.sqrt(self.outcome.shape[1]), orders)

    def null(self, components: list[Floats]) -> Callable[[Ints], Floats]:
        """The share of the permuted outcome that fixed components explain."""
        flat, firsts = np.concatenate(components).T, np.cumsum([0, *map(len, components[:-1])])

        def shares(orders: Ints) -> Floats:
            along = self.permuted(orders) @ flat
            squares = np.einsum("cdk,cdk->dk", along, along)
            return squares if len(firsts) == flat.shape[1] else np.add.reduceat(squares, firsts, axis=1)

        return shares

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
        used, members = used_genes(incidence)
        by_gene = np.ascontiguousarray(self.x.T[used])
        own = replace(self, x=by_gene.T)

        def shares(orders: Ints) -> Floats:
            outcomes = self.permuted(orders)
            genes_of = own.selected(members, keep, outcomes)

            def of_set(row: int) -> Floats:
                return np.square(self.components(by_gene[genes_of(row)]) @ outcomes.transpose(1, 2, 0)).sum(axis=(1, 2))

            return np.column_stack(list(map_blocks(of_set, range(incidence.shape[0]), n_jobs, "Selecting genes")))

        return shares


def hotelling(products: Floats, counts: Ints, null_df: int) -> tuple[Floats, Floats]:
    """T² and its p-value, from the fitted outcome's inner products, sets × columns × columns.

    With several columns it is the Lawley-Hotelling statistic, and p is from Rao's F for Wilks' lambda, which is exact
    for up to two columns or components.
    """
    columns, counts = products.shape[2], np.maximum(counts, 1)
    left = np.clip(1 - np.linalg.eigvalsh(products), 1e-15, 1)
    product, squares = counts * columns, counts**2 + columns**2
    root = np.sqrt(np.divide(product**2 - 4, squares - 5, out=np.ones(len(counts)), where=squares > 5))
    df = (null_df - (counts + columns + 1) / 2) * root - product / 2 + 1
    pvals = special.betainc(df / 2, product / 2, np.exp(np.log(left).sum(axis=1) / root))
    return (null_df - columns) * (1 / left - 1).sum(axis=1), pvals
