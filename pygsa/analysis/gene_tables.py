"""Preparing input that has no samples: a ranking, a table of gene results or a list of genes.

Each becomes a frame indexed by gene, with some of ``statistic``, ``effect``, ``pval``, ``padj`` and ``selected``.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa import io
from pygsa._messages import NoUniverseError, check_choice, examples, option, tool
from pygsa.analysis.options import Shared
from pygsa.analysis.repeats import any_picked, drawn_by_lot
from pygsa.analysis.scanpy_ranks import scanpy_table
from pygsa.analysis.splits import CONTRAST, Level, Split, crossed
from pygsa.analysis.table_checks import check_scores, check_whole, report_ties
from pygsa.io.columns import plain_name
from pygsa.io.gene_table import ROLE_NAMES
from pygsa.methods import Method
from pygsa.record import warn
from pygsa.sets.identifiers import as_identifiers
from pygsa.stats.multiple_testing import benjamini_hochberg

_SCORES = ("statistic", "pval", "effect", "padj", "selected")
_COLLAPSE: dict[str, Callable[[pd.Series], pd.Series]] = {"max_abs": np.abs, "max": np.positive, "min": np.negative}


def gene_tables(data: Any, method: Method, shared: Shared) -> tuple[Split, dict[Level, Callable[[], pd.DataFrame]]]:
    """The columns that tell the tables apart, if any, and for each table a function that prepares it."""
    if shared.mask is not None or shared.layer is not None:
        raise ValueError(
            f"{option('mask')} and {option('layer')} choose from an AnnData with a design. Subset the gene table "
            "instead."
        )
    if isinstance(data, Mapping) and data and all(map(pd.api.types.is_list_like, data.values())):
        return CONTRAST, {str(name): _only_table(name, given, method, shared) for name, given in data.items()}
    universe, key = shared.universe, shared.key or "rank_genes_groups"
    by, table = "group", _as_table(data, method, universe, shared.gene_symbols, key)
    universe = None if universe is None else as_identifiers(universe).dropna().unique()
    if isinstance(table, pd.Index):
        return None, {None: partial(_picked_from, universe, table)}
    if isinstance(data, AnnData):
        by = str(data.uns[key].get("params", {}).get("groupby", by))
    else:
        check_scores(table)
        if universe is None:
            check_whole(table, method)
    clean = partial(_clean, universe=universe, collapse=shared.collapse)
    columns = [name for name in ("group", CONTRAST) if name in table]
    if not columns:
        return None, {None: partial(clean, table)}
    groups = table.groupby(columns, observed=True, sort=False)
    parts = {tuple(map(str, values)): partial(clean, part.drop(columns=columns)) for values, part in groups}
    if CONTRAST not in columns:
        return by, {values[0]: part for values, part in parts.items()}
    split, names = crossed(by if len(columns) > 1 else None, [(values[0], values[-1]) for values in parts])
    return split, dict(zip(names, parts.values(), strict=True))


def _only_table(name: object, data: Any, method: Method, shared: Shared) -> Callable[[], pd.DataFrame]:
    by, tables = gene_tables(data, method, shared)
    if by is not None:
        raise ValueError(f"{name!r} holds several comparisons itself. Give each its own entry in the dict.")
    return tables[None]


def scores_of(table: pd.DataFrame) -> np.ndarray:
    """The table's signed statistic, which every gene must have."""
    column = next((name for name in ("statistic", "effect") if name in table), None)
    if column is None:
        raise ValueError(
            f"This test needs a score for every gene, and the table has none. Give a ranking, or use {tool('tl.ora')}, "
            "which tests a list of picked genes."
        )
    scores = table[column].to_numpy(dtype=float)
    if not np.isfinite(scores).all():
        raise ValueError(
            f"The ranking has non-finite scores, for {examples(table.index[~np.isfinite(scores)])}. "
            "Remove those genes, or rank by a statistic that stays finite, such as t."
        )
    return scores


