"""The themes that a report leads with."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pygsa.analysis.findings import at_floor
from pygsa.tl import set_network

FIRST_SCREEN = 12
_MOST_CARDS, _MOST_SETS, _LAST_RESORT = 48, 3000, 50


@dataclass(frozen=True, eq=False)
class View:
    """The themes of one analysis, or of all together."""

    name: str
    #: One sentence on what passed, and on what the cards therefore are.
    verdict: str
    cards: list[dict[str, Any]]
    #: By row of the whole table, the row that represents it. Only rows in a theme are listed.
    representatives: pd.Series


def view(name: str, table: pd.DataFrame, alpha: float) -> View:
    """Group the rows that pass. Where they make few themes, the next strongest follow, marked as not passing."""
    passed = table["passed"] & table["pval"].notna()
    table = table.assign(row=table.index, passed=passed)
    network = set_network(table[passed], alpha=1, column="pval", top=_MOST_SETS)
    if len(network.themes) < FIRST_SCREEN and passed.sum() < _MOST_SETS:
        leads = table[~passed & (table["pval"] <= 0.05)].head(_MOST_SETS - passed.sum())
        pool = pd.concat([table[passed], leads])
        pool = pool if len(pool) else table[table["pval"] < 1].head(_LAST_RESORT)
        network = set_network(pool, alpha=1, column="pval")
    pool = network.nodes.set_index("row")
    theme, leaders = pool["theme"].to_numpy() - 1, pool.index[pool["representative"].to_numpy()]
    passing = np.bincount(theme[pool["passed"].to_numpy()], minlength=len(leaders))
    order = np.argsort(passing == 0, kind="stable")[: np.clip((passing > 0).sum(), FIRST_SCREEN, _MOST_CARDS)]
    # A theme that passes is only said to hold in the analyses where it passes.
    holds = pool["passed"].to_numpy() | (passing[theme] == 0)
    cards = [
        network.themes.iloc[i].to_dict()
        | {"row": leaders[i], "passing": passing[i], "analyses": list(pool["analysis"][holds & (theme == i)].unique())}
        for i in order
    ]
    verdict = _verdict(table, int(passed.sum()), int((passing > 0).sum()), len(cards), alpha)
    return View(name, verdict, cards, pd.Series(leaders[theme], index=pool.index))


def counted(count: int, noun: str) -> str:
    """Such as "1 set" or "1,200 sets"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _verdict(table: pd.DataFrame, passed: int, themes: int, cards: int, alpha: float) -> str:
    if table.empty:
        return "No gene set was tested. Check that the sets and the data name genes alike, and the limits on set size."
    tested = counted(len(table), "test" if table["analysis"].nunique() > 1 else "gene set")
    limit = f"a false discovery rate (FDR) of {100 * alpha:g}%"
    if not passed:
        rest = " The strongest themes below are leads to follow up, not findings." if cards else ""
        if floored := int(at_floor(table).sum()):
            rest += f" The smallest possible p-value was reached by {floored:,}, so that limit may be the cause."
        return f"None of {tested} passes {limit}.{rest}"
    verdict = f"{passed:,} of {tested} {'passes' if passed == 1 else 'pass'} {limit}"
    if passed > _MOST_SETS:
        return f"{verdict}. The strongest {_MOST_SETS:,} fall into {counted(themes, 'theme')}."
    rest = " The dashed themes after them do not pass: they are leads, not findings." if cards > themes else ""
    return f"{verdict}, in {counted(themes, 'theme')}.{rest}"
