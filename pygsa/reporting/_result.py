"""A result table, split into its analyses and joined to all else that the report was given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import NoUniverseError
from pygsa.analysis.findings import (
    analyses,
    analysis_columns,
    analysis_order,
    as_results,
    at_floor,
    categories,
    listed_genes,
    passing,
    row_names,
)
from pygsa.analysis.profiles import with_all_groups
from pygsa.analysis.run import Run
from pygsa.analysis.stored import as_stored
from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.methods import KNOWN_METHODS, Method
from pygsa.record import Record, Step
from pygsa.reporting._evidence import Evidence, prepared
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.arrays import Bools, Ints
from pygsa.stats.model import Model

_NO_UNIVERSE = Step("no_universe", "The genes that could have been picked (the universe) were not recorded.", True)


@dataclass(frozen=True, eq=False)
class Analysis:
    """The rows of one cell type, contrast or method, whose p-values were adjusted together."""

    #: "" when there is only one.
    name: str
    method: str
    #: Places in the table, strongest first.
    rows: Ints
    #: Its key in ``Result.evidence``. The methods of a comparison share theirs.
    level: str
    #: Its level of the design's ``by``, whose contrasts share their samples.
    within: str


@dataclass(frozen=True, eq=False)
class Result:
    """All that a report is made from."""

    table: pd.DataFrame
    alpha: float
    analyses: list[Analysis]
    evidence: Mapping[str, Evidence]
    #: What the run did to the data, as far as is known.
    steps: list[Step]
    sets: GeneSets | None
    design: Design | None
    params: Mapping[str, Any]

    @cached_property
    def passed(self) -> Bools:
        return passing(self.table, self.alpha, "padj")

    @cached_property
    def drivers(self) -> tuple[pd.Index, sparse.csr_array]:
        """The listed genes, and rows × those genes."""
        return listed_genes(self.table)

    @cached_property
    def set_places(self) -> Ints:
        """Each row's place in ``sets``, or -1."""
        assert self.sets is not None
        return self.sets.names.get_indexer(self.table["gene_set"])

    @cached_property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(analysis.method for analysis in self.analyses if analysis.method))

    @property
    def known_methods(self) -> list[Method]:
        """Those that pygsa can describe. A comparison may call its methods by other names."""
        return [KNOWN_METHODS[name] for name in self.methods if name in KNOWN_METHODS]

    @cached_property
    def samples(self) -> dict[Model, tuple[str, Study]]:
        """Each distinct lot of samples, by its model, with what to call it."""
        lots: dict[Model, tuple[str, Study]] = {}
        for analysis in self.analyses:
            if (own := self.evidence.get(analysis.level)) and own.study:
                model = with_all_groups(own.study.model)
                lots.setdefault(model, (analysis.level if model is own.study.model else analysis.within, own.study))
        return lots

    @property
    def models(self) -> list[Model]:
        return list(self.samples)

    def out_of_reach(self, analysis: Analysis) -> Step | None:
        """The step that says that the samples are too few for any set to pass, if they are."""
        if self.alpha > 0.05 or self.passed[analysis.rows].any():
            return None
        # The record does not say which of several methods it was, but their tables do.
        if len(self.methods) > 1 and not at_floor(self.table)[analysis.rows].any():
            return None
        return next((step for step in self.steps_of("out_of_reach") if step.analysis == analysis.level), None)

    def steps_of(self, *kinds: str) -> list[Step]:
        return [step for step in self.steps if step.kind in kinds]


def gather(
    given: pd.DataFrame,
    alpha: float,
    data: Any,
    sets: GeneSets | None,
    design: Design | None,
    params: Mapping[str, Any],
) -> Result:
    """Join the table to its data, which may be the run that made it."""
    table = as_results(given)
    row_names(table)
    steps = list(Record.from_dict(params.get("record", {})))
    try:
        run = data if data is None or isinstance(data, Run) else prepared(data, design, params)
    except NoUniverseError:
        run, steps = None, [*steps, _NO_UNIVERSE]
    if run and run.sets is None:
        _name_genes_as_tested(run, sets and as_stored(sets, params), table, steps)
    if run and sets is not None and run.labels is not None:
        sets = run.sets
    # An earlier release kept no record, and may not have prepared the data as this one does.
    if run and "record" not in params and "pygsa_version" not in params:
        steps = list(run.record)
    by = run.columns if run else []
    if missing := [column for column in by if column not in table]:
        raise ValueError(
            f"The data is split by {missing[0]!r}, which is no column of the table. Pass the test's input."
        )
    inputs = {level or "": own for level, own in run.inputs.items()} if run else {}

    names, levels, methods = analyses(table), analyses(table, by).to_numpy(), table["method"].to_numpy()
    within = analyses(table, [column for column in by if design and column == design.by]).to_numpy()
    places = names.groupby(names).indices
    parts = [
        Analysis(name, methods[rows[0]], rows, levels[rows[0]], within[rows[0]])
        for name in analysis_order(given, analysis_columns(table), categories(run and run.data, design))
        if len(rows := places.get(name, ()))
    ] or [Analysis("", params.get("method", ""), np.arange(0), "", "")]
    statistic = params.get("statistic", "moderated_t")
    evidence = {part.level: Evidence(inputs[part.level], statistic) for part in parts if part.level in inputs}
    return Result(table, alpha, parts, evidence, steps, sets, design, params)


def _name_genes_as_tested(run: Run, sets: GeneSets | None, table: pd.DataFrame, steps: list[Step]) -> None:
    """Repeat the test's translation. Without its sets, the genes that the table lists stand in for them."""
    if sets is not None:
        run.translate(sets)
    elif any(step.kind == "translated" for step in steps):
        run.translate(GeneSets({"listed": listed_genes(table)[0]}))
