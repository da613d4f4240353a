"""What every kind of fit gives a test."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeVar

import numpy as np

from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.draws import Draws, sample_permutations
from pygsa.stats.model import Model

Derived = TypeVar("Derived")


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """Samples × genes and their model. Each part is computed when it is first read, and must not be changed."""

    #: Float64 and C-ordered.
    x: Floats
    model: Model
    #: Whether a gene's variance follows its mean, as for log-CPM.
    trend: bool = False

    @cached_property
    def adjusted(self) -> Floats:
        """Samples × genes, without blocks and covariates."""
        return self.model.residualize(self.x)

    @property
    def means(self) -> Floats:
        """Each gene's mean, over the values that it has."""
        return np.nanmean(self.x, axis=0)

    @property
    def df(self) -> int:
        """The residual degrees of freedom."""
        return self.model.residual_df

    @property
    def gene_df(self) -> Floats:
        """Those of each gene, or one number for all. A gene with missing values has fewer."""
        return np.full(1, float(self.df))

    @property
    def estimable(self) -> Bools:
        """Which genes have the values that their effect needs. The others' effects are 0."""
        return np.ones(self.x.shape[1], dtype=bool)

    @property
    def features(self) -> tuple[str, ...]:
        """The keys of ``pygsa.methods.FITS`` that set it apart from one of independent, equal, complete samples."""
        return ()

    @property
    def ordinary(self) -> "Fit":
        """A fit without such features as one whose ``x`` and ``model`` say everything, for a test that reads those."""
        return self

    @property
    def for_genes(self) -> "Fit":
        """The fit for single genes, which takes the same draws but may have more degrees of freedom than for sets."""
        return self

    def from_residuals(self, name: Hashable, source: object, compute: Callable[[], Derived]) -> Derived:
        """What ``compute`` derives from the residuals and ``source`` alone. Contrasts of one model compute it once."""
        return compute()

    @property
    @abstractmethod
    def residuals(self) -> Floats:
        """A column per gene, whose products say how the genes vary together apart from the outcome."""

    @property
    @abstractmethod
    def z_scores(self) -> Floats:
        """Each gene's test of a signed model, as a standard normal score."""

    @abstractmethod
    def parts(self, draws: np.ndarray) -> tuple[Floats, Floats]:
        """New arrays of draws × genes: each gene's effect and its deviation, whose ratio is the test statistic."""

    def draws(self, seed: int) -> Draws:
        """Rearrangements of the design that are as likely as the real one if no gene depends on the outcome."""
        return sample_permutations(self.model, seed)

    @property
    def observed(self) -> np.ndarray:
        """The draw that changes nothing, as a block of one."""
        return self.model.observed_order

    def take(self, genes: Ints) -> Self:
        """The fit of only these genes."""
        return replace(self, x=self.x.take(genes, axis=1))
