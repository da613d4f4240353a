"""What the data adds to a result table: each analysis's samples, genes and gene scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pygsa._messages import NoUniverseError, examples, log
from pygsa.analysis.options import Shared
from pygsa.analysis.run import Run
from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.design.encode import encode, resolve_levels
from pygsa.methods import METHODS
from pygsa.record import Record
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.arrays import TINY
from pygsa.stats.per_gene.gene_scores import gene_scorer


@dataclass(frozen=True, eq=False)
class Evidence:
    """One analysis's input, prepared as its test prepared it."""

    #: By gene. NaN for a gene of the universe that has no score.
    scores: pd.Series
    #: What the scores are; ``None`` for a list of picked genes, which has no ranking.
    score_name: str | None
    study: Study | None = None


def gather(
    table: pd.DataFrame, data: Any, design: Design | None, params: Mapping[str, Any]
) -> tuple[dict[str, Evidence], list[str], list[str]]:
    """The evidence for each level ("" without ``by``), each row's level, and the warnings of the run's record."""
    record = Record.from_dict(params.get("record", {}))
    try:
        run = data if data is None or isinstance(data, Run) else _prepared(data, design, params, record)
    except NoUniverseError:
        return {}, [""] * len(table), ["The genes that could have been picked (the universe) were not recorded."]
    remarks = [str(step) for step in record if step.warning and step.kind != "skipped"]
    if run is None:
        return {}, [""] * len(table), remarks
    if run.by is not None and run.by not in table:
        raise ValueError(f"The data is split by {run.by!r}, which is no column of the table. Pass the test's input.")
    levels = [""] * len(table) if run.by is None else list(table[run.by])
    shown = {level or "": given for level, given in run.inputs.items() if level is None or level in levels}
    statistic = params.get("statistic", "moderated_t")
    return {level: _evidence(given, statistic) for level, given in shown.items()}, levels, remarks


def _prepared(data: Any, design: Design | None, params: Mapping[str, Any], record: Record) -> Run:
    """For a table that comes without its run: the data as its test saw it."""
    record.quiet = True
    # Mediation also leaves out the samples that lack its outcome, as a covariate would.
    mediated = design and "outcome" in params and replace(design, covariates=(*design.covariates, params["outcome"]))
    run = Run(data, record, mediated or design, Shared.among(params))
    run.prepare(METHODS["ora"])  # which takes every kind of input
    if design and mediated:
        run.inputs = run.each(lambda study: study.with_model(encode(resolve_levels(design, data.obs), study.obs)))
    return run


def mismatches(
    table: pd.DataFrame, sets: GeneSets | None, evidence: Mapping[str, Evidence], levels: list[str]
) -> list[str]:
    """A warning if the data or the sets are not those that made the table, which their sizes give away."""
    if sets is None:
        return []
    rows = sets.names.get_indexer(table["gene_set"])
    wrong, incidence = rows < 0, sets.incidence
    for level, own in evidence.items():
        sizes = np.append(incidence @ sets.genes.isin(own.scores.index).astype(np.int32), 0)
        wrong |= (np.array(levels, dtype=object) == level) & (sizes[rows] != table["size"].to_numpy())
    if not wrong.any():
        return []
    warning = (
        f"The data or gene sets given to the report differ from those tested, for {wrong.sum():,} sets such as "
        f"{examples(table['gene_set'][wrong], 3)}. The table's numbers stand, but its plots and gene lists may not fit."
    )
    log.warning(f"{warning} Pass the test's own data, sets and params.")
    return [warning]


def _evidence(prepared: Study | pd.DataFrame, statistic: str) -> Evidence:
    if isinstance(prepared, Study):
        name = statistic.replace("_", " ")
        if prepared.model.kind == "survival":
            name = "Cox score"
        elif not prepared.model.signed:
            name = "moderated F" if statistic.startswith("moderated") else "F"
        return Evidence(pd.Series(gene_scorer(prepared.fit, statistic).observed, prepared.genes), name, prepared)
    column = next(name for name in ("selected", "statistic", "effect", "pval", "padj") if name in prepared)
    scores = prepared[column].astype(float)
    if column in ("pval", "padj"):
        return Evidence(-np.log10(scores.clip(lower=TINY)), f"−log10 {column}")
    return Evidence(scores, {"selected": None, "statistic": "score", "effect": "effect"}[column])
