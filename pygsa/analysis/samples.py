"""From rows to samples: cells are pooled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import design_field, examples, option
from pygsa.analysis.genes import wanted_genes
from pygsa.analysis.options import Normalize, Shared
from pygsa.design import Design
from pygsa.design.columns import as_text
from pygsa.matrix.access import as_frame, dense_rows, get_matrix, holds_counts, looks_like_cells
from pygsa.matrix.pooling import first_rows, first_variation, group_codes, pool
from pygsa.record import warn
from pygsa.sets.identifiers import gene_names
from pygsa.stats.arrays import Bools, Floats, Ints

_LEAST_CELLS = 10
_MOST_LOG_VALUE = 1000


@dataclass(frozen=True, eq=False)
class Samples:
    """A row per sample and level of ``by``, not yet normalised."""

    x: Floats
    obs: pd.DataFrame
    genes: pd.Index
    #: Where each gene is in the AnnData, and whether it is to be tested.
    columns: Ints
    wanted: Bools
    counts: bool
    normalize: Normalize
    #: How many cells each sample has, and how many it needs.
    sizes: Ints
    least: int

    def with_enough_cells(self, members: Ints) -> Ints:
        """Those of these rows that are not pooled from too few cells."""
        if (few := self.sizes[members] < self.least).any():
            names = examples(self.obs.index[members[few]])
            warn("few_cells", f"Left out {names}, with fewer than {self.least} cells each.")
        return members[~few]


def read_samples(
    adata: AnnData, table: pd.DataFrame, rows: Ints, design: Design, columns: list[str], shared: Shared
) -> Samples:
    """These rows of the data, pooled if the design says so. ``table`` is ``obs``, and ``columns`` the model's."""
    normalize, matrix = shared.normalize, get_matrix(adata, shared.layer)
    genes = gene_names(as_frame(adata.var), shared.gene_symbols)
    wanted, places = wanted_genes(adata, genes, shared.mask, shared.universe), np.arange(len(genes))
    cells = looks_like_cells(matrix)
    if design.sample is not None:
        x, obs, sizes, counts = _pooled(matrix, table, rows, design, columns, normalize, shared.n_jobs)
        least = design.min_cells or (_LEAST_CELLS if cells else 1)
    elif cells and not design.independent:
        raise ValueError(
            f"The data has {adata.n_obs:,} rows, which look like cells, and cells of one subject are not replicates. "
            f"Name the column that says which sample each cell is from, with {design_field('sample', 'donor')}, or say "
            f"that every row is its own subject, with {design_field('independent', True)}."
        )
    else:
        x, obs = dense_rows(matrix, rows), table if len(rows) == len(table) else table.take(rows)
        sizes, least = np.ones(len(rows), dtype=np.intp), 0
        # Missing values in genes that are masked out must not hide that the rest are counts.
        if not wanted.all() and not (usable := wanted | np.isfinite(x).all(axis=0)).all():
            x, genes, wanted, places = x.compress(usable, axis=1), genes[usable], wanted[usable], places[usable]
        counts = holds_counts(x) if normalize == "auto" else bool(normalize)
    if normalize == "auto" and not counts and x.max(initial=0) > _MOST_LOG_VALUE and x.min() >= 0:
        warn(
            "not_logged",
            f"Values reach {x.max():,.0f}, so they are not on a log scale, and they are taken as they are. For "
            f"fractional counts, such as salmon's, pass {option('normalize', True)}; for intensities or TPM, take logs "
            "first.",
        )
    return Samples(x, obs, genes, places, wanted, counts, normalize, sizes, least)


def _pooled(
    matrix: Any,
    obs: pd.DataFrame,
    rows: Ints,
    design: Design,
    columns: list[str],
    normalize: Normalize,
    n_jobs: int | None,
) -> tuple[Floats, pd.DataFrame, Ints, bool]:
    """A row per sample and level of ``by``, its columns, its cell count, and whether it holds counts."""
    keys = list(dict.fromkeys(filter(None, (design.by, *design.sample_columns))))
    cells = obs[list(dict.fromkeys([*keys, *columns]))].iloc[rows]
    if cells.empty:
        raise ValueError("Too few samples: every row has a missing value in a column that the design names.")
    codes = group_codes(cells, keys)
    first = first_rows(codes)
    names = [
        "_".join(key)
        for key in zip(*(as_text(cells[column].iloc[first]) for column in design.sample_columns), strict=True)
    ]
    for column in columns:
        if (row := first_variation(cells[column], codes, first)) is not None:
            raise ValueError(
                f"{column!r} varies within the sample {names[codes[row]]!r}, but a pooled sample has one value. If it "
                f"tells libraries apart, add it to {option('sample')}. If it describes cells, drop it."
            )
    groups = np.full(len(obs), -1)
    groups[rows] = codes
    pooled = pool(matrix, groups, n_jobs)
    samples = cells.iloc[first].copy()
    if "n_cells" not in samples:
        samples["n_cells"] = pooled.sizes
    samples.index = pd.Index(names)
    counts = pooled.counts if normalize == "auto" else bool(normalize)
    x = pooled.sums if counts or pooled.counts else pooled.sums / pooled.sizes[:, None]
    return x, samples, pooled.sizes, counts
