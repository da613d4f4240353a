"""The genes that over-representation counts: which make up the universe, and what makes some easier to pick."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, examples, option
from pygsa.analysis.genes import gene_columns
from pygsa.analysis.run import Run
from pygsa.record import mention, warn
from pygsa.sets.gene_sets import GeneSets
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Bools, Floats
from pygsa.stats.fits import Fit
from pygsa.stats.per_set.selection_bias import chances_of_pick

#: ``"expression"``, a column that describes the genes, or a number for each gene by name.
Bias: TypeAlias = str | Mapping[Any, float] | pd.Series | None


def universe_of(sets: MatchedSets, picked: Bools, annotated_only: bool) -> Bools:
    """All genes, or those that any set of the collection holds, whatever its size."""
    if not annotated_only:
        return np.ones(len(picked), dtype=bool)
    assert isinstance(sets.collection, GeneSets)
    kept = sets.genes.isin(sets.collection.genes)
    counts = f"{kept.sum():,} of {len(kept):,} genes, and {picked[kept].sum():,} of the {picked.sum():,} picked ones"
    mention("universe", f"The sets hold {counts}. Those make up the universe.")
    return kept


def bias_by_gene(run: Run, bias: Bias) -> pd.Series | None:
    """What ``bias`` names, under the names that the run's genes have. Expression is left to each analysis's fit."""
    if isinstance(bias, str):
        if bias == "expression" and run.design is not None:
            return None
        if (columns := gene_columns(run.data, run.shared.gene_symbols)) is None:
            columns = pd.DataFrame()
        choices = [*["expression"] * (run.design is not None), *columns.select_dtypes("number")]
        if not choices:
            raise ValueError(f"These genes come without a column {bias!r}. Give {option('bias')} a Series by gene.")
        check_choice("column of gene lengths or levels", bias, choices)
        bias = columns[bias]
    if bias is None:
        return None
    if not isinstance(bias, Mapping | pd.Series):
        raise ValueError(f"{option('bias')} takes 'expression', a column's name or a Series by gene, not {bias!r}.")
    values = pd.to_numeric(pd.Series(run.by_label(bias)), errors="coerce").astype(float)
    return values.groupby(as_identifiers(values.index)).max()


def pick_chances(data: Fit | pd.DataFrame, genes: pd.Index, values: pd.Series | None, picked: Bools) -> Floats:
    """Each gene's chance of being picked, given these values or else its mean expression."""
    covariate = data.means if values is None else values.reindex(genes).to_numpy(copy=True)
    unknown = np.isnan(covariate)
    if unknown.mean() > 0.5:
        raise ValueError(
            f"{option('bias')} has no number for most genes, such as {examples(genes[unknown])}. Name its genes as the "
            "data does."
        )
    chances = np.empty(len(genes))
    chances[~unknown] = chances_of_pick(covariate[~unknown], picked[~unknown])
    chances[unknown] = np.median(chances[~unknown])
    if unknown.any():
        warn("bias_unknown", f"{unknown.sum():,} genes have no value of {option('bias')}, and count as typical ones.")
    low, high = np.quantile(chances, [0.05, 0.95]).tolist()
    mention("bias", f"A gene's chance of being picked runs from {low:.1%} to {high:.1%}.", low=low, high=high)
    return chances
