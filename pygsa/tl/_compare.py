"""Several methods on one question."""

import pandas as pd
from anndata import AnnData

from pygsa._docstrings import RESULTS, TESTS, documented
from pygsa._messages import check_choice
from pygsa.analysis.findings import as_text, level_columns
from pygsa.analysis.options import Mask, Normalize, Rng, SetsLike, Shared, resampling
from pygsa.analysis.run import begin
from pygsa.analysis.table import COLUMNS, plain
from pygsa.design import Design
from pygsa.tl.lineup import Methods, lineup


@documented(TESTS)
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
    """Put one question to several methods, to see how much the answer depends on the method.

    All of them get the same samples, genes, sets and permutations.

    Parameters
    ----------
    methods
        A list of the tests' names, or a dict from a label of your own to a name or options, such as
        ``{"GSEA": "gsea", "top 100": {"method": "ora", "top": 100}}``. By default, those of ``moderated_test``,
        ``ora``, ``gsea``, ``gsa``, ``camera``, ``global_test``, ``fry`` and ``pca_test`` that fit the design and the
        sets. Methods that pick genes take the top 5% unless they are given a rule, and ``gsea_preranked`` ranks by
        moderated t.
    permutations
        How many permutations every set gets, in the methods that permute by default. The others keep their formulas,
        unless their own options say otherwise.

    Returns
    -------
    The methods' result tables, one below another, with only the columns that all have and with the label in ``method``.
    ``padj`` is within each method. :func:`overlap` counts what they agree on, and :func:`pygsa.pl.overlap` draws that.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.compare(adata, "hallmark", design, ["moderated_test", "camera", "fry"])
    >>> table.query("padj < 0.05")["method"].value_counts().to_dict()
    {'fry': 23, 'moderated_test': 18, 'camera': 2}
    """
    shared = Shared(layer, mask, gene_symbols, normalize, min_size, max_size, n_jobs, key_added)
    plan = vars(resampling(permutations, max_permutations, rng, n_jobs))
    run = begin(adata, sets, design, shared)
    columns = list(COLUMNS) if run.by is None else [*run.columns, *COLUMNS, "padj_global"]
    entries = lineup(methods, next(iter(run.inputs.values())).model.kind, plan, run.sets, run.needs_any_fit)
    tables = [entry.run(run, sets, design)[columns].assign(method=label) for label, entry in entries.items()]
    # Labels are the user's text, which may hold a "/" and so cannot be keys in a file.
    return run.keep(plain(pd.concat(tables, ignore_index=True)), "compare", shared, plan | {"methods": repr(methods)})


@documented(RESULTS)
def overlap(table: pd.DataFrame, *, alpha: float = 0.05, column: str = "pval") -> pd.DataFrame:
    """Count the significant sets that each pair of methods has in common (Wu and Lin 2009).

    Parameters
    ----------
    table
        The result of :func:`compare`, or any result tables one below another.

    Returns
    -------
    A table of methods × methods, with each method's own count on the diagonal.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> table = pygsa.tl.compare(adata, "hallmark", design, ["moderated_test", "camera", "fry"])
    >>> pygsa.tl.overlap(table)
                    moderated_test  camera  fry
    moderated_test              20      10   19
    camera                      10      10   10
    fry                         19      10   24
    """
    for name in ("gene_set", "method", column):
        check_choice("column", name, table.columns)
    keys = [*level_columns(table), "gene_set"]
    found = table.assign(found=table[column] <= alpha, **{key: as_text(table[key]) for key in keys})
    found = found.pivot_table("found", keys, "method", "max", observed=True)
    found = found.reindex(columns=list(table["method"].unique())).eq(True).astype(int)
    return (found.T @ found).rename_axis(index=None, columns=None)
