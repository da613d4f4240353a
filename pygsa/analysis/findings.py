"""Reading a result table, for the tools, plots and report that explain one."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pygsa._messages import check_choice, check_count, check_share, examples, option, tool
from pygsa.analysis.set_names import titles_of
from pygsa.analysis.splits import CONTRAST
from pygsa.analysis.table import COLUMNS, directions
from pygsa.design import Design
from pygsa.matrix.access import as_frame
from pygsa.methods import KNOWN_METHODS, MEDIATION
from pygsa.record import warn
from pygsa.sets.identifiers import as_identifiers
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.graphs.set_similarity import links

_NUMBERS = ("size", "statistic", "effect", "pval", "padj")


def as_results(table: Any) -> pd.DataFrame:
    """A checked copy of a result table, strongest first, with its text as text even after a trip through a file."""
    if not isinstance(table, pd.DataFrame):
        raise ValueError(
            f"This needs the table that a test returns, not a {type(table).__name__}. "
            "A stored one is in adata.uns[key]['table']."
        )
    if table.index.name == "gene" and "gene_set" not in table and set(_NUMBERS[1:]) <= set(table):
        table = _of_tested_scores(table)
    if missing := [column for column in COLUMNS if column not in table]:
        raise ValueError(
            f"This is not a whole result table: it lacks the columns {examples(missing, 13)}. Pass what a test such as "
            f"{tool('tl.gsea')} returns; its rows may be filtered."
        )
    text = [*level_columns(table), *(column for column in COLUMNS if column not in _NUMBERS)]
    table = table.assign(**{column: as_text(table[column]) for column in text})
    table = table.astype(dict.fromkeys(_NUMBERS, float) | {"size": int})
    # Sets that no permutation reached are tied. Their p-values still differ a little, by the count of draws that had
    # the score's sign, which is noise; so the effect orders them, as it does any other tie.
    pvals = table["pval"].to_numpy()
    floors = pd.Series(np.where(at_floor(table), pvals, np.nan))
    lowest = floors.groupby(analyses(table).to_numpy()).transform("min")
    names = pd.factorize(table["gene_set"], sort=True)[0]
    order = np.lexsort((names, -table["effect"].abs(), np.where(floors <= 2 * lowest, lowest, pvals)))
    return table.iloc[order].reset_index(drop=True)


def _of_tested_scores(table: pd.DataFrame) -> pd.DataFrame:
    """The table of ``gene_stats``, whose rows are sets when it tests scores. It has sizes only if they were joined."""
    # Without a direction, the effect is a share of the variance, and its statistic is F.
    undirected = len(table) > 5 and table["effect"].between(0, 1).all() and (table["statistic"] >= 0).all()
    way = directions(table["effect"].to_numpy() * (not undirected))
    absent = {"description": "", "size": 0, "genes": "", "note": ""}
    table = table.assign(**{column: value for column, value in absent.items() if column not in table}, direction=way)
    table.insert(table.columns.get_loc("statistic"), "gene_set", table.index)
    return table.assign(method="gene_stats", hypothesis="self-contained", unit="samples").reset_index(drop=True)


def at_floor(table: pd.DataFrame) -> np.ndarray:
    """Which rows have the smallest p-value that their test could give."""
    return table["at_floor"].eq(True).to_numpy(dtype=bool) if "at_floor" in table else np.zeros(len(table), dtype=bool)


def analysis_columns(table: pd.DataFrame) -> list[str]:
    """The columns that tell a table's analyses apart: that of ``by=``, and ``method`` when there are several."""
    return level_columns(table) + (["method"] if table["method"].nunique() > 1 else [])


def analyses(table: pd.DataFrame, columns: Iterable[str] | None = None) -> pd.Series:
    """The analysis that each row belongs to, which is "" when there is only one."""
    parts = [table[column].astype(str).tolist() for column in (analysis_columns(table) if columns is None else columns)]
    names = [", ".join(values) for values in zip(*parts, strict=True)] if parts else ""
    return pd.Series(names, index=table.index, dtype=object)


def analysis_order(table: pd.DataFrame, columns: Sequence[str], known: Mapping[str, Iterable[Any]]) -> list[str]:
    """The analyses of a table as it was given, in the order in which to show them.

    Categories keep their order, as do methods and the levels that are ``known``. Other levels run 1, 2, 10.
    """
    levels = table[list(columns)].drop_duplicates()
    keys = []
    for column in columns:
        values, texts = levels[column], as_text(levels[column])
        if isinstance(values.dtype, pd.CategoricalDtype):
            first = list(as_text(values.sort_values()))
        else:
            first = list(map(str, known.get(column, texts if column == "method" else ())))
        keys.append(pd.Index(dict.fromkeys([*first, *sorted(texts, key=_naturally)])).get_indexer(texts))
        levels = levels.assign(**{column: texts})
    return list(dict.fromkeys(analyses(levels, columns).iloc[np.lexsort(keys[::-1])])) if keys else [""]


