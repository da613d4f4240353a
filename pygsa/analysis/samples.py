"""From rows to samples: cells are pooled."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import design_field, examples, option, tool
from pygsa.analysis.genes import wanted_genes
from pygsa.analysis.options import Normalize, Shared
from pygsa.design import Design
from pygsa.design.columns import as_text
from pygsa.matrix import depth_response
from pygsa.matrix.access import dense_rows, get_matrix, looks_like_cells
from pygsa.matrix.contents import UNKNOWN, Contents, cannot_tell, mark_of, recognize
from pygsa.matrix.pooled_samples import pool_samples
from pygsa.matrix.pooling import first_rows, first_variation, group_codes
from pygsa.record import mention, warn
from pygsa.stats.arrays import Bools, Floats, Ints

_LEAST_CELLS = 10


@dataclass(frozen=True, eq=False)
class Samples:
    """A row per sample and level of ``by``, not yet normalised."""

    x: Floats
    obs: pd.DataFrame
    genes: pd.Index
    #: Where each gene is in the AnnData, and whether it is to be tested.
    columns: Ints
    wanted: Bools
    #: What ``x`` holds.
    held: Contents
    normalize: Normalize
    #: How many cells each sample has, and how many it needs.
    sizes: Ints
    least: int
    #: For ``pp.log_cpm``'s counts, effective library sizes that cannot be found again from the genes that are left.
    libraries: Floats | None = None
    #: For pooled scores, how they respond to depth.
    response: depth_response.Response | None = None
    #: Whether they are means of cells' values that seem to follow depth, with no measurement of how.
    unguarded: bool = False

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
    normalize, held = shared.normalize, recognize(adata, shared.layer, shared.normalize)
    if held.kind == "unknown":
        raise cannot_tell(UNKNOWN)
    genes, wanted = wanted_genes(adata, shared)
    places = np.arange(len(genes))
    cells = looks_like_cells(held.matrix)
    libraries, response, unguarded = None, None, False
    if design.sample is not None:
        groups, obs = _sample_rows(table, rows, design, columns)
        given = held
        x, sizes, held = pool_samples(adata, given, groups, shared.n_jobs)
        response = depth_response.response(adata, groups, x) if held.kind == "scores" else None
        if response is None and given.kind in ("log", "scores") and not given.stated:
            unguarded = depth_response.move_as_one(given.matrix, groups, x)
        obs = obs if "n_cells" in obs else obs.assign(n_cells=sizes)
        least = design.min_cells or (_LEAST_CELLS if cells else 1)
    elif cells and not design.independent:
        raise ValueError(
            f"The data has {adata.n_obs:,} rows, which look like cells, and cells of one subject are not replicates. "
            f"Name the column that says which sample each cell is from, with {design_field('sample', 'donor')}, or say "
            f"that every row is its own subject, with {design_field('independent', True)}."
        )
    else:
        obs = table if len(rows) == len(table) else table.take(rows)
        if held.kind == "log_cpm":
            if mark_of(adata).get("unfiltered_genes") != adata.n_vars:
                libraries = (obs["library_size"] * obs["tmm_factor"]).to_numpy(dtype=float)
            mention("held", "The matrix holds log-CPM from pp.log_cpm, so its counts are tested.", held="log_cpm")
            held = Contents(get_matrix(adata, "counts"), "counts")
        x = dense_rows(held.matrix, rows)
        sizes, least = np.ones(len(rows), dtype=np.intp), 0
        if held.kind == "scores" and depth_response.are_pooled(adata):
            response = depth_response.response(adata, pd.Index(rows).get_indexer(np.arange(adata.n_obs)), x)
        # Missing values in genes that are masked out must not hide that the rest are counts.
        if not wanted.all() and not (usable := wanted | np.isfinite(x).all(axis=0)).all():
            x, genes, wanted, places = x.compress(usable, axis=1), genes[usable], wanted[usable], places[usable]
    return Samples(x, obs, genes, places, wanted, held, normalize, sizes, least, libraries, response, unguarded)


def _sample_rows(obs: pd.DataFrame, rows: Ints, design: Design, columns: list[str]) -> tuple[Ints, pd.DataFrame]:
    """Each row's sample, or -1, and the design's columns for each sample and level of ``by``."""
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
                f"tells libraries apart, add it to {option('sample')}. If it describes cells, drop it, or test the "
                f"sets along it with {tool('tl.trend')}, as the outcome."
            )
    groups = np.full(len(obs), -1)
    groups[rows] = codes
    samples = cells.iloc[first].copy()
    samples.index = pd.Index(names)
    return groups, samples
