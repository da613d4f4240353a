"""The result table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
from pygsa.analysis.splits import Level, Split, columns_of, values_of
from pygsa.methods import Method
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import TINY, Floats
from pygsa.stats.multiple_testing import benjamini_hochberg

COLUMNS = (
    *("gene_set", "description", "size", "statistic", "effect", "direction", "pval", "padj", "genes"),
    *("method", "hypothesis", "unit", "note"),
)
# pandas 3 has one; in pandas 2, str names NumPy's type, and text is held as objects.
_HAS_TEXT_TYPE = isinstance(pd.api.types.pandas_dtype(str), pd.StringDtype)
#: A test's columns, as arrays: on a small job, each step in pandas costs as much as the test itself.
Rows = dict[str, np.ndarray]


def rows(
    sets: MatchedSets,
    *,
    statistic: Floats,
    effect: Floats,
    sign: Floats | float,
    pval: Floats,
    genes: Any,
    note: Any = "",
    **extra: Any,
) -> Rows:
    """What a test's ``compute`` returns: a row per set, in the sets' order.

    ``sign`` is positive for up, negative for down and 0 for mixed. ``extra`` holds the method's own columns, and may
    override ``hypothesis`` and ``unit``.
    """
    signs = np.asarray(sign)
    columns = {
        "gene_set": sets.names,
        "description": sets.descriptions,
        "size": sets.sizes,
        "statistic": np.asarray(statistic, dtype=float),
        "effect": np.asarray(effect, dtype=float),
        "direction": np.array(["down", "mixed", "up"], dtype=object)[1 + (signs > 0).astype(int) - (signs < 0)],
        "pval": np.clip(np.asarray(pval, dtype=float), TINY, 1),
        "genes": np.array(genes, dtype=object),
        "note": notes(note, note_where(np.asarray(pval) <= TINY, "p is below the smallest number that can be stored")),
    }
    return {name: _column(values, len(sets)) for name, values in (columns | extra).items()}


def _column(values: Any, length: int) -> np.ndarray:
    column = np.asarray(values, dtype=object if isinstance(values, str) else None)
    return column if column.ndim else np.full(length, column)


def note_where(condition: Any, text: str) -> np.ndarray:
    """The text for the rows that meet the condition."""
    return np.array(["", text], dtype=object)[np.asarray(condition, dtype=np.intp)]


def note_no_competitors(sets: MatchedSets) -> np.ndarray:
    """For a competitive test, which gives such a set p = 1."""
    return note_where(sets.sizes == len(sets.genes), "the set holds every gene, so nothing competes with it")


def notes(*columns: Any) -> np.ndarray:
    """Several columns of notes as one."""
    joined, *others = (np.asarray(column, dtype=object) for column in columns)
    for other in others:
        joined = joined + note_where((joined != "") & (other != ""), "; ") + other
    return np.asarray(joined, dtype=object)


def finish(method: Method, parts: Mapping[Level, Rows | pd.DataFrame], by: Split) -> pd.DataFrame:
    """One sorted table from the rows of each analysis."""
    labels = {"method": method.name, "hypothesis": method.hypothesis, "unit": method.unit}
    tables = {}
    for level, part in parts.items():
        columns = {name: _column(values, len(part["pval"])) for name, values in (labels | dict(part.items())).items()}
        columns["padj"] = benjamini_hochberg(columns["pval"])
        tables[level] = {name: columns[name] for name in dict.fromkeys([*COLUMNS, *columns])}
    table = tables[None] if by is None else _stacked(tables, by)
    codes, distinct = pd.factorize(table["gene_set"])
    names = distinct.tolist()
    ranks = np.argsort(np.array(sorted(range(len(names)), key=names.__getitem__), dtype=np.intp))
    order = np.lexsort((ranks[codes], table["pval"]))
    return pd.DataFrame({name: _plain_column(table.pop(name)[order]) for name in list(table)}, copy=False)


def stack(tables: Mapping[Level, pd.DataFrame], by: Split) -> pd.DataFrame:
    """Each analysis's table under the last, with its name in front and the FDR over all of them behind."""
    if by is None:
        return tables[None]
    first, *others = (table.index for table in tables.values())
    columns = {level: {name: column.to_numpy() for name, column in table.items()} for level, table in tables.items()}
    return pd.DataFrame(_stacked(columns, by), first.append(others), copy=False)


def _stacked(tables: Mapping[Level, Rows], by: Split) -> Rows:
    names = dict.fromkeys(name for table in tables.values() for name in table)
    front, lengths = columns_of(by), [len(next(iter(table.values()))) for table in tables.values()]
    if front[0] in names or front[0] in front[1:]:
        raise ValueError(f"{option('by', front[0])} is also a column of the result. Rename it in adata.obs.")
    values = np.array([values_of(by, level) for level in tables], dtype=object)
    stacked = {name: np.repeat(column, lengths) for name, column in zip(front, values.T, strict=True)}
    for name in names:
        parts = zip(tables.values(), lengths, strict=True)
        stacked[name] = np.concatenate(
            [part[name] if name in part else np.full(length, np.nan) for part, length in parts]
        )
    tested, adjusted = ~np.isnan(stacked["pval"]), np.full(sum(lengths), np.nan)
    adjusted[tested] = benjamini_hochberg(stacked["pval"][tested])
    return stacked | {"padj_global": adjusted}


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table with text in pandas' default type, which is what reading it back from a file gives."""
    return pd.DataFrame({name: _plain_column(column.array) for name, column in table.items()}, index=table.index)


def _plain_column(values: Any) -> Any:
    if values.dtype.kind not in "OUT":
        return values
    text = np.asarray(values, dtype=object)
    return pd.array(text, dtype=str) if _HAS_TEXT_TYPE else text
