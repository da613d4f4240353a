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
from pygsa.stats.tally import Tally

COLUMNS = (
    *("gene_set", "description", "size", "statistic", "effect", "direction", "pval", "padj", "genes"),
    *("method", "hypothesis", "unit", "note"),
)
# pandas 3 has one; in pandas 2, str names NumPy's type, and text is held as objects.
_HAS_TEXT_TYPE = isinstance(pd.api.types.pandas_dtype(str), pd.StringDtype)
#: A test's columns.
Rows = dict[str, np.ndarray]


def rows(
    sets: MatchedSets,
    statistic: Floats,
    pval: Floats | Tally,
    *,
    effect: Floats,
    sign: Floats | None = None,
    scores: Floats | None = None,
    genes: Any = "",
    note: Any = "",
    **extra: Any,
) -> Rows:
    """What a test's ``compute`` returns: a row per set, in the sets' order.

    A tally brings its notes and columns with its p-values. ``sign`` is positive for up, negative for down and 0 for
    mixed, and by default is the statistic's. The genes' ``scores`` pick each set's ``genes``, unless those are given.
    ``extra`` holds the method's own columns, and may override ``hypothesis`` and ``unit``.
    """
    if isinstance(pval, Tally):
        note, extra, pval = notes(pval.notes, note), extra | pval.columns, pval.pval
    sign = statistic if sign is None else sign
    columns = {
        "gene_set": sets.names,
        "description": sets.descriptions,
        "size": sets.sizes,
        "statistic": np.asarray(statistic, dtype=float),
        "effect": np.asarray(effect, dtype=float),
        "direction": directions(sign),
        "pval": np.clip(np.asarray(pval, dtype=float), TINY, 1),
        "genes": np.array(genes if scores is None else sets.drivers(scores, sign), dtype=object),
        "note": notes(note, note_where(np.asarray(pval) <= TINY, "p is below the smallest number that can be stored")),
    }
    return {name: _column(values, len(sets)) for name, values in (columns | extra).items()}


def directions(signs: Floats) -> np.ndarray:
    """The ``direction`` column."""
    return np.array(["down", "mixed", "up"], dtype=object)[1 + (signs > 0).astype(int) - (signs < 0)]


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
    # Text is slow to copy, so the frames share their columns until each is put in order.
    tables = {
        level: pd.DataFrame(
            labels | dict(part.items()) | {"padj": benjamini_hochberg(np.asarray(part["pval"]))}, copy=False
        )
        for level, part in parts.items()
    }
    table = stack(tables, by)
    order = np.lexsort((table["gene_set"].factorize(sort=True)[0], table["pval"]))
    names = dict.fromkeys([*columns_of(by), *COLUMNS, *table])
    return pd.DataFrame({name: _plain_column(table[name].array.take(order)) for name in names}, copy=False)


def stack(tables: Mapping[Level, pd.DataFrame], by: Split, *, fdr: bool = True) -> pd.DataFrame:
    """Each analysis's table under the last, with its name in front and, with ``fdr``, that over all of them behind."""
    if by is None:
        return tables[None]
    stacked, front = pd.concat(tables.values()), columns_of(by)
    if front[0] in stacked or front[0] in front[1:]:
        raise ValueError(f"{option('by', front[0])} is also a column of the result. Rename it in adata.obs.")
    values = np.array([values_of(by, level) for level in tables], dtype=object)
    for place, name in enumerate(front):
        stacked.insert(place, name, values[:, place].repeat([len(table) for table in tables.values()]))
    if fdr:
        stacked["padj_global"] = benjamini_hochberg(stacked["pval"].to_numpy())
    return stacked


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """The table with text in pandas' default type, which is what reading it back from a file gives."""
    return pd.DataFrame({name: _plain_column(column.array) for name, column in table.items()}, table.index, copy=False)


def _plain_column(values: Any) -> Any:
    if values.dtype.kind not in "OUT":
        return values
    text = np.asarray(values, dtype=object)
    return pd.array(text, dtype=str) if _HAS_TEXT_TYPE else text
