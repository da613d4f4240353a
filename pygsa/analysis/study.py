"""Preparing the input: from AnnData and a design to the samples that a test sees."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import NotTestableError, examples, option
from pygsa.analysis.options import Shared
from pygsa.analysis.samples import read_samples
from pygsa.analysis.scaling import scaled
from pygsa.analysis.weights import weighed, weights_of
from pygsa.design import Design
from pygsa.design.contrasts import Contrasts, encode_contrasts
from pygsa.design.encode import encode, model_columns, resolve_levels, usable_rows
from pygsa.design.pairing import paired_samples, with_visits
from pygsa.design.thirds import in_thirds
from pygsa.matrix.access import as_frame, check_anndata
from pygsa.matrix.logs import Logs
from pygsa.methods import FITS, METHODS
from pygsa.record import mention, warn
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.fits import Fit, Generalized, fit_model
from pygsa.stats.model import Model
from pygsa.stats.per_gene.normalization import detected
from pygsa.stats.per_gene.precision import quality_weights


@dataclass(frozen=True, eq=False)
class Study:
    """One analysis's samples, ready to test."""

    fit: Fit
    genes: pd.Index
    obs: pd.DataFrame
    #: Whether the user asked for the values to be taken as they are.
    as_given: bool = False
    #: Where the design lists comparisons, this is the whole model's study, and a run tests each of these.
    contrasts: Contrasts = field(default_factory=dict)
    #: Whether the samples' weights were estimated from their residuals.
    weighs_quality: bool = False

    @property
    def x(self) -> Floats:
        return self.fit.x

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def seldom_detected(self) -> Bools:
        """Genes that vary, but are 0 in so many samples that they could hardly be seen to change."""
        return self.fit.from_residuals("seldom detected", self.x, self._seldom_detected)

    def _seldom_detected(self) -> Bools:
        if self.as_given or self.x.all():
            return np.zeros(len(self.genes), dtype=bool)
        x = np.nan_to_num(self.x)
        return ~detected(x, self.model.smallest_group) & x.any(axis=0) & (self.x == 0).any(axis=0)

    def with_model(self, model: Model) -> "Study":
        """The same samples, asked another question. What adapts to the question is estimated again."""
        fit, weights, correlation = self.fit, None, None
        if isinstance(fit, Generalized):
            weights, correlation = fit.regression.weights, fit.regression.correlation if fit.pooled else None
        if self.weighs_quality and weights is not None:
            weights = weights * quality_weights(self.x, replace(model, subjects=None), weights)
        return replace(self, fit=fit_model(self.x, model, trend=fit.trend, weights=weights, correlation=correlation))

    def comparison(self, name: str) -> "Study":
        """One of its contrasts, which shares its fit."""
        return replace(self, fit=replace(self.fit, model=self.contrasts[name]()), contrasts={})

    def ordinary_fit(self, user: str) -> Fit:
        """The fit, for a test or tool that works on the samples' values themselves."""
        if features := self.fit.features:
            way_out = {
                "subjects": f"If every subject has every condition, {option('block')} pairs them for any test.",
                "weights": f"{option('weights', 'none')} weighs all alike.",
                "missing": f"{option('mask')} can keep the genes that have every value.",
            }
            fits = ", ".join(method.name for method in METHODS.values() if method.any_fit)
            raise ValueError(
                f"{user} is not defined with {FITS[features[0]]}. Use one of: {fits}. {way_out[features[0]]}"
            )
        return self.fit.ordinary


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
    design, table = in_thirds(design, table)
    design = resolve_levels(design, table)
    rows = np.flatnonzero(usable_rows(design, table))
    design, table = with_visits(design, table, rows)
    design, table = paired_samples(design, table, rows)
    weights = weights_of(adata, design, rows, shared.layer)
    samples = read_samples(adata, table, rows, design, model_columns(design, table), shared)
    obs, as_given = samples.obs, isinstance(shared.normalize, bool)

    def prepare(members: Ints) -> Study:
        members = samples.with_enough_cells(members)
        own = obs if len(members) == len(obs) else obs.iloc[members]
        model, contrasts = encode_contrasts(design, own) if design.has_contrasts else (encode(design, own), {})
        values, precision = _measured(scaled(samples, members, model), samples.genes, own, model), None
        if weights is not None:
            values, precision = weighed(weights, values, own, members, samples.columns[values.kept], model)
        fit = fit_model(
            values.x,
            model,
            trend=values.trend,
            weights=precision,
            correlation=design.subject_correlation,
            shared=bool(contrasts),
        )
        if isinstance(fit, Generalized) and model.subjects is not None:
            correlation = fit.regression.correlation
            mention(
                "subjects",
                f"{model.n} samples are from {model.subjects.max() + 1} subjects, within which a typical gene has a "
                f"correlation of {correlation:.2f}.",
                correlation=correlation,
            )
        return Study(fit, samples.genes[values.kept], own, as_given, contrasts, bool(weights and weights.of_quality))

    if design.by is None:
        return {None: partial(prepare, np.arange(len(obs)))}
    # Levels come from every row, so that one with no usable sample is reported too.
    levels = pd.factorize(table[design.by], sort=True)[1]
    codes = levels.get_indexer(obs[design.by])
    return {str(level): partial(prepare, np.flatnonzero(codes == i)) for i, level in enumerate(levels)}


def _measured(values: Logs, names: pd.Index, obs: pd.DataFrame, model: Model) -> Logs:
    """The genes that have a value, once it is known that the model can be fitted to them."""
    x, genes = values.x, names[values.kept]
    if (finite := np.isfinite(x)).all():
        return values

    def where(wrong: Bools) -> str:
        return f"in the genes {examples(genes[wrong.any(axis=0)])} and samples {examples(obs.index[wrong.any(axis=1)])}"

    if (infinite := np.isinf(x)).any():
        raise ValueError(
            f"The data has {infinite.sum():,} non-finite values that are infinite, {where(infinite)}. If they are logs "
            f"of 0, set them to NaN, or leave those genes out with {option('mask')}."
        )
    if model.kind == "survival":
        raise ValueError(
            f"Survival needs every value, and {(~finite).sum():,} are missing, {where(~finite)}. Impute them, or leave "
            f"those genes out with {option('mask')}."
        )
    if (empty := ~finite.any(axis=1)).any():
        raise NotTestableError(f"The samples {examples(obs.index[empty])} have no values. Remove them.")
    if not (kept := finite.any(axis=0)).all():
        warn("no_values", f"Left out {(~kept).sum():,} genes with no value in these samples: {examples(genes[~kept])}.")
        values = values.only(np.asarray(kept))
    if share := 1 - finite.sum() / values.x.size:
        text = f"{share:.1%} of the values are missing. Each gene is fitted to those that it has, and none is imputed."
        warn("missing_values", text, share=float(share))
    return values
