"""The result table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import option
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


def finish(method: Method, parts: Mapping[str | None, Rows | pd.DataFrame], by: str | None) -> pd.DataFrame:
    """One sorted table from the rows of each level."""
    labels = {"method": method.name, "hypothesis": method.hypothesis, "unit": method.unit}
    tables = {}
    for level, part in parts.items():
        columns = {name: _column(values, len(part["pval"])) for name, values in (labels | dict(part.items())).items()}
        columns["padj"] = benjamini_hochberg(columns["pval"])
        tables[level] = {name: columns[name] for name in dict.fromkeys([*COLUMNS, *columns])}
    if by is None:
        table = tables[None]
    else:
        stacked = stack({level: pd.DataFrame(columns) for level, columns in tables.items()}, by)
        table = {name: column.to_numpy() for name, column in stacked.items()}
    names = table["gene_set"].tolist()
    by_name = np.array(sorted(range(len(names)), key=names.__getitem__), dtype=np.intp)
    order = by_name[np.argsort(table["pval"][by_name], kind="stable")]
    return pd.DataFrame({name: _plain_column(column[order]) for name, column in table.items()}, copy=False)


def stack(tables: Mapping[str | None, pd.DataFrame], by: str | None) -> pd.DataFrame:
    """Each level's table under the last, with the level in front and the FDR over all of them behind."""
    if by is None:
        return tables[None]
    table = pd.concat(tables.values())
    if by in table:
        raise ValueError(f"{option('by', by)} is also a column of the result. Rename it in adata.obs.")
    table.insert(0, by, np.repeat(np.array(list(tables), dtype=object), [len(part) for part in tables.values()]))
    return table.assign(padj_global=benjamini_hochberg(table["pval"].to_numpy()))


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table with text in pandas' default type, which is what reading it back from a file gives."""
    return pd.DataFrame({name: _plain_column(column.array) for name, column in table.items()}, index=table.index)


def _plain_column(values: Any) -> Any:
    if values.dtype.kind not in "OUT":
        return values
    text = np.asarray(values, dtype=object)
    return pd.array(text, dtype=str) if _HAS_TEXT_TYPE else text
