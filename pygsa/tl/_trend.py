"""Sets that change along pseudotime, or along any other number that describes cells."""

from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import TESTS, documented
from pygsa._messages import design_field, option, tool
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import Run, begin
from pygsa.analysis.table import COLUMNS
from pygsa.design import Design
from pygsa.design.columns import is_numeric
from pygsa.matrix.access import as_frame
from pygsa.methods import TREND
from pygsa.record import Record
from pygsa.tl._moderated_test import moderated_test


@documented(TESTS)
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
    """Find the gene sets that rise, fall, peak or dip along pseudotime, or along any other number that each cell has.

    Each donor's cells are cut into a low, a middle and a high third, and each third is pooled into a pseudobulk sample.
    :func:`moderated_test` then compares the thirds within donors. A set peaks if it is higher in the middle third than
    in both others. :func:`pygsa.pl.trends` draws the trends.

    The null hypothesis is competitive: the set changes no more than other genes. Donors are the replicates, so a trend
    must recur from donor to donor.

    Parameters
    ----------
    adata
        Single cells.
    design
        The number as its outcome and the donors as ``sample``, as in ``Design("dpt_pseudotime", sample="donor")``.
        ``by=`` tests each lineage on its own.

    Returns
    -------
    {result_table}

    ``shape`` is ``rises``, ``falls``, ``peaks`` or ``dips``. ``effect`` is the set's log2 fold change, less that of the
    other genes, from the low third to the high one. For a peak or a dip, it is from the nearer end to the middle.
    ``low`` and ``high`` bound its confidence interval. ``pval_ends`` and ``pval_middle`` test the two kinds of shape,
    and ``pval`` allows for having tried both.

    Examples
    --------
    Made-up cells from four donors, in which the first set rises with time:

    >>> import anndata, numpy as np
    >>> rng = np.random.default_rng(0)
    >>> cells = anndata.AnnData(rng.poisson(5, (600, 200)))
    >>> cells.var_names = [f"g{i}" for i in range(200)]
    >>> sets = {"first": cells.var_names[:20], "second": cells.var_names[20:40]}
    >>> cells.obs["donor"], cells.obs["time"] = rng.choice(list("abcd"), 600), rng.random(600)
    >>> cells.X[:, :20] += rng.poisson(3 * cells.obs[["time"]], (600, 20))
    >>> table = pygsa.tl.trend(cells, sets, pygsa.Design("time", sample="donor"))
    >>> table[["gene_set", "shape", "effect", "padj"]].head(1)
      gene_set  shape    effect      padj
    0    first  rises  0.449414  0.000025
    """
    if not isinstance(design, Design) or design.sample is None or design.test is not None:
        raise ValueError(
            f"A trend needs a column of numbers to follow, and the donors, with {design_field('sample', 'donor')}. "
            f"To describe the cells of one sample, give {tool('tl.moderated_test')} {option('independent', True)}."
        )
    if (design.group, design.reference) not in ((None, None), ("high", "low")):  # the second is how a run stores it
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
    return run.conclude(TREND, parts, shared)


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
