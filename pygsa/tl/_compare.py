"""Several methods on one question."""

import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice
from pygsa.analysis.findings import as_text, level_columns
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, resampling
from pygsa.analysis.run import begin
from pygsa.analysis.table import COLUMNS, plain
from pygsa.design import Design
from pygsa.tl.lineup import Methods, lineup


def compare(
    adata: AnnData,
    sets: SetsLike,
    design: Design,
    methods: Methods = None,
    *,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    min_size: int = 15,
    max_size: int | None = 500,
    permutations: int = 1000,
    max_permutations: int | None = None,
    rng: Rng = 0,
    n_jobs: int | None = None,
    key_added: str | None = None,
) -> pd.DataFrame:
    """Put one question to several methods, on the same prepared samples, sets and permutations.

    Parameters
    ----------
    methods
        A list of names, or a dict from each label to a name or options, such as
        ``{"GSEA": "gsea", "top 100": {"method": "ora", "top": 100}}``. By default, those of ``moderated_test``,
        ``ora``, ``gsea``, ``gsa``, ``camera``, ``global_test``, ``fry`` and ``pca_test`` that fit the design. Methods
        that pick genes take the top 5% unless given a rule, and ``gsea_preranked`` ranks by moderated t.
    permutations
        For the methods that resample by default. The others keep their formulas unless their own options say so.

    Returns
    -------
    The methods' result tables one below another, without their extra columns and with the label in ``method``.
    ``padj`` is within each method. :func:`overlap` counts what they agree on, and ``pl.overlap`` draws it.
    """
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = vars(resampling(permutations, max_permutations, rng, n_jobs))
    run = begin(adata, sets, design, shared)
    columns = list(COLUMNS) if run.by is None else [*run.columns, *COLUMNS, "padj_global"]
    entries = lineup(methods, next(iter(run.inputs.values())).model.kind, plan, run.sets, run.needs_any_fit)
    tables = [entry.run(run, sets, design)[columns].assign(method=label) for label, entry in entries.items()]
    # Labels are the user's text, which may hold a "/" and so cannot be keys in a file.
    return run.keep(plain(pd.concat(tables, ignore_index=True)), "compare", shared, plan | {"methods": repr(methods)})


def overlap(table: pd.DataFrame, *, alpha: float = 0.05, column: str = "pval") -> pd.DataFrame:
    """How many sets each pair of methods both find, with each method's own count on the diagonal (Wu and Lin 2009).

    Parameters
    ----------
    table
        From :func:`compare`, or any result tables stacked.
    alpha, column
        A set is found when this column is at most ``alpha``.
    """
    for name in ("gene_set", "method", column):
        check_choice("column", name, table.columns)
    keys = [*level_columns(table), "gene_set"]
    found = table.assign(found=table[column] <= alpha, **{key: as_text(table[key]) for key in keys})
    found = found.pivot_table("found", keys, "method", "max", observed=True)
    found = found.reindex(columns=list(table["method"].unique())).eq(True).astype(int)
    return (found.T @ found).rename_axis(index=None, columns=None)
