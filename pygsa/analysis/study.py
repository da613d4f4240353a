"""Preparing the input: from AnnData and a design to the samples that a test sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import examples, option
from pygsa.analysis.options import Shared
from pygsa.analysis.samples import read_samples
from pygsa.analysis.scaling import Scaled, scaled
from pygsa.design import Design
from pygsa.design.encode import encode, model_columns, resolve_levels, usable_rows
from pygsa.design.pairing import paired_samples
from pygsa.matrix.access import as_frame, check_anndata
from pygsa.methods import METHODS
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.fits import Fit, fit_model
from pygsa.stats.model import Model
from pygsa.stats.per_gene.normalization import detected


@dataclass(frozen=True, eq=False)
class Study:
    """One analysis's samples, ready to test."""

    fit: Fit
    genes: pd.Index
    obs: pd.DataFrame
    #: Whether the user asked for the values to be taken as they are.
    as_given: bool = False

    @property
    def x(self) -> Floats:
        return self.fit.x

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def seldom_detected(self) -> Bools:
        """Genes that vary, but are 0 in so many samples that they could hardly be seen to change."""
        if self.as_given or self.x.all():
            return np.zeros(len(self.genes), dtype=bool)
        return ~detected(self.x, self.model.smallest_group) & self.x.any(axis=0)

    def with_model(self, model: Model) -> "Study":
        """The same samples, asked another question."""
        return replace(self, fit=fit_model(self.x, model, trend=self.fit.trend))


def studies(adata: AnnData, design: Design | None, shared: Shared) -> dict[str | None, Callable[[], Study]]:
    """For each level of ``design.by`` (or ``None``), a function that prepares it.

    Faults of the whole input are raised here. A level's own function raises ``NotTestableError``.
    """
    if isinstance(adata, pd.Series | list | tuple | set):
        fits = examples((method.name for method in METHODS.values() if method.takes), 9)
        raise ValueError(f"With a design, a test needs an AnnData. Without one, genes or scores fit {fits}.")
    check_anndata(adata)
    if not isinstance(design, Design):
        raise ValueError(f"design must be a Design, such as Design('condition', reference='control'), not {design!r}.")
    table = as_frame(adata.obs)
    model_columns(design, table)
    design = resolve_levels(design, table)
    rows = np.flatnonzero(usable_rows(design, table))
    design, table = paired_samples(design, table, rows)
    if design.subject is not None or design.weights is not None:
        raise ValueError(f"No fit takes {option('subject')} or {option('weights')}. Use {option('block')}.")
    samples = read_samples(adata, table, rows, design, model_columns(design, table), shared)
    obs = samples.obs

    def prepare(members: Ints) -> Study:
        members = samples.with_enough_cells(members)
        own = obs if len(members) == len(obs) else obs.iloc[members]
        model = encode(design, own)
        return _study(scaled(samples, members, model), own, model)

    if design.by is None:
        return {None: partial(prepare, np.arange(len(obs)))}
    # Levels come from every row, so that one with no usable sample is reported too.
    levels = pd.factorize(table[design.by], sort=True)[1]
    codes = levels.get_indexer(obs[design.by])
    return {str(level): partial(prepare, np.flatnonzero(codes == i)) for i, level in enumerate(levels)}


def _study(values: Scaled, obs: pd.DataFrame, model: Model) -> Study:
    x, genes = values.x, values.genes
    if not (finite := np.isfinite(x)).all():
        raise ValueError(
            f"The data has {(~finite).sum():,} non-finite values (NaN or infinite), in the genes "
            f"{examples(genes[~finite.all(axis=0)])} and samples {examples(obs.index[~finite.all(axis=1)])}. Impute "
            f"them, or leave those genes out with {option('mask')}."
        )
    return Study(fit_model(x, model, trend=values.trend), genes, obs, values.as_given)
