"""Gene statistics against limma, survival and base R's tests."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from anndata import AnnData

from pygsa import tl
from pygsa._messages import option
from pygsa.analysis.options import as_seed
from pygsa.analysis.run import Run
from pygsa.design import Design
from pygsa.r._derived import adjustment
from pygsa.r._quantity import OWN_R, Quantity
from pygsa.r._referee import Referee, replayed_orders, study_in_r
from pygsa.r.adapters import _generalized
from pygsa.stats.fits import Generalized
from pygsa.stats.per_gene.stray_reads import allowing_for_skew

REFERENCE = "limma::eBayes, stats::t.test, wilcox.test, p.adjust, survival::coxph.fit"
DIFFERENCES = (
    "A constant gene has statistic 0 and p-value 1, and is left out of the variance prior. R's tests stop or report "
    "rounding error for it, and limma lets it pull the prior down, so R is given only the genes that vary.",
    "Wilcoxon's test is always the normal approximation, corrected for ties, with no continuity correction.",
    "In 30 or more sequenced samples with many zeros and unequal groups, p-values allow for a gene's skewness, and "
    "limma's do not. Only the statistics and effects are then compared.",
    *_generalized.DIFFERENCES,
)
_ADJUSTMENTS = {"bh": "BH", "by": "BY", "bonferroni": "bonferroni", "holm": "holm", "max_t": None}


def compare(r: Referee, data: AnnData, sets: None, design: Design, **given: Any) -> Iterator[Quantity]:
    options = {**(tl.gene_stats.__kwdefaults__ or {}), **given}
    options["rng"] = as_seed(options["rng"])
    table = r.ours(tl.gene_stats, run := Run(data), design, **options)
    if options["adjust"] not in _ADJUSTMENTS:
        raise ValueError(
            f"R has no counterpart to {option('adjust', options['adjust'])}. Validate with {option('adjust', 'bh')}."
        )
    if "padj_global" in table:
        yield adjustment(table.reset_index(drop=True).assign(gene_set=table.index), "padj_global", "pval")
    for level, ours in run.parts_of(table).items():
        study = run.inputs[level]
        labels = study.genes if level is None else f"{level}: " + study.genes
        tested = "t" if options["statistic"] in ("signal_to_noise", "log_fold_change") else options["statistic"]
        raised = not np.allclose(allowing_for_skew(study.fit, tested, np.full(len(study.genes), 10.0)), 10, rtol=1e-10)
        skipped = ("pval", "padj") if raised else ()
        if isinstance(study.fit, Generalized) and (options["statistic"], options["adjust"]) == ("moderated_t", "bh"):
            yield from _generalized.compare_genes(r, study, design, ours, labels, skipped)
            continue
        theirs = r(
            "adjusted_gene_statistic",
            study=study_in_r(study.fit),
            statistic=options["statistic"],
            adjust=_ADJUSTMENTS[options["adjust"]],
            orders=replayed_orders(study.model, options) if options["adjust"] == "max_t" else None,
        )
        for name, values in theirs.items():
            if name in skipped:
                continue
            by = _referee(name, study.model.kind, options)
            yield Quantity(
                name, labels, ours[name], values, by=by, rtol=1e-8, atol=0 if name.startswith("p") else 1e-10
            )


def _referee(column: str, kind: str, options: Mapping[str, Any]) -> str:
    if column == "padj":
        return OWN_R if options["adjust"] == "max_t" else "stats"
    if kind == "survival":
        return "survival"
    if column == "statistic" and options["statistic"] == "signal_to_noise":
        return OWN_R
    return "stats" if column != "effect" and options["statistic"] in ("welch", "wilcoxon") else "limma"
