"""Over-representation against base R's tests, or with ``against="fgsea"`` against fora."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, option
from pygsa.analysis.selection import Selection, select
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee, set_indices
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "stats::fisher.test, phyper, binom.test, prop.test, fgsea::fora"
DIFFERENCES = (
    "`effect` adds a half to each cell, so it is finite where `fisher.test`'s odds ratio is 0 or infinite.",
    "A set that holds the whole universe is tested, and has p = 1. `fora` drops it by default.",
)


def compare(
    r: Referee,
    data: Fit | pd.DataFrame,
    sets: MatchedSets,
    table: pd.DataFrame,
    options: Mapping[str, Any],
    *,
    against: str = "stats",
) -> Iterator[Quantity]:
    check_choice("reference", against, ("stats", "fgsea"))
    selection = Selection(**{field.name: options[field.name] for field in fields(Selection)})
    picked = select(data, sets.genes, selection.suited_to(data), options["statistic"])[1]
    if against == "stats":
        positions = np.flatnonzero(picked) + 1
        theirs = r("count_test", sets=set_indices(sets), picked=positions, universe=len(picked), test=options["test"])
    elif options["test"] in ("fisher", "hypergeometric"):
        # fora gets the sets as they were given, so it also checks how they are matched to the universe.
        listed = {name: np.sort(sets.collection[name]) for name in sets.names}
        theirs = r("fgsea_fora", sets=listed, picked=sets.genes[picked], universe=sets.genes)
    else:
        raise ValueError(
            f"fgsea has only the exact test. Validate {option('test', options['test'])} with "
            f"{option('against', 'stats')}."
        )
    for name, values in theirs.items():
        yield Quantity(name, sets.names, table[name], values, by=against, rtol=1e-10 if name.startswith("p") else 0)