def categories(data: Any, design: Design | None) -> dict[str, Iterable[Any]]:
    """For :func:`analysis_order`, the order that the user gave to the levels, in the data or in the design."""
    obs = as_frame(data.obs) if isinstance(data, AnnData) else pd.DataFrame()
    known: dict[str, Iterable[Any]] = {str(name): obs[name].cat.categories for name in obs.select_dtypes("category")}
    if design is None:
        return known
    listed = (design.tests or design.group) if design.has_contrasts else known.get(design.outcome, ())
    return {CONTRAST: listed} | known


def _naturally(text: str) -> list[float | str]:
    """natsort would read the 10 of "T.10" as a tenth, or else the 25 of "0.25" as more than the 5 of "0.5"."""
    return [float(part) if i % 2 else part.lower() for i, part in enumerate(re.split(r"(\d+(?:\.\d+)?)", text))]


def effect_name(methods: Iterable[str], design: Design | None = None) -> str:
    """What the effect of these methods is called, such as "NES", if they all call it the same."""
    survival = design is not None and design.event is not None
    known = [KNOWN_METHODS.get(name) for name in set(methods)]
    names = {(survival and method.survival_effect) or method.effect if method else "effect" for method in known}
    return names.pop() if len(names) == 1 else "effect"


def has_intervals(table: pd.DataFrame) -> bool:
    """Whether ``low`` and ``high`` bound the effect. Those of a mediation bound its statistic."""
    return "low" in table and "high" in table and not (table["method"] == MEDIATION.name).any()


def titles(table: pd.DataFrame) -> list[str]:
    """What to call each row's set."""
    return titles_of(table["gene_set"].tolist(), table["description"].tolist())


def links_between(
    incidence: sparse.csr_array, direction: np.ndarray, measure: str, threshold: float, universe: int
) -> tuple[Ints, Ints, Floats, Ints]:
    """The similar pairs of rows, as :func:`links` gives them, without those that change in opposite directions."""
    earlier, later, values, shared = links(incidence, measure, threshold, universe)
    signs = (direction == "up").astype(int) - (direction == "down")
    kept = signs[earlier] * signs[later] >= 0
    return earlier[kept], later[kept], values[kept], shared[kept]


def within_analysis(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """A name for each row, followed by its analysis if the table has several."""
    return [f"{name} ({where})" if where else name for name, where in zip(names, analyses(table), strict=True)]


def row_names(table: pd.DataFrame) -> pd.Index:
    """A distinct name for each row."""
    names = pd.Index(within_analysis(table, table["gene_set"]), dtype=object)
    check_distinct(names[names.duplicated()])
    return names


def check_distinct(repeated: pd.Index) -> None:
    """Refuse a table in which these sets have more than one row for an analysis."""
    if len(repeated):
        raise ValueError(
            f"The table has several rows for {examples(repeated.unique())}. To tell joined results apart, put a "
            "column in front of 'gene_set': table.insert(0, 'contrast', ...)."
        )


def check_cut(table: pd.DataFrame, alpha: float, column: str) -> None:
    """Refuse what cannot say which rows are significant."""
    check_choice("p-value column", column, table.select_dtypes("floating").columns)
    check_share("alpha", alpha, 0.05, whole=True)


def passing(table: pd.DataFrame, alpha: float, column: str) -> np.ndarray:
    """Which rows are significant."""
    check_cut(table, alpha, column)
    return (table[column] <= alpha).to_numpy()


def significant(table: pd.DataFrame, alpha: float, column: str, top: int | None) -> pd.DataFrame:
    """The significant rows of a table from :func:`as_results`; at most ``top`` of them."""
    if top is not None:
        check_count("top", top)
    chosen = table[passing(table, alpha, column)]
    if chosen.empty and len(table):
        warn(
            "none_significant",
            f"No set has {column} of at most {alpha:g}. To explore the strongest anyway, use {option('alpha', 1)}, "
            f"{option('top', 50)}.",
        )
    return chosen.iloc[:top].reset_index(drop=True)


def listed_genes(table: pd.DataFrame) -> tuple[pd.Index, sparse.csr_array]:
    """The genes in the ``genes`` column, and a rows × genes matrix whose rows keep them in their listed order."""
    lists: list[list[str]] = [text.split(";") if text else [] for text in table["genes"]]
    codes, genes = pd.factorize(np.fromiter(chain.from_iterable(lists), dtype=object))
    ends = np.cumsum([0, *map(len, lists)])
    matrix = sparse.csr_array((np.ones(len(codes), dtype=np.int32), codes, ends), (len(lists), len(genes)))
    return pd.Index(genes, dtype=object), matrix


def level_columns(table: pd.DataFrame) -> list[str]:
    """The columns in front of ``gene_set``, where ``by=`` puts its own."""
    in_front = table.columns[: table.columns.get_loc("gene_set")]
    # A saved row index comes back from a file as an unnamed first column.
    return [name for name in in_front if name not in (*COLUMNS, "index", "Unnamed: 0")]


def as_text(column: pd.Series) -> pd.Series:
    """A column as the text that it was before a file made numbers or gaps of it."""
    values = as_identifiers(column) if column.dtype.kind == "f" else column
    text = np.where(pd.isna(values), "", np.asarray(values, dtype=object))
    return pd.Series(list(map(str, text)), index=column.index, dtype=object)
