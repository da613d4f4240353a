"""Preparing the input: from AnnData and a design to the samples that a test sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import NotTestableError, design_field, examples, option
from pygsa.analysis.genes import wanted_genes
from pygsa.analysis.options import Shared
from pygsa.analysis.samples import pooled_samples
from pygsa.design import Design
from pygsa.design.encode import encode, model_columns, resolve_levels, usable_rows
from pygsa.matrix.access import as_frame, check_anndata, dense_rows, get_matrix, holds_counts, looks_like_cells
from pygsa.matrix.counts import normalize_counts, report_log_cpm
from pygsa.methods import METHODS
from pygsa.record import warn
from pygsa.sets.identifiers import gene_names
from pygsa.stats.arrays import Bools, Floats, Ints
from pygsa.stats.fits import Fit, fit_model
from pygsa.stats.model import Model
from pygsa.stats.per_gene.normalization import common_depth, detected, thinned

_LEAST_CELLS = 10
_MOST_LOG_VALUE = 1000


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
    normalize = shared.normalize
    matrix, table = get_matrix(adata, shared.layer), as_frame(adata.obs)
    columns = model_columns(design, table)
    genes = gene_names(as_frame(adata.var), shared.gene_symbols)
    wanted = wanted_genes(adata, genes, shared.mask, shared.universe)
    design = resolve_levels(design, table)
    rows = np.flatnonzero(usable_rows(design, table))
    cells = looks_like_cells(matrix)
    if design.sample is not None:
        x, obs, sizes, counts = pooled_samples(matrix, table, rows, design, columns, normalize, shared.n_jobs)
        least = design.min_cells or (_LEAST_CELLS if cells else 1)
    elif cells and not design.independent:
        raise ValueError(
            f"The data has {adata.n_obs:,} rows, which look like cells, and cells of one subject are not replicates. "
            f"Name the column that says which sample each cell is from, with {design_field('sample', 'donor')}, or say "
            f"that every row is its own subject, with {design_field('independent', True)}."
        )
    else:
        x, obs, least = dense_rows(matrix, rows), table if len(rows) == len(table) else table.take(rows), 0
        # Missing values in genes that are masked out must not hide that the rest are counts.
        if not wanted.all() and not (usable := wanted | np.isfinite(x).all(axis=0)).all():
            x, genes, wanted = np.ascontiguousarray(x[:, usable]), genes[usable], wanted[usable]
        counts = holds_counts(x) if normalize == "auto" else bool(normalize)
    if normalize == "auto" and not counts and x.max(initial=0) > _MOST_LOG_VALUE and x.min() >= 0:
        warn(
            "not_logged",
            f"Values reach {x.max():,.0f}, so they are not on a log scale, and they are taken as they are. For "
            f"fractional counts, such as salmon's, pass {option('normalize', True)}; for intensities or TPM, take logs "
            "first.",
        )

    def prepare(members: Ints) -> Study:
        if least and (few := sizes[members] < least).any():
            warn("few_cells", f"Left out {examples(obs.index[members[few]])}, with fewer than {least} cells each.")
            members = members[~few]
        own, samples = (x, obs) if len(members) == len(obs) else (x[members], obs.iloc[members])
        model = encode(design, samples)
        if counts and normalize == "auto":
            own = _at_even_depth(own, samples.index, genes, model)
        return replace(_study(own, samples, genes, wanted, model, counts), as_given=normalize != "auto")

    if design.by is None:
        return {None: partial(prepare, np.arange(len(obs)))}
    # Levels come from every row, so that one with no usable sample is reported too.
    levels = pd.factorize(table[design.by], sort=True)[1]
    codes = levels.get_indexer(obs[design.by])
    return {str(level): partial(prepare, np.flatnonzero(codes == i)) for i, level in enumerate(levels)}


def _at_even_depth(counts: Floats, samples: pd.Index, genes: pd.Index, model: Model) -> Floats:
    depth = common_depth(counts.sum(axis=1), model)
    if depth is None:
        return counts
    warn(
        "thinned",
        "Library size differs over threefold with the outcome, which would look like a change in every weakly "
        f"expressed gene, so deeper libraries are thinned to {depth:,.0f} counts. {option('normalize', True)} keeps "
        "them whole.",
    )
    # In order of name, so that the reads kept do not depend on the order of rows or columns.
    by_name = np.ix_(*(np.argsort(names.to_numpy().astype(str), kind="stable") for names in (samples, genes)))
    even = np.empty_like(counts)
    even[by_name] = thinned(counts[by_name], depth)
    return even


def _study(x: Floats, obs: pd.DataFrame, genes: pd.Index, wanted: Bools, model: Model, counts: bool) -> Study:
    if counts:
        # Library sizes come from every gene, so that a mask does not change the values of the genes it keeps.
        x, expressed, _ = normalize_counts(x, obs.index, model.smallest_group)
        report_log_cpm(expressed)
        genes, wanted = genes[expressed], wanted[expressed]
        if not wanted.any():
            raise NotTestableError(
                f"No gene in {option('mask')} or {option('universe')} is expressed. Widen it, or pass "
                f"{option('normalize', False)}."
            )
    if not wanted.all():
        x, genes = np.ascontiguousarray(x[:, wanted]), genes[wanted]
    if not (finite := np.isfinite(x)).all():
        raise ValueError(
            f"The data has {(~finite).sum():,} non-finite values (NaN or infinite), in the genes "
            f"{examples(genes[~finite.all(axis=0)])} and samples {examples(obs.index[~finite.all(axis=1)])}. Impute "
            f"them, or leave those genes out with {option('mask')}."
        )
    return Study(fit_model(x, model, trend=counts), genes, obs)
