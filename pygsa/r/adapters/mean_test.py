"""The mean test against its definition in base R, under the same draws."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pygsa._messages import option
from pygsa.analysis.gene_tables import scores_of
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, replayed_orders, set_indices, study_in_r
from pygsa.r.adapters._limma import member_weights
from pygsa.sets.matched import MatchedSets
from pygsa.stats.fits import Fit
from pygsa.stats.per_set.random_sets import set_draws

REFERENCE = "base R, with gene statistics from limma"
DIFFERENCES = (
    "With `transform='log_p'`, permuted moderated and Welch statistics keep their observed degrees of freedom, so "
    "only the other statistics can be compared under it.",
)


def compare(
    r: Referee, data: Fit | pd.DataFrame, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    statistic, transform = options["statistic"], options["transform"]
    by_samples = isinstance(data, Fit) and options["permute"] != "genes"
    if by_samples and transform == "log_p" and statistic in ("moderated_t", "moderated_f", "welch"):
        raise ValueError(
            f"R refits the degrees of freedom in each permutation. Validate 'log_p' with {option('statistic', 't')}."
        )
    signed, fit, genes = transform in ("raw", "rank"), None, None
    if isinstance(data, Fit):
        signed, fit = signed and data.model.signed and statistic not in ("f", "moderated_f"), study_in_r(data)
    else:
        genes = {"pval": data["pval"].to_numpy()} if transform == "log_p" else {"statistic": scores_of(data)}
    if isinstance(data, Fit) and by_samples:
        draws = replayed_orders(data.model, options)
    else:
        draws = 1 + set_draws(len(sets.genes), int(sets.sizes.max()), options["rng"]).first(options["permutations"])
    theirs = r(
        "aggregate_test",
        study=fit,
        table=genes,
        sets=set_indices(sets),
        draws=draws,
        statistic=statistic,
        aggregate=options["aggregate"],
        transform=transform,
        by_samples=by_samples,
        signed=signed,
        **({} if sets.weights is None else {"weights": member_weights(sets)}),
    )
    yield Quantity("statistic", sets.names, table["statistic"], theirs["statistic"], by=OWN_R, rtol=1e-8, atol=1e-10)
    yield Quantity("effect", sets.names, table["effect"], theirs["effect"], by=OWN_R, atol=1e-7)
    yield Quantity("pval", sets.names, table["pval"], theirs["pval"], by=OWN_R, rtol=1e-12)