def _as_table(
    data: Any, method: Method, universe: Iterable[Any] | None, gene_symbols: str | None, key: str
) -> pd.DataFrame | pd.Index:
    """A gene table, or the genes of a plain list."""
    if isinstance(data, str | PathLike):
        data, gene_symbols = io.read_ranking(data, gene=gene_symbols), None
    if isinstance(data, AnnData):
        return scanpy_table(data, gene_symbols, key, universe is not None)
    if isinstance(data, pd.DataFrame):
        return io.as_gene_table(data, gene=gene_symbols)
    if isinstance(data, Mapping):
        data = pd.Series(data)
    scored = isinstance(data, pd.Series) and pd.api.types.is_numeric_dtype(data) and not _is_column_of_ids(data)
    if scored and not _is_yes_no(data):
        return data.astype(float).to_frame(_role_of(data))
    if "list" not in method.takes:
        raise ValueError(
            f"{method.name} needs a score for every gene, as a Series indexed by gene, and this is a list or a yes/no "
            f"choice of genes. Use {tool('tl.ora', '(genes, sets, universe=...)')}, which tests such a list."
        )
    if scored:
        return data.dropna().astype(bool).to_frame("selected")
    if universe is None:
        raise NoUniverseError(
            f"A list of genes needs {option('universe')}: all the genes that could have been picked, such as those "
            "measured. The whole genome in their place would make expressed sets look enriched."
        )
    return as_identifiers(data)


def _picked_from(universe: pd.Index, genes: pd.Index) -> pd.DataFrame:
    _report_outside(universe, genes)
    return pd.DataFrame({"selected": universe.isin(genes)}, index=universe)


def _report_outside(universe: pd.Index, genes: pd.Index) -> None:
    inside = genes.isin(universe)
    outside = genes[~inside].dropna().unique()
    if len(outside) and not inside.any():
        raise ValueError(
            f"No gene is in the universe. The genes are like {examples(outside)}; the universe has "
            f"{examples(universe)}. Use the same kind of identifier for both."
        )
    if len(outside):
        warn("outside_universe", f"Left out {len(outside):,} genes that are not in the universe: {examples(outside)}.")


def _is_column_of_ids(numbers: pd.Series) -> bool:
    """Whether the index holds row numbers, as it does for Entrez ids cut from a table, so that the values are genes."""
    if isinstance(numbers.index, pd.RangeIndex):
        return True
    values = numbers.dropna()
    whole = (
        numbers.index.dtype.kind in "iu"
        and numbers.dtype.kind != "b"
        and (values > 0).all()
        and (values % 1 == 0).all()
    )
    return bool(whole) and numbers.index.name is None


def _role_of(scores: pd.Series) -> str:
    """P-values, known by their name and range, must not pass for scores, of which the largest are the strongest."""
    role = next((role for role in ("pval", "padj") if plain_name(scores.name) in ROLE_NAMES[role]), None)
    if role and scores.dropna().between(0, 1).all():
        return role
    return "effect" if scores.name == "effect" else "statistic"


def _is_yes_no(scores: pd.Series) -> bool:
    values = np.unique(scores.to_numpy(dtype=float, na_value=np.nan))
    return pd.api.types.is_bool_dtype(scores) or np.array_equal(values[~np.isnan(values)], [0, 1])


def _clean(table: pd.DataFrame, universe: pd.Index | None, collapse: str | None) -> pd.DataFrame:
    table = table.set_axis(as_identifiers(table.index))
    scored = [column for column in _SCORES if column in table]
    if not scored:
        raise ValueError("The gene table needs a column of scores: 'statistic', 'effect', 'pval' or 'padj'.")
    if (untested := table.index.isna() | table[scored[0]].isna().to_numpy()).any():
        warn(
            "untested_genes",
            f"Left out {untested.sum():,} of {len(table):,} genes that have no identifier or no score.",
        )
        table = table[~untested]
    table = one_row_each(table, collapse)
    report_ties(table)
    if universe is None:
        return table
    _report_outside(universe, table.index)
    table = table.reindex(universe, fill_value=False if "selected" in table else np.nan)
    if "pval" in table and "padj" not in table:
        # The genes that the table does not list were tested too.
        table["padj"] = np.where(table["pval"].isna(), np.nan, benjamini_hochberg(table["pval"].fillna(1).to_numpy()))
    return table


def one_row_each(table: pd.DataFrame, collapse: str | None) -> pd.DataFrame:
    """The table with one row for each gene: by the user's rule, or else by one that cannot favour a result."""
    if not table.index.has_duplicates:
        return table
    column = next(name for name in _SCORES if name in table)
    if column == "selected":
        return table[any_picked(table.index, table[column].to_numpy())]
    if collapse is None:
        return table[drawn_by_lot(table.index, table[column].to_numpy(dtype=float))]
    rules = [*_COLLAPSE, "mean"]
    check_choice("collapse rule", collapse, rules)
    if collapse == "mean":
        return table.groupby(level=0, sort=False).mean()
    values = table[column].astype(float)
    strength = -values if column in ("pval", "padj") else _COLLAPSE[collapse](values)
    # The value itself settles a tie such as +2 against -2, so that the input order does not.
    table = table.iloc[np.lexsort((-values, -strength))]
    return table[~table.index.duplicated()]
