"""Sets that change along pseudotime, or along any other number that describes cells."""

from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import design_field, option
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import Run, begin
from pygsa.analysis.table import COLUMNS, finish
from pygsa.design import Design
from pygsa.design.columns import is_numeric
from pygsa.matrix.access import as_frame
from pygsa.methods import TREND
from pygsa.record import Record
from pygsa.tl._moderated_test import moderated_test


def trend(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    *,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Find the sets that rise, fall, peak or dip along pseudotime, or along any other number that each cell has.

    Each donor's cells are cut into thirds and pooled, and :func:`moderated_test` compares the thirds within donors. So
    the null hypothesis is competitive, and its unit is the donor: a trend must recur from donor to donor. A set peaks
    if it is higher in the middle third than in both others. :func:`pygsa.pl.trends` draws the trends.

    Parameters
    ----------
    design
        The number as its outcome and the donors as ``sample``, as in ``Design("dpt_pseudotime", sample="donor")``.
        ``by=`` tests each lineage on its own.

    Returns
    -------
    The result table. ``shape`` is ``rises``, ``falls``, ``peaks`` or ``dips``. ``effect`` is the log2 fold change,
    beyond that of the other genes, from the low third to the high one or, for a peak or dip, from the nearer end to the
    middle. ``pval`` allows for the choice between the two tests, whose own are ``pval_ends`` and ``pval_middle``.
    """
    if not isinstance(design, Design) or design.sample is None or design.test is not None:
        raise ValueError(
            f"A trend needs a column of numbers as the outcome, and the donors, with {design_field('sample', 'donor')}."
        )
    if design.group is not None or design.reference is not None:
        raise ValueError(f"A trend compares all three thirds. Drop {option('group')} and {option('reference')}.")
    obs = getattr(adata.data if isinstance(adata, Run) else adata, "obs", {})
    if design.outcome in obs and not is_numeric(as_frame(obs)[design.outcome]):
        raise ValueError(f"A trend needs a column of numbers, such as pseudotime, and {design.outcome!r} is not one.")
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    run = begin(adata, sets, replace(design, group="high", reference="low"), shared)

    def tested(own: Run) -> dict[str | None, pd.DataFrame]:
        parts = own.parts_of(moderated_test(own, sets, design))
        return {level: part.set_index("gene_set", drop=False) for level, part in parts.items()}

    sides = [replace(design, group="middle", reference=end) for end in ("low", "high")]
    from_low, from_high = (
        tested(begin(Run(run.data, Record(quiet=True)), sets, side, replace(shared, key_added=None))) for side in sides
    )
    parts = {level: _shapes(ends, from_low.get(level), from_high.get(level)) for level, ends in tested(run).items()}
    return run.keep(finish(TREND, parts, run.by), TREND.name, shared, {})


def _shapes(ends: pd.DataFrame, *sides: pd.DataFrame | None) -> pd.DataFrame:
    """Each set's better test. One that could not be tested in the middle third has only that of the ends."""
    low, high = ((ends.iloc[:0] if side is None else side).reindex(ends.index) for side in sides)
    middle = np.where(low["effect"] * high["effect"] > 0, np.maximum(low["pval"], high["pval"]), 1)
    turns = middle < ends["pval"].to_numpy()
    chosen = np.where(turns, 1 + (high["effect"].abs() < low["effect"].abs()), 0)
    table = pd.DataFrame(
        {name: np.choose(chosen, [each[name].to_numpy() for each in (ends, low, high)]) for name in ends}
    )
    names = np.array([["falls", "rises"], ["dips", "peaks"]], dtype=object)
    return table[[*(column for column in COLUMNS if column != "method"), "low", "high"]].assign(
        size=table["size"].astype(int),
        pval=np.minimum(2 * np.minimum(middle, ends["pval"].to_numpy()), 1),
        shape=names[turns.astype(int), (table["effect"] > 0).astype(int)],
        pval_ends=ends["pval"].to_numpy(),
        pval_middle=middle,
    )
