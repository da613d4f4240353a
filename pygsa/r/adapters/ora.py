"""Over-representation against base R's tests, or with ``against="fgsea"`` against fora."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, option
from pygsa.analysis.counted_genes import bias_by_gene, pick_chances
from pygsa.analysis.options import pick
from pygsa.analysis.run import Run
from pygsa.analysis.selection import Selection, select
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, set_indices
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit

REFERENCE = "stats::fisher.test, phyper, binom.test, prop.test, fgsea::fora, goseq::goseq"
DIFFERENCES = (
    "`effect` adds a half to each cell, so it is finite where `fisher.test`'s odds ratio is 0 or infinite.",
    "A set that holds the whole universe is tested, and has p = 1. `fora` drops it by default.",
    "With `bias`, pygsa fits the chance of being picked to the covariate's rank, and goseq to its value. goseq is "
    "given pygsa's curve, and its Wallenius probabilities hold to about 1e-9.",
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
    chances: np.ndarray = np.ones(len(picked))
    if options["bias"] is not None:
        if isinstance(options["bias"], str) and (options["bias"] != "expression" or not isinstance(data, Fit)):
            raise ValueError(f"To validate, give {option('bias')} that column itself, as a Series by gene.")
        values = None if isinstance(options["bias"], str) else bias_by_gene(Run(None), options["bias"])
        chances = pick_chances(data, sets.genes, values, picked)
    if options["annotated_only"]:
        held = np.flatnonzero(sets.genes.isin({gene for genes in sets.collection.values() for gene in genes}))
        sets, picked, chances = sets.take_genes(held), picked[held], chances[held]
    given, close = {"sets": set_indices(sets), "picked": np.flatnonzero(picked) + 1}, {"rtol": 1e-10, "atol": 0.0}
    if options["bias"] is not None:
        against, close = "goseq", {"rtol": 1e-4, "atol": 1e-9}
        theirs = r("goseq_wallenius", **given, chances=chances, depletion=options["depletion"])
    elif against == "stats":
        theirs = r("count_test", **given, universe=len(picked), **pick(options, ("test", "depletion")))
    elif options["test"] in ("fisher", "hypergeometric") and not options["depletion"]:
        # fora gets the sets as they were given, so it also checks how they are matched to the universe.
        listed = {name: np.sort(sets.collection[name]) for name in sets.names}
        theirs = r("fgsea_fora", sets=listed, picked=sets.genes[picked], universe=sets.genes)
    else:
        raise ValueError(f"fgsea has only the exact test of enrichment. Validate with {option('against', 'stats')}.")
    for name, values in theirs.items():
        yield Quantity(name, sets.names, table[name], values, by=against, rtol=close["rtol"], atol=close["atol"])
    for name, values in r("count_effects", **given, chances=chances).items():
        yield Quantity(name, sets.names, table[name], values, by=OWN_R, rtol=1e-10, atol=1e-12)
