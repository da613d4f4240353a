"""What the plots of a result table share: finding the table, its analyses, and the sets to show."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import check_choice, check_count, examples
from pygsa.analysis.findings import (
    analyses,
    analysis_columns,
    analysis_order,
    as_results,
    categories,
    check_distinct,
    effect_name,
    passing,
    titles,
)
from pygsa.analysis.stored import table_and_params
from pygsa.design import Design
from pygsa.stats.arrays import TINY, Floats

#: A result table, or an AnnData that holds one.
Source: TypeAlias = pd.DataFrame | AnnData
NOTHING = "No gene set to show"


@dataclass(frozen=True, eq=False)
class Lineup:
    """One or several analyses in one table, whose column ``where`` names each row's and ``label`` its set."""

    table: pd.DataFrame
    #: The analyses in order. A table that has only one need not name it, and then has "".
    places: list[str]
    #: What the effect is called.
    effect: str


def line_up(
    source: Source | Mapping[str, pd.DataFrame],
    key: str | None,
    alpha: float,
    column: str,
    by: str | None = None,
    order: Iterable[object] | None = None,
) -> Lineup:
    """The rows of the analyses in ``order``, or of all, with ``significant`` and its ``strength`` added."""
    if isinstance(source, Mapping) and not source:
        raise ValueError("The dict of tables is empty. Give {name: table, ...}.")
    parts, design = [], None
    places: list[str] = []
    for name, held in source.items() if isinstance(source, Mapping) else [("", source)]:
        given, params = table_and_params(held, key)
        table, design = as_results(given), Design(**params["design"]) if "design" in params else None
        if by is not None:
            check_choice("column", by, table.columns)
        columns = list(dict.fromkeys([*([] if by is None else [by]), *analysis_columns(table)]))
        levels = analysis_order(given, columns, categories(held, design)) or [""]
        named = {level: ", ".join(filter(None, (str(name), level))) for level in levels}
        where = analyses(table, columns).map(named)
        check_distinct(pd.Index(table["gene_set"])[pd.concat([where, table["gene_set"]], axis=1).duplicated()])
        parts.append(table.assign(where=where))
        places += named.values()
    table = as_results(pd.concat(parts, ignore_index=True)) if len(parts) > 1 else parts[0]
    if order is not None:
        wanted = [order] if isinstance(order, str) else list(map(str, order))
        for place in wanted:
            check_choice("analysis", place, places)
        table, places = table[table["where"].isin(wanted)], wanted
    table = table.assign(label=np.array(titles(table), dtype=object), significant=passing(table, alpha, column))
    table["strength"] = strength(table[column])
    return Lineup(table, list(dict.fromkeys(places)), effect_name(table["method"], design))


def chosen_sets(table: pd.DataFrame, top: int, gene_sets: Iterable[str] | None, sort: str | None) -> pd.Series:
    """The labels of the sets to show, by name and from the top down."""
    check_choice("sort order", sort, (None, "effect", "name"))
    labels = table.drop_duplicates("gene_set").set_index("gene_set")["label"]
    if gene_sets is None:
        check_count("top", top)
        # Every analysis gets a turn, but one with nothing significant does not push out the findings of another.
        turns = np.lexsort((table.groupby("where").cumcount(), ~table["significant"]))
        labels = labels[table["gene_set"].iloc[turns].unique()[:top]]
    else:
        labels = labels[named_sets(labels, gene_sets)]
    if sort == "effect":
        effects = table.groupby("gene_set")["effect"].mean()[labels.index]
        return labels[effects.sort_values(ascending=False, kind="stable").index]
    return labels.sort_values(key=lambda text: text.str.lower()) if sort == "name" else labels


def named_sets(labels: pd.Series, gene_sets: Iterable[str]) -> pd.Index:
    """The sets that the user asked for, by their names or by the labels that a plot gave them."""
    names = dict(zip(labels[::-1], labels.index[::-1], strict=True)) | {name: name for name in labels.index}
    wanted = [gene_sets] if isinstance(gene_sets, str) else list(map(str, gene_sets))
    if unknown := [name for name in wanted if name not in names]:
        raise ValueError(f"The table has no set {examples(unknown)}. Its sets are like {examples(labels.index)}.")
    return pd.Index([names[name] for name in wanted], dtype=object).unique()


def sign_is_direction(table: pd.DataFrame) -> bool:
    """Whether an effect is negative just where its set goes down. An odds ratio is large for such a set too."""
    effect, direction = table["effect"].to_numpy(), table["direction"]
    wrong = np.where(direction == "up", effect < 0, np.where(direction == "down", effect > 0, np.abs(effect) > 0))
    return not wrong.any()


def strength(pvals: pd.Series) -> Floats:
    return -np.log10(np.maximum(pvals.to_numpy(), TINY))


def p_name(column: str) -> str:
    """What a figure calls a column of p-values."""
    return {"padj": "FDR", "pval": "p"}.get(column, column)
