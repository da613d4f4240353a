"""What every kind of fit gives a test."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import Draws, sample_permutations
from pygsa.stats.model import Model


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
    def df(self) -> int:
        """The residual degrees of freedom."""
        return self.model.residual_df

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
