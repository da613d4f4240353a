"""Mediation against ``lm``."""

from collections.abc import Iterator
from typing import Any

import pygsa
from pygsa.analysis.run import Run
from pygsa.design import Design
from pygsa.design.encode import encode, resolve_levels
from pygsa.r._derived import derived
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, null_matrix, set_indices

REFERENCE = "base R, from the definition"
DIFFERENCES = ("pygsa's interval averages over 256 quantiles of one path, and agrees to 1% of its width.",)


def compare(r: Referee, data: Any, sets: Any, design: Design, **options: Any) -> Iterator[Quantity]:
    table = r.ours(pygsa.tl.mediate, run := Run(data), sets, design, **options)
    study, response = run.only_study(), Design(options["outcome"], reference=options.get("outcome_reference"))
    exposure, outcome = study.model, encode(resolve_levels(response, data.obs), study.obs)
    matched = run.subset(sorted(table["gene_set"])).match(study.genes)
    theirs = r(
        "mediation_by_lm",
        x=study.x,
        sets=set_indices(matched),
        nuisance=null_matrix(exposure),
        exposure=exposure.outcome,
        outcome=outcome.outcome,
        summary=options.get("summary", "mean"),
        confidence=options.get("confidence", 0.95),
    )
    yield from derived(table, study.fit, matched, options)
    table = table.set_index("gene_set").loc[matched.names]
    for column, values in theirs.items():
        atol = 0.01 * (theirs["high"] - theirs["low"]) if column in ("low", "high") else 0
        yield Quantity(column, matched.names, table[column], values, by=OWN_R, rtol=1e-8, atol=atol)
