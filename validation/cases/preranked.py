"""gsea_preranked against fgsea."""

from pygsa import tl
from tests import simulate
from validation import inputs
from validation.case import Case


def ranking():
    return tl.gene_stats(simulate.study(shift=0.7), simulate.GROUPS, statistic="t")["statistic"]


def bundled_ranking():
    return tl.gene_stats(inputs.bundled(), inputs.bundled_design, statistic="t")["statistic"]


CASES = [
    *(Case(f"weight_{weight}", "gsea_preranked", ranking, simulate.sets, weight=weight) for weight in (0, 1, 2)),
    *(Case(side, "gsea_preranked", ranking, simulate.sets, direction=side) for side in ("up", "down")),
    Case("unsigned", "gsea_preranked", lambda: ranking().abs(), simulate.sets, direction="up"),
    Case("ties", "gsea_preranked", lambda: ranking().round(), simulate.sets),
    Case("floor", "gsea_preranked", ranking, simulate.sets, min_pval=1e-5),
    Case("bundled", "gsea_preranked", bundled_ranking, inputs.bundled_sets),
]
