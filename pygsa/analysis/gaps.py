"""Genes with too many missing values to test, which are reported instead."""

import numpy as np
import pandas as pd

from pygsa._messages import examples
from pygsa.record import warn
from pygsa.stats.arrays import Bools
from pygsa.stats.fits import Fit

_MOST_NAMED = 1000


def only_groups(fit: Fit, genes: pd.Index, tested: Bools) -> np.ndarray:
    """For each untested gene that one side of the comparison alone has, that group. The record lists them."""
    groups = np.full(len(genes), "", dtype=object)
    model, left_out = fit.model, np.flatnonzero(~tested)
    if len(model.levels) > 1 and left_out.size:
        seen = ~np.isnan(fit.x[:, left_out])
        # A contrast's last level may be the groups that it does not compare.
        levels = model.levels[:2] if model.signed else model.levels
        counts = np.array([seen[model.outcome == code].sum(axis=0) for code in range(len(levels))])
        for level, own in zip(levels, counts, strict=True):
            alone = (own > 1) & (own == counts.sum(axis=0))
            groups[left_out[alone]] = level
            if alone.any():
                names = genes[left_out[alone][np.argsort(-own[alone], kind="stable")]]
                others = examples(other for other in levels if other != level)
                warn(
                    "one_group_only",
                    f"{len(names):,} genes have values in {level!r} but none in {others}, which may be "
                    f"a real difference but gives no fold change to test: {examples(names)}.",
                    group=level,
                    count=len(names),
                    genes=list(map(str, names[:_MOST_NAMED])),
                )
    if count := int((~tested & (groups == "")).sum()):
        warn("too_few_values", f"{count:,} genes have too few values to be tested.", count=count)
    return groups


def testable_in_sets(fit: Fit) -> Bools:
    """A set's variance comes from its genes' residuals, so each needs one as well as an effect."""
    return fit.estimable & (fit.gene_df > 0)
