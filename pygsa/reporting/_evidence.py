"""What the data adds to a result table: each analysis's samples, genes and gene scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.gaps import testable_in_sets
from pygsa.analysis.options import Shared
from pygsa.analysis.run import Run
from pygsa.analysis.study import Study
from pygsa.analysis.translated import genes_of
from pygsa.design import Design
from pygsa.design.encode import encode, resolve_levels
from pygsa.methods import METHODS
from pygsa.record import Record
from pygsa.stats.arrays import TINY
from pygsa.stats.per_gene.gene_scores import gene_scorer

# The columns of a gene table that can rank it, best first, and what to call them. A list of picked genes has no ranks.
_SCORES = {"selected": None, "statistic": "score", "effect": "effect", "pval": "−log10 p", "padj": "−log10 FDR"}


@dataclass(frozen=True, eq=False)
class Evidence:
    """One analysis's input, prepared as its test prepared it."""

    given: Study | pd.DataFrame
    #: The test's option of that name.
    statistic: str

    @property
    def study(self) -> Study | None:
        return self.given if isinstance(self.given, Study) else None

    @property
    def genes(self) -> pd.Index:
        return genes_of(self.given)

    @property
    def score_name(self) -> str | None:
        """What the scores are; ``None`` for a list of picked genes."""
        if not isinstance(self.given, Study):
            return _SCORES[self._column]
        if self.given.model.kind == "survival":
            return "Cox score"
        if not self.given.model.signed:
            return "moderated F" if self.statistic.startswith("moderated") else "F"
        return self.statistic.replace("_", " ")

    @cached_property
    def scores(self) -> pd.Series:
        """By gene. NaN for a gene of the universe that has no score, or too few values to be tested."""
        if isinstance(self.given, Study):
            fit = self.given.fit
            return pd.Series(gene_scorer(fit, self.statistic).observed, self.genes).where(testable_in_sets(fit))
        scores = self.given[self._column].astype(float)
        return -np.log10(scores.clip(lower=TINY)) if self._column in ("pval", "padj") else scores

    @property
    def _column(self) -> str:
        assert not isinstance(self.given, Study)
        return next(name for name in _SCORES if name in self.given)


def prepared(data: Any, design: Design | None, params: Mapping[str, Any]) -> Run:
    """For a table that comes without its run: the data as its test saw it."""
    # Mediation also leaves out the samples that lack its outcome, as a covariate would.
    mediated = design and "outcome" in params and replace(design, covariates=(*design.covariates, params["outcome"]))
    run = Run(data, Record(quiet=True), mediated or design, Shared.among(params))
    run.prepare(METHODS["ora"])  # which takes every kind of input
    if design and mediated:
        run.inputs = run.each(lambda study: study.with_model(encode(resolve_levels(design, data.obs), study.obs)))
    return run
